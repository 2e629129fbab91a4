"""One capture of a link: transmitter, fibre, coherent receiver and scope."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from analyzer.capture import Capture
from analyzer.dsp.arrays import mean_power, power
from analyzer.dsp.interpolation import PASSBAND, interpolate
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.errors import InputError
from analyzer.measure.osnr import REFERENCE_BANDWIDTH_HZ
from analyzer.units import from_db
from sim_backend.devices import WAVELENGTH_M as WAVELENGTH_M
from sim_backend.devices import (
    apply_iq_faults,
    apply_laser,
    dispersion_s2,
    jones_rotation,
    low_pass,
    optical_filter,
    retarded,
)
from sim_backend.fourier import band, bin_frequencies, transform
from sim_backend.hazards import Hazards
from sim_backend.link import Link
from sim_backend.noise import add_white_noise
from sim_backend.transmitter import draw_symbols, drive_spectrum, modulate

RMS_V = 0.05
MAX_GRID_POINTS = 1 << 26
_GUARD_SYMBOLS = 32


@dataclass(frozen=True)
class Shot:
    """A capture with its truth. ``sent`` has shape ``(polarizations, symbols)``."""

    capture: Capture
    sent: Complex
    link: Link


def simulate(link: Link, seed: int | np.random.Generator = 0, points: Complex | None = None) -> Shot:
    """Run ``link`` once. ``points`` takes the place of its format's constellation."""
    rng = np.random.default_rng(seed)
    # The grid holds the whole optical signal, and all that the scope passes with room to interpolate.
    optical_hz = link.symbol_rate_hz * (1 if link.pulse == "rrc" else 1.9) + abs(link.frequency_offset_hz)
    oversampling = math.ceil(max(2 * optical_hz, 0.45 * link.sample_rate_hz / PASSBAND) / link.symbol_rate_hz)
    oversampling = fft.next_fast_len(oversampling)
    count = fft.next_fast_len(link.symbol_count + 2 * _GUARD_SYMBOLS, real=True)
    if count * oversampling > MAX_GRID_POINTS:
        raise InputError(
            f"at this sample rate, simulate at most {MAX_GRID_POINTS // oversampling // 2} symbols"
        )
    grid_hz = oversampling * link.symbol_rate_hz
    frequency_hz = bin_frequencies(count * oversampling, grid_hz)

    hazards = Hazards(link, count, oversampling, _GUARD_SYMBOLS, rng)
    if points is None:
        sent = draw_symbols(link, count, rng)
    else:
        sent = rng.choice(points.astype(np.complex64), (link.polarizations, count))
    sent = hazards.framed(sent)
    field = modulate(link, sent, frequency_hz, rng)
    apply_laser(field, link.linewidth_hz / grid_hz, 0.0, rng)
    field = _fibre(link, field, frequency_hz, grid_hz, hazards, rng)[: link.receiver_polarizations]
    apply_laser(field, link.lo_linewidth_hz / grid_hz, link.frequency_offset_hz / grid_hz, rng)
    field = _receive(link, hazards.hopped(field), frequency_hz, grid_hz, rng)

    step = grid_hz / (link.sample_rate_hz * (1 + link.clock_ppm * 1e-6))
    sample_count = int(link.symbol_count * oversampling / step)
    start = (_GUARD_SYMBOLS + rng.random()) * oversampling
    samples = interpolate(field, start + step * np.arange(sample_count)).T
    capture = Capture(digitize(link, hazards.with_spurs(samples)), link.sample_rate_hz, source="sim")
    return Shot(capture, sent[:, _GUARD_SYMBOLS:][:, : link.symbol_count], link)


