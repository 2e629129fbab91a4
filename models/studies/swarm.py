"""Particle swarms, by the IBPSO-DNN paper's equations. All of them minimize."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

#: The next positions, from the positions, their velocities and a generator.
Move = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Rule:
    """How particles move, with equation 1's inertia weight and learning factors, and equation 3's limit."""

    move: Move
    inertia: float
    learning: float
    max_velocity: float


@dataclass(frozen=True)
class Optimum:
    """The best position found, and the best cost at the start and after each iteration."""

    position: np.ndarray
    history: list[float]


def _glide(positions: np.ndarray, velocities: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Equation 2."""
    return positions + velocities


def _redraw(positions: np.ndarray, velocities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Equations 4 and 5: the velocity sets the chance of a one, so a bit at rest is a coin toss."""
    return (rng.random(positions.shape) <= expit(velocities)).astype(positions.dtype)


def _nudge(positions: np.ndarray, velocities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Equations 6 to 8: the speed sets the chance of following the velocity's sign, so a bit at rest stays."""
    follows = rng.random(positions.shape) < np.abs(2 * expit(velocities) - 1)
    return np.where(follows, velocities > 0, positions).astype(positions.dtype)


# The paper gives no constants. PSO has the usual constriction values, and the binary swarms share theirs:
# with less inertia, both end further from known optima.
PSO = Rule(_glide, inertia=0.7298, learning=1.49618, max_velocity=0.2)
BPSO = Rule(_redraw, inertia=1.0, learning=2.0, max_velocity=4.0)
IBPSO = Rule(_nudge, inertia=1.0, learning=2.0, max_velocity=4.0)


def minimize(
    cost: Callable[[np.ndarray], float], start: np.ndarray, rule: Rule, iterations: int, rng: np.random.Generator
) -> Optimum:  # fmt: skip
    """``start`` holds a position for each particle; for the binary swarms, of zeros and ones."""
    positions = start.astype(np.float32)
    velocities = rule.max_velocity * (2 * rng.random(positions.shape, np.float32) - 1)
    own_best, own_costs = positions.copy(), np.array([cost(each) for each in positions])
    history = [float(own_costs.min())]
    for _ in range(iterations):
        pulls = rule.learning * rng.random((2, *positions.shape), np.float32)
        velocities = (
            rule.inertia * velocities
            + pulls[0] * (own_best - positions)
            + pulls[1] * (own_best[own_costs.argmin()] - positions)
        ).clip(-rule.max_velocity, rule.max_velocity)
        positions = rule.move(positions, velocities, rng)
        costs = np.array([cost(each) for each in positions])
        better = costs < own_costs
        own_best[better], own_costs[better] = positions[better], costs[better]
        history.append(float(own_costs.min()))
    return Optimum(own_best[own_costs.argmin()], history)
