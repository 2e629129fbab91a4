"""What a transmitter sends besides its data: gaps, frame headers and pilots."""

import math

import numpy as np

from analyzer.dsp.arrays import phasor, power
from analyzer.dsp.kernel import Complex, Real, kernel

_BLOCK = 32
_GAP_POWER = 0.33
_LOUD = 6.5  # standard deviations
_STEADY = 0.3  # of the usual variance of the power
_PERIODS = range(65, 129)  # every shorter one divides one of these
_PILOT_SYMBOLS = 8192
_SIGNIFICANT = 20.0


def data_symbols(symbols: Complex) -> np.ndarray | None:
    """Which symbols lie outside gaps and headers; ``None`` where all do. It needs no carrier.

    A header shows by its power, or by an amplitude that is steadier than the data's.
    """
    level, variance = _block_powers(symbols)
    usual_level, usual_variance = (
        np.partition(each, len(each) // 2)[len(each) // 2] for each in (level, variance)
    )
    scatter = math.sqrt(max(usual_variance, 0) / (_BLOCK * len(symbols)))
    is_out = (level < _GAP_POWER) | (level > usual_level * (1 + max(_LOUD * scatter, 0.5)))
    return _outside(
        is_out | _in_runs(variance < _STEADY * usual_variance * (usual_variance > 0.2)), symbols.shape[1]
    )


def oblong_symbols(symbols: Complex) -> np.ndarray | None:
    """Which symbols of an oblong constellation, with its carrier taken out, lie outside round headers."""
    squares = np.square(symbols[:, : symbols.shape[1] // _BLOCK * _BLOCK])
    usual = squares.mean(axis=1)
    shares = (usual.conj() @ squares).real.reshape(-1, _BLOCK).mean(axis=1) / power(usual).sum()
    return _outside(_in_runs(shares < 0.4), symbols.shape[1])


def _in_runs(flags: np.ndarray) -> np.ndarray:
    """Those that are among three in a row, which chance does not give."""
    middles = np.pad(flags[:-2] & flags[1:-1] & flags[2:], 1)
    return _widened(middles) if middles.any() else middles


def _widened(flags: np.ndarray) -> np.ndarray:
    return np.convolve(flags, np.ones(3), "same") > 0


def _outside(is_out: np.ndarray, count: int) -> np.ndarray | None:
    """From blocks to symbols, with a block to spare on either side."""
    if not is_out.any() or (is_out := _widened(is_out)).mean() > 0.7:
        return None
    return np.pad(np.repeat(~is_out, _BLOCK), (0, count % _BLOCK), mode="edge")


def without_pilots(symbols: Complex, order: int) -> np.ndarray | None:
    """Which symbols are no pilots in any polarization; ``None`` where there are none.

    Pilots come at a fixed period, and differ from the data in amplitude or in their ``order``-th power.
    """
    kept = None
    for row in symbols:
        head = row[:_PILOT_SYMBOLS]
        marks = phasor(3 * power(head)) + phasor(order * np.angle(head))
        marks -= marks.mean()
        heights = np.zeros((len(_PERIODS), _PERIODS.stop), np.float32)
        _fold(marks.view(np.float32), _PERIODS.start, heights)
        heights /= np.vdot(marks, marks).real / len(marks) + 1e-4
        if heights.max() < _SIGNIFICANT:
            return kept
        best, place = np.unravel_index(heights.argmax(), heights.shape)
        folded = heights[best, : _PERIODS[best]]
        is_high = folded > 0.25 * folded[place]
        period = len(folded) // np.count_nonzero(is_high)
        # A short pattern, which repeats as a whole, has marks everywhere.
        if period < 6 or not np.array_equal(is_high, np.arange(len(folded)) % period == place % period):
            return kept
        kept = np.ones(len(row), bool) if kept is None else kept
        kept[place % period :: period] = False
    return kept


@kernel
def _block_powers(symbols: Complex) -> tuple[Real, Real]:
    """The mean of the power in each block, and its variance over that mean's square."""
    count = symbols.shape[1] // _BLOCK
    level, variance = np.empty(count, np.float32), np.empty(count, np.float32)
    first, last = symbols[0], symbols[-1]
    for b in range(count):
        total = squares = np.float32(0)
        for k in range(_BLOCK):
            x, y = first[np.uint64(b * _BLOCK + k)], last[np.uint64(b * _BLOCK + k)]
            one, other = x.real * x.real + x.imag * x.imag, y.real * y.real + y.imag * y.imag
            total, squares = total + one + other, squares + one * one + other * other
        level[b], variance[b] = total / (2 * _BLOCK), 2 * _BLOCK * squares / (total * total + 1e-30) - 1
    return level, variance


@kernel
def _fold(rails: Real, shortest: int, heights: Real) -> None:
    """By period and place in it: the power of the sum there, over the number of its terms."""
    sums = np.empty(2 * heights.shape[1], np.float32)
    for row in range(len(heights)):
        width = 2 * (shortest + row)
        sums[:] = 0
        for start in range(0, len(rails) - width + 1, width):
            part = rails[start:]
            for k in range(width):
                sums[k] += part[k]
        for k in range(width // 2):
            heights[row, k] = (sums[2 * k] ** 2 + sums[2 * k + 1] ** 2) / (len(rails) // width)
