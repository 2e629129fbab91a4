"""The blind receiver: its stages in order."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from analyzer.dsp.acquisition import TRAINING_SYMBOLS
from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import find_line
from analyzer.dsp.clock import MIN_SAMPLES_PER_SYMBOL, dispersion_per_ps_nm
from analyzer.dsp.conditioning import condition, longest_burst
from analyzer.dsp.demodulation import Symbols, demodulate, joined, settle
from analyzer.dsp.equalizer import TAPS
from analyzer.dsp.eye import EyeSource
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.skew import fit_skew
from analyzer.dsp.spectrum import Band, find_band
from analyzer.dsp.tuning import Tuning, choose_clock, tune
from analyzer.errors import InputError
from analyzer.settings import Settings

MIN_SYMBOLS = 500
_LEAST_SPREAD = 0.04  # symbols between the band's edges; less dispersion cannot be told from none
_SEGMENT_SYMBOLS = 1 << 16
_CLEAN = 0.02
_ECHO_POWER = 0.1


@dataclass
class Reception:
    """What the receiver found. Where a stage refused, the fields after it stay empty.

    Attributes
    ----------
    skew_ps
        Of each input's Q after its I, as corrected.
    stages
        A short run of the signal after each stage, at one sample a symbol, by the stage's name.
    taps
        The equalizer's, by output, half symbol and input.
    noise
        A rough one that needs no format, for comparing attempts.
    """

    refusal: Refusal | None = None
    warnings: list[str] = field(default_factory=list)
    live_inputs: int | None = None
    band: Band | None = None
    symbol_rate_hz: float | None = None
    cd_ps_nm: float | None = None
    frequency_offset_hz: float | None = None
    polarizations: int | None = None
    skew_ps: Real | None = None
    taps: Complex | None = None
    stages: dict[str, Complex] = field(default_factory=dict)
    noise: float = math.inf
    symbols: Symbols | None = None
    eye_source: EyeSource | None = None

    @cached_property
    def eye(self) -> Complex | None:
        """By polarization, symbol and eighth of a symbol; the decision instant is at index 4."""
        if self.eye_source is None or self.symbols is None:
            return None
        return self.eye_source.eye(self.symbols)


def receive(
    samples: Complex, sample_rate_hz: float, settings: Settings, last: Reception | None = None
) -> Reception:
    """Recover a waveform's symbols. ``last``, a lock on the capture before, shortens the searches."""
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
        if other.noise < 0.7 * found.noise:
            other.warnings.append(
                "I and Q are swapped, or one is inverted, on one polarization: this was undone"
            )
            return other
    return found


def receive_symbols(symbols: Complex, settings: Settings) -> Reception:
    """Turn upright and clean what is already at one sample a symbol."""
    found = Reception(symbol_rate_hz=settings.symbol_rate_hz)
    with _noting_refusal(found):
        rows = condition(symbols, correct_iq=False, remove_mean=False).samples
        rows /= np.sqrt(mean_power(rows))[:, None]
        if np.abs(rows.mean(axis=1)).max() > 0.9:
            raise Refusal("no_signal", "input", "one cluster only, as from an unmodulated carrier")
        found.stages["equalized"], found.polarizations = rows, settings.polarizations or len(rows)
        if _echo_power(rows) > _ECHO_POWER:
            reason = "neighbouring symbols overlap: they need equalizing, or there is more than one sample a symbol"
            raise Refusal("no_lock", "equalizer", reason)
        line = find_line(rows)
        bounds = _segment_bounds(rows.shape[1])
        parts = [settle(rows[:, low:high].copy(), line) for low, high in pairwise(bounds)]
        found.symbols = joined(parts, np.diff(bounds))
    return found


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


