"""Waveforms in text: Tektronix's two CSV layouts, Keysight's, the 89600's and plain tables of numbers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analyzer.errors import InputError
from analyzer.files import header as stated
from analyzer.files.arrays import Array
from analyzer.files.channel import ENVELOPE, LOGIC, Channel, Contents, interleaved_iq
from analyzer.files.naming import role
from analyzer.files.table import column_key, number
from analyzer.files.text_layout import Layout, find_layout
from analyzer.files.text_numbers import read_numbers
from analyzer.files.timebase import Timebase, axis_name_fault, fit_times, is_time
from analyzer.files.variables import MAX_COLUMNS
from analyzer.files.yokogawa import is_osa_file

_LENGTHS = ("recordlength", "points", "segmentsize")
_FRAMES = ("fastframecount", "segments")
_KEYS = {*stated.KEYS, *_LENGTHS, *_FRAMES, "source", "model", "modelnumber", "frame", "iqcenterfrequency"}
_UNIT = re.compile(r"[(\[]?([munpµ]?[sv]|sec|seconds?|volts?|[kmg]?hz|a|amperes?|dbm?)[)\]]?", re.IGNORECASE)

Settings = dict[str, list[tuple[int, float | str]]]  # by name: each place's column, and its value


def read_text(path: Path) -> Contents:
    if is_osa_file(path):
        raise InputError("it is an optical spectrum, not a waveform: `constel info` gives its OSNR")
    layout = find_layout(path)
    if len(layout.columns) > MAX_COLUMNS:
        raise InputError(f"wrong shape: it has {len(layout.columns)} columns, where each row is one sample")
    settings, names = _settings(layout), _names(layout)
    table = read_numbers(path, layout)
    headers = [_header_at(settings, place) for place in layout.columns]
    columns = [
        _column(table, index, name or f"column:{index + 1}", headers[index])
        for index, name in enumerate(names)
    ]
    axes = [
        at
        for at, column in enumerate(columns)
        if (at % 2 == 0 if layout.is_beside else is_time(column, column.name))
    ]
    if len(axes) == len(columns):  # such as a slow ramp, which climbs as times do
        axes = axes[:1] if len(columns) > 1 else []
    channels: list[Channel] = []
    doubts: list[str] = []
    fits: dict[Any, Timebase] = {}
    for index, (column, header) in enumerate(zip(columns, headers, strict=True)):
        if index in axes:
            continue
        axis = max((at for at in axes if at < index), default=axes[0] if axes else None)
        times = None if axis is None else columns[axis]
        fault = stated.stated_fault(header) or _name_fault(column.name) or axis_name_fault(times)
        timebase = stated.stated_timebase(header) or Timebase()
        if times and fault in (None, ENVELOPE):
            key = (axis, timebase)
            if key not in fits:
                fits[key] = fit_times(replace(times, frames=1), times.name, timebase.sample_rate_hz)
            timebase = fits[key]
        doubts += [timebase.doubt] if timebase.doubt else []
        column = replace(
            column, sample_rate_hz=timebase.sample_rate_hz, start_s=timebase.start_s, unusable=fault
        )
        is_iq = "iqcenterfrequency" in header or str(header.get("waveformtype")).upper() == "IQ"
        channels.append(interleaved_iq(column) if is_iq else column)
    if len(channels) == 1:
        _check_no_rail_is_empty(layout)
    model = next(
        (str(settings[key][0][1]) for key in ("model", "modelnumber", "frame") if key in settings), None
    )
    return Contents(
        channels, {"instrument": model.replace(":", ",")} if model else {}, next(iter(doubts), None)
    )


def _check_no_rail_is_empty(layout: Layout) -> None:
    """Or else I without its Q would pass for a capture of one real channel."""
    for place, name in enumerate(layout.header[-1] if layout.header else ()):
        if place not in layout.columns and (role(name) or "").endswith(("I", "Q")):
            raise InputError(f"its column {name} holds no numbers")


def _settings(layout: Layout) -> Settings:
    settings: Settings = defaultdict(list)
    for row in layout.header:
        if len(row) == 1:  # such as Infiniium's "XInc:    3.9E-13"
            row = re.split(r"\s*[:=]\s*|\t", row[0], maxsplit=1)
        for place, (name, text) in enumerate(pairwise(row)):
            key, amount = column_key(name), number(text)
            is_unit = layout.is_beside and place % 3
            if (
                key in _KEYS
                and text
                and not is_unit
                and (amount is not None or key not in _LENGTHS + _FRAMES)
            ):
                settings[key].append((place, text if amount is None else amount))
    return settings


def _header_at(settings: Settings, place: int) -> stated.Header:
    """The settings of one column: where they repeat across the page, the nearest on its left."""
    return {
        key: next((value for at, value in reversed(places) if at <= place), places[0][1])
        for key, places in settings.items()
    }


def _names(layout: Layout) -> list[str]:
    """Each column's heading, with its unit if a row of units follows; empty where there is none."""
    if layout.is_beside:
        sources = [str(_header_at(_settings(layout), place).get("source", "")) for place in layout.columns]
        return [source if index % 2 else "time" for index, source in enumerate(sources)]
    rows = [row for row in layout.header if len(row) > 1 or number(row[0]) is None]
    units: Sequence[str] = []
    if (
        len(rows) > 1
        and all(_UNIT.fullmatch(cell) for cell in rows[-1] if cell)
        and len(rows[-2]) == len(rows[-1])
    ):
        units = rows.pop()
    row = list(rows[-1]) if rows else []
    if row and row[0].startswith("#"):  # as numpy.savetxt writes a header
        row = [row[0].lstrip("# "), *row[1:]][row[0] == "#" :]
    is_setting = row and (
        column_key(row[0]) in _KEYS or row[0].endswith(":") or re.search(r"\d:\d", "".join(row))
    )
    if len(row) <= layout.columns[-1] or is_setting:
        return [""] * len(layout.columns)
    if len(row) > layout.columns[-1] + 1 and layout.delimiter == " ":  # a title, or names with spaces
        return [""] * len(layout.columns)
    if row[0].lower() == "x-axis":
        row = [f"CH{cell}" if cell.isdigit() else cell for cell in row]
    names = [row[place] if number(row[place]) is None else "" for place in layout.columns]
    if units and names[0]:
        names[0] += f" ({units[layout.columns[0]].strip('()[]')})"
    return names


