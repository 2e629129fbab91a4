"""Long transforms, and the sines and cosines that the simulator's loops share."""

import math

import numba
import numpy as np
from scipy import fft

from analyzer.dsp.kernel import Complex, Real, allocating_kernel

_SINE = tuple(np.float32((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1)) for k in range(6))
_COSINE = tuple(np.float32((-1) ** k * math.pi ** (2 * k) / math.factorial(2 * k)) for k in range(7))


@numba.njit(inline="always")
def turn(cycles: float) -> np.complex64:
    """``exp(2j * pi * cycles)`` from the half angle's series, which a loop can vectorize where it cannot a sine."""
    x = np.float32(cycles - np.rint(cycles))
    y, s, c = x * x, _SINE, _COSINE
    sine = x * (s[0] + y * (s[1] + y * (s[2] + y * (s[3] + y * (s[4] + y * s[5])))))
    cosine = c[0] + y * (c[1] + y * (c[2] + y * (c[3] + y * (c[4] + y * (c[5] + y * c[6])))))
    return np.complex64(complex(cosine * cosine - sine * sine, (sine + sine) * cosine))


def bin_frequencies(count: int, rate_hz: float) -> Real:
    frequency_hz = np.arange(count, dtype=float)
    frequency_hz[(count + 1) // 2 :] -= count
    frequency_hz *= rate_hz / count
    return frequency_hz


def band(frequency_hz: Real, edge_hz: float) -> tuple[slice, slice]:
    """The bins out to ``edge_hz``: those from zero up, and those below zero."""
    count, reach = len(frequency_hz), math.ceil(edge_hz / frequency_hz[1])
    return slice(0, min(reach + 1, (count + 1) // 2)), slice(count - min(reach, count // 2), count)


def transform(rows: Complex, is_inverse: bool = False) -> Complex:
    """The FFT of each row, which it overwrites.

    It is done as a square of short ones (Bailey, J. Supercomput. 4, 1990), which scipy vectorizes and which
    stay in the cache.
    """
    count, run = rows.shape[1], fft.ifft if is_inverse else fft.fft
    height = next(each for each in range(math.isqrt(count), 0, -1) if count % each == 0)
    square = run(rows.reshape(len(rows), height, -1), axis=1, overwrite_x=True)
    _twiddle(square, (1 if is_inverse else -1) / count)
    return run(square.swapaxes(1, 2), axis=1).reshape(rows.shape)


@allocating_kernel
def _twiddle(square: Complex, cycles: float) -> None:
    factors = np.empty(square.shape[2], np.complex64)
    for line in range(square.shape[1]):
        for k in range(len(factors)):
            factors[k] = turn(cycles * line * k)
        for row in range(len(square)):
            values = square[row, line]
            for k in range(len(factors)):
                values[k] *= factors[k]
