"""Limits on the readings."""

import math
from dataclasses import asdict, replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit

from analyzer.gui.panels.form import FormPanel
from analyzer.gui.quantities import QUANTITIES
from analyzer.modulation import FORMATS
from analyzer.monitor.limits import Limits, Range


class LimitsPanel(FormPanel):
    """``fields`` are by the report's key, and ``min`` or ``max``."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.limits = Limits()
        self.format = QComboBox()
        for name in (None, *FORMATS):
            self.format.addItem(name or "any", name)
        self.format.activated.connect(
            lambda: self._take(replace(self.limits, format=self.format.currentData()))
        )
        self.form.addRow("Format", self.format)
        self.fields: dict[tuple[str, str], QLineEdit] = {}
        for key, quantity in QUANTITIES.items():
            row = QHBoxLayout()
            row.setSpacing(3)
            for end in ("min", "max"):
                field = self.fields[key, end] = QLineEdit()
                field.setPlaceholderText(end)
                field.editingFinished.connect(partial(self._on_typed, key, end))
                row.addWidget(field)
            self.form.addRow(quantity.label, row)

    def show_limits(self, limits: Limits) -> None:
        self.limits = limits
        self.complain("")
        self.format.setCurrentIndex(max(self.format.findText(str(limits.format)), 0))
        for (key, end), field in self.fields.items():
            value = getattr(limits.ranges.get(key, Range()), end)
            field.setText(f"{value / QUANTITIES[key].scale:.9g}" if math.isfinite(value) else "")

    def _on_typed(self, key: str, end: str) -> None:
        if not self.fields[key, end].isModified():
            return
        text, quantity = self.fields[key, end].text().strip(), QUANTITIES[key]
        ends = asdict(self.limits.ranges.get(key, Range()))
        ends = {name: value for name, value in ends.items() if name != end and math.isfinite(value)}
        try:
            if text:
                ends[end] = float(text) * quantity.scale
            allowed = Limits.from_table({key: ends}).ranges[key]
        except ValueError:
            self.show_limits(self.limits)
            self.complain(f"{quantity.title}: {text!r} must be a number, with min no higher than max")
            return
        ranges = {
            name: each for name, each in {**self.limits.ranges, key: allowed}.items() if each != Range()
        }
        self._take(replace(self.limits, ranges=ranges))

    def _take(self, limits: Limits) -> None:
        self.show_limits(limits)
        self.changed.emit()
