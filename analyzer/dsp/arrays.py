"""Small array routines that several stages need."""

import numpy as np

from analyzer.dsp.kernel import Complex, Real, kernel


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


@kernel
def tone(cycles_per_sample: float, count: int) -> Complex:
    result, fine = np.empty(count, np.complex64), np.empty(64, np.complex64)
    step, leap, coarse = np.exp(2j * np.pi * cycles_per_sample), 1 + 0j, 1 + 0j
    for k in range(len(fine)):
        fine[k], leap = leap, leap * step
    for first in range(0, count, len(fine)):
        part, start, coarse = result[first : first + len(fine)], np.complex64(coarse), coarse * leap
        for k in range(len(part)):
            part[k] = start * fine[k]
    return result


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
    """By a Gaussian, several times quicker than SciPy's. Unless they ``wrap``, the end values are repeated."""
    offsets = np.arange(-int(4 * sigma + 0.5), int(4 * sigma + 0.5) + 1)
    weights = np.exp(-0.5 / sigma**2 * offsets**2)
    padded = values.take(np.arange(offsets[0], len(values) + offsets[-1]), mode="wrap" if wrap else "clip")
    return _convolve(padded.astype(float, copy=False), weights / weights.sum())


@kernel
def _convolve(values: Real, weights: Real) -> Real:
    result = np.zeros(len(values) - len(weights) + 1)
    for t in range(len(weights)):
        weight, shifted = weights[t], values[t:]
        for k in range(len(result)):
            result[k] += weight * shifted[k]
    return result


@kernel
def add_scaled(target: Complex, values: Complex, weight: np.complex64, is_conjugated: bool) -> None:
    sign = np.float32(-1 if is_conjugated else 1)
    for k in range(len(target)):
        target[k] += weight * complex(values[k].real, sign * values[k].imag)
