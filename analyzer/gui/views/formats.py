"""The CNN's probability for each format, as bars."""

import math

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent

from analyzer.gui import theme
from analyzer.gui.views.view import View


class FormatView(View):
    tag_place = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter

    def draw(self, data: dict[str, float] | None) -> None:
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), QColor(theme.SCREEN))
        if not isinstance(self.data, dict):
            return
        columns = 2 if self.height() < 20 * len(self.data) and self.width() > 440 else 1
        rows, column_px = math.ceil(len(self.data) / columns), self.width() / columns
        row_px, middle = min((self.height() - 8) / rows, 40), Qt.AlignmentFlag.AlignVCenter
        painter.setFont(theme.font(self, min(0.7 * row_px, 13)))
        for index, (name, probability) in enumerate(self.data.items()):
            row = QRectF(10 + index // rows * column_px, 4 + index % rows * row_px, column_px - 20, row_px)
            painter.setPen(QColor(theme.TEXT))
            painter.drawText(row, middle, name)
            painter.drawText(row, middle | Qt.AlignmentFlag.AlignRight, f"{100 * probability:.2f} %")
            bar = row.adjusted(84, 0.2 * row_px, -72, -0.2 * row_px)
            painter.fillRect(bar, QColor(theme.PANEL))
            bar.setWidth(probability * bar.width())
            painter.fillRect(bar, QColor(theme.CAUTION if name == "unknown" else theme.ACCENT))
