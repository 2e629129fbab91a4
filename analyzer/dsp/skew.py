"""The receiver's IQ skew. It mirrors the spectrum before dispersion is undone, so no short equalizer helps."""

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


def fit_skew(
    samples: Complex, tuning: Tuning, line: Line, known: Training, skew: Real
) -> tuple[Real, Training]:
    """Each input's skew in samples, from the symbols that ``known`` was fitted to with ``skew`` taken out."""
    matched, positions = tuning.matched, tuning.timing.positions[: 2 * known.errors.shape[1] + TAPS]
    start = samples[:, : matched.input_count(positions[-1])]
    derivative = interpolate(matched.skew_derivative(start), positions)
    for _ in range(6):
        step = _step(derivative, known.taps, known.errors)
        if not step.any():
            break
        skew = skew + step
        corrected = tuning.equalizer.over(interpolate(matched.apply(start, skew), positions))
        known = train(corrected, known.taps, line, known.errors.shape[1])
        if np.abs(step).max() < _NEARLY_LINEAR:
            break
    return skew, known


def _step(derivative: Complex, taps: Complex, errors: Complex) -> Real:
    """The change in each input's skew, in samples, that best adds ``errors`` to the equalizer's outputs.

    ``derivative`` is that of the equalizer's input stream. A change that noise could explain is zero.
    """
    noise = mean_power(errors).mean()
    steps = np.zeros(derivative.shape[1])
    for k in range(len(steps)):
        effect = filter_stream(derivative[:, k, None].copy(), taps[:, :, k], 2, errors.shape[1])
        energy = np.vdot(effect, effect).real + 1e-20
        step = np.vdot(effect, errors).real / energy
        spread = np.sqrt(noise / (2 * energy))
        if abs(step) > _SIGNIFICANT * spread and spread < 0.1:
            steps[k] = step
    return steps
