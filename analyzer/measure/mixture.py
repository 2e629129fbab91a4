"""Maximum-likelihood fit of one constellation to counted symbols.

Each point is a Gaussian cluster, drawn out along its circle by phase noise. No symbol is ever decided, so
wrong decisions cannot flatter the SNR, and additive noise is told apart from the lasers'. The modulator's
compression moves the points, and shaping makes the outer ones rarer.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from analyzer.dsp.kernel import Real, kernel, scratch
from analyzer.modulation import maxwell_boltzmann

GAIN, VARIANCE, PHASE, COMPRESSION, SHAPING = range(5)
_NOT_PHASE = np.arange(5) != PHASE
_FORMLESS_VARIANCE = 0.1  # under an SNR of 6 dB, compression is lost in the noise
_SIGNIFICANT = 4.0
_MAX_DISTORTION = 0.015  # more would let one format pass for another


@dataclass(frozen=True)
class Cells:
    """Occupied cells of a grid: their centres, counts and width."""

    centres: np.ndarray
    counts: Real
    width: float


@dataclass(frozen=True)
class Fit:
    """Powers are relative to the signal's.

    Attributes
    ----------
    turned
        The symbols fit after an eighth of a turn.
    log_likelihood
        In nats, over all symbols, less a charge for each parameter that not all formats have.
    additive_noise, phase_noise, distortion
        The parts of the error; the last is from compression.
    additive_noise_std
        The statistical scatter of ``additive_noise``.
    signal_power
        As a share of the symbols' power.
    points, probabilities
        The ideal constellation, at unit power.
    compression_db
        How much less gain a rail's outermost level gets than a small one would.
    """

    format: str
    turned: bool
    log_likelihood: float
    additive_noise: float
    phase_noise: float
    distortion: float
    additive_noise_std: float
    signal_power: float
    points: np.ndarray
    probabilities: Real
    compression_db: float
    values: Real


class Fitter:
    """Ascent with the scores' covariance as curvature (Berndt, Hall, Hall and Hausman, 1974)."""

    def __init__(self, name: str, points: np.ndarray, turned: bool, cells: Cells, values: Real) -> None:
        self.name, self._points, self._turned, self._cells = name, points, turned, cells
        self._cubes, self._linear, most = _compressions(points.tobytes())
        self._cell_variance = cells.width**2 / 12
        self._low, self._high = np.array([[0.1, 0, 0, -most, 0], [5, 1, 0.05, most, 12]])
        self._values, self._free = values, values != 0
        self._free[PHASE] = True
        self._signal = cells, points, self._cubes
        self._nats, self._score, self._information = _evaluate(*self._signal, values)

    @property
    def log_likelihood(self) -> float:
        return self._nats - _SIGNIFICANT**2 / 2 * (int(self._free[COMPRESSION]) + int(self._free[SHAPING]))

    def climb(self, steps: int) -> None:
        for _ in range(steps):
            step = _covariance(self._information, self._free) @ self._score
            if self._values[PHASE] == 0 and step[PHASE] < 0:
                step = _covariance(self._information, self._free & _NOT_PHASE) @ self._score
            if step @ self._score < 0.02:
                return
            self._low[VARIANCE] = max(self._values[VARIANCE] / 3, self._cell_variance + 1e-7)
            for length in (1.0, 0.4, 0.1):
                values = np.minimum(np.maximum(self._values + length * step, self._low), self._high)
                trial = _evaluate(*self._signal, values)
                if trial[0] > self._nats:
                    self._values, (self._nats, self._score, self._information) = values, trial
                    break
            else:
                return

    def try_compression(self, always: bool = False) -> None:
        """A score test, since a parameter that is not needed only adds scatter."""
        if self._values[VARIANCE] > _FORMLESS_VARIANCE and not always:
            return
        if not self._free[COMPRESSION]:
            self._free[COMPRESSION] = True
            row = _covariance(self._information, self._free)[COMPRESSION]
            self._free[COMPRESSION] = always or (row @ self._score) ** 2 > _SIGNIFICANT**2 * row[COMPRESSION]
        self.climb(30)

    def result(self) -> Fit:
        gain, variance, phase, compression, shaping = self._values.tolist()
        points, probabilities = self._points, maxwell_boltzmann(self._points, shaping)
        point_power = probabilities @ np.abs(points) ** 2
        centres = gain * points + compression * self._cubes
        centre_power = probabilities @ np.abs(centres) ** 2
        linear_power = np.vdot(probabilities * points, centres).real ** 2 / point_power
        # Phase noise draws a cluster's centre inward.
        signal = centre_power * (1 + phase)
        additive = 2 * max(variance - self._cell_variance, 1e-7)
        scatter = 2 * math.sqrt(max(_covariance(self._information, self._free)[VARIANCE, VARIANCE], 0))
        # Stray symbols inflate the scores' covariance; no fit beats knowing the symbols.
        scatter = max(scatter, additive / math.sqrt(self._cells.counts.sum()))
        droop = 1 + compression * points.real.max() ** 2 / max(gain - compression * self._linear, 1e-3)
        return Fit(
            format=self.name,
            turned=self._turned,
            log_likelihood=self.log_likelihood,
            additive_noise=additive / signal,
            phase_noise=float(phase),
            distortion=max(1 - linear_power / centre_power, 0.0),
            additive_noise_std=scatter / signal,
            signal_power=signal,
            points=points / math.sqrt(point_power),
            probabilities=probabilities,
            compression_db=-20 * math.log10(max(droop, 1e-3)),
            values=self._values,
        )


