"""Time and memory of `constel analyze` on four long channels: python -m benchmarks.long_record

The record is simulated DP-16QAM at 80 GS/s in four 16-bit .wfm files. Each block of it is one of two
simulated captures, so the OSNR steps from 24 to 20 dB halfway. Memory is the command's peak resident size.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.scope_files import write_wfm
from sim_backend.link import Link
from sim_backend.simulate import simulate

BLOCK = 1_000_000
MILLIONS = (5, 12, 25, 50)


def rails(osnr_db: float) -> np.ndarray:
    x, y = simulate(Link(symbol_count=410_000, osnr_db=osnr_db), 0).capture.samples[:, :BLOCK]
    volts = np.array([x.real, x.imag, y.real, y.imag])
    return np.rint(volts * 30_000 / abs(volts).max()).astype(np.int16)


def write_record(folder: str, millions: int) -> None:
    early, late = rails(24.0), rails(20.0)
    for at in range(4):
        codes = np.r_[np.tile(early[at], millions // 2), np.tile(late[at], millions - millions // 2)]
        write_wfm(Path(folder, f"long_Ch{at + 1}.wfm"), codes[None])


def analyze(folder: str) -> tuple[list[dict], float, float]:
    """Rows, seconds and peak megabytes."""
    command = [sys.executable, "-m", "app", "analyze", folder, "--json", "--block", str(BLOCK)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        rows = [json.loads(line) for line in process.stdout]
        usage = os.wait4(process.pid, 0)[2]
    return rows, time.perf_counter() - start, usage.ru_maxrss / 1e3


def main() -> None:
    print("| Samples a channel | Blocks ok | Time (s) | s a million | Peak (MB) | OSNR, first and last |")
    print("|---|---|---|---|---|---|")
    for millions in MILLIONS:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory starts from its parent's.
            writer = f"from benchmarks.long_record import write_record; write_record({folder!r}, {millions})"
            subprocess.run([sys.executable, "-c", writer], check=True)
            rows, seconds, peak_mb = analyze(folder)
        good = [row for row in rows if row["format"] == "16QAM"]
        print(
            f"| {millions} million | {len(good)} of {len(rows)} | {seconds:.1f} | {seconds / millions:.2f} "
            f"| {peak_mb:.0f} | {good[0]['osnr_db']:.1f}, {good[-1]['osnr_db']:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
