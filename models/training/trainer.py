"""Training the product's own two networks."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from analyzer.inference import Network
from analyzer.modulation import FORMATS, RECOGNITION_SNR_DB
from models.training.dataset import CLASSES, WHOLE_LINK_SHARE, Dataset, make_dataset
from models.training.fitting import begin, fit, publish
from models.training.networks import Cnn, Dnn

_PURPOSES = {
    "cnn": "Format and additive SNR from the 64 x 64 grey constellation picture",
    "dnn": "Additive SNR, given the format, from the 200-bin amplitude histogram",
}


def train_all(
    output: Path, cache: Path, link_count: int, epochs: int, seed: int
) -> dict[str, dict[str, Any]]:
    """Write ``cnn.onnx`` and ``dnn.onnx`` with their cards, and return the cards."""
    training, held_out = make_dataset(link_count, seed, cache)
    cards = {}
    for name, kind, passes in (("dnn", Dnn, 3 * epochs), ("cnn", Cnn, epochs)):
        begin(seed)
        network = kind()
        _fit(network, name, training, passes)
        facts = {
            "purpose": _PURPOSES[name],
            "classes": CLASSES if name == "cnn" else FORMATS,
            "data": {
                "source": "simulated; labelled from the symbols that were sent",
                "command": f"constel train --links {link_count} --epochs {epochs} --seed {seed}",
                "whole_link_share": WHOLE_LINK_SHARE,
                "training_examples": len(training["label"]),
                "held_out_examples": len(held_out["label"]),
            },
            "range": {
                "symbols": [500, 70000],
                "snr_db": {each: [low_db, 35] for each, low_db in RECOGNITION_SNR_DB.items()},
            },
        }
        outputs = ["snr_db", "probability", "feature_maps"] if name == "cnn" else ["snr_db"]
        figures = partial(_figures, data=held_out, name=name)
        cards[name] = publish(network, training[name][0], outputs, output / f"{name}.onnx", facts, figures)
    return cards


def _fit(network: Cnn | Dnn, name: str, data: Dataset, epochs: int) -> None:
    views = torch.from_numpy(data[name])
    features = torch.cat([network.features(part.float()).half() for part in views.split(1024)])
    counts, labels, snr_db = (torch.from_numpy(data[key]) for key in ("symbol_count", "label", "snr_db"))
    # Long records pin the SNR down best, so they weigh most.
    weights = (counts / 32768).sqrt().clamp(0.2, 1) * (labels < len(FORMATS))
    usable = torch.arange(len(labels)) if name == "cnn" else weights.nonzero()[:, 0]
    if features.ndim == 4:  # the order that the CPU's convolutions are quickest in
        features = features.contiguous(memory_format=torch.channels_last)

    def loss_of(batch: Tensor) -> Tensor:
        estimates, logits = network.answer(features[batch].float(), counts[batch])
        estimate = estimates.gather(1, labels[batch, None].clamp(max=len(FORMATS) - 1))[:, 0]
        errors = functional.smooth_l1_loss(estimate, snr_db[batch], reduction="none", beta=0.2)
        loss = (weights[batch] * errors).mean()
        if logits is not None:
            loss = loss + functional.cross_entropy(logits, labels[batch], label_smoothing=0.001)
        return loss

    fit(network, loss_of, usable, epochs, label=f"Training the {name.upper()}")


def _figures(path: Path, data: Dataset, name: str) -> dict[str, dict[str, float]]:
    """Of the exported file, on held-out links from the recognition thresholds up, by the record's length."""
    network = Network(path)
    answers = [network.run(view, count) for view, count in zip(data[name], data["symbol_count"], strict=True)]
    truths = np.array(CLASSES)[data["label"]]
    known = np.isin(truths, FORMATS)
    in_range = known & (data["snr_db"] >= [RECOGNITION_SNR_DB.get(each, 0) for each in truths])
    errors_db = np.abs(
        [each["snr_db"].get(truth, 0) for each, truth in zip(answers, truths, strict=True)] - data["snr_db"]
    )
    figures = {}
    for low, high in ((500, 2000), (2000, 16000), (16000, 70000)):
        sized = (data["symbol_count"] >= low) & (data["symbol_count"] < high)
        row = {"mean_snr_error_db_to_25_db": errors_db[sized & in_range & (data["snr_db"] <= 25)].mean()}
        if name == "cnn":
            right = truths == [
                max(each["probability"], key=each["probability"].__getitem__) for each in answers
            ]
            row |= {
                "format_right": right[sized & in_range].mean(),
                "unknown_refused": right[sized & ~known].mean(),
            }
        figures[f"{low} to {high} symbols"] = {key: round(float(value), 4) for key, value in row.items()}
    return figures
