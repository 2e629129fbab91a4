"""The one way in which every network here is fitted, exported to ONNX and given its card."""

import hashlib
import json
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn

from analyzer.inference import CARD_FORMAT_VERSION, Network


def begin(seed: int) -> None:
    """Call before a network is made, so that its weights and batches repeat."""
    torch.set_num_threads(1)  # a second thread gains little, and stalls when the machine is busy
    torch.manual_seed(seed)


def fit(
    network: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: Tensor,
    epochs: int,
    *,
    batch_size: int = 128,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.05,
    label: str | None = None,
    after_epoch: Callable[[], None] | None = None,
) -> None:
    """AdamW over one cycle of the learning rate. ``loss_of`` takes a batch of ``examples``, which are indices.

    With a ``label`` there is a progress bar.
    """
    batch_size = min(batch_size, len(examples))
    batches = len(examples) // batch_size
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, learning_rate, total_steps=max(epochs * batches, 20), pct_start=0.1, final_div_factor=100
    )
    for _ in track(range(epochs), label) if label else range(epochs):
        network.train()
        for batch in examples[torch.randperm(len(examples))][: batches * batch_size].split(batch_size):
            optimizer.zero_grad()
            loss_of(batch).backward()
            optimizer.step()
            schedule.step()
        network.eval()
        if after_epoch is not None:
            after_epoch()


def publish(
    network: nn.Module,
    view: np.ndarray,
    outputs: Sequence[str],
    path: Path,
    facts: dict[str, Any],
    figures: Callable[[Path], Any],
) -> dict[str, Any]:
    """Write the ONNX file and its card, and return the card. ``view`` is an example of the input.

    ``figures`` measures the exported file on held-out data. What ``path`` held stays until that has ended.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with warnings.catch_warnings():
            # The newer exporter needs more packages, and writes this machine's paths into the file.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                network.eval(),
                (torch.from_numpy(view[None]).float(), torch.ones(1)),
                draft,
                input_names=["view", "symbol_count"],
                output_names=list(outputs),
                dynamo=False,
            )
        card = {
            "format_version": CARD_FORMAT_VERSION,
            "sha256": hashlib.sha256(draft.read_bytes()).hexdigest(),
            "parameters": sum(each.numel() for each in network.parameters()),
            **facts,
        }
        card_draft = draft.with_suffix(".json")
        card_draft.write_text(json.dumps(card), encoding="utf-8")
        card["held_out"] = figures(draft)
        card_draft.write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")
        draft.replace(path)
        card_draft.replace(path.with_suffix(".json"))
    return card


def load_weights(network: nn.Module, exported: Network) -> None:
    """From an ONNX file in which export folded no layers together, so that their names still hold."""
    import onnx

    stored = onnx.load_model_from_string(exported.weights).graph.initializer
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored}
    for name, parameter in network.named_parameters():
        parameter.data = weights[name]  # with the file's shapes: it may know other formats than the code
