"""The state of polarization on the Poincare sphere, with a trail."""

from collections import deque

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPolygonF

from analyzer.gui import theme
from analyzer.gui.views.view import View

Stokes = tuple[float, float, float]
_TRAIL = 100
#: Rows are the screen's right, its up and the way to the viewer, who looks from above and between S1 and S2.
_CAMERA = np.array([[-0.5, 0.866, 0.0], [-0.296, -0.171, 0.94], [0.814, 0.47, 0.342]])


class PoincareView(View):
    def __init__(self) -> None:
        super().__init__()
        self.trail: deque[Stokes] = deque(maxlen=_TRAIL)

    def draw(self, data: Stokes | None) -> None:
        if data is None:
            self.trail.clear()
        elif not self.trail or data != self.trail[-1]:
            self.trail.append(data)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(self.rect(), QColor(theme.SCREEN))
        painter.setFont(theme.font(self, 12))
        radius_px, centre = min(self.width() - 130, self.height() - 26) / 2, QRectF(self.rect()).center()
        centre.setX(centre.x() + 45)

        def place(vector: np.ndarray | Stokes) -> QPointF:
            right, up, _ = _CAMERA @ vector
            return centre + QPointF(right * radius_px, -up * radius_px)

        angles = np.linspace(0, 2 * np.pi, 49)
        circle = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
        for index, axis in enumerate(np.eye(3)):
            painter.setPen(QColor(theme.LINE))
            painter.drawPolyline(QPolygonF([place(point) for point in np.roll(circle, index, axis=1)]))
            painter.setPen(QColor(theme.MUTED))
            painter.drawLine(centre, place(axis))
            painter.drawText(place(1.08 * axis) + QPointF(2, 4), f"S{index + 1}")
        painter.drawEllipse(centre, radius_px, radius_px)
        for age, point in enumerate(reversed(self.trail)):
            colour, size_px = QColor(theme.ACCENT if age else theme.CAUTION), 2.0 if age else 5.0
            colour.setAlphaF(1 - age / _TRAIL)
            painter.setPen(colour)
            painter.setBrush(colour if _CAMERA[2] @ point > 0 else Qt.BrushStyle.NoBrush)
            painter.drawEllipse(place(point), size_px, size_px)
        if self.trail:
            lines = [f"S{index + 1}  {value:+.3f}" for index, value in enumerate(self.trail[-1])]
            painter.setPen(QColor(theme.TEXT))
            painter.drawText(self.rect().adjusted(10, 8, 0, 0), "\n".join(lines))
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(
                self.rect().adjusted(10, 0, 0, -6), Qt.AlignmentFlag.AlignBottom, "hollow: far side"
            )
