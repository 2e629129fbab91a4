"""Counting symbols on a square grid."""

import numpy as np

from analyzer.dsp.kernel import Complex, Real, kernel


def density(symbols: Complex, size: int, extent: float) -> Real:
    """Counts by ``[Q, I]``, both from ``-extent`` to ``extent``.

    Each symbol is shared among its four nearest cells, which keeps where a cluster narrower than a cell lies.
    """
    counts = np.zeros((size, size), np.float32)
    _count(np.ascontiguousarray(symbols, np.complex64).ravel(), np.float32(size / (2 * extent)), counts)
    return counts


@kernel
def locate(symbol: complex, cells_per_unit: np.float32, size: int) -> tuple[bool, int, int, float, float]:
    """Whether a symbol is on the grid, the cell below and left of it, and how far on it lies."""
    middle = np.float32(size / 2 - 0.5)
    x, y = symbol.real * cells_per_unit + middle, symbol.imag * cells_per_unit + middle
    inside = 0 <= x < size - 1 and 0 <= y < size - 1
    row, column = np.uint32(np.int32(y)), np.uint32(np.int32(x))
    return inside, row, column, y - np.float32(row), x - np.float32(column)  # type: ignore[return-value]


@kernel
def _count(symbols: Complex, cells_per_unit: np.float32, counts: Real) -> None:
    one = np.float32(1)
    for symbol in symbols:
        inside, row, column, up, right = locate(symbol, cells_per_unit, len(counts))
        if inside:
            counts[row, column] += (one - up) * (one - right)
            counts[row, column + 1] += (one - up) * right
            counts[row + 1, column] += up * (one - right)
            counts[row + 1, column + 1] += up * right
