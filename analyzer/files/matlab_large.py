"""Large matrices of a .mat file, left on disk. Loading one takes twice its size in memory."""

import math
import struct
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from analyzer.errors import InputError
from analyzer.files.arrays import Array, StoredArray, mapped, spilled
from analyzer.files.channel import check_size, require_bytes

_HEADER_BYTES, _TAG_BYTES = 128, 8
_VERSION_5, _VERSION_73 = b"\x00\x01IM", b"\x00\x02IM"
_COMPRESSED, _IS_COMPLEX = 15, 0x800
_TYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
_BYTE = np.dtype(np.uint8)


def large_matrices(path: Path, names: Collection[str]) -> dict[str, Array]:
    """Those of these numeric variables that can be left on disk: none in version 4, or if big-endian."""
    with path.open("rb") as file:
        version = file.read(_HEADER_BYTES)[-4:]
    if names and version == _VERSION_73:
        from analyzer.files.hdf5 import datasets

        return datasets(path, names)
    return dict(_version_5(path, names)) if names and version == _VERSION_5 else {}


def _version_5(path: Path, names: Collection[str]) -> Iterator[tuple[str, Array]]:
    with path.open("rb") as file:
        start = file.seek(_HEADER_BYTES)
        while tag := file.read(_TAG_BYTES):
            kind, size = struct.unpack("<2I", tag)
            stop = start + _TAG_BYTES + size
            require_bytes(path, stop)
            head = file.read(min(size, 4096))
            head = zlib.decompressobj().decompress(head, 1024) if kind == _COMPRESSED else tag + head
            name = _name(head)
            if name in names and kind == _COMPRESSED:
                file.seek(start + _TAG_BYTES)
                yield name, _matrix(spilled(lambda spill: _unpack(file, spill), _BYTE, (-1,)))
            elif name in names:
                yield name, _matrix(mapped(path, _BYTE, (stop - start,), start, False))
            start = file.seek(stop)


def _unpack(file: IO[bytes], spill: IO[bytes]) -> None:
    stream = zlib.decompressobj()
    while not stream.eof and (packed := file.read(2**16)):
        spill.write(stream.decompress(packed))
        check_size(spill.tell())
    if not stream.eof:
        raise InputError("the file is truncated: it ends within a variable")


def _parts(element: Any) -> Iterator[tuple[int, slice]]:
    """The type and bytes of a matrix's flags, dimensions, name, real part and imaginary part, in turn."""
    at = _TAG_BYTES
    while True:
        kind, size = struct.unpack("<2I", bytes(element[at : at + _TAG_BYTES]))
        if kind >> 16:  # up to four bytes share their tag
            yield kind & 0xFFFF, slice(at + 4, at + 4 + (kind >> 16))
            size = 0
        else:
            yield kind, slice(at + _TAG_BYTES, at + _TAG_BYTES + size)
        at += _TAG_BYTES + size + -size % 8


def _name(head: bytes) -> str:
    parts = _parts(head)
    _, _, (_, name) = next(parts), next(parts), next(parts)
    return head[name].decode("latin-1")


def _matrix(element: StoredArray) -> StoredArray:
    parts = _parts(element)
    (_, flags), (_, dimensions), _ = next(parts), next(parts), next(parts)
    shape = tuple(element[dimensions].view("<i4").tolist())
    stored = [next(parts) for _ in range(2 if element[flags].view("<u4")[0] & _IS_COMPLEX else 1)]
    if any(element[span].size != math.prod(shape) * np.dtype(_TYPES[kind]).itemsize for kind, span in stored):
        raise InputError(f"a variable claims a shape of {shape}, which is not what the file holds")

    def take(index: Any) -> NDArray[Any]:
        rails = [element[span].view(_TYPES[kind]).reshape(shape, order="F")[index] for kind, span in stored]
        return rails[0] if len(rails) == 1 else rails[0] + 1j * rails[1]

    return StoredArray(shape, np.dtype(complex if len(stored) > 1 else _TYPES[stored[0][0]]), take)
