"""Play, pause, step and seek among saved captures."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QSlider, QToolButton, QWidget

from analyzer.gui import theme
from analyzer.gui.messages import Transport

_PERIODS_S = {"1 a second": 1.0, "5 a second": 0.2, "20 a second": 0.05, "Full speed": 0.0}


class Timeline(QWidget):
    """``paced`` gives the time for each capture in seconds, and whether to start again at the end."""

    sought = Signal(int)
    paced = Signal(float, bool)

    def __init__(self, *actions: QAction) -> None:
        super().__init__()
        self.slider, self.place = QSlider(Qt.Orientation.Horizontal), theme.label()
        self.speed, self.loops = QComboBox(), QCheckBox("Loop")
        self.speed.addItems(list(_PERIODS_S))
        self.speed.setCurrentIndex(1)
        self.place.setMinimumWidth(80)
        self.place.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for action in actions:
            button = QToolButton()
            button.setDefaultAction(action)
            layout.addWidget(button)
        for each in (self.slider, self.place, self.speed, self.loops):
            layout.addWidget(each, each is self.slider)
        self.slider.valueChanged.connect(self.sought)
        self.speed.currentIndexChanged.connect(self.announce_pace)
        self.loops.toggled.connect(self.announce_pace)
        self.hide()

    def announce_pace(self) -> None:
        self.paced.emit(_PERIODS_S[self.speed.currentText()], self.loops.isChecked())

    def show_transport(self, transport: Transport) -> None:
        self.setVisible(transport.count > 1)
        if transport.position is None:
            return
        self.place.setText(f"{transport.position + 1} of {transport.count}")
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(transport.count - 1)
            if not self.slider.isSliderDown():
                self.slider.setValue(transport.position)
