"""Slow work, off the thread that takes the window's commands."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from analyzer.gui.messages import Notice, Send
from analyzer.monitor.readings import words


class Jobs:
    """Work that touches an instrument or writes a file, and so must end before the process does."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._threads: set[threading.Thread] = set()
        self._is_ending = False
        #: Held while connecting, so that no instrument is opened again before it has been restored.
        self.bus = threading.Lock()

    def start(self, work: Callable[..., Any], *arguments: Any) -> threading.Thread:
        thread = threading.Thread(target=self._run, args=(work, arguments), daemon=True)
        self._threads.add(thread)
        thread.start()
        return thread

    def _run(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            work(*arguments)
        except Exception as error:
            self._send(Notice(words(error), is_error=True))
            if self._is_ending and sys.stderr:  # the window has gone
                print(f"error: {words(error)}", file=sys.stderr, flush=True)
        finally:
            self._threads.discard(threading.current_thread())

    def finish(self, last: Callable[[], None]) -> None:
        self._is_ending = True
        self.start(last)
        while threads := list(self._threads):
            with suppress(RuntimeError):  # another job has listed it, and is about to start it
                threads[0].join(0.05)


def in_background(work: Callable[..., Any], *arguments: Any) -> None:
    """For work that may be cut off at any point."""
    threading.Thread(target=work, args=arguments, daemon=True).start()
