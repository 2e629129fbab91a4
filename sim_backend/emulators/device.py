"""What all emulated instruments share: settings, the error queue, and turning messages into replies."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from analyzer.errors import InputError
from analyzer.monitor.scpi import Commands, ScpiError, keyword_among, split_message
from sim_backend.bench import Bench, link_changes
from sim_backend.emulators.faults import FAULTS, Faults, Quirks

_SUFFIXES = {"": 1.0, "DB": 1.0, "M": 1.0, "UM": 1e-6, "NM": 1e-9, "PM": 1e-12}


class HangUp(Exception):
    """The instrument closes the connection."""


@dataclass(frozen=True)
class Answer:
    """A reply, with its terminator, and when it may be read."""

    data: bytes
    due: float = 0.0
    is_whole: bool = True


def number(text: str, low: float = -1e30, high: float = 1e30) -> float:
    found = re.fullmatch(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:E[-+]?\d+)?)\s*([A-Z]*)", text.upper())
    if not found or found[2] not in _SUFFIXES:
        raise ScpiError(-104, "Data type error")
    if not low <= (value := float(found[1]) * _SUFFIXES[found[2]]) <= high:
        raise ScpiError(-222, "Data out of range")
    return value


def among(*choices: str) -> Callable[[str], str]:
    return lambda text: keyword_among(text, *choices)


def block(data: bytes) -> bytes:
    return f"#{len(str(len(data)))}{len(data)}".encode() + data


class Device:
    """An instrument without its wires. Time passes for it when a message arrives, so it needs no thread.

    Attributes
    ----------
    settings
        By header as the manual spells it; a test may read or set them, as a user would on the panel.
    received
        The last messages.
    """

    identity = ""
    socket_terminator = b"\n"
    keeps_unread_replies = False

    def __init__(self, bench: Bench, quirks: Quirks | None = None, faults: Faults | None = None) -> None:
        self.bench, self.quirks, self.faults = bench, quirks or Quirks(), faults or Faults()
        self.lock = threading.RLock()
        self.commands = Commands()
        self.settings: dict[str, Any] = {}
        self.errors: deque[ScpiError] = deque(maxlen=30)
        self.received: deque[str] = deque(maxlen=500)
        self.away_until = 0.0
        self.on_restart: list[Callable[[], None]] = []
        self._start_up: dict[str, Any] = {}
        self._event_status = 0
        add = self.commands.add
        add("*IDN?", lambda _: self.identity)
        add("*CLS", lambda _: self.clear_status())
        add("*ESR?", lambda _: self.read_event_status())
        add("*OPC?", lambda _: "1" if self.finish() else None)
        add("*WAI", lambda _: self.finish())
        add("*RST", lambda _: self.reset())
        add("SYSTem:ERRor[:NEXT]?", lambda _: self.next_error())
        add(
            "EMULator:FAULt",
            lambda kind: self.faults.inject(keyword_among(kind, *map(str.upper, FAULTS)).lower()),
        )
        add("EMULator:LINK", self._change_link)
        self.define()
        self.power_on()

    def define(self) -> None:
        """Add the instrument's own commands."""

    def setting(
        self, pattern: str, start: Any, parse: Callable[[str], Any], show: Callable[[Any], str] | None = None
    ) -> None:
        key = re.sub(r"\[.*?]", "", pattern)
        self._start_up[key] = start
        self.commands.add(pattern, lambda text: self.set(key, parse(text)))
        self.commands.add(f"{pattern}?", lambda _: (show or self.show)(self.settings[key]))

    def set(self, key: str, value: Any) -> None:
        self.settings[key] = value

    def show(self, value: Any) -> str:
        return str(int(value) if isinstance(value, bool) else value)

    def power_on(self) -> None:
        self.settings.update(self._start_up)
        self.clear_status()

    def reset(self) -> None:
        self.power_on()

    def advance(self) -> None:
        """Catch up with the clock."""

    def finish(self) -> bool:
        """Wait for what ``*OPC?`` covers; false if that may never end."""
        return True

    def clear_status(self) -> None:
        self.errors.clear()
        self._event_status = 0

    def read_event_status(self) -> str:
        status, self._event_status = self._event_status, 0
        return str(status)

    def next_error(self) -> str:
        return str(self.errors.popleft()) if self.errors else '+0,"No error"'

    def log_error(self, error: ScpiError) -> None:
        self.errors.append(error)
        self._event_status |= {1: 32, 2: 16, 4: 4}.get(-error.code // 100, 16)

    def label(self, name: str) -> str:
        """What precedes the reply to the query ``name``."""
        return ""

    def _change_link(self, text: str) -> None:
        try:
            self.bench.change(**link_changes(text.strip("\"'")))
        except InputError as error:
            raise ScpiError(-224, f"Illegal parameter value; {error}") from None

    def execute(self, message: str) -> bytes | None:
        """The joined replies. An error ends the message, and a query that it spoils gets no reply."""
        replies = []
        try:
            for header, argument in split_message(message):
                self.advance()
                name, reply = self.commands.run(header, argument)
                if reply is not None:
                    replies.append(
                        self.label(name).encode() + (reply.encode() if isinstance(reply, str) else reply)
                    )
        except ScpiError as error:
            self.log_error(error)
            if "?" in message:
                self.log_error(ScpiError(-420, "Query UNTERMINATED"))
            return None
        return b";".join(replies) if replies else None

    def answer(self, message: str, terminator: bytes = b"\n") -> Answer | None:
        """Run a message, and let a fault that is due spoil its reply."""
        with self.lock:
            self.received.append(message)
            reply = self.execute(message)
            if reply is None:
                return None
            fault = self.faults.for_reply()
            if fault == "restart":
                self.restart()
            if fault in ("closed", "restart"):
                raise HangUp
            if fault == "cut":
                return Answer(reply[: len(reply) // 2], is_whole=False)
            if fault == "garbled":
                reply = self.faults.garble(reply)
            return Answer(
                reply + terminator, time.monotonic() + self.faults.late_s if fault == "late" else 0.0
            )

    def restart(self) -> None:
        with self.lock:
            self.away_until = time.monotonic() + self.faults.restart_s
            self.power_on()
            for drop_clients in self.on_restart:
                drop_clients()

    def greeter(self) -> Callable[[str], str | None]:
        """For each new socket: a function that answers the lines of a log-in, and gives None for the rest."""
        return lambda _: None

    @property
    def max_socket_clients(self) -> int:
        return 32
