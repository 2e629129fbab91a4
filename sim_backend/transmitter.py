"""Data, pulses and the IQ modulator."""

import numpy as np
from scipy.special import j0, j1, jv

from analyzer.counting.gray import gray_labels
from analyzer.dsp.arrays import mean_power
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.prbs import PRBS_TAPS, prbs
from analyzer.units import from_db
from sim_backend.devices import apply_iq_faults, low_pass
from sim_backend.fourier import band, transform, turn
from sim_backend.link import Link
from sim_backend.noise import add_white_noise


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
        return np.cos(np.pi / 2 * np.clip((f - 0.5) / link.rolloff + 0.5, 0, 1), dtype=np.float32)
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
    symbols = symbols.copy()
    if link.tx_snr_db is not None:
        add_white_noise(symbols, from_db(-link.tx_snr_db), rng)
    repeating = transform(symbols)
    spectrum = np.zeros((len(symbols), len(frequency_hz)), np.complex64)
    edge_hz = link.occupied_hz / 2 if link.pulse == "rrc" else len(frequency_hz) * frequency_hz[1]
    for part in band(frequency_hz, edge_hz):
        bins = np.arange(part.start, part.stop) % repeating.shape[1]
        np.multiply(
            repeating.take(bins, axis=1), drive_spectrum(link, frequency_hz[part]), out=spectrum[:, part]
        )
    apply_iq_faults(spectrum, frequency_hz, edge_hz, link.tx_skew_ps)
    field = transform(spectrum, is_inverse=True)
    q_axis = 1j * from_db(link.tx_gain_imbalance_db / 2) * np.exp(1j * np.radians(link.tx_quadrature_deg))
    for row, drive_power in zip(field, mean_power(field), strict=True):
        _arms(row.view(np.float32), drive_power**-0.5, link.bias / np.sqrt(2), link.compression * np.sqrt(2))
        _combine(row, np.complex64(q_axis))
        row *= mean_power(row) ** -0.5
    return field


@kernel
def _arms(rails: Real, gain: np.float32, bias: float, swing_rad: float) -> None:
    """Each arm is a Mach-Zehnder interferometer: the field is the sine of the drive."""
    offset, cycles = np.float32(bias), np.float32(swing_rad / (2 * np.pi))
    for k in range(len(rails)):
        drive = gain * rails[k] + offset
        rails[k] = turn(cycles * drive).imag if cycles else drive


@kernel
def _combine(row: Complex, q_axis: np.complex64) -> None:
    for k in range(len(row)):
        row[k] = complex(row[k].real + row[k].imag * q_axis.real, row[k].imag * q_axis.imag)
