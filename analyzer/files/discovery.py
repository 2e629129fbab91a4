"""From the files, folders and globs that a user names, to the records that they hold."""

import glob
import os
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from analyzer.files.channel import FileError
from analyzer.files.kinds import READERS
from analyzer.files.naming import file_tag, natural_key
from analyzer.files.record import Record, open_record
from analyzer.pictures import is_picture

#: How our own CSV results begin: a batch's, and a waterfall's two. They are no input.
RESULTS_MARKS = (b"source,frame,block,", b"osnr_db,osnr_basis,", b"name,ber,")


@dataclass(frozen=True)
class Group:
    """Files whose names differ only in a channel tag. Only opening them tells if they are one capture.

    Attributes
    ----------
    files
        Those that the user asked for.
    among
        The same, and the other channels' files where the user named just one.
    problem
        Why the one path in ``files`` led to nothing.
    """

    files: tuple[Path, ...]
    among: tuple[Path, ...]
    problem: str | None = None

    def records(self, variable: str | None = None) -> Iterator[tuple[Path, Record | FileError]]:
        """Each record, or why it cannot be read, with the file that it was opened by."""
        if self.problem:
            yield self.files[0], FileError(f"{self.files[0]}: {self.problem}")
            return
        covered: set[Path] = set()
        for path in self.files:
            if path in covered:
                continue
            try:
                record = open_record(path, variable, self.among)
            except FileError as error:
                # Each channel of a bad capture fails with the same cause, which is told once.
                if not covered & set(error.files):
                    yield path, error
                covered.update([path], error.files)
            else:
                covered.update(record.files)
                yield path, record


def find_groups(paths: Iterable[Path | str]) -> list[Group]:
    """In the order given, each file once. Folders are searched to any depth, with shot9 before shot10."""
    named: dict[Path, list[Path]] = defaultdict(list)
    problems: dict[Path, str] = {}
    seen: set[str] = set()
    for path in map(Path, paths):
        found = _expand(path, problems.__setitem__)
        for file in map(_by_its_metadata, found):
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                named[file if file in problems else file_tag(file.absolute())[0]].append(file)
    listings: dict[Path, dict[Path, list[str]]] = {}
    groups = []
    for common, files in named.items():
        first = files[0]
        names = [file.name for file in files]
        if len(files) == 1 and first not in problems and file_tag(first)[1] and first.is_file():
            if common.parent not in listings:
                listings[common.parent] = _names_by_capture(common.parent)
            names = listings[common.parent].get(common, names)
        among = tuple(first.with_name(name) if name != first.name else first for name in names)
        asked = tuple(each for each in among if len(files) > 1 or each == first)
        groups.append(Group(asked or (first,), among, problems.get(first)))
    return groups


def _names_by_capture(folder: Path) -> dict[Path, list[str]]:
    names = defaultdict(list)
    for file in folder.iterdir():
        names[file_tag(file)[0]].append(file.name)
    return names


def _by_its_metadata(file: Path) -> Path:
    meta = file.with_suffix(".sigmf-meta") if file.suffix == ".sigmf-data" else file
    return meta if meta == file or meta.exists() else file


def _expand(path: Path, note: Callable[[Path, str], None]) -> list[Path]:
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a wildcard in Windows, and on a long name)
        found, problem = _walk(path, note), "it holds no file of a known kind"
    elif os.path.lexists(path) or not any(mark in str(path) for mark in "*?["):
        return [path]
    else:  # Windows shells leave wildcards to the program
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)), key=natural_key)  # noqa: PTH207
        found = [
            file for each in matches for file in (_walk(each, note) if each.is_dir() else _known([each]))
        ]
        if is_picture(path):  # only where asked for, since plots often lie among the captures
            found = matches
        problem = "no file of a known kind matches it"
    if not found:
        note(path, problem)
    return found or [path]


def _walk(folder: Path, note: Callable[[Path, str], None]) -> list[Path]:
    found: list[Path] = []

    def refused(error: OSError) -> None:
        found.append(Path(error.filename))
        note(found[-1], f"the folder cannot be opened: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refused):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += _known(Path(parent, name) for name in names)
    return sorted(found, key=lambda path: [natural_key(part) for part in path.parts])


def _known(files: Iterable[Path]) -> list[Path]:
    return [
        file
        for file in files
        if file.suffix.lower() in READERS and not file.name.startswith((".", "~$")) and not _is_results(file)
    ]


def _is_results(file: Path) -> bool:
    if file.suffix.lower() != ".csv" or not file.is_file():
        return False
    try:
        with file.open("rb") as stream:
            return stream.read(32).removeprefix(BOM_UTF8).startswith(RESULTS_MARKS)
    except OSError:  # which its reader will report
        return False