def _attempt(
    samples: Complex, sample_rate_hz: float, settings: Settings, last: Reception | None
) -> Reception:
    found = Reception()
    with _noting_refusal(found):
        conditioned = condition(samples, settings.iq_correction)
        samples, found.warnings, found.live_inputs = (
            conditioned.samples,
            conditioned.warnings,
            conditioned.live,
        )
        if (lit := longest_burst(samples)) is not None:
            found.warnings.append(
                f"the signal comes in bursts: samples {lit.start} to {lit.stop} were analyzed"
            )
            samples = samples[:, lit].copy()
        found.band = band = find_band(samples)
        if settings.frequency_offset_hz is not None:
            band = replace(band, centre=settings.frequency_offset_hz / sample_rate_hz)
        previous = (last.symbol_rate_hz, last.band) if last and last.symbol_rate_hz and last.band else None
        clock = choose_clock(samples, band, sample_rate_hz, settings, previous)
        found.skew_ps, find_skew = _known_skew(settings, conditioned.inputs, last)
        tuning = tune(samples, band, clock, found.skew_ps * 1e-12 * sample_rate_hz, settings.polarizations)
        _recover(found, samples, sample_rate_hz, tuning, find_skew)
        assert found.taps is not None
        spread = tuning.spread_symbols(found.taps)
        per_ps_nm = dispersion_per_ps_nm(tuning.rate * sample_rate_hz, settings.wavelength_nm)
        found.cd_ps_nm = spread / per_ps_nm if abs(spread) > _LEAST_SPREAD else 0.0
    return found


def _recover(
    found: Reception, samples: Complex, sample_rate_hz: float, tuning: Tuning, find_skew: bool
) -> None:
    """From the first lock to all the record's symbols."""
    equalizer, acquired, matched, filtered = (
        tuning.equalizer,
        tuning.acquired,
        tuning.matched,
        tuning.filtered,
    )
    positions = tuning.timing.positions
    found.stages["retimed"] = equalizer.stream[: 2 * TRAINING_SYMBOLS : 2].T.copy()
    # Only an equalizer that locks proves the rate, since OFDM and other signals have clocks too.
    if acquired.equalized is not None:
        found.stages["equalized"], found.polarizations = acquired.equalized, len(acquired.equalized)
        found.symbol_rate_hz = tuning.rate * sample_rate_hz
    if acquired.refusal is not None:
        raise acquired.refusal
    line, known = acquired.line, acquired.training
    assert line is not None and known is not None and found.skew_ps is not None
    if find_skew:
        before = found.skew_ps * 1e-12 * sample_rate_hz
        skew, known = fit_skew(samples, tuning, line, known, before)
        if (skew != before).any():
            found.skew_ps, filtered = skew / sample_rate_hz * 1e12, matched.apply(samples, skew)
            equalizer = equalizer.over(interpolate(filtered, positions))

    # A long record is fitted a segment at a time, which follows a drifting polarization.
    parts = []
    bounds = _segment_bounds(equalizer.symbol_count)
    for low, high in pairwise(bounds):
        segment = equalizer.over(equalizer.stream[2 * low : 2 * high + TAPS - 2])
        known, part = demodulate(segment, known, line, -matched.centre / tuning.rate)
        parts.append(part)
        if low == 0:
            found.taps, found.noise = known.taps, known.lock.template.noise
            found.eye_source = EyeSource.cut_from(filtered, positions, known.taps)
    found.symbols = joined(parts, np.diff(bounds))
    found.frequency_offset_hz = (matched.centre + found.symbols.frequency * tuning.rate) * sample_rate_hz


def _known_skew(settings: Settings, inputs: list[int], last: Reception | None) -> tuple[Real, bool]:
    """Each input's skew to start from, and whether to look for more."""
    if settings.skew_ps is not None:
        return np.resize(np.array(settings.skew_ps, float), 2)[inputs], False
    if last is not None and last.skew_ps is not None and len(last.skew_ps) == len(inputs):
        return last.skew_ps, settings.iq_correction
    return np.zeros(len(inputs)), settings.iq_correction


def _segment_bounds(symbol_count: int) -> np.ndarray:
    return np.linspace(0, symbol_count, math.ceil(symbol_count / _SEGMENT_SYMBOLS) + 1).astype(int)
