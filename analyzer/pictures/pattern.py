"""The ink around a supposed constellation's points, and the tests that it must pass."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from analyzer.dsp.kernel import Complex, Real

_PROBES = 16  # to a spacing
_DEEP_ENOUGH = 0.85  # a valley, over its clusters


def pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def spacing_of(points: np.ndarray) -> float:
    return float(np.median(KDTree(pairs(points)).query(pairs(points), 2)[0][:, 1]))


def _at_pixels(image: Real, at: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(image, [at.imag, at.real], order=1)


class Pattern:
    """The ink on a square of probes about the centre. Lengths are in spacings, and a typical cluster's ink is one."""

    def __init__(self, ink: Real, places: Complex, is_oblong: bool) -> None:
        self._ink, self._places, self._centre = ink, places, places.mean()
        stretch = 1.0 if is_oblong else places.real.std() / places.imag.std()
        points = (places - self._centre).real / stretch + 1j * (places - self._centre).imag
        self._pixels = spacing_of(points) * np.array([1, stretch])  # to a spacing, down and across
        self._points = points / self._pixels[0]
        self._tree = KDTree(pairs(self._points))
        # Many clusters share the symbols out thinly. Few may each hide a cluster of clusters.
        blur = 0.07 if len(places) <= 8 else 0.11
        self._smooth = ndimage.gaussian_filter(ink, blur * self._pixels, mode="constant")

        radius = np.abs(self._points).max()
        reach = int(_PROBES * (radius + min(2 * radius, 3)))
        axis = np.arange(-reach, reach + 1) / _PROBES
        self._probes = axis + 1j * axis[:, None]
        distances, cells = self._tree.query(pairs(self._probes), 2)
        self._distances, self._cells, self._next_cells = distances[..., 0], cells[..., 0], cells[..., 1]
        self._is_border = (distances[..., 1] - distances[..., 0] < 1.5 / _PROBES) & (self._distances < 0.8)

        levels = self._sample(self._smooth, self._probes)
        self._floor = np.quantile(levels[self._distances < 0.9], 0.05)
        peaks = self._by_cell(ndimage.maximum, levels, 0.12) - self._floor
        self._unit = max(float(np.median(peaks)), 1.0)
        self._levels, self._peaks = (levels - self._floor) / self._unit, peaks / self._unit

    def is_separate(self) -> bool:
        """Nearly all neighbours have a valley between them, along the whole of their border."""
        ours, theirs = self._cells[self._is_border], self._next_cells[self._is_border]
        heights = self._levels[self._is_border] / np.minimum(self._peaks[ours], self._peaks[theirs]).clip(
            min=0.01
        )
        borders = np.minimum(ours, theirs) * len(self._points) + np.maximum(ours, theirs)
        passes = np.sort(ndimage.maximum(heights, borders, np.unique(borders)))[-len(self._points) :]
        return bool(self._peaks.min() > 0.2 and np.quantile(passes, 0.6) < _DEEP_ENOUGH)

    def is_alone(self) -> bool:
        """No other cluster lies among these or around them."""
        # Only what has a twin through the centre can belong to a constellation.
        twins = np.minimum(self._levels, self._levels[::-1, ::-1])
        # Far out, where the labels are, only what a quarter turn repeats.
        twins = np.where(self._distances < 0.8, twins, np.minimum(twins, np.rot90(twins)))
        is_top = twins == ndimage.maximum_filter(twins, 3)
        strays = np.sum(is_top & (self._distances > 0.2) & (twins > 0.45))
        if strays > len(self._points) // 16 * 4 or twins[self._distances > 0.62].max() > 0.72:
            return False
        # A corner of a larger grid has no twins, but its rows go on; so do a shaped format's, faintly.
        a, b = self._points[np.array(list(self._tree.query_pairs(1.25))).T]
        beyond = np.concatenate([2 * a - b, 2 * b - a])
        beyond = beyond[self._tree.query(pairs(beyond))[0] > 0.7]
        levels = (self._sample(self._smooth, beyond) - self._floor) / self._unit
        return bool(np.sum(levels > 0.4) <= len(levels) // 8 and np.median(levels) < 0.04)

    def is_round(self) -> bool:
        """Words are long and tiles are square. Phase noise draws clusters out too, but each its own way."""
        fine = ndimage.gaussian_filter(self._ink, 0.025 * self._pixels, mode="constant")
        levels = self._sample(fine, self._probes) - self._floor
        is_core = (levels > 0.45 * self._by_cell(ndimage.maximum, levels, 0.3)[self._cells]) & (
            self._distances < 0.55
        )
        offsets = (self._probes - self._points[self._cells])[is_core]
        if not offsets.size or np.mean(np.abs(offsets) ** 2) < 0.03**2:
            return bool(offsets.size)
        on_screen = offsets.real * self._pixels[1] + 1j * offsets.imag * self._pixels[0]
        lengths = [abs(np.sum(each**2)) / np.sum(np.abs(each) ** 2) for each in (offsets, on_screen)]
        corners = max(-np.sum(each**4).real / np.sum(np.abs(each) ** 4) for each in (offsets, on_screen))
        is_tile = corners > 0.28 and np.mean(np.abs(offsets) ** 2) > 0.15**2
        return bool(min(lengths) < 0.3 and not is_tile)

    def is_print(self) -> bool:
        """Characters are small, end sharply, and change with a quarter turn. Noise has tails, and a marker stays."""
        radius = max(int(0.45 * self._pixels.min()), 1)
        offsets = np.arange(-radius, radius + 1) + 1j * np.arange(-radius, radius + 1)[:, None]
        shapes = []
        for place in self._places[:32]:
            at = np.round(place) + offsets
            cell = _at_pixels(self._ink, at)
            cell = (cell - max(self._floor, 0) - 0.1 * cell.max()).clip(min=0) * (
                np.abs(offsets) <= radius
            ) + 1e-9
            centre = np.average(at, weights=cell)
            spread, fourth = (np.average(np.abs(at - centre) ** power, weights=cell) for power in (2, 4))
            turned = _at_pixels(cell, centre + 1j * (at - centre) - at[0, 0])
            likeness = np.vdot(cell, turned) / (np.linalg.norm(cell) * np.linalg.norm(turned) + 1e-30)
            shapes.append((np.sqrt(spread) / self._pixels.min(), fourth / spread**2, likeness))
        size, kurtosis, likeness = np.median(shapes, axis=0)
        # The kurtosis of the radius is 1 for a ring, 4/3 for a disc, and 2 for Gaussian noise.
        return bool(size < 0.2 and 1.12 < kurtosis < 1.52 and likeness < 0.72)

    def is_cut(self) -> bool:
        """Whether the clusters run on to the picture's edge, as patches of light and shade do."""
        rows, columns = self._places.imag, self._places.real
        down = ndimage.gaussian_filter1d(self._ink[:, [0, -1]], 0.07 * self._pixels[0], axis=0)
        across = ndimage.gaussian_filter1d(self._ink[[0, -1]].T, 0.07 * self._pixels[1], axis=0)
        edges = np.concatenate([down[rows.astype(int)], across[columns.astype(int)]])
        return bool(np.sum(edges - self._floor > 0.6 * self._unit) > 1)

    def is_crowded(self) -> bool:
        """Among many scattered spots, some four form a square. One label and a second plot are allowed for."""
        is_rival = (self._levels == ndimage.maximum_filter(self._levels, 3)) & (self._levels > 0.6)
        distances = self._distances[is_rival & (self._distances > 0.2)]
        return bool(np.sum(distances < 0.7) > 1 or len(distances) > len(self._points) + 1)

    def masses_outward(self) -> np.ndarray:
        """Each cluster's ink, from the centre outward."""
        return self._by_cell(ndimage.sum_labels, self._levels, 0.5)[np.argsort(np.abs(self._points))]

    def _sample(self, image: Real, at: np.ndarray) -> np.ndarray:
        return _at_pixels(image, self._centre + at.real * self._pixels[1] + 1j * at.imag * self._pixels[0])

    def _by_cell(self, reduce: Callable[..., np.ndarray], values: np.ndarray, radius: float) -> np.ndarray:
        is_near = self._distances < radius
        return reduce(values[is_near], self._cells[is_near], np.arange(len(self._points)))
