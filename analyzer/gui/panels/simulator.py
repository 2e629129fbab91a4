"""The simulated link's controls. Each acts on the next capture."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QSlider

from analyzer.gui.panels.form import FormPanel
from analyzer.modulation import FORMATS


@dataclass(frozen=True)
class _Control:
    """With ``may_lack``, the lowest setting leaves the impairment out."""

    title: str
    unit: str
    low: float
    high: float
    step: float
    decimals: int = 1
    scale: float = 1.0
    may_lack: bool = False


_CONTROLS = {
    "osnr_db": _Control("OSNR", "dB", 0, 45, 1, may_lack=True),
    "symbol_rate_hz": _Control("Symbol rate", "GBd", 1, 140, 2, 2, 1e9),
    "cd_ps_nm": _Control("Dispersion", "ps/nm", -40000, 40000, 1000, 0),
    "frequency_offset_hz": _Control("Carrier offset", "MHz", -10000, 10000, 200, 0, 1e6),
    "linewidth_hz": _Control("Linewidth", "kHz", 0, 20000, 200, 0, 1e3),
    "dgd_ps": _Control("DGD", "ps", 0, 100, 5),
    "tx_snr_db": _Control("Tx noise floor", "dB", 5, 60, 1, may_lack=True),
    "tx_quadrature_deg": _Control("Tx quadrature", "\N{DEGREE SIGN}", -30, 30, 1),
    "tx_gain_imbalance_db": _Control("Tx I/Q gain", "dB", -4, 4, 0.2),
    "bias": _Control("Tx bias", "rms", 0, 0.5, 0.02, 2),
    "rx_skew_ps": _Control("Rx skew", "ps", -15, 15, 0.5),
    "full_scale_rms": _Control("Scope range", "rms", 0.5, 20, 0.5),
}


class SimulatorPanel(FormPanel):
    """``changed`` gives the link's fields that the user has set; ``boxes`` are by those fields."""

    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.form.setVerticalSpacing(1)  # so that all rows fit on a scope's own screen
        self.format, self.is_lit = QComboBox(), QCheckBox("Light on")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(10, 450)
        self.slider.setPageStep(10)
        self.slider.setToolTip("OSNR")
        self._signals = [(name, count) for count in (2, 1) for name in FORMATS]
        self.format.addItems([f"DP-{name}" if count == 2 else name for name, count in self._signals])
        self.form.addRow("Format", self.format)
        self.boxes: dict[str, QDoubleSpinBox] = {}
        for key, control in _CONTROLS.items():
            box = self.boxes[key] = QDoubleSpinBox()
            box.setDecimals(control.decimals)
            box.setSingleStep(control.step)
            box.setSuffix(f" {control.unit}")
            box.setSpecialValueText("none" if control.may_lack else "")
            box.setKeyboardTracking(False)
            box.setRange(control.low, control.high)
            box.valueChanged.connect(partial(self._on_value, key))
            self.form.addRow(control.title, box)
            if key == "osnr_db":
                self.form.addRow(self.is_lit, self.slider)
        self.format.currentIndexChanged.connect(self._on_format)
        self.is_lit.toggled.connect(lambda is_lit: self.changed.emit({"is_lit": is_lit}))
        self.slider.valueChanged.connect(lambda tenths: self.boxes["osnr_db"].setValue(tenths / 10))
        self.show_link(None)

    def show_link(self, link: dict[str, Any] | None) -> None:
        self.setEnabled(link is not None)
        if link is None:
            return
        with QSignalBlocker(self):
            self.format.setCurrentIndex(self._signals.index((link["format"], link["polarizations"])))
            self.is_lit.setChecked(link["is_lit"])
            for key, control in _CONTROLS.items():
                value = control.low if link[key] is None else link[key] / control.scale
                low = value - control.step if control.may_lack and link[key] is not None else value
                self.boxes[key].setRange(min(control.low, low), max(control.high, value))
                self.boxes[key].setValue(value)

    def _on_format(self, index: int) -> None:
        self.changed.emit(dict(zip(("format", "polarizations"), self._signals[index], strict=True)))

    def _on_value(self, key: str, value: float) -> None:
        if key == "osnr_db":
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(10 * value))
        control = _CONTROLS[key]
        is_lacking = control.may_lack and value == self.boxes[key].minimum()
        self.changed.emit({key: None if is_lacking else value * control.scale})
