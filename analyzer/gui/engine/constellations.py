"""The X and Y screens: steady from capture to capture, with persistence and a reference's outline."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from analyzer.dsp.kernel import Complex, Real
from analyzer.gui.messages import REFERENCE_INDEX, Picture, Screen
from analyzer.modulation import CUSTOM, OBLONG_FORMATS
from analyzer.pipeline import Analysis
from analyzer.render import grade, intensity
from analyzer.report import Report

_MAX_GRID = 480
_ALIGNED_SYMBOLS = 16384
_OUTLINE_LEVEL = math.exp(-2)  # two standard deviations out


def graded(levels: Real, spot_px: float = 0.0) -> NDArray[np.uint8]:
    if spot_px > 0.4:
        levels = ndimage.gaussian_filter(levels, spot_px, truncate=2.2, mode="constant")
    return np.minimum(grade(levels), REFERENCE_INDEX - 1)


def polarization_names(count: int) -> tuple[str, ...]:
    return ("X", "Y") if count == 2 else ("X",)


class Constellations:
    """A blind receiver finds the polarizations in either order, each at any quarter turn.

    Left so, persistence would smear a transmitter's faults, so each capture is laid as the last ones lay.

    Attributes
    ----------
    order
        Of the receiver's outputs, as X and Y.
    turns
        What each of X and Y was multiplied by.
    """

    def __init__(self) -> None:
        self.order, self.turns = [0], np.ones(1, np.complex64)
        self._analysis: Analysis | None = None
        self._symbols: Complex | None = None
        self._usual: Real | None = None
        self._screen: Screen | None = None
        self._sums: list[Real] = []
        self._weight, self._is_summed = 0.0, False
        self._first: Report | None = None
        self._reference: Complex | None = None
        self._outlines: list[NDArray[np.bool_]] = []

    def clear(self) -> None:
        self._sums, self._is_summed = [], False

    def freeze(self, is_wanted: bool) -> None:
        self._reference, self._outlines = self._symbols if is_wanted else None, []

    def take(self, analysis: Analysis) -> None:
        if analysis is self._analysis:
            return
        self._analysis, self._is_summed = analysis, False
        if self._first is None or not _is_alike(self._first, analysis.report):
            self._first = analysis.report
            self.clear()
        name, symbols = analysis.report.format, analysis.symbols
        # Only by turns that leave the ideal points where they are.
        step = 4 if name == CUSTOM else 2 if name in OBLONG_FORMATS else 1
        self._symbols = None if symbols is None else self._aligned(symbols, step)

    def _aligned(self, symbols: Complex, step: int) -> Complex:
        count = len(symbols)
        coarse = np.stack([intensity(row[:_ALIGNED_SYMBOLS]) for row in symbols])
        if self._usual is None or len(self._usual) != count:
            self._usual = coarse
        turned = np.stack([np.rot90(coarse, quarters, (1, 2)) for quarters in range(4)])
        match = np.einsum("qoij,pij->poq", turned[::step], self._usual)  # by place, output and quarter turn
        best = match.max(axis=2)
        self.order = [1, 0] if count == 2 and np.trace(best[::-1]) > np.trace(best) else list(range(count))
        quarters = step * match[range(count), self.order].argmax(axis=1)
        self.turns = (1j**quarters).astype(np.complex64)
        self._usual = 0.8 * self._usual + 0.2 * turned[quarters, self.order]
        return symbols[self.order] * self.turns[:, None]

    def pictures(self, screen: Screen) -> list[Picture]:
        scale = f"{screen.rms_per_division:g} rms/div"
        if screen.centre:
            scale = f"centre {screen.centre.real:+.2f}, {screen.centre.imag:+.2f}    {scale}"
        if self._symbols is None or self._analysis is None:
            return [Picture(f"{name} polarization", scale=scale) for name in "XY"]
        screen = replace(screen, size_px=min(screen.size_px, _MAX_GRID))
        if screen != self._screen:
            self._screen, self._outlines = screen, []
            self.clear()
        self._accumulate(self._symbols, screen)
        if self._reference is not None and not self._outlines:
            self._outlines = [_outline(row, screen) for row in self._reference]
        spot_px = _spot_px(self._weight * self._symbols.shape[1], screen)
        pictures, marks = [], _marks(self._analysis, screen)
        for index, name in enumerate(polarization_names(len(self._symbols))):
            pixels = graded(self._sums[index], spot_px)
            if index < len(self._outlines):
                pixels[self._outlines[index]] = REFERENCE_INDEX
            title = f"{name} polarization" if len(self._symbols) == 2 else "Single polarization"
            pictures.append(Picture(title, pixels, scale, marks=marks))
        return pictures

    def _accumulate(self, symbols: Complex, screen: Screen) -> None:
        if self._is_summed:
            return
        kept = 1 - 1 / screen.persistence
        levels = [_levels(row, screen) for row in symbols]
        for new, old in zip(levels, self._sums, strict=False):
            old[old < 1e-6] = 0  # before they fade into denormal numbers, which are slow
            new += np.float32(kept) * old
        self._weight = 1 + kept * self._weight if self._sums else 1.0
        self._sums, self._is_summed = levels, True


def _is_alike(old: Report, new: Report) -> bool:
    """Whether two captures belong in one picture. Without a lock, none do."""
    if old.snr_db is None or new.snr_db is None:
        return False
    same = (old.format, old.polarizations) == (new.format, new.polarizations)
    return same and abs(old.snr_db - new.snr_db) < 1


def _levels(symbols: Complex, screen: Screen) -> Real:
    return intensity(symbols - np.complex64(screen.centre), screen.size_px, screen.extent)


def _spot_px(symbol_count: float, screen: Screen) -> float:
    """It grows as symbols get fewer, so that a short record still draws clusters."""
    return min(0.75 * screen.size_px / screen.extent / math.sqrt(symbol_count), 2.0)


def _outline(symbols: Complex, screen: Screen) -> NDArray[np.bool_]:
    peak = float(intensity(symbols, 128, 2.0).max()) * (screen.extent / 2.0) ** 2
    spot_px = min(1.5 * screen.size_px / screen.extent / math.sqrt(len(symbols)), 16.0)
    inside = ndimage.gaussian_filter(_levels(symbols, screen), spot_px) > _OUTLINE_LEVEL * peak
    return inside & ~ndimage.binary_erosion(inside, np.ones((3, 3)), border_value=1)


def _marks(analysis: Analysis, screen: Screen) -> NDArray[np.complex128] | None:
    if (points := analysis.points) is None:
        return None
    return (points.astype(complex) - screen.centre).conj() / (2 * screen.extent) + (0.5 + 0.5j)
