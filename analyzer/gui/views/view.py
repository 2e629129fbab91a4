"""What all views share: saying why there is nothing to draw, and that what is drawn is not live."""

from typing import Any

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QStyle, QWidget

from analyzer.gui import theme


class Veil(QWidget):
    """Dims what is under it, and writes across it. Without a ``colour`` the words are a quiet remark."""

    def __init__(self, parent: View) -> None:
        super().__init__(parent)
        self._tag_place = parent.tag_place
        self.text = ""
        self._colour: str | None = None
        self._dims = True
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def say(self, text: str, colour: str | None, dims: bool) -> None:
        if (text, colour, dims) != (self.text, self._colour, self._dims):
            self.text, self._colour, self._dims = text, colour, dims
            self.setVisible(bool(text))
            self.raise_()
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        if self._dims:
            painter.fillRect(self.rect(), QColor(16, 20, 26, 190))
        if self._colour is None:
            painter.setPen(QColor(theme.MUTED))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect().adjusted(12, 0, -12, 0), flags, self.text)
            return
        size_px = max(min(self.height() / 9, self.width() / 16), 13) if self._dims else 12
        painter.setFont(theme.font(self, size_px, is_bold=True))
        box = QRect(0, 0, painter.fontMetrics().horizontalAdvance(self.text), painter.fontMetrics().height())
        box.adjust(0, 0, round(1.2 * size_px), round(0.4 * size_px))
        box.moveCenter(self.rect().center())
        if not self._dims:
            box = QStyle.alignedRect(
                self.layoutDirection(), self._tag_place, box.size(), self.rect().adjusted(1, 1, -4, -2)
            )
        painter.setPen(QColor(self._colour))
        painter.setBrush(QColor(theme.SCREEN))
        painter.drawRect(box)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.text)


class View(QWidget):
    """A subclass supplies `draw`, which empties it when given ``None``. ``data`` is what it was last given."""

    #: Where a small stamp covers nothing.
    tag_place = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight

    def __init__(self) -> None:
        super().__init__()
        self.data: Any = None
        self.veil = Veil(self)
        self._stamp: tuple[str, str | None, bool] = ("", None, True)
        self.setMinimumSize(200, 110)

    def sizeHint(self) -> QSize:
        return QSize(420, 220)

    def want(self) -> Any:
        """What the engine needs to know to make this view's data."""
        return None

    def draw(self, data: Any) -> None:
        raise NotImplementedError

    def show_data(self, data: Any) -> None:
        """A string is the reason why there is none."""
        was_empty = self.data is None or isinstance(self.data, str)
        self.data, drawn = data, None if isinstance(data, str) else data
        if drawn is not None or not was_empty:
            self.draw(drawn)
        self.stamp(*self._stamp)

    def stamp(self, word: str, colour: str | None, dims: bool) -> None:
        self._stamp = word, colour, dims
        if isinstance(self.data, str):
            self.veil.say(self.data, None, dims=True)
        else:
            self.veil.say(word, colour, dims)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.veil.setGeometry(self.rect())
