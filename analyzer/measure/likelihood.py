"""All formats fitted to the symbols on equal terms: the networks' yardstick and cross-check.

The formats are alike under mirroring, and most under quarter turns. So the symbols are counted in the cells
of one quadrant or octant, which makes a fit's cost independent of their number.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from analyzer.dsp.kernel import BATCH, Complex, Real, kernel
from analyzer.measure.mixture import VARIANCE, Cells, Fit, Fitter
from analyzer.modulation import CONSTELLATIONS, CUSTOM, OBLONG_FORMATS, maxwell_boltzmann

_EIGHTH_TURN = np.exp(0.25j * np.pi)
_FINEST_CELL = 0.00625
_EXTENT = 3.6
_HOPELESS_NATS = 0.1  # a symbol
_SHAPINGS: dict[str, Iterable[float]] = {
    "PS-16QAM": (0.5, 0.9, 1.3, 1.8, 2.4, 3.2, 4.3),
    "PS-64QAM": np.geomspace(1.6, 9, 15) - 1.1,
}


@dataclass(frozen=True)
class _Start:
    """Where a fit may start, with the variance that hard decisions give there."""

    name: str
    turned: bool
    shaping: float
    gain: float
    variance: float = 0.0


def fit_formats(symbols: Complex, wanted: str | None = None) -> dict[str, Fit]:
    """Each format's best fit to upright symbols of unit power, likeliest last.

    Hopeless formats are left out, or their fits unfinished, unless ``wanted``.
    """
    flat = np.ascontiguousarray(symbols).ravel()
    sample = flat[:: max(1, len(flat) // 256) | 1].copy()
    candidates, *alphabets = _starts()
    variances, priors = _decide(sample, *alphabets)
    nats = priors - np.log(variances)
    # Where clusters overlap, hard decisions say little, and all formats stay in.
    least_nats = nats.max() - 0.8
    best: dict[tuple[str, bool], _Start] = {}
    for k in np.argsort(-nats).tolist():
        start = candidates[k]
        if (nats[k] > least_nats or start.name == wanted) and (start.name, start.turned) not in best:
            best[start.name, start.turned] = replace(start, variance=float(variances[k]))
    starts = list(best.values())
    width = _cell_width(min(start.variance for start in starts))
    cells = {fold: _count(flat, width, fold) for fold in {_fold(start.name) for start in starts}}
    fitters = [_fitter(start, CONSTELLATIONS[start.name], cells[_fold(start.name)]) for start in starts]

    for slack_nats, steps in ((0.5, 2), (_HOPELESS_NATS, 3), (0.02, 30), (0.04, 0)):
        leader = max(fitter.log_likelihood for fitter in fitters)
        for fitter in fitters:
            if fitter.log_likelihood > leader - slack_nats * len(flat) or fitter.name == wanted:
                fitter.climb(steps) if steps else fitter.try_compression()
    by_name = {fitter.name: fitter for fitter in sorted(fitters, key=lambda each: each.log_likelihood)}
    fits = (fitter.result() for fitter in by_name.values())
    return {fit.format: fit for fit in sorted(fits, key=lambda each: each.log_likelihood)}


def fit_points(symbols: Complex, points: np.ndarray) -> tuple[Fit, float]:
    """Of the user's own points, which need have no symmetry, to symbols that are turned as they are.

    Also gives how far the symbols' own density is from the fit's: their divergence, in nats a symbol.
    """
    flat = np.ascontiguousarray(symbols).ravel()
    variance = decision_variance(flat[:: max(1, len(flat) // 512) | 1], points)
    cells = _count(flat, _cell_width(variance), 1)
    fitter = _fitter(_Start(CUSTOM, False, 0.0, 1.0, variance), points, cells)
    fitter.climb(30)
    # Counts flatter themselves by up to a nat a cell.
    own_nats = cells.counts @ np.log(cells.counts / (len(flat) * cells.width**2)) - len(cells.counts)
    return fitter.result(), float(own_nats - fitter.log_likelihood) / len(flat)


def refit(row: Complex, fit: Fit) -> Fit:
    """Of one polarization, already turned as ``fit`` asks, with the compression left free."""
    cells = _count(np.ascontiguousarray(row), _cell_width(2 * fit.values[VARIANCE]), _fold(fit.format))
    values = fit.values.copy()
    values[VARIANCE] += cells.width**2 / 16
    fitter = Fitter(fit.format, CONSTELLATIONS[fit.format], False, cells, values)
    fitter.try_compression(always=True)
    return fitter.result()


def decision_variance(sample: np.ndarray, points: np.ndarray) -> float:
    ends, prior = np.array([len(points)]), np.zeros(len(points), np.float32)
    return float(_decide(sample.astype(np.complex64), points.astype(np.complex64), prior, ends)[0][0])


@cache
def _starts() -> tuple[list[_Start], Complex, Real, np.ndarray]:
    """With their points and those points' log-probabilities, end to end, and where each one's end."""
    starts, alphabets, priors = [], [], []
    for name, points in CONSTELLATIONS.items():
        for shaping in _SHAPINGS.get(name, (0.0,)):
            probabilities = maxwell_boltzmann(points, shaping)
            gain = 1 / math.sqrt(probabilities @ np.abs(points) ** 2)
            # Only the carrier's fourth power can leave a constellation an eighth of a turn out.
            for turned in (False,) if name in OBLONG_FORMATS else (False, True):
                starts.append(_Start(name, turned, shaping, gain))
                alphabets.append(gain * points / _EIGHTH_TURN**turned)
                priors.append(np.log(probabilities))
    ends = np.cumsum([len(each) for each in alphabets])
    return (
        starts,
        np.concatenate(alphabets, dtype=np.complex64),
        np.concatenate(priors, dtype=np.float32),
        ends,
    )


def _fold(name: str) -> int:
    return 4 if name in OBLONG_FORMATS else 8


def _cell_width(variance: float) -> float:
    return min(max(0.7 * math.sqrt(variance), _FINEST_CELL), 0.1)


def _fitter(start: _Start, points: np.ndarray, cells: Cells) -> Fitter:
    variance = min(start.variance + cells.width**2 / 12, 0.4)
    if start.turned:  # within an octant, an eighth of a turn is a mirroring
        cells = replace(cells, centres=cells.centres.conj() * _EIGHTH_TURN)
    values = np.array([start.gain * math.sqrt(1 - 2 * variance), variance, 0.0, 0.0, start.shaping])
    return Fitter(start.name, points, start.turned, cells, values)


def _count(symbols: Complex, width: float, fold: int) -> Cells:
    half = int(_EXTENT / width) + 1
    counts = np.zeros((half * (2 if fold == 1 else 1),) * 2, np.int32)
    _count_folded(symbols, np.float32(1 / width), fold, counts)
    rows, columns = np.divmod(np.flatnonzero(counts), len(counts))
    centres = (columns + 1j * rows + (0.5 - half * (fold == 1)) * (1 + 1j)) * width
    return Cells(centres, counts[rows, columns].astype(float), width)


@kernel
def _decide(symbols: Complex, points: Complex, log_prior: Real, ends: np.ndarray) -> tuple[Real, Real]:
    """By alphabet: the variance about the nearest points, on one axis, and their mean log-probability."""
    count, variances, priors = len(symbols), np.zeros(len(ends)), np.zeros(len(ends))
    real, imag = np.empty(count, np.float32), np.empty(count, np.float32)
    nearest, prior = np.empty(count, np.float32), np.empty(count, np.float32)
    for a in range(len(ends)):
        for k in range(count):
            real[k], imag[k], nearest[k] = symbols[k].real, symbols[k].imag, 1e9
        for p in range(ends[a - 1] if a else 0, ends[a]):
            i, q, own = points[p].real, points[p].imag, log_prior[p]
            for k in range(count):
                distance = (real[k] - i) * (real[k] - i) + (imag[k] - q) * (imag[k] - q)
                prior[k] = own if distance < nearest[k] else prior[k]
                nearest[k] = min(distance, nearest[k])
        for k in range(count):
            variances[a] += (nearest[k] / 2 + 1e-7) / count
            priors[a] += prior[k] / count
    return variances, priors


@kernel
def _count_folded(symbols: Complex, cells_per_unit: np.float32, fold: int, counts: np.ndarray) -> None:
    last, origin = len(counts) - 1, np.float32(len(counts) // 2 if fold == 1 else 0)
    cells, flat = np.empty(BATCH, np.uint32), counts.ravel()
    for first in range(0, len(symbols), BATCH):
        batch = symbols[first : first + BATCH]
        for k in range(len(batch)):
            i = np.int32(min(abs(batch[k].real * cells_per_unit + origin), np.float32(last)))
            q = np.int32(min(abs(batch[k].imag * cells_per_unit + origin), np.float32(last)))
            cells[k] = min(i, q) * len(counts) + max(i, q) if fold == 8 else q * len(counts) + i
        for k in range(len(batch)):
            flat[cells[k]] += 1
