"""`--model`: one model's own answer in the place of the default's."""

import math
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from analyzer.errors import InputError
from analyzer.inference import Network, shipped
from analyzer.measure.osnr import with_osnr
from analyzer.osnr_model import OsnrModel
from analyzer.report import Report
from analyzer.units import from_db, to_db

if TYPE_CHECKING:
    from analyzer.analysis import Analysis

ESTIMATORS = ("cnn", "dnn", "likelihood")
PAPER_MODELS = ("paper-cnn", "ibpso-dnn")


class Model(Protocol):
    def apply(self, analysis: Analysis) -> Report:
        """The analysis's report, with this model's answer in it."""


@dataclass(frozen=True)
class _Estimator:
    name: str

    def apply(self, analysis: Analysis) -> Report:
        report = analysis.report
        return with_osnr(report, report.estimates[self.name]["snr_db"]) if report.status == "ok" else report


class _SnrNetwork:
    """A CNN or DNN like the shipped ones, as `constel train` makes without captures."""

    def __init__(self, network: Network, name: str) -> None:
        self._network, self._name = network, name
        if not network.run(np.ones(network.view_shape, np.float32), 1)["snr_db"]:
            raise ValueError("no classes")

    def apply(self, analysis: Analysis) -> Report:
        report, symbols = analysis.report, analysis.reception.symbols
        if report.status != "ok" or symbols is None:
            return report
        view = analysis.grey if len(self._network.view_shape) == 2 else analysis.histogram
        if view is None or view.shape != self._network.view_shape:
            raise InputError(f"{self._name} takes an input that this release does not make")
        answer = self._network.run(view, symbols.corrected.size)
        name = report.format or ""
        if "probability" in answer:
            name = max(answer["probability"], key=answer["probability"].__getitem__)
        if name != report.format or not math.isfinite(answer["snr_db"].get(name, math.nan)):
            warning = f"{self._name} gives no OSNR: it does not recognize this {report.format}"
            return replace(
                report, osnr_db=None, osnr_basis=None, osnr_low_db=None, warnings=[*report.warnings, warning]
            )
        return with_osnr(report, -to_db(from_db(-answer["snr_db"][name]) + symbols.overfit))


def load_model(model: str | PathLike[str]) -> Model:
    """One of the default's estimators, a paper's model, or an ONNX file with its card beside it."""
    if model in ESTIMATORS:
        return _Estimator(str(model))
    if model in PAPER_MODELS:
        return OsnrModel(shipped(str(model)), str(model))
    path = Path(model)
    if path.suffix.lower() != ".onnx":
        names = ", ".join((*ESTIMATORS, *PAPER_MODELS))
        raise InputError(f"unknown model {str(model)!r}: choose from {names}, or name an .onnx file")
    network = Network(path)
    try:
        return (OsnrModel if "signals" in network.card else _SnrNetwork)(network, path.name)
    except Exception:  # each tries its network once, and ONNX Runtime's errors share no narrower base
        raise InputError(f"{path} does not match its card, or is not a model from constel") from None
