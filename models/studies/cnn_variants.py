"""The CNN paper's other studies: training-set size, rival classifiers, resolution and width."""

import time
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from rich.progress import track
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import confusion_matrix
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from analyzer.paper_views import PAPER_GREY_SIZE
from models.studies.captures import Data, rows_of
from models.studies.cnn_data import FORMATS, RESOLUTIONS, by_picture
from models.studies.cnn_network import PaperCnn, classify, train_cnn
from models.studies.workspace import Workspace

WIDTHS = ((3, 6), (6, 12), (12, 24), (24, 36))
#: Of the training set; at full size, 160 to 1,600 pictures a format.
SHARES = (0.1, 0.125, 0.2, 0.25, 0.5, 1.0)
_FORMAT_EPOCHS = 6


def draw_curves(axes: Any, curves: Mapping[str, Any], quantity: str = "OSNR class") -> None:
    for label, percents in curves.items():
        axes.plot(np.arange(1, len(percents) + 1), percents, label=label, linewidth=1)
    axes.set(xlabel="Epoch", ylabel=f"{quantity} right (%)")


def training_sizes(work: Workspace, seen: Data, unseen: Data) -> None:
    """Formats, after each number of epochs. Every number has a run of its own, with its whole schedule."""
    each_format = len(seen["view"]) // len(FORMATS)

    def confusions(count: int) -> list[np.ndarray]:
        order = np.random.default_rng(work.seed).permutation(each_format)[:count]
        part = rows_of(seen, (order + each_format * np.arange(len(FORMATS))[:, None]).ravel())
        networks = (train_cnn(part, epochs, work.seed) for epochs in range(1, _FORMAT_EPOCHS + 1))
        return [confusion_matrix(unseen["format"], classify(each, unseen["view"])[0]) for each in networks]

    counts = [round(share * each_format) for share in SHARES]
    matrices = {
        count: np.array(work.step(f"size-{count}", partial(confusions, count)))
        for count in track(counts, "Training on fewer pictures")
    }
    curves = {
        f"{count} a format": 100 * np.trace(each, axis1=1, axis2=2) / len(unseen["view"])
        for count, each in matrices.items()
    }
    header = ["Training pictures", *(f"Epoch {number + 1}" for number in range(_FORMAT_EPOCHS))]
    work.table("training-size", "Formats right (%)", header, [[key, *each] for key, each in curves.items()])
    with work.plot("training-size", 1, 3) as panels:
        draw_curves(panels[0], curves, "Format")
        for axes, count in zip(panels[1:], counts[-2:], strict=True):
            shares = 100 * matrices[count][0] / matrices[count][0].sum(axis=1, keepdims=True)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=200)
            for (row, column), share in np.ndenumerate(shares):
                axes.text(column, row, f"{share:.3g}", ha="center", va="center", fontsize="small")
            axes.set_xticks(range(len(FORMATS)), FORMATS, fontsize="x-small")
            axes.set_yticks(range(len(FORMATS)), FORMATS, fontsize="x-small")
            axes.set(xlabel="Named (%)", ylabel="Sent", title=f"{count} a format, one epoch")


