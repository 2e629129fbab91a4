"""The power spectrum, and where in it the signal lies. Frequencies are in cycles a sample."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import blur, power, summed_power
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.refusal import Refusal

_SEGMENTS = 24
_WIDEST = 0.85  # of the sample rate


@dataclass(frozen=True)
class Band:
    """The signal's band.

    Attributes
    ----------
    density
        Power spectrum of all inputs, smoothed and rid of lines, from -0.5 up.
    floor
        The density outside the band.
    centre, width
        Between the edges, at half power. The width of a Nyquist pulse is its symbol rate.
    is_comb
        The band is made of lines, as when a short pattern repeats.
    looks_mirrored
        One input's spectrum is more like the other's mirror image than like the other's.
    """

    density: Real
    floor: float
    centre: float
    width: float
    is_comb: bool
    looks_mirrored: bool

    @property
    def centroid(self) -> float:
        """Of all that the scope recorded, noise and neighbours included."""
        return float(np.average(np.arange(len(self.density)), weights=self.density)) / len(self.density) - 0.5

    def density_at(self, frequency: Real) -> Real:
        """Zero beyond what the scope could record."""
        axis = np.arange(len(self.density)) / len(self.density) - 0.5
        return np.interp(frequency, axis, self.density, left=0, right=0)


def find_band(samples: Complex) -> Band:
    band = _find_band(samples, 2048)
    return _find_band(samples, 8192) if band.width < 0.15 else band


def _find_band(samples: Complex, size: int) -> Band:
    size = min(size, 1 << (samples.shape[1] // 8).bit_length() - 1)
    spectra = _segment_spectra(samples, size)
    by_input = fft.fftshift(summed_power(spectra).astype(float), axes=1) / spectra.shape[1] + 1e-12
    raw, scatter = by_input.mean(axis=0), 1 / np.sqrt(spectra.shape[1])
    medians = np.sort(raw.reshape(-1, 16))[:, 8]
    around = np.concatenate([medians[-1:], medians, medians[:1]])
    background = np.repeat(np.maximum(around[:-1], around[1:]), 16)[8:-8]  # a band's edge is no line
    is_line = raw > background * (1.5 + 6 * scatter)
    lineless = (
        np.where(is_line | np.roll(is_line, 1) | np.roll(is_line, -1), background, raw)
        if is_line.any()
        else raw
    )
    # A short data pattern makes the whole band a comb, whose teeth are the signal and must be smoothed over.
    blurred = blur(raw, max(size / 256, 3))
    strong = blurred > _quantile(blurred, 0.93) / 3
    roughness = _quantile(np.abs(raw[strong] / blurred[strong] - 1), 0.5)
    is_comb = roughness > 0.1 + scatter and strong.mean() > 0.03 and raw.max() < 0.1 * raw.sum()
    if is_comb:
        lineless = blur(raw, strong.sum() * min(roughness, 0.8) / 30)
    broad = blurred if lineless is raw else blur(lineless, max(size / 256, 3))
    floor = max(_quantile(broad, 0.05), 1e-4 * broad.max())
    low, high = _half_power_edges(broad, floor)
    if high - low > _WIDEST * size:  # that was the noise, which the scope's own filter cuts off
        floor = _quantile(broad, 0.2)
        low, high = _half_power_edges(broad, floor)

    # A laser's own skirts are a band too, but one that holds far more in its middle than a signal can.
    near_peak = np.roll(raw, -int(raw.argmax()) + size // 200)[: size // 100 + 1].sum()
    if near_peak - floor * (size // 100 + 1) > 0.8 * (raw.sum() - floor * size) > 0.1 * raw.sum():
        raise Refusal(
            "no_signal", "spectrum", "only an unmodulated carrier: check the modulator and its data"
        )
    if broad.max() < floor * (1.1 + 3 * scatter):
        raise Refusal(
            "no_signal", "spectrum", "only noise: check the light, and the local laser's wavelength"
        )

    density = blur(lineless, max((high - low) / 200, 0.7))
    if (sharp := _sharp_edges(lineless - floor, low, high)) and sharp[1] - sharp[0] < _WIDEST * size:
        low, high = sharp
    return Band(
        density,
        floor,
        (low + high) / 2 / size - 0.5,
        (high - low) / size,
        bool(is_comb),
        _looks_mirrored(by_input) and not _are_coherent(spectra),
    )


def _quantile(values: Real, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


@cache
def _hann(size: int) -> Real:
    """For I and Q in turn."""
    return np.repeat(np.hanning(size), 2).astype(np.float32)


def _segment_spectra(samples: Complex, size: int) -> Complex:
    """By input, segment and frequency."""
    count = samples.shape[1] // size
    segments = samples[:, : count * size].reshape(len(samples), count, size)[:, :: max(1, count // _SEGMENTS)]
    windowed = (segments.view(np.float32) * _hann(size)).view(np.complex64)
    return fft.fft(windowed, overwrite_x=True)


def _are_coherent(spectra: Complex) -> bool:
    """As the inputs are with one polarization, whose DGD can tilt their spectra opposite ways."""
    shared = power(np.vecdot(spectra[0].T, spectra[1].T)).sum() / summed_power(spectra).prod(axis=0).sum()
    return bool(shared > 0.1 + 1.5 / spectra.shape[1])


def _looks_mirrored(by_input: Real) -> bool:
    if len(by_input) == 1:
        return False
    x, y = np.log(by_input[:, 1:])  # now 0 Hz is in the middle
    apart, mirrored = np.add.reduceat([x - y, x - y[::-1]], np.arange(0, len(x), 16), axis=1).var(axis=1)
    return bool(mirrored < 0.8 * apart)


def _half_power_edges(density: Real, floor: float) -> tuple[float, float]:
    """Of the band nearest to zero frequency among the strong ones; neighbouring channels are left out."""
    bands: list[tuple[int, int]] = []
    for share in (0.5, 0.33, 0.2):  # a neighbour may be the stronger
        starts, ends = _runs(density > (floor + share * (density.max() - floor)) * (1 - 1e-9))
        widest = max([end - start for start, end in bands] or ends - starts)
        bands += [
            (start, end)
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
            if end - start > 0.55 * widest and not any(start <= low < end for low, _ in bands)
        ]
    start, end = min(bands, key=lambda band: abs(sum(band) - len(density)))
    top = density[start:end]
    # Noise and ripple lift the maximum, so go by the level of the band's top.
    peak = start + top.argmax()
    starts, ends = _runs(density > (_quantile(top, 0.75) + floor) / 2 * (1 - 1e-9))
    chosen = np.searchsorted(starts, peak, "right") - 1
    return starts[chosen] - 0.5, ends[chosen] - 0.5


def _runs(flags: np.ndarray) -> np.ndarray:
    """Where each run of true values starts, and where it ends."""
    return np.flatnonzero(np.diff(np.concatenate([[False], flags, [False]]))).reshape(-1, 2).T


def _sharp_edges(density: Real, low: float, high: float) -> tuple[float, float] | None:
    """Steep edges, which stay where they are when a receiver's roll-off tilts the band."""
    width = high - low
    smooth = blur(density, max(width / 70, 1), wrap=False)
    # Whatever rises again beyond the band is a neighbour.
    first, last = max(int(low), 0) + 1, min(int(high), len(smooth) - 1)
    smooth[:first] = np.minimum.accumulate(smooth[:first][::-1])[::-1]
    smooth[last:] = np.minimum.accumulate(smooth[last:])
    reach = max(round(0.06 * width), 2)
    edges = []
    for edge, inward in ((low, 1), (high, -1)):
        ends = sorted((edge + inward * 0.1 * width, edge - inward * 0.5 * width))
        candidates = np.arange(max(int(ends[0]), reach), min(int(ends[1]), len(smooth) - reach))
        if not len(candidates):
            return None
        steepest = candidates[np.argmax(inward * (smooth[candidates + 1] - smooth[candidates - 1]))]
        inside, outside = smooth[steepest + inward * reach], smooth[steepest - inward * reach]
        if outside > 0.3 * inside:
            return None
        across = smooth[steepest - reach : steepest + reach + 1]
        edges.append(steepest + inward * (reach + 0.5 - np.count_nonzero(across > (inside + outside) / 2)))
    return edges[0], edges[1]
