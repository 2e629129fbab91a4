"""Small array routines that several stages need."""

import numpy as np

from analyzer.dsp.kernel import Complex, Real


def power(values: np.ndarray) -> Real:
    return np.square(values.real) + np.square(values.imag)


def mean_power(rows: Complex) -> Real:
    """Of each row."""
    return np.vecdot(rows, rows).real / rows.shape[-1]


def phasor(phase_rad: Real) -> Complex:
    """``exp(1j * phase)`` in single precision, many times quicker than numpy's complex exponential."""
    phase_rad = phase_rad.astype(np.float32, copy=False)
    result = np.empty(phase_rad.shape, np.complex64)
    result.real, result.imag = np.cos(phase_rad), np.sin(phase_rad)
    return result


def turns(cycles: Real) -> Complex:
    """``exp(2j * pi * cycles)``, exact however many whole cycles there are."""
    return phasor(2 * np.pi * (cycles - np.rint(cycles)))


def tone(cycles_per_sample: float, count: int) -> Complex:
    coarse = turns(cycles_per_sample * np.arange(0, count, 256))
    return np.outer(coarse, turns(cycles_per_sample * np.arange(256))).ravel()[:count]


def slope(x: np.ndarray, y: Real) -> float:
    """Of the least-squares line."""
    centred = x - x.mean()
    return float(centred @ y / (centred @ centred))


def peak_position(values: Real, index: int) -> float:
    """Where the parabola through a circular array's peak and its neighbours tops, counted from -n/2."""
    count = len(values)
    before, top, after = (float(values[(index + step) % count]) for step in (-1, 0, 1))
    curvature = 2 * top - before - after
    position = index + (0.5 * (after - before) / curvature if curvature > 0 else 0.0)
    return (position + count / 2) % count - count / 2
