"""The log of alarms, gaps, changes and errors."""

from datetime import datetime

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from analyzer.gui.condition import alarm_text, in_window_terms
from analyzer.monitor.readings import now

_LINES = 2000


class EventLog(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setUndoRedoEnabled(False)
        self.setMaximumBlockCount(_LINES)

    def add(self, kind: str, text: str, time: datetime | None = None) -> None:
        clock = (time or now()).astimezone()
        self.appendPlainText(f"{clock:%b %d %H:%M:%S}  {kind}: {in_window_terms(alarm_text(text))}")

    def show_newest(self) -> None:
        self.moveCursor(QTextCursor.MoveOperation.End)
