"""The bits that each point carries, unless the user says otherwise."""

import numpy as np
from numpy.typing import NDArray

from analyzer.dsp.kernel import Complex, Real

Labels = NDArray[np.int32]

_SAME = 1e-3  # of the outermost point's radius


def gray_labels(points: Complex) -> Labels:
    """Each point's bits as a number: Gray's code on a grid or ring, and as near to it as may be on the rest.

    A grid has I's bits above Q's, each counting up from the most negative level. A ring, and the 8QAM star,
    count anticlockwise from the positive I axis. The number of points is a power of two.

    >>> gray_labels(np.array([-3, -1, 1, 3])).tolist()
    [0, 1, 3, 2]
    """
    points = points / np.abs(points).max()
    column, row = ranks(points.real), ranks(points.imag)
    rows = int(row.max()) + 1
    if (column.max() + 1) * rows == len(points):
        return _gray(column) * rows + _gray(row)
    around = ranks((np.angle(points) + _SAME) % (2 * np.pi))
    if around.max() + 1 == len(points) and (len(points) <= 8 or np.ptp(np.abs(points)) < _SAME):
        return _gray(around)
    cross = _cross_labels(2 * column + 1 - rows, 2 * row + 1 - rows, rows // 3)
    if np.array_equal(np.sort(cross), np.arange(len(points))):
        return cross
    order = np.lexsort((row, column))
    return _switched(points[order])[np.argsort(order)]


def ranks(values: Real) -> Labels:
    """Which of the distinct levels each value is, from the lowest."""
    order = np.argsort(values)
    steps = np.diff(values[order], prepend=values[order[0]]) > _SAME
    return np.cumsum(steps)[np.argsort(order)].astype(np.int32)


def _gray(counts: np.ndarray) -> Labels:
    return (counts ^ counts >> 1).astype(np.int32)


def _cross_labels(i: Labels, q: Labels, size: int) -> Labels:
    """A cross is a rectangle of 4 x 2 ``size`` whose outer columns were moved to its top and bottom."""
    is_moved, is_outer = np.abs(q) > 2 * size, np.abs(i) > size
    from_i = np.sign(i) * np.where(is_outer, np.abs(i) + 2 * size, 4 * size - np.abs(i))
    from_q = np.sign(q) * np.where(is_outer, 4 * size - np.abs(q), np.abs(q) - 2 * size)
    i, q = np.where(is_moved, from_i, i), np.where(is_moved, from_q, q)
    return _gray((i + 4 * size) // 2) * 2 * size + _gray((q + 2 * size) // 2)


def _switched(points: Complex) -> Labels:
    """Points in order of I are cut into columns, and labels then swapped for as long as neighbours gain."""
    count = len(points)
    rows = 1 << (count.bit_length() - 1) // 2
    row = points.imag.round(4).reshape(-1, rows).argsort(kind="stable").argsort().ravel()
    labels = _gray(np.arange(count) // rows) * rows
    labels += _gray(row)
    squares = np.abs(points[:, None] - points) ** 2 + np.diag(np.full(count, np.inf))
    # Whole numbers, so that ties fall the same way on every machine.
    nearness = np.rint(1000 * np.exp(-2 * squares / np.median(squares.min(axis=1))))
    for _ in range(min(4 * count, 2**34 // count**3)):  # a step's work grows as the cube
        differing = np.bitwise_count(labels[:, None] ^ labels).astype(float)
        cost = nearness @ differing  # of each point, if it had each other's label
        change = cost - np.diag(cost)[:, None] + nearness * differing
        change = change + change.T
        if change.min() >= 0:
            break
        pair = list(np.unravel_index(change.argmin(), change.shape))
        labels[pair] = labels[pair[::-1]]
    return labels
