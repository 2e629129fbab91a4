"""Calibrated OSNR against the truth: `python -m benchmarks.calibration [--cache FOLDER]`.

Each set-up is calibrated several times over, each time from six single captures and the simulated OSA's
trace. Fresh single captures, spread evenly over the range of OSNR, are then read with each calibration.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np

from analyzer import Analyzer, Capture, InputError
from analyzer.measure.osa import trace_osnr
from analyzer.monitor.calibrating import Calibrator
from sim_backend.bench import CENTRE_NM, Bench
from sim_backend.link import PRESETS, Link
from sim_backend.simulate import simulate

SYMBOLS_IN_ALL = 65536
POINTS = 6
WITHIN_DB = 0.18

SETUPS: dict[str, tuple[Link, float, float]] = {
    **{
        f"CNN paper, {name}": (PRESETS["cnn-paper"].changed(format=name), low_db, low_db + 15)
        for name, low_db in (
            ("QPSK", 15),
            ("8PSK", 15),
            ("8QAM", 15),
            ("16QAM", 15),
            ("32QAM", 15),
            ("64QAM", 20),
        )
    },
    "IBPSO paper, RZ-QPSK": (PRESETS["ibpso-qpsk"], 10, 30),
    "IBPSO paper, NRZ-16QAM": (PRESETS["ibpso-16qam"], 10, 30),
    # Two noises 25 dB down make a floor of 22 dB, on top of the default link's other faults.
    "22 dB floor, DP-16QAM": (PRESETS["default"].changed(tx_snr_db=25.0, rx_snr_db=25.0), 15, 30),
}


def capture_of(name: str, osnr_db: float, index: int, maker: str, cache: Path | None) -> Capture:
    link = SETUPS[name][0]
    seed = zlib.crc32(f"{name} {index}".encode())
    link = link.changed(osnr_db=osnr_db, symbol_count=SYMBOLS_IN_ALL // link.polarizations)
    if name.startswith("IBPSO"):  # that paper varies the fibre from capture to capture
        cd_ps_nm, dgd_ps = np.random.default_rng(seed).uniform(0, [3400, 20])
        link = link.changed(cd_ps_nm=cd_ps_nm, dgd_ps=dgd_ps)
    if maker == "simulator":
        return simulate(link, seed).capture
    # The maker's source is in the name too, so that a change to it is never hidden by old captures.
    recipe = repr(link).encode() + Path(__file__).with_name("opticomm_link.py").read_bytes()
    path = cache and cache / f"{seed}-{zlib.crc32(recipe)}.npy"
    if path and path.exists():
        return Capture(np.load(path), link.sample_rate_hz)
    from benchmarks.opticomm_link import opticomm_capture

    capture = opticomm_capture(link, seed).capture
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, capture.samples)
    return capture


def plan(
    name: str, calibrations: int, shots: int
) -> tuple[list[list[tuple[int, float]]], list[tuple[int, float]]]:
    """Each capture's index and OSNR: the calibrations', and then the test's, which are spread evenly."""
    _, low_db, high_db = SETUPS[name]
    levels_db = np.linspace(low_db, high_db, POINTS).tolist()
    points = [
        [(1000 * (1 + each) + k, level) for k, level in enumerate(levels_db)] for each in range(calibrations)
    ]
    return points, list(enumerate(np.linspace(low_db, high_db, shots).tolist()))


def measure(name: str, maker: str, calibrations: int, shots: int, cache: Path | None) -> np.ndarray:
    """For each calibration and shot: the error, and whether it was covered; NaN where there was no value."""
    points, tests = plan(name, calibrations, shots)
    fits = []
    for each in points:
        calibrator = Calibrator(Analyzer().analyze)
        for index, osnr_db in each:
            bench = Bench(SETUPS[name][0].changed(osnr_db=osnr_db), index)
            read_db = trace_osnr(bench.spectrum(CENTRE_NM, 5, 0.1, 1001)).osnr_db
            try:
                calibrator.add(read_db or np.nan, [capture_of(name, osnr_db, index, maker, cache)])
            except InputError as error:
                print(f"<!-- {name}, {maker}: no point at {osnr_db:g} dB: {error} -->")
        try:
            fits.append(calibrator.fit())
        except InputError as error:
            print(f"<!-- {name}, {maker}: no calibration: {error} -->")
    results = np.full((calibrations, shots, 2), np.nan)
    for index, osnr_db in tests:
        capture = capture_of(name, osnr_db, index, maker, cache)
        blind = Analyzer().analyze(capture)
        for row, calibration in zip(results, fits, strict=False):
            report = calibration.apply(blind, capture)
            if report.osnr_basis == "calibrated":
                row[index] = (
                    report["osnr_db"] - osnr_db,
                    report["osnr_low_db"] <= osnr_db <= report["osnr_high_db"],
                )
    return results.reshape(-1, 2)


def row(name: str, maker: str, results: np.ndarray) -> None:
    error_db, covered = results[~np.isnan(results[:, 0])].T
    error_db = np.abs(error_db)
    within = np.count_nonzero(error_db <= WITHIN_DB) / len(results)  # a shot with no value is a miss
    figures = (
        f"{error_db.mean():.3f} | {100 * within:.1f} | {error_db.max():.2f} | {100 * covered.mean():.1f}"
        if len(covered)
        else "| 0 | |"
    )
    print(f"| {name} | {maker} | {len(covered)} of {len(results)} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibrations", type=int, default=8)
    parser.add_argument("--shots", type=int, default=60)
    parser.add_argument("--makers", nargs="+", default=["simulator", "OptiCommPy"])
    parser.add_argument("--only", default="", help="set-ups whose name holds this")
    parser.add_argument("--cache", type=Path, help="keep OptiCommPy's captures, which are slow to make, here")
    given = parser.parse_args()
    print(
        f"| Set-up | Made with | Values | Mean error (dB) | Within {WITHIN_DB} dB (%) | Worst (dB) | Covered (%) |"
    )
    print("|---" * 7 + "|")
    for maker in given.makers:
        results = []
        for name in filter(lambda name: given.only in name, SETUPS):
            results.append(measure(name, maker, given.calibrations, given.shots, given.cache))
            row(name, maker, results[-1])
        row("All", maker, np.concatenate(results))


if __name__ == "__main__":
    main()
