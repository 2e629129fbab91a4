"""Time and memory of `constel analyze` on four long channels: python -m benchmarks.long_record

The record is simulated DP-16QAM at 80 GS/s: in four 16-bit .wfm files, or in one matrix of doubles. Each
block is one of two simulated captures, so the OSNR steps from 24 to 20 dB halfway. Memory is the command's
peak resident size, sampled every 10 ms.
"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from scipy.io import savemat

from benchmarks.scope_files import write_wfm
from sim_backend.link import Link
from sim_backend.simulate import simulate

BLOCK = 1_000_000
RECORDS = [*((".wfm", millions) for millions in (5, 12, 25, 50)), (".mat", 50), (".npz", 50)]


def rails(osnr_db: float) -> np.ndarray:
    x, y = simulate(Link(symbol_count=410_000, osnr_db=osnr_db), 0).capture.samples[:, :BLOCK]
    volts = np.array([x.real, x.imag, y.real, y.imag])
    return np.rint(volts * 30_000 / abs(volts).max()).astype(np.int16)


def write_record(folder: str, kind: str, millions: int) -> None:
    codes = np.hstack([np.tile(rails(24.0), millions // 2), np.tile(rails(20.0), millions - millions // 2)])
    if kind == ".mat":
        savemat(Path(folder, "long.mat"), {"rx": codes.T.astype(float), "fs": 80e9})
    elif kind == ".npz":
        np.savez(Path(folder, "long.npz"), samples=codes[0::2] + 1j * codes[1::2], sample_rate_hz=80e9)
    else:
        for number, channel in enumerate(codes, 1):
            write_wfm(Path(folder, f"long_Ch{number}.wfm"), channel[None])


def analyze(folder: str) -> tuple[list[dict], float, float]:
    """Rows, seconds and peak megabytes."""
    command = [sys.executable, "-m", "app", "analyze", folder, "--json", "--block", str(BLOCK)]
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output, psutil.Popen(command, stdout=output) as process:
        peak_bytes = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):  # on Windows, a launcher stands between
                sizes = (each.memory_info().rss for each in (process, *process.children()))
                peak_bytes = max(peak_bytes, *sizes)
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        output.seek(0)
        return [json.loads(line) for line in output], seconds, peak_bytes / 1e6


def main() -> None:
    print("| Record | Blocks ok | Time (s) | s a million | Peak (MB) | OSNR, first and last |")
    print("|---|---|---|---|---|---|")
    for kind, millions in RECORDS:
        with tempfile.TemporaryDirectory() as folder:
            write_record(folder, kind, millions)
            rows, seconds, peak_mb = analyze(folder)
        good = [row for row in rows if row["format"] == "16QAM"]
        print(
            f"| {kind}, {millions} M | {len(good)} of {len(rows)} | {seconds:.1f} | {seconds / millions:.2f} "
            f"| {peak_mb:.0f} | {good[0]['osnr_db']:.1f}, {good[-1]['osnr_db']:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
