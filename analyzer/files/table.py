"""Tables as people save them: any delimiter, decimal commas, titles, empty rows, either letter case."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from analyzer.errors import InputError
from analyzer.files.channel import FileError, naming

DELIMITERS = ("\t", ";", ",", "|", " ")
MAX_TABLE_BYTES = 64 * 2**20  # of a table that is held as text; waveforms are not

_NUMBER = re.compile(
    r"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE | re.ASCII
)


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace", newline="")


def require_text(head: str) -> None:
    if head.count("\0") > len(head) / 4:
        raise InputError("it is not UTF-8 text: save it as CSV UTF-8")


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"it is over the limit of {MAX_TABLE_BYTES >> 20} MiB for a table")
    with open_text(path) as file:
        lines = file.readlines()
    require_text("".join(lines[:20]))
    return lines


def split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Each row's cells, without the spaces around them or the empty ones at its end."""
    if delimiter == " ":
        lines = (line.replace("\t", " ") for line in lines)
    for row in csv.reader(
        (line.replace("\0", "") for line in lines), delimiter=delimiter, skipinitialspace=True
    ):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def number(cell: str) -> float | None:
    """The number in a cell, with a decimal point or comma; ``None`` where it holds anything else."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def is_comment(row: Sequence[str]) -> bool:
    """A spreadsheet's ``#N/A`` or ``#DIV/0!`` is none."""
    return re.match(r"#+\s|#$|#[A-Z]?[a-z]", row[0]) is not None


def check_last_number(ending: str, cells: Sequence[str]) -> None:
    """Refuse a file with no final line break whose last number is written shorter than all those above."""
    if ending.endswith(("\r", "\n")) or len(cells) < 8:
        return
    *others, last = (re.sub(r"^[-+]?\d*|(?<=e)[-+]", "", cell.lower()) for cell in cells)
    lacks_exponent = all(re.search(r"e\d", other) for other in others) and not re.search(r"e\d", last)
    if lacks_exponent or (len(set(map(len, others))) == 1 and len(last) < len(others[0])):
        raise InputError(f"the file is truncated: it ends within a number, at {cells[-1]!r}")


def column_key(name: str) -> str:
    """The same for ``osnr_db``, ``OSNR (dB)`` and ``Osnr dB:``."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Row:
    """One row of a table; its errors name the file, the line and the column."""

    path: Path
    line: int
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        if not self.cells[column]:
            raise FileError(f"{self.path}: line {self.line}: {column} is empty")
        return self.cells[column]

    def number(self, column: str, unit: str = "") -> float:
        """A finite number, which may be followed by ``unit``."""
        text = self.text(column)
        value = number(text.lower().removesuffix(unit.lower()).rstrip())
        if value is None or value - value != 0:
            raise FileError(f"{self.path}: line {self.line}: {column} is {text!r}, which is not a number")
        return value


def read_table(path: Path | str, columns: Sequence[str]) -> list[Row]:
    """The rows under the header that names these columns, in any order and among any others."""
    path = Path(path)
    with naming(path):
        lines = read_lines(path)
        keys = [column_key(column) for column in columns]
        for at, line in enumerate(lines):
            for delimiter in DELIMITERS:
                header = [column_key(cell) for cell in next(split([line], delimiter))]
                if set(keys) <= set(header):
                    return _rows(path, lines, at, delimiter, columns)
        raise InputError(f"no row names the columns {', '.join(columns)}")


def _rows(
    path: Path, lines: Sequence[str], header_at: int, delimiter: str, columns: Sequence[str]
) -> list[Row]:
    header, *body = split(lines[header_at:], delimiter)
    keys = [column_key(cell) for cell in header]
    for column in columns:
        if keys.count(column_key(column)) > 1:
            raise InputError(f"line {header_at + 1}: two columns are named {column}")
    rows = []
    for line, cells in enumerate(body, header_at + 2):
        if not cells or is_comment(cells) or cells == header:
            continue
        if len(cells) > len(header):
            raise InputError(
                f"line {line} has {len(cells)} cells under {len(header)} headings: "
                f"put quotes around a value that holds {delimiter!r}"
            )
        named = dict(zip(keys, cells, strict=False))
        rows.append(Row(path, line, {column: named.get(column_key(column), "") for column in columns}))
    return rows
