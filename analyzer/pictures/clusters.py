"""Naming a format from where a picture's clusters lie.

A format is named only when each of its points has a cluster of its own, with a valley to its neighbours, and no
cluster is left over. That holds for any style of drawing, and it refuses clusters that have run together.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from analyzer.dsp.kernel import Complex, Real
from analyzer.modulation import CONSTELLATIONS, OBLONG_FORMATS, SHAPED_FORMATS
from analyzer.pictures.pattern import Pattern, pairs, spacing_of

#: Two spots are too little to tell BPSK from a picture of anything else.
FORMATS = [name for name, points in CONSTELLATIONS.items() if len(points) >= 4 and name not in SHAPED_FORMATS]
_MOST_SPOTS = 400
_LEAST_SPAN = 0.15  # of the picture's shorter side
_MOST_STRETCH = 2.6
_MOST_MISPLACED = 0.3  # of the spacing
_MOST_FADING = 1.25  # the inner clusters' ink over the outer ones'
_NOT_FOUND = (
    "no constellation with separate clusters is in this picture: it shows something else, or the clusters "
    "overlap, or the format is unknown; crop it to one plot, or analyze the capture"
)


@dataclass(frozen=True, order=True)
class Verdict:
    """Verdicts sort by how much of the picture they account for, and then doubt outranks a name."""

    clusters: int = 0
    is_doubtful: bool = False
    format: str | None = field(default=None, compare=False)
    reason: str = field(default=_NOT_FOUND, compare=False)


def name_clusters(ink: Real) -> Verdict:
    """Spots of every size are tried, since a cluster may be a dot or fill its cell."""
    best, tried = Verdict(), set()
    for size in np.geomspace(1.3, min(ink.shape) / 11, 11):
        for places in _symmetric_sets(*_spots(ink, size), tolerance=1.5 + 0.8 * size):
            name = _format_at(places, min(ink.shape))
            key = (name, np.round(places.mean() / 4), round(float(np.abs(places - places.mean()).mean()) / 2))
            if name is not None and key not in tried:
                tried.add(key)
                best = max(best, _judged(ink, places, name))
    return best


def _spots(ink: Real, size: float) -> tuple[Complex, Real]:
    """Places and strengths by the determinant of the Hessian, which edges, bars and lines leave near zero."""
    step = max(1, int(size / 2))
    smooth = ndimage.gaussian_filter(ndimage.uniform_filter(ink, step)[::step, ::step], size / step)
    if min(smooth.shape) < 3:
        return np.zeros(0, np.complex64), np.zeros(0, np.float32)
    down, across = np.gradient(smooth)
    (yy, xy), xx = np.gradient(down), np.gradient(across, axis=1)
    strength = np.sqrt((xx * yy - xy**2).clip(min=0)) * (xx < 0)
    is_peak = (strength == ndimage.maximum_filter(strength, 2 * round(1.2 * size / step) + 1)) & (
        strength > 0
    )
    rows, columns = np.nonzero(is_peak & (strength > 0.05 * strength.max()))
    order = np.argsort(-strength[rows, columns])[:_MOST_SPOTS]
    return (step * (columns + 1j * rows))[order], strength[rows, columns][order]


def _symmetric_sets(places: Complex, strengths: Real, tolerance: float) -> Iterator[Complex]:
    """Spots that pair off through one centre, as every format's points do and labels and legends do not."""
    first, second = np.triu_indices(len(places), 1)  # the second of each pair is the weaker
    alike = (strengths[second] > 0.4 * strengths[first]) & (
        np.abs(places[first] - places[second]) > 2 * tolerance
    )
    first, second = first[alike], second[alike]
    middles, votes = (places[first] + places[second]) / 2, strengths[second] ** 2
    if not len(middles):
        return
    cells = np.rint(np.stack([middles.imag, middles.real]) * 2 / tolerance).astype(int)
    ballot = np.zeros(cells.max(axis=1) + 1)
    np.add.at(ballot, tuple(cells), votes)
    ballot = ndimage.gaussian_filter(ballot, 1.0, mode="constant")
    for _ in range(3):
        row, column = np.unravel_index(ballot.argmax(), ballot.shape)
        ballot[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = 0
        near = np.flatnonzero(np.abs(middles - (column + 1j * row) * tolerance / 2) < 1.2 * tolerance)
        members = np.unique([first[near], second[near]])  # strongest first
        for count in sorted({len(CONSTELLATIONS[name]) for name in FORMATS}):
            if count <= len(members):
                yield places[members[:count]]


def _evened(points: np.ndarray) -> np.ndarray:
    """With the same spread along both axes, since plots are often stretched."""
    points = points - points.mean(axis=-1, keepdims=True)
    spreads = (np.std(part, axis=-1, keepdims=True) + 1e-9 for part in (points.real, points.imag))
    return points.real / next(spreads) + 1j * points.imag / next(spreads)


@cache
def _turned(name: str) -> np.ndarray:
    return _evened(np.outer(np.exp(1j * np.radians(np.arange(0, 180, 1.5))), CONSTELLATIONS[name]))


def _has_radii_of(name: str, even: np.ndarray) -> bool:
    """A quick test that spares most sets of spots the search over angles."""
    errors = np.abs(np.sort(np.abs(_turned(name)[::5])) - np.sort(np.abs(even))).max(axis=1)
    return bool(errors.min() < 1 / np.sqrt(len(even)))


def _format_at(places: Complex, side: int) -> str | None:
    width, height = np.ptp(places.real), np.ptp(places.imag)
    if max(width, height) < _LEAST_SPAN * side or max(width, height) > 3 * _MOST_STRETCH * min(width, height):
        return None
    even = _evened(places)
    for name in FORMATS:
        if len(CONSTELLATIONS[name]) == len(places) and _has_radii_of(name, even):
            tree, spacing = KDTree(pairs(even)), spacing_of(even)
            errors, nearest = tree.query(pairs(_turned(name)))
            turn = np.square(errors).mean(axis=1).argmin()
            ideal = CONSTELLATIONS[name] * np.exp(1j * np.radians(1.5 * turn))
            stretch = places.real.std() / places.imag.std() * ideal.imag.std() / ideal.real.std()
            if (
                errors[turn].max() < _MOST_MISPLACED * spacing
                and errors[turn].mean() < (0.1 if len(places) <= 8 else 0.17) * spacing
                and len(set(nearest[turn])) == len(places)
                and 1 / _MOST_STRETCH < stretch < _MOST_STRETCH
            ):
                return name
    return None


def _judged(ink: Real, places: Complex, name: str) -> Verdict:
    """Whether the ink around these places is that format and nothing more."""
    pattern = Pattern(ink, places, is_oblong=name in OBLONG_FORMATS)
    if not (pattern.is_separate() and pattern.is_alone() and pattern.is_round()):
        return Verdict()
    if pattern.is_print():
        return Verdict(len(places), True)
    masses, quarter = pattern.masses_outward(), len(places) // 4
    if len(places) > 8 and masses[:quarter].mean() > _MOST_FADING * masses[-quarter:].mean():
        reason = f"the clusters lie as {name}'s do, but the outer ones are fainter: it may be shaped"
        return Verdict(len(places), True, reason=f"{reason}, so analyze the capture")
    # Four or eight spots may be chance, so they must be much alike, and by themselves.
    is_few = len(places) <= 8
    if masses.min() < (0.6 if is_few else 0.3) * np.median(masses):
        return Verdict()
    if pattern.is_cut() or (is_few and pattern.is_crowded()):
        return Verdict()
    return Verdict(len(places), False, name, "")
