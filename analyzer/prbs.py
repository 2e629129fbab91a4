"""Pseudo-random binary sequences, as pattern generators make them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint8]

#: Each bit is the exclusive or of those this many places before it; these are the polynomial's exponents.
PRBS_TAPS = {
    "prbs7": (7, 6),
    "prbs9": (9, 5),
    "prbs10": (10, 7),
    "prbs11": (11, 9),
    "prbs13": (13, 12, 2, 1),
    "prbs15": (15, 14),
    "prbs20": (20, 3),
    "prbs23": (23, 18),
    "prbs31": (31, 28),
}


def prbs(name: str, count: int, rng: np.random.Generator) -> Bits:
    """``count`` bits of a maximal-length sequence, from a random point in it."""
    taps = PRBS_TAPS[name]
    seed = int(rng.integers(1, 1 << taps[0])) >> np.arange(taps[0]) & 1
    return continued(seed.astype(np.uint8), taps, count)


def continued(start: NDArray[Any], taps: Sequence[int], count: int) -> NDArray[Any]:
    """The first ``count`` bits of the sequence that begins with ``start``; ``taps`` descend.

    Given whole numbers, each of their bits runs as a sequence of its own.
    """
    bits = np.zeros(max(count, len(start)), start.dtype)
    filled, stride = len(start), 1
    bits[:filled] = start
    while filled < count:
        # A polynomial's square has the same sequence as a solution, so the stride can keep doubling.
        while filled >= 2 * stride * taps[0]:
            stride *= 2
        new = bits[filled : filled + stride * taps[-1]]
        for tap in taps:
            new ^= bits[filled - stride * tap :][: len(new)]
        filled += len(new)
    return bits[:count]


def reversed_taps(taps: Sequence[int]) -> tuple[int, ...]:
    """Those of the same sequence read backwards."""
    return (taps[0], *(taps[0] - tap for tap in reversed(taps[1:])))


def decimated_taps(taps: Sequence[int], step: int) -> tuple[int, ...]:
    """Those of every ``step``-th bit, by Berlekamp and Massey's algorithm (1969)."""
    sequence = continued(np.ones(taps[0], np.uint8), taps, 2 * taps[0] * step)[::step]
    polynomial, earlier, order, history = 1, 1, 0, 0
    for at, bit in enumerate(sequence.tolist()):
        history, earlier = history << 1 | bit, earlier << 1
        if (polynomial & history).bit_count() & 1:
            polynomial, before = polynomial ^ earlier, polynomial
            if 2 * order <= at:
                earlier, order = before, at + 1 - order
    return tuple(tap for tap in range(order, 0, -1) if polynomial >> tap & 1)
