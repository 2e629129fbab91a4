"""One group of files, analyzed into rows. The same code runs here, in a worker process and on a cluster."""

import hashlib
import io
import json
import os
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from analyzer.errors import ConstelError
from analyzer.files.channel import FileError
from analyzer.files.discovery import Group
from analyzer.files.record import Piece, Record
from analyzer.pictures import is_picture
from analyzer.report import Report
from analyzer.settings import FILE_OPTIONS, named_files, portable
from analyzer.units import format_hz

FORMAT_VERSION = 1

_PLACE = ("source", "frame", "block", "start_s")
_ORIGIN = (
    "files",
    "channels",
    "sample_rate_hz",
    "frames",
    "blocks",
    "format_version",
    "settings_id",
    "input_id",
)
_READINGS = tuple(each.name for each in fields(Report))
COLUMNS = tuple(dict.fromkeys((*_PLACE, *_READINGS, *_ORIGIN)))

Row = dict[str, Any]  # by `COLUMNS`, as plain JSON values
Key = tuple[str, int, int]  # file name, frame, block


@dataclass(frozen=True)
class Plan:
    """What is done to every capture. ``options`` are the keywords of `analyzer.Analyzer`."""

    options: Mapping[str, Any] = field(default_factory=dict)
    variable: str | None = None
    block_samples: int | None = None

    def identifier(self) -> str:
        """It changes with a setting, the contents of a file that one names, or the version."""
        contents = {
            name: _digest(path.read_bytes()) + suffix
            for name, (path, suffix) in named_files(self.options).items()
        }
        facts = [
            {**self.options, **contents},
            self.variable,
            self.block_samples,
            version("constellation-analyzer"),
        ]
        return _digest(json.dumps(facts, sort_keys=True, default=str).encode())


@dataclass(frozen=True)
class Outcome:
    """A row, with its constellation as a PNG file's bytes where one was asked for and recovered."""

    row: Row
    picture: bytes | None = None


@dataclass(frozen=True)
class Job:
    """``group`` has absolute paths; rows name their source within ``folder``, which is as the user typed it.

    Attributes
    ----------
    done
        Captures to pass over, as an earlier run has their rows.
    only
        The only captures to take, if not all.
    draws
        How many of each record's first captures get a picture.
    """

    group: Group
    folder: Path
    plan: Plan
    settings_id: str
    input_id: str
    size_bytes: int
    done: frozenset[Key] = frozenset()
    only: frozenset[Key] | None = None
    draws: float = 0

    def outcomes(self) -> Iterator[Outcome]:
        """A row for each capture, and at most one error row for each file."""
        if is_picture(self.group.files[0]) and not self.group.problem:
            unread = (path for path in self.group.files if (path.name, 0, 0) not in self.done)
            yield from map(self._read_picture, unread)
            return
        for path, record in self.group.records(self.plan.variable):
            if isinstance(record, FileError):
                yield self.failure(str(record), path)
            else:
                yield from self._analyze(record)

    def failure(self, message: str, path: Path | None = None) -> Outcome:
        path = path or self.group.files[0]
        reason = message.removeprefix(f"{path}: ").replace(f"{path.parent}{os.sep}", "")
        return Outcome(self._row(path, Report().to_dict() | {"status": "error", "reason": reason}))

    def _row(self, path: Path, values: Row) -> Row:
        marks = {"format_version": FORMAT_VERSION, "settings_id": self.settings_id, "input_id": self.input_id}
        return dict.fromkeys(COLUMNS) | values | marks | {"source": str(self.folder / path.name)}

    def _read_picture(self, path: Path) -> Outcome:
        from analyzer.pictures.reading import analyze_picture

        try:
            report = analyze_picture(path, self.plan.options.get("format"))
        except ConstelError as error:
            return self.failure(str(error), path)
        for option in sorted(self.plan.options.keys() & {"calibration", "model"}):
            report.warnings.append(f"--{option} is not used on a picture: it needs the capture")
        place = {"frame": 0, "block": 0, "frames": 1, "blocks": 1, "files": [path.name], "channels": []}
        return Outcome(self._row(path, report.to_dict() | place))

    def _analyze(self, record: Record) -> Iterator[Outcome]:
        path, options = record.files[0], self.plan.options
        if not (record.sample_rate_hz or options.get("sample_rate_hz") or options.get("symbols")):
            cause = record.contents.rate_doubt or "the file does not state it"
            yield self.failure(
                f"the sample rate is missing ({cause}): give --sample-rate, or --symbols", path
            )
            return
        pieces = record.pieces(self.plan.block_samples)
        blocks = len(pieces) // record.frames
        failures = []
        for piece in pieces:
            key = (path.name, piece.frame, piece.block)
            if key in self.done or (self.only is not None and key not in self.only):
                continue
            try:
                outcome = self._analyze_piece(record, piece, blocks)
            except ConstelError as error:
                failures.append((piece, str(error).removeprefix(f"{path}: ")))
            except Exception as error:  # one capture must not end a night's run
                failures.append((piece, f"the analysis failed ({type(error).__name__}: {error})"))
            else:
                yield outcome
        if failures:
            piece, reason = failures[0]
            place = f"frame {piece.frame}" if blocks == 1 else f"frame {piece.frame}, block {piece.block}"
            extent = (
                f" ({place}; {len(failures)} of {len(pieces)} captures failed)" if len(pieces) > 1 else ""
            )
            yield self.failure(reason + extent, path)

    def _analyze_piece(self, record: Record, piece: Piece, blocks: int) -> Outcome:
        from analyzer.pipeline import Analyzer

        # Each capture is analyzed blindly, so that no reading depends on the order or the number of workers.
        analysis = Analyzer(**self.plan.options).inspect(record.capture(piece))
        stated_hz, given_hz = record.sample_rate_hz, self.plan.options.get("sample_rate_hz")
        rate_hz = given_hz or stated_hz
        values: Row = analysis.report.to_dict() | {
            "frame": piece.frame,
            "block": piece.block,
            "start_s": piece.start / rate_hz if rate_hz else None,
            "files": [file.name for file in record.files],
            "channels": [channel.name for channel in record.channels],
            "sample_rate_hz": rate_hz,
            "frames": record.frames,
            "blocks": blocks,
        }
        if stated_hz and given_hz and abs(given_hz / stated_hz - 1) > 1e-3:
            values["warnings"].append(f"--sample-rate overrides the file's own {format_hz(stated_hz, 'S/s')}")
        row = self._row(record.files[0], values)
        if piece.frame * blocks + piece.block >= self.draws or analysis.symbols is None:
            return Outcome(row)
        from analyzer.render import picture

        png = io.BytesIO()
        picture(analysis.symbols).save(
            png, "PNG", compress_type=zlib.Z_RLE
        )  # twice as fast, for a tenth more
        return Outcome(row, png.getvalue())


