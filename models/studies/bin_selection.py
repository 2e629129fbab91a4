"""Choosing a histogram's bins with a binary swarm."""

import numpy as np
from scipy import linalg
from scipy.special import expit

from models.studies.swarm import Optimum, Rule, minimize

PARTICLES = 20
_NODES = 120
_RIDGE = 1e-3
_COST_PER_BIN = 0.002  # of the error


def bits_missed(rule: Rule, seed: int) -> float:
    """Of a hidden pattern of 100 bits, after 100 iterations: a problem of the same size with a known optimum."""
    rng = np.random.default_rng(seed)
    pattern, *start = rng.integers(2, size=(1 + PARTICLES, 100))
    return minimize(lambda bits: float(np.sum(bits != pattern)), np.array(start), rule, 100, rng).history[-1]


def select_bins(
    histograms: np.ndarray, osnr_db: np.ndarray, most: int, rule: Rule, iterations: int, seed: int
) -> Optimum:
    """At most ``most`` bins, as a mask.

    Training the DNN for every particle would take hours. A mask's cost is instead the leave-one-out error of a
    logsig network whose hidden layer is fixed and random, which least squares gives at once.
    """
    rng = np.random.default_rng(seed)
    inputs = np.sqrt(histograms.astype(float))
    inputs -= inputs.mean(axis=0)
    inputs /= np.sqrt(np.square(inputs).sum(axis=1).mean())
    weights, biases = rng.standard_normal((inputs.shape[1], _NODES)), rng.standard_normal(_NODES)
    targets = osnr_db - osnr_db.mean()

    def cost(mask: np.ndarray) -> float:
        if mask.sum() > most:
            return 100.0 + float(mask.sum())
        hidden = expit((inputs * mask) @ weights + biases)
        solved = linalg.solve(hidden.T @ hidden + _RIDGE * np.eye(_NODES), hidden.T, assume_a="pos")
        leverage = np.einsum("ij,ji->i", hidden, solved)
        errors_db = (hidden @ (solved @ targets) - targets) / (1 - leverage)
        return float(np.abs(errors_db).mean() * (1 + _COST_PER_BIN * mask.sum()))

    start = rng.permuted(np.tile(np.arange(inputs.shape[1]) < 0.9 * most, (PARTICLES, 1)), axis=1)
    return minimize(cost, start, rule, iterations, rng)
