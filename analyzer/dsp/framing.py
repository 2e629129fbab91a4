"""What a transmitter sends besides its data: gaps, frame headers and pilots."""

import math

import numpy as np

from analyzer.dsp.arrays import power, tone
from analyzer.dsp.kernel import Complex, Real, kernel, scratch
from analyzer.dsp.lanes import LANES, load, spread, store
from analyzer.dsp.rings import RING_OF_STEP, raised_directions

_BLOCK = 32
_GAP_POWER = 0.33
_LOUD = 6.5  # standard deviations
_STEADY = 0.3  # of the usual variance of the power
_PERIODS = range(65, 129)  # every shorter one divides one of these
_PILOT_SYMBOLS = 6144
_SIGNIFICANT = 46.0
_RING_MARKS = np.exp(0.9j * RING_OF_STEP).astype(np.complex64)


def data_symbols(symbols: Complex, square_frequency: float | None = None) -> np.ndarray | None:
    """Which symbols lie outside gaps and headers; ``None`` where all do. It needs no carrier.

    A header shows by its power, or by an amplitude that is steadier than the data's. Among oblong data,
    whose square has a line at ``square_frequency``, it also shows by being round.
    """
    level, variance = np.empty((2, symbols.shape[1] // _BLOCK), np.float32)
    _block_powers(symbols[0], symbols[-1], level, variance)
    usual_level, usual_variance = (
        np.partition(each, len(each) // 2)[len(each) // 2] for each in (level, variance)
    )
    scatter = math.sqrt(max(usual_variance, 0) / (_BLOCK * len(symbols)))
    is_loud = level > usual_level * (1 + max(_LOUD * scatter, 0.5))
    # A burst of noise is loud too, but unsteady, and its errors must count.
    is_out = (level < _GAP_POWER) | (is_loud & (variance < min(usual_variance + 0.05, 0.6)))
    is_odd = variance < _STEADY * usual_variance * (usual_variance > 0.2)
    if square_frequency is not None:
        squares = np.square(symbols[:, : len(level) * _BLOCK]).reshape(len(symbols), -1, _BLOCK)
        heights = power(squares @ tone(-square_frequency, _BLOCK)).sum(axis=0)
        heights /= np.median(heights) + 1e-30
        is_odd |= heights < 0.18
        is_out |= heights < min(0.6, 1 - 10 * np.median(np.abs(heights - 1)))
    is_out |= _in_runs(is_odd)
    if not is_out.any() or (is_out := _widened(is_out)).mean() > 0.7:
        return None
    return np.pad(np.repeat(~is_out, _BLOCK), (0, symbols.shape[1] % _BLOCK), mode="edge")


def _in_runs(flags: np.ndarray) -> np.ndarray:
    """Those that are among three in a row, which chance does not give."""
    return _widened(np.pad(flags[:-2] & flags[1:-1] & flags[2:], 1)) if flags.any() else flags


def _widened(flags: np.ndarray) -> np.ndarray:
    return np.convolve(flags, np.ones(3), "same") > 0


def without_pilots(symbols: Complex, order: int) -> np.ndarray | None:
    """Which symbols are no pilots in any polarization; ``None`` where there are none.

    Pilots come at a fixed period, and differ from the data in amplitude or in their ``order``-th power.
    """
    kept = None
    for row in symbols:
        heights = np.zeros((len(_PERIODS), _PERIODS.stop), np.float32)
        _fold(_marks(row[:_PILOT_SYMBOLS], order), _PERIODS.start, heights)
        if heights.max() < _SIGNIFICANT:
            return kept
        best, place = np.unravel_index(heights.argmax(), heights.shape)
        folded = heights[best, : _PERIODS[best]]
        is_high = folded > 0.35 * folded[place]
        period = len(folded) // np.count_nonzero(is_high)
        # A short pattern, which repeats as a whole, has marks everywhere.
        if period < 6 or not np.array_equal(is_high, np.arange(len(folded)) % period == place % period):
            return kept
        kept = np.ones(len(row), bool) if kept is None else kept
        kept[place % period :: period] = False
    return kept


@kernel
def _block_powers(first: Complex, last: Complex, level: Real, variance: Real) -> None:
    """The mean of the power in each block, and its variance over that mean's square."""
    for b in range(len(level)):
        total = squares = np.float32(0)
        for k in range(_BLOCK):
            x, y = first[np.uint64(b * _BLOCK + k)], last[np.uint64(b * _BLOCK + k)]
            one, other = x.real * x.real + x.imag * x.imag, y.real * y.real + y.imag * y.imag
            total, squares = total + one + other, squares + one * one + other * other
        level[b], variance[b] = total / (2 * _BLOCK), 2 * _BLOCK * squares / (total * total + 1e-30) - 1


def _marks(symbols: Complex, order: int) -> Real:
    """Four for each symbol, from its ring and its raised direction: of no mean, unrelated, and of unit power at most."""
    steps, raised = raised_directions(symbols, order)
    marks = np.empty((len(symbols), 2), np.complex64)
    for column, values in enumerate((_RING_MARKS.take(steps), raised)):
        marks[:, column] = values - values.sum() / len(values)
    rails = marks.view(np.float32)
    strengths, axes = np.linalg.eigh(rails.T @ rails / len(rails))
    return rails @ (axes / np.sqrt(strengths + np.float32(0.04)))


@kernel
def _fold(marks: Real, shortest: int, heights: Real) -> None:
    """By period and place in it: the power of the marks' sums there, over the number of their terms."""
    sums = scratch(np.float32)
    for period in range(shortest, shortest + len(heights)):
        terms = (len(marks) - LANES // 4) // period
        for at in range(0, 4 * period, LANES):
            total = spread(0)
            for term in range(terms):
                total += load(marks, 4 * period * term + at)
            store(sums, at, total * total, LANES)
        for k in range(period):
            heights[period - shortest, k] = (
                sums[4 * k] + sums[4 * k + 1] + sums[4 * k + 2] + sums[4 * k + 3]
            ) / terms
