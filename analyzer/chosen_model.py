"""`--model`: one model's own answer in the place of the default's."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Protocol

from analyzer.errors import InputError
from analyzer.measure.osnr import with_osnr
from analyzer.report import Report

if TYPE_CHECKING:
    from analyzer.analysis import Analysis

ESTIMATORS = ("cnn", "dnn", "likelihood")


class Model(Protocol):
    def apply(self, analysis: "Analysis") -> Report:
        """The analysis's report, with this model's answer in it."""


@dataclass(frozen=True)
class _Estimator:
    name: str

    def apply(self, analysis: "Analysis") -> Report:
        report = analysis.report
        return with_osnr(report, report.estimates[self.name]["snr_db"]) if report.status == "ok" else report


def load_model(model: str | PathLike[str]) -> Model:
    if model not in ESTIMATORS:
        raise InputError(f"unknown model {model!r}: choose from {', '.join(ESTIMATORS)}")
    return _Estimator(str(model))
