"""A constellation with its bits, and how other people's symbols are laid on it."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analyzer.counting.gray import Labels, gray_labels, ranks
from analyzer.dsp.kernel import Complex, Real

Indices = NDArray[np.int16]  # of points, or `UNKNOWN`
Shares = NDArray[np.float64]
UNKNOWN = -1

_ON_POINT = 0.1  # of the least distance between points


@dataclass(frozen=True)
class SignalModel:
    """What the analysis took the signal to be.

    Attributes
    ----------
    points
        Of unit mean power under ``probabilities``, and oriented as the symbols are.
    signal_rms
        The scale of the points among the corrected symbols.
    noise
        All the error's power, over the signal's.
    """

    format: str
    points: Complex
    probabilities: Shares
    signal_rms: float
    noise: float


@dataclass(frozen=True)
class Factor:
    """A part of the symbol that is decided on its own: the I rail, the Q rail, or all of it.

    Attributes
    ----------
    axis
        1 for I, 1j for Q, and 0 for the whole plane.
    levels, labels, probabilities
        Of each value that it takes. A rail's levels lie on the real axis.
    masks
        One for each bit that it carries.
    """

    axis: complex
    levels: Complex
    labels: Labels
    probabilities: Real
    masks: Labels


@dataclass(frozen=True, eq=False)
class Alphabet:
    """Points, the outermost at radius 1, and their bits. ``width`` is 0 unless they number a power of two."""

    points: Complex
    labels: Labels

    @cached_property
    def width(self) -> int:
        count = len(self.points)
        return 0 if count & (count - 1) else count.bit_length() - 1

    @cached_property
    def spacing(self) -> float:
        return float(np.partition(np.abs(self.points[:, None] - self.points), 1)[:, 1].min())

    @cached_property
    def turns(self) -> Complex:
        """Those that carrier recovery may leave, or slip by."""
        order = next(
            order
            for order in range(min(len(self.points), 32), 0, -1)
            if (self.on_points(self.points * np.exp(2j * np.pi / order)) != UNKNOWN).all()
        )
        order = math.lcm(order, 4)
        return np.exp(2j * np.pi * np.arange(order) / order).astype(np.complex64)

    @cached_property
    def grid(self) -> Indices | None:
        """The point at each level of I and of Q, where every pair is one."""
        column, row = ranks(self.points.real), ranks(self.points.imag)
        if (column.max() + 1) * (row.max() + 1) != len(self.points):
            return None
        return np.lexsort((row, column)).reshape(column.max() + 1, -1).astype(np.int16)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # slow to load, and only a reference needs it

        return KDTree(np.column_stack([self.points.real, self.points.imag]))

    @cached_property
    def _rail_masks(self) -> tuple[int, int] | None:
        """The bits that I alone sets and those that Q alone sets, where those are all."""
        if self.grid is None or not self.width:
            return None
        labels = self.labels[self.grid]
        by_i, by_q = (int(np.bitwise_or.reduce(labels ^ each, None)) for each in (labels[:1], labels[:, :1]))
        return None if by_i & by_q else (by_i, by_q)

    def factors(self, probabilities: Real) -> list[Factor]:
        """Two rails are far less work than a plane."""
        masks = (1 << np.arange(self.width)).astype(np.int32)
        if self.grid is not None and self._rail_masks:
            table = probabilities[self.grid]
            by_i, by_q = table.sum(axis=1), table.sum(axis=0)
            if np.abs(np.outer(by_i, by_q) - table).max() < 1e-6:
                rails = zip(
                    (1, 1j), (self.grid[:, 0], self.grid[0]), (by_i, by_q), self._rail_masks, strict=True
                )
                return [
                    Factor(
                        axis,
                        (self.points[at] / axis).real + 0j,
                        self.labels[at] & mask,
                        shares,
                        masks[masks & mask > 0],
                    )
                    for axis, at, shares, mask in rails
                    if mask
                ]
        return [Factor(0, self.points, self.labels, probabilities, masks)]

    def on_points(self, symbols: Complex) -> Indices:
        """The point that each symbol lies on, if any."""
        # A reference holds millions of symbols, but few values.
        keys = np.ascontiguousarray(symbols, np.complex64).view(np.int64)
        values = np.unique(keys)
        _, nearest = self._tree.query(
            values.view(np.float32).reshape(-1, 2), distance_upper_bound=_ON_POINT * self.spacing
        )
        return np.where(nearest < len(self.points), nearest, UNKNOWN).astype(np.int16)[
            values.searchsorted(keys)
        ]

    def gain_for(self, symbols: Complex) -> complex:
        """The scale, with the least turn, that puts the most of these symbols on points."""
        lit = symbols[symbols != 0]
        sample = np.random.default_rng(0).choice(lit, min(len(lit), 200), replace=False).astype(complex)
        # The larger of a few symbols are the least upset by rounding, and not all of them are in a header.
        anchors = sample[:12][np.argsort(-np.abs(sample[:12]))[:8:2]]
        gains = (self.points[np.abs(self.points) > 0.1, None] / anchors).ravel()
        found = self.on_points(gains[:, None] * sample)
        hits, angles = (found != UNKNOWN).sum(axis=1), np.angle(gains)
        best = np.lexsort((-hits, np.abs(angles - 0.05).round(1), hits < 0.9 * hits.max()))[0]
        is_on = found[best] != UNKNOWN
        return complex(
            np.vdot(sample[is_on], self.points[found[best, is_on]]) / np.vdot(sample[is_on], sample[is_on])
        )


def gray_alphabet(points: Complex) -> Alphabet:
    """The same object for the same points at any scale, so that what is worked out for it is kept."""
    return _gray_alphabet((np.round(points / np.abs(points).max(), 7) + 0j).astype(complex).tobytes())


@lru_cache(maxsize=32)
def _gray_alphabet(key: bytes) -> Alphabet:
    points = np.frombuffer(key, complex).copy()
    unlabelled = Alphabet(points, np.arange(len(points), dtype=np.int32))
    return Alphabet(points, gray_labels(points)) if unlabelled.width else unlabelled
