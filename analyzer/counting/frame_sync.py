"""Finding the user's own symbols in a record: every copy of them, whether or not they fill the frame.

The real part of a symbol times its neighbour's conjugate is ``I I' + Q Q'``, which no turn, cycle slip or
conjugation changes. So one correlation gives every delay, and a rail that is late gives a peak of its own.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, permutations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from analyzer.counting.alphabet import UNKNOWN, Alphabet, Indices
from analyzer.counting.tracking import LEAST_SYMBOLS, Comparison, Match
from analyzer.dsp.kernel import Complex, Real

_SIGNIFICANT = 3.5  # standard deviations; each peak is then tried on the symbols themselves
_PATIENCE = 8  # peaks that may fail
_RIVALS = 6
_EXCERPT, _BLOCK = 1024, 8192


@dataclass(frozen=True)
class Placing:
    """A copy of one column, whose I and Q rails begin at these symbols of the record."""

    column: int
    i_start: int
    q_start: int


class Frame:
    """Sent symbols as points of one alphabet, of shape ``(columns, n)``.

    ``period`` is their number before any tiling. To lie on the points they were conjugated, if ``is_mirrored``,
    and then turned by ``turn_rad``.
    """

    def __init__(
        self, alphabet: Alphabet, sent: Indices, period: int, turn_rad: float, is_mirrored: bool
    ) -> None:
        self._grid, self._sent, self._period = alphabet.grid, sent, period
        self._turn_rad, self._is_mirrored = turn_rad, is_mirrored
        self._signatures = _signature(np.append(alphabet.points, 0).astype(np.complex64)[sent])
        self._spectra: dict[int, Complex] = {}

    def find(self, comparison: Comparison, is_hasty: bool = False) -> Match | None:
        """Offer ``comparison`` every copy that shows in it; or in haste, the one that an excerpt shows best."""
        peaks, is_distinct = (self._excerpt_peak if is_hasty else self._peaks)(comparison.received)
        if not peaks:
            return None
        first, comparison.conjugated, is_sure = self._likeliest(comparison, peaks)
        if not self._follow(comparison, first):
            return None
        failures, lag = 0, first.q_start - first.i_start
        for peak in peaks:
            if failures == _PATIENCE or np.count_nonzero(~comparison.is_matched) < 4 * LEAST_SYMBOLS:
                break
            if peak.column == first.column:
                failures += not self._follow(comparison, replace(peak, q_start=peak.i_start + lag))
        return self._match(comparison, first, is_distinct, is_sure)

    @cached_property
    def _block_spectra(self) -> Complex:
        """Of blocks that overlap by an excerpt, by column."""
        padded = np.pad(self._signatures, ((0, 0), (0, _BLOCK)))
        return fft.rfft(sliding_window_view(padded, _BLOCK, axis=1)[:, :: _BLOCK - _EXCERPT])

    def _excerpt_peak(self, received: Complex) -> tuple[list[Placing], bool]:
        if len(received) < 2 * _BLOCK:
            return [], False
        first = len(received) // 4
        excerpt = fft.rfft(_signature(received[first : first + _EXCERPT]), _BLOCK).conj()
        heights = fft.irfft(self._block_spectra * excerpt, overwrite_x=True)[..., : _BLOCK - _EXCERPT]
        heights = heights.reshape(len(heights), -1)
        places, tops = heights.argmax(axis=1), heights.max(axis=1)
        column = int(tops.argmax())
        start = first - int(places[column])
        return [Placing(column, start, start)], bool(tops.min() < 0.4 * tops.max())

    def _peaks(self, received: Complex) -> tuple[list[Placing], bool]:
        """The highest first, and whether they tell the columns apart."""
        length = self._sent.shape[1]
        size = fft.next_fast_len(-(-(len(received) + length) // 2048) * 2048, real=True)
        spectra = self._spectra.get(size)
        if spectra is None:
            spectra = fft.rfft(self._signatures, size).conj()
            self._spectra = {size: spectra}
        heights = fft.irfft(spectra * fft.rfft(_signature(received), size), size, overwrite_x=True)
        columns, starts = np.divmod(
            np.flatnonzero(heights > _SIGNIFICANT * math.sqrt(min(len(received), length))), size
        )
        order = np.argsort(-heights[columns, starts])[: _PATIENCE * (4 + 2 * len(received) // self._period)]
        starts = np.where(starts < len(received), starts, starts - size)
        tops = heights.max(axis=1)
        peaks = [Placing(int(columns[at]), int(starts[at]), int(starts[at])) for at in order]
        return peaks, bool(tops.min() < 0.4 * tops.max())

    def _likeliest(self, comparison: Comparison, peaks: list[Placing]) -> tuple[Placing, bool, bool]:
        """The best of the highest peaks, whether it is conjugated, and whether that is beyond doubt."""
        top, length = peaks[0], self._sent.shape[1]
        others = [each.i_start - top.i_start for each in peaks if each.column == top.column]
        lags = dict.fromkeys(
            self._wrapped(each) for each in sorted(others, key=lambda each: abs(each) >= length)
        )
        starts = [top.i_start + lag for lag in islice(lags, _RIVALS)]
        placings = [Placing(top.column, each, each) for each in starts]
        if self._grid is not None and min(self._grid.shape) > 1:
            placings += [Placing(top.column, *pair) for pair in permutations(starts, 2)]
            # An equalizer can put the rails a symbol apart, and a weak Q rail shows no peak.
            placings += [replace(top, q_start=top.i_start + lag) for lag in (1, -1)]
        scores: dict[tuple[Placing, bool], float] = {}
        for placing in placings:
            start, guess = self._guess(placing, len(comparison.received))
            for conjugated in (False, True):
                scores[placing, conjugated] = comparison.agreement(start, guess, conjugated)
            if len(scores) == 2 and max(scores.values()) > 0.8 * len(guess):
                break
        best, conjugated = max(scores, key=scores.__getitem__)
        rival = max(score for (_, other), score in scores.items() if other != conjugated)
        return best, conjugated, rival < 0.5 * scores[best, conjugated]

    def _follow(self, comparison: Comparison, placing: Placing) -> bool:
        """Offer one copy, and those on either side of it for as long as they hold."""
        count, length = len(comparison.received), self._sent.shape[1]
        if not comparison.offer(*self._guess(placing, count)):
            return False
        for step, ends_first in ((length, min), (-length, max)):
            starts = placing.i_start, placing.q_start
            while max(starts) < count and min(starts) + length > 0:
                edge = ends_first(starts)
                starts = starts[0] + step * (starts[0] == edge), starts[1] + step * (starts[1] == edge)
                start, guess = self._guess(Placing(placing.column, *starts), count)
                if len(guess) >= LEAST_SYMBOLS and not comparison.offer(start, guess):
                    break
        return True

    def _guess(self, placing: Placing, count: int) -> tuple[int, Indices]:
        """Where this copy's two rails overlap the record, and the points that they make there."""
        sent, starts = self._sent[placing.column], (placing.i_start, placing.q_start)
        start = max(0, *starts)
        overlap = max(min(count, min(starts) + len(sent)) - start, 0)
        by_i, by_q = (sent[start - each :][:overlap] for each in starts)
        if self._grid is None or placing.i_start == placing.q_start:
            return start, by_i
        column, row = np.divmod(np.argsort(self._grid, axis=None), self._grid.shape[1])
        return start, np.where(
            (by_i == UNKNOWN) | (by_q == UNKNOWN), UNKNOWN, self._grid[column[by_i], row[by_q]]
        )

    def _wrapped(self, delay: int) -> int:
        return (delay + self._period // 2) % self._period - self._period // 2

    def _match(self, comparison: Comparison, placing: Placing, is_distinct: bool, is_sure: bool) -> Match:
        turn = np.bincount(comparison.turn[::16][comparison.is_matched[::16]], minlength=1).argmax()
        turn_rad = np.angle(comparison.turns[turn]) + (-1 if comparison.conjugated else 1) * self._turn_rad
        turn_deg = round(2 * math.degrees(turn_rad)) / 2 % 360
        delay, lag = self._wrapped(placing.i_start), self._wrapped(placing.q_start - placing.i_start)
        conjugated = comparison.conjugated != self._is_mirrored if is_sure else None
        parts = [
            f"sent {'XY'[placing.column]}" if is_distinct else "",
            f"delay {delay} symbols",
            f"Q rail {abs(lag)} {'later' if lag > 0 else 'earlier'}" if lag else "",
            "conjugated" if conjugated else "",
            f"turned {turn_deg:g} deg" if turn_deg else "",
        ]
        return Match(
            ", ".join(filter(None, parts)),
            placing.column if is_distinct else None,
            turn_deg,
            conjugated,
        )


def _signature(symbols: Complex) -> Real:
    """Of zero mean and unit variance."""
    products = (symbols[..., 1:] * symbols[..., :-1].conj()).real.copy()
    products -= products.mean(axis=-1, keepdims=True)
    products /= np.sqrt(np.vecdot(products, products)[..., None] / products.shape[-1]) + np.float32(1e-20)
    return products
