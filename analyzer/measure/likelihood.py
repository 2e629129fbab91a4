"""Maximum-likelihood fit of each format to the symbols.

Each point is a Gaussian cluster, drawn out along its circle by phase noise. No symbol is ever decided, so
wrong decisions cannot flatter the SNR, and additive noise is told apart from the lasers'. The modulator's
compression moves the points, where the symbols clearly show it. All formats are alike under quarter turns and
mirroring, so the symbols are counted in cells of one octant, which makes the fit's cost independent of their
number.
"""

import math
from dataclasses import dataclass

import numpy as np

from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.modulation import CONSTELLATIONS

_GAIN, _VARIANCE, _PHASE, _COMPRESSION = range(4)
_CELLS = 384
_EIGHTH_TURN = np.exp(0.25j * np.pi)
_HOPELESS_NATS = 0.1  # a symbol
_SIGNIFICANT = 4.0
_MAX_DISTORTION = 0.015  # more would let one format pass for another


@dataclass(frozen=True)
class Fit:
    """Powers are relative to the signal's.

    Attributes
    ----------
    turned
        The symbols fit after an eighth of a turn.
    log_likelihood
        In nats, over all symbols.
    additive_noise, phase_noise, distortion
        The parts of the error; the last is from compression.
    additive_noise_std
        The statistical scatter of ``additive_noise``.
    signal_power
        As a share of the symbols' power.
    """

    format: str
    turned: bool
    log_likelihood: float
    additive_noise: float
    phase_noise: float
    distortion: float
    additive_noise_std: float
    signal_power: float


