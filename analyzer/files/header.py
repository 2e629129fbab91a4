"""What the named values beside a record say about it, in whichever kind of file they stand."""

import math
from collections.abc import Mapping

from analyzer.files.channel import ENVELOPE, LOGIC, SPECTRUM, axis_fault, rate_from_interval
from analyzer.files.timebase import MIN_UNITLESS_RATE_HZ, Timebase

Header = Mapping[str, float | str]  # with names as `table.column_key` spells them

# True where the unit is sure: the name is an instrument's, or ends in its unit.
_RATES = dict.fromkeys(("sampleratehz", "samplingratehz", "fshz", "sampleratesas"), True)
_RATES |= dict.fromkeys(("samplerate", "samplingrate", "samprate", "fs", "fsample", "fsamp"), False)
_RATES |= dict.fromkeys(("samplefrequency", "samplingfrequency"), False)
_INTERVALS = {"sampleinterval": True, "xdelta": True, "xinc": True, "spacing": True, "dt": False}
_AXIS_UNITS = ("horizontalunits", "xunit", "xunits")

KEYS = {
    *_RATES,
    *_INTERVALS,
    *_AXIS_UNITS,
    "xdomain",
    "xstart",
    "xorg",
    "waveformtype",
    "pointformat",
    "ptfmt",
}


def stated_timebase(header: Header) -> Timebase | None:
    """``None`` where the header is silent on it."""
    numbers = {key: value for key, value in header.items() if not isinstance(value, str)}
    has_sure_unit = any(_RATES.get(key) or _INTERVALS.get(key) for key in numbers)
    rates = {}
    for key, value in numbers.items():
        if key not in _RATES and key not in _INTERVALS:
            continue
        if not 0 < value < math.inf:
            return Timebase(doubt=f"{key} is {value:g}")
        rates[key] = float(value) if key in _RATES else rate_from_interval(value)
        if not has_sure_unit and rates[key] < MIN_UNITLESS_RATE_HZ:
            return Timebase(doubt=f"{key} is {value:g}, in no stated unit")
    if not rates:
        return None
    if max(rates.values()) > min(rates.values()) * (1 + 1e-6):
        return Timebase(doubt=f"{' and '.join(rates)} disagree")
    start_s = next((numbers[key] for key in ("xstart", "xorg", "starttime") if key in numbers), None)
    if "zeroindex" in numbers and "sampleinterval" in numbers:
        start_s = -numbers["zeroindex"] * numbers["sampleinterval"]
    return Timebase(next(iter(rates.values())), start_s)


def stated_fault(header: Header) -> str | None:
    """What the record is, if the header says that it is no waveform."""
    if header.get("xdomain") == 1:  # the 89600's code for frequency
        return SPECTRUM
    if str(header.get("waveformtype")).lower() == "digital":
        return LOGIC
    if str(header.get("pointformat", header.get("ptfmt"))).lower() == "env":
        return ENVELOPE
    return axis_fault(next((str(header[key]) for key in _AXIS_UNITS if key in header), ""))
