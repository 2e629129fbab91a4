"""From conditioned samples to a first lock: band, clock, matched filter, timing and acquisition."""

from dataclasses import dataclass, replace

from analyzer.dsp.acquisition import Acquisition, Wanted, acquire, reacquire
from analyzer.dsp.ambiguity import Clock
from analyzer.dsp.clock import clock_again, clock_near, dispersion_per_ps_nm, find_clock, fundamental
from analyzer.dsp.conditioning import Conditioned
from analyzer.dsp.equalizer import Equalizer, dispersion_of
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex
from analyzer.dsp.matched import MatchedFilter
from analyzer.dsp.memory import Memory, SharpLock
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.spectrum import Band
from analyzer.dsp.timing import Timing, recover_timing
from analyzer.errors import InputError
from analyzer.settings import Settings
from analyzer.units import format_hz

MIN_WAVEFORM_SYMBOLS = 1000
BLIND_CD_PS_NM = 42_000.0
_EQUALIZED_SPREAD = 2.5  # symbols between the band's edges


@dataclass(frozen=True)
class Tuning:
    band: Band
    clock: Clock
    matched: MatchedFilter
    filtered: Complex
    timing: Timing
    equalizer: Equalizer
    acquired: Acquisition

    @property
    def rate(self) -> float:
        """In symbols an input sample, as the timing refined it."""
        return self.clock.rate * self.timing.rate / self.matched.rate

    def spread_symbols(self, response: Complex) -> float:
        """The delay between the band's edges, which the filter and the taps undo between them."""
        return self.clock.dispersion * self.clock.rate**2 + dispersion_of(response)


def tune(
    conditioned: Conditioned,
    band: Band,
    clock: Clock,
    correction: Complex,
    wanted: Wanted,
    sharp: SharpLock | None,
) -> Tuning:
    samples = conditioned.samples
    for _ in range(3):
        matched = MatchedFilter(band, clock, conditioned.matrices)
        first, end = matched.settling_symbols, int(samples.shape[1] * clock.rate) - matched.settling_symbols
        if (usable := max(end - first, 0)) < MIN_WAVEFORM_SYMBOLS:
            raise InputError(
                f"the record is too short: {usable} usable symbols, of {MIN_WAVEFORM_SYMBOLS} needed"
            )
        filtered = matched.apply(samples, correction)
        timing = recover_timing(filtered, matched.rate, first, end, clock)
        equalizer = Equalizer(interpolate(filtered, timing.positions))
        if sharp is None:
            acquired = acquire(equalizer, wanted, timing.delay_symbols)
        else:
            line = replace(sharp.line, frequency=(sharp.carrier - matched.centre) / clock.rate)
            acquired = reacquire(equalizer, wanted, timing.delay_symbols, line, sharp.lock)
        tuning = Tuning(band, clock, matched, filtered, timing, equalizer, acquired)
        # A small roll-off gives the dispersion only roughly, and the taps show what is left of it.
        training = tuning.acquired.training
        if (
            training is None
            or abs(dispersion_of(response := equalizer.response(training.taps))) < _EQUALIZED_SPREAD
        ):
            break
        clock = replace(clock, dispersion=tuning.spread_symbols(response) / clock.rate**2)
    return tuning


def choose_clock(
    samples: Complex, band: Band, sample_rate_hz: float, settings: Settings, last: Memory | None
) -> Clock:
    """From what was given, or else from the ``last`` capture's lock, or else blindly."""
    per_ps_nm = dispersion_per_ps_nm(sample_rate_hz, settings.wavelength_nm)
    reach = abs(per_ps_nm) * max(BLIND_CD_PS_NM, 1.1 * abs(settings.cd_ps_nm or 0))
    clock = None
    if settings.symbol_rate_hz is not None:
        rate = settings.symbol_rate_hz / sample_rate_hz
        clock = clock_near(samples, band, reach, rate)
        if clock is None and (other := find_clock(samples, band, reach)) is not None:
            seen, given = (format_hz(each * sample_rate_hz, "Bd", 4) for each in (other.rate, rate))
            raise Refusal(
                "no_lock", "symbol rate", f"the signal's clock is at {seen}, not at the {given} given"
            )
        clock = clock or Clock(rate, 0.0, 0.0)
    elif last is not None and last.symbol_rate_hz < sample_rate_hz:
        rate = last.symbol_rate_hz / sample_rate_hz
        clock = clock_again(samples, band, reach, Clock(rate, last.spread_symbols / rate**2, 0.0))
        if clock is not None and not last.fits(band):
            clock = fundamental(samples, band, clock)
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
    given_dispersion = settings.cd_ps_nm * per_ps_nm
    is_mirrored = abs(clock.dispersion + given_dispersion) < 0.5 * abs(given_dispersion)
    return replace(clock, dispersion=-given_dispersion if is_mirrored else given_dispersion)
