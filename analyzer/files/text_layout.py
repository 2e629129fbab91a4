"""Where the numbers of a text file begin, and how they are written."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from analyzer.errors import InputError
from analyzer.files.header import KEYS
from analyzer.files.naming import role
from analyzer.files.table import DELIMITERS, column_key, is_comment, number, open_text, require_text, split

MAX_HEADER_LINES = 1000
_SAMPLED_ROWS = 40
_SIDE_COLUMNS = 6  # Tektronix's older layout: name, value, unit, time, volts and a gap, for each channel

_COMPLEX = re.compile(r"\(?[-+.\de ]+[ij]\)?", re.IGNORECASE)
_DATE = re.compile(r"\d\d?[./]\d\d?[./]\d{4}\b|\d{4}-\d\d-\d\d|\d\d?:\d\d")
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]|###+")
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

    def is_padding(self, row: Sequence[str]) -> bool:
        """InfiniiVision scopes write times without samples at both ends of a record."""
        return len(row) == 1 < len(self.columns) and any(each[0].lower() == "x-axis" for each in self.header)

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
    # No name or setting is so long, and the patterns that read them would take minutes.
    return _settle_commas(replace(best, header=[[cell[:200] for cell in row] for row in best.header]))


def _numbers(row: Sequence[str], has_text: bool) -> tuple[int, ...]:
    """The columns that hold numbers; none if the row holds text that it may not."""
    columns = tuple(column for column, cell in enumerate(row) if cell and value(cell) is not None)
    return columns if has_text or len(columns) == sum(map(bool, row)) else ()


def _beside(delimiter: str, rows: list[list[str]]) -> Layout | None:
    for at, row in enumerate(rows):
        starts = range(0, len(row), _SIDE_COLUMNS)
        if len(row) > 4 and all(column_key(row[start]) == "recordlength" for start in starts):
            columns = [start + offset for start in starts for offset in (3, 4)]
            if any(set(columns) <= set(_numbers(each, True)) for each in rows[at : at + 2]):
                return Layout(
                    delimiter, rows[at : at + 25], at, columns, list(filter(None, rows[at:])), True, True
                )
    return None


def _below(delimiter: str, rows: list[list[str]], has_text: bool = False) -> Layout | None:
    shapes = [_numbers(row, has_text) for row in rows]
    counts = Counter(filter(None, shapes))
    columns, count = next(iter(counts.most_common(1)), ((), 0))
    # A few settings also mix text with numbers, but a short list of points has two columns of them.
    is_list = len(columns) > 1 and count >= max(4, sum(map(bool, rows)) - 2)
    if not count or (has_text and count < _SAMPLED_ROWS and not is_list):
        return None
    first = shapes.index(columns)
    sample = [row for row, shape in zip(rows, shapes, strict=True) if shape == columns]
    is_numbering = sample[0] == [str(column) for column in range(len(columns))]  # pandas' default names
    if is_numbering and (len(columns) > 2 or any("." in "".join(row) for row in sample)) and len(sample) > 1:
        first, sample = first + 1, sample[1:]
    header = list(filter(None, rows[:first]))
    layout = Layout(delimiter, header, first, columns, sample, has_text)
    if header and not is_numbering and _ends_in_damaged_data(layout):
        return replace(layout, first_row=max(at for at in range(first) if rows[at]))
    return layout


def _ends_in_damaged_data(layout: Layout) -> bool:
    """Whether the row above the numbers is more like them than like a heading, a title or a setting."""
    *above, row = layout.header
    if is_comment(row) or layout.is_padding(row) or column_key(row[0]) in KEYS or _DATE.match(row[0]):
        return False
    if _SPREADSHEET_ERROR.fullmatch(row[0]) or (len(row) > 1 and value(row[0]) is not None):
        return True
    # Whole numbers also number channels and years, so alone they prove nothing.
    is_placed = re.match(r"[-+]?\d", row[0]) or (above and all(map(role, above[-1])))
    if len(row) > 1 and is_placed and value(row[-1]) is not None:
        return True
    sample = layout.sample[:_SAMPLED_ROWS]
    for column, cell in enumerate(row):
        if column in layout.columns and re.search("[.,eE]", cell) and (size := abs(value(cell) or 0)):
            sizes = [abs(value(each[column]) or 0) for each in sample]
            is_alike = _style(cell) in {_style(each[column]) for each in sample}
            if is_alike and min(filter(None, sizes), default=0) / 100 < size < 10 * max(sizes):
                return True
    line, *lines = (_style(layout.delimiter.join(each)) for each in (row, *sample))
    return bool(re.search("0[.,]0", line) and get_close_matches(line, set(lines), 1, 0.8))


def _style(text: str) -> str:
    """How numbers are written, whatever their digits and signs."""
    return re.sub(r"\d", "0", re.sub("[-+]", "", text[:200]))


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
