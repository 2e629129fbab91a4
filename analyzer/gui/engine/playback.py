"""Saved captures as the window's source: any one at will, or one after another."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from analyzer.capture import Capture
from analyzer.errors import InputError
from analyzer.files.channel import FileError
from analyzer.files.discovery import Group, find_groups
from analyzer.files.record import Piece, Record
from analyzer.gui.engine.inspector import Inspector
from analyzer.gui.engine.jobs import Jobs, in_background
from analyzer.gui.messages import Notice, Opened, Options, Send, Source, Transport
from analyzer.measure.calibration import Calibration
from analyzer.monitor.engine import Monitor
from analyzer.replay import Recorded


class Playlist:
    """A `Scope` that gives the capture at ``position``.

    A file counts as one capture until it is first opened, so that a large archive opens at once.
    """

    identity = "saved captures"

    def __init__(self, paths: Sequence[str], variable: str | None, recorded: Recorded) -> None:
        self.position, self.variable, self._recorded = 0, variable, recorded
        self._entries = [(group, 0) for group in find_groups(paths)]
        self._opened_with: tuple[Group, str | None] | None = None
        self._captures: list[tuple[Record, Piece] | FileError] = []

    def __len__(self) -> int:
        return len(self._entries)

    def check(self) -> None:
        """Refuse a lone file that cannot be read, unless naming a variable would mend it."""
        found = self._locate()
        if len(self) == 1 and isinstance(found, FileError) and "--variable" not in str(found):
            raise found

    def acquire(self) -> Capture:
        found = self._locate()
        if isinstance(found, FileError):
            raise found
        return self._recorded.capture(*found)

    def _locate(self) -> tuple[Record, Piece] | FileError:
        group, index = self._entries[self.position]
        if (wanted := (group, self.variable)) != self._opened_with:
            self._captures = []
            for path, record in group.records(wanted[1]):
                if isinstance(record, FileError):
                    self._captures.append(record)
                else:
                    pieces = [(record, piece) for piece in record.pieces()]
                    self._captures += pieces or [FileError(f"{path}: it holds no capture")]
            self._opened_with = wanted
            first = end = self.position - index
            while end < len(self) and self._entries[end][0] is group:
                end += 1
            self._entries[first:end] = [(group, each) for each in range(len(self._captures))]
            index = min(index, len(self._captures) - 1)
            self.position = first + index
        return self._captures[index]

    def close(self) -> None:
        self._captures, self._opened_with = [], None


class Playback:
    """Takes a playlist through the monitor, one capture at a time. Only the last of many seeks is done.

    A recording is analyzed with the options that it was made with, where the user gives no others.
    """

    def __init__(self, source: Source, options: Options, send: Send) -> None:
        self._send = send
        recording = Recorded.load(Path(source.paths[0])) if len(source.paths) == 1 else Recorded()
        recorded = recording.shared_options
        if differing := {name for run in recording.runs for name in run} - recorded.keys() - options.keys():
            send(Notice(f"Not used, as the recording's runs differ in it: {', '.join(sorted(differing))}"))
        if "calibration" in recorded:
            try:
                recorded["calibration"] = Calibration.load(recorded["calibration"])
            except InputError as error:
                del recorded["calibration"]
                send(Notice(f"The recording's calibration is not used: {error}"))
        brings_calibration = "calibration" in recorded and "calibration" not in options
        options = recorded | options
        self.playlist = Playlist(source.paths, options.get("variable"), recording)
        self.playlist.check()
        self.inspector = Inspector(options)
        self.monitor = Monitor(self.playlist, self.inspector)
        self.opened = Opened(
            source, "files", self.playlist.identity, options, brings_calibration=brings_calibration
        )
        self.period_s, self.loops = 0.2, False
        self._state = threading.Condition()
        self._asked, self._is_pending = 0, True
        self._is_playing = self._is_closing = False

    @property
    def position(self) -> int:
        return self.playlist.position

    def begin(self) -> None:
        in_background(self._play)

    def run(self) -> None:
        with self._state:
            if self._is_at_end():
                self._asked, self._is_pending = 0, True
            self._is_playing = True
            self._tell()

    def stop(self) -> None:
        with self._state:
            self._is_playing = False
            self._tell()

    def single(self) -> None:
        self.step(1)

    def step(self, by: int) -> None:
        with self._state:
            self._is_playing = False
            self.seek(self._asked + by)

    def seek(self, position: int) -> None:
        with self._state:
            position = min(max(position, 0), len(self.playlist) - 1)
            self._is_pending |= position != self._asked
            self._asked = position
            self._tell()

    def again(self) -> None:
        with self._state:
            self._is_pending = True
            self._tell()

    def close(self, jobs: Jobs) -> list[threading.Thread]:
        with self._state:
            self._is_closing = True
            self._state.notify_all()
        in_background(self.monitor.close)
        return []

    def _is_at_end(self) -> bool:
        return self._asked >= len(self.playlist) - 1

    def _tell(self) -> None:
        if not self._is_closing:
            self._send(Transport(self._is_playing, self._asked, len(self.playlist)))
        self._state.notify_all()

    def _play(self) -> None:
        due = 0.0
        while self._choose(due):
            due = time.monotonic() + self.period_s
            with suppress(Exception):  # the monitor has told its listeners
                self.monitor.single().result()
            with self._state:
                if not self._is_pending:
                    self._asked = self.playlist.position
                    self._is_playing &= self.loops or not self._is_at_end()
                self._tell()

    def _choose(self, due: float) -> bool:
        """Wait until a capture is asked for or due, and move there. False once closed."""
        with self._state:
            while not (self._is_closing or self._is_pending):
                if self._is_playing and time.monotonic() >= due:
                    self._asked = 0 if self._is_at_end() else self._asked + 1
                    break
                self._state.wait(due - time.monotonic() if self._is_playing else None)
            self.playlist.position = self._asked = min(self._asked, len(self.playlist) - 1)
            self._is_pending = False
            self._tell()
            return not self._is_closing
