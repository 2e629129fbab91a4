"""The IBPSO-DNN paper's study. Widths and bins are chosen on the training captures alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import track
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVR

from analyzer.inference import Network
from analyzer.paper_views import PAPER_BINS
from models.studies import ibpso_results
from models.studies.bin_selection import select_bins
from models.studies.captures import Data
from models.studies.default import signal_facts
from models.studies.dnn_data import BIN_COUNTS, LENGTHS, LINKS, make_data
from models.studies.dnn_network import Recipe, SideBySide, train_dnn
from models.studies.swarm import BPSO, IBPSO
from models.studies.workspace import Workspace
from models.training.fitting import publish

#: The sizes of the paper's own selections.
MOST_BINS = {"QPSK": 55, "16QAM": 65}
METHODS = ("DNN", "PSO alone", "PSO-DNN", "BPSO-DNN", "IBPSO-DNN", "ANN", "SVM")
FOLDS = 10
_LEAST_SYMBOLS = 8000

Estimator = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Sizes:
    training_sweeps: int
    test_sweeps: int
    symbol_count: int
    epochs: int
    iterations: int
    grid: tuple[tuple[int, ...], tuple[int, ...]]


FULL = Sizes(50, 20, 32768, epochs=200, iterations=50, grid=((30, 50, 80), (20, 50)))
QUICK = Sizes(3, 1, 8192, epochs=30, iterations=2, grid=((20, 40), (10,)))


def run(work: Workspace) -> None:
    sizes = QUICK if work.quick else FULL
    cases: dict[tuple[str, str], _Case] = {}
    for name in LINKS:
        data = make_data(
            name,
            sizes.training_sweeps,
            sizes.test_sweeps,
            sizes.symbol_count,
            work.seed,
            work.cache,
            work.workers,
        )
        cases |= {(name, length): _Case(work, sizes, name, length, *data) for length in LENGTHS}
    whole = [cases[name, "whole"] for name in LINKS]
    work.step("model", partial(_publish, work, whole), makes=("ibpso-dnn.onnx", "ibpso-dnn.json"))
    results = {key: case.results() for key, case in cases.items()}
    ibpso_results.write(work, results, {case.name: (case.training, case.test) for case in whole})


@dataclass
class _Case:
    """One signal, with one number of samples a histogram."""

    work: Workspace
    sizes: Sizes
    name: str
    length: str
    training: Data
    test: Data

    def results(self) -> dict[str, Any]:
        title = f"{self.name}, {self.length}"
        return {
            "selections": self.selections,
            "methods": {
                method: self._step(method.lower().replace(" ", "-"), partial(self._measure, method))
                for method in track(METHODS, f"{title}: methods")
            },
            "error_by_bins_db": [
                self._step(f"{bins}-bins", partial(self._errors_with, bins))
                for bins in track(BIN_COUNTS, f"{title}: bins")
            ],
        }

    def histograms(self, data: Data, bins: int = PAPER_BINS) -> np.ndarray:
        return data[f"{self.length}-{bins}"]

    @cached_property
    def selections(self) -> dict[str, dict[str, Any]]:
        def select(rule: str) -> dict[str, Any]:
            best = select_bins(
                self.histograms(self.training), self.training["osnr_db"], MOST_BINS[self.name],
                {"BPSO": BPSO, "IBPSO": IBPSO}[rule], 2 * self.sizes.iterations, self.work.seed,
            )  # fmt: skip
            return {"bins": np.flatnonzero(best.position), "history": best.history}

        return {rule: self._step(f"{rule.lower()}-bins", partial(select, rule)) for rule in ("BPSO", "IBPSO")}

    def recipe(self, method: str) -> Recipe:
        """The method's network, with the widths that a grid search finds."""
        rule = method.removesuffix("-DNN")
        bins = tuple(self.selections[rule]["bins"]) if rule in self.selections else None
        plain = Recipe((), self.sizes.epochs, 0, bins)
        grid = list(product(*self.sizes.grid[: 1 if method == "ANN" else 2]))

        def search() -> tuple[int, ...]:
            # Sweeps are in no order, so the last fifth is as good as any.
            cut = len(self.training["osnr_db"]) * 4 // 5
            return min(
                grid,
                key=lambda widths: self._held_out_error_db(
                    replace(plain, widths=widths), slice(cut), slice(cut, None)
                ),
            )

        kind = "ann" if method == "ANN" else rule.lower() if bins else "dnn"
        recipe = replace(plain, widths=tuple(self._step(f"{kind}-widths", search)))
        if method == "PSO alone":  # it has no descent to finish its work, so it gets longer
            return replace(recipe, epochs=0, swarm_iterations=4 * self.sizes.iterations)
        return replace(recipe, swarm_iterations=self.sizes.iterations * ("PSO" in method))

    def _step(self, name: str, work: Callable[[], Any]) -> Any:
        return self.work.step(f"{self.name}-{self.length}-{name}", work)

    def _trained(self, recipe: Recipe | SVR, rows: Any = slice(None), bins: int = PAPER_BINS) -> Estimator:
        histograms, osnr_db = self.histograms(self.training, bins)[rows], self.training["osnr_db"][rows]
        if isinstance(recipe, Recipe):
            return train_dnn(recipe, histograms, osnr_db, self.work.seed).estimate_db
        machine = recipe.fit(np.sqrt(histograms), osnr_db)
        return lambda asked: machine.predict(np.sqrt(asked))

    def _held_out_error_db(self, recipe: Recipe | SVR, fitted: Any, held: Any) -> float:
        estimates_db = self._trained(recipe, fitted)(self.histograms(self.training)[held])
        return float(np.abs(estimates_db - self.training["osnr_db"][held]).mean())

    def _measure(self, method: str) -> dict[str, Any]:
        if method == "SVM":
            grid = {"C": [3, 30], "gamma": [0.002, 0.01, 0.05]}
            search = GridSearchCV(SVR(epsilon=0.03), grid, cv=3, scoring="neg_mean_absolute_error")
            recipe = search.fit(
                np.sqrt(self.histograms(self.training)), self.training["osnr_db"]
            ).best_estimator_
            shape = f"{PAPER_BINS} bins"
        else:
            recipe = self.recipe(method)
            shape = "-".join(map(str, (len(recipe.bins or range(PAPER_BINS)), *recipe.widths, 1)))
        folds = KFold(FOLDS, shuffle=True, random_state=self.work.seed).split(self.training["osnr_db"])
        return {
            "shape": shape,
            "estimates_db": self._trained(recipe)(self.histograms(self.test)),
            "fold_errors_db": [self._held_out_error_db(recipe, *fold) for fold in folds],
        }

    def _errors_with(self, bins: int) -> dict[str, float]:
        estimators = {method: self._trained(self.recipe(method), bins=bins) for method in ("DNN", "PSO-DNN")}
        return {
            method: float(np.abs(estimate(self.histograms(self.test, bins)) - self.test["osnr_db"]).mean())
            for method, estimate in estimators.items()
        }


