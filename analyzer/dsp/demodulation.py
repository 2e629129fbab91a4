"""From a timed stream, or from symbols that someone else recovered, to an upright constellation."""

from dataclasses import replace

import numpy as np

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line, upright
from analyzer.dsp.cleanup import cancel_neighbours
from analyzer.dsp.equalizer import Equalizer
from analyzer.dsp.framing import without_pilots
from analyzer.dsp.kernel import Complex
from analyzer.dsp.lock import Lock
from analyzer.dsp.symbols import Symbols
from analyzer.dsp.training import Training, train_further

_GOOD_ENOUGH = 0.008  # of the noise
_COMPARED_SYMBOLS = 4096
_AS_TIGHT, _ASTRAY = 1.08, 1.35  # of an error power
_NOTCH_SHOWS = 250
_SYMBOLS_FOR_NOISE = 2e6  # gives the receiver's quadrature to 0.06 degrees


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
    fitted_share, powers = known.count / count, lock.error_powers(min(count, _COMPARED_SYMBOLS))
    if may_give_up and powers.max() > _ASTRAY * powers[0]:
        return None
    is_exact = known.misadjustment < _GOOD_ENOUGH * lock.template.noise and not known.drift.any()
    may_do = fitted_share < 0.5 and lock.is_sharp and is_exact and not lock.has_skew
    if not (may_do and powers.max() < _AS_TIGHT * known.lock.error_power):
        known, fitted_share = train_further(equalizer, known, line, lock), 1.0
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
    shown, corrected = (
        shown * (factor * lock.scale),
        corrected * factor,
    )  # the next segment starts from the lock's own
    traces = replace(traces, bias=traces.bias * turn, mirror=traces.mirror * turn**2)
    phase_rad = lock.phase_steps_rad() - turn_rad
    return Symbols(shown, corrected, lock.carrier.frequency, phase_rad, overfit, traces, gap_share, positions)
