"""The CNN paper's main study: one network for six formats and sixteen OSNRs."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from analyzer.inference import Network
from analyzer.paper_views import PAPER_GREY_SIZE
from models.studies import cnn_variants
from models.studies.captures import Data, joined
from models.studies.cnn_data import (
    FORMATS,
    LINK,
    LOWEST_OSNR_DB,
    OSNR_STEPS,
    by_picture,
    make_data,
)
from models.studies.cnn_network import PaperCnn, classify, decided, train_cnn
from models.studies.default import default_osnr_db, signal_facts
from models.studies.workspace import Workspace
from models.training.fitting import publish

_LAST_EPOCHS = 5  # whose errors the paper pools


@dataclass(frozen=True)
class Sizes:
    captures: int
    symbols_each: int
    epochs: int
    variant_epochs: int


FULL = Sizes(captures=25, symbols_each=16000, epochs=100, variant_epochs=30)
QUICK = Sizes(captures=1, symbols_each=1500, epochs=20, variant_epochs=2)


def run(work: Workspace) -> None:
    sizes = QUICK if work.quick else FULL
    training, test = make_data(sizes.captures, sizes.symbols_each, work.seed, work.cache, work.workers)
    seen, unseen = (by_picture(joined(list(part.values()))) for part in (training, test))
    main = work.step(
        "main",
        lambda: _train(work, sizes, training, seen, unseen),
        makes=("paper-cnn.onnx", "paper-cnn.json", "feature-maps.png"),
    )
    work.show("feature-maps")
    coarse = work.step("two-db", lambda: _two_db_steps(work, sizes, seen, unseen))
    _summary(work, main, coarse, training, test)
    _plots(work, main)
    cnn_variants.training_sizes(work, seen, unseen)
    cnn_variants.baselines(work, training, test, main)
    cnn_variants.resolutions(work, training["16QAM"], test["16QAM"], sizes.variant_epochs)
    cnn_variants.widths(work, training, test, sizes.variant_epochs)


def _by_format(values: np.ndarray, data: Data) -> list[float]:
    return [float(values[data["format"] == number].mean()) for number in range(len(FORMATS))]


def _train(
    work: Workspace, sizes: Sizes, training: dict[str, Data], seen: Data, unseen: Data
) -> dict[str, Any]:
    wrong, test_s = [], []

    def watch(network: PaperCnn) -> None:
        begun_s = time.process_time()
        wrong.append(classify(network, unseen["view"])[1] != unseen["step"])
        test_s.append(time.process_time() - begun_s)

    begun_s = time.process_time()
    network = train_cnn(seen, sizes.epochs, work.seed, watch, "Training the CNN")
    training_s = time.process_time() - begun_s - sum(test_s)
    facts = {
        "purpose": "Format and OSNR class from the 28 x 28 grey picture, as in the CNN paper",
        "view": "paper_picture",
        "classes": FORMATS,
        "symbols": sizes.symbols_each,
        "signals": [signal_facts(LINK.changed(format=name), training[name]) for name in FORMATS],
        "data": {
            "source": "simulated",
            "command": work.command,
            "training_examples": len(seen["view"]),
            "held_out_examples": len(unseen["view"]),
        },
    }
    path = work.folder / "paper-cnn.onnx"
    card = publish(
        network, seen["view"][0], ["nodes", "logits"], path, facts, lambda each: _figures(each, unseen)
    )
    _draw_feature_maps(work, network, unseen)
    errors = np.zeros((len(FORMATS), OSNR_STEPS), int)
    np.add.at(errors, (unseen["format"], unseen["step"]), np.sum(wrong[-_LAST_EPOCHS:], axis=0))
    return {
        "figures": card["held_out"],
        "accuracy_by_epoch": [_by_format(100.0 * ~each, unseen) for each in wrong],
        "errors_by_osnr": errors,
        "training_s": training_s,
        "test_s": float(np.mean(test_s)),
    }


def _figures(path: Path, data: Data) -> dict[str, dict[str, float]]:
    """Of the exported file."""
    network = Network(path)
    formats, steps = decided(np.array([network.output("logits", view) for view in data["view"]]))
    errors_db = np.abs(steps - data["step"])
    return {
        name: {
            "format_right_percent": round(100 * float((formats[ours] == number).mean()), 2),
            "osnr_right_percent": round(100 * float((errors_db[ours] == 0).mean()), 2),
            "largest_error_db": int(errors_db[ours].max()),
        }
        for number, name in enumerate(FORMATS)
        for ours in [data["format"] == number]
    }


def _two_db_steps(work: Workspace, sizes: Sizes, seen: Data, unseen: Data) -> list[float]:
    """A network of its own, trained and tested on every other OSNR."""
    seen, unseen = ({key: each[key][each["step"] % 2 == 0] for key in each} for each in (seen, unseen))
    network = train_cnn(seen, sizes.variant_epochs, work.seed, label="Training on 2 dB steps")
    return _by_format(100.0 * (classify(network, unseen["view"])[1] == unseen["step"]), unseen)


def _summary(
    work: Workspace,
    main: dict[str, Any],
    coarse: list[float],
    training: dict[str, Data],
    test: dict[str, Data],
) -> None:
    cnn_rows, default_rows = [], []
    for name, two_db in zip(FORMATS, coarse, strict=True):
        paper = "over 95" if name == "64QAM" else "over 99"
        cnn_rows.append([name, *main["figures"][name].values(), two_db, paper])
        readings_db = default_osnr_db(LINK.changed(format=name), training[name], test[name])
        errors_db = np.abs(readings_db - test[name]["osnr_db"])
        named, right = 100 * np.isfinite(errors_db).mean(), 100 * (errors_db < 0.5).mean()
        default_rows.append([name, named, right, np.nanmean(errors_db), np.nanmax(errors_db)])
    shared = ["Format", "Format right (%)", "1 dB class right (%)"]
    header = [*shared, "Largest error (dB)", "2 dB class right (%)", "Paper, 1 dB (%)"]
    work.table("accuracy", "The paper's CNN on the test pictures", header, cnn_rows)
    header = [*shared, "Mean error (dB)", "Largest error (dB)"]
    work.table("default", "The default estimator, calibrated, on the test captures", header, default_rows)


def _plots(work: Workspace, main: dict[str, Any]) -> None:
    with work.plot("epochs") as axes:
        cnn_variants.draw_curves(
            axes, dict(zip(FORMATS, np.transpose(main["accuracy_by_epoch"]), strict=True))
        )
    with work.plot("errors-by-osnr", 2, 3) as panels:
        for axes, name, counts in zip(panels.flat, FORMATS, main["errors_by_osnr"], strict=True):
            axes.bar(
                LOWEST_OSNR_DB[name] + np.arange(OSNR_STEPS), 100 * np.array(counts) / max(sum(counts), 1)
            )
            axes.set(xlabel="OSNR (dB)", ylabel="Share of errors (%)", ylim=(0, 100))
            axes.set_title(f"{name}: {sum(counts)} in the last {_LAST_EPOCHS} epochs", fontsize="medium")


@torch.no_grad()
def _draw_feature_maps(work: Workspace, network: PaperCnn, data: Data) -> None:
    titles = ("Input", "Convolution 1", "Pooling 1", "Convolution 2", "Pooling 2")
    with work.plot("feature-maps", 2, len(titles), width_ratios=(4, 3, 3, 3, 3)) as panels:
        for row, name in zip(panels, ("QPSK", "16QAM"), strict=True):
            at_20_db = (data["format"] == FORMATS.index(name)) & (data["step"] == 20 - LOWEST_OSNR_DB[name])
            view = torch.from_numpy(data["view"][at_20_db][:1])
            stages = [view.reshape(1, 1, PAPER_GREY_SIZE, -1) / view.max(), *network.feature_maps(view)]
            for axes, title, maps in zip(row, titles, stages, strict=True):
                tiles = np.pad(maps[0].numpy(), ((0, 0), (0, 1), (0, 1)), constant_values=np.nan)
                columns = np.array_split(tiles, {1: 1, 6: 2, 12: 3}[len(tiles)])
                axes.imshow(
                    np.hstack([np.vstack(list(each)) for each in columns]), cmap="gray", vmin=0, vmax=1
                )
                axes.set_title(f"{name}, 20 dB: {title}", fontsize="medium")
                axes.set_axis_off()
