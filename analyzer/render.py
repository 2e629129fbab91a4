"""Constellation pictures: the scope's, in colour, and the network's, small and grey."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from analyzer.dsp.density import density
from analyzer.dsp.kernel import Complex, Real, kernel

PICTURE_SIZE = 720
GREY_SIZE = 64
#: Both axes run from -EXTENT to EXTENT, for symbols of unit power.
EXTENT = 2.0
HISTOGRAM_BINS = 200
_DIVISIONS = 8
#: From one hit to the most, as a scope's temperature grading runs.
_GRADES = (
    (0, 0, 0),
    (30, 30, 190),
    (0, 150, 255),
    (0, 215, 110),
    (255, 235, 0),
    (255, 70, 0),
    (255, 255, 255),
)


def intensity(symbols: Complex, size: int = GREY_SIZE, extent: float = EXTENT) -> Real:
    """The density of all polarizations' symbols, with a mean of one, I to the right and Q upward."""
    return density(symbols, size, extent)[::-1] * np.float32(size**2 / max(symbols.size, 1))


def amplitude_histogram(symbols: Complex) -> Real:
    """The density of amplitudes from 0 to `EXTENT`, with a mean of one."""
    counts = np.zeros(HISTOGRAM_BINS + 1, np.int32)
    _count_amplitudes(np.ascontiguousarray(symbols, np.complex64).ravel(), counts)
    return (counts[:-1] * (HISTOGRAM_BINS / symbols.size)).astype(np.float32)


@kernel
def _count_amplitudes(symbols: Complex, counts: np.ndarray) -> None:
    for symbol in symbols:
        position = np.sqrt(symbol.real**2 + symbol.imag**2) * np.float32(HISTOGRAM_BINS / EXTENT)
        counts[np.uint32(min(position, np.float32(HISTOGRAM_BINS)))] += 1


@cache
def palette() -> NDArray[np.uint8]:
    """256 colours, by `grade`."""
    stops = np.linspace(0, 255, len(_GRADES))
    return np.stack(
        [np.interp(np.arange(256), stops, part) for part in zip(*_GRADES, strict=True)], 1
    ).astype(np.uint8)


def grade(levels: Real) -> NDArray[np.uint8]:
    """Compress an `intensity`, so that lone symbols show beside the clusters' cores."""
    return (255 * np.sqrt(levels / max(float(levels.max()), 1e-30))).astype(np.uint8)


def picture(symbols: Complex | None, caption: str = "") -> Image.Image:
    """The colour-graded constellation under a graticule. Without symbols, the screen is empty."""
    pixels = np.zeros((PICTURE_SIZE, PICTURE_SIZE, 3), np.uint8)
    if symbols is not None:
        # The spot grows as symbols get fewer, so that a short record still draws clusters.
        spot = float(np.clip(250 / np.sqrt(symbols.size), 0.9, 2.0))
        pixels = palette()[
            grade(ndimage.gaussian_filter(intensity(symbols, PICTURE_SIZE), spot, truncate=2.5))
        ]
    image = Image.fromarray(np.maximum(pixels, _graticule()))
    ImageDraw.Draw(image).text((12, 10), caption, fill=(235, 235, 235), font=ImageFont.load_default(17))
    return image


@cache
def _graticule() -> NDArray[np.uint8]:
    image = Image.new("RGB", (PICTURE_SIZE, PICTURE_SIZE))
    draw, last, middle = ImageDraw.Draw(image), PICTURE_SIZE - 1, PICTURE_SIZE // 2
    font, faint, bright = ImageFont.load_default(13), (52, 52, 52), (120, 120, 120)
    for tick in range(5 * _DIVISIONS + 1):
        at = min(tick * PICTURE_SIZE // (5 * _DIVISIONS), last)
        if tick % 5 == 0:
            draw.line((at, 0, at, last), fill=faint)
            draw.line((0, at, last, at), fill=faint)
        draw.line((at, middle - 3, at, middle + 3), fill=bright)
        draw.line((middle - 3, at, middle + 3, at), fill=bright)
    draw.rectangle((0, 0, last, last), outline=bright)
    draw.text((last - 8, middle - 8), "I", fill=(190, 190, 190), font=font, anchor="rd")
    draw.text((middle + 8, 34), "Q", fill=(190, 190, 190), font=font)
    draw.text(
        (last - 8, last - 8),
        f"{2 * EXTENT / _DIVISIONS:g} rms/div",
        fill=(190, 190, 190),
        font=font,
        anchor="rd",
    )
    return np.asarray(image)
