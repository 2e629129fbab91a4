"""Values to give in the place of those that are found blindly."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPushButton

from analyzer.errors import InputError
from analyzer.gui.messages import Options
from analyzer.gui.panels.form import FormPanel
from analyzer.modulation import FORMATS
from analyzer.settings import check_settings
from analyzer.units import format_hz, parse_hz


def _delays(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


#: Title, what is done without it, an example, and how to read and write it.
_FIELDS: dict[str, tuple[str, str, str, Callable[[str], Any], Callable[[Any], str]]] = {
    "symbol_rate_hz": ("Symbol rate", "found", "32G", parse_hz, partial(format_hz, unit="Bd", digits=9)),
    "frequency_offset_hz": ("Carrier offset", "found", "-1.2G", parse_hz, partial(format_hz, digits=9)),
    "cd_ps_nm": ("Dispersion, ps/nm", "found", "1700", float, "{:g}".format),
    "skew_ps": ("Rx skew, ps", "found", "1.5,-0.8", _delays, lambda each: ",".join(map("{:g}".format, each))),
    "wavelength_nm": ("Wavelength, nm", "1550", "1310", float, "{:g}".format),
    "sample_rate_hz": (
        "Sample rate",
        "the source's",
        "80G",
        parse_hz,
        partial(format_hz, unit="S/s", digits=9),
    ),
    "variable": ("Variable", "found", "rx:2", str, str),
    "reference": ("Sent data", "unknown", "prbs15, or the path of a file of symbols", str, str),
    "constellation": ("Own points", "none", "the path of a file of points", str, str),
}
_CHOICES = {"format": ("Format", FORMATS), "polarizations": ("Polarizations", (1, 2))}
_SWITCHES = {
    "iq_correction": ("Correct the receiver's IQ faults", True),
    "symbols": ("One sample a symbol", False),
}


class OverridesPanel(FormPanel):
    """``options`` holds only what is given. What cannot be read is refused, and the old value shown again."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.options: Options = {}
        self.choices = {key: QComboBox() for key in _CHOICES}
        self.fields = {key: QLineEdit() for key in _FIELDS}
        self.switches = {key: QCheckBox(title) for key, (title, _) in _SWITCHES.items()}
        for key, box in self.choices.items():
            title, values = _CHOICES[key]
            for value in (None, *values):
                box.addItem(str(value or "found"), value)
            box.activated.connect(lambda _, key=key: self._on_chosen(key))
            self.form.addRow(title, box)
        for key, field in self.fields.items():
            title, default, example, _, _ = _FIELDS[key]
            field.setPlaceholderText(default)
            field.setToolTip(f"Such as {example}")
            field.editingFinished.connect(partial(self._on_typed, key))
            self.form.addRow(title, field)
        for key, switch in self.switches.items():
            switch.clicked.connect(
                lambda is_on, key=key: self._set(key, None if is_on == _SWITCHES[key][1] else is_on)
            )
            self.form.addRow(switch)
        self.reset = QPushButton("Find everything blindly")
        self.reset.clicked.connect(lambda: self._take({}))
        self.form.addRow(self.reset)
        self.show_options({})

    def show_options(self, options: Options) -> None:
        self.options = options
        self.complain("")
        for key, box in self.choices.items():
            box.setCurrentIndex(max(box.findText(str(options.get(key))), 0))
        for key, field in self.fields.items():
            field.setText(_FIELDS[key][4](options[key]) if key in options else "")
        for key, switch in self.switches.items():
            switch.setChecked(options.get(key, _SWITCHES[key][1]))
        self.reset.setEnabled(bool(options))

    def _on_chosen(self, key: str) -> None:
        try:
            self._set(key, self.choices[key].currentData())
        except InputError as error:
            self.show_options(self.options)
            self.complain(str(error))

    def _on_typed(self, key: str) -> None:
        title, _, example, read, _ = _FIELDS[key]
        if not self.fields[key].isModified():
            return
        text = self.fields[key].text().strip()
        try:
            self._set(key, read(text) if text else None)
        except ValueError as error:
            self.show_options(self.options)
            reason = (
                error if isinstance(error, InputError) else f"cannot read {text!r}: write it like {example}"
            )
            self.complain(f"{title.partition(',')[0]}: {reason}")

    def _set(self, key: str, value: Any) -> None:
        options = {name: each for name, each in {**self.options, key: value}.items() if each is not None}
        check_settings(options)
        self._take(options)

    def _take(self, options: Options) -> None:
        self.show_options(options)
        self.changed.emit()
