"""Where the numbers of a text file begin, and how they are written."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from analyzer.errors import InputError
from analyzer.files.table import DELIMITERS, column_key, number, open_text, require_text, split

MAX_HEADER_LINES = 1000
_SAMPLED_ROWS = 40
_SIDE_COLUMNS = 6  # Tektronix's older layout: name, value, unit, time, volts and a gap, for each channel

_COMPLEX = re.compile(r"\(?[-+.\de ]+[ij]\)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Layout:
    """Rows count from 0.

    Attributes
    ----------
    header
        The rows that hold names and settings: those above the numbers, or those beside them.
    columns
        Those that hold numbers.
    sample
        The first rows of numbers.
    has_text
        The other columns hold notes or settings, and are passed over.
    """

    delimiter: str
    header: Sequence[Sequence[str]]
    first_row: int
    columns: Sequence[int]
    sample: Sequence[Sequence[str]]
    has_text: bool = False
    is_beside: bool = False

    @property
    def decimal_mark(self) -> str:
        return "," if any("," in cell for cell in self.cells()) else "."

    def cells(self) -> list[str]:
        return [row[column] for row in self.sample for column in self.columns if column < len(row)]


def value(cell: str) -> float | complex | None:
    """A real number, or a complex one as NumPy and MATLAB write it."""
    if not _COMPLEX.fullmatch(cell):
        return number(cell)
    try:
        return complex(cell.lower().replace("i", "j").replace(" ", "").replace("+-", "-"))
    except ValueError:
        return None


def find_layout(path: Path) -> Layout:
    with open_text(path) as file:
        text = file.read(2**18)
    require_text(text)
    lines = re.split(r"\r\n|\r|\n", text)
    lines = lines[: min(MAX_HEADER_LINES, len(lines) - (len(text) == 2**18))]
    present = [delimiter for delimiter in DELIMITERS if delimiter in text] or [","]
    # Most files show their numbers early, and a short look keeps opening them quick.
    for reach in (2 * _SAMPLED_ROWS, len(lines)):
        tables = {
            delimiter: [next(split([line], delimiter)) for line in lines[:reach]] for delimiter in present
        }
        layouts = [_beside(*each) or _below(*each) for each in tables.items()]
        best = max(filter(None, layouts), key=lambda layout: len(layout.sample), default=None)
        if best and len(best.sample) >= _SAMPLED_ROWS:
            break
    if best is None or len(best.sample) < 3:
        layouts = [best, *(_below(*each, has_text=True) for each in tables.items())]
        best = max(filter(None, layouts), key=lambda layout: len(layout.sample), default=None)
    if best is None:
        raise InputError("it holds no table of numbers")
    return _settle_commas(best)


def _numbers(row: Sequence[str], has_text: bool) -> tuple[int, ...]:
    """The columns that hold numbers; none if the row holds text that it may not."""
    columns = tuple(column for column, cell in enumerate(row) if cell and value(cell) is not None)
    return columns if has_text or len(columns) == sum(map(bool, row)) else ()


def _beside(delimiter: str, rows: list[list[str]]) -> Layout | None:
    for at, row in enumerate(rows):
        starts = range(0, len(row), _SIDE_COLUMNS)
        if len(row) > 4 and all(column_key(row[start]) == "recordlength" for start in starts):
            columns = [start + offset for start in starts for offset in (3, 4)]
            if all(column < len(row) and number(row[column]) is not None for column in columns):
                return Layout(
                    delimiter, rows[at : at + 25], at, columns, list(filter(None, rows[at:])), True, True
                )
    return None


def _below(delimiter: str, rows: list[list[str]], has_text: bool = False) -> Layout | None:
    shapes = [_numbers(row, has_text) for row in rows]
    counts = Counter(filter(None, shapes))
    if max(counts.values(), default=0) < (_SAMPLED_ROWS if has_text else 1):
        return None
    columns = counts.most_common(1)[0][0]
    first = shapes.index(columns)
    sample = [row for row, shape in zip(rows, shapes, strict=True) if shape == columns]
    is_numbering = sample[0] == [str(column) for column in range(len(columns))]  # pandas' default names
    if is_numbering and (len(columns) > 2 or any("." in "".join(row) for row in sample)) and len(sample) > 1:
        first, sample = first + 1, sample[1:]
    header = list(filter(None, rows[:first]))
    # A damaged first row is not a heading. Rows with only a time are InfiniiVision's padding.
    if header and not is_numbering and len(header[-1]) > 1 and value(header[-1][0]) is not None:
        first = max(at for at in range(first) if rows[at])
    return Layout(delimiter, header, first, columns, sample, has_text)


def _settle_commas(layout: Layout) -> Layout:
    """Refuse numbers whose commas could mean two things."""
    cells = layout.cells()
    commas = [cell for cell in cells if "," in cell]
    points = [cell for cell in cells if "." in cell]
    if commas and points:
        raise InputError(f"it mixes decimal points with commas, as in {commas[0]!r}: save it with just one")
    marked = commas or (points if layout.delimiter == ";" and len(points) < len(cells) else [])
    if marked and all(map(_GROUPED.fullmatch, marked)):
        raise InputError(
            f"{marked[0]!r} may hold a decimal mark or a thousands separator: save it without the separator"
        )
    if layout.delimiter != "," or commas or points or layout.has_text or len(layout.columns) % 2:
        return layout
    wholes, fractions = cells[0::2], cells[1::2]
    are_split = any(cell == "-0" for cell in wholes) or any(
        re.match(r"0\d|\d+[eE]", cell) for cell in fractions
    )
    if not are_split or any(cell[0] in "+-" for cell in fractions):
        return layout
    if len(layout.columns) > 2:
        raise InputError("its commas part both columns and decimals: save it with semicolons between columns")
    header = [[",".join(row)] for row in layout.header]
    return Layout(";", header, layout.first_row, [0], [[",".join(row)] for row in layout.sample])
