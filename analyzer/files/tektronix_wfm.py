"""Tektronix .wfm, versions 1 to 3, with FastFrame and IQ. The layout is in its manual 077-0220."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

from analyzer.errors import InputError
from analyzer.files.channel import (
    ENVELOPE,
    LOGIC,
    SPECTRUM,
    Channel,
    Contents,
    axis_fault,
    header_text,
    interleaved_iq,
    rate_from_interval,
    require_bytes,
    stored_codes,
)

# By version: where the vertical and horizontal dimensions, the time base and the first frame's record begin.
_SECTIONS = {
    b":WFM#001": (166, 478, 742, 766),
    b":WFM#002": (168, 480, 744, 768),
    b":WFM#003": (168, 488, 760, 784),
}
_BYTE_ORDERS = {b"\x0f\x0f": "<", b"\xf0\xf0": ">"}
_CODE_TYPES = {0: "i2", 1: "i4", 2: "u4", 3: "u8", 4: "f4", 5: "f8", 6: "u1", 7: "i1"}
_UPDATE_BYTES, _CURVE_BYTES, _CHECKSUM_BYTES = 24, 30, 8
_VECTOR, _DIGITAL = 2, 6
_META_BYTES = {2: 4, 3: 8, 4: 4}  # of a value, by its type; type 1 is text, led by its length


def read_wfm(path: Path) -> Contents:
    with path.open("rb") as file:
        header = file.read(838)
        if header[:2] not in _BYTE_ORDERS or header[2:10] not in _SECTIONS:
            raise InputError("it is not a Tektronix scope's waveform (WFM#001 to WFM#003)")
        order = _BYTE_ORDERS[header[:2]]
        vertical, horizontal, time_base, update = _SECTIONS[header[2:10]]
        require_bytes(path, update + _UPDATE_BYTES + _CURVE_BYTES)

        def field(layout: str, offset: int) -> tuple[Any, ...]:
            return struct.unpack_from(order + layout, header, offset)

        width, buffer_start = field("BI", 15)
        frames = field("I", 72)[0] + 1
        first, last, _, frame_bytes = field("4I", update + _UPDATE_BYTES + 14)
        buffer_stop = buffer_start + frames * frame_bytes
        require_bytes(path, buffer_stop + _CHECKSUM_BYTES)
        code, storage = field("2i", vertical + 72)
        if code not in _CODE_TYPES or int(_CODE_TYPES[code][1]) != width or not first <= last <= frame_bytes:
            raise InputError("the header is damaged")
        # The other frames' records follow: first all their updates, then all their curves.
        curves_start = update + frames * _UPDATE_BYTES + _CURVE_BYTES
        if curves_start + (frames - 1) * _CURVE_BYTES > buffer_start:
            raise InputError(f"the header is damaged: it has no room for {frames} frames")
        file.seek(curves_start)
        spans = [
            (first, last),
            *struct.iter_unpack(order + "14x2I8x", file.read((frames - 1) * _CURVE_BYTES)),
        ]
        file.seek(buffer_stop + _CHECKSUM_BYTES)
        is_iq = any(key.startswith(b"IQ_") for key in _meta_keys(file, order))
    if any(stop - start != last - first for start, stop in spans):
        raise InputError("its frames are of unequal length")
    offsets = [buffer_start + frame * frame_bytes + start for frame, (start, _) in enumerate(spans)]
    length = (last - first) // width
    gain, offset = field("2d", vertical)
    interval_s, start_s, _, unit = field("2dI20s", horizontal)
    data_type = field("i", 122)[0]
    faults = [
        LOGIC if data_type == _DIGITAL else None,
        "a pixel map or measurement, not a waveform" if data_type != _VECTOR else None,
        SPECTRUM if field("i", time_base + 8)[0] in (1, 2) else axis_fault(header_text(unit)),
        ENVELOPE if storage and not is_iq else None,  # IQ pairs are marked as min/max pairs are
    ]
    channel = Channel(
        header_text(header[40:72]) or path.stem,
        length,
        stored_codes(path, order + _CODE_TYPES[code], offsets, length),
        frames,
        gain,
        offset,
        sample_rate_hz=rate_from_interval(interval_s),
        start_s=start_s + field("d", update + 4)[0] * interval_s,
        unusable=next(filter(None, faults), None),
    )
    has_summary = frames > 1 and header[9:10] != b"1" and field("H", 154)[0] != 0
    return Contents([interleaved_iq(channel) if is_iq else channel], summary_frames=int(has_summary))


def _meta_keys(file: BinaryIO, order: str) -> list[bytes]:
    """The names in the block that newer scopes append, which is the only place that says IQ."""

    def take(size: int) -> bytes:
        data = file.read(min(size, 2**24))
        if len(data) < size:
            raise InputError("the file is truncated: it ends within its closing metadata")
        return data

    def count() -> int:
        return struct.unpack(order + "I", take(4))[0]

    mark = file.read(8)
    if not mark or not b"tekmeta!".startswith(mark):
        return []
    keys = []
    for _ in range(count()):
        keys.append(take(count()))
        kind = take(1)[0]
        if kind != 1 and kind not in _META_BYTES:
            break
        take(count() if kind == 1 else _META_BYTES[kind])
    return keys