def _publish(work: Workspace, cases: list[_Case]) -> dict[str, Any]:
    recipes = {case.name: case.recipe("IBPSO-DNN") for case in cases}
    networks = [
        train_dnn(recipes[case.name], case.histograms(case.training), case.training["osnr_db"], work.seed)
        for case in cases
    ]

    def figures(path: Path) -> dict[str, dict[str, float]]:
        network, errors_db = Network(path), {}
        for case in cases:
            estimates_db = [network.run(view, 1)["osnr_db"][case.name] for view in case.histograms(case.test)]
            errors_db[case.name] = np.abs(estimates_db - case.test["osnr_db"])
        return {
            name: {"mean_error_db": round(each.mean(), 3), "largest_error_db": round(each.max(), 3)}
            for name, each in errors_db.items()
        }

    facts = {
        "purpose": "OSNR from chosen bins of the 100-bin amplitude histogram, as in the IBPSO-DNN paper",
        "view": "paper_histogram",
        "classes": list(recipes),
        "symbols": _LEAST_SYMBOLS,
        "signals": [signal_facts(LINKS[case.name], case.training) for case in cases],
        "bins_from_0": {name: " ".join(map(str, recipe.bins or ())) for name, recipe in recipes.items()},
        "widths": {name: recipe.widths for name, recipe in recipes.items()},
        "data": {
            "source": "simulated",
            "command": work.command,
            "training_examples": sum(len(case.training["osnr_db"]) for case in cases),
            "held_out_examples": sum(len(case.test["osnr_db"]) for case in cases),
        },
    }
    view = cases[0].histograms(cases[0].training)[0]
    return publish(SideBySide(networks), view, ["osnr_db"], work.folder / "ibpso-dnn.onnx", facts, figures)
