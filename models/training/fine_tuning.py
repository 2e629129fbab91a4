"""Fine-tuning the shipped DNN on a lab's captures, so that it reads that bench's OSNR."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from analyzer.errors import InputError
from analyzer.inference import Network, shipped
from analyzer.measure.calibration import Calibration
from analyzer.monitor import calibration_fit
from analyzer.osnr_model import signal_name
from models.training.fitting import begin, fit, load_weights, publish
from models.training.labelled import Example, Signal, split
from models.training.networks import Dnn

_STEPS = 400
_BATCH = 64
_LEARNING_RATE = 3e-5
#: The curves' few parameters move this much faster than the weights, which a handful of captures could spoil.
_CURVE_PACE = 300.0


class LabDnn(nn.Module):
    """The DNN's SNR, through ``1/SNR = a/OSNR + 1/SNR_floor`` for each signal.

    The curves start as calibrations. They keep the answers sound between the few OSNRs that a lab measures.
    """

    columns: Tensor
    start_db: Tensor

    def __init__(self, calibrations: list[Calibration]) -> None:
        super().__init__()
        self.dnn = Dnn()
        load_weights(self.dnn, shipped("dnn"))
        classes = shipped("dnn").card["classes"]
        self.register_buffer(
            "columns", torch.tensor([classes.index(each.conditions.format) for each in calibrations])
        )
        start = [[each.slope for each in calibrations], [max(each.floor, 1e-5) for each in calibrations]]
        self.register_buffer("start_db", 10 * torch.tensor(start).log10())
        self.change_db = nn.Parameter(torch.zeros(2, len(calibrations)))

    def noises(self, view: Tensor, symbol_count: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """``1/SNR`` by example and signal, with each signal's ``a`` and ``1/SNR_floor``."""
        curves = 10 ** ((self.start_db + _CURVE_PACE * self.change_db) / 10)
        return 10 ** (-self.dnn(view, symbol_count).index_select(1, self.columns) / 10), curves[0], curves[1]

    def forward(self, view: Tensor, symbol_count: Tensor) -> Tensor:
        noise, slope, floor = self.noises(view, symbol_count)
        return 10 * torch.log10(slope / (noise - floor).clamp(min=1e-9))


def fine_tune(signals: list[Signal], path: Path, epochs: int | None, seed: int) -> dict[str, Any]:
    """Write the model and its card, and return the card. Its ``held_out`` has the errors before and after."""
    training, held_out = zip(*map(split, signals), strict=True)
    names, calibrations = [], []
    for signal, examples in zip(signals, training, strict=True):
        name = signal_name(signal.conditions)
        names.append(f"{name}, {signal.conditions.cd_ps_nm:.0f} ps/nm" if name in names else name)
        try:
            if signal.conditions.format not in shipped("dnn").card["classes"]:
                raise InputError("the shipped DNN does not know this format, so use `constel calibrate`")
            calibrations.append(calibration_fit.fit([each.point for each in examples], signal.conditions))
        except InputError as error:
            raise InputError(f"cannot train on {name}: {error}") from None
    begin(seed)
    network = LabDnn(calibrations)
    _fit(network, training, epochs)

    def figures(draft: Path) -> dict[str, Any]:
        exported = Network(draft)
        return {
            name: _errors(exported, number, calibrations[number], held_out[number])
            for number, name in enumerate(names)
        }

    facts = {
        "purpose": "One bench's OSNR from the amplitude histogram: the shipped DNN, fine-tuned",
        "view": "histogram",
        "classes": names,
        # Shorter records than the parts that it trained on are new to it.
        "symbols": min(each.symbol_count for examples in training for each in examples) // 4,
        "signals": [_facts(signal, examples) for signal, examples in zip(signals, training, strict=True)],
        "data": {
            "source": "a lab's own captures",
            "started_from_sha256": shipped("dnn").card["sha256"],
            "seed": seed,
            "training_files": _file_names(training),
            "held_out_files": _file_names(held_out),
        },
    }
    return publish(network, training[0][0].histograms[0], ["osnr_db"], path, facts, figures)


def _fit(network: LabDnn, training: tuple[list[Example], ...], epochs: int | None) -> None:
    rows = [
        (histogram, count, number, example.point.osnr_db)
        for number, examples in enumerate(training)
        for example in examples
        for histogram, count in zip(example.histograms, example.sample_counts, strict=True)
    ]
    views, counts, numbers, osnr_db = (
        torch.from_numpy(np.array(column)) for column in zip(*rows, strict=True)
    )

    def loss_of(batch: Tensor) -> Tensor:
        # In SNR, where all captures scatter alike; near the floor, errors in OSNR would swamp the rest.
        noise, slope, floor = network.noises(views[batch], counts[batch])
        expected = slope * 10 ** (-osnr_db[batch, None].float() / 10) + floor
        errors_db = (10 * torch.log10(noise / expected)).gather(1, numbers[batch, None])
        return functional.smooth_l1_loss(errors_db, torch.zeros_like(errors_db), beta=0.2)

    epochs = epochs or max(2, _STEPS // max(1, len(rows) // _BATCH))
    fit(
        network, loss_of, torch.arange(len(rows)), epochs, batch_size=_BATCH, learning_rate=_LEARNING_RATE,
        weight_decay=0.0, label="Fine-tuning",
    )  # fmt: skip


def _errors(
    network: Network, number: int, calibration: Calibration, examples: list[Example]
) -> dict[str, Any]:
    """Of the exported file, beside the default before training and with a calibration on the same captures."""
    readings_db = {
        "before": [each.before_db for each in examples],
        "calibration": [calibration.osnr_db(each.point.snr_db, 0.0)[0] for each in examples],
        "after": [
            network.output("osnr_db", each.histograms[0], each.sample_counts[0])[number] for each in examples
        ],
    }
    figures: dict[str, Any] = {"captures": len(examples)}
    for key, values_db in readings_db.items():
        errors_db = np.abs(np.array(values_db, float) - [each.point.osnr_db for each in examples]).clip(
            max=99
        )
        figures[key] = {
            "mean_error_db": round(errors_db.mean(), 3),
            "largest_error_db": round(errors_db.max(), 3),
        }
    return figures


def _facts(signal: Signal, examples: list[Example]) -> dict[str, Any]:
    spans = {key: [getattr(each.point, key) for each in examples] for key in ("osnr_db", "snr_db")}
    return {
        "conditions": asdict(signal.conditions),
        **{key: [round(min(values), 2), round(max(values), 2)] for key, values in spans.items()},
    }


def _file_names(parts: tuple[list[Example], ...]) -> list[str]:
    sources = dict.fromkeys(each.point.source or "" for examples in parts for each in examples)
    return [Path(source).name for source in sources]
