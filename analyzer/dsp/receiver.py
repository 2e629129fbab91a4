"""The blind receiver: its stages in order."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from analyzer.dsp.acquisition import TRAINING_SYMBOLS, Wanted
from analyzer.dsp.ambiguity import MIN_SAMPLES_PER_SYMBOL
from analyzer.dsp.clock import dispersion_per_ps_nm
from analyzer.dsp.conditioning import Conditioned, condition, from_intermediate_frequency, longest_burst
from analyzer.dsp.eye import EyeSource
from analyzer.dsp.folding import measure_folding
from analyzer.dsp.image import fit_correction, image_power, next_step
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex
from analyzer.dsp.memory import Memory, SharpLock
from analyzer.dsp.reception import CLEAN_NOISE, CLEARLY_BETTER, FrontEnd, Reception
from analyzer.dsp.segments import demodulate_all, locked
from analyzer.dsp.skew import coarse_skews, deskewed
from analyzer.dsp.spectrum import find_band
from analyzer.dsp.tuning import Tuning, choose_clock, tune
from analyzer.errors import InputError
from analyzer.settings import Settings

_LEFT_OVER = 0.05  # of the noise: an image that is worth a second attempt
_POOR_NOISE = 0.1
_FAR_OFFSET = 0.05  # cycles a sample
_MISLEADING_CYCLES = 0.03
_TRACKING_SYMBOLS = 12288
_LEAST_SPREAD = 0.1  # symbols between the band's edges; less dispersion cannot be told from none


def receive(
    samples: Complex, sample_rate_hz: float, settings: Settings, last: Memory | None = None
) -> Reception:
    """Recover a waveform's symbols. ``last``, a lock on the capture before, shortens the searches."""
    if (
        len(samples) == 1
        and not samples[0, :64].imag.any()
        and not samples.imag.any()
        and samples.real.std() > 0
    ):
        return _receive_real(samples, sample_rate_hz, settings, last)
    if settings.symbol_rate_hz is not None:
        oversampling = sample_rate_hz / settings.symbol_rate_hz
        if not MIN_SAMPLES_PER_SYMBOL <= oversampling <= 200:
            raise InputError(
                f"the rates given make {oversampling:.3g} samples a symbol, outside {MIN_SAMPLES_PER_SYMBOL} "
                "to 200: check their units, or use --symbols for recovered symbols"
            )
    found = Reception()
    if last is not None:
        with suppress(InputError):  # the record may be too short only for the last one's rate and dispersion
            found = _attempt(samples, sample_rate_hz, settings, last)
    if found.memory is None:
        found = _attempt(samples, sample_rate_hz, settings, None)
    if settings.iq_correction and settings.skew_ps is None:
        found = _or_deskewed(found, samples, sample_rate_hz, settings)
    if found.band is not None and found.band.looks_mirrored and found.noise > CLEAN_NOISE:
        other = _attempt(np.stack([samples[0], samples[1].conj()]), sample_rate_hz, settings, None)
        # One polarization and its own mirror image add up to a sharp line, which is no lock.
        if other.fold == 4 and other.noise < CLEARLY_BETTER * found.noise:
            other.warnings.append(
                "I and Q are swapped, or one is inverted, on one polarization: this was undone"
            )
            return other
    return found


def _or_deskewed(found: Reception, samples: Complex, sample_rate_hz: float, settings: Settings) -> Reception:
    """Much skew prevents a lock. With a large offset it passes for a quadrature error, or the mirror image locks."""
    offset, width = (abs(found.band.centre), found.band.width) if found.band else (0.0, 1.0)
    if found.noise < _POOR_NOISE and offset < min(_FAR_OFFSET, width / 3):
        return found
    skews = coarse_skews(samples)
    misleads = np.abs(skews).max() * offset > _MISLEADING_CYCLES
    if not skews.any() or (found.noise < _POOR_NOISE and not misleads):
        return found
    other = _attempt(deskewed(samples, skews), sample_rate_hz, settings, None)
    if other.front_end is None or other.noise > (1.2 if misleads else CLEARLY_BETTER) * found.noise:
        return found
    # Wrongly corrected, two inputs can make a signal and its mirror image add up to a sharp line.
    if other.fold == 2 and abs(other.frequency_offset_hz or 0) < 0.1 * offset * sample_rate_hz:
        return found
    skew_ps = other.front_end.skew_ps + skews[other.inputs] * 1e12 / sample_rate_hz
    return replace(other, front_end=replace(other.front_end, skew_ps=skew_ps), memory=None)


def _receive_real(
    samples: Complex, sample_rate_hz: float, settings: Settings, last: Memory | None
) -> Reception:
    """One real channel, with the signal on an intermediate frequency."""
    shift_hz, given_hz = sample_rate_hz / 4, settings.frequency_offset_hz
    settings = replace(
        settings, iq_correction=False, frequency_offset_hz=given_hz and abs(given_hz) - shift_hz
    )
    found = receive(from_intermediate_frequency(samples[0].real), sample_rate_hz / 2, settings, last)
    if found.frequency_offset_hz is not None:
        found.frequency_offset_hz += shift_hz
    if found.refusal is not None:
        found.live_inputs = None
        found.refusal.reason += "; with I alone, or Q dead, the signal must lie on an intermediate frequency"
    return found


