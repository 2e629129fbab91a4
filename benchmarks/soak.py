"""The monitor through thousands of captures and injected faults: `python -m benchmarks.soak [COUNT]`.

Real driver, analysis, OSA and recorder, on 2 x 4,096 symbols. Every acquisition carries its number on all
channels, so an old or mixed capture cannot pass. It ends with an error if any check fails.
"""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from analyzer import Analyzer, Capture
from analyzer.errors import InstrumentError
from analyzer.instruments import InstrumentSetup, Scope, connect
from analyzer.monitor.engine import Monitor
from analyzer.monitor.recorder import DATABASE, Recorder
from benchmarks.rig import Rig, rig
from benchmarks.tagged import tags
from sim_backend.emulators.faults import Faults
from sim_backend.emulators.rack import SCOPES
from sim_backend.link import Link

BUDGET_BYTES = 50e6
TIMEOUTS = {"timeout_s": 0.4, "trigger_timeout_s": 0.4}


class Watched:
    """A scope whose every capture is checked against the emulator's own count."""

    def __init__(self, scope: Scope, bench: Rig) -> None:
        self._scope, self._bench, self.identity, self.close = scope, bench, scope.identity, scope.close
        self.wrong = self.dark = self.gaps = 0
        self.failed_s = self.failed_cpu_s = self.longest_gap_s = 0.0
        self._gap_begun: float | None = None

    def acquire(self) -> Capture:
        old, _ = self._bench.ask()
        begun, cpu_begun = time.perf_counter(), time.thread_time()
        try:
            capture = self._scope.acquire()
        except InstrumentError:
            self.failed_s += time.perf_counter() - begun
            self.failed_cpu_s += time.thread_time() - cpu_begun
            self.gaps += self._gap_begun is None
            self._gap_begun = self._gap_begun or begun
            raise
        self.longest_gap_s = max(self.longest_gap_s, time.perf_counter() - (self._gap_begun or begun))
        self._gap_begun, numbers = None, tags(capture)
        self.dark += not numbers
        self.wrong += bool(numbers) and (len(numbers) > 1 or min(numbers) <= old)
        return capture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=5000)
    parser.add_argument("--scope", choices=SCOPES, default="mso6")
    parser.add_argument("--vxi11", action="store_true")
    given = parser.parse_args()
    process, memory_mb = psutil.Process(), []
    faults = Faults(rate=0.05, late_s=0.6, restart_s=0.3)
    with rig(Link(symbol_count=4096), given.scope, faults) as bench, tempfile.TemporaryDirectory() as folder:
        setup = InstrumentSetup(bench.addresses["scope_vxi11" if given.vxi11 else "scope"], TIMEOUTS)
        with (
            closing(Watched(connect("scope", setup), bench)) as scope,
            closing(connect("osa", bench.addresses["osa"])) as osa,
            Recorder(folder, budget_bytes=BUDGET_BYTES) as recorder,
            Monitor(scope, Analyzer(), osa=osa, recorder=recorder, count=given.count) as monitor,
        ):
            monitor.run()
            while not monitor.wait(0.5):
                if monitor.latest:
                    memory_mb.append((process.memory_info().rss / 1e6, process.num_threads()))
            _, struck = bench.ask()
            bench.ask(faults=Faults())
        with closing(sqlite3.connect(Path(folder) / DATABASE)) as database:
            events = dict(database.execute("SELECT kind, count(*) FROM events GROUP BY kind"))
            readings = dict(
                database.execute("SELECT coalesce(format, status), count(*) FROM readings GROUP BY 1")
            )
            query = "SELECT count(*) FROM readings WHERE status = 'ok' AND abs(symbol_rate_hz - 32e9) > 1e8"
            (wrong_rates,) = database.execute(query).fetchone()
        disk_bytes = sum(each.stat().st_size for each in Path(folder).rglob("*") if each.is_file())

    tenths = np.array([np.median(each, axis=0) for each in np.array_split(np.array(memory_mb), 10)])
    print(
        f"readings: {readings}, {wrong_rates} at a wrong rate\nfaults: {sum(struck.values())} {struck}\nevents: {events}"
    )
    print(
        f"gaps: {scope.gaps}, the longest {scope.longest_gap_s:.1f} s; old or mixed captures: {scope.wrong}"
    )
    print(f"CPU while failing: {100 * scope.failed_cpu_s / scope.failed_s:.1f} % of {scope.failed_s:.0f} s")
    print("memory (MB) in each tenth of the run:", *(f"{each:.0f}" for each in tenths[:, 0]))
    print("threads:", *(f"{each:.0f}" for each in tenths[:, 1]))
    print(f"on disk: {disk_bytes / 1e6:.1f} MB of {BUDGET_BYTES / 1e6:g}")
    assert sum(readings.values()) == given.count
    assert not scope.wrong, "an old or mixed capture was reported"
    assert events["resumed"] == scope.gaps <= events["gap"], "a gap was not logged"
    assert given.count - readings["16QAM"] >= scope.dark, "a capture with no signal was given a format"


if __name__ == "__main__":
    main()
