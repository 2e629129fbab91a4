"""What the user tells the analyzer; all that is left out is found blindly."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from analyzer.errors import InputError
from analyzer.modulation import format_name
from analyzer.units import parse_hz

MAX_CD_PS_NM = 400_000.0
#: The keywords of `analyzer.Analyzer` that may name a file.
FILE_OPTIONS = ("calibration", "model", "profile", "reference", "bit_mapping", "constellation")
_LEAST_RATE_HZ = 1e3  # a bare 80 for 80G would read as an OSNR 90 dB too low


@dataclass(frozen=True)
class Settings:
    """Values that are given instead of found.

    Attributes
    ----------
    sample_rate_hz
        Takes the place of the capture's own.
    symbol_rate_hz
        Nominal: the clock is still recovered, within 500 ppm of it.
    frequency_offset_hz
        The coarse offset: the carrier is still recovered around it.
    iq_correction
        Whether to correct the receiver's IQ gain, quadrature and skew.
    skew_ps
        Delay of the receiver's Q channel after its I channel, by polarization.
    symbols
        The capture holds one recovered symbol a sample.
    wavelength_nm
        Turns the dispersion that was found into ps/nm.
    constellation
        A file or array of the user's own points, in the place of a format.
    """

    sample_rate_hz: float | None = None
    symbol_rate_hz: float | None = None
    frequency_offset_hz: float | None = None
    cd_ps_nm: float | None = None
    polarizations: int | None = None
    format: str | None = None
    iq_correction: bool = True
    skew_ps: tuple[float, ...] | None = None
    symbols: bool = False
    wavelength_nm: float = 1550.0
    constellation: Any = None

    def __post_init__(self) -> None:
        for name, low, high in (
            ("sample_rate_hz", 0, math.inf),
            ("symbol_rate_hz", 0, math.inf),
            ("frequency_offset_hz", -math.inf, math.inf),
            ("cd_ps_nm", -MAX_CD_PS_NM, MAX_CD_PS_NM),
            ("wavelength_nm", 400, 2500),
        ):
            value = getattr(self, name)
            if value is not None and not low < value < high:
                raise InputError(f"{name} must lie between {low:g} and {high:g}, not {value:g}")
        for rate_hz in (self.sample_rate_hz, self.symbol_rate_hz):
            if rate_hz is not None and rate_hz < _LEAST_RATE_HZ:
                raise InputError(
                    f"a rate of {rate_hz:g} a second has lost its prefix: write it like {rate_hz:g}G"
                )
        if self.polarizations not in (None, 1, 2):
            raise InputError(f"polarizations must be 1 or 2, not {self.polarizations}")
        if self.skew_ps is not None and not (len(self.skew_ps) in (1, 2) and np.isfinite(self.skew_ps).all()):
            raise InputError(f"skew_ps must be one or two finite numbers, not {self.skew_ps}")
        if self.format is not None and self.constellation is not None:
            raise InputError("give a format or a constellation, not both")
        if self.format is not None:
            object.__setattr__(self, "format", format_name(self.format))

    @cached_property
    def points(self) -> np.ndarray | None:
        """The user's constellation, about its centre and at unit power."""
        if self.constellation is None:
            return None
        from analyzer.measure.custom import read_points

        return read_points(self.constellation)

    @classmethod
    def from_options(cls, **options: Any) -> Settings:
        """Settings from keywords named as the command line's options are; ``_hz`` is optional."""
        if unknown := [key for key in options if key not in NAMES and f"{key}_hz" not in NAMES]:
            raise TypeError(f"unknown option {unknown[0]!r}: choose from {', '.join(NAMES)}")
        return cls(**spelt_out(options))


NAMES = tuple(each.name for each in fields(Settings))


def check_settings(options: Mapping[str, Any]) -> None:
    """Refuse bad values among the keywords of `analyzer.Analyzer`, without opening a file."""
    Settings(**{name: value for name, value in spelt_out(options).items() if name in NAMES})


def spelt_out(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given, under their whole names, with rates as numbers and skews as a tuple."""
    values: dict[str, Any] = {}
    for key, value in options.items():
        name = f"{key}_hz" if f"{key}_hz" in NAMES else key
        if value is not None and name == "skew_ps":
            values[name] = tuple(np.ravel(value).tolist())
        elif value is not None:
            values[name] = parse_hz(value) if name.endswith("_hz") else value
    return values


def named_files(options: Mapping[str, Any]) -> dict[str, tuple[Path, str]]:
    """Each option's file, and the ``:NAME`` after it."""
    files = {}
    for name in FILE_OPTIONS:
        if isinstance(value := options.get(name), str | PathLike):
            from analyzer.counting.reference import split_name

            path, variable = split_name(str(value))
            if path.is_file():
                files[name] = path, f":{variable}" if variable else ""
    return files


def portable(options: Mapping[str, Any]) -> dict[str, Any]:
    """The same from any working folder."""
    paths = {name: f"{path.absolute()}{suffix}" for name, (path, suffix) in named_files(options).items()}
    return {**options, **paths}
