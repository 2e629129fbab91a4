"""The IBPSO-DNN paper's data set: amplitude histograms of its two signals."""

from pathlib import Path
from typing import Any

import numpy as np

from analyzer.dsp.kernel import Complex
from analyzer.paper_views import paper_histogram
from models.studies.captures import TEST, TRAINING, Chunk, Data, collect, joined
from sim_backend.link import PRESETS

LINKS = {"QPSK": PRESETS["ibpso-qpsk"], "16QAM": PRESETS["ibpso-16qam"]}
OSNRS_DB = np.arange(10.0, 31.0, 2.0)
BIN_COUNTS = tuple(range(10, 101, 10))
SHORT_SAMPLES = 1000
#: How many samples a histogram holds: all of a capture's, or as many as the paper implies.
LENGTHS = ("whole", "1000")


def make_data(
    name: str, training_sweeps: int, test_sweeps: int, symbol_count: int, seed: int, cache: Path, workers: int | None
) -> tuple[Data, Data]:  # fmt: skip
    """Training and test captures of one signal. A sweep is one capture at each of the paper's OSNRs.

    Training OSNRs are spread over the 2 dB around each step. On the steps alone, a network learns to round to
    them, which looks excellent in a test on those steps and is up to 1 dB wrong between them.
    """
    chunks = []
    for part, sweeps in ((TRAINING, training_sweeps), (TEST, test_sweeps)):
        for sweep in range(sweeps):
            key = (seed, 2, part, list(LINKS).index(name), sweep)
            rng = np.random.default_rng([*key, 1])
            links = tuple(
                LINKS[name].changed(
                    osnr_db=float(osnr_db + rng.uniform(-1, 1) * (part == TRAINING)),
                    cd_ps_nm=200.0 * int(rng.integers(18)),
                    dgd_ps=2.0 * int(rng.integers(11)),
                    symbol_count=symbol_count,
                )
                for osnr_db in OSNRS_DB
            )
            chunks.append(Chunk(links, key, _histograms))
    made = collect(chunks, cache, workers)
    return joined(made[:training_sweeps]), joined(made[training_sweeps:])


def _histograms(symbols: Complex) -> dict[str, Any]:
    # From the middle of the record, where the equalizer was not first fitted.
    short = symbols[0, (symbols.shape[1] - SHORT_SAMPLES) // 2 :][:SHORT_SAMPLES]
    return {
        f"{length}-{bins}": paper_histogram(part, bins)
        for length, part in zip(LENGTHS, (symbols, short), strict=True)
        for bins in BIN_COUNTS
    }
