"""The numbers of a text file: by Arrow's parser where the rows are regular, and else row by row."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from analyzer.errors import InputError
from analyzer.files.arrays import Array, spilled
from analyzer.files.table import check_last_number, is_comment, number, open_text, split
from analyzer.files.text_layout import Layout, value

IN_MEMORY_TEXT_BYTES = 2**28
_BATCH_ROWS = 2**16


class _Irregular(Exception):
    """Some row needs a closer look."""


def read_numbers(path: Path, layout: Layout) -> Array:
    """One row a sample, one column for each of ``layout.columns``. Empty rows are left out."""
    check_ending(path, layout)
    is_complex = any(isinstance(value(cell), complex) for cell in layout.cells())
    dtype = np.dtype(complex if is_complex else float)
    try:
        return _stacked(path, _regular_batches(path, layout), dtype, len(layout.columns))
    except pa.ArrowInvalid, pa.ArrowKeyError, _Irregular:
        return _stacked(path, _any_batches(path, layout, dtype), dtype, len(layout.columns))


def check_ending(path: Path, layout: Layout) -> None:
    """Refuse a cut file, or channels of unequal length, before a long file is gone through."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        tail = file.read().decode("utf-8", "replace")
    rows = [row for row in split(tail.splitlines()[1:], layout.delimiter) if row]
    if not rows or is_comment(rows[-1]) or layout.is_padding(rows[-1]):
        return
    last = _picked(rows[-1], layout)
    if not all(last) and any(value(cell) is not None for cell in last):
        raise InputError(
            "its last row is not full: the file is truncated, or its columns are of unequal length"
        )
    check_last_number(tail, [_picked(row, layout)[-1] for row in rows])


def _picked(row: Sequence[str], layout: Layout) -> list[str]:
    return [row[column] if column < len(row) else "" for column in layout.columns]


def _stacked(path: Path, batches: Iterable[NDArray[Any]], dtype: np.dtype[Any], width: int) -> Array:
    if path.stat().st_size <= IN_MEMORY_TEXT_BYTES:
        return np.concatenate([batch.T for batch in batches], axis=1).T  # each column in one piece
    return spilled(lambda file: [file.write(batch.tobytes()) for batch in batches], dtype, (-1, width))


def _regular_batches(path: Path, layout: Layout) -> Iterator[NDArray[np.float64]]:
    names = [f"f{column}" for column in layout.columns]
    # Arrow's own file: its thread reads ahead, and would abort the process in one of Python's at exit.
    with pa.OSFile(os.fsencode(path)) as file:
        reader = csv.open_csv(
            file,
            csv.ReadOptions(skip_rows=layout.first_row, autogenerate_column_names=True, use_threads=False),
            csv.ParseOptions(delimiter=layout.delimiter),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.float64()),
                include_columns=names if layout.has_text else None,
                null_values=[""],
                decimal_point=layout.decimal_mark,
            ),
        )
        if any(column.type != pa.null() for column in reader.schema if column.name not in names):
            raise _Irregular
        if not set(names) <= set(reader.schema.names):
            raise _Irregular
        for batch in reader:
            columns = [batch[name] for name in names]
            values = np.array([column.to_numpy(zero_copy_only=False) for column in columns]).T
            if any(column.null_count for column in columns):
                empty = np.array([column.is_null().to_numpy(zero_copy_only=False) for column in columns])
                if (empty != empty[0]).any():
                    raise _Irregular
                values = values[~empty[0]]
            yield values


def _any_batches(path: Path, layout: Layout, dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    with open_text(path) as file:
        rows = _rows(islice(file, layout.first_row, None), layout, dtype.kind == "c")
        while batch := list(islice(rows, _BATCH_ROWS)):
            yield np.array(batch, dtype)


def _rows(lines: Iterable[str], layout: Layout, is_complex: bool) -> Iterator[list[Any]]:
    parse = value if is_complex else number
    for line, row in enumerate(split(lines, layout.delimiter), layout.first_row + 1):
        cells = _picked(row, layout)
        if not any(cells if layout.has_text else row) or is_comment(row) or layout.is_padding(row):
            continue
        values = [parse(cell) for cell in cells]
        if None in values:
            cell = cells[values.index(None)]
            raise InputError(
                f"line {line}: {cell[:40]!r} is not a number" if cell else f"line {line} is not full"
            )
        if not layout.has_text and sum(map(bool, row)) > len(cells):
            raise InputError(f"line {line} has more cells than the {len(cells)} of the other rows")
        yield values
