"""LeCroy .trc, with sequences: the WAVEDESC block of template LECROY_2_x, and its arrays."""

import struct
from pathlib import Path
from typing import Any

from analyzer.errors import InputError
from analyzer.files.channel import (
    ENVELOPE,
    HISTOGRAM,
    SPECTRUM,
    Channel,
    Contents,
    axis_fault,
    header_text,
    rate_from_interval,
    require_bytes,
    stored_codes,
)

_DESCRIPTOR_BYTES = 346
_RECORD_FAULTS = {2: HISTOGRAM, 5: SPECTRUM, 6: ENVELOPE, 9: ENVELOPE}


def read_trc(path: Path) -> Contents:
    with path.open("rb") as file:
        head = file.read(64 + _DESCRIPTOR_BYTES)
    start = head.find(b"WAVEDESC", 0, 64)  # after a block header such as #9000001350
    if start < 0:
        raise InputError("it is not a LeCroy trace")
    require_bytes(path, start + _DESCRIPTOR_BYTES)
    header = head[start:]
    if not header.startswith(b"LECROY_2", 16):
        raise InputError(f"its template, {header_text(header[16:32])}, is not supported")
    order = "<" if header[34] else ">"

    def field(layout: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack_from(order + layout, header, offset)

    width = 2 if field("H", 32)[0] else 1
    *before, array_bytes, second_array_bytes = field("8I", 36)
    first_byte = start + sum(before)
    require_bytes(path, first_byte + array_bytes + second_array_bytes)
    count, _, first_valid, last_valid, _, sparsing, _, segments = field("8i", 116)
    segments = max(segments, 1)
    if count * width > array_bytes:
        raise InputError(f"the header claims {count} points, and the file holds {array_bytes // width}")
    if count < segments or count % segments:
        raise InputError(f"the header is damaged: {count} points do not make {segments} segments")
    length = count // segments
    offsets = list(range(first_byte, first_byte + count * width, length * width))
    gain, offset = field("2f", 156)
    interval_s, start_s = field("fd", 176)
    if segments == 1 and 0 <= first_valid < last_valid < count:  # the rest is padding
        offsets, length = [first_byte + first_valid * width], last_valid - first_valid + 1
        start_s += first_valid * interval_s
    source = field("H", 344)[0]
    channel = Channel(
        f"C{source + 1}" if source < 8 else header_text(header[96:112]) or path.stem,
        length,
        stored_codes(path, f"{order}i{width}", offsets, length),
        segments,
        gain,
        -offset,
        sample_rate_hz=None if sparsing > 1 else rate_from_interval(interval_s),
        start_s=start_s,
        unusable=_RECORD_FAULTS.get(field("H", 316)[0]) or axis_fault(header_text(header[244:292])),
    )
    doubt = (
        f"it keeps one point in {sparsing}, which its interval may not allow for" if sparsing > 1 else None
    )
    return Contents([channel], {"instrument": header_text(header[76:92])}, doubt)
