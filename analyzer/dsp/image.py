"""The mirror image that the receiver's IQ faults add: flat from gain and quadrature, rising from skew.

It is made before dispersion and the carrier are undone, so no short equalizer can cancel it. Instead the
mirrored input is sent through the same chain, and its weights are fitted to the errors at the end.
A correction is complex, of shape ``(inputs, 2)``: the skew in samples, and the flat image. The skew is real
unless the capture has been rotated since, which turns the axes that it lies between.
"""

from dataclasses import dataclass

import numpy as np

from analyzer.dsp.arrays import mean_power, power
from analyzer.dsp.carrier import Line
from analyzer.dsp.equalizer import TAPS, complement
from analyzer.dsp.fir import filter_stream
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.training import Training, train
from analyzer.dsp.tuning import Tuning

_SIGNIFICANT = 4.0
_NEARLY_LINEAR = 0.08  # samples; a step this small needs no second
_HARMLESS = 0.04  # of the noise; taps that were fitted under such an image need no second fit
_SKEW_PRIOR = 0.2  # symbols
_LEAK_SYMBOLS = 4096


@dataclass(frozen=True)
class Step:
    """What a correction still lacks, and the standard deviation of that."""

    change: Complex
    scatter: Real
    flat_scatter: float

    def worthwhile(self) -> Complex:
        """Of the inputs where it is more than noise, or than the chance error in the channels' moments."""
        is_real = np.abs(self.change) > _SIGNIFICANT * np.hypot([0, self.flat_scatter], self.scatter)
        return self.change * is_real.any(axis=1, keepdims=True)


def image_power(correction: Complex, rate: float) -> float:
    """Roughly that of the stronger input's image, over the signal's."""
    return float(power(correction * [rate, 1]).sum(axis=1).max())


def fit_correction(
    samples: Complex, tuning: Tuning, line: Line, known: Training, correction: Complex
) -> tuple[Complex, Training]:
    """On the symbols that ``known`` was fitted to, with ``correction`` applied."""
    start, positions = _head(samples, tuning, known.errors.shape[1])
    for _ in range(6):
        change = next_step(samples, tuning, correction, known.taps, known.errors).worthwhile()
        if not change.any():
            break
        correction = correction + change
        if image_power(change, tuning.rate) < _HARMLESS * min(known.lock.template.noise, 0.05):
            break
        corrected = tuning.equalizer.over(interpolate(tuning.matched.apply(start, correction), positions))
        known = train(corrected, known.taps, line, known.errors.shape[1])
        if np.abs(change).max() < _NEARLY_LINEAR:
            break
    return correction, known


def next_step(samples: Complex, tuning: Tuning, correction: Complex, taps: Complex, errors: Complex) -> Step:
    """The change that best adds ``errors`` to the outputs that ``taps`` give under ``correction``."""
    count = errors.shape[1]
    start, positions = _head(samples, tuning, count)
    if len(taps) < len(samples):
        # One polarization leaves both inputs the same image. Only the state that should be dark tells whose it is.
        stream = interpolate(tuning.matched.apply(start, correction), positions)
        dark = _dark_taps(stream, taps, min(count, _LEAK_SYMBOLS))
        taps, errors = np.vstack([taps, dark]), np.vstack([errors, -filter_stream(stream, dark, 2, count)])
    mirrored = interpolate(tuning.matched.mirrored(start, correction), positions)
    # Skew weighs the image by its frequency, which the taps can do for it.
    frequency = tuning.matched.centre - 2 * tuning.rate * np.fft.fftfreq(2 * TAPS)[:, None]
    sloped = np.fft.ifft(np.fft.fft(taps, 2 * TAPS, axis=1) * (-1j * np.pi * frequency), axis=1)[:, :TAPS]
    both = np.concatenate([sloped, taps])
    by_input = [filter_stream(mirrored[:, k, None], both[:, :, k], 2, count) for k in range(len(samples))]
    effects, weights = np.reshape(by_input, (-1, *errors.shape)), 2 / mean_power(errors)
    gram = np.vecdot(effects[:, None], effects)

    # The conditioning has made the image vanish in the middle of the spectrum, and a step must leave it so.
    flat_scatter = 0.5 / np.sqrt(samples.shape[1] * tuning.rate)
    held = np.array(
        [
            [tuning.rate / _SKEW_PRIOR, 0],
            np.array([1j * np.pi * tuning.band.centroid, 1]) / (2 * flat_scatter),
        ]
    )
    covariance = np.linalg.inv(gram @ weights + np.kron(np.eye(len(samples)), held.conj().T @ held))
    change = covariance @ (np.vecdot(effects, errors) @ weights)
    scatter = np.sqrt(covariance.diagonal().real).reshape(-1, 2)
    return Step(change.reshape(-1, 2), scatter, flat_scatter)


def _dark_taps(stream: Complex, taps: Complex, count: int) -> Complex:
    """Taps that lean away from an image have a complement that lets some signal in, so that is taken out."""
    both = np.vstack([complement(taps), *(np.roll(taps, 2 * lag, axis=1) for lag in range(-3, 4))])
    outputs = np.vstack([filter_stream(stream, half, 2, count) for half in np.split(both, 2)])
    gram = np.vecdot(outputs[1:, None], outputs)
    leaks = np.linalg.solve(gram[:, 1:], gram[:, 0])
    return both[:1] - np.tensordot(leaks, both[1:], 1)


def _head(samples: Complex, tuning: Tuning, symbol_count: int) -> tuple[Complex, Real]:
    positions = tuning.timing.positions[: 2 * symbol_count + TAPS]
    return samples[:, : tuning.matched.input_count(positions[-1])], positions