def fit_formats(symbols: Complex) -> dict[str, Fit]:
    """Each format's best fit to upright symbols of unit power. Hopeless fits are left unfinished."""
    flat = np.ascontiguousarray(symbols).ravel()
    sample = flat[:: max(1, len(flat) // 400)].astype(complex)
    spreads = {
        (name, turned): _decision_variance(sample * _EIGHTH_TURN**turned, points) + 1e-7
        for name, points in list(CONSTELLATIONS.items())[:6]
        for turned in (False, True)
    }
    cell = max(0.6 * math.sqrt(min(spreads.values())), 2.4 / _CELLS)
    counts = np.zeros((min(_CELLS, int(3 / cell) + 1),) * 2)
    _count_octant(flat, 1 / cell, counts)
    rows, columns = np.nonzero(counts)
    cells = (columns + 0.5 + 1j * (rows + 0.5)) * cell
    fitters = [
        _Fitter(
            name,
            turned,
            cells.conj() * _EIGHTH_TURN if turned else cells,
            counts[rows, columns],
            cell,
            spread,
        )
        for (name, turned), spread in spreads.items()
    ]
    for slack_nats, steps in ((0.5, 2), (_HOPELESS_NATS, 3), (0.02, 30)):
        leader = max(fitter.log_likelihood for fitter in fitters)
        for fitter in fitters:
            if fitter.log_likelihood > leader - slack_nats * len(flat):
                fitter.climb(steps)
    leader = max(fitter.log_likelihood for fitter in fitters)
    for fitter in fitters:
        if fitter.log_likelihood > leader - _HOPELESS_NATS * len(flat):
            fitter.try_compression()
    ranked = sorted(fitters, key=lambda fitter: fitter.log_likelihood)
    return {fitter.name: fitter.result() for fitter in ranked}


class _Fitter:
    """Ascent with the scores' covariance as curvature (Berndt, Hall, Hall and Hausman, 1974)."""

    def __init__(
        self, name: str, turned: bool, cells: np.ndarray, counts: Real, cell: float, spread: float
    ) -> None:
        self.name, self._turned, self._cells, self._counts = name, turned, cells, counts
        self._points = CONSTELLATIONS[name]
        self._cubes = self._points.real**3 + 1j * self._points.imag**3
        self._cubes -= self._points * np.vdot(self._points, self._cubes).real / len(self._points)
        self._cube_power = float(np.mean(np.abs(self._cubes) ** 2))
        self._most = math.sqrt(_MAX_DISTORTION / (self._cube_power + 1e-9))
        self._cell_variance = cell**2 / 12
        self._free = [_GAIN, _VARIANCE, _PHASE]
        variance = min(spread + self._cell_variance, 0.4)
        self._values = np.array([math.sqrt(1 - 2 * variance), variance, 0.0, 0.0])
        self.log_likelihood, self._score, self._information = self._evaluate(self._values)

    def _evaluate(self, values: Real) -> tuple[float, Real, Real]:
        score, information = np.zeros(4), np.zeros((4, 4))
        total = _evaluate(self._cells, self._counts, self._points, self._cubes, values, score, information)
        return total - _SIGNIFICANT**2 / 2 * (_COMPRESSION in self._free), score, information

    def _covariance(self, free: list[int]) -> Real:
        information = self._information[free][:, free]
        return np.linalg.inv(information + 1e-3 * np.eye(len(free)))

    def climb(self, steps: int) -> None:
        for _ in range(steps):
            free = self._free
            step = self._covariance(free) @ self._score[free]
            if self._values[_PHASE] == 0 and step[_PHASE] < 0:
                free = [each for each in free if each != _PHASE]
                step = self._covariance(free) @ self._score[free]
            if step @ self._score[free] < 0.01:
                return
            for length in (1, 0.4, 0.1):
                values = self._values.copy()
                values[free] += length * step
                values[_VARIANCE] = max(
                    values[_VARIANCE], self._values[_VARIANCE] / 3, self._cell_variance + 1e-7
                )
                values[_PHASE] = min(max(values[_PHASE], 0), 0.05)
                values[_COMPRESSION] = min(max(values[_COMPRESSION], -self._most), self._most)
                trial = self._evaluate(values)
                if trial[0] > self.log_likelihood:
                    self._values, (self.log_likelihood, self._score, self._information) = values, trial
                    break
            else:
                return

    def try_compression(self) -> None:
        """A score test, since a parameter that is not needed only adds scatter."""
        every = [*self._free, _COMPRESSION]
        covariance = self._covariance(every)
        if (covariance @ self._score)[-1] ** 2 > _SIGNIFICANT**2 * covariance[-1, -1]:
            self._free = every
            self.log_likelihood -= _SIGNIFICANT**2 / 2
            self.climb(30)

    def result(self) -> Fit:
        gain, variance, phase, compression = self._values
        distortion = compression**2 * self._cube_power
        # Phase noise draws a cluster's centre inward.
        signal = (gain**2 + distortion) * (1 + phase)
        additive = 2 * max(variance - self._cell_variance, 1e-7)
        scatter = 2 * math.sqrt(max(self._covariance(self._free)[_VARIANCE, _VARIANCE], 0))
        # Stray symbols inflate the scores' covariance; no fit beats knowing the symbols.
        scatter = max(scatter, additive / math.sqrt(self._counts.sum()))
        return Fit(
            self.name, self._turned, self.log_likelihood, additive / signal, float(phase), distortion / signal,
            scatter / signal, signal,
        )  # fmt: skip


@kernel
def _decision_variance(symbols: np.ndarray, points: np.ndarray) -> float:
    total = 0.0
    for symbol in symbols:
        nearest = 1e9
        for point in points:
            nearest = min(nearest, (symbol.real - point.real) ** 2 + (symbol.imag - point.imag) ** 2)
        total += nearest
    return total / (2 * len(symbols))


@kernel
def _count_octant(symbols: Complex, cells_per_unit: float, counts: Real) -> None:
    last = len(counts) - 1
    for symbol in symbols:
        i, q = (
            min(int(abs(symbol.real) * cells_per_unit), last),
            min(int(abs(symbol.imag) * cells_per_unit), last),
        )
        counts[np.uint64(min(i, q)), np.uint64(max(i, q))] += 1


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
    variance, phase = values[_VARIANCE], values[_PHASE]
    centres = values[_GAIN] * points + values[_COMPRESSION] * cubes
    radii = np.abs(centres) + 1e-9
    outward = centres.conj() / radii
    across = 1 / (variance + phase * radii**2)
    heights = 0.5 * np.log(across / variance)
    by_gain, by_compression = points * outward, cubes * outward
    exponents, gradient = np.empty(len(points)), np.empty(4)
    total = 0.0
    for c in range(len(cells)):
        top = -1e30
        for p in range(len(points)):
            local = cells[c] * outward[p]
            exponents[p] = heights[p] - 0.5 * (
                (local.real - radii[p]) ** 2 / variance + local.imag**2 * across[p]
            )
            top = max(top, exponents[p])
        mass = 0.0
        gradient[:] = 0
        for p in range(len(points)):
            if exponents[p] > top - 10:
                share = math.exp(exponents[p] - top)
                local = cells[c] * outward[p]
                radial, tangential = (local.real - radii[p]) / variance, local.imag * across[p]
                widening = 0.5 * (tangential**2 - across[p])
                outwards = radial + 2 * phase * radii[p] * widening
                sideways = tangential * local.real - radial * local.imag
                mass += share
                gradient[_GAIN] += share * (
                    outwards * by_gain[p].real + sideways * by_gain[p].imag / radii[p]
                )
                gradient[_COMPRESSION] += share * (
                    outwards * by_compression[p].real + sideways * by_compression[p].imag / radii[p]
                )
                gradient[_VARIANCE] += share * (0.5 * (radial**2 - 1 / variance) + widening)
                gradient[_PHASE] += share * widening * radii[p] ** 2
        total += counts[c] * (top + math.log(mass / (2 * math.pi * len(points))))
        for a in range(4):
            score[a] += counts[c] * gradient[a] / mass
            for b in range(4):
                information[a, b] += counts[c] * gradient[a] * gradient[b] / mass**2
    return total
