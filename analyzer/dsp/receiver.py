"""The blind receiver: its stages in order."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line, find_line
from analyzer.dsp.clock import (
    MIN_SAMPLES_PER_SYMBOL,
    Clock,
    clock_near,
    dispersion_per_ps_nm,
    find_clock,
    fundamental,
)
from analyzer.dsp.conditioning import condition
from analyzer.dsp.demodulation import Symbols, Training, demodulate, joined, settle, train
from analyzer.dsp.equalizer import TAPS, Equalizer, normalized
from analyzer.dsp.eye import EyeSource
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.matched import MatchedFilter
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.separation import separate
from analyzer.dsp.skew import fit_skew
from analyzer.dsp.spectrum import Band, find_band
from analyzer.dsp.timing import recover_timing
from analyzer.errors import InputError
from analyzer.settings import Settings

MIN_SYMBOLS = 500
MIN_WAVEFORM_SYMBOLS = 1000
BLIND_CD_PS_NM = 42_000.0
_LEAST_SPREAD = 0.04  # symbols between the band's edges; less dispersion cannot be told from none
_TRAINING_SYMBOLS = 6144
_SEGMENT_SYMBOLS = 1 << 16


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
    """

    refusal: Refusal | None = None
    warnings: list[str] = field(default_factory=list)
    band: Band | None = None
    symbol_rate_hz: float | None = None
    cd_ps_nm: float | None = None
    frequency_offset_hz: float | None = None
    polarizations: int | None = None
    skew_ps: Real | None = None
    taps: Complex | None = None
    stages: dict[str, Complex] = field(default_factory=dict)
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
    if (
        settings.symbol_rate_hz
        and not MIN_SAMPLES_PER_SYMBOL <= sample_rate_hz / settings.symbol_rate_hz <= 200
    ):
        raise InputError(
            f"the rates given make {sample_rate_hz / settings.symbol_rate_hz:.3g} samples a symbol, outside "
            f"{MIN_SAMPLES_PER_SYMBOL} to 200: check their units, or use --symbols for recovered symbols"
        )
    found = Reception()
    try:
        _receive(found, samples, sample_rate_hz, settings, last)
    except Refusal as refusal:
        found.refusal = refusal.with_traceback(None)
    return found


def receive_symbols(symbols: Complex, settings: Settings) -> Reception:
    """Turn upright and clean what is already at one sample a symbol."""
    found = Reception(symbol_rate_hz=settings.symbol_rate_hz)
    try:
        rows = condition(symbols, correct_iq=False, remove_mean=False).samples
        rows /= np.sqrt(mean_power(rows))[:, None]
        if np.abs(rows.mean(axis=1)).max() > 0.9:
            raise Refusal(
                "no_signal", "input", "the symbols form one cluster, as an unmodulated carrier does"
            )
        found.stages["equalized"], found.polarizations = rows, settings.polarizations or len(rows)
        line = find_line(rows)
        bounds = _segment_bounds(rows.shape[1])
        parts = [settle(rows[:, low:high].copy(), line) for low, high in pairwise(bounds)]
        found.symbols = joined(parts, np.diff(bounds))
    except Refusal as refusal:
        found.refusal = refusal.with_traceback(None)
    return found


