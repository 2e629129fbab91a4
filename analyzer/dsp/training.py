"""Fitting the equalizer's taps and the carrier in turn, to the errors of a learned template."""

from dataclasses import dataclass

import numpy as np

from analyzer.dsp.carrier import Line
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.kernel import Complex
from analyzer.dsp.lock import Lock
from analyzer.dsp.stripes import unstripe

_SETTLED, _NEARLY_THERE = 0.006, 0.1  # of the noise
_AS_BEFORE = 1.08
_DENSE_STRENGTH = 0.15
_DRIFT_FREEDOM, _DRIFT_SHOWS = 3, 15.0


@dataclass(frozen=True)
class Training:
    """Taps and their drift, the lock on the symbols that they were fitted to, and the errors before the last step."""

    taps: Complex
    drift: Complex
    lock: Lock
    errors: Complex
    misadjustment: float

    @property
    def count(self) -> int:
        return self.errors.shape[1]


def train(equalizer: Equalizer, taps: Complex, line: Line, count: int) -> Training:
    """Fit taps and carrier in turn on the first ``count`` symbols."""
    taps, equalized = normalized(taps, equalizer.run(taps, count))
    lock = Lock(equalized, line)
    if _is_dense(line):
        taps = unstripe(equalizer, taps, lock)
        taps, equalized = normalized(taps, equalizer.run(taps, count))
    if not lock.is_sharp:
        lock.refine()
        lock.apply(equalized)
    return fit(equalizer, taps, np.zeros_like(taps), lock, is_first=True)


def retrain(equalizer: Equalizer, taps: Complex, line: Line, earlier: Lock) -> Training | None:
    """`train` on the template of an earlier capture's lock, unless the errors have changed in size."""
    taps, equalized = normalized(taps, equalizer.run(taps, earlier.corrected.shape[1]))
    lock, noise = Lock(equalized, line, earlier), earlier.template.noise
    for _ in range(3):
        lock.refine()
        errors = lock.refined_errors()
        step = equalizer.step(errors, noise)
        taps, equalized = normalized(taps + step, equalizer.run(taps + step, errors.shape[1]))
        lock.apply(equalized)
        if equalizer.power_of(step) < _NEARLY_THERE * noise:
            break
    else:
        return None
    training = Training(
        taps, np.zeros_like(taps), lock, errors, equalizer.freedom(noise) * noise / errors.shape[1]
    )
    return training if 1 / _AS_BEFORE < lock.error_power / earlier.error_power < _AS_BEFORE else None


def train_further(equalizer: Equalizer, known: Training, line: Line, lock: Lock) -> Training:
    """On the longer run of symbols in ``lock``, where stripes may show that the first fit did not."""
    fitted = fit(equalizer, known.taps, known.drift, lock)
    if fitted.drift.any() or not _is_dense(line):
        return fitted
    taps = unstripe(equalizer, fitted.taps, lock)
    return fitted if taps is fitted.taps else fit(equalizer, taps, fitted.drift, lock)


def _is_dense(line: Line) -> bool:
    return line.fold == 4 and line.strength < _DENSE_STRENGTH


def fit(equalizer: Equalizer, taps: Complex, drift: Complex, lock: Lock, is_first: bool = False) -> Training:
    """The first fit is short, so a drift is looked for only if it is slow to settle."""
    count = lock.corrected.shape[1]
    pace, least = 1.0, np.inf
    for number in range(16):
        before = lock.template.noise
        if number or not (is_first and lock.is_sharp):
            lock.relearn()
        lock.refine()
        errors = lock.refined_errors()
        # The pull's power overstates the noise where clusters overlap.
        noise = min(lock.template.noise, 0.15)
        # Where the sampled covariance is off, full steps overshoot a little further each time.
        pace *= 0.5 if lock.template.noise > 1.02 * least else 1
        least = min(least, lock.template.noise)
        step, scatter = pace * equalizer.step(errors, noise), lock.template.noise / count
        moved = equalizer.power_of(step)
        if number >= 2 * is_first:
            turn = pace * equalizer.drift_step(taps, errors)
            if drift.any() or equalizer.power_of(turn) / 3 > _DRIFT_SHOWS * scatter:
                drift, moved = drift + turn, moved + equalizer.power_of(turn) / 3
        taps = taps + step
        (taps, drift), equalized = normalized(
            np.stack([taps, drift]), equalizer.run_drifting(taps, drift, count)
        )
        lock.apply(equalized)
        misadjustment = (equalizer.freedom(noise) + _DRIFT_FREEDOM * drift.any()) * scatter
        # Blurred clusters guide the taps poorly, so small steps there go on for as long as they sharpen them.
        is_sharpening = not lock.is_settled and lock.template.noise < 0.95 * before
        # With right decisions, a step leaves only a small share of itself to be done.
        enough = _NEARLY_THERE * noise if is_first and number and lock.is_settled else _SETTLED * noise
        chance = misadjustment * (2 if count < 8192 and lock.is_sharp else 0.1)
        if moved < max(enough, chance) and not is_sharpening:
            break
    return Training(taps, drift, lock, errors, misadjustment)
