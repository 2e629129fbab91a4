"""A bench as the window's source: real instruments, or simulated ones with their truth."""

import threading
import time
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any

from analyzer.capture import Capture
from analyzer.gui.engine.inspector import Inspector
from analyzer.gui.engine.jobs import Jobs, in_background
from analyzer.gui.messages import Opened, Options, Send, Source, Transport
from analyzer.gui.quantities import QUANTITIES
from analyzer.instruments import InstrumentSetup, Scope, connect
from analyzer.monitor.engine import Monitor

_SIMULATED_PERIOD_S = 1 / 30
_TRUTH = "simulated_link"
_TRUTH_KEYS = {"format", "polarizations", "is_lit"} | {
    each.truth for each in QUANTITIES.values() if each.truth
}


def truth_of(capture: Capture) -> dict[str, Any] | None:
    """The link behind a simulated capture, live or recorded."""
    link = capture.metadata.get(_TRUTH)
    return link if isinstance(link, dict) and link.keys() >= _TRUTH_KEYS else None


class _Guarded:
    """A scope that can be closed from another thread, without waiting for the analysis to end."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._lock = scope, threading.Lock()
        self.identity = scope.identity

    def acquire(self) -> Capture:
        with self._lock:
            return self._scope.acquire()

    def close(self) -> None:
        if interrupt := getattr(self._scope, "interrupt", None):
            interrupt()
        with self._lock:
            self._scope.close()


class Simulation(_Guarded):
    """A scope with a ``bench`` whose link can be changed. Each capture carries the link that made it."""

    def __init__(self, scope: Any) -> None:
        super().__init__(scope)
        self._bench, self._due = scope.bench, 0.0
        self._changing = threading.Lock()

    @property
    def link(self) -> dict[str, Any]:
        return {**asdict(self._bench.link), "is_lit": self._bench.is_lit}

    def change(self, changes: dict[str, Any]) -> None:
        with self._changing:
            self._bench.change(**{name: value for name, value in changes.items() if name != "is_lit"})
            self._bench.is_lit = changes.get("is_lit", self._bench.is_lit)

    def acquire(self) -> Capture:
        time.sleep(max(self._due - time.monotonic(), 0))
        self._due = time.monotonic() + _SIMULATED_PERIOD_S
        link, capture = self.link, super().acquire()
        if link != self.link:  # changed meanwhile, so which of the two made the capture is not known
            with self._changing:
                link, capture = self.link, super().acquire()
        metadata = {**capture.metadata, _TRUTH: link}
        return Capture(capture.samples, capture.sample_rate_hz, capture.source, metadata)


class Live:
    """It takes over ``scope``, and opens the spectrum analyzer. The attenuator waits for a calibration."""

    position = None

    def __init__(self, scope: Scope, source: Source, options: Options, send: Send) -> None:
        self._send = send
        self.simulation = Simulation(scope) if hasattr(scope, "bench") else None
        self._scope = self.simulation or _Guarded(scope)
        with ExitStack() as undo:
            undo.enter_context(closing(scope))
            osa_setup, self.attenuator_setup = (
                source.bench.setup(role) or (InstrumentSetup(source.name) if self.simulation else None)
                for role in ("osa", "attenuator")
            )
            self.inspector = Inspector(options)
            self._osa = connect("osa", osa_setup) if osa_setup else None
            undo.pop_all()
        self.monitor = Monitor(self._scope, self.inspector, osa=self._osa)
        self.opened = Opened(
            source,
            "simulator" if self.simulation else "instrument",
            scope.identity,
            options,
            self._osa is not None,
            self.attenuator_setup is not None,
            self.simulation.link if self.simulation else None,
        )
        self.osa_identity = self._osa.identity if self._osa else None

    def begin(self) -> None:
        self.run()

    def run(self) -> None:
        self._send(Transport(True))
        self.monitor.run()

    def stop(self) -> None:
        self.monitor.stop()
        self._send(Transport(False))

    def single(self) -> None:
        self.stop()
        self.monitor.single()

    def close(self, jobs: Jobs) -> list[threading.Thread]:
        """The threads that put each instrument's set-up back."""
        self.monitor.stop()
        in_background(self.monitor.close)
        closers = [self._close_osa] if self.simulation else [self._scope.close, self._close_osa]
        return [jobs.start(each) for each in closers] if self.opened.source.has_instruments else []

    def _close_osa(self) -> None:
        if self._osa and self.monitor.osa:
            self.monitor.osa.close()
            self._osa.close()
