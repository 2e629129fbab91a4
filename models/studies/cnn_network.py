"""The CNN paper's network, and its training."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch.optim.swa_utils import update_bn

from analyzer.paper_views import PAPER_GREY_SIZE
from models.studies.captures import Data
from models.studies.cnn_data import FORMATS, OSNR_STEPS
from models.training.fitting import begin, fit

_KERNEL = 5


class PaperCnn(nn.Module):
    """Two stages of 5 x 5 kernels, sigmoid and max pooling, then 22 sigmoid nodes: 6 formats and 16 OSNRs.

    While it trains, each convolution's output is normalized over the batch, which keeps the sigmoids out of
    saturation. `finish` folds that into the kernels, and leaves exactly the paper's layers.
    """

    def __init__(self, size: int = PAPER_GREY_SIZE, widths: tuple[int, int] = (6, 12), pool: int = 2) -> None:
        super().__init__()
        self.pool = pool
        self.convolutions = nn.ModuleList(
            nn.Sequential(nn.Conv2d(inputs, outputs, _KERNEL), nn.BatchNorm2d(outputs))
            for inputs, outputs in ((1, widths[0]), widths)
        )
        for _ in widths:
            size = (size - _KERNEL + 1) // pool
        self.output = nn.Linear(widths[1] * size**2, len(FORMATS) + OSNR_STEPS)

    def logits(self, view: Tensor) -> Tensor:
        maps = view[:, None] / 255
        for convolution in self.convolutions:
            # A sigmoid keeps the order of values, so pooling first gives the same for a quarter of the work.
            maps = functional.max_pool2d(convolution(maps), self.pool).sigmoid()
        return self.output(maps.flatten(1))

    def feature_maps(self, view: Tensor) -> list[Tensor]:
        """After the first convolution, the first pooling, the second convolution and the second pooling."""
        stages = [view[:, None] / 255]
        for convolution in self.convolutions:
            stages.append(convolution(stages[-1]).sigmoid())
            stages.append(functional.max_pool2d(stages[-1], self.pool))
        return stages[1:]

    def forward(self, view: Tensor, symbol_count: Tensor | None = None) -> tuple[Tensor, Tensor]:
        logits = self.logits(view)
        return logits.sigmoid(), logits

    def finish(self) -> None:
        self.convolutions = nn.ModuleList(fuse_conv_bn_eval(*pair) for pair in self.convolutions)  # type: ignore[misc]


def train_cnn(
    data: Data,
    epochs: int,
    seed: int,
    after_epoch: Callable[[PaperCnn], None] | None = None,
    label: str | None = None,
    widths: tuple[int, int] = (6, 12),
    pool: int = 2,
) -> PaperCnn:
    """On pictures from `by_picture`. ``after_epoch`` only watches: the network returned is the last epoch's."""
    begin(seed)
    network = PaperCnn(data["view"].shape[1], widths, pool).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    views, formats, steps = (torch.from_numpy(data[key]) for key in ("view", "format", "step"))

    def loss_of(batch: Tensor) -> Tensor:
        format_logits, step_logits = network.logits(views[batch]).split([len(FORMATS), OSNR_STEPS], 1)
        return functional.cross_entropy(format_logits, formats[batch]) + functional.cross_entropy(
            step_logits, steps[batch]
        )

    # The running statistics of the normalization lag behind the weights, so they are taken afresh.
    batches = views[torch.randperm(len(views))].split(800)

    def watch() -> None:
        if after_epoch is not None:
            update_bn(batches[:1], network)
            after_epoch(network)

    fit(
        network, loss_of, torch.arange(len(views)), epochs, batch_size=64, learning_rate=0.02, weight_decay=0.0,
        label=label, after_epoch=watch,
    )  # fmt: skip
    update_bn(batches, network)
    network.finish()
    return network


@torch.no_grad()
def classify(network: PaperCnn, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's format number and OSNR step."""
    return decided(torch.cat([network.logits(part) for part in torch.from_numpy(views).split(128)]).numpy())


def decided(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return logits[:, : len(FORMATS)].argmax(1), logits[:, len(FORMATS) :].argmax(1)
