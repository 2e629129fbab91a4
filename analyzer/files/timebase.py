"""The sample rate from a whole column of times, which instruments and spreadsheets round."""

import math
import re
from dataclasses import dataclass

import numpy as np

from analyzer.errors import InputError
from analyzer.files.channel import SPECTRUM, Channel, rate_from_interval

# Below it, a rate with no stated unit is more likely in MS/s or GS/s, and its times in us or ns.
MIN_UNITLESS_RATE_HZ = 1e6

_TIME_NAME = re.compile(
    r"(?:t|time|times|seconds?|x-axis|time ?(?:axis|base|stamp|vec|vector))[\s_/]*(?:in )?[(\[]?\s*"
    r"(?P<unit>[munpfµμ\ufffd]?s(?:ec(?:onds?)?)?)?\s*[)\]]?"
)
_SPECTRAL_NAME = re.compile(r"^f$|freq|wavelength|lambda|hz\b|(?<![a-z])nm\b", re.IGNORECASE)
_PREFIXES = {"s": 1.0, "m": 1e-3, "n": 1e-9, "p": 1e-12, "f": 1e-15}


@dataclass(frozen=True)
class Timebase:
    """``doubt`` says why ``sample_rate_hz`` is ``None``."""

    sample_rate_hz: float | None = None
    start_s: float | None = None
    doubt: str | None = None


def is_time(column: Channel, name: str) -> bool:
    """Whether a column is the time axis or a row count: it is named so, or climbs as no signal does."""
    if column.is_complex or column.length < 2:
        return False
    if _TIME_NAME.fullmatch(name.lower()):
        return True
    steps = np.diff(column.volts(0, 0, 4096))
    if column.length < 16 or not np.isfinite(steps).all():
        return False
    typical = np.median(steps)
    if typical > 0 and np.mean(np.abs(steps - typical) < 0.01 * typical) > 0.95:
        return True  # even if it then jumps, which `fit_times` refuses
    # Rounded times climb unevenly, but they never fall, and over the whole record they are a line.
    marks = np.linspace(0, column.length - 1, 5).astype(int)
    rises = np.diff([column.volts(0, at, at + 1)[0] for at in marks])
    return bool(steps.min() >= 0 and 0 < rises.max() < 2 * rises.min())


def axis_name_fault(axis: Channel | None) -> str | None:
    """Why what is plotted against this axis is no waveform, going by its name."""
    return SPECTRUM if axis and _SPECTRAL_NAME.search(axis.name) else None


def fit_times(column: Channel, name: str, stated_rate_hz: float | None = None) -> Timebase:
    """Fit a line to the times. A rate from the header is preferred, unless they prove it to be rounded."""
    named = _TIME_NAME.fullmatch(name.lower())
    unit = (named["unit"] or ("s" if name.lower().startswith("sec") else None)) if named else None
    scale_s = _PREFIXES.get(unit[0], 1e-6) if unit else 1.0
    step, worst = _fit_line(column)
    if stated_rate_hz and step == worst == 0:  # a spreadsheet has rounded them all to one value
        return Timebase(stated_rate_hz)
    if not step > 0 or (worst > 0.25 * step and worst > _rounding_error(column, step)):
        raise InputError(f"the times in {name!r} are not evenly spaced: rows are missing, or out of order")
    start_s = float(column.volts(0, 0, 1)[0]) * scale_s
    uncertainty = 2 * worst / (step * column.length)
    rate_hz = rate_from_interval(step * scale_s)
    if (
        not unit
        and rate_hz < MIN_UNITLESS_RATE_HZ
        and not math.isclose(rate_hz, stated_rate_hz or 0, rel_tol=0.01)
    ):
        if stated_rate_hz or (math.isclose(step, 1) and not named):
            return Timebase(stated_rate_hz)
        return Timebase(doubt=f"{name!r} steps by {step:g}, in no stated unit")
    if stated_rate_hz:
        difference = abs(stated_rate_hz / rate_hz - 1)
        if difference <= uncertainty + 1e-9:
            return Timebase(stated_rate_hz, start_s)
        if difference > 0.01:
            return Timebase(doubt=f"the header gives {stated_rate_hz:g} S/s, but {name!r} gives {rate_hz:g}")
    if uncertainty > 0.01:
        return Timebase(doubt=f"the times in {name!r} are rounded too coarsely to give it")
    return Timebase(rate_hz, start_s)


def _fit_line(column: Channel) -> tuple[float, float]:
    """Step and largest residual of the least-squares line, in bounded memory."""
    count, middle = column.length, (column.length - 1) / 2
    origin = column.volts(0, 0, 1)[0]
    total = moment = 0.0
    done = 0
    for times in column.strides():
        times -= origin
        total += times.sum()
        moment += np.einsum("i,i", times, np.arange(done - middle, done - middle + len(times)))
        done += len(times)
    step = 12 * moment / (count * (count**2 - 1))
    first = origin + total / count - step * middle
    worst, done = 0.0, 0
    for times in column.strides():
        times -= np.arange(done, done + len(times)) * step
        worst = max(worst, times.max() - first, first - times.min())
        done += len(times)
    return float(step), float(worst)


def _rounding_error(column: Channel, step: float) -> float:
    """The residual that rounding explains. One missing row leaves half a step or more."""
    head, tail = (
        column.load(0, 0, min(64, column.length)),
        column.load(0, max(column.length - 64, 0), column.length),
    )
    largest = head if abs(float(head[0])) > abs(float(tail[-1])) else tail
    peak = np.abs(largest).max()
    if largest.dtype == np.float32:
        return float(np.spacing(peak))
    # How many digits were kept, judged from times all along the record, since neighbours may be equal.
    marks = np.random.default_rng(0).integers(column.length, size=64)
    times = np.abs([peak, *(float(column.load(0, at, at + 1)[0]) for at in marks)])
    times = times[times > peak / 100]
    decades = 10 ** np.floor(np.log10(times))
    scaled = times / decades * 10.0 ** np.arange(10)[:, None]
    kept = np.flatnonzero((np.abs(scaled - np.rint(scaled)) < 1e-5).all(axis=1))
    digit = float(decades[0] / 10.0 ** kept[0]) if kept.size else 0.0
    # Rounding to a step or more repeats values. If none repeats, a double step is a gap.
    if digit > step * (1 - 10 / column.length) and np.diff(largest).all():
        has_gap = max(np.diff(times).max(initial=0) for times in column.strides()) > 1.75 * step
        return 0.0 if has_gap else 0.7 * digit
    return 0.7 * digit
