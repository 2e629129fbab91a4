"""A user's own constellation."""

from typing import Any

import numpy as np

from analyzer.counting.reference import read_symbols
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.symbols import Symbols
from analyzer.errors import InputError
from analyzer.measure.likelihood import decision_variance, fit_points
from analyzer.measure.mixture import Fit
from analyzer.modulation import unit_power

MAX_POINTS = 1024
_ANGLES_RAD = np.linspace(0, 2 * np.pi, 180, endpoint=False)
_MOST_MISFIT_NATS = 0.1


def read_points(source: Any) -> np.ndarray:
    """From a file or an array: about their centre, and at unit power."""
    points = np.unique(read_symbols(source, "constellation"))
    if not 2 <= len(points) <= MAX_POINTS:
        raise InputError(f"a constellation has 2 to {MAX_POINTS} different points, not {len(points)}")
    return unit_power(points - points.mean())


def fit_custom(symbols: Symbols, points: np.ndarray, rival: Fit) -> tuple[Symbols, Fit]:
    """The symbols, turned as the points are, and their fit. ``rival`` is the likeliest of the known formats."""
    samples = symbols.corrected[:, :: max(1, symbols.corrected.shape[1] // 256) | 1]
    trials = []
    for candidate in (points, points.conj()):  # the wiring of I and Q may mirror it
        angles_rad = np.array([_best_angle_rad(row, candidate) for row in samples])
        spread = decision_variance((samples * np.exp(1j * angles_rad)[:, None]).ravel(), candidate)
        trials.append((spread * (1 if candidate is points else 1.05), angles_rad, candidate))
    _, angles_rad, points = min(trials, key=lambda trial: trial[0])
    symbols = symbols.turned(angles_rad)
    symbols = symbols.turned(np.array([_fine_angle_rad(row[:4096], points) for row in symbols.corrected]))
    fit, misfit_nats = fit_points(symbols.corrected, points)
    if (
        misfit_nats > _MOST_MISFIT_NATS
        or rival.log_likelihood - fit.log_likelihood > 0.02 * symbols.corrected.size
    ):
        raise Refusal("unknown_format", "format", "the signal does not have the constellation that was given")
    return symbols, fit


def _best_angle_rad(sample: np.ndarray, points: np.ndarray) -> float:
    return min(_ANGLES_RAD, key=lambda angle_rad: decision_variance(sample * np.exp(1j * angle_rad), points))


def _fine_angle_rad(row: np.ndarray, points: np.ndarray) -> float:
    steps_rad = np.linspace(-0.03, 0.03, 7)
    curve = np.polyfit(
        steps_rad, [decision_variance(row * np.exp(1j * each), points) for each in steps_rad], 2
    )
    return float(np.clip(-curve[1] / (2 * curve[0]), -0.03, 0.03)) if curve[0] > 0 else 0.0
