"""From a timed stream, or from symbols that someone else recovered, to an upright constellation."""

from dataclasses import dataclass, replace

import numpy as np

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line, upright
from analyzer.dsp.cleanup import cancel_neighbours
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.framing import without_pilots
from analyzer.dsp.kernel import Complex
from analyzer.dsp.lock import Lock
from analyzer.dsp.symbols import Symbols

_SETTLED, _NEARLY_THERE = 0.006, 0.1  # of the noise
_GOOD_ENOUGH = 0.008  # of the noise
_COMPARED_SYMBOLS = 4096
_AS_TIGHT, _ASTRAY = 1.07, 1.35  # of `Lock.blurring`
_AS_BEFORE = 1.08
_DRIFT_FREEDOM, _DRIFT_SHOWS = 3, 15.0
_NOTCH_SHOWS = 250
_SYMBOLS_FOR_NOISE = 2e6  # gives the receiver's quadrature to 0.06 degrees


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
    if not lock.is_sharp:
        lock.refine()
        lock.apply(equalized)
    return _fit(equalizer, taps, np.zeros_like(taps), lock, is_first=True)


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


def demodulate(
    equalizer: Equalizer, known: Training, line: Line, zero_frequency: float | None, may_give_up: bool
) -> tuple[Training, Symbols, Complex] | None:
    """All of the equalizer's symbols, with the taps fitted again unless the known ones do as well.

    ``zero_frequency`` is where the scope's 0 Hz lies in the equalizer's output, in cycles a symbol. Also returns
    the equalizer's errors, over as many symbols as measuring the receiver's faults takes. Where it ``may_give_up``,
    it does so if the known taps fail further on.
    """
    count = equalizer.symbol_count
    equalized = equalizer.run_drifting(known.taps, known.drift, count)
    lock = Lock(equalized, line, known.lock)
    for _ in range(3):
        lock.refine()
        lock.apply(equalized)
        if lock.is_settled and not lock.has_skew:
            break
    fitted_share, blurring = known.count / count, lock.blurring(min(count, _COMPARED_SYMBOLS))
    if may_give_up and blurring > _ASTRAY:
        return None
    is_exact = known.misadjustment < _GOOD_ENOUGH * lock.template.noise and not known.drift.any()
    if not (fitted_share < 0.5 and lock.is_sharp and is_exact and not lock.has_skew and blurring < _AS_TIGHT):
        known, fitted_share = _fit(equalizer, known.taps, known.drift, lock), 1.0
    overfit = known.misadjustment * (2 * fitted_share - 1)
    if zero_frequency is not None and lock.template.noise * count < _NOTCH_SHOWS:
        lock.refill_notch(zero_frequency)
    elif zero_frequency is not None and abs(zero_frequency) < 0.5:
        overfit -= 1 / count
    errors = lock.equalizer_errors(int(np.clip(_SYMBOLS_FOR_NOISE * lock.template.noise, 8192, 40960)))
    return known, _finish(lock, line, overfit, echoes=True), errors


def settle(symbols: Complex, line: Line) -> tuple[Symbols, float]:
    """Carrier recovery alone, for symbols of unit power that need no equalizer. Also gives the template's noise."""
    lock = Lock(symbols, line)
    for _ in range(3):
        lock.refine()
        lock.apply(symbols)
        lock.relearn()
    return _finish(lock, line, 0.0, echoes=False), lock.template.noise


def _fit(equalizer: Equalizer, taps: Complex, drift: Complex, lock: Lock, is_first: bool = False) -> Training:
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


def _finish(lock: Lock, line: Line, overfit: float, echoes: bool) -> Symbols:
    traces = lock.traces(cancel_neighbours(lock, echoes))
    shown, corrected, gap_share, positions = lock.turned, lock.corrected, 0.0, None
    if masks := [mask for mask in (lock.is_data, without_pilots(corrected, line.order)) if mask is not None]:
        kept = masks[0] & masks[-1]
        shown, corrected = shown.compress(kept, axis=1), corrected.compress(kept, axis=1)
        gap_share, positions = 1 - float(kept.mean()), np.flatnonzero(kept)
    turn_rad = upright(corrected, line.order)
    turn = np.complex64(np.exp(1j * turn_rad))
    factor = turn / np.sqrt(mean_power(corrected))[:, None]
    shown *= factor * lock.scale
    corrected *= factor
    traces = replace(traces, bias=traces.bias * turn, mirror=traces.mirror * turn**2)
    phase_rad = lock.phase_steps_rad() - turn_rad
    return Symbols(shown, corrected, lock.carrier.frequency, phase_rad, overfit, traces, gap_share, positions)
