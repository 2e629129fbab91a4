"""Trends in constant memory. Each slot keeps the least and the most of its readings, so no spike is lost."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analyzer.gui.messages import Measured
from analyzer.gui.quantities import QUANTITIES

SPANS_S = (60, 600, 3600, 86400)
#: OSNR goes in its own column while it is only a bound, so that the two are never drawn as one curve.
COLUMNS = (*QUANTITIES, "osnr_bound", *(f"true {key}" for key in QUANTITIES), "alarm")
_SLOTS = 400

Floats = NDArray[np.float64]


@dataclass
class _Slot:
    low: Floats
    high: Floats
    is_after_break: bool


class Envelope:
    def __init__(self, width: float, scrolls: bool = True) -> None:
        self._width, self._scrolls = width, scrolls
        self._slots: dict[int, _Slot] = {}

    def add(self, x: float, values: Floats, is_after_break: bool) -> None:
        index = math.floor(x / self._width)
        slot = self._slots.get(index)
        if slot is None or (not self._scrolls and self._width == 1):  # a saved capture, analyzed again
            self._slots[index] = _Slot(values, values, is_after_break)
        else:
            slot.low, slot.high = np.fmin(slot.low, values), np.fmax(slot.high, values)
            slot.is_after_break |= is_after_break
        while self._scrolls and (oldest := next(iter(self._slots))) < index - _SLOTS:
            del self._slots[oldest]

    def curves(self) -> tuple[Floats, dict[str, Floats]]:
        """Two points a slot, by column. NaN lifts the pen."""
        xs: list[float] = []
        rows: list[Floats] = []
        lifted, last = np.full(len(COLUMNS), np.nan), None
        for index, slot in sorted(self._slots.items()):
            is_apart = slot.is_after_break if self._scrolls else last != index - 1
            points = [lifted, slot.low, slot.high] if is_apart else [slot.low, slot.high]
            rows += points
            xs += [index * self._width] * len(points)
            last = index
        return np.array(xs, float), dict(zip(COLUMNS, np.reshape(rows, (-1, len(COLUMNS))).T, strict=True))


class History:
    """Over time for a bench, and over the captures' numbers for saved ones. ``count`` is of all readings."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.by_span = {span_s: Envelope(span_s / _SLOTS) for span_s in SPANS_S}
        self.by_capture: Envelope | None = None
        self.count = self.alarm_count = 0
        self._is_broken = False

    def interrupt(self) -> None:
        """Nothing is known from here to the next reading."""
        self._is_broken = True

    def add(self, measured: Measured, capture_count: int) -> None:
        values = _values(measured)
        self.count += 1
        self.alarm_count += bool(measured.reading.alarms)
        if measured.position is None:
            for envelope in self.by_span.values():
                envelope.add(measured.reading.time.timestamp(), values, self._is_broken)
        else:
            self.by_capture = self.by_capture or Envelope(
                math.ceil(max(capture_count, 1) / 1000), scrolls=False
            )
            self.by_capture.add(measured.position + 1, values, False)
        self._is_broken = False


def _values(measured: Measured) -> Floats:
    report, link = measured.reading.report, measured.truth or {}
    values = {key: report[key] for key in QUANTITIES}
    if report.osnr_basis == "lower_bound":
        values["osnr_bound"] = values.pop("osnr_db")
    if link.get("is_lit"):
        values |= {f"true {key}": link[each.truth] for key, each in QUANTITIES.items() if each.truth}
    values["alarm"] = 1 if measured.reading.alarms else None
    return np.array([values.get(column) for column in COLUMNS], float)
