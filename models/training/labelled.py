"""A lab's own captures with their OSNRs: from a table, or from a recording that has OSA readings."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import track
from scipy import optimize

from analyzer.capture import Capture
from analyzer.dsp.kernel import Complex
from analyzer.errors import InputError
from analyzer.files import open_record
from analyzer.instruments import EndOfCaptures
from analyzer.measure.calibration import Conditions, Observation
from analyzer.monitor.calibrating import table_points
from analyzer.monitor.calibration_fit import MAX_MISFIT_DB
from analyzer.monitor.recorder import DATABASE
from analyzer.osnr_model import signal_name
from analyzer.pipeline import Analyzer
from analyzer.render import amplitude_histogram
from analyzer.replay import Replay

MIN_FILES = 5
_MOST_STRAYS = 0.25

Note = Callable[[str], None]


@dataclass(frozen=True)
class Example:
    """One capture. ``histograms`` are of all its symbols, then of parts; ``before_db`` is the default's reading."""

    point: Observation
    before_db: float
    symbol_count: int
    histograms: np.ndarray
    sample_counts: np.ndarray


@dataclass(frozen=True)
class Signal:
    conditions: Conditions
    examples: list[Example]


def read_signals(
    sources: Sequence[Path], options: dict[str, Any], variable: str | None, note: Note
) -> list[Signal]:
    """The usable captures, by format, polarizations and symbol rate. ``note`` hears of each that is left out."""
    labelled = [_labelled(source, options, variable, note) for source in sources]  # checks all tables first
    signals: list[Signal] = []
    seen: dict[bytes, str | None] = {}
    for analyzer, captures in labelled:
        for capture, osnr_db in track(captures, "Analyzing"):
            digest = hashlib.sha256(capture.samples.tobytes()).digest()
            if digest in seen:  # it could land on both sides of the split
                note(f"{capture.source} is left out: it is a copy of {seen[digest]}")
                continue
            seen[digest] = capture.source
            try:
                conditions, example = _example(analyzer, capture, osnr_db)
            except InputError as error:
                note(f"{capture.source} is left out: {error}")
                continue
            signal = next((each for each in signals if each.conditions.difference(conditions) is None), None)
            if signal is None:
                signals.append(signal := Signal(conditions, []))
            signal.examples.append(example)
    if not signals:
        raise InputError("no capture is usable")
    return [_consistent(signal, note) for signal in signals]


def split(signal: Signal) -> tuple[list[Example], list[Example]]:
    """Training and held-out captures. One file in four is held out, evenly over the OSNRs but never at an end."""
    osnrs_db = {each.point.source: each.point.osnr_db for each in signal.examples}
    held = set(sorted(osnrs_db, key=osnrs_db.__getitem__)[2:-1:4])
    return (
        [each for each in signal.examples if each.point.source not in held],
        [each for each in signal.examples if each.point.source in held],
    )


def _labelled(
    source: Path, options: dict[str, Any], variable: str | None, note: Note
) -> tuple[Analyzer, Iterator[tuple[Capture, float]]]:
    if not source.is_dir():
        records = [(open_record(file, variable), osnr_db) for file, osnr_db in table_points(source)]
        frames = ((capture, osnr_db) for record, osnr_db in records for capture in record.captures())
        return Analyzer(**options), frames
    if not (source / DATABASE).exists():
        raise InputError(f"{source} is no recording: for other captures, give a table with file and osnr_db")
    replay = Replay(source, variable)
    recorded = {name: value for name, value in replay.options.items() if name not in ("calibration", "model")}
    return Analyzer(**recorded | options), _recorded(replay, source, note)


def _recorded(replay: Replay, source: Path, note: Note) -> Iterator[tuple[Capture, float]]:
    labelled = unlabelled = 0
    while True:
        try:
            capture = replay.acquire()
        except EndOfCaptures:
            break
        except InputError as error:
            note(f"left out: {error}")
            continue
        if (osnr_db := capture.metadata.get("osa", {}).get("osa_osnr_db")) is None:
            unlabelled += 1
        else:
            labelled += 1
            yield capture, osnr_db
    if not labelled:
        raise InputError(f"no capture in {source} has an OSA reading: record with `constel monitor --osa`")
    if unlabelled:
        note(f"{unlabelled} captures in {source} are left out: they have no OSA reading")


def _example(analyzer: Analyzer, capture: Capture, osnr_db: float) -> tuple[Conditions, Example]:
    if not -10 <= osnr_db <= 60:
        raise InputError(f"an OSNR of {osnr_db:g} dB is not credible")
    analysis = analyzer.inspect(capture)
    report, symbols = analysis.report, analysis.reception.symbols
    if report.status != "ok":
        raise InputError(report.reason or report.status)
    # A model sees the report and not the capture, so it cannot hold to a sample rate or an instrument.
    conditions = replace(Conditions.of(report, capture), sample_rate_hz=None, instrument=None)
    assert symbols and report.additive_snr_db is not None and report.osnr_db is not None
    whole = symbols.corrected
    parts: list[Complex] = [whole, *np.array_split(whole, 2, axis=1), *np.array_split(whole, 4, axis=1)]
    return conditions, Example(
        Observation(osnr_db, report.additive_snr_db, report.additive_snr_std_db or 0.0, capture.source),
        report.osnr_db,
        whole.shape[1],
        np.array([amplitude_histogram(part) for part in parts]),
        np.array([part.size for part in parts], np.float32),
    )


def _consistent(signal: Signal, note: Note) -> Signal:
    """Without the captures whose OSNR is far off the others' curve: a slip, or a sweep from before a change."""
    name, points = signal_name(signal.conditions), [each.point for each in signal.examples]
    osnr_db, snr_db = np.array([(each.osnr_db, each.snr_db) for each in points]).T

    def misfit_db(curve_db: np.ndarray) -> np.ndarray:
        return snr_db + 10 * np.log10(10 ** ((curve_db[0] - osnr_db) / 10) + 10 ** (-curve_db[1] / 10))

    start_db = [np.quantile(osnr_db - snr_db, 0.3), snr_db.max() + 3]
    curve = optimize.least_squares(misfit_db, start_db, bounds=(-100, 200), loss="cauchy", f_scale=0.2)
    strays = np.abs(curve.fun) > 0.8 * MAX_MISFIT_DB  # within what a calibration then allows
    if strays.mean() > _MOST_STRAYS:
        raise InputError(
            f"the SNR of {name} does not follow its OSNRs: {strays.sum()} of {len(points)} captures are far "
            "off one curve, so check that each reading belongs to its capture, and that all are from one bench"
        )
    for at in np.flatnonzero(strays):
        note(
            f"{points[at].source} is left out: its SNR is {abs(curve.fun[at]):.1f} dB from what the others "
            f"show at an OSNR of {osnr_db[at]:.1f} dB"
        )
    kept = [each for each, stray in zip(signal.examples, strays, strict=True) if not stray]
    if (files := len({each.point.source for each in kept})) < MIN_FILES:
        raise InputError(f"training needs {MIN_FILES} usable files of each signal, and {name} has {files}")
    return Signal(signal.conditions, kept)
