"""One overlap-save filter for the frequency offset, dispersion, IQ skew, matched filter and a new rate."""

import math
from itertools import pairwise

import numpy as np
from scipy import fft

from analyzer.dsp.ambiguity import Clock
from analyzer.dsp.arrays import blur, phasor, turns
from analyzer.dsp.interpolation import PASSBAND
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.dsp.spectrum import Band

# A square root would match exactly, but lets through the noise that the floor's estimate misses.
_MATCH_EXPONENT = 0.75
_PARTS = 32  # margins are whole parts of a block, so they are whole samples at both rates
_BATCH_SAMPLES = 1 << 15  # stays in the processor's cache


class MatchedFilter:
    """Centres the signal, undoes its dispersion and matches its pulse.

    ``conditioning`` is what each input's I and Q have been multiplied by.

    Attributes
    ----------
    centre
        The frequency that was moved to zero, in cycles an input sample.
    rate
        Of the output, in symbols a sample.
    settling_symbols
        Spoiled at either end of the record.
    pulse_offsets, pulse_power
        From -1 to 1 symbol rate: the pulse's power against that of the frequencies that fold onto it.
    """

    def __init__(self, band: Band, clock: Clock, conditioning: Real) -> None:
        centre, self._conditioning = band.centre, conditioning
        offsets, gain = _pulse_match(band, clock.rate)
        self.pulse_offsets, self.pulse_power = offsets / clock.rate, gain ** (1 / _MATCH_EXPONENT)
        edge = float(np.abs(offsets[gain > 0.03]).max())
        spread = abs(clock.dispersion) * edge
        self.settling_symbols = math.ceil(spread * clock.rate) + 20
        # The smaller the roll-off, the longer the pulse.
        margin = spread + min(max(7 / max(2 * edge / clock.rate - 1, 0.01), 32), 64) / clock.rate
        self._size = 1 << max(math.ceil(math.log2(20 * margin)), 11)
        self._margin_parts = math.ceil(_PARTS * margin / self._size)
        # The interpolator needs room, and the clock line must not alias.
        oversampling = max(0.92 * edge / PASSBAND, clock.rate + 2 * edge, 2.2 * clock.rate)
        self._out_size = _PARTS * fft.next_fast_len(math.ceil(oversampling * self._size / _PARTS), real=True)
        self.rate = clock.rate * self._size / self._out_size
        # Whole cycles a hop keep the mixer's phase continuous from block to block.
        shift = _PARTS // 2 * round(centre * self._size / (_PARTS // 2))
        self.centre = shift / self._size

        bins = np.arange(-int(1.05 * edge * self._size), int(1.05 * edge * self._size) + 1)
        # Each bin and its mirror image go to either side of zero, in runs where no index wraps.
        zeros = range(-(bins[0] + shift) % self._size, len(bins), self._size)
        cuts = sorted({0, len(bins) // 2, len(bins), *zeros, *(at + 1 for at in zeros)})
        self._runs = np.array([
            (at, (bins[at] + shift) % self._size, -(bins[at] + shift) % self._size, bins[at] % self._out_size, end - at)
            for at, end in pairwise(cuts)
        ])  # fmt: skip
        self._frequency = (bins + shift) / self._size
        relative = self._frequency - centre
        lead = self._margin_parts * shift / _PARTS
        response = np.interp(relative, offsets, gain) * turns(0.5 * clock.dispersion * relative**2 - lead)
        self._response = (response * self._out_size / self._size).astype(np.complex64)

    def apply(self, samples: Complex, correction: Complex) -> Complex:
        """Filter, with the correction of each input's IQ faults that `analyzer.dsp.image` defines."""
        return self._run(samples, *self._weights(correction, self._frequency))

    def mirrored(self, samples: Complex, correction: Complex) -> Complex:
        """Filter the conjugate of the corrected samples."""
        return self._run(samples, *self._weights(correction, -self._frequency).conj()[::-1])

    def _weights(self, correction: Complex, frequency: Real) -> Complex:
        """Of each input's spectrum and of its mirror image, that make the correction."""
        skews = correction[:, 0]
        late = phasor(np.pi * frequency * np.abs(skews)[:, None])
        cosine, sine = np.cos(np.angle(skews)), np.sin(np.angle(skews))
        axes = np.array([[-cosine, -sine], [-sine, cosine]]).transpose(2, 0, 1)
        # Skew arose last, so it is undone first, on I and Q as they were before their conditioning.
        to_field = np.array([[1, 1j]]) @ self.matrices(correction)
        from_field = np.linalg.inv(self._conditioning) @ [[0.5, 0.5], [-0.5j, 0.5j]]
        even, odd = ((to_field @ each @ from_field).T.astype(np.complex64) for each in (np.eye(2), 1j * axes))
        return even.swapaxes(1, 2) * late.real + odd.swapaxes(1, 2) * late.imag

    def matrices(self, correction: Complex) -> Real:
        """What each input's I and Q are multiplied by in all, once their skew is undone."""
        real, imag = correction[:, 1].real, correction[:, 1].imag
        return np.array([[1 + real, imag], [imag, 1 - real]]).transpose(2, 0, 1) @ self._conditioning

    def input_count(self, output_count: float) -> int:
        """The samples that the first outputs depend on."""
        return (
            math.ceil(output_count * self._size / self._out_size) + self._size // _PARTS * self._margin_parts
        )

    def _run(self, samples: Complex, direct: Complex, mirrored: Complex) -> Complex:
        direct, mirrored = (np.multiply(each, self._response, order="C") for each in (direct, mirrored))
        size, out_size = self._size, self._out_size
        margin, out_margin = (each // _PARTS * self._margin_parts for each in (size, out_size))
        hop, out_hop = size - 2 * margin, out_size - 2 * out_margin
        inputs, count = samples.shape
        block_count = -(-count // hop)
        result = np.empty((inputs, block_count, out_hop), np.complex64)
        batch = min(max(4, _BATCH_SAMPLES // size), block_count)
        blocks, moved = (np.empty((batch, inputs, each), np.complex64) for each in (size, out_size))
        for first in range(0, block_count, batch):
            used = min(batch, block_count - first)
            for b, block in enumerate(blocks[:used]):
                start = (first + b) * hop - margin
                piece = samples[:, max(start, 0) : start + size]
                if piece.shape[1] < size:
                    block[:] = 0
                block[:, max(-start, 0) :][:, : piece.shape[1]] = piece
            moved[:, :, direct.shape[1] // 2 + 1 : -(direct.shape[1] // 2)] = 0
            _weigh(fft.fft(blocks[:used], overwrite_x=True), self._runs, direct, mirrored, moved)
            filtered = fft.ifft(moved[:used], overwrite_x=True)
            result[:, first : first + used] = filtered[..., out_margin:-out_margin].swapaxes(0, 1)
        return result.reshape(inputs, -1)


@kernel
def _weigh(spectra: Complex, runs: np.ndarray, direct: Complex, mirrored: Complex, moved: Complex) -> None:
    """A run gives its first weight, bin, mirror image and target, and its length."""
    for b in range(spectra.shape[0]):
        for row in range(spectra.shape[1]):
            for r in range(len(runs)):
                first, up, down, to = runs[r, 0], runs[r, 1], runs[r, 2], runs[r, 3]
                for k in range(runs[r, 4]):
                    at, image = np.uint64(first + k), spectra[b, row, np.uint64(down - k)].conjugate()
                    own = spectra[b, row, np.uint64(up + k)] * direct[row, at]
                    moved[b, row, np.uint64(to + k)] = own + image * mirrored[row, at]


def _pulse_match(band: Band, rate: float) -> tuple[Real, Real]:
    """The pulse's matched filter, read from the spectrum, so that neither shape nor roll-off need be known.

    It is scaled to leave the folded spectrum smooth, which a short equalizer can finish. An error in the
    shape then costs only in second order.
    """
    steps = 256
    offsets = np.arange(-steps, steps) / steps
    gain = (
        np.maximum(band.density_at(band.centre + offsets * rate) - band.floor, 0) ** _MATCH_EXPONENT + 1e-20
    )
    # Beyond the band's shoulders, whatever rises again is a neighbour or a spur.
    shoulder = int(0.58 * steps)
    gain[-shoulder:] = np.minimum.accumulate(gain[-shoulder:])
    gain[:shoulder] = np.minimum.accumulate(gain[:shoulder][::-1])[::-1]
    gain *= np.clip(12 * (1 - np.abs(offsets)), 1e-3, 1)
    gain /= np.hypot(gain, np.roll(gain, steps))
    return offsets * rate, blur(gain, 1, wrap=False)
