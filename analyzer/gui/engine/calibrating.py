"""A calibration on the running monitor's own captures and sweeps, so that the window shows every step."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from analyzer.capture import Capture
from analyzer.cli.summary import calibration_lines
from analyzer.errors import InputError
from analyzer.gui.engine.inspector import make_analyzer
from analyzer.gui.engine.jobs import Jobs, in_background
from analyzer.gui.engine.live import Live
from analyzer.gui.messages import Calibrating, Send
from analyzer.instruments import Attenuator, connect
from analyzer.monitor.calibrating import STEP_DB, Calibrator, Unusable
from analyzer.monitor.readings import words

SHOTS = 5


class _Cancelled(Exception):
    pass


class Guide:
    """Gathers points, and fits them after each. To the calibrator it is the scope."""

    identity = "the window's monitor"

    def __init__(self, live: Live, newest: Callable[[], Capture], jobs: Jobs, send: Send) -> None:
        self._live, self._newest, self._jobs, self._send = live, newest, jobs, send
        plain = {
            name: value
            for name, value in live.inspector.options.items()
            if name not in ("calibration", "model")
        }
        self._calibrator = Calibrator(make_analyzer(plain).analyze)
        self._cancelled, self._is_closed = threading.Event(), False
        self._busy = threading.Lock()
        self._uses_osa = False

    def measure(self, osnr_db: float | None) -> None:
        """One point, at this OSNR or else at the spectrum analyzer's."""
        in_background(self._guarded, lambda: self._point("This point", osnr_db))

    def sweep(self, steps: int) -> None:
        self._jobs.start(self._guarded, lambda: self._sweep(steps))

    def cancel(self) -> None:
        self._cancelled.set()

    def close(self) -> None:
        self._is_closed = True
        self.cancel()

    def acquire(self) -> Capture:
        future = self._live.monitor.single()
        self._wait_for(future.done)
        future.result()
        return self._newest()

    def _guarded(self, work: Callable[[], str]) -> None:
        if not self._busy.acquire(blocking=False):
            return
        try:
            if self._is_closed:
                return
            self._cancelled.clear()
            progress = work()
        except _Cancelled:
            progress = "Stopped."
        except Exception as error:
            if self._is_closed:  # no dialog is left to show it
                raise
            progress = f"Stopped: {words(error)}"
        finally:
            self._busy.release()
        self._tell(progress, is_busy=False)

    def _sweep(self, steps: int) -> str:
        if self._live.attenuator_setup is None:
            raise InputError("there is no attenuator on this bench")
        self._tell("Connecting to the attenuator")
        with self._jobs.bus, closing(connect("attenuator", self._live.attenuator_setup)) as attenuator:
            left_out = self._step_through(attenuator, steps)
        return " ".join(["Done, and the attenuator is back where it was.", *left_out[-1:]])

    def _step_through(self, attenuator: Attenuator, steps: int) -> list[str]:
        """Only upwards, so that nothing gets more light than the user has given it."""
        found_db, left_out = attenuator.attenuation_db(), []
        for step in range(steps):
            name, count = f"Step {step + 1} of {steps}", len(self._calibrator.observations)
            self._wait_for(lambda: True)
            attenuator.set_attenuation_db(found_db + STEP_DB * step)
            outcome = self._point(name, None)
            if len(self._calibrator.observations) == count:
                left_out.append(outcome)
        return left_out

    def _point(self, name: str, osnr_db: float | None) -> str:
        self._tell(f"{name}: measuring")
        try:
            points = self._calibrator.measure(
                self, self._swept_db if osnr_db is None else lambda: osnr_db, SHOTS
            )
        except Unusable as error:
            return f"{name} is left out: {error}"
        self._uses_osa |= osnr_db is None
        return f"Added a point at {points[0].osnr_db:.2f} dB. Set another OSNR, and measure again."

    def _swept_db(self) -> float:
        """From a sweep that begins after this call."""
        watch, asked = self._live.monitor.osa, time.monotonic()
        if watch is None:
            raise InputError("there is no spectrum analyzer on this bench: type the OSNR")
        self._wait_for(lambda: watch.latest is not None and watch.latest.begun >= asked)
        reading, _ = watch.current()
        if reading.osnr_db is None:
            raise Unusable(f"the OSA cannot tell the OSNR: {reading.reason}")
        return reading.osnr_db

    def _wait_for(self, is_done: Callable[[], bool]) -> None:
        while not self._cancelled.is_set():
            if is_done():
                return
            self._cancelled.wait(0.01)
        raise _Cancelled

    def _tell(self, progress: str, is_busy: bool = True) -> None:
        if self._is_closed:
            return
        fit, verdict = None, ""
        if self._calibrator.observations:
            try:
                fit = self._calibrator.fit(self._live.osa_identity if self._uses_osa else None)
                verdict = "\n".join(" ".join(line.split()) for line in calibration_lines(fit))
            except InputError as error:
                verdict = f"No fit yet: {error}"
        self._send(Calibrating(list(self._calibrator.observations), progress, is_busy, verdict, fit))
