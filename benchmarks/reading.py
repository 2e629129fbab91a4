"""Time `analyzer.read` against bare NumPy: python -m benchmarks.reading

The baseline for a binary file is `numpy.fromfile` and ``codes * gain + offset`` for each channel; for a
CSV file it is `numpy.loadtxt`. The two take turns, from the page cache, and the least processor
time of each counts.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.io import savemat

import analyzer
from analyzer.files.sigmf_io import write_sigmf
from benchmarks import scope_files
from benchmarks.scope_files import GAIN_V, INTERVAL_S, OFFSET_V

SAMPLES = 4_000_000
Case = tuple[str, Path, Callable[[], object]]


def bare(paths: list[Path], dtype: str, count: int = SAMPLES) -> Callable[[], object]:
    return lambda: [np.fromfile(path, dtype, count) * GAIN_V + OFFSET_V for path in paths]


def cases(folder: Path) -> Iterator[Case]:
    codes = np.random.default_rng(0).integers(-100, 100, (4, 1, SAMPLES), np.int16)
    for suffix, dtype, write in (
        ("wfm", "i1", scope_files.write_wfm),
        ("wfm", "<i2", scope_files.write_wfm),
        ("isf", ">i2", scope_files.write_isf),
        ("trc", "<i2", scope_files.write_trc),
    ):
        name, alone = f".{suffix} {np.dtype(dtype).name}", folder / f"alone.{suffix}"
        write(alone, codes[0].astype(dtype))
        yield f"{name}, 1 channel", alone, bare([alone], dtype)
        paths = [folder / f"C{number}shot.{suffix}" for number in (1, 2, 3, 4)]
        for path, channel in zip(paths, codes, strict=True):
            write(path, channel.astype(dtype))
        yield f"{name}, 4 files", paths[0], bare(paths, dtype)
    for count in (1, 4):
        channels = {f"Channel {number}": each for number, each in enumerate(codes[:count], 1)}
        for suffix, dtype, write_all in (
            ("bin", "<f4", scope_files.write_bin),
            ("h5", "<i2", scope_files.write_h5),
        ):
            write_all(path := folder / f"all.{suffix}", channels)
            yield f".{suffix} {np.dtype(dtype).name}, {count} in one", path, bare([path] * count, dtype)
    np.save(path := folder / "all.npy", codes[:, 0])
    yield ".npy int16, 4 in one", path, bare([path] * 4, "<i2")
    np.savez(path := folder / "all.npz", samples=codes[:, 0], sample_rate_hz=80e9)
    yield ".npz int16, 4 in one", path, bare([path] * 4, "<i2")
    savemat(path := folder / "all.mat", {"samples": codes[:, 0].T, "sample_rate_hz": 80e9})
    yield ".mat int16, 4 in one", path, bare([path] * 4, "<i2")
    path = write_sigmf(analyzer.Capture(codes[:, 0], 80e9), folder / "all")
    yield "SigMF, 2 complex", path, bare([path.with_suffix(".sigmf-data")], "<c8", 2 * SAMPLES)
    rows = SAMPLES // 4
    table = np.c_[np.arange(rows) * INTERVAL_S, codes[:, 0, :rows].T * GAIN_V]
    for count in (1, 4):
        text = folder / f"{count}.csv"
        np.savetxt(
            text,
            table[:, : 1 + count],
            "%.8e",
            ",",
            header="TIME,CH1,CH2,CH3,CH4"[: 4 + 4 * count],
            comments="",
        )
        yield (
            f".csv, time and {count}, {rows} rows",
            text,
            lambda text=text: np.loadtxt(text, delimiter=",", skiprows=1),
        )


def seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def main() -> None:
    print("| File | `read` (ms) | NumPy (ms) | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        for name, path, baseline in cases(Path(folder)):
            turns = 3 if path.suffix == ".csv" else 15
            times = [
                (seconds(lambda path=path: analyzer.read(path)), seconds(baseline)) for _ in range(turns)
            ]
            ours, theirs = np.min(times, axis=0)
            print(f"| {name} | {1e3 * ours:.1f} | {1e3 * theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
