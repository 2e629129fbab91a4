"""The blind receiver: its stages in order."""

from dataclasses import replace

import numpy as np

from analyzer.dsp.acquisition import TRAINING_SYMBOLS, Wanted
from analyzer.dsp.ambiguity import MIN_SAMPLES_PER_SYMBOL
from analyzer.dsp.clock import dispersion_per_ps_nm
from analyzer.dsp.conditioning import Conditioned, condition, from_intermediate_frequency, longest_burst
from analyzer.dsp.eye import EyeSource
from analyzer.dsp.image import fit_correction, image_power, next_step
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex
from analyzer.dsp.reception import CLEAN_NOISE, CLEARLY_BETTER, FrontEnd, Reception
from analyzer.dsp.segments import demodulate_all, locked
from analyzer.dsp.spectrum import find_band
from analyzer.dsp.tuning import Tuning, choose_clock, tune
from analyzer.errors import InputError
from analyzer.settings import Settings

_TRACKING_SYMBOLS = 16384
_LEAST_SPREAD = 0.1  # symbols between the band's edges; less dispersion cannot be told from none


def receive(
    samples: Complex, sample_rate_hz: float, settings: Settings, last: Reception | None = None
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
    found = _attempt(samples, sample_rate_hz, settings, last)
    if found.band is not None and found.band.looks_mirrored and found.noise > CLEAN_NOISE:
        other = _attempt(np.stack([samples[0], samples[1].conj()]), sample_rate_hz, settings, last)
        # One polarization and its own mirror image add up to a sharp line, which is no lock.
        if other.fold == 4 and other.noise < CLEARLY_BETTER * found.noise:
            other.warnings.append(
                "I and Q are swapped, or one is inverted, on one polarization: this was undone"
            )
            return other
    return found


def _receive_real(
    samples: Complex, sample_rate_hz: float, settings: Settings, last: Reception | None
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
    samples: Complex, sample_rate_hz: float, settings: Settings, last: Reception | None
) -> Reception:
    found = Reception()
    with found.noting_refusal():
        conditioned = condition(samples, settings.iq_correction)
        found.warnings, found.live_inputs = conditioned.warnings, conditioned.live
        if (lit := longest_burst(conditioned.samples)) is not None:
            found.warnings.append(
                f"the signal comes in bursts: samples {lit.start} to {lit.stop} were analyzed"
            )
            conditioned = replace(conditioned, samples=conditioned.samples[:, lit].copy())
        found.band = band = find_band(conditioned.samples)
        if settings.frequency_offset_hz is not None:
            band = replace(band, centre=settings.frequency_offset_hz / sample_rate_hz)
        clock = choose_clock(conditioned.samples, band, sample_rate_hz, settings, last)

        found.correction = np.zeros((len(conditioned.inputs), 2), complex)
        is_tracking = last is not None and np.shape(last.correction) == found.correction.shape  # type: ignore[arg-type]
        if settings.skew_ps is not None:
            found.correction[:, 0] = (
                np.resize(settings.skew_ps, 2)[conditioned.inputs] * 1e-12 * sample_rate_hz
            )
        elif last is not None and is_tracking:
            found.correction[:] = last.correction
        tuning = tune(conditioned, band, clock, found.correction, Wanted.of(settings))
        may_fit = settings.iq_correction and settings.skew_ps is None
        has_changed = _recover(
            found, conditioned, sample_rate_hz, tuning, may_fit and not is_tracking, settings
        )
        if may_fit and is_tracking and has_changed:
            return _attempt(samples, sample_rate_hz, settings, replace(found, correction=None))
    return found


def _recover(
    found: Reception,
    conditioned: Conditioned,
    sample_rate_hz: float,
    tuning: Tuning,
    fits: bool,
    settings: Settings,
) -> bool:
    """From the first lock to all the record's symbols. Returns whether the IQ faults' correction is far off."""
    samples, equalizer, matched, filtered = (
        conditioned.samples,
        tuning.equalizer,
        tuning.matched,
        tuning.filtered,
    )
    positions, rate_hz = tuning.timing.positions, float(tuning.rate * sample_rate_hz)
    found.stages["retimed"] = equalizer.stream[: 2 * TRAINING_SYMBOLS : 2].T.copy()
    # Only an equalizer that locks proves the rate, since OFDM and other signals have clocks too.
    if tuning.acquired.equalized is not None:
        found.symbol_rate_hz = rate_hz
    line, known = locked(found, tuning.acquired)
    assert found.correction is not None
    if fits:
        correction, known = fit_correction(samples, tuning, line, known, found.correction)
        if (correction != found.correction).any():
            found.correction, filtered = correction, matched.apply(samples, correction)
            equalizer = equalizer.over(interpolate(filtered, positions))
    taps, errors = demodulate_all(found, equalizer, line, known, -matched.centre / tuning.rate)

    assert found.symbols is not None
    found.taps, found.response = taps, equalizer.response(taps)
    found.eye_source = EyeSource.cut_from(filtered, positions, taps)
    found.pulse, found.spread_symbols = (
        (matched.pulse_offsets, matched.pulse_power),
        tuning.spread_symbols(found.response),
    )
    found.frequency_offset_hz = matched.centre * sample_rate_hz + found.symbols.frequency * rate_hz
    is_dispersed = abs(found.spread_symbols) > _LEAST_SPREAD
    found.cd_ps_nm = (
        found.spread_symbols / dispersion_per_ps_nm(rate_hz, settings.wavelength_nm) if is_dispersed else 0.0
    )
    if not settings.iq_correction:
        return False
    # A run of captures can be averaged, so tracking makes do with fewer symbols.
    count = errors.shape[1] if fits else min(errors.shape[1] // 2, _TRACKING_SYMBOLS)
    step = next_step(samples, tuning, taps, errors[:, :count])
    best, sample_ps = found.correction + step.change, 1e12 / sample_rate_hz
    found.front_end = FrontEnd(
        matched.matrices(best), best[:, 0].real * sample_ps, step.scatter[:, 0] * sample_ps
    )
    change = step.worthwhile()
    found.correction = found.correction + change
    return image_power(change, tuning.rate) > 0.01 * min(found.noise, 0.1)