def _attempt(
    samples: Complex,
    sample_rate_hz: float,
    settings: Settings,
    last: Memory | None,
    start: Complex | None = None,
) -> Reception:
    """``start`` is a correction that a first attempt's whole record has asked for."""
    found = Reception()
    with found.noting_refusal():
        conditioned = _conditioned(found, samples, settings)
        found.band = band = find_band(conditioned.samples)
        if settings.frequency_offset_hz is not None:
            band = replace(band, centre=settings.frequency_offset_hz / sample_rate_hz)

        correction = np.zeros((len(conditioned.inputs), 2), complex) if start is None else start
        is_tracking = (
            last is not None and last.correction is not None and len(last.correction) == len(correction)
        )
        if settings.skew_ps is not None:
            correction[:, 0] = np.resize(settings.skew_ps, 2)[conditioned.inputs] * 1e-12 * sample_rate_hz
        elif last is not None and is_tracking:
            correction[:] = last.correction
        sharp = last.sharp if last is not None and is_tracking and last.fits(band) else None
        clock = (
            sharp.clock if sharp else choose_clock(conditioned.samples, band, sample_rate_hz, settings, last)
        )
        tuning = tune(conditioned, band, clock, correction, Wanted.of(settings), sharp)
        may_fit = settings.iq_correction and settings.skew_ps is None
        correction, errors, now = _recover(
            found, conditioned.samples, sample_rate_hz, tuning, correction, may_fit and not is_tracking
        )
        assert found.symbol_rate_hz is not None
        if abs(found.spread_symbols) > _LEAST_SPREAD:
            found.cd_ps_nm = found.spread_symbols / dispersion_per_ps_nm(
                found.symbol_rate_hz, settings.wavelength_nm
            )
        memory = Memory(found.symbol_rate_hz, band.width, found.spread_symbols)
        if settings.iq_correction:
            # A run of captures can be averaged, so tracking makes do with fewer symbols.
            count = min(errors.shape[1] // 3, _TRACKING_SYMBOLS) if is_tracking else errors.shape[1]
            change = _measure_front_end(
                found, conditioned.samples, sample_rate_hz, tuning, correction, errors[:, :count]
            )
            correction, left = correction + change, image_power(change, tuning.rate) / min(found.noise, 0.1)
            if may_fit and is_tracking and left > 0.01:
                return _attempt(samples, sample_rate_hz, settings, memory)
            if may_fit and left > _LEFT_OVER and start is None:
                again = _attempt(samples, sample_rate_hz, settings, memory, correction)
                if again.noise < found.noise:
                    return again
        # Small changes must not add up, so the lock that learned the template stays the yardstick.
        if sharp and now:
            now = replace(now, lock=sharp.lock)
        found.memory = replace(memory, correction=correction, sharp=now)
    return found


def _conditioned(found: Reception, samples: Complex, settings: Settings) -> Conditioned:
    conditioned = condition(samples, settings.iq_correction)
    found.warnings, found.live_inputs = conditioned.warnings, conditioned.live
    found.inputs = conditioned.inputs
    if (lit := longest_burst(conditioned.samples)) is None:
        return conditioned
    found.warnings.append(f"the signal comes in bursts: samples {lit.start} to {lit.stop} were analyzed")
    return replace(conditioned, samples=conditioned.samples[:, lit].copy())


def _recover(
    found: Reception, samples: Complex, sample_rate_hz: float, tuning: Tuning, correction: Complex, fits: bool
) -> tuple[Complex, Complex, SharpLock | None]:
    """From the first lock to all the record's symbols.

    Returns the IQ faults' correction, the errors under it, and the first lock if the next capture can start from it.
    """
    equalizer, matched, filtered = tuning.equalizer, tuning.matched, tuning.filtered
    positions, rate_hz = tuning.timing.positions, float(tuning.rate * sample_rate_hz)
    found.stages["retimed"] = equalizer.stream[: 2 * TRAINING_SYMBOLS : 2].T.copy()
    # Only an equalizer that locks proves the rate, since OFDM and other signals have clocks too.
    if tuning.acquired.equalized is not None:
        found.symbol_rate_hz = rate_hz
    line, known = locked(found, tuning.acquired)
    if fits:
        better, known = fit_correction(samples, tuning, line, known, correction)
        if (better != correction).any():
            correction, filtered = better, matched.apply(samples, better)
            equalizer = equalizer.over(interpolate(filtered, positions))
    taps, errors = demodulate_all(found, equalizer, line, known, -matched.centre / tuning.rate)

    assert found.symbols is not None
    found.taps, found.response = taps, equalizer.response(taps)
    found.eye_source = EyeSource.cut_from(filtered, positions, taps)
    found.folding = measure_folding(matched, equalizer, taps)
    found.spread_symbols, found.cd_ps_nm = tuning.spread_symbols(found.response), 0.0
    found.frequency_offset_hz = matched.centre * sample_rate_hz + found.symbols.frequency * rate_hz
    if not known.lock.is_sharp or known.lock.has_skew or known.count != TRAINING_SYMBOLS:
        return correction, errors, None
    clock = replace(tuning.clock, rate=tuning.rate, dispersion=found.spread_symbols / tuning.rate**2)
    return correction, errors, SharpLock(known.lock, line, clock, found.frequency_offset_hz / sample_rate_hz)


def _measure_front_end(
    found: Reception,
    samples: Complex,
    sample_rate_hz: float,
    tuning: Tuning,
    correction: Complex,
    errors: Complex,
) -> Complex:
    """Returns the change that the correction clearly needs."""
    assert found.taps is not None
    step, sample_ps = next_step(samples, tuning, correction, found.taps, errors), 1e12 / sample_rate_hz
    best = correction + step.change
    found.front_end = FrontEnd(
        tuning.matched.matrices(best), best[:, 0].real * sample_ps, step.scatter[:, 0] * sample_ps
    )
    return step.worthwhile()
