"""Whole processes beside their peers, in one run: python -m benchmarks.startup [--repeats N]

The capture is simulated DP-16QAM, 2 x 65,536 symbols at 80 GS/s. The peer is a script that holds the receiver
of `benchmarks.speed` and imports only what that needs. Both sides start from Python's bytecode, as pip leaves
it, and from an empty numba cache of their own. Times are medians, but a first run is made once.
"""

import argparse
import compileall
import inspect
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.opticomm_link import opticomm_capture, settings
from benchmarks.speed import opticomm_receiver
from sim_backend.link import Link

ROOT = Path(__file__).resolve().parents[1]
CONSTEL = (sys.executable, "-c", "from app import main; main()")  # as the installed command starts
LINK = Link(symbol_count=65536, osnr_db=24.0)

_SCRIPT = """
import sys
from types import SimpleNamespace
import numpy as np
from optic.dsp.carrierRecovery import cpr
from optic.dsp.core import firFilter, pnorm, pulseShape, resample
from optic.dsp.equalization import edc, mimoAdaptEqualizer
from optic.utils import parameters

CONSTELLATIONS = {{"16QAM": range(16)}}
{functions}
capture = SimpleNamespace(samples=np.load(sys.argv[1])["samples"])
print(opticomm_receiver(SimpleNamespace(capture=capture, link=SimpleNamespace(**{link!r}))).shape)
"""


def write_bytecode() -> None:
    compileall.compile_file(ROOT / "app.py", quiet=1)
    for package in ("analyzer", "drivers", "models", "sim_backend"):
        compileall.compile_dir(ROOT / package, quiet=1)


def seconds(command: list[str], cache: Path) -> tuple[float, float]:
    """On the clock, and of CPU where the system counts that of children."""
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    before, start_s = psutil.Process().cpu_times(), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=environment, cwd=ROOT)
    wall_s, after = time.perf_counter() - start_s, psutil.Process().cpu_times()
    return wall_s, after.children_user + after.children_system - before.children_user - before.children_system


def compare(name: str, ours: list[str], theirs: list[str], cache: Path, repeats: int) -> None:
    runs = [(seconds(ours, cache / "ours"), seconds(theirs, cache / "theirs")) for _ in range(repeats)]
    ours_s, theirs_s = np.median(runs, axis=0)
    cells = (
        f"{mine:.2f} | {peer:.2f} | {peer / mine:.2f}" for mine, peer in zip(ours_s, theirs_s, strict=True)
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    write_bytecode()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shot, script = folder / "shot.npz", folder / "receiver.py"
        np.savez(shot, samples=opticomm_capture(LINK, 0).capture.samples, sample_rate_hz=LINK.sample_rate_hz)
        functions = "\n".join(map(inspect.getsource, (settings, opticomm_receiver)))
        script.write_text(_SCRIPT.format(functions=functions, link=vars(LINK)), encoding="utf-8")
        analyze, peer = [*CONSTEL, "analyze", str(shot)], [sys.executable, str(script), str(shot)]
        print("| | constel (s) | Peer (s) | Times as fast | constel, CPU | Peer, CPU | Times as fast |")
        print("|---" * 7 + "|")
        bare = [sys.executable, "-c", "import numpy"]
        compare("`--help`, beside `import numpy`", [*CONSTEL, "--help"], bare, folder, 3 * repeats)
        compare("`analyze`, the very first run", analyze, peer, folder, 1)
        compare("`analyze`, a later run", analyze, peer, folder, repeats)


if __name__ == "__main__":
    main()
