"""Saved captures as a source, in the place of a scope."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analyzer.capture import Capture
from analyzer.files.channel import FileError, naming
from analyzer.files.discovery import find_groups
from analyzer.files.record import Piece, Record
from analyzer.instruments import EndOfCaptures
from analyzer.monitor.recorder import DATABASE

_OSA_KEYS = ("osa_osnr_db", "osa_reason", "osa_age_s")


class Replay:
    """A `Scope` over a file, a folder, a glob or the monitor's recording.

    It gives every capture once, in the order of their names: each frame, and each block of a long
    record. `acquire` raises `InputError` for one that cannot be read, and goes on at the next call.
    A recorded capture that had a spectrum analyzer's reading beside it has that in ``metadata["osa"]``.

    Attributes
    ----------
    options
        The analysis options that a recording was made with; of several runs, those that all share.
    """

    def __init__(self, path: Path | str, variable: str | None = None) -> None:
        self._path, self._variable = Path(path), variable
        self._groups = find_groups([path])
        first = self._groups[0]
        if first.problem and len(self._groups) == 1:
            raise FileError(f"{path}: {first.problem}")
        with naming(path):
            first.files[0].lstat()
        self.recorded = Recorded.load(self._path)
        self.options = self.recorded.shared_options
        self._outcomes = self._read()

    @property
    def identity(self) -> str:
        return f"Replay of {self._path}"

    def acquire(self) -> Capture:
        outcome = next(self._outcomes, None)
        if outcome is None:
            raise EndOfCaptures
        if isinstance(outcome, FileError):
            raise outcome
        return outcome

    def close(self) -> None:
        self._outcomes = iter(())

    def _read(self) -> Iterator[Capture | FileError]:
        for group in self._groups:
            for _, record in group.records(self._variable):
                if isinstance(record, FileError):
                    yield record
                    continue
                for piece in record.pieces():
                    try:
                        yield self.recorded.capture(record, piece)
                    except FileError as error:
                        yield error


@dataclass(frozen=True)
class Recorded:
    """What a recording says of each capture, by its file. It is empty for any other source."""

    options: dict[Path, dict[str, Any]] = field(default_factory=dict)
    osa: dict[Path, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Recorded:
        path, recorded = folder / DATABASE, cls()
        if not (os.path.isdir(folder) and path.exists()):  # noqa: PTH112 (a glob is no valid path on Windows)
            return recorded
        with (
            naming(path),
            closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database,
        ):
            database.execute("BEGIN")  # one view of a recording that may be growing
            runs = {
                run: _options(bench, folder) for run, bench in database.execute("SELECT id, bench FROM runs")
            }
            kept = database.execute("SELECT run, capture, json FROM readings WHERE capture IS NOT NULL")
            for run, capture, text in kept:
                recorded.options[folder / capture], reading = runs[run], json.loads(text)
                if any(reading[key] is not None for key in _OSA_KEYS):
                    recorded.osa[folder / capture] = {key: reading[key] for key in _OSA_KEYS}
        return recorded

    @property
    def runs(self) -> list[dict[str, Any]]:
        """The options of each run that has kept a capture."""
        return list({id(options): options for options in self.options.values()}.values())

    @property
    def shared_options(self) -> dict[str, Any]:
        first, *others = self.runs or [{}]
        return {name: value for name, value in first.items() if all(run.get(name) == value for run in others)}

    def capture(self, record: Record, piece: Piece) -> Capture:
        """With the spectrum analyzer's reading of the time, if there was one."""
        capture = record.capture(piece)
        if (osa := self.osa.get(record.files[0])) is None:
            return capture
        return Capture(
            capture.samples, capture.sample_rate_hz, capture.source, {**capture.metadata, "osa": osa}
        )


def _options(bench: str, folder: Path) -> dict[str, Any]:
    options = (json.loads(bench) or {}).get("options", {})
    options.pop("variable", None)  # the window's; a recorded capture has only its samples
    if "calibration" in options:  # a name in the folder, or from release 0.1.0 an absolute path
        options["calibration"] = str(folder / options["calibration"])
    return options
