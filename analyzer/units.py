"""Rates as people type and read them, and decibels."""

import math
import re

from analyzer.errors import InputError

_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_FREQUENCY = re.compile(
    r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*([kmgt]?)\s*(?:hz|bd|baud|sa?/s|sa?ps)?", re.IGNORECASE
)


def parse_hz(text: str | float) -> float:
    """Read a rate or frequency such as ``32e9``, ``32G``, ``32 GBd`` or ``80 GS/s``."""
    match = _FREQUENCY.fullmatch(str(text).strip())
    if match is None:
        raise InputError(f"cannot read {text!r} as a rate: write it like 32e9, 32G or 32 GBd")
    return float(match[1]) * _PREFIXES[match[2].lower()]


def format_hz(value_hz: float, unit: str = "Hz", digits: int = 5) -> str:
    """Write a rate or frequency with an SI prefix, such as ``32 GBd``."""
    for prefix, scale in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value_hz) >= scale:
            return f"{value_hz / scale:.{digits}g} {prefix}{unit}"
    return f"{value_hz:.{digits}g} {unit}"


def to_db(power_ratio: float) -> float:
    return 10 * math.log10(power_ratio)


def from_db(level_db: float) -> float:
    return 10 ** (level_db / 10)