def optical_psd(link: Link, frequency_hz: Real) -> tuple[Real, Real]:
    """Signal and ASE, in 1/Hz about the carrier, at a tap before the optical filter. The signal sums to 1."""
    grid_hz = np.linspace(-2, 2, 4001) * link.symbol_rate_hz
    shape = power(drive_spectrum(link, grid_hz)).astype(float)
    signal = np.interp(frequency_hz, grid_hz, shape / np.trapezoid(shape, grid_hz), left=0, right=0)
    ase = 0.0 if link.osnr_db is None else 1 / (from_db(link.osnr_db) * REFERENCE_BANDWIDTH_HZ)
    return signal, np.full_like(signal, ase)


def _fibre(
    link: Link, field: Complex, frequency_hz: Real, grid_hz: float, hazards: Hazards, rng: np.random.Generator
) -> Complex:
    axes, loss_axes = jones_rotation(None, rng), jones_rotation(None, rng)
    loss = loss_axes.conj().T * np.array([1, 10 ** (-link.pdl_db / 20)], np.float32) @ loss_axes
    after = jones_rotation(link.rotation_deg, rng) @ loss @ axes.conj().T
    spectrum = retarded(
        transform(field), frequency_hz, axes, after, link.dgd_ps * 1e-12, dispersion_s2(link.cd_ps_nm)
    )
    rails = spectrum.view(np.float32)
    rails *= np.float32(np.sqrt(len(frequency_hz) / mean_power(spectrum).sum()))
    if link.osnr_db is not None:
        ase_per_polarization = grid_hz / (2 * REFERENCE_BANDWIDTH_HZ * from_db(link.osnr_db))
        add_white_noise(spectrum, ase_per_polarization * len(frequency_hz), rng)
    if link.neighbour_spacing_hz is not None:
        spectrum += hazards.neighbours(frequency_hz)
    if link.optical_filter_hz is not None:
        spectrum *= optical_filter(frequency_hz, link.optical_filter_hz)
    return hazards.drifted(transform(spectrum, is_inverse=True))


def _receive(
    link: Link, field: Complex, frequency_hz: Real, grid_hz: float, rng: np.random.Generator
) -> Complex:
    spectrum = transform(field)
    edge_hz = link.sample_rate_hz / 2
    upper, lower = passed = band(frequency_hz, edge_hz)
    if link.rx_bandwidth_hz is not None:
        for part in passed:
            spectrum[:, part] *= low_pass(frequency_hz[part], link.rx_bandwidth_hz)
    if link.rx_snr_db is not None:
        variance = grid_hz / (link.symbol_rate_hz * link.polarizations * from_db(link.rx_snr_db))
        add_white_noise(spectrum, variance * len(frequency_hz), rng)
    # A scope's anti-aliasing filter: flat to 0.45 of the sample rate, and closed at half of it.
    flat_upper, flat_lower = band(frequency_hz, 0.45 * link.sample_rate_hz)
    for edge in (slice(flat_upper.stop - 1, upper.stop), slice(lower.start, flat_lower.start + 1)):
        spectrum[:, edge] *= np.clip(10 - 20 * np.abs(frequency_hz[edge]) / link.sample_rate_hz, 0, 1)
    spectrum[:, upper.stop : lower.start] = 0
    apply_iq_faults(
        spectrum, frequency_hz, edge_hz, link.rx_skew_ps, link.rx_gain_imbalance_db, link.rx_quadrature_deg
    )
    return transform(spectrum, is_inverse=True)


def digitize(link: Link, field: Complex) -> Complex:
    """Volts as the ADC leaves them. All channels share the range that suits the strongest polarization."""
    field = np.array(field, order="C")
    volts = field.view(np.float32).reshape(-1)
    volts *= np.float32(RMS_V / np.sqrt(mean_power(field).max() / 2))
    if link.adc_bits is not None:
        top = 1 << (link.adc_bits - 1)
        _quantize(volts, np.float32(link.full_scale_rms * RMS_V / top), np.float32(top))
    return field


@kernel
def _quantize(volts: Real, step_v: np.float32, top: np.float32) -> None:
    for k in range(len(volts)):
        volts[k] = min(max(np.rint(volts[k] / step_v), -top), top - np.float32(1)) * step_v
