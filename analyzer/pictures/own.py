"""This program's own pictures, whose colours turn back into the density that they were drawn from."""

import math
from dataclasses import replace

import numpy as np

from analyzer.capture import Capture
from analyzer.pictures.ink import Pixels, filled, packed
from analyzer.render import EXTENT, PICTURE_SIZE, palette, picture
from analyzer.report import Report
from analyzer.units import from_db, to_db

#: The picture's spot is 0.9 to 2 pixels wide, by a count of symbols that it does not state. Above this SNR,
#: that doubt is over 0.3 dB.
MAX_SNR_DB = 27.0
_SPOT_VARIANCE = 2.4  # square pixels; the middle of that range
_SYMBOLS = 16384


def read_own(pixels: Pixels, source: str, given: str | None) -> Report | None:
    """``None`` for any other picture, for one that was resized or compressed, and where no format is named."""
    levels = _levels(pixels)
    if levels is None:
        return None
    from analyzer.pipeline import analyze

    found = analyze(Capture(_symbols(levels)), symbols=True, format=given)
    if found.status != "ok" or found.snr_db is None or found.evm_percent is None:
        return None
    report = Report(source, format=found.format, format_confidence=found.format_confidence)
    spot = 2 * _SPOT_VARIANCE * (2 * EXTENT / PICTURE_SIZE) ** 2
    noise = from_db(-found.snr_db) - spot
    if noise < from_db(-MAX_SNR_DB):
        return replace(
            report, warnings=[f"no SNR from this picture: above {MAX_SNR_DB:g} dB, its spot hides it"]
        )
    return replace(report, snr_db=-to_db(noise), evm_percent=math.sqrt(found.evm_percent**2 - 1e4 * spot))


def _levels(pixels: Pixels) -> np.ndarray | None:
    if pixels.shape[:2] != (PICTURE_SIZE, PICTURE_SIZE):
        return None
    screen, codes, colours = np.asarray(picture(None)), packed(pixels), packed(palette())
    order = np.argsort(colours, kind="stable")
    grades = order[np.searchsorted(colours[order], codes).clip(max=len(colours) - 1)]
    is_bare = ~screen.any(axis=2)
    is_exact = is_bare & (colours[grades] == codes)
    if (pixels < screen).any() or is_exact.sum() < 0.97 * is_bare.sum():
        return None
    # The graticule and the caption hide some pixels; the caption's white is also the palette's last colour.
    is_exact[:32] = False
    grades = filled(grades, ~is_exact)
    return np.square(grades + 0.5) * (grades > 0) if grades.any() else None


def _symbols(levels: np.ndarray) -> np.ndarray:
    """Drawn evenly from the density, which adds almost no scatter of its own, and shuffled."""
    shares = np.cumsum(levels[::-1]) / levels.sum()
    cells = np.searchsorted(shares, (np.arange(_SYMBOLS) + 0.5) / _SYMBOLS)
    rows, columns = np.divmod(np.random.default_rng(0).permutation(cells), PICTURE_SIZE)
    return (columns + 1j * rows - (PICTURE_SIZE - 1) / 2 * (1 + 1j)) * (2 * EXTENT / PICTURE_SIZE)
