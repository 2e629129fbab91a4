"""The X and Y constellations. Zooming draws them afresh from the symbols, so they stay sharp."""

from dataclasses import replace

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from analyzer.gui.messages import Picture, Screen
from analyzer.gui.views.pictures import PictureView

_RMS_PER_DIVISION = (1.0, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02)
_REACH = 4.0
_WHEEL_NOTCH = 120


class ConstellationView(PictureView):
    """The wheel zooms about the pointer, dragging pans, and a double click goes back."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__(empty=(Picture("X polarization"), Picture("Y polarization")))
        self._screen, self._wheel = Screen(), 0
        self._grabbed: tuple[QPointF, complex] | None = None
        self.setMinimumSize(320, 180)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def want(self) -> Screen:
        return replace(self._screen, size_px=max(self.boxes()[0].height(), 64))

    def set_persistence(self, captures: float) -> None:
        self._change(replace(self._screen, persistence=captures))

    def zoom(self, steps: int, about: complex = 0j) -> None:
        """``about`` stays where it is; it runs from -1 to 1 across the screen."""
        old = self._screen
        index = _RMS_PER_DIVISION.index(old.rms_per_division) + steps
        new = replace(old, rms_per_division=_RMS_PER_DIVISION[min(max(index, 0), len(_RMS_PER_DIVISION) - 1)])
        is_whole = new.rms_per_division >= Screen.rms_per_division
        self._change(replace(new, centre=0j if is_whole else old.centre + about * (old.extent - new.extent)))

    def reset_zoom(self) -> None:
        self._change(Screen(persistence=self._screen.persistence))

    def _change(self, screen: Screen) -> None:
        if abs(screen.centre) < _REACH:
            self._screen = screen
            self.changed.emit()

    def _shift(self, by: QPointF) -> complex:
        return complex(by.x(), -by.y()) / (self.boxes()[0].height() / 2)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel += event.angleDelta().y()
        steps = int(self._wheel / _WHEEL_NOTCH)
        self._wheel -= steps * _WHEEL_NOTCH
        for box in self.boxes():
            if steps and box.contains(event.position().toPoint()):
                self.zoom(steps, self._shift(event.position() - QPointF(box.center())))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position(), self._screen.centre

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grabbed:
            start, centre = self._grabbed
            moved = self._shift(event.position() - start) * self._screen.extent
            self._change(replace(self._screen, centre=centre - moved))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._grabbed = None
        self.reset_zoom()
