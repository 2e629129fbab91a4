"""Rows in a JSON Lines or CSV file, written as they come. The file is all that resuming needs."""

import csv
import io
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from analyzer.batch.job import COLUMNS, FORMAT_VERSION, Job, Row, folder_id, row_key
from analyzer.errors import InputError
from analyzer.saving import BOM, csv_line, encoded, save_text

SUFFIXES = (".jsonl", ".json", ".ndjson", ".csv")

_TEXT_COLUMNS = {"source", "status", "reason", "failed_stage", "format", "osnr_basis", "ber_basis"}
_TEXT_COLUMNS |= {"pattern_sync", "settings_id", "input_id"}
_CSV_HEADER = BOM + csv_line(COLUMNS)


class ResultsFile:
    """Goes on from an earlier run with the same settings, and refuses any other file that is there.

    Of the earlier rows, those of files that have changed since, and errors, make way for a new try.

    Attributes
    ----------
    kept
        The earlier rows that belong to these jobs.
    remaining
        The jobs that are still to do, each knowing which of its captures are done.
    earlier_numbers
        Where each row that is left in the file stood before, counted from 1.
    """

    def __init__(self, path: Path, jobs: Sequence[Job]) -> None:
        self.path, self._is_csv = path, path.suffix.lower() == ".csv"
        text = (
            path.read_bytes().decode("utf-8", "replace") if path.exists() and self._begins_as_ours() else ""
        )
        earlier = self._parse(text)
        if jobs and any(row["settings_id"] != jobs[0].settings_id for row in earlier):
            raise InputError(
                f"{path} holds results from other settings or another version: choose a new name"
            )
        current = {job.input_id for job in jobs}
        whole_ids = {each.partition("-")[2]: each for each in current}  # release 0.1.0 wrote no folder's part
        earlier = [row | {"input_id": whole_ids.get(row["input_id"], row["input_id"])} for row in earlier]
        inputs = {(folder_id(job.input_id), file.name) for job in jobs for file in job.group.among}

        def stays(row: Row) -> bool:
            if row["input_id"] in current:
                return row["status"] != "error"
            return (folder_id(row["input_id"]), Path(row["source"]).name) not in inputs

        self.earlier_numbers = [number for number, row in enumerate(earlier, 1) if stays(row)]
        rows = [earlier[number - 1] for number in self.earlier_numbers]
        self.kept = [row for row in rows if row["input_id"] in current]
        self.remaining = _remaining(jobs, self.kept)
        wanted = (_CSV_HEADER if self._is_csv else "") + "".join(map(self._line, rows))
        if wanted != text:
            save_text(path, wanted)
        self._file = path.open("ab")

    def add(self, row: Row) -> None:
        self._file.write(encoded(self._line(row)))
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def _foreign(self) -> InputError:
        return InputError(
            f"{self.path} exists, and is not results as this version writes them: choose a new name"
        )

    def _begins_as_ours(self) -> bool:
        mark = encoded(_CSV_HEADER if self._is_csv else '{"source": ')
        with self.path.open("rb") as file:
            if not mark.startswith(file.read(len(mark))):
                raise self._foreign()
        return True

    def _line(self, row: Row) -> str:
        return csv_line(row[column] for column in COLUMNS) if self._is_csv else json.dumps(row) + "\n"

    def _parse(self, text: str) -> list[Row]:
        """An interruption may have cut the last row, which is then left out."""
        try:
            if self._is_csv:
                records = list(csv.reader(io.StringIO(text, newline="")))[1:]
                is_cut = records and (not text.endswith("\r\n") or len(records[-1]) < len(COLUMNS))
                rows = [
                    dict(map(_value, zip(COLUMNS, cells, strict=True)))
                    for cells in records[: -1 if is_cut else None]
                ]
            else:
                *lines, cut = text.split("\n")
                rows = [json.loads(line) for line in lines]
                if not lines and cut.endswith("}") and ', "frame": ' not in cut:
                    raise self._foreign()
            if any(tuple(row) != COLUMNS or row["format_version"] != FORMAT_VERSION for row in rows):
                raise self._foreign()
        except ValueError, TypeError, csv.Error:
            raise self._foreign() from None
        return rows


def _remaining(jobs: Sequence[Job], kept: Sequence[Row]) -> list[Job]:
    by_input = defaultdict(list)
    for row in kept:
        by_input[row["input_id"]].append(row)
    remaining = []
    for job in jobs:
        rows = by_input[job.input_id]
        counts = Counter(row["files"][0] for row in rows)
        whole = {
            name
            for row in rows
            if counts[row["files"][0]] == row["frames"] * row["blocks"]
            for name in row["files"]
        }
        if not whole.issuperset(file.name for file in job.group.files):
            remaining.append(replace(job, done=frozenset(map(row_key, rows))))
    return remaining


def _value(named: tuple[str, str]) -> tuple[str, Any]:
    column, cell = named
    if not cell:
        return column, None
    return column, cell.removeprefix("'") if column in _TEXT_COLUMNS else json.loads(cell)
