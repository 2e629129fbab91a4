"""Maximum-likelihood fit of one constellation to counted symbols.

Each point is a Gaussian cluster, drawn out along its circle by phase noise. No symbol is ever decided, so
wrong decisions cannot flatter the SNR, and additive noise is told apart from the lasers'. The modulator's
compression moves the points, and shaping makes the outer ones rarer.
"""

import math
from dataclasses import dataclass

import numpy as np

from analyzer.dsp.kernel import Real, kernel
from analyzer.modulation import maxwell_boltzmann

GAIN, VARIANCE, PHASE, COMPRESSION, SHAPING = range(5)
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
        cubes = points.real**3 + 1j * points.imag**3
        self._linear = np.vdot(points, cubes).real / len(points)
        self._cubes = cubes - self._linear * points
        self._most = math.sqrt(
            _MAX_DISTORTION * len(points) / (np.vdot(self._cubes, self._cubes).real + 1e-9)
        )
        self._cell_variance = cells.width**2 / 12
        self._free = [GAIN, VARIANCE, PHASE] + [each for each in (COMPRESSION, SHAPING) if values[each]]
        self._values = values
        self.log_likelihood, self._score, self._information = self._evaluate(values)

    def _evaluate(self, values: Real) -> tuple[float, Real, Real]:
        score, information = np.zeros(5), np.zeros((5, 5))
        total = _evaluate(
            self._cells.centres, self._cells.counts, self._points, self._cubes, values, score, information
        )
        return total - _SIGNIFICANT**2 / 2 * (len(self._free) - 3), score, information

    def _covariance(self, free: list[int]) -> Real:
        information = self._information[free][:, free]
        return np.linalg.inv(information + np.diag(1e-3 + 1e-9 * information.diagonal()))

    def climb(self, steps: int) -> None:
        for _ in range(steps):
            free = self._free
            step = self._covariance(free) @ self._score[free]
            if self._values[PHASE] == 0 and step[PHASE] < 0:
                free = [each for each in free if each != PHASE]
                step = self._covariance(free) @ self._score[free]
            if step @ self._score[free] < 0.02:
                return
            least = max(self._values[VARIANCE] / 3, self._cell_variance + 1e-7)
            low, high = np.array([[0.1, least, 0, -self._most, 0], [5, 1, 0.05, self._most, 12]])
            for length in (1, 0.4, 0.1):
                values = self._values.copy()
                values[free] += length * step
                trial = self._evaluate(values := np.minimum(np.maximum(values, low), high))
                if trial[0] > self.log_likelihood:
                    self._values, (self.log_likelihood, self._score, self._information) = values, trial
                    break
            else:
                return

    def try_compression(self, always: bool = False) -> None:
        """A score test, since a parameter that is not needed only adds scatter."""
        if COMPRESSION not in self._free:
            every = [*self._free, COMPRESSION]
            covariance = self._covariance(every)
            if always or (covariance @ self._score[every])[-1] ** 2 > _SIGNIFICANT**2 * covariance[-1, -1]:
                self._free = every
                self.log_likelihood -= _SIGNIFICANT**2 / 2
        self.climb(30)

    def result(self) -> Fit:
        gain, variance, phase, compression, shaping = self._values
        points, probabilities = self._points, maxwell_boltzmann(self._points, shaping)
        point_power = probabilities @ np.abs(points) ** 2
        centres = gain * points + compression * self._cubes
        centre_power = probabilities @ np.abs(centres) ** 2
        linear_power = np.vdot(probabilities * points, centres).real ** 2 / point_power
        # Phase noise draws a cluster's centre inward.
        signal = centre_power * (1 + phase)
        additive = 2 * max(variance - self._cell_variance, 1e-7)
        scatter = 2 * math.sqrt(max(self._covariance(self._free)[VARIANCE, VARIANCE], 0))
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


@kernel
def _evaluate(
    cells: np.ndarray,
    counts: Real,
    points: np.ndarray,
    cubes: np.ndarray,
    values: Real,
    score: Real,
    information: Real,
) -> float:
    """The log-likelihood; its gradient and the gradients' covariance are added to the last two arguments."""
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
    centres = np.empty(len(points), np.complex128)
    outward, by_gain, by_compression = np.empty_like(centres), np.empty_like(centres), np.empty_like(centres)
    radii, across, heights, energies = np.empty((4, len(points)))
    near, mass, energy = 0, 0.0, 0.0
    for p in range(len(points)):
        squared = points[p].real ** 2 + points[p].imag ** 2
        mass += math.exp(-values[SHAPING] * squared)
        energy += squared * math.exp(-values[SHAPING] * squared)
        centre = values[GAIN] * points[p] + values[COMPRESSION] * cubes[p]
        is_near = centre.real > left - reach and centre.imag > bottom - reach
        if len(points) <= 8 or (is_near and centre.real - centre.imag > beyond - 1.4 * reach):
            radii[near] = abs(centre) + 1e-9
            outward[near] = centre.conjugate() / radii[near] if radii[near] > 1e-8 else 1
            by_gain[near], by_compression[near] = points[p] * outward[near], cubes[p] * outward[near]
            across[near] = 1 / (variance + phase * radii[near] ** 2)
            heights[near] = 0.5 * math.log(across[near] / variance) - values[SHAPING] * squared
            energies[near] = squared
            near += 1
    exponents, gradient = np.empty(near), np.empty(5)
    total = 0.0
    for c in range(len(cells)):
        top = -1e30
        for p in range(near):
            local = cells[c] * outward[p]
            exponents[p] = heights[p] - 0.5 * (
                (local.real - radii[p]) ** 2 / variance + local.imag**2 * across[p]
            )
            top = max(top, exponents[p])
        shares = 0.0
        gradient[:] = 0
        for p in range(near):
            if exponents[p] > top - 10:
                share = math.exp(exponents[p] - top)
                local = cells[c] * outward[p]
                radial, tangential = (local.real - radii[p]) / variance, local.imag * across[p]
                widening = 0.5 * (tangential**2 - across[p])
                outwards = radial + 2 * phase * radii[p] * widening
                sideways = (tangential * local.real - radial * local.imag) / radii[p]
                shares += share
                gradient[GAIN] += share * (outwards * by_gain[p].real + sideways * by_gain[p].imag)
                gradient[COMPRESSION] += share * (
                    outwards * by_compression[p].real + sideways * by_compression[p].imag
                )
                gradient[VARIANCE] += share * (0.5 * (radial**2 - 1 / variance) + widening)
                gradient[PHASE] += share * widening * radii[p] ** 2
                gradient[SHAPING] += share * (energy / mass - energies[p])
        total += counts[c] * (top + math.log(shares / (2 * math.pi * mass)))
        for a in range(5):
            score[a] += counts[c] * gradient[a] / shares
            for b in range(5):
                information[a, b] += counts[c] * gradient[a] * gradient[b] / shares**2
    return total
