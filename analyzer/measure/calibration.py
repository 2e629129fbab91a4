"""OSNR that is traceable to a spectrum analyzer: a fit of ``1/SNR = a/OSNR + 1/SNR_floor``.

docs/calibration.md gives the method of the interval.
"""

import json
import math
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from analyzer.capture import Capture
from analyzer.errors import InputError
from analyzer.measure.osnr import osnr_above_snr_db
from analyzer.report import Report
from analyzer.saving import save_text
from analyzer.units import format_hz, from_db, to_db

FORMAT_VERSION = 1
MAX_HALF_WIDTH_DB = 1.0
MAX_CD_CHANGE_PS_NM = 5000.0  # dispersion turns the local laser's phase noise into a floor of its own
Z95 = 1.96

_MAX_BYTES = 1 << 24


@dataclass(frozen=True)
class Conditions:
    """What a calibration holds for."""

    format: str
    polarizations: int
    symbol_rate_hz: float
    sample_rate_hz: float | None = None
    cd_ps_nm: float | None = None
    instrument: str | None = None

    @classmethod
    def of(cls, report: Report, capture: Capture) -> Conditions:
        if not (report.format and report.polarizations and report.symbol_rate_hz):
            raise InputError(report.reason or "the symbol rate is not known: give --symbol-rate")
        instrument = capture.metadata.get("instrument")
        signal = report.format, report.polarizations, report.symbol_rate_hz
        return cls(*signal, capture.sample_rate_hz, report.cd_ps_nm, str(instrument) if instrument else None)

    def difference(self, other: Conditions) -> str | None:
        """Such as ``16QAM, not QPSK``. What either side does not know is no difference."""
        if self.format != other.format:
            return f"{self.format}, not {other.format}"
        if self.polarizations != other.polarizations:
            return f"{self.polarizations} polarizations, not {other.polarizations}"
        for ours, theirs, unit in (
            (self.symbol_rate_hz, other.symbol_rate_hz, "Bd"),
            (self.sample_rate_hz, other.sample_rate_hz, "S/s"),
        ):
            if ours and theirs and abs(theirs / ours - 1) > 2e-3:
                return f"{format_hz(ours, unit)}, not {format_hz(theirs, unit)}"
        if self.instrument and other.instrument and not _is_same_unit(self.instrument, other.instrument):
            return f"{self.instrument}, not {other.instrument}"
        if self.cd_ps_nm is not None and other.cd_ps_nm is not None:
            change = abs(abs(self.cd_ps_nm) - abs(other.cd_ps_nm))
            if change > MAX_CD_CHANGE_PS_NM:
                return f"{self.cd_ps_nm:.0f} ps/nm, not {other.cd_ps_nm:.0f} ps/nm"
        return None


def _is_same_unit(first: str, second: str) -> bool:
    """Firmware does not count, and a file may give only the model or the serial number."""
    ours, theirs = ({part.strip().upper() for part in each.split(",")[:3]} for each in (first, second))
    return ours <= theirs or theirs <= ours


@dataclass(frozen=True)
class Observation:
    """One capture's SNR beside the spectrum analyzer's OSNR. Captures of one step share an OSNR."""

    osnr_db: float
    snr_db: float
    snr_std_db: float
    source: str | None = None


