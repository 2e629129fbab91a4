"""Symbol rate and dispersion, found together from the signal's cyclostationarity.

A symbol stream's spectrum repeats every symbol rate, so the two band edges carry the same data.
Dispersion delays one edge against the other. The edges' cross-ambiguity function, over rate and delay,
has a single peak (Gardner, IEEE Signal Processing Magazine, April 1991). Its power is summed over all
pairs of polarizations, since DGD moves it between them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import constants, fft, special

from analyzer.dsp.arrays import peak_position
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.dsp.spectrum import Band

MIN_SAMPLES_PER_SYMBOL = 1.2
MAX_SAMPLES_PER_SYMBOL = 26.0
_RATE_TOLERANCE = 500e-6
_FALSE_ALARM = 1e-4
_SURE_MARGIN = 4.0
_USUAL_SPREAD_SYMBOLS = 200
#: Searches from the cheapest: symbols used, lowest and highest rate over the band's width, and the width
#: of an edge over the rate. Wide edges suit NRZ and RZ pulses; small roll-offs need long records.
_LADDER = (
    (1024, 0.96, 1.1, 1 / 4),
    (4096, 0.985, 1.025, 1 / 8),
    (1024, 0.75, 1.45, 0.4),
    (1024, 0.3, 0.75, 0.5),
    (1024, 1.45, 2.4, 1 / 4),
    (4096, 0.9, 1.3, 1 / 8),
    (16384, 0.985, 1.015, 1 / 16),
    (3072, 0.55, 1.9, 1 / 5),
    (16384, 0.97, 1.2, 1 / 12),
    (65536, 0.992, 1.008, 1 / 24),
)
_NEAR_LADDER = ((4096, 1 / 8), (4096, 0.4), (16384, 1 / 8), (65536, 1 / 16), (65536, 1 / 64))


@dataclass(frozen=True)
class Clock:
    """``rate`` is in symbols a sample; ``dispersion`` is the delay in samples for one cycle a sample more.

    ``margin`` is the peak over the highest that noise would reach, and ``tolerance`` the rate's, as a
    share of it.
    """

    rate: float
    dispersion: float
    margin: float
    tolerance: float = _RATE_TOLERANCE


def dispersion_per_ps_nm(sample_rate_hz: float, wavelength_nm: float) -> float:
    """In standard fibre the higher frequencies arrive first."""
    return -1e-3 * (wavelength_nm * 1e-9) ** 2 / constants.c * sample_rate_hz**2


def find_clock(samples: Complex, band: Band, max_dispersion: float) -> Clock | None:
    """Search all rates that the band allows."""
    best = Clock(0.0, 0.0, 0.0)
    # At high rates the full reach is slow to search, and seldom needed.
    near = _USUAL_SPREAD_SYMBOLS / band.width**2
    searches = [(near, rung) for rung in _LADDER[:4] if near < max_dispersion / 2]
    for reach, (symbol_count, low, high, edge) in searches + [(max_dispersion, rung) for rung in _LADDER]:
        low = max(low * band.width, 1 / MAX_SAMPLES_PER_SYMBOL)
        high = min(high * band.width, 1 / MIN_SAMPLES_PER_SYMBOL)
        if low >= high or (symbol_count > 16384 and samples.shape[1] * band.width < 24000):
            continue
        clock = _search(samples, band, reach, symbol_count, low, high, edge)
        # A true peak grows with the record.
        if clock.margin > 1 and (clock.margin < _SURE_MARGIN or reach < max_dispersion):
            clock = clock_near(samples, band, max_dispersion, clock.rate) or clock
        best = max(best, clock, key=lambda each: each.margin)
        if best.margin > _SURE_MARGIN / 2 and not band.is_comb:  # a comb has lesser peaks at other rates
            break
    return fundamental(samples, band, max_dispersion, best) if best.margin > 1 else None


def clock_near(samples: Complex, band: Band, max_dispersion: float, rate: float) -> Clock | None:
    """Search about a known rate."""
    best = Clock(rate, 0.0, 0.0)
    low, high = rate * (1 - _RATE_TOLERANCE), rate * (1 + _RATE_TOLERANCE)
    for symbol_count, edge in _NEAR_LADDER:
        clock = _search(samples, band, max_dispersion, symbol_count, low, high, edge)
        best = max(best, clock, key=lambda each: each.margin)
        if best.margin > _SURE_MARGIN:
            break
    return best if best.margin > 1 else None


def clock_again(samples: Complex, band: Band, max_dispersion: float, last: Clock) -> Clock | None:
    """A short search confirms a clock that has not changed. It would misread a dispersion beyond its reach."""
    low, high = last.rate * (1 - _RATE_TOLERANCE), last.rate * (1 + _RATE_TOLERANCE)
    clock = _search(samples, band, abs(last.dispersion) + 40 / last.rate**2, 1024, low, high, 1 / 4)
    if clock.margin > _SURE_MARGIN and abs(clock.dispersion - last.dispersion) * last.rate**2 < 3:
        return clock
    return clock_near(samples, band, max_dispersion, last.rate)


def fundamental(samples: Complex, band: Band, max_dispersion: float, clock: Clock) -> Clock:
    """Pulses with wide spectra repeat at multiples of the rate too."""
    for harmonic in (4, 3, 2):
        rate = clock.rate / harmonic
        if rate > max(0.35 * band.width, 1 / MAX_SAMPLES_PER_SYMBOL):
            lower = _search(samples, band, max_dispersion, 1024, rate * 0.999, rate * 1.001, 0.5)
            # The same dispersion tells a true subharmonic from a line of a short data pattern.
            if lower.margin > 1.5 and abs(lower.dispersion - clock.dispersion) * rate**2 < 3:
                return lower
    return clock


def _search(
    samples: Complex,
    band: Band,
    max_dispersion: float,
    symbol_count: int,
    low: float,
    high: float,
    edge: float,
) -> Clock:
    middle = np.sqrt(low * high)
    # The record must be long against the delay, or the two edges do not overlap in time.
    wanted = max(symbol_count / middle, 2.2 * max_dispersion * high)
    size = fft.next_fast_len(int(min(wanted, samples.shape[1])))
    whitened = _whitened_spectrum(samples, band, size)

    reach = min(max_dispersion * high + 4 / low, size / 2) / size
    width = max(int(edge * middle * size), 16)
    group = int(np.clip(0.3 / reach, 1, width // 16))
    groups = width // group
    delay_count = fft.next_fast_len(int(1.5 * groups))
    # Shifts step by half bins, which halves the loss of a rate that falls between two.
    shifts = np.arange(int(2 * size * low) - 1, int(2 * size * high) + 3)
    lower_starts = np.rint((band.centre + 1) * 2 * size - shifts / 2 - group * groups).astype(np.int64)
    by_parity = np.stack([np.tile(whitened[:, parity::2], 3) for parity in (0, 1)])

    pairs = len(samples) ** 2
    surface = np.empty((len(shifts), delay_count), np.float32)
    batch = max(1, (1 << 16) // (pairs * delay_count))
    for first in range(0, len(shifts), batch):
        part = slice(first, first + batch)
        products = np.zeros((len(shifts[part]), pairs, delay_count), np.complex64)
        _edge_products(by_parity.view(np.float32), lower_starts[part], shifts[part], group, groups, products)
        _total_power(fft.ifft(products, norm="forward", overwrite_x=True).view(np.float32), surface[part])
    # What noise reaches depends on the rate, through the spectrum's shape and the inputs' correlation.
    level = surface.mean(axis=1, keepdims=True) + 1e-30
    row, column = np.unravel_index(np.argmax(surface / level), surface.shape)
    # A repeating pattern repeats the peak, and then the least dispersion is the likeliest.
    heights = surface[row]
    tops = (
        (heights > 0.65 * heights[column])
        & (heights >= np.roll(heights, 1))
        & (heights >= np.roll(heights, -1))
    )
    column = min(np.flatnonzero(tops), key=lambda each: min(each, delay_count - each))
    others = np.delete(surface[row], (column + np.arange(-2, 3)) % delay_count).mean() + 1e-30
    # One polarization on two inputs leaves the pairs alike, so noise is taken to have one degree of freedom
    # unless its scatter shows more.
    freedom = float(np.clip(1 / np.var(np.minimum(surface / level, 6)[:, ::3]), 1, pairs))
    threshold = special.gammainccinv(freedom, _FALSE_ALARM / surface.size) / freedom
    noise = max(others, float(np.median(level))) if delay_count < 64 else others

    amplitude = np.sqrt(np.pad(surface[:, column], 1, mode="edge"))
    rate = (shifts[0] - 1 + peak_position(amplitude, int(row) + 1) % len(amplitude)) / (2 * size)
    delay = peak_position(np.sqrt(surface[row]), int(column)) * size / (group * delay_count)
    return Clock(rate, delay / rate, float(surface[row, column] / noise / threshold), 1 / (size * rate))


def _whitened_spectrum(samples: Complex, band: Band, size: int) -> Complex:
    """At half-bin steps, weighted by the signal's share of each bin, with lines cut down to size."""
    # A record's abrupt ends would show at all frequencies at once, as a clock does.
    piece = samples[:, :size].copy()
    ramp = np.square(np.sin(np.linspace(0, np.pi / 2, piece.shape[1] // 32, dtype=np.float32)))
    piece[:, : len(ramp)] *= ramp
    piece[:, -len(ramp) :] *= ramp[::-1]
    spectrum = fft.fft(piece, 2 * size)
    share = np.clip(1 - band.floor / band.density, 0.05, 1)
    bins = np.arange(2 * size) * len(share) // (2 * size)
    weight = fft.ifftshift(np.sqrt(share)).astype(np.float32)[bins]
    # A Hann window's power gain is 3/8.
    typical = fft.ifftshift(np.sqrt(band.density * size / (0.375 * len(share)))).astype(np.float32)[bins]
    spectrum *= weight / np.maximum(typical, np.abs(spectrum) / 2)
    return spectrum


@kernel
def _edge_products(
    spectra: Real, lower_starts: np.ndarray, shifts: np.ndarray, group: int, groups: int, products: Complex
) -> None:
    """Upper edge times the lower's conjugate, summed in groups of bins as small delays allow."""
    inputs, width = spectra.shape[1], group * groups
    real, imag = np.empty(width, np.float32), np.empty(width, np.float32)
    for s in range(len(shifts)):
        low, high = lower_starts[s], lower_starts[s] + shifts[s]
        for pair in range(inputs * inputs):
            upper = spectra[high % 2, pair // inputs, high // 2 * 2 :]
            lower = spectra[low % 2, pair % inputs, low // 2 * 2 :]
            for k in range(width):
                real[k] = upper[2 * k] * lower[2 * k] + upper[2 * k + 1] * lower[2 * k + 1]
                imag[k] = upper[2 * k + 1] * lower[2 * k] - upper[2 * k] * lower[2 * k + 1]
            at = np.uint64(0)
            for g in range(groups):
                sum_real = sum_imag = np.float32(0)
                for _ in range(group):
                    sum_real += real[at]
                    sum_imag += imag[at]
                    at += np.uint64(1)
                products[s, pair, g] = complex(sum_real, sum_imag)


@kernel
def _total_power(transforms: Real, surface: Real) -> None:
    for s in range(transforms.shape[0]):
        total = surface[s]
        total[:] = 0
        for pair in range(transforms.shape[1]):
            values = transforms[s, pair]
            for k in range(len(total)):
                total[k] += values[2 * k] ** 2 + values[2 * k + 1] ** 2
