"""The tables and plots of the IBPSO-DNN study."""

import math
from typing import Any

import numpy as np

from analyzer.paper_views import PAPER_BINS
from analyzer.render import EXTENT
from models.studies.bin_selection import bits_missed
from models.studies.bound import snr_bound_db
from models.studies.captures import Data
from models.studies.default import default_osnr_db
from models.studies.dnn_data import BIN_COUNTS, LINKS, OSNRS_DB, SHORT_SAMPLES
from models.studies.swarm import BPSO, IBPSO
from models.studies.workspace import Workspace

#: The paper's mean errors, from its table 1 and its figures 10 and 11.
PAPER_MEAN_DB = {
    "QPSK": {"PSO-DNN": 0.29, "IBPSO-DNN": 0.29, "ANN": 0.33, "SVM": 0.34},
    "16QAM": {"PSO-DNN": 0.39, "IBPSO-DNN": 0.37, "ANN": 0.48, "SVM": 0.47},
}
DEFAULT, BOUND = "Default, calibrated", "Cramer-Rao bound"
_LENGTHS = {"whole": "whole captures", "1000": "1,000 samples"}

Results = dict[tuple[str, str], dict[str, Any]]


def write(work: Workspace, results: Results, data: dict[str, tuple[Data, Data]]) -> None:
    """``results`` are by signal and length, and ``data`` holds each signal's training and test captures."""
    curves = {}
    for (name, length), result in results.items():
        training, test = data[name]
        errors_db = {
            method: np.abs(each["estimates_db"] - test["osnr_db"])
            for method, each in result["methods"].items()
        }
        if length == "whole":
            errors_db[DEFAULT] = np.abs(default_osnr_db(LINKS[name], training, test) - test["osnr_db"])
        else:
            errors_db[BOUND] = _bound_db(name, test)
        curves[name, length] = {method: _by_osnr(each, test) for method, each in errors_db.items()}
        rows = []
        for method, each in errors_db.items():
            own = result["methods"].get(method)
            answered = f"{np.isfinite(each).sum()} of {len(each)} named" if method == DEFAULT else None
            rows.append(
                [
                    method,
                    own["shape"] if own else answered,
                    np.nanmean(each),
                    np.nanmax(curves[name, length][method]),
                    None if method == BOUND else np.nanmax(each),
                    own and np.mean(own["fold_errors_db"]),
                    PAPER_MEAN_DB[name].get(method),
                ]
            )
        header = ["Method", "Shape", "Mean", "Worst OSNR", "Largest", "10-fold", "Paper"]
        work.table(f"{name}-{length}", f"{name}, {_LENGTHS[length]}: OSNR error (dB)", header, rows)
    _plots(work, results, curves, data)
    rules = {"BPSO": BPSO, "IBPSO": IBPSO}
    missed = {name: [bits_missed(rule, work.seed + run) for run in range(10)] for name, rule in rules.items()}
    rows = [[name, each.count(0), np.mean(each)] for name, each in missed.items()]
    header = ["Swarm", "Found, of 10 runs", "Mean bits wrong"]
    work.table("known-optimum", "Finding a hidden pattern of 100 bits", header, rows)


def _by_osnr(errors_db: np.ndarray, test: Data) -> list[float]:
    parts = (errors_db[(test["osnr_db"] == osnr_db) & np.isfinite(errors_db)] for osnr_db in OSNRS_DB)
    return [float(part.mean()) if part.size else math.nan for part in parts]


def _bound_db(name: str, test: Data) -> np.ndarray:
    """For each capture, the mean error of a Gaussian estimate at the bound, at the SNR that its link leaves."""
    known = np.isfinite(test["default_snr_db"])
    penalty_db = np.median((test["osnr_db"] - test["default_snr_db"])[known])
    bounds_db = [snr_bound_db(name, osnr_db - penalty_db, SHORT_SAMPLES) for osnr_db in OSNRS_DB]
    return math.sqrt(2 / math.pi) * np.interp(test["osnr_db"], OSNRS_DB, bounds_db)


def _plots(work: Workspace, results: Results, curves: Results, data: dict[str, tuple[Data, Data]]) -> None:
    titles = {key: f"{key[0]}, {_LENGTHS[key[1]]}" for key in results}
    with work.plot("error-by-osnr", 2, 2) as panels:
        for axes, key in zip(panels.flat, results, strict=True):
            for method in curves[key].keys() & {DEFAULT, BOUND}:
                axes.plot(OSNRS_DB, curves[key][method], "k--", label=method)
            for method in ("DNN", "IBPSO-DNN", "ANN", "SVM"):
                axes.plot(OSNRS_DB, curves[key][method], ".-", label=method)
            axes.set(xlabel="OSNR (dB)", ylabel="Mean error (dB)", title=titles[key], ylim=(0, None))
    with work.plot("error-by-bins", 2, 2) as panels:
        for axes, key in zip(panels.flat, results, strict=True):
            for method in ("DNN", "PSO-DNN"):
                axes.plot(
                    BIN_COUNTS,
                    [each[method] for each in results[key]["error_by_bins_db"]],
                    ".-",
                    label=method,
                )
            axes.set(xlabel="Bins", ylabel="Mean error (dB)", title=titles[key], ylim=(0, None))
    rows = [
        [f"{titles[key]}, {method}", *(each[method] for each in result["error_by_bins_db"])]
        for key, result in results.items()
        for method in ("DNN", "PSO-DNN")
    ]
    work.table("error-by-bins", "Mean error (dB) by the number of bins", ["Bins", *BIN_COUNTS], rows)
    with work.plot("swarms", 2, 2) as panels:
        for axes, key in zip(panels.flat, results, strict=True):
            for rule, selection in results[key]["selections"].items():
                axes.plot(selection["history"], label=f"{rule}, {len(selection['bins'])} bins")
            axes.set(xlabel="Iteration", ylabel="Best cost (dB)", title=titles[key])
    with work.plot("chosen-bins", 2, 3) as panels:
        amplitudes = (np.arange(PAPER_BINS) + 0.5) * EXTENT / PAPER_BINS
        for row, (name, (_, test)) in zip(panels, data.items(), strict=True):
            chosen = results[name, "whole"]["selections"]["IBPSO"]["bins"]
            for axes, osnr_db in zip(row, (10, 20, 30), strict=True):
                histogram = test[f"whole-{PAPER_BINS}"][test["osnr_db"] == osnr_db][0]
                axes.bar(amplitudes, histogram, EXTENT / PAPER_BINS, color="0.8")
                axes.bar(amplitudes[chosen], histogram[chosen], EXTENT / PAPER_BINS, label="IBPSO's bins")
                axes.set(xlabel="Amplitude / rms", ylabel="Density", title=f"{name}, {osnr_db} dB")
