"""The elements of MATLAB's versions 5 to 7, as MathWorks' "MAT-File Format" lays them out.

SciPy's reader trusts their tags, so one wrong byte can crash it or make it take gigabytes. Here every element is a
slice of the one around it, and a large matrix stays on disk.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from analyzer.errors import InputError
from analyzer.files.arrays import IN_MEMORY_BYTES, Array, StoredArray, mapped, spilled
from analyzer.files.channel import check_size, header_text, require_bytes

HEADER_BYTES = 128
BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}  # by how the header ends

_TAG_BYTES, _PACKED_BYTES = 8, 2**16
_MATRIX, _COMPRESSED = 14, 15
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_TYPES |= {16: "u1", 17: "u2", 18: "u4"}  # Unicode
_CELL, _STRUCTURE, _OBJECT, _TEXT, _NUMERIC = 1, 2, 3, 4, range(6, 16)
_WITHOUT_SAMPLES = (5, 16, 17)  # sparse matrices, functions, and newer classes such as string
_IS_COMPLEX = 0x800
_BYTE = np.dtype(np.uint8)
_DAMAGED = "the file is damaged: a variable does not hold what its header says"

Part = tuple[int, slice]  # an element's type, and where its bytes lie


def read_variables(path: Path, order: str) -> dict[str, Any]:
    """Numbers, text, arrays without their axes of size 1, lists for cells, and dicts for structures."""
    variables, total_bytes = {}, 0
    with path.open("rb") as file:
        start = file.seek(HEADER_BYTES)
        while file.peek(1):
            require_bytes(path, start + _TAG_BYTES)
            kind, size = struct.unpack(f"{order}2I", file.read(_TAG_BYTES))
            require_bytes(path, stop := start + _TAG_BYTES + size)
            data: Array
            if kind == _COMPRESSED:
                data = _unpacked(file, size, order)
            elif kind != _MATRIX:
                raise InputError(_DAMAGED)
            elif size > IN_MEMORY_BYTES:
                data = mapped(path, _BYTE, (size,), start + _TAG_BYTES, False)
            else:
                data = np.fromfile(file, _BYTE, size)
            check_size(total_bytes := total_bytes + data.size)
            name, value = _Variable(data, order).matrix(slice(0, data.size))
            if name:  # MATLAB's own workspace has none
                variables[name] = value
            start = file.seek(stop)
    return variables


def _unpacked(file: IO[bytes], packed_bytes: int, order: str) -> Array:
    """The matrix within a compressed element, less its tag."""
    stream, stop = zlib.decompressobj(), file.tell() + packed_bytes
    packed = iter(lambda: file.read(min(_PACKED_BYTES, stop - file.tell())), b"")
    head = stream.decompress(next(packed, b""), _TAG_BYTES)
    kind, size = struct.unpack(f"{order}2I", head.ljust(_TAG_BYTES, b"\0"))

    def pieces() -> Iterator[bytes]:
        left = size
        for each in chain([stream.unconsumed_tail], packed):
            yield (piece := stream.decompress(each, left + 1))
            if (left := left - len(piece)) < 0:
                break
        if left or kind != _MATRIX:
            raise InputError(_DAMAGED)

    if size > IN_MEMORY_BYTES:
        return spilled(lambda spill: spill.writelines(pieces()), _BYTE, (size,))
    return np.frombuffer(b"".join(pieces()), _BYTE)


class _Variable:
    """The bytes of one variable, which may hold any number of matrices."""

    def __init__(self, data: Array, order: str) -> None:
        self._data, self._bytes, self._order = data, data[:], order

    def matrix(self, span: slice) -> tuple[str, Any]:
        """Its name, which is empty within a cell or a structure, and its value."""
        if span.start == span.stop:
            return "", np.empty(0)
        parts = self._parts(span)
        flags = int(self._numbers(_next(parts), 2)[0])
        kind = flags & 0xFF
        if kind in _WITHOUT_SAMPLES:
            return "", None
        shape, name = self._numbers(_next(parts))[:32].tolist(), self._text(_next(parts))
        if len(shape) < 2 or not all(isinstance(size, int) and size >= 0 for size in shape):
            raise InputError(_DAMAGED)
        shape = [size for size in shape if size != 1]
        if kind in _NUMERIC:
            return name, self._array([_next(parts) for _ in range(2 if flags & _IS_COMPLEX else 1)], shape)
        if kind == _TEXT:
            return name, self._text(_next(parts)) if len(shape) < 2 else None
        if kind == _CELL:
            return name, nested(self._values(parts, math.prod(shape)), shape)
        if kind not in (_STRUCTURE, _OBJECT):
            raise InputError(_DAMAGED)
        if kind == _OBJECT:
            _next(parts)  # its class's name
        width, names = int(self._numbers(_next(parts), 1)[0]), self._numbers(_next(parts)).tobytes()
        fields = [header_text(names[at : at + width]) for at in range(0, len(names), max(width, 1))]
        values = self._values(parts, math.prod(shape) * len(fields))
        return name, {field: nested(values[at :: len(fields)], shape) for at, field in enumerate(fields)}

    def _parts(self, span: slice) -> Iterator[Part]:
        at = span.start
        while at + _TAG_BYTES <= span.stop:
            kind, size = struct.unpack_from(f"{self._order}2I", self._bytes.data, at)
            if kind >> 16:  # up to four bytes share their tag
                kind, size, start, at = kind & 0xFFFF, kind >> 16, at + 4, at + _TAG_BYTES
            else:
                start, at = at + _TAG_BYTES, at + _TAG_BYTES + size + -size % 8
            if start + size > min(at, span.stop):
                raise InputError(_DAMAGED)
            yield kind, slice(start, start + size)

    def _numbers(self, part: Part, count: int | None = None) -> NDArray[Any]:
        kind, span = part
        if kind not in _TYPES:
            raise InputError(_DAMAGED)
        dtype = np.dtype(self._order + _TYPES[kind])
        held, rest = divmod(span.stop - span.start, dtype.itemsize)
        if rest or count not in (None, held):
            raise InputError(_DAMAGED)
        return self._bytes[span].view(dtype)

    def _text(self, part: Part) -> str:
        codes = self._numbers(part)[:4096]  # only names and short settings are of use
        encoding = {1: "utf-8", 2: "utf-16-le"}.get(codes.itemsize, "utf-32-le")
        return codes.astype(codes.dtype.newbyteorder("<")).tobytes().decode(encoding, "replace")

    def _values(self, parts: Iterator[Part], count: int) -> list[Any]:
        values = [self.matrix(span)[1] for kind, span in islice(parts, min(count, 2**31)) if kind == _MATRIX]
        if len(values) != count:
            raise InputError(_DAMAGED)
        return values

    def _array(self, parts: list[Part], shape: list[int]) -> Any:
        """From its real part, and its imaginary part if it has one."""
        data, count = self._data, math.prod(shape)
        rails = [(part[1], self._numbers(part, count).dtype) for part in parts]
        dtype = np.result_type(*(each for _, each in rails), *[np.complex64] * (len(rails) - 1))

        def take(index: Any) -> NDArray[Any]:
            real, *imag = (data[span].view(each).reshape(shape, order="F")[index] for span, each in rails)
            values = real.astype(dtype, copy=False)
            if imag:
                values.imag = imag[0]
            return values

        if count < 2:
            return take(...).item() if count else np.empty(0)
        return StoredArray(tuple(shape), dtype, take)


def _next(parts: Iterator[Part]) -> Part:
    if (part := next(parts, None)) is None:
        raise InputError(_DAMAGED)
    return part


def nested(values: list[Any], shape: list[int]) -> Any:
    """Lists by row, of values that are stored by column; a lone value as it is."""
    if not shape:
        return values[0]
    return [nested(values[row :: shape[0]], shape[1:]) for row in range(shape[0] if values else 0)]
