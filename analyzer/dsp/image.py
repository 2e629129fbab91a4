"""The mirror image that the receiver's IQ faults add: flat from gain and quadrature, rising from skew.

It is made before dispersion and the carrier are undone, so no short equalizer can cancel it. Instead the
mirrored input is sent through the same chain, and its weights are fitted to the errors at the end.
A correction has shape ``(inputs, 3)``: the skew in samples, and the flat image's real and imaginary parts.
"""

from dataclasses import dataclass

import numpy as np

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line
from analyzer.dsp.demodulation import Training, train
from analyzer.dsp.equalizer import TAPS, filter_stream
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.tuning import Tuning

_SIGNIFICANT = 4.0
_NEARLY_LINEAR = 0.08  # samples; a step this small needs no second
_HARMLESS = 0.04  # of the noise; taps that were fitted under such an image need no second fit
_SKEW_PRIOR = 0.5  # samples


@dataclass(frozen=True)
class Step:
    """What a correction still lacks, and the standard deviation of that."""

    change: Real
    scatter: Real
    flat_scatter: float

    def worthwhile(self) -> Real:
        """Of the inputs where it is more than noise, or than the chance error in the channels' moments."""
        flat = np.hypot(self.change[:, 1], self.change[:, 2])
        is_real = (np.abs(self.change[:, 0]) > _SIGNIFICANT * self.scatter[:, 0]) | (
            flat > _SIGNIFICANT * np.hypot(self.flat_scatter, self.scatter[:, 1])
        )
        return self.change * is_real[:, None]


def image_power(correction: Real, rate: float) -> float:
    """Roughly that of the stronger input's image, over the signal's."""
    return float(np.square(correction * [rate, 1, 1]).sum(axis=1).max())


def fit_correction(
    samples: Complex, tuning: Tuning, line: Line, known: Training, correction: Real
) -> tuple[Real, Training]:
    """On the symbols that ``known`` was fitted to, with ``correction`` applied."""
    start, positions = _head(samples, tuning, known.errors.shape[1])
    for _ in range(6):
        change = next_step(samples, tuning, known.taps, known.errors).worthwhile()
        if not change.any():
            break
        correction = correction + change
        if image_power(change, tuning.rate) < _HARMLESS * known.lock.template.noise:
            break
        corrected = tuning.equalizer.over(interpolate(tuning.matched.apply(start, correction), positions))
        known = train(corrected, known.taps, line, known.errors.shape[1])
        if np.abs(change).max() < _NEARLY_LINEAR:
            break
    return correction, known


def next_step(samples: Complex, tuning: Tuning, taps: Complex, errors: Complex) -> Step:
    """The change that best adds ``errors`` to the outputs that ``taps`` give."""
    start, positions = _head(samples, tuning, errors.shape[1])
    mirrored = interpolate(tuning.matched.mirrored(start), positions)
    # Skew weighs the image by its frequency, which the taps can do for it.
    frequency = tuning.matched.centre - 2 * tuning.rate * np.fft.fftfreq(2 * TAPS)[:, None]
    sloped = np.fft.ifft(np.fft.fft(taps, 2 * TAPS, axis=1) * (-1j * np.pi * frequency), axis=1)[:, :TAPS]
    flat_scatter = 0.5 / np.sqrt(samples.shape[1] * tuning.rate)
    prior = np.diag(np.tile(1 / np.square([_SKEW_PRIOR, 2 * flat_scatter, 2 * flat_scatter]), len(samples)))
    # The inputs are fitted together, since with one polarization their images are nearly alike.
    effects = np.concatenate([
        filter_stream(mirrored[:, k, None], np.concatenate([sloped[:, :, k], taps[:, :, k]]), 2, errors.shape[1])
        for k in range(len(samples))
    ]).reshape(-1, errors.size)  # fmt: skip
    rows, parts = np.array([0, 1, 1, 2, 3, 3][: len(prior)]), np.tile([1, 1, 1j], len(samples))
    gram = np.vecdot(effects[:, None], effects)[rows][:, rows]
    weight = 2 / float(mean_power(errors).mean())
    covariance = np.linalg.inv(weight * (parts.conj()[:, None] * gram * parts).real + prior)
    change = covariance @ (weight * parts.conj() * np.vecdot(effects, errors.ravel())[rows]).real
    return Step(change.reshape(-1, 3), np.sqrt(covariance.diagonal()).reshape(-1, 3), flat_scatter)


def _head(samples: Complex, tuning: Tuning, symbol_count: int) -> tuple[Complex, Real]:
    positions = tuning.timing.positions[: 2 * symbol_count + TAPS]
    return samples[:, : tuning.matched.input_count(positions[-1])], positions
