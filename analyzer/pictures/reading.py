"""A picture file in, a report out."""

import warnings
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from analyzer.errors import InputError
from analyzer.files.channel import naming
from analyzer.modulation import format_name
from analyzer.pictures.clusters import Verdict, name_clusters
from analyzer.pictures.ink import Pixels, inks
from analyzer.pictures.own import read_own
from analyzer.report import Report

MAX_PIXELS = 40_000_000
MIN_SIDE_PIXELS = 48


def analyze_picture(path: str | PathLike[str], format: str | None = None) -> Report:
    """Name the format in a PNG or JPEG file. A ``format`` that is given is checked against the picture.

    Only this program's own pictures, unchanged, also give an SNR, since only their colours are known densities.
    """
    given = format and format_name(format)
    pixels = _load(Path(path))
    if (report := read_own(pixels, str(path), given)) is not None:
        return report
    verdict = max(map(name_clusters, inks(pixels)), default=Verdict())
    if verdict.format is None:
        return Report(str(path), "unknown_format", verdict.reason, "picture")
    if given not in (None, verdict.format):
        reason = f"the picture shows {verdict.format}, not the {given} that was given"
        return Report(str(path), "unknown_format", reason, "picture")
    note = "no SNR from this picture: the size of its dots and the scale of its colours are not known"
    return Report(str(path), format=verdict.format, warnings=[note])


def _load(path: Path) -> Pixels:
    too_large = InputError(f"the picture is over the limit of {MAX_PIXELS // 10**6} million pixels")
    with naming(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            opened = Image.open(file, formats=("PNG", "JPEG"))
            if opened.width * opened.height > MAX_PIXELS:
                raise too_large
            if min(opened.size) < MIN_SIDE_PIXELS:
                raise InputError(f"the picture is too small: it needs {MIN_SIDE_PIXELS} pixels a side")
            return _opaque(ImageOps.exif_transpose(opened))
        except InputError:
            raise
        except Image.DecompressionBombError:
            raise too_large from None
        except OSError, SyntaxError, ValueError:  # as Pillow reports broken files
            raise InputError("it is not a PNG or JPEG picture, or is damaged") from None


def _opaque(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # 16 bits of grey, which converting would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA")
    # What was drawn in white on nothing needs a dark backing.
    grey, alpha = np.asarray(image.convert("L")), np.asarray(image.getchannel("A"))
    is_white = alpha.any() and grey[alpha > 0].mean() > 200
    backing = Image.new("RGBA", image.size, "black" if is_white else "white")
    return np.asarray(Image.alpha_composite(backing, image).convert("RGB"))
