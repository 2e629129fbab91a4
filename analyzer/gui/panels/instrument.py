"""The dialog that names the instruments, maps the receiver's outputs to channels, and tests all that."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QGridLayout,
    QGroupBox,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from analyzer.capture import RAIL_NAMES
from analyzer.gui import theme
from analyzer.gui.condition import in_window_terms
from analyzer.gui.messages import Probed
from analyzer.monitor.bench_file import BenchFile

_ROLES = {
    "scope": ("Scope", "TCPIP::192.0.2.10::INSTR, or its IP address"),
    "osa": ("Spectrum analyzer", "optional: TCPIP::192.0.2.11::10001::SOCKET"),
    "attenuator": ("Attenuator", "optional, for calibration"),
}
_CHANNELS = 8


class InstrumentDialog(QDialog):
    """What a bench file holds beyond these fields is kept, for as long as its instrument's address is."""

    tested = Signal(object)
    chosen = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Connect to instruments")
        self.setMinimumWidth(600)
        self._base, self._is_awaited = BenchFile(), False
        self.addresses = {role: QLineEdit() for role in _ROLES}
        self.findings = {role: theme.label(wraps=True) for role in _ROLES}
        instruments = QGroupBox("VISA addresses")
        self._form = QFormLayout(instruments)
        for role, (title, example) in _ROLES.items():
            self.addresses[role].setPlaceholderText(example)
            self.addresses[role].textChanged.connect(self._on_edit)
            self._form.addRow(title, self.addresses[role])
            self._form.addRow("", self.findings[role])

        self.is_dual = QCheckBox("Two polarizations, on four channels")
        self.channels = [QComboBox() for _ in RAIL_NAMES]
        self.inverted = [QCheckBox("inverted") for _ in RAIL_NAMES]
        receiver = QGroupBox("The receiver's outputs")
        grid = QGridLayout(receiver)
        grid.addWidget(self.is_dual, 0, 0, 1, 4)
        for column, name in enumerate(RAIL_NAMES):
            self.channels[column].addItems([f"CH{number + 1}" for number in range(_CHANNELS)])
            self.channels[column].currentIndexChanged.connect(self._on_edit)
            for row, each in enumerate((theme.label(name), self.channels[column], self.inverted[column]), 1):
                grid.addWidget(each, row, column)
        self.is_dual.toggled.connect(self._on_edit)

        self.remark = theme.label(is_muted=True, wraps=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.test_button = buttons.addButton("Test", QDialogButtonBox.ButtonRole.ActionRole)
        self.connect_button = buttons.addButton("Connect", QDialogButtonBox.ButtonRole.AcceptRole)
        self.test_button.clicked.connect(self._test)
        buttons.accepted.connect(self._connect)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for each in (instruments, receiver, self.remark, buttons):
            layout.addWidget(each)
        self.show_bench(self._base)

    def show_bench(self, bench: BenchFile) -> None:
        self._base = bench
        for role, field in self.addresses.items():
            field.setText(str(getattr(bench, role).get("address", "")))
        channels, polarity = bench.receiver.get("channels") or [], bench.receiver.get("polarity") or []
        self.is_dual.setChecked(len(channels) != 2)
        for index, (box, inverted) in enumerate(zip(self.channels, self.inverted, strict=True)):
            found = box.findText(f"CH{str(channels[index]).strip()[-1:]}") if index < len(channels) else -1
            box.setCurrentIndex(index if found < 0 else found)
            inverted.setChecked(index < len(polarity) and polarity[index] == -1)
        self._on_edit()

    def bench(self) -> BenchFile:
        tables: dict[str, Any] = {}
        for role, field in self.addresses.items():
            address, old = field.text().strip(), getattr(self._base, role)
            tables[role] = old if address == old.get("address") else {"address": address} if address else {}
        count = 4 if self.is_dual.isChecked() else 2
        receiver = dict(self._base.receiver) if tables["scope"] is self._base.scope else {}
        receiver = {key: each[:count] if isinstance(each, list) else each for key, each in receiver.items()}
        receiver["channels"] = [box.currentText() for box in self.channels[:count]]
        receiver["polarity"] = [-1 if box.isChecked() else 1 for box in self.inverted[:count]]
        return BenchFile(receiver=receiver, **tables)

    def show_findings(self, probed: Probed) -> None:
        """Unless the fields have changed since the test began."""
        is_awaited = self._is_awaited
        self._on_edit()
        for role, (works, text) in probed.findings.items() if is_awaited else ():
            self.findings[role].setText("\n".join(map(in_window_terms, text.splitlines())))
            self.findings[role].setStyleSheet(f"color: {theme.GOOD if works else theme.BAD}")
            self._form.setRowVisible(self.findings[role], True)
        self.adjustSize()

    def _on_edit(self) -> None:
        self._is_awaited = False
        for finding in self.findings.values():
            self._form.setRowVisible(finding, False)
        for each in (*self.channels[2:], *self.inverted[2:]):
            each.setEnabled(self.is_dual.isChecked())
        bench = self.bench()
        is_distinct = len(set(bench.receiver["channels"])) == len(bench.receiver["channels"])
        self.remark.setText(
            "Test takes one capture. Whatever is changed on an instrument is put back."
            if is_distinct
            else "Each output needs a channel of its own."
        )
        for button in (self.test_button, self.connect_button):
            button.setEnabled(is_distinct and bool(bench.scope))

    def _test(self) -> None:
        self._on_edit()
        self._is_awaited = True
        self.test_button.setEnabled(False)
        self.remark.setText("Testing\N{HORIZONTAL ELLIPSIS}")
        self.tested.emit(self.bench())

    def _connect(self) -> None:
        self.accept()
        self.chosen.emit(self.bench())
