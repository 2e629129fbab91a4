"""A first lock on the start of the record: polarizations, carrier and taps."""

from dataclasses import dataclass, replace

from analyzer.dsp.carrier import Line, find_line
from analyzer.dsp.demodulation import Training, train
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.kernel import Complex
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.separation import separate

TRAINING_SYMBOLS = 6144
_SHARP = 0.03


@dataclass(frozen=True)
class Acquisition:
    """As far as it got: ``equalized`` is the blind equalizer's output, before any carrier recovery."""

    refusal: Refusal | None = None
    equalized: Complex | None = None
    line: Line | None = None
    training: Training | None = None

    @property
    def merit(self) -> tuple[int, int, float]:
        if self.equalized is None:
            return 0, 0, 0.0
        if self.training is None:
            return 1, 0, 0.0
        return 2, len(self.equalized), -self.training.lock.template.noise


def acquire(equalizer: Equalizer, polarizations: int | None) -> Acquisition:
    """A short equalizer is tried first, and the whole one where that leaves the clusters blurred.

    Test patterns tie nearby symbols together. Given the reach, a blind equalizer may use those ties to build
    a constellation that was never sent.
    """
    best = _attempt(equalizer, equalizer.shortened(), polarizations, 4096, 0.0)
    if best.training is None or best.training.lock.template.noise > _SHARP:
        best = max(
            _attempt(equalizer, equalizer, polarizations, 4096, 0.0), best, key=lambda each: each.merit
        )
    if best.training is None:
        best = max(
            _attempt(equalizer, equalizer, polarizations, 16384, 0.6), best, key=lambda each: each.merit
        )
    return best


def _attempt(
    whole: Equalizer, blind: Equalizer, polarizations: int | None, count: int, turn_rad: float
) -> Acquisition:
    reached = Acquisition()
    try:
        taps = separate(blind, polarizations, count, turn_rad)
        taps, equalized = normalized(taps, whole.run(taps, count))
        try:
            line = find_line(equalized, hasty=True)
        except Refusal:
            equalized = whole.run(taps, 65536)
            reached = Acquisition(equalized=equalized)
            line = find_line(equalized)
        return Acquisition(None, equalized, line, train(whole, taps, line, TRAINING_SYMBOLS))
    except Refusal as refusal:
        return replace(reached, refusal=refusal.with_traceback(None))
