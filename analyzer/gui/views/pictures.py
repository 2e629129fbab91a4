"""Colour-graded pictures under a graticule, side by side, as large as they fit."""

import math

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen

from analyzer.gui import theme
from analyzer.gui.messages import DIVISIONS, REFERENCE_INDEX, Picture
from analyzer.gui.views.view import View

_GAP_PX, _TITLE_PX = 6, 20
_GREYS = [QColor(level, level, level).rgb() for level in range(256)]


class PictureView(View):
    """``aspect`` is the most that a picture may be wider than tall."""

    tag_place = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight

    def __init__(self, aspect: float = 1.0, empty: tuple[Picture, ...] = ()) -> None:
        super().__init__()
        self._aspect, self._empty = aspect, list(empty)
        self.pictures = self._empty
        self._colours = _GREYS
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def set_palette(self, colours: NDArray[np.uint8]) -> None:
        self._colours = [QColor(*each).rgb() for each in colours.tolist()]
        self._colours[REFERENCE_INDEX] = QColor(theme.REFERENCE).rgb()

    def draw(self, data: list[Picture] | None) -> None:
        self.pictures = data or self._empty
        self.update()

    def boxes(self) -> list[QRect]:
        count = len(self.pictures)
        if not count:
            return []

        def size(columns: int) -> tuple[int, int]:
            width = (self.width() - _GAP_PX * (columns - 1)) // columns
            height = min(self.height() // math.ceil(count / columns) - _TITLE_PX - 1, width)
            return max(min(width, round(self._aspect * height)), 1), max(height, 1)

        columns = max(range(count, 0, -1), key=lambda each: math.prod(size(each)))
        width, height = size(columns)
        left = (self.width() - columns * (width + _GAP_PX) + _GAP_PX) // 2
        top = (self.height() - math.ceil(count / columns) * (height + _TITLE_PX)) // 2 + _TITLE_PX
        places = (divmod(index, columns) for index in range(count))
        return [
            QRect(left + column * (width + _GAP_PX), top + row * (height + _TITLE_PX), width, height)
            for row, column in places
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), QColor(theme.WINDOW))
        for picture, box in zip(self.pictures, self.boxes(), strict=True):
            if picture.pixels is None:
                painter.fillRect(box, Qt.GlobalColor.black)
            else:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not picture.is_grey)
                painter.drawImage(box, self._image(picture.pixels, picture.is_grey))
            if picture.axes:
                _graticule(painter, box)
            if picture.marks is not None:
                _marks(painter, box, picture.marks)
            painter.setPen(QColor(theme.LINE))
            painter.drawRect(box.adjusted(0, 0, -1, -1))
            self._label(painter, box, picture)

    def _image(self, pixels: NDArray[np.uint8], is_grey: bool) -> QImage:
        pixels = np.ascontiguousarray(pixels)
        image = QImage(
            pixels.data, pixels.shape[1], len(pixels), pixels.shape[1], QImage.Format.Format_Indexed8
        )
        image.setColorTable(_GREYS if is_grey else self._colours)
        return image.convertToFormat(QImage.Format.Format_RGB32)

    def _label(self, painter: QPainter, box: QRect, picture: Picture) -> None:
        align, is_large = Qt.AlignmentFlag, box.height() > 260
        painter.setBackgroundMode(Qt.BGMode.TransparentMode)
        painter.setFont(theme.font(self, 14 if is_large else 11, is_bold=is_large))
        painter.setPen(QColor({"X": theme.X_TRACE, "Y": theme.Y_TRACE}.get(picture.title[:1], theme.TEXT)))
        title = theme.elided(picture.title, painter.font(), box.width())
        painter.drawText(
            QRect(box.left(), box.top() - _TITLE_PX, box.width(), _TITLE_PX), align.AlignVCenter, title
        )
        painter.setFont(theme.font(self, 12 if is_large else 10))
        painter.setPen(QColor(theme.MUTED))
        painter.setBackground(QColor(0, 0, 0, 200))
        painter.setBackgroundMode(Qt.BGMode.OpaqueMode)
        inner = box.adjusted(4, 2, -4, -2)
        painter.drawText(inner, align.AlignRight | align.AlignBottom, picture.scale)
        if picture.axes:
            across, upward = picture.axes
            painter.drawText(
                inner.adjusted(0, 0, 0, -box.height() // 2 - 2), align.AlignRight | align.AlignBottom, across
            )
            painter.drawText(inner.adjusted(box.width() // 2 + 2, 0, 0, 0), align.AlignTop, upward)


def _graticule(painter: QPainter, box: QRect) -> None:
    left, top, width, height = box.left(), box.top(), box.width(), box.height()
    lines, ticks, middle = [], [], QRectF(box).center()
    for step in range(1, 5 * DIVISIONS):
        x, y = left + width * step // (5 * DIVISIONS), top + height * step // (5 * DIVISIONS)
        if step % 5 == 0:
            lines += [QLineF(x, top, x, top + height - 1), QLineF(left, y, left + width - 1, y)]
        elif height > 200:
            ticks += [
                QLineF(x, middle.y() - 2, x, middle.y() + 2),
                QLineF(middle.x() - 2, y, middle.x() + 2, y),
            ]
    painter.setPen(QColor(255, 255, 255, 40))
    painter.drawLines(lines)
    painter.setPen(QColor(255, 255, 255, 90))
    painter.drawLines(ticks)


def _marks(painter: QPainter, box: QRect, marks: NDArray[np.complex128]) -> None:
    """Black crosses with a light rim, which show on a cluster's white core and on the empty screen alike."""
    arm = 5 if box.height() > 450 and len(marks) <= 32 else 3
    lines = []
    for mark in marks.tolist():
        if 0.02 < mark.real < 0.98 and 0.02 < mark.imag < 0.98:
            at = QPointF(box.left() + int(mark.real * box.width()), box.top() + int(mark.imag * box.height()))
            lines += [QLineF(at - offset, at + offset) for offset in (QPointF(arm, 0), QPointF(0, arm))]
    for colour, width in ((Qt.GlobalColor.white, 3), (Qt.GlobalColor.black, 1)):
        painter.setPen(QPen(QColor(colour), width))
        painter.drawLines(lines)
