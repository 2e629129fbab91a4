"""The likeness of a spectrum's two band edges, over rate and delay.

A symbol stream's spectrum repeats every symbol rate, so the two band edges carry the same data.
Dispersion delays one edge against the other. The edges' cross-ambiguity function, over rate and delay,
has a single peak (Gardner, IEEE Signal Processing Magazine, April 1991). Its power is summed over all
pairs of polarizations, since DGD moves it between them.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from analyzer.dsp.arrays import peak_position, summed_power
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.dsp.spectrum import Band

MIN_SAMPLES_PER_SYMBOL = 1.2
RATE_TOLERANCE = 500e-6
_FALSE_ALARM = 1e-4
_RIPPLE_BINS = 64
_PAIRS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


@dataclass(frozen=True)
class Clock:
    """``rate`` is in symbols a sample; ``dispersion`` is the delay in samples for one cycle a sample more.

    ``margin`` is the peak over the highest that noise would reach, and ``tolerance`` the rate's, as a
    share of it.
    """

    rate: float
    dispersion: float
    margin: float
    tolerance: float = RATE_TOLERANCE


class Edges:
    """Of the first ``count`` samples. Rates are in cycles a sample, and an edge's width is a share of the rate."""

    def __init__(self, samples: Complex, band: Band, count: float) -> None:
        self.size = size = fft.next_fast_len(int(min(count, samples.shape[1])), real=True)
        self._centre, self._whitened = band.centre, _whitened_spectrum(samples, band, size)

    def search(self, max_dispersion: float, low: float, high: float, edge: float) -> Clock:
        """Over all rates from ``low`` to ``high``, and all delays."""
        size = self.size
        reach = min(max_dispersion * high + 4 / low, size / 2) / size
        width = max(int(edge * np.sqrt(low * high) * size), 16)
        # Shifts step by half bins, which halves the loss of a rate that falls between two.
        shifts = np.arange(int(2 * size * low) - 1, int(2 * size * high) + 3)
        # A few shifts need many delays to show the noise's level.
        group = max(min(int(0.3 / reach), width // (16 if len(shifts) > 200 else 160)), 1)
        groups = width // group
        delay_count = fft.next_fast_len(int(1.5 * groups))
        surface = self._surface(shifts, group, groups, delay_count)

        # What noise reaches depends on the rate, through the spectrum's shape and the inputs' correlation.
        level = surface.mean(axis=1, keepdims=True) + np.float32(1e-30)
        relative = surface / level
        row, column = divmod(int(relative.argmax()), delay_count)
        # A repeating pattern repeats the peak, and then the least dispersion is the likeliest.
        heights = surface[row]
        tops = np.flatnonzero(heights > 0.65 * heights[column])
        tops = tops[
            (heights[tops] >= heights[tops - 1]) & (heights[tops] >= heights[(tops + 1) % delay_count])
        ]
        column = min(tops.tolist(), key=lambda each: min(each, delay_count - each), default=column)
        others = (heights.sum() - heights.take(column + np.arange(-2, 3), mode="wrap").sum()) / (
            delay_count - 5
        )
        noise = max(others, float(np.median(level)) if delay_count < 64 else 0, 1e-30)
        # One polarization on two inputs leaves the pairs alike, so noise is taken to have one degree of freedom
        # unless its scatter shows more.
        freedom = min(
            max(1 / (float(np.minimum(relative[:, ::3], 6).var()) + 1e-9), 1), len(self._whitened) ** 2
        )
        threshold = special.gammainccinv(freedom, _FALSE_ALARM / surface.size) / freedom

        amplitude = np.sqrt(surface[np.clip(np.arange(row - 1, row + 2), 0, len(shifts) - 1), column])
        rate = float(shifts[row] - 1 + peak_position(amplitude, 1) % 3) / (2 * size)
        delay = peak_position(np.sqrt(heights), column) * size / (group * delay_count)
        return Clock(rate, delay / rate, float(heights[column] / noise / threshold), 1 / (size * rate))

    def likely_rate(self, nominal: float, edge: float) -> tuple[float, float]:
        """The rate near ``nominal`` at which the edges' powers ripple most alike, and by how many deviations.

        Delay leaves the ripple as it is, so one correlation tries every rate and dispersion.
        """
        count = _RIPPLE_BINS * max(int(2 * edge * nominal * self.size / _RIPPLE_BINS), 2)
        starts = (
            np.rint((2 * self._centre + np.array([-nominal, nominal])) * self.size).astype(int) - count // 2
        )
        pieces = np.stack([self._bins(start, count) for start in starts.tolist()])
        ripple = summed_power(pieces).reshape(2, -1, _RIPPLE_BINS)
        ripple -= ripple.mean(axis=2, keepdims=True)
        taper = np.sin(np.linspace(0, np.pi, count, dtype=np.float32))
        length = fft.next_fast_len(3 * count // 2, real=True)
        lower, upper = fft.rfft(ripple.reshape(2, -1) * taper, length)
        likeness = np.roll(fft.irfft(upper * lower.conj(), length), count // 2)[:count].reshape(
            -1, _RIPPLE_BINS
        )
        likeness /= 1.25 * np.abs(likeness).mean(axis=1, keepdims=True) + np.float32(1e-30)
        lowest = int(starts[1] - starts[0]) - count // 2
        best = int(likeness.ravel()[: max(int(2 * self.size / MIN_SAMPLES_PER_SYMBOL) - lowest, 1)].argmax())
        return (lowest + best) / (2 * self.size), float(likeness.flat[best])

    def _bins(self, first: int, count: int) -> Complex:
        first %= 2 * self.size
        piece = self._whitened[:, first : first + count]
        return piece if piece.shape[1] == count else np.hstack([piece, self._bins(0, count - piece.shape[1])])

    def _surface(self, shifts: np.ndarray, group: int, groups: int, delay_count: int) -> Real:
        """By shift and delay."""
        lower = np.rint(self._centre * 2 * self.size - shifts / 2 - group * groups).astype(np.int64)
        starts = np.stack([lower, lower + shifts])
        firsts, count = starts.min(axis=1), len(shifts) // 2 + group * groups + 2
        pieces = np.stack([self._bins(first, 2 * count) for first in firsts.tolist()])
        # By edge, parity of the half bin, input and bin.
        by_parity, inputs = pieces.reshape(2, -1, count, 2).transpose(0, 3, 1, 2).ravel(), len(self._whitened)
        bins, parities = np.divmod(starts - firsts[:, None], 2)
        rows = (parities + np.array([[0], [2]])) * inputs
        pairs, each = inputs**2, np.empty(group * groups, np.complex64)
        starts = (rows.T[:, None] + _PAIRS[:pairs] % inputs) * count + bins.T[:, None]
        surface = np.empty((len(shifts), delay_count), np.float32)
        batch = max(1, (1 << 16) // (pairs * delay_count))
        for first in range(0, len(shifts), batch):
            part = slice(first, first + batch)
            products = np.zeros((len(shifts[part]), pairs, delay_count), np.complex64)
            _edge_products(by_parity, starts[part].ravel(), group, each, products.reshape(-1, delay_count))
            surface[part] = summed_power(fft.ifft(products, norm="forward", overwrite_x=True))
        return surface


def _whitened_spectrum(samples: Complex, band: Band, size: int) -> Complex:
    """At half-bin steps, weighted by the signal's share of each bin, with lines cut down to size."""
    # A record's abrupt ends would show at all frequencies at once, as a clock does.
    count = min(size, samples.shape[1])
    piece = np.zeros((len(samples), 2 * size), np.complex64)
    piece[:, :count] = samples[:, :count]
    ramp = np.square(np.sin(np.linspace(0, np.pi / 2, count // 32, dtype=np.float32)))
    piece[:, : len(ramp)] *= ramp
    piece[:, count - len(ramp) : count] *= ramp[::-1]
    spectrum = fft.fft(piece, overwrite_x=True)
    density = fft.ifftshift(band.density)
    # A Hann window's power gain is 3/8.
    _whiten(spectrum, np.clip(1 - band.floor / density, 0.05, 1), density * (size / (0.375 * len(density))))
    return spectrum


@kernel
def _whiten(spectrum: Complex, share: Real, typical: Real) -> None:
    size = spectrum.shape[1]
    for row in range(len(spectrum)):
        for cell in range(len(share)):
            wanted, usual, first = (
                np.float32(share[cell]),
                np.float32(typical[cell]),
                cell * size // len(share),
            )
            for k in range((cell + 1) * size // len(share) - first):
                at = np.uint64(first + k)
                i, q = spectrum[row, at].real, spectrum[row, at].imag
                weight = math.sqrt(wanted / max(usual, (i * i + q * q) * np.float32(0.25)))
                spectrum[row, at] = complex(weight * i, weight * q)


@kernel
def _edge_products(bins: Complex, starts: np.ndarray, group: int, each: Complex, products: Complex) -> None:
    """Upper edge times the lower's conjugate, summed in groups of bins as small delays allow."""
    for row in range(len(products)):
        low, high = starts[2 * row], starts[2 * row + 1]
        for k in range(len(each)):
            each[k] = bins[np.uint64(high + k)] * bins[np.uint64(low + k)].conjugate()
        for g in range(len(each) // group):
            total = np.complex64(0)
            for k in range(group):
                total += each[np.uint64(g * group + k)]
            products[row, g] = total
