"""Data, pulses and the IQ modulator."""

import numpy as np
from scipy import fft
from scipy.special import j0, j1, jv

from analyzer.counting.gray import gray_labels
from analyzer.dsp.arrays import mean_power
from analyzer.dsp.kernel import Complex, Real
from analyzer.prbs import PRBS_TAPS, prbs
from sim_backend.devices import iq_faults, low_pass, white_noise
from sim_backend.link import Link


def draw_symbols(link: Link, count: int, rng: np.random.Generator) -> Complex:
    points, probabilities = link.alphabet()
    points = points.astype(np.complex64)
    if link.data == "random" or probabilities is not None:
        return rng.choice(points, (link.polarizations, count), p=probabilities)
    # One pattern feeds all bit lanes. Their delays are uneven, since even ones would tie nearby symbols
    # together through the pattern's own recurrence.
    width = len(points).bit_length() - 1
    lanes = link.polarizations * width
    span = min((1 << PRBS_TAPS[link.data][0]) - 1, lanes * count)
    delays = ((np.arange(lanes) + 0.5 * np.sqrt(np.arange(lanes) + 0.7) % 0.5) * span / lanes).astype(int)
    bits = prbs(link.data, count + span, rng)
    by_lane = np.stack([bits[delay:][:count] for delay in delays])
    return points[np.argsort(gray_labels(points))][
        (by_lane.reshape(link.polarizations, width, count) << np.arange(width)[:, None]).sum(axis=1)
    ]


def pulse_spectrum(link: Link, frequency_hz: Real) -> Real:
    """The drive pulse's amplitude spectrum."""
    f = np.abs(frequency_hz) / link.symbol_rate_hz
    if link.pulse == "rrc":
        return np.cos(np.pi / 2 * np.clip((f - 0.5) / link.rolloff + 0.5, 0, 1))
    if link.pulse == "nrz":
        return np.sinc(f)
    # A 50 % carver passes sin(pi/4 * (1 + cos(2 pi t))) of the field; these are its harmonics.
    harmonics = (j0(np.pi / 4) / 2, j1(np.pi / 4), -jv(2, np.pi / 4))
    return np.array(harmonics) @ [np.sinc(f - k) + np.sinc(f + k) for k in range(3)]


def drive_spectrum(link: Link, frequency_hz: Real) -> Complex:
    pulse = pulse_spectrum(link, frequency_hz).astype(np.float32)
    return pulse * low_pass(frequency_hz, link.tx_bandwidth_hz)


def modulate(link: Link, symbols: Complex, frequency_hz: Real, rng: np.random.Generator) -> Complex:
    """The optical field, of unit power a polarization, on the grid whose FFT bins are ``frequency_hz``."""
    if link.tx_snr_db is not None:
        symbols = symbols + white_noise(symbols.shape, 10 ** (-link.tx_snr_db / 10), rng)
    spectrum = np.tile(fft.fft(symbols), len(frequency_hz) // symbols.shape[1])
    spectrum *= drive_spectrum(link, frequency_hz)
    field = iq_faults(spectrum, frequency_hz, link.tx_skew_ps, 0, 0)
    field /= np.sqrt(mean_power(field))[:, None]
    field += np.complex64(link.bias * (1 + 1j) / np.sqrt(2))
    if link.compression:
        # Each arm is a Mach-Zehnder interferometer: the field is the sine of the drive.
        field = np.sin(np.float32(link.compression * np.sqrt(2)) * field.view(np.float32)).view(np.complex64)
    gain = 10 ** (link.tx_gain_imbalance_db / 20)
    field = field.real + field.imag * np.complex64(
        1j * gain * np.exp(1j * np.radians(link.tx_quadrature_deg))
    )
    return field / np.sqrt(mean_power(field))[:, None]
