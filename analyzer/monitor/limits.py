"""Limits on readings. A reading that cannot be shown to meet its limit is an alarm."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from analyzer.errors import InputError
from analyzer.modulation import format_name
from analyzer.monitor.bench_file import read_options
from analyzer.report import Report
from analyzer.units import parse_hz

NUMERIC_READINGS = tuple(each.name for each in fields(Report) if each.type in (float | None, int | None))


@dataclass(frozen=True)
class Range:
    min: float = -math.inf
    max: float = math.inf


@dataclass(frozen=True)
class Limits:
    """A status other than ``ok`` is always an alarm."""

    ranges: Mapping[str, Range] = field(default_factory=dict)
    format: str | None = None

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Limits:
        """From such as ``{"format": "16QAM", "osnr_db": {"min": 18}}``."""
        ranges = {}
        for name, ends in table.items():
            if name == "format":
                continue
            if name not in NUMERIC_READINGS:
                raise InputError(f"no reading is named {name!r}: choose from {', '.join(NUMERIC_READINGS)}")
            if not isinstance(ends, Mapping):
                raise InputError(f"write the limit as {name} = {{ min = 18 }}, or with max, or both")
            if name.endswith("_hz"):
                ends = {end: parse_hz(value) for end, value in ends.items()}
            ranges[name] = read_options(Range, ends, f"the limit on {name}")
            if ranges[name].min > ranges[name].max:
                raise InputError(f"the least {name} allowed is above the most")
        return cls(ranges, format_name(str(table["format"])) if "format" in table else None)

    def alarms(self, report: Report, pending: tuple[str, ...] = ()) -> dict[str, str]:
        """In words, by name. Readings named in ``pending`` are not due yet."""
        if report.status != "ok":
            return {"status": f"{report.status.replace('_', ' ')}: {report.reason}"}
        alarms = {}
        if self.format and report.format != self.format:
            alarms["format"] = f"the format is {report.format}, not {self.format}"
        for name, allowed in self.ranges.items():
            value, is_bound = report[name], name == "osnr_db" and report.osnr_basis == "lower_bound"
            if value is None:
                if name not in pending:
                    alarms[name] = f"{name} was not measured"
            elif value > allowed.max:
                alarms[name] = f"{name} is {value:.4g}, above {allowed.max:g}"
            elif is_bound and (value < allowed.min or allowed.max < math.inf):
                alarms[name] = f"{name} may be outside its limit: it is only known to be {value:.4g} or more"
            elif value < allowed.min:
                alarms[name] = f"{name} is {value:.4g}, below {allowed.min:g}"
        return alarms
