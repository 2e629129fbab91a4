"""The engine's process. It ends when its input does, so a window that is killed still leaves instruments as found."""

import logging
import os
import pickle
import queue
import signal
import threading
from contextlib import suppress
from typing import IO, Any

from analyzer.cli.head_start import head_start
from analyzer.gui.messages import Compiling, Notice, Send
from analyzer.monitor.readings import words


class _Forward(logging.Handler):
    def __init__(self, send: Send) -> None:
        super().__init__(logging.WARNING)
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        self._send(Compiling(text) if text.startswith("Compiling") else Notice(text))


def main() -> None:
    commands, replies = _take_streams()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: inbox.put(None))
    lock = threading.Lock()

    def send(message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with lock, suppress(OSError):
            replies.write(data)
            replies.flush()

    logging.getLogger("analyzer").addHandler(_Forward(send))
    is_loaded = threading.Event()
    threading.Thread(target=_listen, args=(commands, inbox, is_loaded), daemon=True).start()

    from analyzer.gui.engine.service import Service

    service = Service(send)
    is_loaded.set()
    with head_start():
        while (command := inbox.get()) is not None:
            method, arguments = command
            try:
                getattr(service, method)(*arguments)
            except Exception as error:
                send(Notice(words(error), is_error=True))
        try:
            service.close()
        finally:
            os._exit(0)  # without waiting for a compilation or a long analysis


def _take_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Out of the libraries' reach: one may print, and on Windows loading one waits for a read of stdin."""
    commands, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    return commands, replies


def _listen(commands: IO[bytes], inbox: queue.SimpleQueue[Any], is_loaded: threading.Event) -> None:
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(commands))
    finally:
        if not is_loaded.is_set():  # nothing has been touched yet
            os._exit(0)
        inbox.put(None)
