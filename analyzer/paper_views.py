"""What the two papers' networks look at. Their studies and `--model` both take it from here."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from analyzer.dsp.kernel import Complex, Real
from analyzer.render import EXTENT, picture

PAPER_GREY_SIZE = 28
PAPER_BINS = 100


def scope_pictures(symbols: Complex, symbols_each: int, most: int) -> list[Image.Image]:
    """Colour pictures of successive runs of the first polarization, all with the same number of symbols."""
    starts = range(0, symbols.shape[1] - symbols_each + 1, symbols_each)[:most]
    return [picture(symbols[:1, start : start + symbols_each]) for start in starts]


def shrunk(image: Image.Image, size: int = PAPER_GREY_SIZE) -> NDArray[np.uint8]:
    """Grey by ITU-R 601 luma, with each pixel the mean of those that it covers."""
    return np.asarray(image.convert("L").resize((size, size), Image.Resampling.BOX))


def paper_histogram(symbols: Complex, bins: int = PAPER_BINS) -> Real:
    """The density of amplitudes from 0 to `EXTENT` times their rms, with a mean of one."""
    amplitudes = np.abs(symbols).ravel()
    counts, _ = np.histogram(amplitudes / np.sqrt(np.mean(np.square(amplitudes))), bins, (0, EXTENT))
    return (counts * (bins / len(amplitudes))).astype(np.float32)