def _name_fault(name: str) -> str | None:
    if re.search(r"glitch capture|peak detect", name, re.IGNORECASE):
        return ENVELOPE
    return LOGIC if re.fullmatch(r"(CH\d_)?D\d+(-D\d+)?", name) else None


def _column(table: Array, index: int, name: str, header: stated.Header) -> Channel:
    rows = table.shape[0]
    frames = int(next((header[key] for key in _FRAMES if key in header), 1)) or 1
    claimed = int(next((header[key] for key in _LENGTHS if key in header), 0))
    if rows < claimed * frames or rows % frames:
        wanted = f"{frames} frames of {claimed}" if frames > 1 else claimed
        raise InputError(f"the file is truncated: its header claims {wanted} rows, and it holds {rows}")
    length = rows // frames
    is_complex = table.dtype.kind == "c" and bool(table[:4096, index].imag.any())

    def load(frame: int, start: int, stop: int) -> NDArray[Any]:
        values = table[frame * length + start : frame * length + stop, index]
        if "waveformtype" in header and np.isinf(values).any() and np.isfinite(values).any():
            finite = values[np.isfinite(values)]  # Tektronix writes a clipped sample as infinite
            return np.clip(values, finite.min(), finite.max())
        return values if is_complex else values.real

    return Channel(name, length, load, frames, is_complex=is_complex, variable="column")
