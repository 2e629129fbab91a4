"""Keysight and Agilent .bin, from Infiniium and InfiniiVision scopes, with segments."""

import struct
from collections import defaultdict
from pathlib import Path
from typing import BinaryIO

from analyzer.errors import InputError
from analyzer.files.channel import (
    ENVELOPE,
    HISTOGRAM,
    LOGIC,
    SPECTRUM,
    Channel,
    Contents,
    as_frames,
    header_text,
    rate_from_interval,
    require_bytes,
    stored_codes,
)

# Size, type, buffers, points, x increment, x origin, x unit, instrument, label.
_WAVEFORM = struct.Struct("<4I16x2dI36x24s16s")
_SIZE_TYPES = {b"AG01": "I", b"AG10": "I", b"AG03": "Q"}
_WAVEFORM_FAULTS = {2: ENVELOPE, 4: HISTOGRAM, 5: HISTOGRAM, 6: LOGIC}
_BUFFER_FAULTS = {2: ENVELOPE, 3: ENVELOPE, 4: HISTOGRAM, 5: LOGIC, 6: LOGIC}
_UNIT_FAULTS = {1: "a trace against volts, not against time", 6: SPECTRUM}


def read_bin(path: Path) -> Contents:
    segments = defaultdict(list)
    instrument = ""
    with path.open("rb") as file:
        size_type = _SIZE_TYPES.get(file.read(4))
        if size_type is None:
            raise InputError("it is not a Keysight .bin waveform; save bare samples as .npy or SigMF")
        _, count = _unpack(file, struct.Struct(f"<{size_type}I"))
        for _ in range(count):
            channel, instrument = _waveform(path, file, size_type)
            segments[channel.name].append(channel)
    return Contents(
        [as_frames(each) for each in segments.values()], {"instrument": instrument.replace(":", ",")}
    )


def _waveform(path: Path, file: BinaryIO, size_type: str) -> tuple[Channel, str]:
    start = file.tell()
    header_bytes, kind, buffers, points, interval_s, start_s, unit, instrument, label = _unpack(
        file, _WAVEFORM
    )
    if header_bytes < _WAVEFORM.size or buffers not in (1, 2):
        raise InputError("the header is damaged")
    file.seek(start + header_bytes)
    name = header_text(label)
    layout = struct.Struct(f"<IHH{size_type}")
    for _ in range(buffers):
        start = file.tell()
        header_bytes, buffer_kind, width, size_bytes = _unpack(file, layout)
        require_bytes(path, file.seek(start + max(header_bytes, layout.size) + size_bytes))
        if size_bytes < points * width:
            raise InputError(
                f"the header of {name} claims {points} points, and it holds {size_bytes // width}"
            )
    fault = _WAVEFORM_FAULTS.get(kind) or _BUFFER_FAULTS.get(buffer_kind) or _UNIT_FAULTS.get(unit)
    load = stored_codes(path, f"<{'u' if fault == LOGIC else 'f'}{width}", [start + header_bytes], points)
    rate_hz = rate_from_interval(interval_s)
    return Channel(name, points, load, sample_rate_hz=rate_hz, start_s=start_s, unusable=fault), header_text(
        instrument
    )


def _unpack(file: BinaryIO, layout: struct.Struct) -> tuple:
    data = file.read(layout.size)
    if len(data) < layout.size:
        raise InputError("the file is truncated: it ends before all that its header lists")
    return layout.unpack(data)