def baselines(work: Workspace, training: dict[str, Data], test: dict[str, Data], cnn: dict[str, Any]) -> None:
    """With the paper's settings. Its BP-ANN has 16 outputs, so each rival is told the format."""
    # The paper's kernel scale holds only for some unit of grey. On training pictures, 16 levels of 255 did best.
    scaled = partial(
        make_pipeline, StandardScaler(with_std=False), FunctionTransformer(lambda grey: grey / 16)
    )
    rivals = {
        "Decision tree": lambda: DecisionTreeClassifier(max_leaf_nodes=101, random_state=work.seed),
        "DW-KNN": lambda: KNeighborsClassifier(10, weights=lambda distances: 1 / (distances**2 + 1e-9)),
        "SVM": lambda: scaled(OneVsRestClassifier(SVC(gamma=10**-2))),
        "BP-ANN": lambda: scaled(
            MLPClassifier(
                (50,), "logistic", batch_size=16, early_stopping=True, validation_fraction=0.3, n_iter_no_change=3,
                random_state=work.seed,
            )
        ),
    }  # fmt: skip

    def measure(rival: str) -> list[float]:
        percents, times_s = [], np.zeros(2)
        for name in track(FORMATS, f"Fitting the {rival}"):
            seen, unseen = by_picture(training[name]), by_picture(test[name])
            known, asked = (
                each["view"].reshape(len(each["view"]), -1).astype(np.float32) for each in (seen, unseen)
            )
            begun_s = time.process_time()
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted = rivals[rival]().fit(known, seen["step"])
            fitted_s = time.process_time()
            percents.append(100 * fitted.score(asked, unseen["step"]))
            times_s += fitted_s - begun_s, time.process_time() - fitted_s
        return [*percents, *times_s]

    rows = [[rival, *work.step(rival.lower().replace(" ", "-"), partial(measure, rival))] for rival in rivals]
    percents = [cnn["figures"][name]["osnr_right_percent"] for name in FORMATS]
    rows.append(["CNN", *percents, cnn["training_s"], cnn["test_s"]])
    header = ["Method", *FORMATS, "Training (s)", "Test (s)"]
    work.table("baselines", "OSNR classes right (%), and processor time for all formats", header, rows)
    with work.plot("baselines", 1, 2, width_ratios=(5, 1)) as (axes, margin):
        for number, row in enumerate(rows):
            axes.bar(np.arange(len(FORMATS)) + 0.16 * (number - 2), row[1:-2], 0.16)
            margin.fill_between([], [], label=row[0])
        axes.set_xticks(range(len(FORMATS)), FORMATS)
        axes.set_ylabel("OSNR class right (%)")
        margin.set_axis_off()


def resolutions(work: Workspace, training: Data, test: Data, epochs: int) -> None:
    """On 16QAM, with the paper's remedy of wider pooling at the largest size."""
    curves = {
        f"{size} x {size}, pooling {pool}": _curve(
            work, "16QAM", training, test, epochs, size=size, pool=pool
        )
        for size, pool in [*((size, 2) for size in RESOLUTIONS), (RESOLUTIONS[-1], 4)]
    }
    rows = [[label, percents[-1]] for label, percents in curves.items()]
    work.table("resolution", f"16QAM after {epochs} epochs", ["Picture", "OSNR class right (%)"], rows)
    with work.plot("resolution") as axes:
        draw_curves(axes, curves)


def widths(work: Workspace, training: dict[str, Data], test: dict[str, Data], epochs: int) -> None:
    curves = {
        name: {str(each): _curve(work, name, training[name], test[name], epochs, each) for each in WIDTHS}
        for name in ("QPSK", "16QAM")
    }
    rows = [[name, *(percents[-1] for percents in each.values())] for name, each in curves.items()]
    work.table(
        "widths", f"OSNR classes right (%) after {epochs} epochs", ["Kernels", *map(str, WIDTHS)], rows
    )
    with work.plot("widths", 1, 2) as panels:
        for axes, name in zip(panels, curves, strict=True):
            draw_curves(axes, curves[name])
            axes.set_title(name)


def _curve(
    work: Workspace, name: str, training: Data, test: Data, epochs: int, kernels: tuple[int, int] = (6, 12),
    size: int = PAPER_GREY_SIZE, pool: int = 2,
) -> list[float]:  # fmt: skip
    """OSNR classes right after each epoch, for a network trained on one format."""
    step = f"{name}-{size}px-{kernels[0]}-{kernels[1]}-pool{pool}"

    def measure() -> list[float]:
        unseen, percents = by_picture(test, size), []

        def watch(network: PaperCnn) -> None:
            percents.append(100 * float((classify(network, unseen["view"])[1] == unseen["step"]).mean()))

        train_cnn(by_picture(training, size), epochs, work.seed, watch, f"Training {step}", kernels, pool)
        return percents

    return work.step(step, measure)
