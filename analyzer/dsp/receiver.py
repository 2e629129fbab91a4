"""The blind receiver: its stages in order."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

import numpy as np

from analyzer.dsp.acquisition import TRAINING_SYMBOLS, Acquisition, Wanted, acquire
from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line, find_line, symmetry_of
from analyzer.dsp.clock import MIN_SAMPLES_PER_SYMBOL, dispersion_per_ps_nm
from analyzer.dsp.conditioning import Conditioned, condition, from_intermediate_frequency, longest_burst
from analyzer.dsp.demodulation import Training, demodulate, settle
from analyzer.dsp.equalizer import Equalizer
from analyzer.dsp.eye import EyeSource
from analyzer.dsp.image import fit_correction, next_step
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex
from analyzer.dsp.reception import FrontEnd, Reception
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.spectrum import find_band
from analyzer.dsp.symbols import joined
from analyzer.dsp.tuning import Tuning, choose_clock, tune
from analyzer.errors import InputError
from analyzer.settings import Settings

MIN_SYMBOLS = 500
_LEAST_SPREAD = 0.1  # symbols between the band's edges; less dispersion cannot be told from none
_SEGMENT_SYMBOLS = 1 << 16
_CLEAN = 0.02
_CLEARLY_BETTER = 0.7
_ECHO_POWER = 0.1
_TONE_ECHO_POWER = 2.0
_SYMBOL_TAPS = 32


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
    if found.band is not None and found.band.looks_mirrored and found.noise > _CLEAN:
        other = _attempt(np.stack([samples[0], samples[1].conj()]), sample_rate_hz, settings, last)
        # One polarization and its own mirror image add up to a sharp line, which is no lock.
        is_round = other.symbols is not None and abs(np.mean(np.square(other.symbols.corrected[0]))) < 0.2
        if is_round and other.noise < _CLEARLY_BETTER * found.noise:
            other.warnings.append(
                "I and Q are swapped, or one is inverted, on one polarization: this was undone"
            )
            return other
    return found


def receive_symbols(symbols: Complex, settings: Settings, may_equalize: bool = True) -> Reception:
    """Turn upright and clean what is already at one sample a symbol, and equalize it if that clearly helps."""
    found = Reception(symbol_rate_hz=settings.symbol_rate_hz)
    with _noting_refusal(found):
        rows = _unit_symbols(symbols)
        found.stages["equalized"], found.polarizations = rows, settings.polarizations or len(rows)
        wanted, echo_power = replace(_wanted(settings), polarizations=len(rows)), _echo_power(rows)
        if echo_power > _TONE_ECHO_POWER:
            raise Refusal(
                "no_signal", "input", "the samples follow one another like a tone, or a slow waveform"
            )
        with _noting_refusal(found):
            if echo_power > _ECHO_POWER:
                reason = (
                    "neighbouring symbols overlap: there is more than one sample a symbol, or too much ISI"
                )
                raise Refusal("no_lock", "equalizer", reason)
            line, bounds = find_line(rows, wanted.symmetry), _segment_bounds(rows.shape[1])
            parts, noises = zip(
                *(settle(rows[:, low:high].copy(), line) for low, high in pairwise(bounds)), strict=True
            )
            found.symbols, found.noise = joined(list(parts), bounds, line.order), noises[0]
        if (
            may_equalize
            and rows.shape[1] >= 1000
            and (found.noise > _CLEAN or echo_power > 0.2 * found.noise)
        ):
            other = replace(found, refusal=None, stages={}, noise=math.inf)
            with _noting_refusal(other):
                equalizer = Equalizer(np.ascontiguousarray(rows.T), _SYMBOL_TAPS, stride=1)
                line, known = _locked(other, acquire(equalizer, wanted))
                if known.lock.template.noise < found.noise:
                    _demodulate_all(other, equalizer, line, known, None)
            if other.noise < _CLEARLY_BETTER * min(found.noise, 1):
                return replace(other, warnings=["the symbols overlapped, and were equalized first"])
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


def _unit_symbols(symbols: Complex) -> Complex:
    peaks = np.abs(symbols.view(np.float32)).max(axis=1, keepdims=True)
    rows = (symbols / np.maximum(peaks, 1e-37))[peaks[:, 0] >= 0.02 * peaks.max()]
    rows /= np.sqrt(mean_power(rows) + np.float32(1e-30))[:, None]
    if not peaks.any() or np.abs(rows.mean(axis=1)).max() > 0.9:
        raise Refusal("no_signal", "input", "one cluster only, as from an unmodulated carrier or no light")
    return rows


def _echo_power(rows: Complex) -> float:
    """The share of each symbol that the next few repeat. An echo can make QPSK look like 16QAM."""
    centred = rows[:, :16384] - rows[:, :16384].mean(axis=1, keepdims=True)
    echoes = [np.vecdot(centred[:, lag:], centred[:, :-lag]) / centred.shape[1] for lag in range(1, 9)]
    return float(np.square(np.abs(echoes)).sum(axis=0).max()) - 16 / centred.shape[1]


@contextmanager
def _noting_refusal(found: Reception) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        found.refusal = Refusal(refusal.status, refusal.stage, refusal.reason)  # one that holds no frames


def _wanted(settings: Settings) -> Wanted:
    return Wanted(settings.polarizations, None if settings.points is None else symmetry_of(settings.points))


def _attempt(
    samples: Complex, sample_rate_hz: float, settings: Settings, last: Reception | None
) -> Reception:
    found = Reception()
    with _noting_refusal(found):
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
        previous = (last.symbol_rate_hz, last.band) if last and last.symbol_rate_hz and last.band else None
        clock = choose_clock(conditioned.samples, band, sample_rate_hz, settings, previous)

        found.correction = np.zeros((len(conditioned.inputs), 3))
        is_tracking = last is not None and np.shape(last.correction) == found.correction.shape  # type: ignore[arg-type]
        if settings.skew_ps is not None:
            found.correction[:, 0] = (
                np.resize(settings.skew_ps, 2)[conditioned.inputs] * 1e-12 * sample_rate_hz
            )
        elif last is not None and is_tracking:
            found.correction[:] = last.correction
        tuning = tune(conditioned, band, clock, found.correction, _wanted(settings))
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
    line, known = _locked(found, tuning.acquired)
    assert found.correction is not None
    if fits:
        correction, known = fit_correction(samples, tuning, line, known, found.correction)
        if (correction != found.correction).any():
            found.correction, filtered = correction, matched.apply(samples, correction)
            equalizer = equalizer.over(interpolate(filtered, positions))
    taps, errors = _demodulate_all(found, equalizer, line, known, -matched.centre / tuning.rate)

    assert found.symbols is not None
    found.taps, found.response = taps, equalizer.response(taps)
    found.eye_source = EyeSource.cut_from(filtered, positions, taps)
    found.pulse, found.spread_symbols = (
        (matched.pulse_offsets, matched.pulse_power),
        tuning.spread_symbols(taps),
    )
    found.frequency_offset_hz = matched.centre * sample_rate_hz + found.symbols.frequency * rate_hz
    is_dispersed = abs(found.spread_symbols) > _LEAST_SPREAD
    found.cd_ps_nm = (
        found.spread_symbols / dispersion_per_ps_nm(rate_hz, settings.wavelength_nm) if is_dispersed else 0.0
    )
    if not settings.iq_correction:
        return False
    step = next_step(samples, tuning, taps, errors)
    best, sample_ps = found.correction + step.change, 1e12 / sample_rate_hz
    found.front_end = FrontEnd(matched.matrices(best), best[:, 0] * sample_ps, step.scatter[:, 0] * sample_ps)
    change = step.worthwhile()
    found.correction = found.correction + change
    return bool(np.square(change * [tuning.rate, 1, 1]).sum(axis=1).max() > 0.01 * min(found.noise, 0.1))


def _locked(found: Reception, acquired: Acquisition) -> tuple[Line, Training]:
    if acquired.equalized is not None:
        found.stages["equalized"] = acquired.equalized
        found.polarizations = found.polarizations or len(acquired.equalized)
    if acquired.refusal is not None:
        raise acquired.refusal
    assert acquired.line is not None and acquired.training is not None
    return acquired.line, acquired.training


def _demodulate_all(
    found: Reception, equalizer: Equalizer, line: Line, known: Training, zero_frequency: float | None
) -> tuple[Complex, Complex]:
    """A segment at a time, which follows a drifting polarization. Returns the first's taps and errors."""
    parts, bounds = [], _segment_bounds(equalizer.symbol_count)
    for low, high in pairwise(bounds):
        known, part, errors = demodulate(equalizer.part(low, high), known, line, zero_frequency)
        parts.append(part)
        if low == 0:
            first, found.noise = (known.taps, errors), float(mean_power(errors).mean())
    found.symbols = joined(parts, bounds, line.order)
    return first


def _segment_bounds(symbol_count: int) -> np.ndarray:
    return np.linspace(0, symbol_count, math.ceil(symbol_count / _SEGMENT_SYMBOLS) + 1).astype(int)
