"""The dialog that guides a calibration. It leaves the window in use, so that each step can be watched."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QGridLayout,
    QGroupBox,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from analyzer.gui import theme
from analyzer.gui.condition import in_window_terms
from analyzer.gui.messages import Calibrating, Chart, Opened
from analyzer.gui.views.charts import ChartView

_INTRODUCTION = (
    "Transceiver noise looks like ASE, so the OSNR is only a lower bound until it is tied to a spectrum analyzer. "
    "Keep the signal and the receiver's input power as they will be, and measure three or more OSNRs, "
    "better six, across the range that you need."
)


class CalibrationDialog(QDialog):
    """``asked`` gives an action of the engine's `Guide`, and its arguments. Closing forgets the points."""

    asked = Signal(str, object)
    used = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Calibrate OSNR")
        self.resize(640, 600)
        self.state = Calibrating([], "", False)
        self._opened: Opened | None = None
        self.steps, self.osnr_db = QSpinBox(), QDoubleSpinBox()
        self.steps.setRange(3, 20)
        self.steps.setValue(6)
        self.steps.setSuffix(" steps")
        self.osnr_db.setRange(-10, 60)
        self.osnr_db.setValue(20)
        self.osnr_db.setSuffix(" dB")
        self.sweep_button, self.swept_button = QPushButton("Step through"), QPushButton("Measure")
        self.typed_button = QPushButton("Measure")
        measuring = QGroupBox("1  Measure points")
        grid = QGridLayout(measuring)
        grid.setColumnStretch(0, 1)
        ways = (
            ("Let the attenuator step up by 2 dB at a time", self.steps, self.sweep_button),
            ("Or set each OSNR yourself, and let the OSA read it", None, self.swept_button),
            ("Or set each OSNR yourself, and type it", self.osnr_db, self.typed_button),
        )
        for row, (text, field, button) in enumerate(ways):
            for column, cell in enumerate((theme.label(text), field, button)):
                if cell:
                    grid.addWidget(cell, row, column)
        self.progress, self.verdict = theme.label(wraps=True), theme.label(wraps=True)
        grid.addWidget(self.progress, len(ways), 0, 1, 3)

        self.chart = ChartView("OSNR (dB in 12.5 GHz)", "SNR (dB)")
        checking = QGroupBox("2  Check the fit")
        column_layout = QVBoxLayout(checking)
        column_layout.addWidget(self.chart, 1)
        column_layout.addWidget(self.verdict)

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.stop_button = buttons.addButton("Stop", QDialogButtonBox.ButtonRole.ResetRole)
        self.restart_button = buttons.addButton("Start again", QDialogButtonBox.ButtonRole.ResetRole)
        self.use_button = buttons.addButton(
            "Use and save\N{HORIZONTAL ELLIPSIS}", QDialogButtonBox.ButtonRole.AcceptRole
        )
        layout = QVBoxLayout(self)
        for each in (theme.label(_INTRODUCTION, is_muted=True, wraps=True), measuring, checking, buttons):
            layout.addWidget(each, each is checking)
        for button in self.findChildren(QPushButton):  # Enter in a field must not move the attenuator
            button.setAutoDefault(False)

        self.sweep_button.clicked.connect(lambda: self._begin("sweep", self.steps.value()))
        self.swept_button.clicked.connect(lambda: self._begin("measure", None))
        self.typed_button.clicked.connect(lambda: self._begin("measure", self.osnr_db.value()))
        self.stop_button.clicked.connect(lambda: self.asked.emit("cancel", ()))
        self.restart_button.clicked.connect(self._forget)
        buttons.accepted.connect(self._use)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._forget)

    def set_source(self, opened: Opened | None) -> None:
        self._opened = opened
        self.show_state(Calibrating([], "", False))
        self.hide()

    def show_state(self, state: Calibrating) -> None:
        self.state, opened = state, self._opened
        has_osa, is_idle = bool(opened and opened.has_osa), not state.is_busy
        self.sweep_button.setEnabled(is_idle and has_osa and bool(opened and opened.has_attenuator))
        self.swept_button.setEnabled(is_idle and has_osa)
        self.typed_button.setEnabled(is_idle)
        self.stop_button.setEnabled(state.is_busy)
        self.restart_button.setEnabled(is_idle and bool(state.observations))
        self.use_button.setEnabled(is_idle and state.fit is not None)
        self.progress.setText(in_window_terms(state.progress))
        self.verdict.setText(state.verdict)
        self.chart.show_data(_chart(state) if state.observations else "No points yet")

    def _begin(self, action: str, argument: float | None) -> None:
        self.show_state(
            Calibrating(self.state.observations, "Starting", True, self.state.verdict, self.state.fit)
        )
        self.asked.emit(action, (argument,))

    def _forget(self) -> None:
        self.asked.emit("close", ())
        self.show_state(Calibrating([], "", False))

    def _use(self) -> None:
        fit = self.state.fit
        self.accept()
        self.used.emit(fit)


def _chart(state: Calibrating) -> Chart:
    osnr_db, snr_db = np.array([(each.osnr_db, each.snr_db) for each in state.observations]).T
    across_db = np.linspace(osnr_db.min() - 1, osnr_db.max() + 1, 50)
    fitted_db = np.array([state.fit.snr_db(each) if state.fit else np.nan for each in across_db])
    return Chart(
        {"Fit": (across_db, fitted_db), "Captures": (osnr_db, snr_db)}, f"points: {len(set(osnr_db))}"
    )
