"""From a timed stream, or from symbols that someone else recovered, to an upright constellation."""

from dataclasses import dataclass

import numpy as np

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line, upright
from analyzer.dsp.cleanup import cancel_neighbours, outside_gaps
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.kernel import Complex
from analyzer.dsp.lock import Lock
from analyzer.dsp.template import Template

_SETTLED = 0.006  # of the noise
_NOTCH_SHOWS = 500


@dataclass(frozen=True)
class Symbols:
    """Recovered symbols, of shape ``(polarizations, n)``, scaled so that ``corrected`` has unit power.

    Attributes
    ----------
    shown
        With the transmitter's faults, which the user may be tuning.
    corrected
        Without its bias, IQ imbalance and skew.
    frequency
        The carrier that was taken out, in cycles a symbol.
    overfit
        Noise power that the equalizer hid by being fitted to these same symbols.
    gap_share
        Of the record, left out because the transmitter was dark.
    """

    shown: Complex
    corrected: Complex
    frequency: float
    overfit: float
    gap_share: float


def train(
    equalizer: Equalizer, taps: Complex, line: Line, count: int, template: Template | None = None
) -> tuple[Complex, Lock, Complex]:
    """Fit taps and carrier in turn on the first ``count`` symbols. Returns taps, lock and the last errors."""
    taps, equalized = normalized(taps, equalizer.run(taps, count))
    lock = Lock(equalized, line, template)
    lock.refine()
    for _ in range(6):
        lock.apply(equalized)
        lock.relearn()
        errors = lock.refine()
        noise = _noise(lock.template)
        step = equalizer.step(errors, noise)
        taps, equalized = normalized(taps + step, equalizer.run(taps + step, count))
        if equalizer.power_of(step) < _SETTLED * noise:
            break
    lock.apply(equalized)
    return taps, lock, errors


def demodulate(
    equalizer: Equalizer, taps: Complex, line: Line, template: Template, zero_frequency: float
) -> tuple[Complex, Symbols]:
    """``zero_frequency`` is where the scope's 0 Hz lies in the equalizer's output, in cycles a symbol."""
    count = equalizer.symbol_count
    taps, lock, _ = train(equalizer, taps, line, count, template)
    if lock.template.noise * count < _NOTCH_SHOWS:
        lock.refill_notch(zero_frequency)
    overfit = equalizer.freedom(_noise(lock.template)) * lock.template.noise / count
    return taps, _finish(lock, line, overfit, echoes=True)


def settle(symbols: Complex, line: Line) -> Symbols:
    """Carrier recovery alone, for symbols of unit power that need no equalizer."""
    lock = Lock(symbols, line)
    for _ in range(3):
        lock.refine()
        lock.apply(symbols)
        lock.relearn()
    return _finish(lock, line, 0.0, echoes=False)


def joined(parts: list[Symbols]) -> Symbols:
    if len(parts) == 1:
        return parts[0]
    shown, corrected = (np.hstack([getattr(part, name) for part in parts]) for name in ("shown", "corrected"))
    means = (
        float(np.mean([getattr(part, name) for part in parts]))
        for name in ("frequency", "overfit", "gap_share")
    )
    return Symbols(shown, corrected, *means)


def _noise(template: Template) -> float:
    """A stand-in for the noise's share of the power, which the pull's overstates where clusters overlap."""
    return min(template.noise, 0.15)


def _finish(lock: Lock, line: Line, overfit: float, echoes: bool) -> Symbols:
    shown, corrected = lock.turned, lock.corrected
    shown *= lock.scale
    cancel_neighbours(shown, corrected, lock.template, echoes)
    gap_share = 0.0
    if (kept := outside_gaps(corrected)) is not None:
        shown, corrected = shown.compress(kept, axis=1), corrected.compress(kept, axis=1)
        gap_share = 1 - float(kept.mean())
    factor = (upright(corrected, line.order) / np.sqrt(mean_power(corrected))).astype(np.complex64)[:, None]
    shown *= factor
    corrected *= factor
    return Symbols(shown, corrected, lock.frequency, overfit, gap_share)
