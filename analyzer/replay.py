"""Saved captures as a source, in the place of a scope."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from analyzer.capture import Capture
from analyzer.files.channel import FileError, naming
from analyzer.files.discovery import find_groups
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
        self.options, self._osa = read_recording(self._path)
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
        osa = self._osa.get(Path(outcome.source or ""))
        if osa is None:
            return outcome
        return Capture(
            outcome.samples, outcome.sample_rate_hz, outcome.source, {**outcome.metadata, "osa": osa}
        )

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
                        yield record.capture(piece)
                    except FileError as error:
                        yield error


def read_recording(folder: Path) -> tuple[dict[str, Any], dict[Path, dict[str, Any]]]:
    """Its options, and its OSA readings by their capture's file. Both are empty for any other source."""
    path = folder / DATABASE
    if not (os.path.isdir(folder) and path.exists()):  # noqa: PTH112 (a glob is no valid path on Windows)
        return {}, {}
    with naming(path), closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        runs = database.execute("SELECT bench FROM runs WHERE id IN (SELECT run FROM readings)")
        first, *others = [(json.loads(bench) or {}).get("options", {}) for (bench,) in runs] or [{}]
        osa = {}
        for capture, text in database.execute("SELECT capture, json FROM readings WHERE capture IS NOT NULL"):
            reading = json.loads(text)
            if any(reading[key] is not None for key in _OSA_KEYS):
                osa[folder / capture] = {key: reading[key] for key in _OSA_KEYS}
    return {
        name: value for name, value in first.items() if all(run.get(name) == value for run in others)
    }, osa