def make_jobs(groups: list[Group], plan: Plan, draws: float = 0) -> list[Job]:
    plan, settings_id = replace(plan, options=portable(plan.options)), plan.identifier()
    jobs = []
    for group in groups:
        files, among = (tuple(path.absolute() for path in paths) for paths in (group.files, group.among))
        data = [path.with_suffix(".sigmf-data") for path in among if path.suffix == ".sigmf-meta"]
        stamps = [_stamp(path) for path in sorted([*among, *data])]
        folder = os.fsencode(os.path.realpath(files[0].parent))
        input_id = f"{_digest(folder)}-{_digest(json.dumps(stamps).encode())}"
        size_bytes = sum(size for _, size, _ in stamps)
        absolute = replace(group, files=files, among=among)
        jobs.append(
            Job(absolute, group.files[0].parent, plan, settings_id, input_id, size_bytes, draws=draws)
        )
    return jobs


def check_plan(plan: Plan) -> None:
    """Refuse an option's bad file once, and not for every capture."""
    if plan.options.keys() & FILE_OPTIONS:  # else only the workers need to load the pipeline
        from analyzer.pipeline import Analyzer

        Analyzer(**plan.options)


def folder_id(input_id: str) -> str:
    """The part that tells a changed file from one of the same name in another folder."""
    return input_id.partition("-")[0]


def tally(rows: Sequence[Row]) -> str:
    statuses = Counter(row["status"] for row in rows).most_common()
    return ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in statuses)


def row_key(row: Row) -> Key:
    return row["files"][0], row["frame"], row["block"]


def row_report(row: Row) -> Report:
    return Report(**{name: row[name] for name in _READINGS})


def row_label(row: Row) -> str:
    """The source, and the frame and block where there are several."""
    places = [f"{name} {row[name]}" for name in ("frame", "block") if (row[f"{name}s"] or 1) > 1]
    return f"{row['source']} ({', '.join(places)})" if places else row["source"]


def _stamp(path: Path) -> tuple[str, int, int]:
    try:
        status = path.stat()
    except OSError:  # which its reader will report
        return str(path), 0, 0
    return os.path.realpath(path), status.st_size, status.st_mtime_ns


def _digest(data: bytes) -> str:
    return "h" + hashlib.sha256(data).hexdigest()[:15]  # the letter keeps it text in a spreadsheet
