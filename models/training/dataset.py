"""Pictures and histograms from the receiver's output, labelled from the symbols that were sent."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from rich.progress import track
from threadpoolctl import threadpool_limits

from analyzer.dsp.arrays import mean_power
from analyzer.dsp.kernel import Complex
from analyzer.dsp.symbols import Symbols
from analyzer.errors import InputError
from analyzer.inference import UNKNOWN
from analyzer.modulation import FORMATS
from analyzer.render import amplitude_histogram, intensity
from analyzer.units import to_db
from models.training.sources import symbol_stream, whole_link
from sim_backend.truth import additive_noise, aligned

CLASSES = (*FORMATS, UNKNOWN)
CHUNK_LINKS = 200
WHOLE_LINK_SHARE = 0.2
_CLASS_SHARES = (0.07, 0.07, 0.07, 0.13, 0.09, 0.16, 0.03, 0.04, 0.05, 0.06, 0.05, 0.06, 0.12)
Dataset = dict[str, np.ndarray]


def make_dataset(link_count: int, seed: int, cache: Path) -> tuple[Dataset, Dataset]:
    """Training and held-out examples, which share no link. Chunks already in ``cache`` are reused."""
    cache.mkdir(parents=True, exist_ok=True)
    numbers = range(max(2, link_count // CHUNK_LINKS))
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        paths = pool.map(partial(_chunk, seed=seed, cache=cache), numbers)
        chunks = [dict(np.load(path)) for path in track(paths, "Simulating links", len(numbers))]
    held = max(1, len(chunks) // 20)
    held_out, training = ({key: np.concatenate([each[key] for each in part]) for key in part[0]}
                          for part in (chunks[:held], chunks[held:]))  # fmt: skip
    return training, held_out


def _chunk(number: int, seed: int, cache: Path) -> Path:
    path = cache / f"seed{seed}-{number:04}.npz"
    if not path.exists():
        rng = np.random.default_rng([seed, number])
        with threadpool_limits(1):
            examples = [example for _ in range(CHUNK_LINKS) for example in _examples(rng)]
        unfinished = path.with_suffix(".part.npz")
        np.savez(
            unfinished,
            allow_pickle=False,
            **{key: np.array([each[key] for each in examples]) for key in examples[0]},
        )
        unfinished.replace(path)
    return path


def _examples(rng: np.random.Generator) -> list[dict]:
    label = int(rng.choice(len(CLASSES), p=_CLASS_SHARES))
    source = whole_link if rng.random() < WHOLE_LINK_SHARE else symbol_stream
    try:
        found, sent = source(rng, CLASSES[label])
    except InputError:  # dispersion left too little of a short record
        return []
    if found.symbols is None:
        return []
    rows = found.symbols.corrected
    noises = np.ones(len(rows)) if CLASSES[label] == UNKNOWN else _apparent_noise(found.symbols, sent)
    if noises is None:
        return []
    views = [(rows, noises.mean())]
    if len(rows) == 2:
        views += [(rows[k, None], noises[k]) for k in range(2)]
    return [_example(part, label, noise) for part, noise in views]


def _apparent_noise(symbols: Symbols, sent: Complex) -> np.ndarray | None:
    """By polarization. Fitting the equalizer adds `Symbols.overfit` to the noise, and seems to take it away."""
    truths = [aligned(row, sent) for row in symbols.corrected]
    if symbols.gap_share or any(truth is None for truth in truths):
        return None
    noises = np.array([additive_noise(*pair) for pair in zip(symbols.corrected, truths, strict=True)])  # type: ignore[arg-type]
    return (
        noises - 2 * max(symbols.overfit, 0)
        if (noises > 6 * symbols.overfit).all() and noises.max() < 1.5
        else None
    )


def _example(symbols: Complex, label: int, noise: float) -> dict:
    symbols = symbols / np.sqrt(mean_power(symbols))[:, None]
    return {
        "cnn": intensity(symbols).astype(np.float16),
        "dnn": amplitude_histogram(symbols),
        "symbol_count": np.float32(symbols.size),
        "label": label,
        "snr_db": np.float32(-to_db(noise)),
    }
