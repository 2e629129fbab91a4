"""Parts that both ends of a link are made of."""

import numpy as np
from scipy import constants, fft

from analyzer.dsp.arrays import phasor, turns
from analyzer.dsp.kernel import Complex, Real

WAVELENGTH_M = 1550e-9


def white_noise(shape: tuple[int, ...], variance: float, rng: np.random.Generator) -> Complex:
    noise = rng.standard_normal((*shape[:-1], 2 * shape[-1]), dtype=np.float32)
    noise *= np.float32(np.sqrt(variance / 2))
    return noise.view(np.complex64)


def laser(count: int, linewidth_per_sample: float, rng: np.random.Generator) -> Complex:
    """A Lorentzian line: the phase walks at random."""
    steps = rng.standard_normal(count, dtype=np.float32) * np.float32(
        np.sqrt(2 * np.pi * linewidth_per_sample)
    )
    return phasor(np.cumsum(steps) + np.float32(rng.uniform(0, 2 * np.pi)))


def low_pass(frequency_hz: Real, bandwidth_hz: float | None) -> Complex:
    """A fourth-order Bessel filter, 3 dB down at ``bandwidth_hz``, less its delay."""
    if bandwidth_hz is None:
        return np.ones(1, np.complex64)
    w = (2.1139 * frequency_hz / bandwidth_hz).astype(np.float32)
    s = 1j * w
    return 105 * phasor(w) / ((((s + 10) * s + 45) * s + 105) * s + 105)


def optical_filter(frequency_hz: Real, width_hz: float | None) -> Real:
    """Amplitude of a third-order super-Gaussian whose full width at half power is ``width_hz``."""
    if width_hz is None:
        return np.ones(1, np.float32)
    squared = np.square(2 * frequency_hz / width_hz).astype(np.float32)
    return np.exp2(-0.5 * np.minimum(squared * squared * squared, 100))


def dispersion(frequency_hz: Real, cd_ps_nm: float) -> Complex:
    return turns(0.5 * cd_ps_nm * 1e-3 * WAVELENGTH_M**2 / constants.c * frequency_hz**2)


def jones_rotation(angle_deg: float | None, rng: np.random.Generator) -> np.ndarray:
    """A rotation by ``angle_deg``, or one drawn evenly from the Poincare sphere."""
    if angle_deg is None:
        a, b = rng.standard_normal(4).view(complex)
    else:
        a, b = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    return np.array([[a, -np.conj(b)], [b, np.conj(a)]], np.complex64) / np.float32(np.hypot(abs(a), abs(b)))


def mix(matrix: np.ndarray, rows: Complex) -> Complex:
    """Both polarizations behind a Jones matrix. A lone row is X."""
    mixed = matrix[:, :1] * rows[0]
    return mixed if len(rows) == 1 else mixed + matrix[:, 1:] * rows[1]


def iq_faults(
    spectrum: Complex, frequency_hz: Real, skew_ps: float, gain_db: float, angle_deg: float
) -> Complex:
    """The waveform of ``spectrum``, with Q later, stronger and turned further from I than it should be."""
    if not (skew_ps or gain_db or angle_deg):
        return fft.ifft(spectrum)
    mirror = np.roll(spectrum[:, ::-1], 1, axis=1).conj()
    turn = np.complex64(np.exp(-1j * np.radians(angle_deg)))
    late = np.float32(10 ** (gain_db / 20)) * turns(-frequency_hz * skew_ps * 1e-12)
    return fft.ifft((spectrum * (1 + late * turn) + mirror * (1 - late * turn.conj())) / 2, overwrite_x=True)
