"""The IBPSO-DNN paper's network, trained by gradient descent, by a particle swarm, or by one and then the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from models.studies.swarm import PSO, minimize
from models.training.fitting import begin, fit

PARTICLES = 30
_MIDDLE_DB, _SPREAD_DB = 20.0, 10.0


@dataclass(frozen=True)
class Recipe:
    """A network and its training. ``bins`` are those that it sees; without them, it sees all."""

    widths: tuple[int, ...]
    epochs: int
    swarm_iterations: int = 0
    bins: tuple[int, ...] | None = None


class PaperDnn(nn.Module):
    """Logsig hidden layers and one linear output, the OSNR.

    Its inputs are the square roots of the counts, which makes their noise even, less their training mean.
    """

    bins: Tensor
    centre: Tensor

    def __init__(self, recipe: Recipe, histograms: Tensor) -> None:
        super().__init__()
        self.register_buffer("bins", torch.tensor(recipe.bins or range(histograms.shape[1])))
        self.register_buffer("centre", histograms[:, self.bins].sqrt().mean(0))
        sizes = (len(self.bins), *recipe.widths, 1)
        layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.Sigmoid())]
        self.layers = nn.Sequential(*layers[:-1])

    def features(self, histograms: Tensor) -> Tensor:
        return histograms.index_select(1, self.bins).sqrt() - self.centre

    def forward(self, histograms: Tensor) -> Tensor:
        return _MIDDLE_DB + _SPREAD_DB * self.layers(self.features(histograms))

    @torch.no_grad()
    def estimate_db(self, histograms: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(histograms))[:, 0].numpy()


class SideBySide(nn.Module):
    """One network for each signal, as one file."""

    def __init__(self, networks: Sequence[PaperDnn]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, view: Tensor, symbol_count: Tensor) -> Tensor:
        return torch.cat([network(view) for network in self.networks], 1)


def train_dnn(recipe: Recipe, histograms: np.ndarray, osnr_db: np.ndarray, seed: int) -> PaperDnn:
    """By mean square error. The swarm, if any, goes first and searches all weights and biases."""
    begin(seed)
    network = PaperDnn(recipe, torch.from_numpy(histograms))
    features = network.features(torch.from_numpy(histograms))
    targets = torch.from_numpy((osnr_db[:, None] - _MIDDLE_DB) / _SPREAD_DB).float()

    def loss_of(batch: Tensor | slice) -> Tensor:
        return functional.mse_loss(network.layers(features[batch]), targets[batch])

    @torch.no_grad()
    def cost(position: np.ndarray) -> float:
        vector_to_parameters(torch.tensor(position), network.parameters())
        return float(loss_of(slice(None)))

    if recipe.swarm_iterations:
        rng = np.random.default_rng(seed)
        start = rng.uniform(-0.3, 0.3, (PARTICLES, len(parameters_to_vector(network.parameters()))))
        cost(minimize(cost, start, PSO, recipe.swarm_iterations, rng).position)
    if recipe.epochs:
        examples = torch.arange(len(features))
        fit(network, loss_of, examples, recipe.epochs, batch_size=64, learning_rate=0.02, weight_decay=0.01)
    return network
