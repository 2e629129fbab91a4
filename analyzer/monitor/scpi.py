"""The instrument's side of SCPI: parsing messages, and serving them on a socket.

It serves the monitor's remote control, and the emulators.
"""

import re
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

MAX_MESSAGE_BYTES = 1 << 16
NOT_A_NUMBER = "9.91E+37"

Reply = str | bytes | None


class ScpiError(Exception):
    """An entry for the error queue, with its standard negative code."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(code, text)
        self.code, self.text = code, text

    def __str__(self) -> str:
        return f"{self.code},{quoted(self.text)}"


def quoted(text: str) -> str:
    """A SCPI string: one line of ASCII, with its quotes doubled."""
    return '"' + " ".join(text.split()).encode("ascii", "backslashreplace").decode().replace('"', '""') + '"'


def short_form(keyword: str) -> str:
    """``ACQuire:STOPAfter`` as ``ACQ:STOPA``."""
    return re.sub("[a-z]+", "", keyword)


def _matcher(pattern: str) -> re.Pattern[str]:
    """From a manual's notation: capitals are the short form, and ``[...]`` may be left out."""

    def translate(part: re.Match[str]) -> str:
        marks = {"[": "(?:", "]": ")?", "*": r"\*", "?": r"\?"}
        return marks.get(part[0]) or f"(?:{part[0]}|{short_form(part[0])})"

    return re.compile(re.sub(r"\w+|[][*?]", translate, pattern), re.IGNORECASE)


def keyword_among(text: str, *choices: str) -> str:
    for choice in choices:
        if text.upper() in (choice.upper(), short_form(choice)):
            return choice
    raise ScpiError(-224, f"Illegal parameter value; choose from {' '.join(choices)}")


def boolean(text: str) -> bool:
    return keyword_among(text, "ON", "1", "OFF", "0") in ("ON", "1")


def split_message(message: str) -> Iterator[tuple[str, str]]:
    """Each command's whole header, and its argument. After ``;`` the path stays; ``;:`` is the root."""
    path = ""
    for unit in re.findall(r"""(?:"[^"]*"|'[^']*'|[^;])+""", message):
        if unit.strip():
            header, *argument = unit.split(None, 1)
            if not header.startswith("*"):
                header = header[1:] if header.startswith(":") else path + header
                path = header[: header.rfind(":") + 1]
            yield header, "".join(argument).strip()


class Commands:
    """Handlers by header. Each is called with its argument as text."""

    def __init__(self) -> None:
        self._entries: list[tuple[re.Pattern[str], str, Callable[[str], Any]]] = []

    def add(self, pattern: str, handler: Callable[[str], Any]) -> None:
        self._entries.append((_matcher(pattern), pattern, handler))

    def run(self, header: str, argument: str) -> tuple[str, Reply]:
        """The header as the manual spells it, and the reply to a query."""
        for matcher, pattern, handler in self._entries:
            if matcher.fullmatch(header):
                reply = handler(argument)
                return re.sub(r"\[.*?]|\?", "", pattern), reply if pattern.endswith("?") else None
        raise ScpiError(-113, f"Undefined header; {header[:80]}")


class SocketServer:
    """Runs ``serve(client)`` on a thread for each connection, until closed."""

    def __init__(self, serve: Callable[[socket.socket], None], host: str, port: int, max_clients: int = 32):
        self._serve, self._max_clients = serve, max_clients
        self._listener = socket.create_server((host, port))
        self._listener.setblocking(False)
        self._bell, self._ringer = socket.socketpair()  # closing a socket does not wake accept() everywhere
        self.host, self.port = self._listener.getsockname()
        self._clients: set[socket.socket] = set()
        self._thread = threading.Thread(target=self._accept, name=f"port {self.port}", daemon=True)
        self._thread.start()

    @property
    def address(self) -> str:
        return f"TCPIP::{self.host}::{self.port}::SOCKET"

    def _accept(self) -> None:
        while self._bell not in select.select([self._listener, self._bell], [], [])[0]:
            try:
                client, _ = self._listener.accept()
            except OSError:
                time.sleep(0.05)
                continue
            if len(self._clients) >= self._max_clients:
                client.close()
            else:
                self._clients.add(client)
                threading.Thread(target=self._attend, args=(client,), daemon=True).start()

    def _attend(self, client: socket.socket) -> None:
        try:
            with client, suppress(OSError):
                client.setblocking(True)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._serve(client)
        finally:
            self._clients.discard(client)

    def drop_clients(self) -> None:
        for client in self._clients.copy():
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._ringer.close()
        self._thread.join()
        self._bell.close()
        self._listener.close()
        self.drop_clients()


def messages(client: socket.socket) -> Iterator[str]:
    """A client's lines, until it leaves or sends one that is too long."""
    with client.makefile("rb") as stream:
        while (line := stream.readline(MAX_MESSAGE_BYTES)).endswith(b"\n"):
            yield line.decode("latin-1").rstrip("\r\n")
