"""Frames for the window: of the newest result, with only the views in sight, and one at a time."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from analyzer.errors import InputError
from analyzer.gui.engine.constellations import Constellations
from analyzer.gui.engine.diagnostics import BUILDERS, Shot
from analyzer.gui.engine.jobs import in_background
from analyzer.gui.engine.optical import osa_chart
from analyzer.gui.messages import Chart, Frame, Measured, Options, Send
from analyzer.monitor.engine import Result
from analyzer.monitor.osa_watch import OsaWatch, Sweep
from analyzer.monitor.readings import words

_COMPARED = ("spectrum", "histogram")
_SWEEP_POLL_S = 0.25


@dataclass(frozen=True)
class Held:
    """``options`` are those that the capture was analyzed with."""

    result: Result
    measured: Measured
    options: Options

    @property
    def sample_rate_hz(self) -> float | None:
        given_hz = self.options.get("sample_rate_hz")
        return None if self.options.get("symbols") else given_hz or self.result.capture.sample_rate_hz


class Frames:
    """The next frame is made only once the window has taken the last, so a slow window costs frames alone."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._state = threading.Condition()
        self.held: Held | None = None
        self._gap: str | None = None
        self._osa: OsaWatch | None = None
        self._wants: dict[str, Any] = {}
        self._is_due, self._is_taken, self._epoch = False, True, 0
        self._chores: list[Callable[[], None]] = []
        # These belong to the frames' own thread.
        self._screens = Constellations()
        self._reference: Shot | None = None
        self._sweep: Sweep | None = None
        self._sweep_chart: Chart | str = ""
        in_background(self._run)

    def reset(self, osa: OsaWatch | None) -> None:
        """For another source. Once this returns, nothing of the last one is sent."""
        with self._state:
            self.held, self._gap, self._osa = None, None, osa
            self._epoch += 1
            self.clear_persistence()

    def show(self, held: Held | None, gap: str | None = None) -> None:
        with self._state:
            self.held, self._gap = held, gap
            self._ask()

    def want(self, wants: dict[str, Any]) -> None:
        with self._state:
            self._wants = wants
            self._ask()

    def taken(self) -> None:
        with self._state:
            self._is_taken = True
            self._state.notify_all()

    def clear_persistence(self) -> None:
        self._ask(self._screens.clear)

    def freeze(self, is_wanted: bool) -> None:
        held = self.held if is_wanted else None
        if is_wanted and (held is None or held.result.reading.report.status != "ok"):
            raise InputError("there is no locked capture to freeze as a reference")

        def chore() -> None:
            self._reference = self._shot(held) if held else None
            self._screens.freeze(is_wanted)

        self._ask(chore)

    def _ask(self, *chores: Callable[[], None]) -> None:
        with self._state:
            self._chores += chores
            self._is_due = True
            self._state.notify_all()

    def _is_ready(self) -> bool:
        is_swept = "osa" in self._wants and self._osa is not None and self._osa.latest is not self._sweep
        return self._is_taken and (self._is_due or is_swept)

    def _run(self) -> None:
        while True:
            with self._state:
                if not self._state.wait_for(self._is_ready, _SWEEP_POLL_S):
                    continue
                held, gap, wants, epoch = self.held, self._gap, self._wants, self._epoch
                chores, self._chores, self._is_due = self._chores, [], False
            for chore in chores:
                chore()
            views = {name: self._view(name, want, held) for name, want in wants.items()}
            reference = self._reference.analysis.report if self._reference else None
            with self._state:
                if epoch == self._epoch:
                    self._is_taken = False
                    self._send(Frame(held.measured if held else None, gap, views, reference))

    def _shot(self, held: Held) -> Shot:
        result, screens = held.result, self._screens
        screens.take(result.analysis)
        return Shot(result.capture, result.analysis, held.sample_rate_hz, screens.order, screens.turns)

    def _view(self, name: str, want: Any, held: Held | None) -> Any:
        try:
            if name == "osa":
                return self._optical()
            if held is None:
                return None
            shot = self._shot(held)
            if name == "constellations":
                return self._screens.pictures(want)
            view = BUILDERS[name](shot)
            if name in _COMPARED and self._reference and isinstance(view, Chart):
                old = BUILDERS[name](self._reference)
                if isinstance(old, Chart):
                    return replace(view, curves={"Reference": next(iter(old.curves.values())), **view.curves})
            return view
        except Exception as error:  # one view must not take the others with it
            return f"Cannot be drawn: {words(error)}"

    def _optical(self) -> Chart | str:
        watch = self._osa
        if watch is None:
            return "No spectrum analyzer is connected"
        if (sweep := watch.latest) is not self._sweep:
            self._sweep = sweep
            self._sweep_chart = osa_chart(sweep) if sweep else ""
        if sweep and time.monotonic() > sweep.expires:
            return "The last sweep is too old"
        return self._sweep_chart or "Waiting for the first sweep"
