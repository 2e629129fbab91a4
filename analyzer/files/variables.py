"""Channels from named variables, which is what .mat, .npz and .h5 files hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analyzer.errors import InputError
from analyzer.files.arrays import Array, StoredArray
from analyzer.files.channel import (
    LOGIC,
    Channel,
    Contents,
    as_frames,
    axis_fault,
    header_text,
    rate_from_interval,
)
from analyzer.files.header import stated_fault, stated_timebase
from analyzer.files.table import column_key
from analyzer.files.timebase import Timebase, axis_name_fault, fit_times, is_time

MAX_COLUMNS = 64

Variables = Mapping[str, Any]  # arrays, numbers, text, and structures of more of them


def from_variables(variables: Variables) -> Contents:
    channels: list[Channel] = []
    doubts: list[str] = []
    _collect(variables, "", Timebase(), channels, doubts)
    frame = variables.get("Frame")
    model = frame.get("Model") if isinstance(frame, Mapping) else variables.get("model")
    metadata = {"instrument": header_text(model)} if isinstance(model, str | bytes) else {}
    return Contents(channels, metadata, next(iter(doubts), None))


def columns(name: str, array: Array) -> list[Channel]:
    """A vector is one channel. A matrix has time along its longer axis, and is ``NAME:1``, ``NAME:2``..."""
    axes = sorted(
        (axis for axis, size in enumerate(array.shape) if size != 1), key=lambda at: -array.shape[at]
    )
    length, count = array.shape[axes[0]], array.shape[axes[1]] if len(axes) > 1 else 1

    def column(number: int) -> Channel:
        def load(frame: int, start: int, stop: int) -> Any:
            index: list[int | slice] = [number if axis in axes else 0 for axis in range(len(array.shape))]
            index[axes[0]] = slice(start, stop)
            return array[tuple(index)]

        label = f"{name}:{number + 1}" if count > 1 else name
        return Channel(label, length, load, is_complex=array.dtype.kind == "c", variable=name)

    if array.size == 0:
        return [replace(column(0), name=name, length=0, unusable="empty")]
    if len(axes) > 2 or count > MAX_COLUMNS:
        fault = f"of the wrong shape, {array.shape}: expected 1 or 2 complex columns, or 1, 2 or 4 real ones"
        return [replace(column(0), name=name, length=0, unusable=fault)]
    return [column(number) for number in range(count)]


def infiniium_channel(name: str, header: Variables, segments: Sequence[Array]) -> Channel:
    """A waveform of Keysight's .h5 and .mat files. Integers are codes, and floats are volts already."""
    if any(segment.size != max(segment.shape) for segment in segments):
        raise InputError(f"{name} holds a matrix, not one waveform: save it as .h5 or .bin, in Sample mode")
    frames = [columns(name, segment)[0] for segment in segments]
    claimed = int(header.get("NumSegments") or 1), int(header.get("NumPoints", frames[0].length))
    if len(frames) < claimed[0] or any(frame.length != claimed[1] for frame in frames):
        raise InputError(
            f"the header of {name} claims {claimed[0]} x {claimed[1]} points, "
            f"and it holds {len(frames)} x {min(frame.length for frame in frames)}"
        )
    coded = segments[0].dtype.kind in "iu"
    is_logic = name.lower().startswith(("digital", "pod", "bus"))
    return replace(
        as_frames(frames),
        gain=float(header["YInc"]) if coded and not is_logic else 1.0,
        offset=float(header["YOrg"]) if coded and not is_logic else 0.0,
        sample_rate_hz=rate_from_interval(float(header["XInc"])),
        start_s=float(header.get("XOrg", 0.0)),
        unusable=LOGIC if is_logic else axis_fault(header_text(header.get("XUnits", ""))),
    )


def _collect(
    variables: Variables, prefix: str, inherited: Timebase, channels: list[Channel], doubts: list[str]
) -> None:
    """Add the channels of one structure, and of those within it."""
    if _is_signal(variables.get("Data")) and {"XInc", "YInc", "YOrg"} <= variables.keys():
        channels.append(infiniium_channel(prefix[:-1] or "Data", variables, [variables["Data"]]))
        return
    header = {
        column_key(name): value for name, value in variables.items() if isinstance(value, int | float | str)
    }
    if str(header.get("waveformtype")).upper() == "IQ" and "sampleinterval" in header:
        # Tektronix counts I and Q as a sample each.
        header |= {
            "sampleinterval": 2 * header["sampleinterval"],
            "zeroindex": float(header.get("zeroindex", 0)) / 2,
        }
    timebase = stated_timebase(header) or inherited
    signals: list[Channel] = []
    axes: dict[int, Channel] = {}
    for name, value in variables.items():
        if _is_signal(value):
            found = columns(prefix + name, value)
            has_company = len(found) > 1 or sum(map(_is_signal, variables.values())) > 1
            if (
                has_company
                and not found[0].unusable
                and is_time(found[0], found[0].name.removeprefix(prefix))
            ):
                axis = found.pop(0)
                axes.setdefault(axis.length, replace(axis, name=axis.name.removeprefix(prefix)))
            signals += found
    _check_length(header, signals)
    fits: dict[int, Timebase] = {}
    for signal in signals:
        times = axes.get(signal.length)
        fault = signal.unusable or stated_fault(header) or axis_name_fault(times)
        if times and not fault and times.length not in fits:
            fits[times.length] = fit_times(times, times.name, timebase.sample_rate_hz)
        own = fits.get(signal.length, timebase)
        doubts += [own.doubt] if own.doubt else []
        channels.append(
            replace(signal, sample_rate_hz=own.sample_rate_hz, start_s=own.start_s, unusable=fault)
        )
    for name, inner in _structures(variables):
        _collect(inner, f"{prefix}{name}.", timebase, channels, doubts)


def _structures(variables: Variables) -> Iterator[tuple[str, Variables]]:
    for name, value in variables.items():
        if isinstance(value, list):  # a cell array, or a field of an array of structures
            yield name, {str(number): cell for number, cell in enumerate(value, 1)}
        elif isinstance(value, Mapping):
            yield name, value


def _is_signal(value: Any) -> bool:
    return isinstance(value, np.ndarray | StoredArray) and value.dtype.kind in "iufc" and value.size != 1


def _check_length(header: Variables, signals: Sequence[Channel]) -> None:
    """Hold Tektronix's files to their own record length."""
    claimed = header.get("recordlength")
    if "sampleinterval" in header and isinstance(claimed, int | float) and signals:
        held = max(signal.length * (1 + signal.is_complex) for signal in signals)
        if held < claimed:
            raise InputError(f"the header claims {claimed:.0f} values, and the file holds {held}")
