"""The searches for symbol rate and dispersion, from the cheapest."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter

from scipy import constants

from analyzer.dsp.ambiguity import MIN_SAMPLES_PER_SYMBOL, RATE_TOLERANCE, Clock, Edges
from analyzer.dsp.kernel import Complex
from analyzer.dsp.spectrum import Band

MAX_SAMPLES_PER_SYMBOL = 26.0
_SURE_MARGIN, _SHARP_MARGIN = 2.0, 12.0
_FAINT_RIPPLE = 3.5  # standard deviations
#: The rate over the band's width, and an edge's width over the rate. Wide edges suit NRZ and RZ pulses.
_EDGES = ((1, 0.3), (1, 0.1), (0.75, 0.4), (0.5, 0.8), (1.1, 0.12), (1.25, 0.16), (1.3, 0.6), (1.9, 0.45))
#: For short patterns, whose spectra are combs: the lowest and highest rate over the width, and an edge's width.
_PATTERN_EDGES = ((0.75, 1.45, 0.4), (0.3, 0.75, 0.5), (1.45, 2.4, 0.25))
_USUAL_SPREAD_SYMBOLS = 200
_margin = attrgetter("margin")


def dispersion_per_ps_nm(sample_rate_hz: float, wavelength_nm: float) -> float:
    """In standard fibre the higher frequencies arrive first."""
    return -1e-3 * (wavelength_nm * 1e-9) ** 2 / constants.c * sample_rate_hz**2


def find_clock(samples: Complex, band: Band, max_dispersion: float) -> Clock | None:
    """Search all rates that the band allows."""
    best = Clock(0.0, 0.0, 0.0)
    for clock in _searches(samples, band, max_dispersion):
        if (best := max(best, clock, key=_margin)).margin > _enough(band):
            break
    if best.margin < 1:
        return None
    # A faint peak, such as a small roll-off's, gives the dispersion too roughly.
    if best.margin < _SHARP_MARGIN and not band.is_comb and best.tolerance > 1e-4:
        edges, rates = (
            _edges(samples, band, max_dispersion, best.rate, 16384),
            _around(best.rate, best.tolerance / 2),
        )
        best = max(best, *(edges.search(max_dispersion, *rates, edge) for edge in (0.06, 0.2)), key=_margin)
    return fundamental(samples, band, best)


def _searches(samples: Complex, band: Band, max_dispersion: float) -> Iterator[Clock]:
    edges_of = partial(_edges, samples, band, max_dispersion, band.width)
    if band.is_comb:
        yield _of_pattern(samples, band, max_dispersion, 1024)
    yield _by_ripple(short := edges_of(3072), band, max_dispersion)
    # Small roll-offs and much noise need long records, or else each rate tried in full.
    if samples.shape[1] > 1.3 * short.size:
        yield _by_ripple(edges_of(20000), band, max_dispersion)
    near = min(max_dispersion, _USUAL_SPREAD_SYMBOLS / band.width**2)
    narrow = _edges(samples, band, near, band.width, 6144).search(
        near, 0.985 * band.width, 1.02 * band.width, 0.07
    )
    yield _in_full_reach(samples, band, max_dispersion, narrow)
    if not band.is_comb:
        yield _of_pattern(samples, band, max_dispersion, 512)


def clock_near(samples: Complex, band: Band, max_dispersion: float, rate: float) -> Clock | None:
    """Search about a known rate."""
    best = Clock(rate, 0.0, 0.0)
    for symbol_count, widths in ((4096, (1 / 8, 0.4)), (16384, (1 / 8,)), (65536, (1 / 20, 1 / 64))):
        edges = _edges(samples, band, max_dispersion, rate, symbol_count)
        for edge in widths:
            best = max(best, edges.search(max_dispersion, *_around(rate, RATE_TOLERANCE), edge), key=_margin)
            if best.margin > 2 * _enough(band) - 1:
                return best
    return best if best.margin > 1 else None


def clock_again(samples: Complex, band: Band, max_dispersion: float, last: Clock) -> Clock | None:
    """A short search confirms a clock that has not changed. It would misread a dispersion beyond its reach."""
    reach = abs(last.dispersion) + 40 / last.rate**2
    clock = _edges(samples, band, reach, last.rate, 1024).search(
        reach, *_around(last.rate, RATE_TOLERANCE), 1 / 4
    )
    if clock.margin > 2 * _SURE_MARGIN and abs(clock.dispersion - last.dispersion) * last.rate**2 < 3:
        return clock
    return clock_near(samples, band, max_dispersion, last.rate)


def fundamental(samples: Complex, band: Band, clock: Clock) -> Clock:
    """Pulses with wide spectra repeat at multiples of the rate too."""
    for harmonic in (4, 3, 2):
        rate = clock.rate / harmonic
        if rate > max(0.35 * band.width, 1 / MAX_SAMPLES_PER_SYMBOL):
            reach = abs(clock.dispersion) + 100 / rate**2
            lower = _edges(samples, band, reach, rate, 768).search(reach, *_around(rate, 0.001), 0.5)
            # The same dispersion tells a true subharmonic from a line of a short data pattern.
            if lower.margin > 1.5 and abs(lower.dispersion - clock.dispersion) * rate**2 < 3:
                return lower
    return clock


def _by_ripple(edges: Edges, band: Band, max_dispersion: float) -> Clock:
    best = Clock(0.0, 0.0, 0.0)
    for scale, edge in _EDGES:
        if scale * band.width * (1 - edge / 2) > 1 / MIN_SAMPLES_PER_SYMBOL:
            continue
        rate, deviations = edges.likely_rate(scale * band.width, edge)
        if deviations > _FAINT_RIPPLE and rate > 1 / MAX_SAMPLES_PER_SYMBOL:
            clock = edges.search(max_dispersion, rate, rate, min(edge, 3000 / (edges.size * rate)))
            if (best := max(best, clock, key=_margin)).margin > 2 * _SURE_MARGIN:
                break
    return best


def _of_pattern(samples: Complex, band: Band, max_dispersion: float, symbol_count: int) -> Clock:
    """A short pattern's spectrum ripples alike at many rates, so each is tried in full, on a few symbols."""
    best, edges = Clock(0.0, 0.0, 0.0), Edges(samples, band, symbol_count / band.width)
    for low, high, edge in _PATTERN_EDGES:
        low = max(low * band.width, 1 / MAX_SAMPLES_PER_SYMBOL)
        high = min(high * band.width, 1 / MIN_SAMPLES_PER_SYMBOL)
        if low < high and best.margin < _enough(band):
            best = max(
                best, edges.search(min(max_dispersion, 100 / band.width**2), low, high, edge), key=_margin
            )
    return _in_full_reach(samples, band, max_dispersion, best)


def _in_full_reach(samples: Complex, band: Band, max_dispersion: float, clock: Clock) -> Clock:
    """A short search misreads a large dispersion."""
    return (clock.margin > 1 and clock_near(samples, band, max_dispersion, clock.rate)) or clock


def _edges(samples: Complex, band: Band, max_dispersion: float, rate: float, symbol_count: int) -> Edges:
    """The record must be long against the delay, or the two edges do not overlap in time."""
    return Edges(samples, band, max(symbol_count / rate, 2.2 * max_dispersion * rate))


def _enough(band: Band) -> float:
    """A short pattern repeats the peak, which keeps its margin low however long the record."""
    return 1.3 if band.is_comb else _SURE_MARGIN


def _around(rate: float, tolerance: float) -> tuple[float, float]:
    return rate * (1 - tolerance), rate * (1 + tolerance)
