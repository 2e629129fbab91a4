import queue
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

from analyzer.capture import Capture
from analyzer.monitor.engine import Monitor
from analyzer.report import Report

GOOD = {
    "format": "16QAM",
    "polarizations": 2,
    "symbol_rate_hz": 32e9,
    "cd_ps_nm": 1700.0,
    "snr_db": 18.0,
    "osnr_db": 22.0,
    "osnr_basis": "calibrated",
    "osnr_low_db": 21.9,
    "osnr_high_db": 22.1,
}


class ScriptedScope:
    """Each item is an error to raise, or how its capture's report differs from `GOOD`; then all are good."""

    identity = "scripted"

    def __init__(self, *script):
        self.script, self.count = list(script), 0
        self.begun = queue.SimpleQueue()

    def acquire(self):
        self.count += 1
        self.begun.put(self.count)
        item = self.script.pop(0) if self.script else {}
        if isinstance(item, Exception):
            raise item
        return Capture(np.full(1000, self.count, complex), 80e9, str(self.count), {"report": item})


class Echo:
    def inspect(self, capture):
        return SimpleNamespace(report=Report(capture.source, **{**GOOD, **capture.metadata["report"]}))


@pytest.fixture
def make_monitor():
    """A monitor on a `ScriptedScope`, with ``scope`` and all it has ``shown`` as attributes."""
    with ExitStack() as stack:

        def make(*script, scope=None, **options):
            scope = scope or ScriptedScope(*script)
            monitor = stack.enter_context(Monitor(scope, Echo(), **options))
            monitor.scope, monitor.shown = scope, []
            monitor.subscribe(monitor.shown.append)
            return monitor

        yield make


@pytest.fixture
def run_monitor(make_monitor):
    def run(*script, **options):
        monitor = make_monitor(*script, **options)
        monitor.run()
        assert monitor.wait(60)
        return monitor

    return run
