"""What each interface costs beside the bare API: python -m benchmarks.interfaces [--symbols N ...] [--memory]

The captures are simulated DP-16QAM at 80 GS/s, in .npz files; those that never lock are the same link 22 dB
under its usual OSNR. The bare API is `analyzer.analyze(analyzer.read(file))`. Times are CPU time over all
threads, once everything is loaded (`benchmarks.startup` times that), and the window's are of both its processes.
With --memory, each cell is instead the peak of what Python and numpy allocate, and for the window the growth of
its engine's resident size.
"""

import argparse
import io
import os
import shutil
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, QTimer

import analyzer
from analyzer.gui.application import make_application
from analyzer.gui.widget import AnalyzerWidget
from analyzer.monitor.engine import Monitor
from analyzer.monitor.recorder import Recorder
from app import cli
from sim_backend.link import Link
from sim_backend.simulate import simulate

SYMBOLS = (4096, 65536, 1 << 20, 1 << 22)
UNLOCKED_SYMBOLS = (4096, 65536, 1 << 20)
BARE = "API"


class Case:
    """A folder of one capture's copies, the symbols that were sent, and a recording of the same."""

    def __init__(self, folder: Path, symbol_count: int, locks: bool) -> None:
        self.folder, self.shots, self.night = folder, folder / "shots", folder / "night"
        self.copies, self._names = min(max((1 << 19) // symbol_count, 1), 48), count()
        self.shots.mkdir(parents=True)
        shot = simulate(Link(symbol_count=symbol_count, osnr_db=24.0 if locks else 2.0), 0)
        self.capture = shot.capture
        np.save(folder / "sent.npy", shot.sent)
        for number in range(self.copies):
            path = self.shots / f"{number}.npz"
            np.savez(path, samples=self.capture.samples, sample_rate_hz=self.capture.sample_rate_hz)
        assert (self.monitor(self.night) == "ok") == locks

    def new(self, suffix: str = "") -> Path:
        return self.folder / f"{next(self._names)}{suffix}"

    def api(self) -> None:
        for path in self.shots.iterdir():
            analyzer.analyze(analyzer.read(path))

    def monitor(self, record: Path | None = None) -> str:
        """On a scope that takes no time."""
        scope, recorder = SimpleNamespace(acquire=lambda: self.capture), record and Recorder(record)
        with Monitor(scope, analyzer.Analyzer(), recorder=recorder, count=self.copies) as live:
            live.run()
            live.wait()
        if recorder:
            recorder.close()
        return live.latest.report.status

    def analyze(self, *options: object) -> None:
        constel("analyze", self.shots, "--jobs", 1, *options)


FEATURES: dict[str, Callable[[Case], object]] = {
    BARE: Case.api,
    "`analyze`": Case.analyze,
    "`--json`": lambda case: case.analyze("--json"),
    "`--output`": lambda case: case.analyze("--output", case.new(".csv")),
    "`--plot`": lambda case: case.analyze("--plot", case.new(".png")),
    "`--reference`": lambda case: case.analyze("--reference", case.folder / "sent.npy"),
    "`--report`": lambda case: case.analyze("--report", case.new(".html")),
    "Monitor": Case.monitor,
    "Monitor, recording": lambda case: case.monitor(case.new()),
    "Replay": lambda case: constel("monitor", case.night),
}


def constel(*arguments: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        assert not cli(list(map(str, arguments)), standalone_mode=False), errors.getvalue()


def cpu_s(call: Callable[[], object]) -> float:
    start_s = time.process_time()
    call()
    return time.process_time() - start_s


def peak_bytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def in_window(case: Case, warm_up: Case) -> tuple[float, float]:
    """CPU seconds and bytes to play the recording through at full speed, in a new window."""
    window = AnalyzerWidget(None)
    window.resize(1920, 1080)
    window.show()
    window.timeline.speed.setCurrentText("Full speed")
    launcher, tracker, sizes = psutil.Process(window.engine.process.pid), window.presenter.tracker, []

    def engines() -> list[psutil.Process]:
        return [launcher, *launcher.children()]  # on Windows, a launcher stands between

    def until(is_done: Callable[[], object]) -> None:
        while not is_done():
            assert not window.error_line.isVisible(), window.error_line.label.text()
            sizes.append(engine.memory_info().rss)
            QTimer.singleShot(20, (loop := QEventLoop()).quit)
            loop.exec()

    def play(recording: Case) -> float:
        before, start_s = tracker.opened, time.process_time() + sum(engine.cpu_times()[:2])
        window.open(recording.night)
        until(lambda: tracker.opened is not before and tracker.frame.measured)
        if recording.copies > 1:
            window.run()
        until(lambda: tracker.frame.measured.position == recording.copies - 1)
        return time.process_time() + sum(engine.cpu_times()[:2]) - start_s

    time.sleep(0.5)
    engine = engines()[-1]
    play(warm_up)
    sizes.clear()
    taken_s = play(case)
    window.close()
    return taken_s, max(sizes) - sizes[0]


def column(case: Case, warm_up: Case, is_memory: bool) -> list[str]:
    measure = peak_bytes if is_memory else cpu_s
    costs = [measure(partial(feature, case)) for feature in FEATURES.values()]
    costs.append(in_window(case, warm_up)[is_memory])
    if is_memory:
        return [f"{each / 1e6:.0f}" for each in costs]
    sample_ns = 1e9 * costs[0] / case.copies / case.capture.samples.shape[1]
    return [f"{sample_ns:.0f} ns a sample", *(f"{each / costs[0]:.1f}" for each in costs[1:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--symbols", type=int, nargs="*", default=SYMBOLS, help="a polarization")
    parser.add_argument("--unlocked", type=int, nargs="*", default=UNLOCKED_SYMBOLS)
    parser.add_argument("--memory", action="store_true", help="in MB")
    given = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    make_application()
    columns = {"Symbols": [*FEATURES, "Window"]}
    with tempfile.TemporaryDirectory() as name:
        warm_up = Case(Path(name, "warm"), 1 << 18, locks=True)
        for feature in FEATURES.values():
            feature(warm_up)
        for counts, locks in ((given.symbols, True), (given.unlocked, False)):
            for symbol_count in counts:
                case = Case(Path(name, "case"), symbol_count, locks)
                columns[f"{symbol_count:,}{'' if locks else ', no lock'}"] = column(
                    case, warm_up, given.memory
                )
                shutil.rmtree(case.folder)
    for row in (columns, ["---"] * len(columns), *zip(*columns.values(), strict=True)):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
