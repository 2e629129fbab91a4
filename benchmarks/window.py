"""The window's rate, stalls, memory and closing time: `python -m benchmarks.window [--frames N] [--compile]`.

It needs a display, such as `xvfb-run -s "-screen 0 1920x1080x24"` gives, and fills it with the default layout.
A stall is the longest time between two ticks of a 2 ms timer. On a busy machine most of it is a wait for a
core, so the most CPU time between two ticks is given too. An update is a new capture painted.
"""

import argparse
import copy
import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer

from analyzer.gui.application import make_application
from analyzer.gui.messages import Source
from analyzer.gui.widget import AnalyzerWidget
from analyzer.monitor.bench_file import BenchFile
from benchmarks.rig import rig
from sim_backend.bench import Bench
from sim_backend.emulators.faults import Faults
from sim_backend.emulators.rack import Rack
from sim_backend.link import Link
from sim_backend.simulate import simulate

LINK = Link(symbol_count=16384)
ROLES = ("scope", "osa", "attenuator")


class Watch(QObject):
    def __init__(self) -> None:
        super().__init__()
        self.window = AnalyzerWidget(None)
        self.window.resize(self.window.screen().size())
        self.window.show()
        self.window.constellations.installEventFilter(self)
        self.updates, self._painted = 0, None
        self._timer = QTimer(self, interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._start_over()
        gc.freeze()  # as the program does
        self._timer.start()
        begun = time.monotonic()
        self.until(lambda: time.monotonic() > begun + 0.3)  # the first showing

    def _start_over(self) -> None:
        self._last, self._stall_s, self._over = time.perf_counter(), 0.0, 0
        self._last_cpu_s, self._work_s = time.thread_time(), 0.0

    def _tick(self) -> None:
        gap_s, self._last = time.perf_counter() - self._last, time.perf_counter()
        self._stall_s, self._over = max(self._stall_s, gap_s), self._over + (gap_s > 0.05)
        self._work_s, self._last_cpu_s = (
            max(self._work_s, time.thread_time() - self._last_cpu_s),
            time.thread_time(),
        )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        measured = self.window.presenter.tracker.frame.measured
        if event.type() == QEvent.Type.Paint and measured and measured.reading.number != self._painted:
            self.updates, self._painted = self.updates + 1, measured.reading.number
        return False

    def until(self, is_done: Callable[[], object]) -> None:
        loop, poll = QEventLoop(), QTimer(interval=20)
        poll.timeout.connect(lambda: loop.quit() if is_done() or self.window.error_line.isVisible() else None)
        poll.start()
        loop.exec()
        poll.stop()
        assert not self.window.error_line.isVisible(), self.window.error_line.label.text()

    def open(self, source: str | Path | Source) -> None:
        tracker = self.window.presenter.tracker
        before = tracker.opened
        self.window.open(source)
        self.until(lambda: tracker.opened is not before and tracker.frame.measured and tracker.frame.views)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        begun = time.perf_counter()
        self._start_over()
        yield
        taken_s = time.perf_counter() - begun
        stalls = f"longest stall {1e3 * self._stall_s:.0f} ms, {self._over} over 50 ms"
        print(f"{name}: {taken_s:.1f} s; {stalls}; most work between ticks {1e3 * self._work_s:.0f} ms")


def replay(watch: Watch, folder: Path, frames: int) -> None:
    window = watch.window
    assert window.engine.process
    window.timeline.loops.setChecked(True)
    window.timeline.speed.setCurrentText("Full speed")
    watch.open(folder)
    window.run()
    watch.until(lambda: watch.updates > 20)
    engine = psutil.Process(window.engine.process.pid)
    processes = (psutil.Process(), *(engine.children() or [engine]))  # on Windows, a launcher stands between
    first, readings, begun = watch.updates, window.history.count, time.perf_counter()
    cpu_s, memory_mb = np.array([sum(each.cpu_times()[:2]) for each in processes]), []
    with watch.timing(f"replaying at {window.width()} x {window.height()}"):
        for part in range(1, 101):
            watch.until(lambda part=part: watch.updates >= first + frames * part / 100)  # type: ignore[misc]
            memory_mb.append([each.memory_info().rss / 1e6 for each in processes])
    taken_s, updates = time.perf_counter() - begun, watch.updates - first
    cpu_s = np.array([sum(each.cpu_times()[:2]) for each in processes]) - cpu_s
    rate = (window.history.count - readings) / taken_s
    print(f"  {updates} updates, {updates / taken_s:.1f} a second; readings, {rate:.1f} a second")
    tenths = np.median(np.reshape(memory_mb, (10, 10, -1)), axis=1)
    for name, used_s, column in zip(("window", "engine"), cpu_s, tenths.T, strict=False):
        by_tenth = " ".join(f"{each:.1f}" for each in column)
        print(f"  {name}: {1e3 * used_s / updates:.1f} ms of CPU an update; MB by tenths: {by_tenth}")


def instruments(watch: Watch) -> None:
    window, dialog = watch.window, watch.window.calibration_dialog
    with rig(LINK) as emulated:
        tables = {role: {"address": emulated.addresses[role]} for role in ROLES}
        with watch.timing("connecting"):
            watch.open(
                Source(BenchFile(scope=tables["scope"], osa=tables["osa"], attenuator=tables["attenuator"]))
            )
        with watch.timing("calibrating"):
            dialog.show()
            dialog.steps.setValue(3)
            dialog.sweep_button.click()
            watch.until(lambda: not dialog.state.is_busy)
        assert dialog.state.observations, dialog.state.progress
        engine = window.engine.process
        window.close()
        assert engine and engine.wait() == 0


def closing(
    name: str, arguments: list[str], after_s: float, prepare: Callable[[], None] = lambda: None
) -> None:
    """The whole program, from the close event to the end of its process."""
    code = (
        "import sys, threading, app; from PySide6.QtCore import QMetaObject; from analyzer.gui import application\n"
        "def show(window, settings):\n"
        "    window.show(); print(flush=True)\n"
        "    threading.Thread(target=lambda: (input(), QMetaObject.invokeMethod(window, 'close'))).start()\n"
        "application._show, application._SETTLING_S = show, 1e9; app.main()"
    )
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-c",
            code,
            "gui",
            *arguments,
            "--screenshot",
            str(Path(folder, "unused.png")),
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, text=True, **pipes) as program:  # type: ignore[call-overload]
            program.stdout.readline()
            engines = psutil.Process(program.pid).children()
            time.sleep(after_s)
            prepare()
            begun = time.perf_counter()
            print(file=program.stdin, flush=True)
            program.wait()
            window_s = time.perf_counter() - begun
            while any(_is_alive(each) for each in engines):
                time.sleep(0.01)
    print(
        f"closing {name}: the window ends in {window_s:.2f} s, its engine in {time.perf_counter() - begun:.2f} s"
    )


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def closings(large: Path) -> None:
    closing("while starting", [], 0.1)
    closing("while reading the large file", [str(large)], 2.5)
    with Rack(Bench(LINK), faults=Faults()) as rack:

        def connected() -> None:
            while rack.scope.settings == before[0]:
                time.sleep(0.05)
            time.sleep(1)

        def silence() -> None:
            connected()
            rack.scope.faults.inject("no_trigger")
            while not rack.scope.faults.counts.get("no_trigger"):
                time.sleep(0.01)

        before = copy.deepcopy((rack.scope.settings, rack.osa.settings))
        arguments = [rack.addresses["scope"], "--osa", rack.addresses["osa"]]
        for name, prepare in (("while acquiring", connected), ("while no trigger comes", silence)):
            closing(name, arguments, 2, prepare)
            assert (rack.scope.settings, rack.osa.settings) == before, "the set-up was not restored"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--compile", action="store_true", help="start from an empty cache of kernels")
    parser.add_argument("--replay-only", action="store_true")
    given = parser.parse_args()
    make_application()
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "ready")).mkdir()
        for seed in range(8):
            samples = simulate(LINK, seed).capture.samples
            np.savez(folder / f"{seed}.npz", samples=samples, sample_rate_hz=LINK.sample_rate_hz)
        if given.compile:
            with_cache = dict(os.environ)
            os.environ["NUMBA_CACHE_DIR"] = str(Path(name, "cold"))
            closing("while compiling", [], 5)
        watch = Watch()
        with watch.timing("compiling" if given.compile else "starting"):
            watch.open(folder)
        if given.compile:
            os.environ.clear()
            os.environ.update(with_cache)
        replay(watch, folder, given.frames)
        if given.replay_only:
            watch.window.close()
            return
        watch.window.stop()
        large = Path(name, "large.csv")
        samples = simulate(LINK.changed(symbol_count=1 << 19)).capture.samples
        rows = np.column_stack(
            [np.arange(samples.shape[1]) / LINK.sample_rate_hz, samples.T.copy().view(np.float32)]
        )
        np.savetxt(large, rows, "%.9e", ",", header="time,XI,XQ,YI,YQ", comments="")
        with watch.timing(f"reading {large.stat().st_size / 1e6:.0f} MB of CSV"):
            watch.open(large)
        instruments(watch)
        closings(large)


if __name__ == "__main__":
    main()
