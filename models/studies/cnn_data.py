"""The CNN paper's data set: six formats at sixteen OSNRs each, as pictures."""

from pathlib import Path
from typing import Any

import numpy as np

from analyzer.dsp.kernel import Complex
from analyzer.paper_views import PAPER_GREY_SIZE, scope_pictures, shrunk
from models.studies.captures import TEST, TRAINING, Chunk, Data, collect, joined
from sim_backend.link import PRESETS

LINK = PRESETS["cnn-paper"]
FORMATS = ("QPSK", "8PSK", "8QAM", "16QAM", "32QAM", "64QAM")
LOWEST_OSNR_DB = {name: 20 if name == "64QAM" else 15 for name in FORMATS}
OSNR_STEPS = 16
RESOLUTIONS = (16, 28, 40, 56, 84)
PICTURES_PER_CAPTURE = 4
_LOST_SYMBOLS = 1536  # more than the receiver drops at a record's ends


def make_data(
    captures: int, symbols_each: int, seed: int, cache: Path, workers: int | None
) -> tuple[dict[str, Data], dict[str, Data]]:
    """Training and test captures by format: ``captures`` of each at every OSNR, all with seeds of their own."""
    chunks = {}
    for repeat in range(captures):
        for part in (TRAINING, TEST):
            for number, name in enumerate(FORMATS):
                key = (seed, 1, part, number, repeat)
                cds_ps_nm = np.random.default_rng([*key, 1]).integers(-10, 11, OSNR_STEPS) * 10.0
                links = tuple(
                    LINK.changed(
                        format=name,
                        osnr_db=float(LOWEST_OSNR_DB[name] + step),
                        cd_ps_nm=float(cd_ps_nm),
                        symbol_count=PICTURES_PER_CAPTURE * symbols_each + _LOST_SYMBOLS,
                    )
                    for step, cd_ps_nm in enumerate(cds_ps_nm)
                )
                sizes = RESOLUTIONS if name == "16QAM" else (PAPER_GREY_SIZE,)
                chunks[part, name, repeat] = Chunk(links, key, _pictures, (symbols_each, sizes))
    made = dict(zip(chunks, collect(list(chunks.values()), cache, workers), strict=True))
    training, test = (
        {name: joined([made[part, name, repeat] for repeat in range(captures)]) for name in FORMATS}
        for part in (TRAINING, TEST)
    )
    return training, test


def by_picture(captures: Data, size: int = PAPER_GREY_SIZE) -> Data:
    """A row for each picture, with its format's number and its OSNR's step."""
    formats = np.array([FORMATS.index(name) for name in captures["format"]])
    steps = captures["osnr_db"].astype(int) - [LOWEST_OSNR_DB[name] for name in captures["format"]]
    return {
        "view": captures[f"grey{size}"].reshape(-1, size, size),
        "format": formats.repeat(PICTURES_PER_CAPTURE),
        "step": steps.repeat(PICTURES_PER_CAPTURE),
    }


def _pictures(symbols: Complex, symbols_each: int, sizes: tuple[int, ...]) -> dict[str, Any]:
    symbols = np.resize(symbols[0], (1, PICTURES_PER_CAPTURE * symbols_each))
    pictures = scope_pictures(symbols, symbols_each, PICTURES_PER_CAPTURE)
    return {f"grey{size}": [shrunk(each, size) for each in pictures] for size in sizes}
