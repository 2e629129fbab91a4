"""All formats fitted to the symbols on equal terms: the networks' yardstick and cross-check.

The formats are alike under mirroring, and most under quarter turns. So the symbols are counted in the cells
of one quadrant or octant, which makes a fit's cost independent of their number.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from analyzer.dsp.arrays import mean_power, power
from analyzer.dsp.kernel import BATCH, Complex, Real, kernel, scratch
from analyzer.measure.mixture import VARIANCE, Cells, Fit, Fitter
from analyzer.modulation import CONSTELLATIONS, CUSTOM, OBLONG_FORMATS, maxwell_boltzmann

_EIGHTH_TURN = np.exp(0.25j * np.pi)
_FINEST_CELL = 0.00625
_EXTENT = 3.6
_HOPELESS_NATS = 0.1  # a symbol
_OVERLAPPING_VARIANCE = 0.015  # below it, the moments of a short record scatter too much
_SHAPINGS: dict[str, Iterable[float]] = {
    "PS-16QAM": (0.5, 0.9, 1.3, 1.8, 2.4, 3.2, 4.3),
    "PS-64QAM": np.geomspace(1.6, 9, 15) - 1.1,
}


@dataclass(frozen=True)
class _Start:
    """Where a fit may start, with a first guess at the variance."""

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
    top_nats = nats.max()
    fourth_moment = float(mean_power(power(flat[None, :65536]))[0])
    best: dict[tuple[str, bool], _Start] = {}
    for k in np.argsort(-nats).tolist():
        start = candidates[k]
        least_nats = top_nats - (0.35 if start.shaping else 0.8)
        if (nats[k] > least_nats or start.name == wanted) and (start.name, start.turned) not in best:
            best[start.name, start.turned] = _with_variance(start, float(variances[k]), fourth_moment)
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


def _with_variance(start: _Start, decided: float, fourth_moment: float) -> _Start:
    """A dense grid has a point near every symbol, so under much noise only the moments tell how much there is.

    Started from its decisions, its fit would look hopeless, and a sparser format would win unopposed.
    """
    signal_share = math.sqrt(max(2 - fourth_moment, 0) / (2 - _fourth_moment(start.name)))
    by_moments = (1 - signal_share) / 2
    is_overlapping = by_moments > max(decided, _OVERLAPPING_VARIANCE) and not start.shaping
    return replace(start, variance=by_moments if is_overlapping else decided)


@cache
def _fourth_moment(name: str) -> float:
    return float(np.mean(np.abs(CONSTELLATIONS[name]) ** 4))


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
    _count_folded(symbols, np.float32(1 / width), fold, len(counts), counts.ravel())
    rows, columns = np.divmod(np.flatnonzero(counts), len(counts))
    centres = (columns + 1j * rows + (0.5 - half * (fold == 1)) * (1 + 1j)) * width
    return Cells(centres, counts[rows, columns].astype(float), width)


def _decide(symbols: Complex, points: Complex, log_prior: Real, ends: np.ndarray) -> Real:
    """By alphabet: the variance about the nearest points, on one axis, and their mean log-probability."""
    result, work = np.zeros((2, len(ends))), np.empty((2, len(symbols)), np.float32)
    _sum_nearest(symbols.real.copy(), symbols.imag.copy(), points, log_prior, ends, work[0], work[1], result)
    return result / len(symbols) * [[0.5], [1]] + [[1e-7], [0]]


@kernel
def _sum_nearest(
    real: Real,
    imag: Real,
    points: Complex,
    log_prior: Real,
    ends: np.ndarray,
    nearest: Real,
    prior: Real,
    sums: Real,
) -> None:
    for a in range(len(ends)):
        first = ends[a - 1] * (a > 0)
        for p in range(first, ends[a]):
            i, q, own = points[p].real, points[p].imag, log_prior[p]
            for k in range(len(real)):
                distance = (real[k] - i) * (real[k] - i) + (imag[k] - q) * (imag[k] - q)
                is_nearer = (distance < nearest[k]) | (p == first)
                prior[k], nearest[k] = own if is_nearer else prior[k], distance if is_nearer else nearest[k]
        distances = priors = np.float32(0)
        for k in range(len(real)):
            distances, priors = distances + nearest[k], priors + prior[k]
        sums[0, a], sums[1, a] = distances, priors


@kernel
def _count_folded(
    symbols: Complex, cells_per_unit: np.float32, fold: int, side: int, counts: np.ndarray
) -> None:
    cells, last, origin = scratch(np.uint32), np.float32(side - 1), np.float32(side // 2 * (fold == 1))
    for first in range(0, len(symbols), BATCH):
        count = min(BATCH, len(symbols) - first)
        for k in range(count):
            symbol = symbols[np.uint64(first + k)]
            i = np.int32(min(abs(symbol.real * cells_per_unit + origin), last))
            q = np.int32(min(abs(symbol.imag * cells_per_unit + origin), last))
            cells[k] = i * side + q if (fold == 8) & (q > i) else q * side + i
        for k in range(count):
            counts[cells[k]] += 1
