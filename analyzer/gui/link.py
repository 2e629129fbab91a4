"""The window's end of the engine's process.

Threads would not do: compiling, importing and parsing hold Python's lock for longer than a window may freeze.
"""

import pickle
import queue
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from analyzer.cli.head_start import python_command
from analyzer.gui.messages import Closed

CLOSING_WAIT_S = 1.25
_TURN_S = 0.01


class EngineLink(QObject):
    """``received`` gives each of the engine's messages, in order, on the window's thread."""

    received = Signal(object)
    _woken = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.process: subprocess.Popen[bytes] | None = None
        self._inbox: deque[object] = deque()
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(self) -> bool:
        """Start the engine unless it runs, and say whether this one is new."""
        if self.process is not None and self.process.poll() is None:
            return False
        self.process = subprocess.Popen(
            python_command("analyzer.gui.engine.process", "main"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the window, which then closes the engine in good order
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._outbox = queue.SimpleQueue()
        self.destroyed.connect(partial(_hang_up, self._outbox))
        threading.Thread(target=self._read, args=(self.process,), daemon=True).start()
        threading.Thread(target=_write, args=(self.process, self._outbox), daemon=True).start()
        return True

    def send(self, method: str, *arguments: Any) -> None:
        if self.process is not None:
            self._outbox.put((method, arguments))

    def close(self) -> None:
        """An engine that is still waiting for an instrument is left to restore it, and then ends by itself."""
        process, self.process = self.process, None
        self._inbox.clear()
        if process is not None:
            self._outbox.put(None)
            with suppress(subprocess.TimeoutExpired):
                process.wait(CLOSING_WAIT_S)

    def _read(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        outbox = self._outbox
        with process.stdout, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._post(process, pickle.load(process.stdout))
        outbox.put(None)
        status = process.wait()
        self._post(process, Closed(f"the analysis has crashed (exit status {status}): press Run to restart"))

    def _post(self, process: subprocess.Popen[bytes], message: object) -> None:
        if process is self.process:
            self._inbox.append(message)
            with suppress(RuntimeError):  # the widget has been deleted
                self._woken.emit()

    def _deliver(self) -> None:
        """In short turns, so that a backlog leaves time to paint."""
        deadline = time.monotonic() + _TURN_S
        while self._inbox and time.monotonic() < deadline:
            self.received.emit(self._inbox.popleft())


def _hang_up(outbox: queue.SimpleQueue[object], *_: object) -> None:
    outbox.put(None)


def _write(process: subprocess.Popen[bytes], outbox: queue.SimpleQueue[object]) -> None:
    assert process.stdin
    with suppress(OSError), process.stdin:
        while (command := outbox.get()) is not None:
            pickle.dump(command, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
