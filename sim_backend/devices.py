"""Parts that both ends of a link are made of."""

import math

import numpy as np
from scipy import constants

from analyzer.dsp.kernel import Complex, Real, allocating_kernel, kernel
from sim_backend.fourier import band, turn
from sim_backend.noise import add_normal
from sim_backend.noise import white_noise as white_noise

WAVELENGTH_M = 1550e-9


def apply_laser(
    field: Complex, linewidth_per_sample: float, shift_per_sample: float, rng: np.random.Generator
) -> None:
    """Multiply in place by a Lorentzian line, whose phase walks at random."""
    steps_rad = np.zeros(field.shape[1], np.float32)
    add_normal(steps_rad, math.sqrt(2 * np.pi * linewidth_per_sample), rng)
    _walk(field, steps_rad, rng.random(), shift_per_sample)


@kernel
def _walk(field: Complex, phase_rad: Real, start_cycles: float, shift_per_sample: float) -> None:
    total_rad = np.float32(0)
    for k in range(len(phase_rad)):
        total_rad += phase_rad[k]
        phase_rad[k] = total_rad
    for row in range(len(field)):
        values = field[row]
        for k in range(len(values)):
            values[k] *= turn(phase_rad[k] / (2 * np.pi) + start_cycles + shift_per_sample * k)


def low_pass(frequency_hz: Real, bandwidth_hz: float | None) -> Complex:
    """A fourth-order Bessel filter, 3 dB down at ``bandwidth_hz``, less its delay."""
    return np.ones(1, np.complex64) if bandwidth_hz is None else _bessel(frequency_hz, 2.1139 / bandwidth_hz)


@allocating_kernel
def _bessel(frequency_hz: Real, per_hz: float) -> Complex:
    response = np.empty(len(frequency_hz), np.complex64)
    for k in range(len(response)):
        w = per_hz * frequency_hz[k]
        real, imag = (w * w - 45) * w * w + 105, (105 - 10 * w * w) * w
        scale = 105 / (real * real + imag * imag)
        response[k] = turn(w / (2 * np.pi)) * np.complex64(complex(scale * real, -scale * imag))
    return response


def optical_filter(frequency_hz: Real, width_hz: float | None) -> Real:
    """Amplitude of a third-order super-Gaussian whose full width at half power is ``width_hz``."""
    if width_hz is None:
        return np.ones(1, np.float32)
    exponent = _sixth_power(frequency_hz, 2 / width_hz)
    return np.exp(exponent, out=exponent)


@allocating_kernel
def _sixth_power(frequency_hz: Real, per_hz: float) -> Real:
    exponent = np.empty(len(frequency_hz), np.float32)
    for k in range(len(exponent)):
        exponent[k] = -0.5 * math.log(2) * min((per_hz * frequency_hz[k]) ** 6, 100)
    return exponent


def jones_rotation(angle_deg: float | None, rng: np.random.Generator) -> np.ndarray:
    """A rotation by ``angle_deg``, or one drawn evenly from the Poincare sphere."""
    if angle_deg is None:
        a, b = rng.standard_normal(4).view(complex)
    else:
        a, b = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    return np.array([[a, -np.conj(b)], [b, np.conj(a)]], np.complex64) / np.float32(np.hypot(abs(a), abs(b)))


def retarded(
    rows: Complex, axis: Real, before: np.ndarray, after: np.ndarray, split: float = 0.0, chirp: float = 0.0
) -> Complex:
    """Both polarizations behind a retarder between two Jones matrices. A lone row is X; two are overwritten.

    Along ``axis``, which is frequency or time, the retarder's own two polarizations part by ``split * axis``
    cycles, and both turn by ``chirp * axis**2``.
    """
    both = np.ascontiguousarray(rows) if len(rows) == 2 else np.concatenate([rows, np.zeros_like(rows)])
    first, second = (tuple(matrix.astype(both.dtype).flat) for matrix in (before, after))
    _retard(both[0], both[1], axis, first, second, split, chirp)
    return both


@kernel
def _retard(
    x: Complex, y: Complex, axis: Real, before: tuple, after: tuple, split: float, chirp: float
) -> None:
    for k in range(len(axis)):
        fast = (before[0] * x[k] + before[1] * y[k]) * turn((chirp * axis[k] + split / 2) * axis[k])
        slow = (before[2] * x[k] + before[3] * y[k]) * turn((chirp * axis[k] - split / 2) * axis[k])
        x[k], y[k] = after[0] * fast + after[1] * slow, after[2] * fast + after[3] * slow


def dispersion_s2(cd_ps_nm: float) -> float:
    """Dispersion's phase in cycles, over the frequency squared."""
    return 0.5 * cd_ps_nm * 1e-3 * WAVELENGTH_M**2 / constants.c


def apply_iq_faults(
    spectrum: Complex,
    frequency_hz: Real,
    edge_hz: float,
    skew_ps: float,
    gain_db: float = 0,
    angle_deg: float = 0,
) -> None:
    """Make Q later, stronger and turned further from I than it should be, in a spectrum that ends at ``edge_hz``."""
    if skew_ps or gain_db or angle_deg:
        leak = np.complex64(10 ** (gain_db / 20) * np.exp(-1j * np.radians(angle_deg)))
        lower = band(frequency_hz, edge_hz)[1]
        for row in spectrum:
            mirror = np.concatenate([row[:1], row[lower][::-1]])
            _mix_mirror(row[: len(mirror)], mirror, -skew_ps * 1e-12 * frequency_hz[1], leak)
            row[lower] = mirror[:0:-1]


@kernel
def _mix_mirror(bins: Complex, mirror: Complex, cycles_per_bin: float, leak: np.complex64) -> None:
    half = np.complex64(0.5)
    for k in range(len(bins)):
        upper, lower = bins[k], np.conj(mirror[k])
        i, q = upper + lower, turn(cycles_per_bin * k) * (leak * upper - np.conj(leak) * lower)
        bins[k], mirror[k] = half * (i + q), np.conj(half * (i - q))
