"""The receiver's IQ skew. It mirrors the spectrum before dispersion is undone, so no short equalizer helps."""

import numpy as np

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.equalizer import filter_stream
from analyzer.dsp.kernel import Complex, Real

_SIGNIFICANT = 4.0


def skew_step(derivative: Complex, taps: Complex, errors: Complex) -> Real:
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
