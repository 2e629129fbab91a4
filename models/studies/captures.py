"""Simulated captures through the product's pipeline, kept in chunks so that a study can resume."""

import hashlib
import math
import multiprocessing
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import track

from analyzer.dsp.kernel import Complex
from analyzer.pipeline import Analyzer
from sim_backend.link import Link
from sim_backend.simulate import simulate

FORMAT_VERSION = 1
TRAINING, TEST = 0, 1
Data = dict[str, np.ndarray]


@dataclass(frozen=True)
class Chunk:
    """Links, and what to keep of each one's symbols. ``seed`` is this chunk's alone."""

    links: tuple[Link, ...]
    seed: tuple[int, ...]
    views: Callable[..., dict[str, Any]]
    arguments: tuple[Any, ...] = ()

    def path(self, cache: Path) -> Path:
        recipe = repr((FORMAT_VERSION, self.links, self.seed, self.views.__name__, self.arguments))
        return cache / f"{hashlib.sha256(recipe.encode()).hexdigest()[:20]}.npz"


def collect(chunks: Sequence[Chunk], cache: Path, workers: int | None) -> list[Data]:
    """Each chunk's arrays, with a row for each capture. Chunks that ``cache`` holds are not made again."""
    cache.mkdir(parents=True, exist_ok=True)
    missing = [chunk for chunk in chunks if not zipfile.is_zipfile(chunk.path(cache))]
    if missing:
        with ExitStack() as stack:
            run: Callable[..., Any] = map
            if workers != 1:
                pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
                stack.callback(pool.shutdown, cancel_futures=True)
                run = pool.map
            list(track(run(_make, missing, [cache] * len(missing)), "Simulating captures", len(missing)))
    return [dict(np.load(chunk.path(cache))) for chunk in chunks]


def joined(parts: Sequence[Data]) -> Data:
    """The arrays that all parts have, end to end."""
    shared = [key for key in parts[0] if all(key in part for part in parts)]
    return {key: np.concatenate([part[key] for part in parts]) for key in shared}


def rows_of(data: Data, chosen: np.ndarray) -> Data:
    return {key: values[chosen] for key, values in data.items()}


def _make(chunk: Chunk, cache: Path) -> None:
    rng = np.random.default_rng(chunk.seed)
    rows = []
    for link in chunk.links:
        analysis = Analyzer().inspect(simulate(link, rng).capture)
        report = analysis.report
        # A capture that the receiver loses stays in the data, as noise, and counts against every method.
        symbols: Complex = (
            rng.standard_normal((1, 2 * link.symbol_count), np.float32).view(np.complex64)
            if analysis.symbols is None
            else analysis.symbols
        )
        rows.append(
            {
                "format": link.format,
                "osnr_db": link.osnr_db,
                "default_format": report.format or "",
                "default_snr_db": report.additive_snr_db or math.nan,
                "default_snr_std_db": report.additive_snr_std_db or math.nan,
                **chunk.views(symbols, *chunk.arguments),
            }
        )
    unfinished = chunk.path(cache).with_suffix(".part.npz")
    arrays: dict[str, Any] = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    np.savez_compressed(unfinished, **arrays)
    unfinished.replace(chunk.path(cache))
