"""The monitor: one thread acquires while another analyzes. It knows nothing of Qt or the terminal."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Protocol, Self

from analyzer.capture import Capture
from analyzer.errors import InputError, InstrumentError
from analyzer.instruments import EndOfCaptures, Scope, SpectrumAnalyzer
from analyzer.measure.osa import OsaReading
from analyzer.monitor.limits import Limits
from analyzer.monitor.osa_watch import FIRST_SWEEP, OsaWatch
from analyzer.monitor.readings import Event, Reading, now, signal_changes, words
from analyzer.monitor.recorder import Recorder
from analyzer.report import Report

if TYPE_CHECKING:
    from analyzer.pipeline import Analysis

_IN_FLIGHT = 2  # one capture being analyzed, and one being acquired or waiting
_FIRST_RETRY_S, _LAST_RETRY_S = 0.02, 2.0


class Inspector(Protocol):
    def inspect(self, capture: Capture) -> Analysis: ...


@dataclass(frozen=True)
class Result:
    """All that a window draws."""

    reading: Reading
    analysis: Analysis
    capture: Capture


@dataclass(frozen=True)
class _Attempt:
    outcome: Capture | Exception
    waiting: list[Future[Reading]]
    osa: tuple[OsaReading, float | None] | None = None
    time: datetime = field(default_factory=now)


class Monitor:
    """Readings from a scope, until closed, ``count`` is reached, or a finite source ends.

    It starts stopped: call `run` or `single`. Whoever opened the instruments closes them, after this.

    Attributes
    ----------
    latest
        The last reading.
    gap
        Why there has been no reading since, if an attempt has failed.
    unusable
        How many captures could not be read or analyzed.
    osa
        Its ``latest`` has the last sweep's trace.
    """

    def __init__(
        self,
        scope: Scope,
        analyzer: Inspector,
        *,
        osa: SpectrumAnalyzer | None = None,
        limits: Limits | None = None,
        recorder: Recorder | None = None,
        count: int | None = None,
    ) -> None:
        self.analyzer, self.limits = analyzer, limits or Limits()  # both may be replaced while it runs
        self.osa = OsaWatch(osa, self._on_sweep) if osa else None
        self.latest: Reading | None = None
        self.gap: str | None = None
        self.is_running = False
        self.unusable = 0
        self._scope, self._recorder, self._count = scope, recorder, count
        self._listeners: list[Callable[[Reading | Event], None]] = []
        self._state = threading.Condition()
        self._waiting: list[Future[Reading]] = []
        self._in_flight = self._done = self._failures = 0
        self._is_closing = False
        self._newest: Result | None = None
        self._last_good: Report | None = None
        self._raised: dict[str, str] = {}  # alarms that are not known to have cleared
        self._gap_begun = now()
        self._error: Exception | None = None
        self._inbox: queue.SimpleQueue[_Attempt | Event | None] = queue.SimpleQueue()
        self._ended = threading.Event()
        self._threads: list[threading.Thread] = []

    def subscribe(self, listener: Callable[[Reading | Event], None]) -> None:
        """Get every reading and event in order, once it is recorded, on the analysis thread."""
        self._listeners.append(listener)

    def take_newest(self) -> Result | None:
        """The newest result, once; older ones that nobody took are gone."""
        with self._state:
            result, self._newest = self._newest, None
        return result

    def run(self) -> None:
        with self._state:
            self.is_running = True
            self._wake()

    def stop(self) -> None:
        """Acquire no more; captures already taken still give their readings."""
        self.is_running = False

    def single(self) -> Future[Reading]:
        """The reading of a capture that begins after this call, whether running or stopped."""
        future: Future[Reading] = Future()
        future.set_running_or_notify_cancel()
        with self._state:
            if self._is_closing:
                future.set_exception(InstrumentError("the monitor has ended"))
            else:
                self._waiting.append(future)
                self._wake()
        return future

    def wait(self, timeout_s: float | None = None) -> bool:
        """Whether it has ended. An error that ended it, such as a full disk, is raised here."""
        if self._ended.wait(timeout_s) and self._error:
            raise self._error
        return self._ended.is_set()

    def close(self) -> None:
        self._end()
        for thread in self._threads:
            thread.join()
        if self.osa:
            self.osa.close()
        self._ended.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wake(self) -> None:
        if not self._threads and not self._is_closing:
            self._threads = [
                threading.Thread(target=each, daemon=True) for each in (self._acquire, self._analyze)
            ]
            for thread in self._threads:
                thread.start()
            if self.osa:
                self.osa.start()
        self._state.notify_all()

    def _end(self) -> None:
        with self._state:
            self._is_closing, self.is_running = True, False
            _fail(self._waiting, InstrumentError("the monitor has ended"))
            self._waiting = []
            self._state.notify_all()

    def _on_sweep(self, event: Event | None) -> None:
        if event:
            self._inbox.put(event)
        with self._state:
            self._state.notify_all()

    def _may_acquire(self) -> bool:
        if self._in_flight >= _IN_FLIGHT or not (self.is_running or self._waiting):
            return False
        if self._count is None:
            return True
        left = self._count - self._done - self._in_flight
        return left > 1 or (left == 1 and not (self.osa and self.osa.latest is None))

    def _acquire(self) -> None:
        retry_s = 0.0
        while True:
            with self._state:
                self._state.wait_for(lambda: self._is_closing, retry_s)
                self._state.wait_for(lambda: self._is_closing or self._may_acquire())
                if self._is_closing:
                    break
                waiting, self._waiting = self._waiting, []
                self._in_flight += 1
            try:
                capture, retry_s = self._scope.acquire(), 0.0
                osa = self.osa.current() if self.osa else _recorded_osa(capture)
                self._inbox.put(_Attempt(capture, waiting, osa))
            except EndOfCaptures:
                _fail(waiting, InstrumentError("there are no more captures"))
                break
            except Exception as error:
                self._inbox.put(_Attempt(error, waiting))
                if not isinstance(error, InputError):  # after a bad file, the next one is due at once
                    retry_s = min(max(2 * retry_s, _FIRST_RETRY_S), _LAST_RETRY_S)
        self._inbox.put(None)

    def _analyze(self) -> None:
        try:
            self._drain_inbox()
        finally:  # or a fault here would leave `wait` waiting for good
            self._end()
            self._ended.set()

    def _drain_inbox(self) -> None:
        while (item := self._inbox.get()) is not None:
            try:
                if self._error is None:
                    self._emit(item) if isinstance(item, Event) else self._settle(item)
            except Exception as error:  # from the recorder or a listener: going on would lose readings
                self._error = error
                self._end()
            if isinstance(item, _Attempt):
                _fail(item.waiting, self._error or InstrumentError(self.gap or "no reading"))
                with self._state:
                    self._in_flight -= 1
                    self._done = self.latest.number if self.latest else 0
                    self._state.notify_all()
                if self._done == self._count:
                    self._end()

    def _settle(self, attempt: _Attempt) -> None:
        if isinstance(attempt.outcome, Exception):
            self.unusable += isinstance(attempt.outcome, InputError)
            return self._note_gap(words(attempt.outcome), attempt.time)
        try:
            analysis = self.analyzer.inspect(attempt.outcome)
        except Exception as error:  # one capture must not end a night's run
            self.unusable += 1
            return self._note_gap(f"{attempt.outcome.source}: {words(error)}", attempt.time)
        reading = self._reading(analysis.report, attempt)
        for event in self._events_before(reading):
            self._emit(event)
        notice = self._recorder.add_reading(reading, attempt.outcome) if self._recorder else None
        with self._state:
            self.latest, self._newest = reading, Result(reading, analysis, attempt.outcome)
            self.gap, self._failures = None, 0
        for listener in self._listeners:
            listener(reading)
        for future in attempt.waiting:
            future.set_result(reading)
        if notice:
            self._emit(notice)
        return None

    def _reading(self, report: Report, attempt: _Attempt) -> Reading:
        osa, age_s = attempt.osa or (OsaReading(None), None)
        report = replace(report, osa_osnr_db=osa.osnr_db)
        alarms = self.limits.alarms(report, ("osa_osnr_db",) if osa.reason == FIRST_SWEEP.reason else ())
        return Reading(self._done + 1, attempt.time, report, alarms, age_s, osa.reason)

    def _events_before(self, reading: Reading) -> list[Event]:
        events, report, time = [], reading.report, reading.time
        if self.gap:
            lost_s = (time - self._gap_begun).total_seconds()
            events.append(Event("resumed", f"after {lost_s:.1f} s; failed attempts: {self._failures}", time))
        before = self.latest.alarms if self.latest else {}
        events += [Event("alarm", text, time) for name, text in reading.alarms.items() if name not in before]
        if report.status == "ok":  # without a signal, nothing is known to have cleared
            events += [Event("cleared", name, time) for name in self._raised if name not in reading.alarms]
            self._raised = {}
            changes = signal_changes(self._last_good, report) if self._last_good else []
            events += [Event("change", change, time) for change in changes]
            self._last_good = report
        self._raised |= reading.alarms
        return events

    def _note_gap(self, message: str, time: datetime) -> None:
        if self.gap is None:
            self._gap_begun = self.latest.time if self.latest and self.is_running else time
        self._failures += 1
        is_news, self.gap = message != self.gap, message
        if is_news:
            self._emit(Event("gap", message, time))

    def _emit(self, event: Event) -> None:
        if self._recorder:
            self._recorder.add_event(event)
        for listener in self._listeners:
            listener(event)


def _recorded_osa(capture: Capture) -> tuple[OsaReading, float | None] | None:
    osa = capture.metadata.get("osa")
    return osa and (OsaReading(osa["osa_osnr_db"], osa["osa_reason"]), osa["osa_age_s"])


def _fail(futures: list[Future[Reading]], error: Exception) -> None:
    for future in futures:
        if not future.done():
            future.set_exception(error)
