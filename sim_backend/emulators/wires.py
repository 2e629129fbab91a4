"""The two ways to reach an emulated instrument: a raw socket, and VXI-11's core channel."""

import select
import socket
import struct
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from analyzer.monitor.scpi import MAX_MESSAGE_BYTES, ScpiError, SocketServer, messages
from sim_backend.emulators.device import Answer, Device, HangUp

LOOPBACK = "127.0.0.1"

# VXI-11: procedures, error codes, and the bits of flags and reasons.
_CREATE_LINK, _WRITE, _READ, _READ_STB, _CLEAR, _DESTROY_LINK = 10, 11, 12, 13, 15, 23
_NOT_SUPPORTED, _IO_TIMEOUT = 8, 15
_FLAG_END, _FLAG_TERMCHAR = 8, 128
_REASON_COUNT, _REASON_TERMCHAR, _REASON_END = 1, 2, 4
_LAST_FRAGMENT = 1 << 31


def _pause(client: socket.socket, seconds: float) -> bool:
    """Wait, unless the client leaves first; say whether it has stayed."""
    end = time.monotonic() + seconds
    if seconds > 0 and select.select([client], [], [], seconds)[0]:
        with suppress(OSError):
            if client.recv(1, socket.MSG_PEEK):
                time.sleep(max(end - time.monotonic(), 0))
                return True
        return False
    return True


class RawSocket(SocketServer):
    """One message a line."""

    def __init__(self, device: Device, port: int = 0) -> None:
        self._device = device
        self._unread: deque[bytes] = deque(maxlen=8)
        self._seats = threading.Semaphore(device.max_socket_clients)
        super().__init__(self._converse, LOOPBACK, port)
        device.on_restart += [self._unread.clear, self.drop_clients]

    def _converse(self, client: socket.socket) -> None:
        # The short wait lets a client that has just left be noticed first.
        if time.monotonic() < self._device.away_until or not self._seats.acquire(timeout=0.5):
            return
        try:
            with suppress(HangUp):
                self._exchange(client)
        finally:
            self._seats.release()

    def _exchange(self, client: socket.socket) -> None:
        device, greet = self._device, self._device.greeter()
        for message in messages(client):
            if (greeting := greet(message)) is not None:
                client.sendall(greeting.encode() + device.socket_terminator)
                continue
            while self._unread:
                client.sendall(self._unread.popleft())
            if answer := device.answer(message, device.socket_terminator):
                if not _pause(client, answer.due - time.monotonic()):
                    if device.keeps_unread_replies:
                        self._unread.append(answer.data)
                    return
                client.sendall(answer.data)


class Vxi11(SocketServer):
    """ONC RPC on a port of its own, with no port mapper."""

    def __init__(self, device: Device, port: int = 0) -> None:
        super().__init__(partial(serve_vxi11, device), LOOPBACK, port)
        device.on_restart.append(self.drop_clients)

    @property
    def address(self) -> str:
        return f"TCPIP::{self.host},{self.port}::inst0::INSTR"


def serve_vxi11(device: Device, client: socket.socket) -> None:
    if time.monotonic() < device.away_until:
        return
    link = _Link(device, client)
    with client.makefile("rb") as stream, suppress(HangUp, struct.error):
        while True:
            call = _read_record(stream)
            xid, _, _, _, _, procedure = struct.unpack_from(">6I", call)
            at = 24
            for _ in ("credentials", "verifier"):
                at += 8 + -(-struct.unpack_from(">I", call, at + 4)[0] // 4) * 4
            # A reply, accepted, with no verifier, and successful.
            reply = struct.pack(">6I", xid, 1, 0, 0, 0, 0) + link.call(procedure, call[at:])
            client.sendall(struct.pack(">I", _LAST_FRAGMENT | len(reply)) + reply)


def _read_record(stream: BinaryIO) -> bytes:
    record, mark = b"", 0
    while not mark & _LAST_FRAGMENT:
        (mark,) = struct.unpack(">I", stream.read(4))
        if len(record) + (size := mark & ~_LAST_FRAGMENT) > MAX_MESSAGE_BYTES:
            raise HangUp
        record += stream.read(size)
    return record


class _Link:
    """One client's input and output buffers."""

    def __init__(self, device: Device, client: socket.socket) -> None:
        self._device, self._client = device, client
        self._input = b""
        self._output: Answer | None = None
        self._sent = 0

    def call(self, procedure: int, arguments: bytes) -> bytes:
        if procedure == _CREATE_LINK:
            return struct.pack(">4I", 0, 1, 0, 1 << 20)
        if procedure == _WRITE:
            _, _, _, flags, size = struct.unpack_from(">5I", arguments)
            self._write(arguments[20 : 20 + size], bool(flags & _FLAG_END))
            return struct.pack(">2I", 0, size)
        if procedure == _READ:
            _, size, timeout_ms, _, flags, character = struct.unpack_from(">6I", arguments)
            error, reason, data = self._read(
                size, timeout_ms / 1e3, character if flags & _FLAG_TERMCHAR else None
            )
            return struct.pack(">3I", error, reason, len(data)) + data + bytes(-len(data) % 4)
        if procedure == _READ_STB:
            return struct.pack(">2I", 0, 16 if self._output else 0)
        if procedure == _CLEAR:
            self._input, self._output = b"", None
        return struct.pack(">I", 0 if procedure in (_CLEAR, _DESTROY_LINK) else _NOT_SUPPORTED)

    def _write(self, data: bytes, is_end: bool) -> None:
        self._input += data
        if len(self._input) > MAX_MESSAGE_BYTES:
            raise HangUp
        if is_end:
            text, self._input = self._input.decode("latin-1"), b""
            for message in text.strip().split("\n"):
                if self._output:
                    self._device.log_error(ScpiError(-410, "Query INTERRUPTED"))
                self._output, self._sent = self._device.answer(message.strip()), 0

    def _read(self, size: int, timeout_s: float, terminator: int | None) -> tuple[int, int, bytes]:
        answer = self._output
        wait_s = answer.due - time.monotonic() if answer else float("inf")
        if not _pause(self._client, min(wait_s, timeout_s)):
            raise HangUp
        if answer is None or wait_s > timeout_s:
            return _IO_TIMEOUT, 0, b""
        end = min(self._sent + size, len(answer.data))
        reason = _REASON_COUNT if end - self._sent == size else 0
        if terminator is not None and (found := answer.data.find(terminator & 255, self._sent, end)) >= 0:
            end, reason = found + 1, _REASON_TERMCHAR
        data, self._sent = answer.data[self._sent : end], end
        if end == len(answer.data):
            self._output = None
            reason |= _REASON_END if answer.is_whole else 0
        return 0, reason, data
