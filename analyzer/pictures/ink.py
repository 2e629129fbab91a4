"""From any tool's colours to ink: an array that is zero on the plot's background and rises with the symbols."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from analyzer.dsp.kernel import Real
from analyzer.render import palette

Pixels = NDArray[np.uint8]  # by row, column and colour

WORKING_PIXELS = 420  # along the shorter side
_COLOUR_MAPS = ("viridis", "jet", "turbo", "hot", "inferno", "plasma", "rainbow", "nipy_spectral")
_SAME_COLOUR = 14.0
_LEAST_INK = 12.0


def inks(pixels: Pixels) -> Iterator[Real]:
    """One for each way of reading the picture: its common colours as the background, with or without a colour map."""
    for background in _backgrounds(pixels):
        is_background = np.abs(pixels.astype(np.int16) - background).max(axis=2) < _SAME_COLOUR / 2
        area = _extent(is_background)
        if min(pixels[area].shape[:2]) < max(32, min(pixels.shape[:2]) / 5):
            continue
        # Colours are read before shrinking, which would mix them into ones that are on no map.
        codes, where = np.unique(packed(pixels[area] >> 2), return_inverse=True)
        colours = 4 * (codes[:, None] >> [16, 8, 0] & 255) + 1.5
        distances = np.linalg.norm(colours - background, axis=1)
        mapped = _map_levels(colours, np.bincount(where.ravel()) * (distances > _SAME_COLOUR), background)
        for levels in (distances, mapped):
            if levels is not None:
                ink = _shrunk(levels.astype(np.float32)[where].reshape(pixels[area].shape[:2]))
                if (ink := _without_lines(ink)).max() > _LEAST_INK:
                    yield ink


def packed(colours: np.ndarray) -> np.ndarray:
    return colours.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def filled(values: np.ndarray, is_hidden: np.ndarray) -> np.ndarray:
    """Each hidden value is replaced by the nearest that shows."""
    return values[
        tuple(ndimage.distance_transform_edt(is_hidden, return_distances=False, return_indices=True))
    ]


def _backgrounds(pixels: Pixels) -> list[np.ndarray]:
    """A plot's background often differs from the page's or the window's around it."""
    sample = pixels[:: len(pixels) // 200 + 1, :: pixels.shape[1] // 200 + 1].reshape(-1, 3).astype(int)
    total = len(sample)
    found: list[np.ndarray] = []
    while len(found) < 3 and len(sample):
        codes = packed(sample >> 2)
        values, counts = np.unique(codes, return_counts=True)
        colour = np.median(sample[codes == values[counts.argmax()]], axis=0).astype(int)
        is_near = np.abs(sample - colour).max(axis=1) < _SAME_COLOUR / 2
        if is_near.sum() < 0.04 * total:
            break
        found.append(colour)
        sample = sample[~is_near]
    return found


def _extent(is_background: np.ndarray) -> tuple[slice, ...]:
    """The box around the largest area of background, across its grid lines."""
    reach = max(3, min(is_background.shape) // 35)
    solid = ndimage.maximum_filter(ndimage.minimum_filter(is_background, 3), 3)
    labels, count = ndimage.label(ndimage.minimum_filter(ndimage.maximum_filter(solid, reach), reach))
    if not count:
        return slice(0), slice(0)
    return ndimage.find_objects(labels)[int(np.bincount(labels.ravel())[1:].argmax())]


@cache
def _maps() -> list[KDTree]:
    from matplotlib import colormaps

    tables = [palette(), *(colormaps[name](np.arange(256), bytes=True)[:, :3] for name in _COLOUR_MAPS)]
    return [KDTree(table) for table in tables]


def _map_levels(colours: np.ndarray, counts: np.ndarray, background: np.ndarray) -> np.ndarray | None:
    """Each colour's place on the map that holds most of them. Along such maps, brightness rises and falls."""
    total, counts = counts.sum(), counts * (np.ptp(colours, axis=1) > 2 * _SAME_COLOUR)  # greys prove no map
    answers = [(*each.query(colours, distance_upper_bound=3 * _SAME_COLOUR), each) for each in _maps()]
    distances, places, best = max(answers, key=lambda each: counts @ np.exp(-each[0] / _SAME_COLOUR))
    is_on_map = np.isfinite(distances)
    if counts @ is_on_map <= 0.4 * total:
        return None
    # Where empty cells are left blank, the map's first colour already means some symbols.
    first = 0 if np.linalg.norm(best.data[0] - background) < 2 * _SAME_COLOUR else 20
    return (places + first) * (is_on_map & (np.linalg.norm(colours - background, axis=1) > _SAME_COLOUR / 2))


def _shrunk(ink: Real) -> Real:
    scale = min(1.0, WORKING_PIXELS / min(ink.shape), 3 * WORKING_PIXELS / max(ink.shape))
    size = max(1, round(scale * ink.shape[1])), max(1, round(scale * ink.shape[0]))
    return np.asarray(Image.fromarray(ink).resize(size, Image.Resampling.BOX))


def _without_lines(ink: Real) -> Real:
    """What is inside the frame, if there is one, with axes and grid lines painted over."""
    lines = _line_rows(ink), _line_rows(ink.T)
    inside = _between(ink.T, lines[1], lines[0]), _between(ink, *lines)
    for is_line in map(ndimage.binary_dilation, lines):
        if is_line.mean() < 0.5:  # else it is all grain
            ink = ink[filled(np.arange(len(ink)), is_line)]
        ink = ink.T
    if None in inside:
        return ink
    # A plot's own background may be too mottled by compression to be found, but it lies along the frame.
    ink = ink[inside]
    return np.abs(ink - np.median(np.concatenate([ink[:8], ink[-8:], ink[:, :8], ink[:, -8:]], axis=None)))


def _line_rows(ink: Real) -> np.ndarray:
    """Those that stand out from their neighbours along much of their length."""
    shares = []
    for gap in (3, 5):  # another line may lie at one of them
        padded = np.pad(ink, ((gap, gap), (0, 0)))
        shares.append((ink > np.maximum(padded[: -2 * gap], padded[2 * gap :]) + _LEAST_INK / 2).mean(axis=1))
    return (shares[0] > 0.27) | (shares[1] > 0.6)


def _between(ink: Real, is_line_row: np.ndarray, is_line_column: np.ndarray) -> slice | None:
    """The columns that the longest line spans, if it ends on lines as a frame's side does and an axis does not."""
    labels, count = ndimage.label(ink[is_line_row] > _LEAST_INK, [[0, 0, 0], [1, 1, 1], [0, 0, 0]])
    if not (count and is_line_column.any()):
        return None
    span = max((run for _, run in ndimage.find_objects(labels)), key=lambda run: run.stop - run.start)
    ends, columns = np.array([span.start, span.stop]), np.flatnonzero(is_line_column)
    start, stop = nearest = columns[np.abs(columns - ends[:, None]).argmin(axis=1)]
    is_frame = np.abs(nearest - ends).max() < 9 and stop - start > max(32, 0.3 * ink.shape[1])
    return slice(start + 3, stop - 2) if is_frame else None
