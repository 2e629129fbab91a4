"""Gathering a calibration's observations, from a table of files or from a live bench."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os.path import isfile
from pathlib import Path

from analyzer.capture import Capture
from analyzer.errors import InputError, InstrumentError
from analyzer.files.kinds import READERS, is_text
from analyzer.files.table import read_table
from analyzer.instruments import Scope, SetupError, SpectrumAnalyzer
from analyzer.measure.calibration import Calibration, Conditions, Observation
from analyzer.measure.osa import sweep_osnr
from analyzer.monitor.calibration_fit import fit
from analyzer.report import Report

MAX_DRIFT_DB = 0.3
STEP_DB = 2.0  # of the attenuator


class Unusable(InputError):
    """A step that gave no point; the other steps may still do."""


class Calibrator:
    """Collects points under one set of conditions."""

    def __init__(self, analyze: Callable[[Capture], Report]) -> None:
        self._analyze = analyze
        self._conditions: Conditions | None = None
        self.observations: list[Observation] = []

    def add(self, osnr_db: float, captures: Sequence[Capture]) -> list[Observation]:
        """Add all of one step's captures, or none of them."""
        if not -10 <= osnr_db <= 60:
            raise Unusable(f"an OSNR of {osnr_db:g} dB is not credible")
        step, first = [], self._conditions
        for capture in captures:
            report = self._analyze(capture)
            if report.status != "ok" or report.additive_snr_db is None:
                raise Unusable(f"{capture.source}: {report.reason or 'no SNR was measured'}")
            conditions = Conditions.of(report, capture)
            first = first or conditions
            if difference := conditions.difference(first):
                raise Unusable(f"{capture.source} has {difference} like the first capture")
            first = replace(first, instrument=first.instrument or conditions.instrument)
            std_db = report.additive_snr_std_db or 0.0
            step.append(Observation(osnr_db, report.additive_snr_db, std_db, capture.source))
        self._conditions = first
        self.observations += step
        return step

    def measure(self, scope: Scope, read_osnr_db: Callable[[], float], shots: int) -> list[Observation]:
        """One live step. The OSNR is read before and after the captures, to see that it held still."""
        before_db = read_osnr_db()
        captures = [_retried(scope.acquire) for _ in range(shots)]
        after_db = read_osnr_db()
        if abs(after_db - before_db) > MAX_DRIFT_DB:
            raise Unusable(f"the OSNR moved from {before_db:.2f} to {after_db:.2f} dB during the captures")
        return self.add((before_db + after_db) / 2, captures)

    def fit(self, reference: str | None = None) -> Calibration:
        if self._conditions is None:
            raise InputError("there are no points to fit")
        return fit(self.observations, self._conditions, reference)


def osa_osnr_db(osa: SpectrumAnalyzer) -> float:
    reading = sweep_osnr(_retried(osa.sweep))
    if reading.osnr_db is None:
        raise Unusable(f"the OSA cannot tell the OSNR: {reading.reason}")
    return reading.osnr_db


def _retried[Result](call: Callable[[], Result]) -> Result:
    """One lost reply should not cost the steps already taken."""
    try:
        return call()
    except SetupError:
        raise
    except InstrumentError:
        return call()


def table_points(path: Path) -> list[tuple[Path, float]]:
    """Each row's capture and OSNR. All rows are checked before any capture is analyzed."""
    if path.is_dir() or (path.suffix.lower() in READERS and not is_text(path)):
        raise InputError(f"{path} is no table: list the captures in a CSV file with the columns file,osnr_db")
    points: dict[Path, float] = {}
    for row in read_table(path, ("file", "osnr_db")):
        file = path.parent / row.text("file").replace("\\", "/")
        if not isfile(file):  # noqa: PTH113 (Path.is_file raises on a long name)
            raise InputError(f"{path}: line {row.line}: there is no file {file}")
        if file in points:
            raise InputError(f"{path}: line {row.line}: {file.name} is listed twice")
        points[file] = row.number("osnr_db", "dB")
    return list(points.items())
