"""A first lock on the start of the record: polarizations, carrier and taps."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from analyzer.dsp.arrays import power
from analyzer.dsp.carrier import Line, find_line, symmetry_of
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.lock import Lock
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.separation import separate
from analyzer.dsp.training import Training, retrain, train
from analyzer.settings import Settings

TRAINING_SYMBOLS = 5120
_BLURRED = 1.5


@dataclass(frozen=True)
class Wanted:
    """What the user gave: the polarizations, and the order and fold of their own constellation."""

    polarizations: int | None
    symmetry: tuple[int, int] | None

    @classmethod
    def of(cls, settings: Settings) -> Wanted:
        return cls(settings.polarizations, None if settings.points is None else symmetry_of(settings.points))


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


def acquire(equalizer: Equalizer, wanted: Wanted, delay_symbols: Real) -> Acquisition:
    """A short equalizer is tried first, and the whole one where that leaves the clusters blurred.

    Test patterns tie nearby symbols together. Given the reach, a blind equalizer may use those ties to build
    a constellation that was never sent.
    """
    short, merit = equalizer.shortened(), attrgetter("merit")
    attempt = partial(_attempt, equalizer, equalizer.opening(delay_symbols), wanted)
    best = attempt(short, 4096)
    if best.training is None or not best.training.lock.is_sharp:
        best = max(attempt(equalizer, 4096), best, key=merit)
    # More symbols help a faint carrier, or blurred clusters, unless it is noise that blurs them.
    is_faint = best.equalized is not None and (
        best.training is None
        or (best.training.lock.template.noise > _BLURRED and _fourth_moment(best.equalized) < 1.6)
    )
    if is_faint and equalizer.symbol_count > 8192:
        best = max(attempt(short, 24576), best, key=merit)
    return best


def reacquire(
    equalizer: Equalizer, wanted: Wanted, delay_symbols: Real, line: Line, earlier: Lock
) -> Acquisition:
    """With the last capture's line and template. Raises a refusal unless they fit as well as they did there."""
    taps = separate(equalizer.shortened(), equalizer.opening(delay_symbols), wanted.polarizations, 4096)
    if len(taps) != len(earlier.corrected) or (training := retrain(equalizer, taps, line, earlier)) is None:
        raise Refusal("no_lock", "carrier", "the signal has changed")
    return Acquisition(None, equalizer.run(training.taps, 4096), line, training)


def _attempt(whole: Equalizer, opening: Complex, wanted: Wanted, blind: Equalizer, count: int) -> Acquisition:
    reached = Acquisition()
    try:
        taps = separate(blind, opening, wanted.polarizations, count)
        taps, equalized = normalized(taps, whole.run(taps, count))
        try:
            line = find_line(equalized, wanted.symmetry, hasty=True)
        except Refusal:
            equalized = whole.run(taps, 32768)
            # OFDM's prefix has a clock too, and a little of what shaped signals lock on.
            reached = Acquisition(equalized=equalized if _fourth_moment(equalized) < 1.8 else None)
            line = find_line(equalized, wanted.symmetry)
        return Acquisition(None, equalized, line, train(whole, taps, line, max(count, TRAINING_SYMBOLS)))
    except Refusal as refusal:
        return replace(reached, refusal=refusal.with_traceback(None))


def _fourth_moment(equalized: Complex) -> float:
    """Of unit-power symbols: 2 for noise, and 1 for PSK."""
    return float(np.square(power(equalized[:, :8192])).mean())
