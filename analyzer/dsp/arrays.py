"""Small array routines that several stages need."""

import cmath

import numpy as np

from analyzer.dsp.kernel import Complex, Real, kernel, scratch


def power(values: np.ndarray) -> Real:
    return np.square(values.real) + np.square(values.imag)


def mean_power(rows: Complex) -> Real:
    """Of each row."""
    return np.vecdot(rows, rows).real / rows.shape[-1]


def summed_power(values: Complex) -> Real:
    """Over the middle one of three axes."""
    rails = np.ascontiguousarray(values).view(np.float32)
    squares = np.einsum("psk,psk->pk", rails, rails)
    return squares[:, ::2] + squares[:, 1::2]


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
    result = np.empty(count, np.complex64)
    _tone(cmath.exp(2j * cmath.pi * cycles_per_sample), result)
    return result


@kernel
def _tone(step: complex, result: Complex) -> None:
    fine, leap, coarse = scratch(np.complex64), 1 + 0j, 1 + 0j
    for k in range(64):
        fine[k], leap = leap, leap * step
    for first in range(0, len(result), 64):
        start, coarse = np.complex64(coarse), coarse * leap
        for k in range(min(64, len(result) - first)):
            result[np.uint64(first + k)] = start * fine[k]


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


def blur(values: Real, sigma: float, wrap: bool = True) -> Real:
    """By a Gaussian. Unless they ``wrap``, the end values are repeated."""
    offsets = np.arange(-int(4 * sigma + 0.5), int(4 * sigma + 0.5) + 1)
    weights = np.exp(-0.5 / sigma**2 * offsets**2)
    padded = values.take(np.arange(offsets[0], len(values) + offsets[-1]), mode="wrap" if wrap else "clip")
    return np.correlate(padded, weights / weights.sum())


@kernel
def add_scaled(target: Complex, values: Complex, weight: np.complex64, is_conjugated: bool) -> None:
    sign = np.float32(-1 if is_conjugated else 1)
    for k in range(len(target)):
        target[k] += weight * complex(values[k].real, sign * values[k].imag)