@dataclass(frozen=True)
class Calibration:
    """A fit, with what its intervals need.

    Attributes
    ----------
    slope, floor
        ``a`` and ``1/SNR_floor``, both linear.
    covariance
        Of those two, scaled so that one standard deviation is the 95 % half-width.
    excess_db
        The 95 % half-width of the SNR's scatter from shot to shot, beyond what each report states.
    """

    conditions: Conditions
    slope: float
    floor: float
    covariance: list[list[float]]
    excess_db: float
    observations: list[Observation]
    created: str
    reference: str | None = None

    @property
    def floor_snr_db(self) -> float | None:
        return -to_db(self.floor) if self.floor > 1e-6 else None

    @property
    def penalty_db(self) -> float:
        """How much more SNR the ASE costs than it would with an ideal matched filter."""
        return to_db(self.slope) - osnr_above_snr_db(
            self.conditions.polarizations, self.conditions.symbol_rate_hz
        )

    @property
    def range_db(self) -> tuple[float, float]:
        levels = [each.osnr_db for each in self.observations]
        return min(levels), max(levels)

    def snr_db(self, osnr_db: float) -> float:
        return -to_db(self.slope / from_db(osnr_db) + self.floor)

    def osnr_db(self, snr_db: float, snr_std_db: float) -> tuple[float, float, float]:
        """The estimate and its 95 % interval. At or beyond the floor they are infinite."""
        noise = from_db(-snr_db)
        gradient = np.array([max(noise - self.floor, 0) / self.slope, 1.0])
        fit_db = to_db(1 + math.sqrt(max(gradient @ np.array(self.covariance) @ gradient, 0)) / noise)
        half_width = from_db(math.hypot(Z95 * snr_std_db, self.excess_db, fit_db))

        def invert(total: float) -> float:
            return to_db(self.slope / (total - self.floor)) if total > self.floor else math.inf

        # An SNR beyond the floor says no more than one at it.
        return invert(noise), invert(max(noise, self.floor) * half_width), invert(noise / half_width)

    def apply(self, report: Report, capture: Capture) -> Report:
        """The report with a calibrated OSNR, or as it was with a warning that says why not."""
        if report.status != "ok" or report.additive_snr_db is None or report.osnr_basis == "model":
            return report
        if report.symbol_rate_hz is None:
            return _warned(report, "the calibration was not applied: the symbol rate is not known")
        conditions = Conditions.of(report, capture)
        if difference := self.conditions.difference(conditions):
            return _warned(report, f"the calibration was not applied: it holds for {difference}")
        snr_std_db = report.additive_snr_std_db or 0.0
        value_db, low_db, high_db = self.osnr_db(report.additive_snr_db, snr_std_db)
        if self.floor and report.additive_snr_db > -to_db(self.floor) + 0.5 + 3 * snr_std_db + self.excess_db:
            return _warned(
                report, "the calibration was not applied: the SNR is above its floor, so calibrate again"
            )
        if (self.conditions.instrument is None) != (conditions.instrument is None):
            unnamed = "calibration" if conditions.instrument else "capture"
            report = _warned(report, f"the {unnamed} names no instrument, so check that it is the same one")
        if high_db - low_db > 2 * MAX_HALF_WIDTH_DB:
            return replace(
                report, osnr_db=low_db, osnr_basis="lower_bound", osnr_low_db=low_db, osnr_high_db=None
            )
        least_db, most_db = self.range_db
        if not least_db - 3 < value_db < most_db + 3:
            report = _warned(report, f"outside the calibration's range of {least_db:.1f} to {most_db:.1f} dB")
        return replace(
            report, osnr_db=value_db, osnr_basis="calibrated", osnr_low_db=low_db, osnr_high_db=high_db
        )

    def to_json(self) -> str:
        content = {"format_version": FORMAT_VERSION, "kind": "constel calibration", **asdict(self)}
        return json.dumps(content, indent=1) + "\n"

    def save(self, path: Path | str) -> None:
        save_text(path, self.to_json())

    @classmethod
    def load(cls, path: PathLike[str] | str) -> Calibration:
        try:
            with Path(path).open("rb") as file:
                content: dict[str, Any] = json.loads(file.read(_MAX_BYTES), parse_int=_whole)
            if content.pop("format_version") != FORMAT_VERSION:
                raise InputError(f"{path}: this constel reads calibrations of version {FORMAT_VERSION} only")
            del content["kind"]
            content["conditions"] = Conditions(**content["conditions"])
            content["observations"] = [Observation(**each) for each in content["observations"]]
            calibration = cls(**content)
            calibration.conditions.difference(calibration.conditions)
            with np.errstate(over="raise", invalid="raise"):
                probes = [calibration.penalty_db, *calibration.range_db, calibration.osnr_db(-20.0, 0.1)[1]]
            if calibration.floor < 0 or not all(map(math.isfinite, probes)):
                raise ValueError
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except ValueError, TypeError, KeyError, AttributeError, ArithmeticError, RecursionError:
            raise InputError(f"{path}: not a file from `constel calibrate`, or a damaged one") from None
        return calibration


def _whole(text: str) -> int:
    if len(text) > 18:  # it would overflow as soon as it met a float
        raise ValueError
    return int(text)


def _warned(report: Report, warning: str) -> Report:
    return replace(report, warnings=[*report.warnings, warning])
