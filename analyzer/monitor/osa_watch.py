"""Sweeping the spectrum analyzer on a thread of its own, so that it never holds up the scope."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from analyzer.instruments import OsaTrace, SpectrumAnalyzer
from analyzer.measure.osa import OsaReading, sweep_osnr
from analyzer.monitor.readings import Event

SWEEP_PERIOD_S = 1.0
FIRST_SWEEP = OsaReading(None, "the first sweep has not ended")
_SHORTEST_LIFE_S = 60.0


@dataclass(frozen=True)
class Sweep:
    """The times are those of `time.monotonic`. A sweep that failed has no trace."""

    reading: OsaReading
    trace: OsaTrace | None
    begun: float
    expires: float


class OsaWatch:
    """``on_sweep`` is called after each try, with an event if it fared otherwise than the last."""

    def __init__(self, osa: SpectrumAnalyzer, on_sweep: Callable[[Event | None], None]) -> None:
        self._osa, self._on_sweep = osa, on_sweep
        self.latest: Sweep | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="osa", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def current(self) -> tuple[OsaReading, float | None]:
        """The reading that holds now, and its age."""
        sweep = self.latest
        if sweep is None:
            return FIRST_SWEEP, None
        if time.monotonic() > sweep.expires:
            return OsaReading(None, "the last sweep is too old"), None
        age_s = round(time.monotonic() - sweep.begun, 3)
        return sweep.reading, None if sweep.reading.osnr_db is None else age_s

    def _run(self) -> None:
        reason = None
        while True:
            begun, trace = time.monotonic(), None
            try:
                trace = self._osa.sweep(self._closing.is_set)
                reading = sweep_osnr(trace)
            except Exception as error:  # whatever a driver raises, the scope's readings go on
                reading = OsaReading(None, str(error))
            if self._closing.is_set():
                return
            taken_s = time.monotonic() - begun
            self.latest = Sweep(reading, trace, begun, begun + max(_SHORTEST_LIFE_S, 4 * taken_s))
            is_news, reason = reading.reason != reason, reading.reason
            self._on_sweep(Event("osa", reason or "the OSA's readings are back") if is_news else None)
            if self._closing.wait(max(SWEEP_PERIOD_S - taken_s, 0)):
                return

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
