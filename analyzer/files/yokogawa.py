"""Traces that Yokogawa's AQ637x spectrum analyzers save as CSV: one, or all seven."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analyzer.errors import InputError
from analyzer.files.channel import naming
from analyzer.files.table import DELIMITERS, check_last_number, number, open_text, read_lines, split
from analyzer.instruments import OsaTrace

LIGHT_NM_THZ = 299_792.458

_MARK = re.compile(r"// *AQ\d+\w* OPTICAL SPECTRUM ANALYZER|\[TRACE DATA\]", re.IGNORECASE)
_SECTION = re.compile(r"\[TRACE (\w+)\]")
_HEADING = re.compile(r"TR (\w)\(")


def is_osa_file(path: Path) -> bool:
    with naming(path), open_text(path) as file:
        return _MARK.search(file.read(4096)) is not None


def read_traces(path: Path | str) -> list[OsaTrace]:
    """The traces that hold a sweep."""
    with naming(path):
        lines = read_lines(Path(path))
        start = next((at + 1 for at, line in enumerate(lines) if "[TRACE DATA]" in line.upper()), None)
        if start is None:
            raise InputError("the file is truncated, or is no Yokogawa trace: it has no [TRACE DATA]")
        sample = "".join(lines[start:][:50])
        delimiter = next((each for each in DELIMITERS if each in sample), ",")
        settings = _settings([next(split([line], delimiter)) for line in lines[:start]])
        rows = [(line, row) for line, row in enumerate(split(lines[start:], delimiter), start + 1) if row]
        names = _HEADING.findall(" ".join(rows[0][1][::2]).upper()) if rows else []
        heading = rows.pop(0)[1] if names else []
        check_last_number(lines[-1], [row[-1] for _, row in rows[-20:]])
        traces = []
        for index, name in enumerate(names or [""]):
            points = _points(rows, 2 * index)
            own = settings.get(name) or settings[""]
            if points or not names:
                is_linear = "[LIN" in "".join(heading[2 * index :][:2]).upper() if names else "BASEL" in own
                traces.append(_trace(np.array(points), own, name or None, is_linear))
        if not traces:
            raise InputError("the file is truncated: it holds no points")
        return traces


def _settings(rows: Sequence[Sequence[str]]) -> dict[str, dict[str, float | None]]:
    """By the trace's letter; the instrument's own come under the empty name."""
    sections: dict[str, dict[str, float | None]] = {"": {}}
    current = sections[""]
    for row in filter(None, rows):
        if section := _SECTION.fullmatch(row[0].upper()):
            current = sections.setdefault(section[1], {})
        elif len(row) > 1:
            current[row[0].upper()] = number(row[1])
    return sections


def _points(rows: Sequence[tuple[int, Sequence[str]]], column: int) -> list[list[float | None]]:
    points = []
    for line, row in rows:
        cells = row[column : column + 2]
        if any(cells):  # traces of one file may differ in length
            points.append([number(cell) for cell in cells])
            if len(cells) < 2 or None in points[-1] or len(row) % 2:
                raise InputError(
                    f"line {line} is not a wavelength and a level: the file is truncated or damaged"
                )
    return points


def _trace(
    points: np.ndarray, settings: dict[str, float | None], name: str | None, is_linear: bool
) -> OsaTrace:
    claimed = settings.get("SMPL") or 1
    if len(points) < claimed:
        raise InputError(
            f"the file is truncated: its header claims {claimed:.0f} points, and it holds {len(points)}"
        )
    axis, level = points.T
    if settings.get("WLFREQ") == 1 and axis.max() < 600:  # the axis is in THz
        axis = LIGHT_NM_THZ / axis
    if not (is_linear or (level.min() >= 0 and "LSCL" not in settings)):
        level = 10 ** (level / 10)
    if fault := sweep_fault(axis, level, settings.get("RESLN")):
        raise InputError(f"the file is damaged: it has {fault}")
    return OsaTrace(axis, level, settings.get("RESLN"), name)


def sweep_fault(wavelength_nm: np.ndarray, power_mw: np.ndarray, resolution_nm: float | None) -> str | None:
    """What no AQ637x can have measured, of a sweep in the order that it was taken."""
    if not np.all((wavelength_nm > 0) & (wavelength_nm < 1e4)):
        return "a wavelength out of range"
    steps_nm = np.diff(wavelength_nm)
    if (steps_nm > 0).any() and (steps_nm < 0).any():
        return "wavelengths out of order"
    if not np.all(np.abs(power_mw) < 1e30):
        return "a level out of range"
    return (
        None if resolution_nm is None or 0 < resolution_nm < 100 else f"a resolution of {resolution_nm:g} nm"
    )