def _receive(
    found: Reception, samples: Complex, sample_rate_hz: float, settings: Settings, last: Reception | None
) -> None:
    conditioned = condition(samples, settings.iq_correction)
    samples, found.warnings = conditioned.samples, conditioned.warnings
    band = find_band(samples)
    if settings.frequency_offset_hz is not None:
        band = replace(band, centre=settings.frequency_offset_hz / sample_rate_hz)
    found.band = band
    per_ps_nm = dispersion_per_ps_nm(sample_rate_hz, settings.wavelength_nm)
    clock = _clock(samples, band, sample_rate_hz, per_ps_nm, settings, last)

    matched = MatchedFilter(band, band.centre, clock)
    first, end = matched.settling_symbols, int(samples.shape[1] * clock.rate) - matched.settling_symbols
    if end - first < MIN_WAVEFORM_SYMBOLS:
        raise InputError(
            f"the record is too short: {max(end - first, 0)} usable symbols, of {MIN_WAVEFORM_SYMBOLS} needed"
        )
    skew_ps, find_skew = _known_skew(settings, conditioned.inputs, last)
    skew = skew_ps * 1e-12 * sample_rate_hz
    filtered = matched.apply(samples, skew)
    timing = recover_timing(filtered, matched.rate, first, end, has_line=clock.margin > 0)
    rate_hz = clock.rate * timing.rate / matched.rate * sample_rate_hz
    if clock.margin > 0:
        found.symbol_rate_hz, found.cd_ps_nm = rate_hz, clock.dispersion / per_ps_nm

    equalizer = Equalizer(interpolate(filtered, timing.positions))
    line, known = _acquire(found, equalizer, settings)
    if find_skew:
        head = timing.positions[: 2 * _TRAINING_SYMBOLS + TAPS]
        better, known = fit_skew(samples, matched, head, equalizer, line, known, skew)
        if (better != skew).any():
            skew, filtered = better, matched.apply(samples, better)
            equalizer = equalizer.over(interpolate(filtered, timing.positions))
    found.skew_ps = skew / sample_rate_hz * 1e12

    # A long record is fitted a segment at a time, which follows a drifting polarization.
    parts = []
    bounds = _segment_bounds(equalizer.symbol_count)
    for low, high in pairwise(bounds):
        segment = equalizer.over(equalizer.stream[2 * low : 2 * high + TAPS - 2])
        known, part = demodulate(segment, known, line, -matched.centre * sample_rate_hz / rate_hz)
        parts.append(part)
        if low == 0:
            found.taps, found.eye_source = (
                known.taps,
                EyeSource.cut_from(filtered, timing.positions, known.taps),
            )
    found.symbols, found.symbol_rate_hz = joined(parts, np.diff(bounds)), rate_hz
    found.frequency_offset_hz = matched.centre * sample_rate_hz + found.symbols.frequency * rate_hz
    spread_symbols = clock.dispersion * clock.rate**2 + equalizer.dispersion(known.taps)
    found.cd_ps_nm = (
        spread_symbols / clock.rate**2 / per_ps_nm if abs(spread_symbols) > _LEAST_SPREAD else 0.0
    )


def _acquire(found: Reception, equalizer: Equalizer, settings: Settings) -> tuple[Line, Training]:
    found.stages["retimed"] = equalizer.stream[: 2 * _TRAINING_SYMBOLS : 2].T.copy()
    taps = separate(equalizer, settings.polarizations)
    taps, equalized = normalized(taps, equalizer.run(taps, _TRAINING_SYMBOLS))
    found.taps, found.polarizations, found.stages["equalized"] = taps, len(taps), equalized
    try:
        line = find_line(equalized[:, :4096], hasty=True)
    except Refusal:
        found.stages["equalized"] = equalized = equalizer.run(taps, _SEGMENT_SYMBOLS)
        line = find_line(equalized)
    return line, train(equalizer, taps, line, _TRAINING_SYMBOLS)


def _clock(
    samples: Complex,
    band: Band,
    sample_rate_hz: float,
    per_ps_nm: float,
    settings: Settings,
    last: Reception | None,
) -> Clock:
    reach = abs(per_ps_nm) * max(BLIND_CD_PS_NM, 1.1 * abs(settings.cd_ps_nm or 0))
    clock = None
    if settings.symbol_rate_hz is not None:
        rate = settings.symbol_rate_hz / sample_rate_hz
        clock = clock_near(samples, band, reach, rate) or Clock(rate, 0.0, 0.0)
    elif last is not None and last.symbol_rate_hz is not None and last.band is not None:
        clock = clock_near(samples, band, reach, last.symbol_rate_hz / sample_rate_hz)
        if clock is not None and abs(band.width / last.band.width - 1) > 0.1:
            clock = fundamental(samples, band, reach, clock)
    clock = clock or find_clock(samples, band, reach)
    if clock is None:
        raise Refusal(
            "no_lock",
            "symbol rate",
            "no symbol clock: the signal is noise-like or OFDM-like, or its roll-off is under 0.05, "
            "in which case give the symbol rate",
        )
    if settings.cd_ps_nm is None:
        return clock
    # The sign of dispersion turns with the wiring of I and Q, so the signal's own sign wins.
    given = settings.cd_ps_nm * per_ps_nm
    is_mirrored = clock.margin > 1 and abs(clock.dispersion + given) < 0.5 * abs(given)
    return replace(clock, dispersion=-given if is_mirrored else given)


def _known_skew(settings: Settings, inputs: list[int], last: Reception | None) -> tuple[Real, bool]:
    """Each input's skew to start from, and whether to look for more."""
    if settings.skew_ps is not None:
        return np.resize(np.array(settings.skew_ps, float), 2)[inputs], False
    if last is not None and last.skew_ps is not None and len(last.skew_ps) == len(inputs):
        return last.skew_ps, settings.iq_correction
    return np.zeros(len(inputs)), settings.iq_correction


def _segment_bounds(symbol_count: int) -> np.ndarray:
    return np.linspace(0, symbol_count, math.ceil(symbol_count / _SEGMENT_SYMBOLS) + 1).astype(int)
