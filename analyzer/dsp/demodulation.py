"""From a timed stream, or from symbols that someone else recovered, to an upright constellation."""

from dataclasses import dataclass, replace

import numpy as np

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line, upright
from analyzer.dsp.cleanup import cancel_neighbours, outside_gaps
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.lock import Lock

PHASE_STEP = 16
_SETTLED = 0.006  # of the noise
_GOOD_ENOUGH = 0.008  # of the noise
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
    frequency, phase_rad
        The carrier that was taken out: in cycles a symbol, and on top of that at every `PHASE_STEP`-th symbol.
    overfit
        Noise power that the equalizer hid by being fitted to these same symbols; below zero, what it added
        by being fitted to only a few of them.
    gap_share
        Of the record, left out because the transmitter was dark.
    """

    shown: Complex
    corrected: Complex
    frequency: float
    phase_rad: Real
    overfit: float
    gap_share: float
    positions: np.ndarray | None = None

    def turned(self, angle_rad: float | Real) -> "Symbols":
        """By one angle, or by one for each polarization."""
        angle_rad = np.reshape(angle_rad, (-1, 1))
        turn = np.exp(1j * angle_rad).astype(np.complex64)
        return replace(
            self,
            shown=self.shown * turn,
            corrected=self.corrected * turn,
            phase_rad=self.phase_rad - angle_rad,
        )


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
    lock.refine()
    lock.apply(equalized)
    return _fit(equalizer, taps, lock)


def demodulate(
    equalizer: Equalizer, known: Training, line: Line, zero_frequency: float
) -> tuple[Training, Symbols]:
    """All of the equalizer's symbols, with the taps fitted again unless the known ones do as well.

    ``zero_frequency`` is where the scope's 0 Hz lies in the equalizer's output, in cycles a symbol.
    """
    count = equalizer.symbol_count
    equalized = equalizer.run(known.taps, count)
    lock = Lock(equalized, line, known.lock.template)
    lock.refine()
    lock.apply(equalized)
    fitted_share = known.errors.shape[1] / count
    if not (fitted_share < 0.5 and _still_fits(known, lock)):
        known, fitted_share = _fit(equalizer, known.taps, lock), 1.0
    if lock.template.noise * count < _NOTCH_SHOWS:
        lock.refill_notch(zero_frequency)
    return known, _finish(lock, line, known.misadjustment * (2 * fitted_share - 1), echoes=True)


def settle(symbols: Complex, line: Line) -> Symbols:
    """Carrier recovery alone, for symbols of unit power that need no equalizer."""
    lock = Lock(symbols, line)
    for _ in range(3):
        lock.refine()
        lock.apply(symbols)
        lock.relearn()
    return _finish(lock, line, 0.0, echoes=False)


def joined(parts: list[Symbols], lengths: np.ndarray) -> Symbols:
    """Successive segments of these lengths, each turned by the quarters that keep the carrier continuous."""
    if len(parts) == 1:
        return parts[0]
    frequency = float(np.mean([part.frequency for part in parts]))
    whole, phases, end_rad, origin_rad = [], [], parts[0].phase_rad[:, 0], 0.0
    for part, length in zip(parts, lengths, strict=True):
        part = part.turned(np.pi / 2 * np.rint((part.phase_rad[:, 0] - end_rad) / (np.pi / 2)))
        ramp_rad = 2 * np.pi * PHASE_STEP * np.arange(part.phase_rad.shape[1]) * (part.frequency - frequency)
        whole.append(part)
        phases.append(part.phase_rad + ramp_rad - origin_rad)
        end_rad = part.phase_rad[:, -1] + 2 * np.pi * part.frequency * length
        origin_rad += 2 * np.pi * frequency * length
    return Symbols(
        np.hstack([part.shown for part in whole]),
        np.hstack([part.corrected for part in whole]),
        frequency,
        np.hstack(phases),
        float(np.mean([part.overfit for part in parts])),
        float(np.mean([part.gap_share for part in parts])),
    )


def _fit(equalizer: Equalizer, taps: Complex, lock: Lock) -> Training:
    count = lock.corrected.shape[1]
    pace = 1.0
    for _ in range(16):
        before = lock.template.noise
        lock.relearn()
        errors = lock.refine()
        # The pull's power overstates the noise where clusters overlap.
        noise = min(lock.template.noise, 0.15)
        pace *= 0.5 if lock.template.noise > 1.3 * before else 1  # the last step overshot
        step = pace * equalizer.step(errors, noise)
        taps, equalized = normalized(taps + step, equalizer.run(taps + step, count))
        lock.apply(equalized)
        misadjustment = equalizer.freedom(noise) * lock.template.noise / count
        # Blurred clusters guide the taps poorly, so small steps there go on for as long as they sharpen them.
        is_sharpening = 0.03 < lock.template.noise < 0.95 * before
        if (
            equalizer.power_of(step)
            < max(_SETTLED * noise, misadjustment * (2 if count < 8192 and noise < 0.03 else 0.1))
            and not is_sharpening
        ):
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
    return bool(last < 1.04 * fitted)


def _finish(lock: Lock, line: Line, overfit: float, echoes: bool) -> Symbols:
    shown, corrected = lock.turned, lock.corrected
    shown.view(np.float32)[:] *= lock.scale
    cancel_neighbours(shown, corrected, lock.template, echoes)
    gap_share = 0.0
    if (kept := outside_gaps(corrected)) is not None:
        shown, corrected = shown.compress(kept, axis=1), corrected.compress(kept, axis=1)
        gap_share = 1 - float(kept.mean())
    turn_rad = upright(corrected, line.order)
    factor = (np.exp(1j * turn_rad) / np.sqrt(mean_power(corrected))).astype(np.complex64)[:, None]
    shown *= factor
    corrected *= factor
    phase_rad = lock.phase_rad[:, ::PHASE_STEP].astype(float) - turn_rad
    return Symbols(
        shown,
        corrected,
        lock.frequency,
        phase_rad,
        overfit,
        gap_share,
        None if kept is None else np.flatnonzero(kept),
    )
