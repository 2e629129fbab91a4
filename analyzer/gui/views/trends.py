"""One reading over time, with its limits, and a mark wherever there was an alarm."""

import math
import time

import numpy as np
from PySide6.QtWidgets import QComboBox

from analyzer.gui.history import SPANS_S, Floats, History
from analyzer.gui.messages import Chart
from analyzer.gui.quantities import QUANTITIES, Quantity
from analyzer.gui.views.charts import ChartView
from analyzer.monitor.limits import Limits

_SPANS = dict(
    zip(
        SPANS_S,
        (("1 min", "s", 1), ("10 min", "min", 60), ("1 h", "min", 60), ("24 h", "h", 3600)),
        strict=True,
    )
)


class TrendView(ChartView):
    def __init__(self, history: History) -> None:
        super().__init__("", "")
        self._history, self._labels = history, ("", "")
        self.limits = Limits()
        self.capture_count = 0
        self.quantity, self.span = QComboBox(), QComboBox()
        for key, each in QUANTITIES.items():
            self.quantity.addItem(each.title, key)
        for span_s, (name, _, _) in _SPANS.items():
            self.span.addItem(name, span_s)
        for box, name in ((self.quantity, "Reading"), (self.span, "Time span")):
            box.setToolTip(name)
            box.currentIndexChanged.connect(self._on_choice)
            self.header.addWidget(box)

    def _on_choice(self) -> None:
        self.follow()
        self.refresh()

    def refresh(self) -> None:
        quantity, span_s = QUANTITIES[self.quantity.currentData()], self.span.currentData()
        by_capture = self._history.by_capture
        self.span.setVisible(by_capture is None)
        if by_capture:
            x, columns = by_capture.curves()
            x_label, self.x_range = "Capture", (0.5, max(self.capture_count, 10) + 0.5)
        else:
            _, unit, unit_s = _SPANS[span_s]
            x, columns = self._history.by_span[span_s].curves()
            x = np.minimum(x - time.time(), 0) / unit_s
            # A young trend fills the axis sooner.
            whole, age = span_s / unit_s, -x.min(initial=0)
            shown = next((whole / parts for parts in (6, 3) if age < whole / parts), whole)
            x_label, self.x_range = f"Time ({unit})", (-shown, 0.0)
        labels = (
            x_label,
            "log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} BER" if quantity.key == "ber" else quantity.label,
        )
        if labels != self._labels:
            self._labels, self.least_span = labels, quantity.least_span
            self.set_labels(*labels)
        curves = self._curves_of(quantity, x, columns)
        if by_capture:  # a step for each, so that a lone capture shows too
            curves |= {name: _stepped(*curve) for name, curve in curves.items() if name != "Limit"}
        if (alarms := np.unique(x[columns["alarm"] > 0])).size:
            low, high = self.y_range
            curves["Alarm"] = (alarms, np.full(alarms.size, low + 0.04 * (high - low)))
        self.show_data(Chart(curves))

    def _curves_of(
        self, quantity: Quantity, x: Floats, columns: dict[str, Floats]
    ) -> dict[str, tuple[Floats, Floats]]:
        def scaled(values: Floats) -> Floats:
            if quantity.key == "ber":
                return np.log10(np.where(values > 0, values, np.nan))
            return values / quantity.scale

        names = {"OSA": "osa_osnr_db", "Bound": "osnr_bound"} if quantity.key == "osnr_db" else {}
        names |= {quantity.title: quantity.key, "Truth": f"true {quantity.key}"}
        curves = {
            name: (x, scaled(columns[key])) for name, key in names.items() if np.isfinite(columns[key]).any()
        }
        if (allowed := self.limits.ranges.get(quantity.key)) and self.x_range:
            ends = [end for end in (allowed.min, allowed.max) if math.isfinite(end)]
            levels = np.array([value for end in ends for value in (end, end, np.nan)])
            curves["Limit"] = (np.tile([*self.x_range, self.x_range[1]], len(ends)), scaled(levels))
        return curves


def _stepped(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    is_last = np.append(np.diff(x) > 0, True)
    return x + np.where(is_last, 0.5, -0.5), y
