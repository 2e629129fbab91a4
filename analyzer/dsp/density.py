"""Counting symbols on a square grid."""

import numpy as np

from analyzer.dsp.kernel import BATCH, Complex, Real, kernel, scratch


def density(symbols: Complex, size: int, extent: float) -> Real:
    """Counts by ``[Q, I]``, both from ``-extent`` to ``extent``.

    Each symbol is shared among its four nearest cells, which keeps where a cluster narrower than a cell lies.
    """
    counts = np.zeros((size, size), np.float32)
    _count(
        np.ascontiguousarray(symbols, np.complex64).ravel(),
        np.float32(size / (2 * extent)),
        size,
        counts.ravel(),
    )
    return counts


@kernel
def locate(
    symbols: Complex, first: int, cells_per_unit: np.float32, size: int, cells: np.ndarray, beyond: Complex
) -> int:
    """For a batch from ``first`` on, whose count it returns.

    The flat index of the cell below and left of each symbol, or -1 off the grid, and how far on it lies.
    """
    middle, last, count = np.float32(size / 2 - 0.5), np.float32(size - 1), min(BATCH, len(symbols) - first)
    for k in range(count):
        symbol = symbols[np.uint64(first + k)]
        x, y = symbol.real * cells_per_unit + middle, symbol.imag * cells_per_unit + middle
        column, row = np.floor(x), np.floor(y)
        is_inside = (x >= 0) & (x < last) & (y >= 0) & (y < last)
        cells[k] = np.int32(row) * np.int32(size) + np.int32(column) if is_inside else -1
        beyond[k] = complex(x - column, y - row)
    return count


@kernel
def _count(symbols: Complex, cells_per_unit: np.float32, side: int, flat: Real) -> None:
    cells, beyond, size, one = scratch(np.int32), scratch(np.complex64), np.uint64(side), np.uint64(1)
    for first in range(0, len(symbols), BATCH):
        for k in range(locate(symbols, first, cells_per_unit, side, cells, beyond)):
            if cells[k] >= 0:
                at, right, up = np.uint64(cells[k]), beyond[k].real, beyond[k].imag
                both = right * up
                flat[at] += np.float32(1) - right - up + both
                flat[at + one] += right - both
                flat[at + size] += up - both
                flat[at + size + one] += both
