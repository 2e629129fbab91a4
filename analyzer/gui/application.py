"""The analyzer as a program of its own."""

import gc
import signal
import sys
import time
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QByteArray, QLoggingCategory, QSettings, QSize, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication

from analyzer.errors import ConstelError
from analyzer.gui import theme
from analyzer.gui.messages import Options, Source
from analyzer.gui.widget import AnalyzerWidget
from analyzer.monitor.readings import words

LEAST_SIZE, LARGEST_SIZE = QSize(1280, 720), QSize(1920, 1080)
_SETTLING_S = 3.0  # for the trend, the persistence and the first sweep to show


def make_application() -> QApplication:
    application = QApplication(["constel"])
    application.setStyle("Fusion")
    application.setPalette(theme.palette())
    if application.platformName() == "offscreen":  # it warns of each thing that it has no need to do
        QLoggingCategory.setFilterRules("default.warning=false")
    return application


def run(source: Source, options: Options, screenshot: Path | None = None) -> None:
    """Until the window is closed. A screenshot is of the default layout, and leaves the user's alone."""
    application = make_application()
    ini = QSettings.Format.IniFormat
    settings = None if screenshot else QSettings(ini, QSettings.Scope.UserScope, "constel", "window")
    window = AnalyzerWidget(source, settings=settings, **options)
    window.commands.file_menu.addSeparator()
    window.commands.file_menu.addAction("&Quit", QKeySequence("Ctrl+Q"), window.close)
    _show(window, settings)
    _end_on_signals(application)

    def on_error(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        window.report_error(f"Unexpected fault: {words(error)}")

    sys.excepthook = on_error
    gc.freeze()  # a full collection over all that is loaded by now would stall the window
    camera = _Camera(window, screenshot) if screenshot else None
    application.exec()
    if settings is not None:
        settings.setValue("geometry", window.saveGeometry())
        settings.sync()
    if camera and camera.problem:
        raise ConstelError(camera.problem)


def _show(window: AnalyzerWidget, settings: QSettings | None) -> None:
    geometry = settings.value("geometry") if settings else None
    if isinstance(geometry, QByteArray) and window.restoreGeometry(geometry):
        window.show()
        return
    room = window.screen().availableGeometry().size()
    if settings is None or room != room.boundedTo(LARGEST_SIZE):
        window.resize(room.boundedTo(LARGEST_SIZE).expandedTo(LEAST_SIZE))
        window.show()
    else:
        window.resize(room)
        window.showMaximized()


def _end_on_signals(application: QApplication) -> None:
    """Python runs a handler at the window's next tick. What the user has set to be ignored stays so."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda *_: application.exit())


class _Camera:
    """Saves the window after its first readings, or its first failure, and ends the program."""

    def __init__(self, window: AnalyzerWidget, path: Path) -> None:
        self._window, self._path = window, path
        self.problem: str | None = "the window was closed before its first reading"
        self._failure = None if window.error_line.isHidden() else window.error_line.label.text()
        self._due_s: float | None = None
        window.failed.connect(self._on_failure)
        self._timer = QTimer(window, interval=100)
        self._timer.timeout.connect(self._look)
        self._timer.start()

    def _on_failure(self, text: str) -> None:
        self._failure = text

    def _look(self) -> None:
        window, tracker = self._window, self._window.presenter.tracker
        failure = self._failure or tracker.frame.gap
        is_drawn = tracker.frame.measured and window.constellations.data
        if self._due_s is None and (failure or is_drawn):
            self._due_s = time.monotonic() + (
                _SETTLING_S if tracker.transport.is_running and not failure else 0.3
            )
        if self._due_s is not None and time.monotonic() > self._due_s:
            self._timer.stop()
            is_saved = window.grab().save(str(self._path), "PNG")
            self.problem = failure if is_saved else f"cannot write {self._path}"
            window.close()
