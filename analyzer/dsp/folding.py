"""What a delay does to symbols whose pulse is wide, so that its spectrum folds over when they are sampled."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import power
from analyzer.dsp.equalizer import Equalizer
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.matched import MatchedFilter

_SIZE = 64
#: In symbol rates.
FREQUENCIES = fft.fftfreq(_SIZE)
_SYMBOLS = 8192
_NUDGE_SYMBOLS = 0.05
_LEAST_EFFECT = 0.55
_NARROWEST, _WIDEST = 0.25, 0.44


@dataclass(frozen=True)
class Folding:
    """By `FREQUENCIES`.

    Attributes
    ----------
    window
        Over the middle of the band, where the least folds.
    mean_frequencies
        Of all that folds onto each. A delay turns the phase there in proportion to it.
    """

    window: Real
    mean_frequencies: Real

    @property
    def shows_delay(self) -> bool:
        """Under RZ pulses, what folds over undoes most of a delay's effect."""
        levers = self.window * FREQUENCIES
        return bool(levers @ self.mean_frequencies > _LEAST_EFFECT * levers @ FREQUENCIES)


def measure_folding(matched: MatchedFilter, equalizer: Equalizer, taps: Complex) -> Folding:
    size, pulse = np.abs(FREQUENCIES), (matched.pulse_offsets, matched.pulse_power)
    folded = np.interp(size - 1, *pulse) + np.interp(1 - size, *pulse)
    edge = size[folded > 0.1 + 2 * np.sort(folded[size < 0.1])[6]].min(initial=0.5)
    # Its sides are gentle, since the mirror's taps are few.
    window = np.sin(np.pi / 2 * np.clip((np.clip(edge, _NARROWEST, _WIDEST) - size) / 0.14, 0, 1)) ** 2
    if edge > 0.33 and folded[size < _NARROWEST].max() < 0.2:
        return Folding(window, FREQUENCIES)
    nudge, count = np.full(len(taps), _NUDGE_SYMBOLS), min(_SYMBOLS, equalizer.symbol_count) // _SIZE * _SIZE
    rising = (equalizer.delayed(taps, -nudge) - equalizer.delayed(taps, nudge)) / (2 * _NUDGE_SYMBOLS)
    own, slope = (
        fft.fft(equalizer.run(each, count).reshape(-1, _SIZE) * np.hanning(_SIZE).astype(np.float32))
        for each in (taps, rising)
    )
    return Folding(window, (slope * own.conj()).imag.sum(axis=0) / (2 * np.pi * power(own).sum(axis=0)))
