"""`constel analyze` on 500 captures, with one core and with two: python -m benchmarks.batch_cores

The captures are simulated DP-16QAM, 2 x 32,768 symbols at 80 GS/s: 20 different ones, 25 times each.
The time is the whole command's, start-up included. It needs two idle cores.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sim_backend.link import Link
from sim_backend.simulate import simulate

CAPTURES, DIFFERENT = 500, 20


def analyze(path: Path, workers: int) -> tuple[bytes, float]:
    command = [sys.executable, "-m", "app", "analyze", str(path), "--json", "--jobs", str(workers)]
    start = time.perf_counter()
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout, time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seed in range(DIFFERENT):
            capture = simulate(Link(osnr_db=20 + seed / 2), seed).capture
            for number in range(seed, CAPTURES, DIFFERENT):
                np.savez(
                    folder / f"shot{number}.npz",
                    samples=capture.samples,
                    sample_rate_hz=capture.sample_rate_hz,
                )
        analyze(folder / "shot0.npz", 1)  # compiles the kernels, if they are not cached
        (one, one_s), (two, two_s) = analyze(folder, 1), analyze(folder, 2)
    good = one.count(b'"status": "ok"')
    print(f"{len(one.splitlines())} rows, {good} ok; the same to the byte: {one == two}")
    print(f"1 core: {one_s:.1f} s; 2 cores: {two_s:.1f} s; {one_s / two_s:.2f}x")


if __name__ == "__main__":
    main()
