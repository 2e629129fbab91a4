"""From a timed stream, or from symbols that someone else recovered, to an upright constellation."""

from dataclasses import dataclass, replace

import numpy as np

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line, upright
from analyzer.dsp.cleanup import cancel_neighbours, outside_gaps
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.kernel import Complex
from analyzer.dsp.lock import SHARP_NOISE, Lock
from analyzer.dsp.symbols import PHASE_STEP, Symbols

_SETTLED = 0.006  # of the noise
_GOOD_ENOUGH = 0.008  # of the noise
_NOTCH_SHOWS = 500
_SYMBOLS_FOR_NOISE = 2e6  # gives the receiver's quadrature to 0.06 degrees


@dataclass(frozen=True)
class Training:
    """Taps, the lock on the symbols that they were fitted to, and the errors before the last step."""

    taps: Complex
    lock: Lock
    errors: Complex
    misadjustment: float


def train(equalizer: Equalizer, taps: Complex, line: Line, count: int) -> Training:
    """Fit taps and carrier in turn on the first ``count`` symbols."""
    taps, equalized = normalized(taps, equalizer.run(taps, count))
    lock = Lock(equalized, line)
    if lock.template.noise > SHARP_NOISE:
        lock.refine()
        lock.apply(equalized)
    return _fit(equalizer, taps, lock, is_fresh=lock.template.noise <= SHARP_NOISE)


def demodulate(
    equalizer: Equalizer, known: Training, line: Line, zero_frequency: float | None
) -> tuple[Training, Symbols, Complex]:
    """All of the equalizer's symbols, with the taps fitted again unless the known ones do as well.

    ``zero_frequency`` is where the scope's 0 Hz lies in the equalizer's output, in cycles a symbol. Also returns
    the equalizer's errors, over as many symbols as measuring the receiver's faults takes.
    """
    count = equalizer.symbol_count
    equalized = equalizer.run(known.taps, count)
    lock = Lock(equalized, line, known.lock)
    for _ in range(1 if known.lock.is_easy and not lock.has_skew else 3):
        lock.refine()
        lock.apply(equalized)
    fitted_share = known.errors.shape[1] / count
    if not (fitted_share < 0.5 and not lock.has_skew and _still_fits(known, lock)):
        known, fitted_share = _fit(equalizer, known.taps, lock), 1.0
    if zero_frequency is not None and lock.template.noise * count < _NOTCH_SHOWS:
        lock.refill_notch(zero_frequency)
    errors = lock.equalizer_errors(max(int(_SYMBOLS_FOR_NOISE * lock.template.noise), 8192))
    return known, _finish(lock, line, known.misadjustment * (2 * fitted_share - 1), echoes=True), errors


def settle(symbols: Complex, line: Line) -> tuple[Symbols, float]:
    """Carrier recovery alone, for symbols of unit power that need no equalizer. Also gives the template's noise."""
    lock = Lock(symbols, line)
    for _ in range(3):
        lock.refine()
        lock.apply(symbols)
        lock.relearn()
    return _finish(lock, line, 0.0, echoes=False), lock.template.noise


def _fit(equalizer: Equalizer, taps: Complex, lock: Lock, is_fresh: bool = False) -> Training:
    """``is_fresh`` says that the lock's template was learned from its symbols as they are."""
    count = lock.corrected.shape[1]
    pace, least = 1.0, np.inf
    for number in range(16):
        before = lock.template.noise
        if number or not is_fresh:
            lock.relearn()
        errors = lock.refine()
        # The pull's power overstates the noise where clusters overlap.
        noise = min(lock.template.noise, 0.15)
        # Where the sampled covariance is off, full steps overshoot a little further each time.
        pace *= 0.5 if lock.template.noise > 1.02 * least else 1
        least = min(least, lock.template.noise)
        step = pace * equalizer.step(errors, noise)
        taps, equalized = normalized(taps + step, equalizer.run(taps + step, count))
        lock.apply(equalized)
        misadjustment = equalizer.freedom(noise) * lock.template.noise / count
        # Blurred clusters guide the taps poorly, so small steps there go on for as long as they sharpen them.
        is_sharpening = not lock.is_easy and lock.template.noise < 0.95 * before
        chance = misadjustment * (2 if count < 8192 and noise < SHARP_NOISE else 0.1)
        if equalizer.power_of(step) < max(_SETTLED * noise, chance) and not is_sharpening:
            break
    return Training(taps, lock, errors, misadjustment)


def _still_fits(known: Training, lock: Lock) -> bool:
    """Whether clusters are well apart, and as tight at the record's end as where the taps were fitted."""
    template, count = lock.template, known.errors.shape[1]
    if template.noise > 0.04 or known.misadjustment > _GOOD_ENOUGH * template.noise:
        return False
    fitted, last = (
        mean_power(template.errors(part)).mean()
        for part in (known.lock.corrected, lock.corrected[:, -count:])
    )
    return bool(last < 1.05 * fitted)


def _finish(lock: Lock, line: Line, overfit: float, echoes: bool) -> Symbols:
    traces = lock.traces(cancel_neighbours(lock, echoes))
    shown, corrected, gap_share, positions = lock.turned, lock.corrected, 0.0, None
    if (kept := outside_gaps(corrected)) is not None:
        shown, corrected = shown.compress(kept, axis=1), corrected.compress(kept, axis=1)
        gap_share, positions = 1 - float(kept.mean()), np.flatnonzero(kept)
    turn_rad = upright(corrected, line.order)
    turn = np.complex64(np.exp(1j * turn_rad))
    factor = turn / np.sqrt(mean_power(corrected))[:, None]
    shown *= factor * lock.scale
    corrected *= factor
    traces = replace(traces, bias=traces.bias * turn, mirror=traces.mirror * turn**2)
    phase_rad = lock.phase_rad[:, ::PHASE_STEP].astype(float) - turn_rad
    return Symbols(shown, corrected, lock.frequency, phase_rad, overfit, traces, gap_share, positions)
