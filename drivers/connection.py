"""The one VISA transport: text, binary blocks, and getting back in step with an instrument."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyvisa
from numpy.typing import NDArray
from pyvisa.constants import StatusCode

from analyzer.errors import InstrumentError
from analyzer.instruments import SetupError
from drivers.pyvisa_py_fixes import close_resource, mend_socket_resource

CHUNK_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 25  # or a device that talks without end would fill the memory
CONNECT_TIMEOUT_S = 3.0
NOT_A_NUMBER = 9.9e37

_IDENTITY = re.compile(r"[A-Za-z][\w .&()/-]{1,100}(,[ -:<-~]{0,200}){3}", re.ASCII)


class Timeout(InstrumentError):
    """No reply came. It may yet come, and would then answer the next query."""


class Connection:
    """An open VISA session, for one thread. After any error, close it and open another.

    ``library`` is what `pyvisa.ResourceManager` takes; by default a vendor's VISA, or else pyvisa-py.
    """

    _resource: Any

    def __init__(self, address: str, library: str = "") -> None:
        self.address, self.library = address, library
        self.is_socket = address.upper().endswith("::SOCKET")
        if not library and re.match(r"TCPIP\d*::[^:]+,\d+::", address, re.IGNORECASE):
            library = "@py"  # only it takes a port after the host
        with self._doing("connecting"):
            # The manager is shared by the whole process, so it is never closed.
            manager: Any = pyvisa.ResourceManager(library)
            self._resource = manager.open_resource(address, open_timeout=round(1e3 * CONNECT_TIMEOUT_S))
            self._resource.read_termination = "\n"
            self._resource.chunk_size = CHUNK_BYTES
            self.timeout_s = CONNECT_TIMEOUT_S
            mend_socket_resource(self._resource)

    @property
    def timeout_s(self) -> float:
        return float(self._resource.timeout) / 1e3

    @timeout_s.setter
    def timeout_s(self, timeout_s: float) -> None:
        self._resource.timeout = round(1e3 * timeout_s)

    @contextmanager
    def _doing(self, what: str) -> Iterator[None]:
        try:
            yield
        except InstrumentError:
            raise
        except Exception as error:  # pyvisa-py raises OSError, RuntimeError and bare Exception too
            if getattr(error, "error_code", None) == StatusCode.error_timeout:
                raise Timeout(f"{self.address}: timed out {what}") from None
            cause = " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__
            raise InstrumentError(f"{self.address}: failed {what}: {cause}") from None

    def garbled(self, command: str, reply: object) -> InstrumentError:
        return InstrumentError(f"{self.address}: garbled reply to {_brief(command)}: {reply!a:.60}")

    def write(self, command: str, shown_as: str | None = None) -> None:
        """``shown_as`` stands in for a secret in error messages."""
        with self._doing(f"sending {shown_as or _brief(command)}"):
            self._resource.write_raw(command.encode() + b"\n")

    def _read_line(self, command: str) -> str:
        with self._doing(f"waiting for the reply to {_brief(command)}"):
            line = self._resource.read_bytes(MAX_LINE_BYTES, break_on_termchar=True)
        return str(line.decode("latin-1").strip())

    def query(self, command: str, shown_as: str | None = None) -> str:
        self.write(command, shown_as)
        reply = self._read_line(shown_as or command)
        if not (0 < len(reply) < MAX_LINE_BYTES and reply.isascii() and reply.isprintable()):
            raise self.garbled(shown_as or command, "" if shown_as else reply)
        return reply

    def query_all(self, *commands: str) -> list[str]:
        """Send commands and queries as one message, and give one reply for each query."""
        message = ";:".join(commands)
        reply = self.query(message)
        if len(replies := reply.split(";")) != sum("?" in each for each in commands):
            raise self.garbled(message, reply)
        return [each.strip() for each in replies]

    def query_numbers(self, *commands: str) -> list[float]:
        return [self.number(commands[-1], each) for each in self.query_all(*commands)]

    def query_number(self, command: str) -> float:
        return self.query_numbers(command)[0]

    def number(self, command: str, reply: str) -> float:
        with suppress(ValueError):
            if math.isfinite(value := float(reply)) and abs(value) < NOT_A_NUMBER:
                return value
        raise self.garbled(command, reply)

    def next_error(self) -> str | None:
        """From SCPI's error queue, if it holds one."""
        reply = self.query(":SYSTem:ERRor?")
        return reply[:200] if self.number(":SYSTem:ERRor?", reply.split(",")[0]) else None

    def query_optional(self, command: str) -> str | None:
        """A query that some firmware lacks, and then meets with silence."""
        timeout_s = self.timeout_s
        self.timeout_s = min(timeout_s, 1.0)
        try:
            return self.query(command)
        except Timeout:
            self.timeout_s = timeout_s
            self.identify()
            return None
        finally:
            self.timeout_s = timeout_s

    def query_block(self, command: str, dtype: str, count: int) -> NDArray[Any]:
        """Exactly ``count`` values of ``dtype`` from one IEEE 488.2 block."""
        size = count * np.dtype(dtype).itemsize
        self.write(command)
        with self._doing(f"reading the reply to {_brief(command)}"):
            # With a termination character, VISA stops at every sample that happens to equal it.
            self._resource.read_termination = None
            try:
                header = self._resource.read_bytes(2)
                if not re.fullmatch(b"#[0-9A-F]", header):
                    raise self.garbled(command, header)
                if digits := int(header[1:], 16):
                    stated = self._resource.read_bytes(digits)
                    if not stated.isdigit() or int(stated) != size:
                        raise self.garbled(command, f"{stated.decode('latin-1')} bytes, not {size}")
                data = self._resource.read_bytes(size + 1)
                end = self._resource.read_bytes(1) if data.endswith(b"\r") else data[-1:]
            finally:
                self._resource.read_termination = "\n"
        if end != b"\n":
            raise self.garbled(command, "a block that runs past its stated length")
        return np.frombuffer(data, dtype, count)

    def identify(self) -> str:
        """Ask ``*IDN?``, and read past all that an earlier client or a late reply has left."""
        if not self.is_socket:  # on a socket, clear() sends nothing and can spin for ever
            with suppress(Exception):
                self._resource.clear()
        identity = self._ask_until("*IDN?", _IDENTITY)
        # That may have been an old reply to the same question, so ask a different one.
        self._ask_until("*ESR?", re.compile(r"\+?\d+"))
        return identity

    def _ask_until(self, command: str, wanted: re.Pattern[str]) -> str:
        self.write(command)
        deadline = time.monotonic() + self.timeout_s
        while True:
            line = self._read_line(command).removeprefix(f"{command[:-1]} ")
            if wanted.fullmatch(line):
                return line
            if line.startswith(">") and wanted.fullmatch(line.lstrip("> ")):
                raise SetupError(
                    f"{self.address}: the socket server is in Terminal mode: set its protocol to None"
                )
            if time.monotonic() > deadline:
                raise self.garbled(command, line)

    def close(self) -> None:
        with suppress(Exception):
            close_resource(self._resource)


def _brief(command: str) -> str:
    """A joined message by its ends."""
    return re.sub(";.*;", ";...;", command)
