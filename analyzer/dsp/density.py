"""Counting symbols on a square grid."""

import numpy as np

from analyzer.dsp.kernel import BATCH, Complex, Real, kernel


def density(symbols: Complex, size: int, extent: float) -> Real:
    """Counts by ``[Q, I]``, both from ``-extent`` to ``extent``.

    Each symbol is shared among its four nearest cells, which keeps where a cluster narrower than a cell lies.
    """
    counts = np.zeros((size, size), np.float32)
    _count(np.ascontiguousarray(symbols, np.complex64).ravel(), np.float32(size / (2 * extent)), counts)
    return counts


@kernel
def locate(
    symbols: Complex, cells_per_unit: np.float32, size: int, cells: np.ndarray, beyond: Complex
) -> None:
    """The flat index of the cell below and left of each symbol, or -1 off the grid, and how far on it lies."""
    middle, last = np.float32(size / 2 - 0.5), np.float32(size - 1)
    for k in range(len(symbols)):
        x, y = symbols[k].real * cells_per_unit + middle, symbols[k].imag * cells_per_unit + middle
        column, row = np.floor(x), np.floor(y)
        is_inside = (x >= 0) & (x < last) & (y >= 0) & (y < last)
        cells[k] = np.int32(row) * np.int32(size) + np.int32(column) if is_inside else -1
        beyond[k] = complex(x - column, y - row)


@kernel
def _count(symbols: Complex, cells_per_unit: np.float32, counts: Real) -> None:
    cells, beyond = np.empty(BATCH, np.int32), np.empty(BATCH, np.complex64)
    flat, size, one = counts.ravel(), np.uint64(len(counts)), np.uint64(1)
    for first in range(0, len(symbols), BATCH):
        batch = symbols[first : first + BATCH]
        locate(batch, cells_per_unit, len(counts), cells, beyond)
        for k in range(len(batch)):
            if cells[k] >= 0:
                at, right, up = np.uint64(cells[k]), beyond[k].real, beyond[k].imag
                both = right * up
                flat[at] += np.float32(1) - right - up + both
                flat[at + one] += right - both
                flat[at + size] += up - both
                flat[at + size + one] += both
