"""Gathering a waterfall's captures, from files or from a live bench."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Literal

from analyzer.capture import Capture
from analyzer.counting.theory import ber_interval
from analyzer.errors import InputError
from analyzer.instruments import EndOfCaptures
from analyzer.measure.calibration import Conditions, Observation
from analyzer.monitor.calibrating import Calibrator, Unusable
from analyzer.replay import Replay
from analyzer.report import Report

Basis = Literal["given", "osa", "calibrated", "lower_bound"]


@dataclass(frozen=True)
class Point:
    """The captures at one OSNR, taken together. The counts are ``None`` where the BER is estimated."""

    osnr_db: float
    osnr_basis: Basis
    reports: list[Report] = field(default_factory=list)

    @property
    def bit_errors(self) -> int | None:
        return None if self.bits is None else sum(each.bit_errors or 0 for each in self.reports)

    @property
    def bits(self) -> int | None:
        return sum(each.bits or 0 for each in self.reports) or None

    @property
    def interval(self) -> tuple[float, float] | None:
        return ber_interval(self.bit_errors or 0, self.bits) if self.bits else None

    def mean(self, reading: str) -> float:
        """Weighted by the bits that were counted."""
        return fmean([each[reading] for each in self.reports], [each.bits or 1 for each in self.reports])


@dataclass(frozen=True)
class LeftOut:
    """A capture that gave no point. ``is_unreadable`` where the fault is the file's and not the signal's."""

    source: str
    reason: str
    osnr_db: float | None = None
    is_unreadable: bool = False


@dataclass(frozen=True)
class _Shot:
    osnr_db: float
    basis: Basis
    report: Report
    conditions: Conditions


class Sweep(Calibrator):
    """Steps a bench as a calibration does, and keeps each capture's whole report."""

    def __init__(self, analyze: Callable[[Capture], Report], basis: Basis = "given") -> None:
        super().__init__(analyze)
        self._basis = basis
        self._shots: list[_Shot] = []
        self._left_out: list[LeftOut] = []

    def add(self, osnr_db: float, captures: Sequence[Capture]) -> list[Observation]:
        """All of one live step or none of it, since its good captures alone would flatter the link."""
        try:
            shots = [self._shot(capture, osnr_db) for capture in captures]
        except Unusable as error:
            self._left_out.append(LeftOut(str(captures[0].source), str(error), osnr_db))
            raise
        self._shots += shots
        return [Observation(osnr_db, each.report.snr_db or 0.0, 0.0) for each in shots]

    def read(self, path: Path, variable: str | None = None, osnr_db: float | None = None) -> None:
        """Every capture of a file, folder or recording; without ``osnr_db``, each at its own OSNR."""
        replay = Replay(path, variable)
        while True:
            source = str(path)
            try:
                capture = replay.acquire()
                source = str(capture.source)
                self._shots.append(self._shot(capture, osnr_db))
            except EndOfCaptures:
                return
            except InputError as error:
                named, _, cause = str(error).partition(": ")
                source, reason = (named, cause) if named.startswith(source) else (source, str(error))
                self._left_out.append(LeftOut(source, reason, osnr_db, not isinstance(error, Unusable)))

    def result(self) -> tuple[Conditions | None, list[Point], list[LeftOut]]:
        """The signal that most captures are of, its points by rising OSNR, and all that was left out."""
        alike: dict[Conditions, list[_Shot]] = defaultdict(list)
        for shot in self._shots:
            key = next((each for each in alike if not each.difference(shot.conditions)), shot.conditions)
            alike[key].append(shot)
        if not alike:
            return None, [], self._left_out
        common = max(alike, key=lambda each: len(alike[each]))
        points: dict[tuple[float, Basis], Point] = {}
        for shot in alike.pop(common):
            place = shot.osnr_db, shot.basis
            points.setdefault(place, Point(*place)).reports.append(shot.report)
        others = [
            LeftOut(str(shot.report.source), f"it has {key.difference(common)} like the rest", shot.osnr_db)
            for key, shots in alike.items()
            for shot in shots
        ]
        return common, [points[place] for place in sorted(points)], self._left_out + others

    def _shot(self, capture: Capture, osnr_db: float | None) -> _Shot:
        report, basis = self._analyze(capture), self._basis
        if report.status != "ok" or report.ber is None:
            raise Unusable(report.reason or report.unmeasured.get("ber") or "no BER was measured")
        conditions = Conditions.of(report, capture)
        if osnr_db is None:
            osnr_db, basis = capture.metadata.get("osa", {}).get("osa_osnr_db"), "osa"
        if osnr_db is None:
            assert report.osnr_db is not None
            osnr_db, basis = (
                report.osnr_db,
                "calibrated" if report.osnr_basis == "calibrated" else "lower_bound",
            )
        if not -10 <= osnr_db <= 60:
            raise Unusable(f"an OSNR of {osnr_db:g} dB is not credible")
        return _Shot(osnr_db, basis, report, conditions)
