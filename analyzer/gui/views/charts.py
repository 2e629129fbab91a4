"""Curves on labelled axes that hold still."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout

from analyzer.gui import theme
from analyzer.gui.messages import Chart
from analyzer.gui.views.view import View

_COLOURS = {
    "Y": theme.Y_TRACE,
    "Y to Y": theme.Y_TRACE,
    "Y to X": "#ff9440",
    "X to Y": "#7a8cff",
    "Noise": theme.BAD,
    "Reference": theme.REFERENCE,
    "OSA": theme.GOOD,
    "Truth": theme.TRUTH,
    "Limit": theme.BAD,
    "Alarm": theme.BAD,
    "Bound": "#ff9440",
    "Fit": theme.ACCENT,
}
_DASHED = ("Truth", "Limit")
_DOTS = ("Alarm", "Captures")


class ChartView(View):
    """The wheel zooms and dragging pans; a double click lets the axes follow the data again.

    ``header`` holds the legend, and has room for a subclass's controls.
    """

    def __init__(self, x_label: str, y_label: str, least_span: float = 1.0) -> None:
        super().__init__()
        self.least_span = least_span
        self.x_range: tuple[float, float] | None = None
        self.plot = pg.PlotWidget(background=theme.SCREEN, enableMenu=False)
        self._item = self.plot.getPlotItem()
        self._item.hideButtons()
        self._item.disableAutoRange()
        self._item.layout.setContentsMargins(2, 8, 12, 2)
        for side in ("left", "bottom"):
            axis = self._item.getAxis(side)
            axis.setPen(theme.LINE)
            axis.setTextPen(theme.MUTED)
            axis.setTickFont(theme.font(self, 11))
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0)
            axis.setTickDensity(1.3)
            axis.setGrid(200)
            axis.setZValue(-1000)
        self.set_labels(x_label, y_label)
        self._curves: dict[str, Any] = {}
        self._markers: list[Any] = []
        self._ranges: list[tuple[float, float] | None] = [None, None]
        self._follows = True
        self._item.vb.sigRangeChangedManually.connect(self._let_be)
        self.plot.scene().sigMouseClicked.connect(self._on_click)

        self._legend, self.caption = theme.label(), theme.label(is_muted=True)
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.header = QHBoxLayout()
        self.header.setContentsMargins(4, 2, 4, 0)
        self.header.addWidget(self._legend)
        self.header.addWidget(self.caption, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(self.header)
        layout.addWidget(self.plot, 1)

    def set_labels(self, x_label: str, y_label: str) -> None:
        for side, text in (("bottom", x_label), ("left", y_label)):
            self._item.getAxis(side).setLabel(text, **{"color": theme.MUTED, "font-size": "11px"})

    def follow(self) -> None:
        self._follows, self._ranges = True, [None, None]

    def _let_be(self) -> None:
        self._follows = False

    def _on_click(self, event: Any) -> None:
        if event.double():
            self.follow()
            self.show_data(self.data)

    def draw(self, data: Chart | None) -> None:
        chart = data or Chart({})
        if list(chart.curves) != list(self._curves):
            self._make_curves(list(chart.curves))
        for name, (x, y) in chart.curves.items():
            if name in _DOTS:
                self._curves[name].setData(x=x, y=y)
            else:
                self._curves[name].setData(x, y, connect="finite")
        while len(self._markers) < len(chart.markers):
            self._markers.append(pg.InfiniteLine(pen=pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine)))
            self._item.addItem(self._markers[-1])
        for index, marker in enumerate(self._markers):
            marker.setVisible(index < len(chart.markers))
            if index < len(chart.markers):
                marker.setValue(chart.markers[index])
        self.caption.setText(theme.elided(chart.caption, self.caption.font(), self.caption.width()))
        self.caption.setToolTip(theme.tip(chart.caption))
        if self._follows and chart.curves:
            self._fit(chart)

    def _make_curves(self, names: list[str]) -> None:
        for curve in self._curves.values():
            self._item.removeItem(curve)
        self._curves, keys = {}, []
        for name in names:
            colour = _COLOURS.get(name, theme.X_TRACE)
            if name in _DOTS:
                self._curves[name] = pg.ScatterPlotItem(pen=None, brush=colour, size=6)
            else:
                style = Qt.PenStyle.DashLine if name in _DASHED else Qt.PenStyle.SolidLine
                self._curves[name] = pg.PlotCurveItem(pen=pg.mkPen(colour, style=style))
            self._item.addItem(self._curves[name])
            keys.append(f'<span style="color: {colour}">{html.escape(name)}</span>')
        self._legend.setText("&nbsp;&nbsp; ".join(keys))

    def _fit(self, chart: Chart) -> None:
        """An axis moves only when the data leave it, or have shrunk to a small part of it."""
        for axis, least_span in enumerate((1e-9, self.least_span)):
            values = np.concatenate(
                [curve[axis] for name, curve in chart.curves.items() if name != "Alarm"] or [np.empty(0)]
            )
            values = values[np.isfinite(values)]
            old = self._ranges[axis]
            if axis == 0 and self.x_range:
                new = self.x_range
            elif not values.size:
                continue
            else:
                low, high = float(values.min()), float(values.max())
                span = max(high - low, least_span)
                room = 0.15 if axis else 0.0
                slack, fill = (0.0, 0.45) if axis else (0.01 * span, 0.95)
                if (
                    old
                    and old[0] - slack <= low
                    and high <= old[1] + slack
                    and span > fill * (old[1] - old[0])
                ):
                    continue
                new = ((low + high) / 2 - (0.5 + room) * span, (low + high) / 2 + (0.5 + room) * span)
            if new != old:
                self._ranges[axis] = new
                (self._item.setYRange if axis else self._item.setXRange)(*new, padding=0)

    @property
    def y_range(self) -> tuple[float, float]:
        low, high = self._item.vb.viewRange()[1]
        return low, high
