"""Saved captures as a source, in the place of a scope."""

from collections.abc import Iterator
from pathlib import Path

from analyzer.capture import Capture
from analyzer.files.channel import FileError, naming
from analyzer.files.discovery import find_groups
from analyzer.instruments import EndOfCaptures


class Replay:
    """A `Scope` over a file, a folder, a glob or the monitor's recording.

    It gives every capture once, in the order of their names: each frame, and each block of a long
    record. `acquire` raises `InputError` for one that cannot be read, and goes on at the next call.
    """

    def __init__(self, path: Path | str, variable: str | None = None) -> None:
        self._path, self._variable = Path(path), variable
        self._groups = find_groups([path])
        first = self._groups[0]
        if first.problem and len(self._groups) == 1:
            raise FileError(f"{path}: {first.problem}")
        with naming(path):
            first.files[0].lstat()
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
                        yield record.capture(piece)
                    except FileError as error:
                        yield error