@lru_cache(maxsize=32)
def _compressions(points_bytes: bytes) -> tuple[np.ndarray, float, float]:
    """How compression moves each point beyond a change of gain, that change, and the most that is allowed."""
    points = np.frombuffer(points_bytes, complex)
    cubes = points.real**3 + 1j * points.imag**3
    linear = float(np.vdot(points, cubes).real) / len(points)
    cubes -= linear * points
    return cubes, linear, math.sqrt(_MAX_DISTORTION * len(points) / (np.vdot(cubes, cubes).real + 1e-9))


def _covariance(information: Real, free: np.ndarray) -> Real:
    """The inverse over the free parameters; zero elsewhere."""
    result = np.empty((5, 5))
    _invert(information, free, result)
    return result


@kernel
def _invert(information: Real, free: np.ndarray, result: Real) -> None:
    """By Gauss and Jordan, in a tenth of the time that a call to LAPACK takes."""
    for a in range(5):
        for b in range(5):
            result[a, b] = free[a] * free[b] * (information[a, b] * (1 + 1e-9 * (a == b)) + 1e-3 * (a == b))
    for pivot in range(5):
        if free[pivot]:
            scale, result[pivot, pivot] = 1 / result[pivot, pivot], 1
            for b in range(5):
                result[pivot, b] *= scale
            for a in range(5):
                if a != pivot:
                    share, result[a, pivot] = result[a, pivot], 0
                    for b in range(5):
                        result[a, b] -= share * result[pivot, b]


def _evaluate(cells: Cells, points: np.ndarray, cubes: np.ndarray, values: Real) -> tuple[float, Real, Real]:
    """The log-likelihood, its gradient, and the gradients' covariance."""
    score, information = np.zeros(5), np.zeros((5, 5))
    return (
        _sum_scores(cells.centres, cells.counts, points, cubes, values, score, information),
        score,
        information,
    )


@kernel
def _sum_scores(
    cells: np.ndarray,
    counts: Real,
    points: np.ndarray,
    cubes: np.ndarray,
    values: Real,
    score: Real,
    information: Real,
) -> float:
    variance, phase = values[VARIANCE], values[PHASE]
    # Cells may cover only a sector, and points far from it can be left out.
    left = bottom = beyond = 1e9
    for cell in cells:
        left, bottom, beyond = (
            min(left, cell.real),
            min(bottom, cell.imag),
            min(beyond, cell.real - cell.imag),
        )
    reach = 0.35 + 4 * math.sqrt(variance + phase)
    outward, by_gain, by_compression = scratch(np.complex128), scratch(np.complex128), scratch(np.complex128)
    radii, across, heights = scratch(np.float64), scratch(np.float64), scratch(np.float64)
    energies, exponents, gradient = scratch(np.float64), scratch(np.float64), scratch(np.float64)
    close = scratch(np.int64)
    near, mass, energy = 0, 0.0, 0.0
    for p in range(len(points)):
        squared = points[p].real ** 2 + points[p].imag ** 2
        mass += math.exp(-values[SHAPING] * squared)
        energy += squared * math.exp(-values[SHAPING] * squared)
        centre = values[GAIN] * points[p] + values[COMPRESSION] * cubes[p]
        is_near = centre.real > left - reach and centre.imag > bottom - reach
        if len(points) <= 8 or (is_near and centre.real - centre.imag > beyond - 1.4 * reach):
            radii[near] = math.sqrt((centre.real + 1e-9) ** 2 + centre.imag**2)
            outward[near] = complex((centre.real + 1e-9) / radii[near], -centre.imag / radii[near])
            by_gain[near], by_compression[near] = points[p] * outward[near], cubes[p] * outward[near]
            across[near] = 1 / (variance + phase * radii[near] ** 2)
            heights[near] = 0.5 * math.log(across[near] / variance) - values[SHAPING] * squared
            energies[near] = squared
            near += 1
    total = 0.0
    for c in range(len(cells)):
        top = -1e30
        for p in range(near):
            local = cells[c] * outward[p]
            exponents[p] = heights[p] - 0.5 * (
                (local.real - radii[p]) ** 2 / variance + local.imag**2 * across[p]
            )
            top = max(top, exponents[p])
        count = 0
        for p in range(near):
            close[count] = p
            count += exponents[p] > top - 10
        shares = on_gain = on_variance = on_phase = on_compression = on_shaping = 0.0
        while count:
            count -= 1
            p = close[count]
            share, local = math.exp(exponents[p] - top), cells[c] * outward[p]
            radial, tangential = (local.real - radii[p]) / variance, local.imag * across[p]
            widening = 0.5 * (tangential * tangential - across[p])
            outwards = radial + 2 * phase * radii[p] * widening
            sideways = (tangential * local.real - radial * local.imag) / radii[p]
            shares += share
            on_gain += share * (outwards * by_gain[p].real + sideways * by_gain[p].imag)
            on_compression += share * (outwards * by_compression[p].real + sideways * by_compression[p].imag)
            on_variance += share * (0.5 * (radial * radial - 1 / variance) + widening)
            on_phase += share * widening * radii[p] * radii[p]
            on_shaping += share * (energy / mass - energies[p])
        gradient[GAIN], gradient[VARIANCE], gradient[PHASE] = on_gain, on_variance, on_phase
        gradient[COMPRESSION], gradient[SHAPING] = on_compression, on_shaping
        total += counts[c] * (top + math.log(shares / (2 * math.pi * mass)))
        for a in range(5):
            score[a] += counts[c] * gradient[a] / shares
            for b in range(5):
                information[a, b] += counts[c] * gradient[a] * gradient[b] / shares**2
    return total
