"""The strip that says what state the analyzer is in, and the line that holds an error until it is dismissed."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QToolButton, QWidget

from analyzer.gui import theme
from analyzer.gui.condition import Condition, Tracker, Trust, alarm_text, in_window_terms

TONES = {
    "good": theme.GOOD,
    "info": theme.ACCENT,
    "neutral": theme.MUTED,
    "caution": theme.CAUTION,
    "bad": theme.BAD,
}

Badge = tuple[str, str]  # the word, and its tone


class Banner(QWidget):
    """Filled ``badges`` on the left for acquisition and signal, and outlined ``flags`` for modes."""

    def __init__(self) -> None:
        super().__init__()
        self.badges: list[Badge] = []
        self.flags: list[Badge] = []
        self.source = self.message = ""
        self._tone = "neutral"
        self.setFixedHeight(36)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_state(self, tracker: Tracker, condition: Condition, flags: list[Badge]) -> None:
        badges, problems = [(condition.word, condition.tone)], []
        measured, opened = tracker.frame.measured, tracker.opened
        source = f"{opened.source.name}    {opened.identity}" if opened else ""
        if opened and opened.kind == "simulator":
            source = "Simulated bench"
        elif measured and opened and opened.kind == "files":
            source = measured.reading.report.source or source
        if tracker.opening is not None:
            source = f"Opening {tracker.opening}\N{HORIZONTAL ELLIPSIS}    {source}"
        if measured and condition.trust is not Trust.OLD:
            report = measured.reading.report
            if report.status != "ok":
                badges.append((report.status.replace("_", " ").upper(), "bad"))
                problems.append(report.reason or "")
            elif measured.reading.alarms:
                badges.append(("ALARM", "bad"))
                problems += map(alarm_text, measured.reading.alarms.values())
            else:
                badges.append(("LOCKED", "good" if condition.word == "LIVE" else condition.tone))
            if any("clipping" in each for each in report.warnings):
                badges.append(("CLIPPING", "caution"))
            problems += report.warnings
        tones = [tone for _, tone in badges]
        tone = "bad" if "bad" in tones else "caution" if problems else condition.tone
        message = in_window_terms("; ".join(filter(None, [*problems, condition.detail])))
        if message.partition(" ")[0].rstrip(":").isalpha():  # and not a file's name
            message = message[0].upper() + message[1:]
        state = (badges, flags, in_window_terms(source), message, tone)
        if state != (self.badges, self.flags, self.source, self.message, self._tone):
            self.badges, self.flags, self.source, self.message, self._tone = state
            self.setToolTip(theme.tip(f"{self.source}\n{self.message}"))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(self.rect(), QColor("#3a1514" if self._tone == "bad" else theme.PANEL))
        left, right = 0, self.width() - 6
        painter.setFont(theme.font(self, 17, is_bold=True))
        for word, tone in self.badges:
            box = QRect(left, 0, max(painter.fontMetrics().horizontalAdvance(word) + 28, 138), self.height())
            painter.fillRect(box, QColor(TONES[tone]))
            painter.setPen(QColor(theme.SCREEN))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, word)
            left = box.right() + 5
        painter.setFont(theme.font(self, 11, is_bold=True))
        for word, tone in self.flags:
            width = painter.fontMetrics().horizontalAdvance(word) + 16
            box, right = QRect(right - width, 7, width, self.height() - 14), right - width - 6
            painter.setPen(QColor(TONES[tone]))
            painter.drawRoundedRect(box, 3, 3)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, word)
        self._paint_text(painter, QRect(left + 6, 1, right - left - 10, self.height() - 2))

    def _paint_text(self, painter: QPainter, box: QRect) -> None:
        """The source over the message, unless the message needs both lines."""
        text_font = theme.font(self, 13)
        painter.setFont(text_font)
        colour = QColor(theme.CAUTION if self._tone == "caution" else theme.TEXT)
        if painter.fontMetrics().horizontalAdvance(self.message) > box.width():
            painter.setPen(colour)
            shown = theme.elided(self.message, text_font, 1.85 * box.width())
            painter.drawText(box, Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignVCenter, shown)
            return
        painter.setPen(colour)
        painter.drawText(box, Qt.AlignmentFlag.AlignBottom, self.message)
        painter.setPen(QColor(theme.MUTED))
        place = Qt.AlignmentFlag.AlignTop if self.message else Qt.AlignmentFlag.AlignVCenter
        painter.drawText(box, place, theme.elided(self.source, text_font, box.width(), "Middle"))


class ErrorLine(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.label = theme.label(wraps=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        dismiss = QToolButton()
        dismiss.setText("Dismiss")
        dismiss.clicked.connect(self.hide)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 4, 4)
        layout.addWidget(self.label, 1)
        layout.addWidget(dismiss)
        self.hide()

    def say(self, text: str) -> None:
        self.label.setText(text[:600])
        self.show()
