"""One overlap-save filter for the frequency offset, dispersion, IQ skew, matched filter and a new rate."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from analyzer.dsp.arrays import turns
from analyzer.dsp.clock import Clock
from analyzer.dsp.interpolation import PASSBAND
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.spectrum import Band

_PULSE_SYMBOLS = 64
_BATCH_SAMPLES = 1 << 15  # stays in the processor's cache


class MatchedFilter:
    """Centres the signal, undoes its dispersion and matches its pulse.

    Attributes
    ----------
    centre
        The frequency that was moved to zero, in cycles an input sample.
    rate
        Of the output, in symbols a sample.
    settling_symbols
        Spoiled at either end of the record.
    """

    def __init__(self, band: Band, centre: float, clock: Clock) -> None:
        offsets, gain = _pulse_match(band, centre, clock.rate)
        edge = float(np.abs(offsets[gain > 0.03]).max())
        spread = abs(clock.dispersion) * edge
        self.settling_symbols = math.ceil(spread * clock.rate) + 20
        margin = spread + _PULSE_SYMBOLS / clock.rate
        self._size = 1 << max(math.ceil(math.log2(10 * margin)), 11)
        self._sixteenths = math.ceil(16 * margin / self._size)
        # The interpolator needs room, and the clock line must not alias.
        oversampling = max(0.92 * edge / PASSBAND, clock.rate + 2 * edge, 2.2 * clock.rate)
        self._out_size = 16 * fft.next_fast_len(math.ceil(oversampling * self._size / 16), real=True)
        self.rate = clock.rate * self._size / self._out_size
        # Whole cycles a hop keep the mixer's phase continuous from block to block.
        shift = 8 * round(centre * self._size / 8)
        self.centre = shift / self._size

        bins = np.arange(-int(1.05 * edge * self._size), int(1.05 * edge * self._size) + 1)
        self._half_width = bins[-1]
        self._sources = (bins + shift) % self._size
        self._frequency = (bins + shift) / self._size
        relative = self._frequency - centre
        lead = self._sixteenths * shift / 16
        response = np.interp(relative, offsets, gain) * turns(0.5 * clock.dispersion * relative**2 - lead)
        self._response = (response * self._out_size / self._size).astype(np.complex64)

    def apply(self, samples: Complex, skew_samples: Real) -> Complex:
        """Filter, with each input's Q moved earlier than its I by its skew."""
        angle = np.pi * self._frequency * skew_samples[:, None, None]
        mirrored = -1j * np.sin(angle) * self._response if skew_samples.any() else None
        return self._run(samples, np.cos(angle) * self._response, mirrored)

    def input_count(self, output_count: float) -> int:
        """The samples that the first outputs depend on."""
        return math.ceil(output_count * self._size / self._out_size) + self._size // 16 * self._sixteenths

    def skew_derivative(self, samples: Complex) -> Complex:
        """How `apply`'s output changes with the skew."""
        return self._run(samples, None, -1j * np.pi * self._frequency * self._response)

    def _run(self, samples: Complex, direct: np.ndarray | None, mirrored: np.ndarray | None) -> Complex:
        size, out_size, half = self._size, self._out_size, self._half_width
        margin, out_margin = (each // 16 * self._sixteenths for each in (size, out_size))
        hop, out_hop = size - 2 * margin, out_size - 2 * out_margin
        inputs, count = samples.shape
        block_count = -(-count // hop)
        padded = np.zeros((inputs, block_count * hop + 2 * margin), np.complex64)
        padded[:, margin : margin + count] = samples
        blocks = sliding_window_view(padded, size, axis=1)[:, ::hop]
        result = np.empty((inputs, block_count * out_hop), np.complex64)
        batch = max(4, _BATCH_SAMPLES // size)
        direct, mirrored = (
            each if each is None else each.astype(np.complex64) for each in (direct, mirrored)
        )
        for first in range(0, block_count, batch):
            spectra = fft.fft(blocks[:, first : first + batch])
            kept = 0 if direct is None else spectra.take(self._sources, axis=2) * direct
            if mirrored is not None:
                kept += spectra.take(-self._sources, axis=2).conj() * mirrored
            moved = np.zeros((*spectra.shape[:2], out_size), np.complex64)
            moved[..., : half + 1], moved[..., -half:] = np.split(kept, [half], axis=2)[::-1]
            filtered = fft.ifft(moved, overwrite_x=True)[..., out_margin:-out_margin]
            result.reshape(inputs, block_count, out_hop)[:, first : first + batch] = filtered
        return result


def _pulse_match(band: Band, centre: float, rate: float) -> tuple[Real, Real]:
    """The pulse's matched filter, read from the spectrum, so that neither shape nor roll-off need be known.

    It is scaled to leave the folded spectrum smooth, which a short equalizer can finish. An error in the
    shape then costs only in second order.
    """
    steps = 256
    offsets = np.arange(-steps, steps) / steps
    # A square root would match exactly, but lets through the noise that the floor's estimate misses.
    gain = np.maximum(band.density_at(centre + offsets * rate) - band.floor, 0) ** 0.75 + 1e-20
    # Beyond the band's shoulders, whatever rises again is a neighbour or a spur.
    shoulder = int(0.58 * steps)
    gain[-shoulder:] = np.minimum.accumulate(gain[-shoulder:])
    gain[:shoulder] = np.minimum.accumulate(gain[:shoulder][::-1])[::-1]
    gain *= np.clip(12 * (1 - np.abs(offsets)), 1e-3, 1)
    gain /= np.hypot(gain, np.roll(gain, steps))
    return offsets * rate, ndimage.gaussian_filter1d(gain, 1, mode="constant")
