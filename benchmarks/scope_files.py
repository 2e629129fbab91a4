"""Writes files in the scopes' binary layouts, for timing and testing the readers at sizes and in
variants that the sample files lack. ``codes`` has one row a frame; volts are ``codes * GAIN_V + OFFSET_V``.
"""

import struct
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

GAIN_V, OFFSET_V, INTERVAL_S = 2.0**-9, 0.125, 12.5e-12


def write_wfm(path: Path, codes: NDArray, version: int = 3, summary: int = 0) -> None:
    """The byte order is that of ``codes``. Every frame has 16 samples of padding at both ends."""
    order = ">" if codes.dtype.byteorder == ">" else "<"
    vertical, horizontal, curve = {1: (166, 478, 790), 2: (168, 480, 792), 3: (168, 488, 808)}[version]
    padded = np.pad(codes, ((0, 0), (16, 16)), constant_values=99)
    frame_bytes, edge = padded[0].nbytes, 16 * codes.itemsize
    extent = struct.pack(f"{order}10x5I", 0, edge, frame_bytes - edge, frame_bytes, frame_bytes)
    header = bytearray(curve) + extent + bytes(24 * (len(codes) - 1)) + extent * (len(codes) - 1)
    header[:10] = (b"\xf0\xf0" if order == ">" else b"\x0f\x0f") + b":WFM#00%d" % version
    for offset, layout, *values in (
        (15, "BI", codes.itemsize, len(header)),
        (72, "I", len(codes) - 1),
        (122, "i", 2),
        (142, "I", 1),
        (154, "H", summary),
        (vertical, "2d", GAIN_V, OFFSET_V),
        (vertical + 72, "i", {"i2": 0, "f4": 4, "i1": 7}[codes.dtype.str[1:]]),
        (horizontal, "2dI20s", INTERVAL_S, 0.0, padded.shape[1], b"s"),
    ):
        struct.pack_into(order + layout, header, offset, *values)
    path.write_bytes(header + padded.tobytes() + bytes(8))


def write_isf(path: Path, codes: NDArray) -> None:
    size = str(codes.nbytes)
    preamble = (
        f":WFMPRE:BYT_NR {codes.itemsize};BIT_NR {8 * codes.itemsize};ENCDG BINARY;"
        f"BN_FMT {'RP' if codes.dtype.kind == 'u' else 'RI'};"
        f'BYT_OR {"MSB" if codes.dtype.byteorder == ">" else "LSB"};WFID "Ch1, DC coupling";'
        f'NR_PT {codes.size};PT_FMT Y;XUNIT "s";XINCR {INTERVAL_S};XZERO 0;PT_OFF 0;YUNIT "V";'
        f"YMULT {GAIN_V};YOFF 0;YZERO {OFFSET_V};:CURVE #{len(size)}{size}"
    )
    path.write_bytes(preamble.encode() + codes.tobytes())


def write_trc(path: Path, codes: NDArray) -> None:
    order = ">" if codes.dtype.byteorder == ">" else "<"
    header, trigger_bytes = bytearray(346), 16 * len(codes) * (len(codes) > 1)
    for offset, layout, *values in (
        (0, "16s16s2H", b"WAVEDESC", b"LECROY_2_3", codes.itemsize - 1, order == "<"),
        (36, "7I", len(header), 0, 0, trigger_bytes, 0, 0, codes.nbytes),
        (116, "8i", codes.size, codes.size, 0, codes.size - 1, 0, 1, 0, len(codes)),
        (156, "2f", GAIN_V, -OFFSET_V),
        (176, "f", INTERVAL_S),
        (244, "s", b"S"),
    ):
        struct.pack_into(order + layout, header, offset, *values)
    body = header + bytes(trigger_bytes) + codes.tobytes()
    path.write_bytes(b"#9%09d" % len(body) + body)


def write_bin(path: Path, channels: dict[str, NDArray]) -> None:
    """This layout holds volts."""
    parts = []
    for label, codes in channels.items():
        for segment, row in enumerate(codes, 1):
            volts = (row * GAIN_V + OFFSET_V).astype("<f4")
            fields = (140, 1, 1, len(volts), 1, INTERVAL_S, 0.0, 2, 1, b"UXR:1", label.encode(), segment)
            header = struct.pack("<5I12x2d2I32x24s16s8xI", *fields) + struct.pack(
                "<I2HI", 12, 1, 4, volts.nbytes
            )
            parts.append(header + volts.tobytes())
    path.write_bytes(struct.pack("<4s2I", b"AG10", 12 + sum(map(len, parts)), len(parts)) + b"".join(parts))


def write_h5(path: Path, channels: dict[str, NDArray]) -> None:
    """As an Infiniium does."""
    with h5py.File(path, "w") as file:
        file["FileType/KeysightH5FileType"] = np.bytes_("Keysight Waveform")
        for name, codes in channels.items():
            group = file.create_group(f"Waveforms/{name}")
            group.attrs.update(XInc=INTERVAL_S, YInc=GAIN_V, YOrg=OFFSET_V, XUnits=np.bytes_("Second"))
            group.attrs.update(NumPoints=codes.shape[1], NumSegments=len(codes) * (len(codes) > 1))
            for segment, row in enumerate(codes, 1):
                key = f"{name} Seg{segment}Data" if len(codes) > 1 else f"{name}Data"
                group.create_dataset(key, data=row, chunks=row.shape)
