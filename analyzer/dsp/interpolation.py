"""Band-limited interpolation at arbitrary instants."""

from functools import cache

import numpy as np

from analyzer.dsp.kernel import Complex, Real, kernel

TAPS = 8
#: The error stays 55 dB down for signals within this fraction of the sample rate.
PASSBAND = 0.27
_PHASES = 2048


def interpolate(rows: Complex, positions: Real) -> Complex:
    """One or two rows at fractional ``positions``, as columns: shape ``(len(positions), len(rows))``.

    Positions within half a kernel of either end give zero.
    """
    result = np.empty((len(positions), len(rows)), np.complex64)
    _interpolate(np.ascontiguousarray(rows).view(np.float32), positions, _table(), result)
    return result


@cache
def _table() -> Real:
    """Least-squares fractional delays over the passband, one row for each fraction of a sample."""
    taps = np.arange(TAPS) - (TAPS // 2 - 1)
    fractions = (np.arange(_PHASES) + 0.5) / _PHASES
    gram = np.sinc(2 * PASSBAND * (taps[:, None] - taps))
    table = np.linalg.solve(gram, np.sinc(2 * PASSBAND * (taps[:, None] - fractions)))
    return np.ascontiguousarray(table.T, dtype=np.float32)


@kernel
def _interpolate(rows: Real, positions: Real, table: Real, result: Complex) -> None:
    last = rows.shape[1] // 2 - TAPS
    x, y = rows[0], rows[-1]
    for k in range(len(positions)):
        scaled = int(positions[k] * _PHASES)
        first = scaled // _PHASES - (TAPS // 2 - 1)
        xi = xq = yi = yq = np.float32(0)
        if 0 <= first <= last:
            # Unsigned indices spare numba's check for negative ones.
            at, phase = np.uint64(2 * first), np.uint64(scaled % _PHASES)
            for tap in range(TAPS):
                weight, i, q = table[phase, tap], at + np.uint64(2 * tap), at + np.uint64(2 * tap + 1)
                xi, xq, yi, yq = (
                    xi + weight * x[i],
                    xq + weight * x[q],
                    yi + weight * y[i],
                    yq + weight * y[q],
                )
        result[k, 0], result[k, len(rows) - 1] = complex(xi, xq), complex(yi, yq)
