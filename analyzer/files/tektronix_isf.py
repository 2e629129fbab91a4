"""Tektronix .isf: the replies to ``WFMOutpre?`` and ``CURVe?``, one after the other."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from analyzer.errors import InputError
from analyzer.files.channel import (
    ENVELOPE,
    LOGIC,
    Channel,
    Contents,
    axis_fault,
    rate_from_interval,
    stored_codes,
)

# Short forms: a long form begins with its own.
_KEYS = ["BYT_N", "BYT_O", "BN_F", "NR_P", "PT_F", "PT_O", "WFI", "WFMTYP"]
_KEYS += ["XIN", "XUN", "XZE", "YMU", "YOF", "YZE"]
_FIELD = re.compile(r'(\w+) +("[^"]*"|[^;]*)')
_CURVE = re.compile(rb":?CURVE? +(?:#([1-9A-F]))?", re.IGNORECASE)
_KINDS = {"RI": "i", "RP": "u", "FP": "f"}


def read_isf(path: Path) -> Contents:
    channels: list[Channel] = []
    position = 0
    with path.open("rb") as file:
        while (head := file.read(4096)).strip(b"\r\n; \0"):
            curve = _CURVE.search(head)
            if curve is None:
                raise InputError("the file is truncated, or not a Tektronix .isf: a preamble has no curve")
            fields = _preamble(head[: curve.start()].decode("latin-1"))
            if not curve[1]:
                raise InputError("its curve is not a binary block: save it with DATa:ENCdg RIBinary")
            start = curve.end() + int(curve[1], 16)
            size_bytes = int(head[curve.end() : start])
            channels.append(_channel(path, fields, position + start, size_bytes))
            position = file.seek(position + start + size_bytes)
    # Some scopes follow the samples with their envelope, which is no channel of its own.
    return Contents([channel for channel in channels if channel.unusable != ENVELOPE] or channels)


def _preamble(text: str) -> dict[str, str]:
    fields = {
        key: value.strip('" ')
        for name, value in _FIELD.findall(text)
        for key in _KEYS
        if name.upper().startswith(key) and not name.upper().startswith("PT_OR")
    }
    missing = {"BYT_N", "BN_F", "XIN", "YMU"} - fields.keys()
    if missing:
        raise InputError(f"its preamble lacks {', '.join(sorted(missing))}: save it with HEADer ON")
    return fields


def _channel(path: Path, fields: dict[str, str], offset: int, size_bytes: int) -> Channel:
    order = "<" if fields.get("BYT_O", "MSB").upper() == "LSB" else ">"
    dtype = np.dtype(order + _KINDS[fields["BN_F"].upper()] + fields["BYT_N"])
    length = size_bytes // dtype.itemsize
    load = stored_codes(path, dtype, [offset], length)
    if float(fields.get("NR_P", 0)) > length:
        raise InputError(f"the header claims {fields['NR_P']} points, and the curve holds {length}")
    gain, interval_s = float(fields["YMU"]), float(fields["XIN"])
    name, kind = fields.get("WFI", "").partition(",")[0] or path.stem, fields.get("WFMTYP", "").upper()
    channel = Channel(
        name,
        length,
        load,
        gain=gain,
        offset=float(fields.get("YZE", 0)) - float(fields.get("YOF", 0)) * gain,
        sample_rate_hz=rate_from_interval(interval_s),
        start_s=float(fields.get("XZE", 0)) - float(fields.get("PT_O", 0)) * interval_s,
        unusable=axis_fault(fields.get("XUN", "")),
    )
    if kind.startswith("DIG") or re.fullmatch(r"D\d+|DIG\w*", name.upper()):
        return replace(channel, unusable=LOGIC)
    if fields.get("PT_F", "Y").upper().startswith("ENV"):
        return replace(channel, unusable=channel.unusable or ENVELOPE)
    return channel
