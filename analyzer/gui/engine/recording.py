"""A recording that is started and stopped while the monitor runs."""

from pathlib import Path

from analyzer.errors import ConstelError
from analyzer.gui.engine.live import Live
from analyzer.gui.messages import Notice, Recording, Send
from analyzer.monitor.engine import Result
from analyzer.monitor.readings import Event, words
from analyzer.monitor.recorder import Recorder


class Tape:
    """For one thread at a time. A failure ends the recording, in words, and leaves the readings running."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._recorder: Recorder | None = None

    @property
    def folder(self) -> Path | None:
        return self._recorder.folder if self._recorder else None

    def start(self, folder: Path, live: Live) -> None:
        """A new run, which states the options that its readings were made with."""
        self._close()
        about = {"source": live.opened.source.name, "scope": live.opened.identity, "osa": live.osa_identity}
        try:
            self._recorder = Recorder(folder, bench=about, options=live.inspector.options)
        except ConstelError as error:
            self._fail(error)
        else:
            self._send(Recording(str(folder)))

    def stop(self) -> None:
        self._close()
        self._send(Recording(None))

    def keep(self, item: Result | Event) -> None:
        if self._recorder is None:
            return
        try:
            if isinstance(item, Event):
                self._recorder.add_event(item)
            elif notice := self._recorder.add_reading(item.reading, item.capture):
                self._recorder.add_event(notice)
                self._send(notice)
        except ConstelError as error:
            self._fail(error)

    def _close(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder:
            recorder.close()

    def _fail(self, error: Exception) -> None:
        self.stop()
        self._send(Notice(f"Not recording: {words(error)}", is_error=True))
