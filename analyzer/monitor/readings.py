"""What the monitor gives out: a reading for each capture, and events between them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from analyzer.errors import ConstelError
from analyzer.report import Report
from analyzer.units import format_hz


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Reading:
    """A report with its place in the run.

    Attributes
    ----------
    number
        Counts from 1 in each run.
    time
        When the capture arrived.
    alarms
        In words, by the name of the reading that is outside its limit, or ``status``.
    osa_age_s
        How long before the capture the sweep behind ``report.osa_osnr_db`` began.
    osa_reason
        Why a spectrum analyzer that is connected has given no OSNR.
    """

    number: int
    time: datetime
    report: Report
    alarms: dict[str, str] = field(default_factory=dict)
    osa_age_s: float | None = None
    osa_reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The report's keys and these beside them, as plain JSON values."""
        own = {**vars(self), "time": self.time.isoformat(timespec="milliseconds")}
        return {**own.pop("report").to_dict(), **own}


@dataclass(frozen=True)
class Event:
    """``gap`` says why readings have stopped, and ``resumed`` that they are back."""

    kind: Literal["gap", "resumed", "alarm", "cleared", "change", "osa", "recording"]
    message: str
    time: datetime = field(default_factory=now)


def signal_changes(old: Report, new: Report) -> list[str]:
    """How the signal differs between two good reports, beyond the scatter of the estimates."""
    changes = [
        f"{name} from {old[name]} to {new[name]}"
        for name in ("format", "polarizations")
        if old[name] != new[name]
    ]
    if not (old.symbol_rate_hz and new.symbol_rate_hz):
        return changes
    if abs(new.symbol_rate_hz / old.symbol_rate_hz - 1) > 5e-4:
        before, after = (format_hz(each.symbol_rate_hz or 0, "Bd") for each in (old, new))
        changes.append(f"symbol rate from {before} to {after}")
    if old.cd_ps_nm is not None and new.cd_ps_nm is not None:
        # The dispersion that spreads a pulse over one symbol goes as the inverse square of the rate.
        scatter_ps_nm = 120 * (32e9 / min(old.symbol_rate_hz, new.symbol_rate_hz)) ** 2
        if abs(new.cd_ps_nm - old.cd_ps_nm) > max(scatter_ps_nm, 0.01 * abs(old.cd_ps_nm)):
            changes.append(f"dispersion from {old.cd_ps_nm:.0f} to {new.cd_ps_nm:.0f} ps/nm")
    return changes


def words(error: BaseException) -> str:
    """Any error as one line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, ConstelError) else f"{type(error).__name__}: {error}"
