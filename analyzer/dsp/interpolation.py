"""Band-limited interpolation at arbitrary instants."""

from functools import cache

import numpy as np

from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.dsp.lanes import LANES, fold, load, spread, store

TAPS = LANES // 2
#: The error stays 55 dB down for signals within this fraction of the sample rate.
PASSBAND = 0.27
_PHASES = 1024


def interpolate(rows: Complex, positions: Real) -> Complex:
    """One or two rows at fractional ``positions``, as columns: shape ``(len(positions), len(rows))``.

    Positions within half a kernel of either end give zero.
    """
    result = np.empty((len(positions), len(rows)), np.complex64)
    _interpolate(np.ascontiguousarray(rows), positions, _table(), result)
    return result


@cache
def _table() -> Real:
    """Least-squares fractional delays over the passband, a row for each fraction of a sample, for I and Q in turn."""
    taps = np.arange(TAPS) - (TAPS // 2 - 1)
    fractions = (np.arange(_PHASES) + 0.5) / _PHASES
    gram = np.sinc(2 * PASSBAND * (taps[:, None] - taps))
    table = np.linalg.solve(gram, np.sinc(2 * PASSBAND * (taps[:, None] - fractions)))
    return np.ascontiguousarray(np.repeat(table.T, 2, axis=1), dtype=np.float32)


@kernel
def _interpolate(rows: Complex, positions: Real, table: Real, result: Complex) -> None:
    last, other = rows.shape[1] - TAPS, 2 * rows.shape[1] * (len(rows) - 1)
    for k in range(len(positions)):
        scaled = int(positions[k] * _PHASES)
        first, sums = scaled // _PHASES - (TAPS // 2 - 1), spread(0)
        if 0 <= first <= last:
            weights = load(table, scaled % _PHASES * LANES)
            sums = fold(weights * load(rows, 2 * first), weights * load(rows, other + 2 * first), 8)
            sums = fold(sums, sums, 4)
            sums = fold(sums, sums, 2)
        if other:
            store(result, 4 * k, sums, 4)
        else:
            store(result, 2 * k, sums, 2)
