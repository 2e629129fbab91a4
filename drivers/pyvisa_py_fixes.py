"""Mends for pyvisa-py 0.8, which has no settings for these. A vendor's VISA needs none of them.

It takes the end of a TCP stream for silence, and spins on it until the time-out. It also leaves Nagle's
algorithm on, so that a command followed by a query takes 40 ms. And it keeps every closed session, which
adds up over a night of reconnecting.
"""

import socket
from typing import Any

from pyvisa_py.protocols.rpc import RawTCPClient


class _EndAwareSocket(socket.socket):
    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if data := super().recv(size, flags):
            return data
        raise ConnectionResetError("the instrument closed the connection")


class _Received(bytes):
    """Its VXI-11 client spells out all that it receives for a log that is off, which stalls the analysis."""

    def __repr__(self) -> str:
        return f"<{len(self)} bytes>"


class _RpcSocket(_EndAwareSocket):
    def recv(self, size: int, flags: int = 0, /) -> bytes:
        return _Received(super().recv(size, flags))


def _mended(plain: socket.socket, kind: type[socket.socket] = _EndAwareSocket) -> socket.socket:
    mended = kind(plain.family, plain.type, plain.proto, plain.detach())
    mended.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return mended


def mend_socket_resource(resource: Any) -> None:
    session: Any = getattr(resource.visalib, "sessions", {}).get(resource.session)
    if type(getattr(session, "interface", None)) is socket.socket:
        session.interface = _mended(session.interface)
        session.max_recv_size = 1 << 16


def close_resource(resource: Any) -> None:
    library, session = resource.visalib, resource.session
    try:
        resource.close()
    finally:
        for name in ("sessions", "_last_status_in_session", "_ignore_warning_in_session"):
            getattr(library, name, {}).pop(session, None)


def _connect_and_mend(client: Any, *arguments: Any, connect: Any = RawTCPClient.connect, **more: Any) -> None:
    connect(client, *arguments, **more)
    client.sock = _mended(client.sock, _RpcSocket)


# VXI-11 already reads while the resource is being opened, so its mend must be in the class.
RawTCPClient.connect = _connect_and_mend
