"""The analyzer as one widget: what it is made of, and what a user or another program can tell it."""

import os
from os import PathLike
from typing import Any

from PySide6.QtCore import QCoreApplication, QSettings, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QMainWindow, QVBoxLayout, QWidget

from analyzer.errors import InputError
from analyzer.gui import docks, memory, theme
from analyzer.gui.banner import Banner, ErrorLine
from analyzer.gui.commands import Commands
from analyzer.gui.condition import in_window_terms
from analyzer.gui.files import Files
from analyzer.gui.history import History
from analyzer.gui.link import EngineLink
from analyzer.gui.messages import Options, Source
from analyzer.gui.panels.calibration import CalibrationDialog
from analyzer.gui.panels.events import EventLog
from analyzer.gui.panels.instrument import InstrumentDialog
from analyzer.gui.panels.limits import LimitsPanel
from analyzer.gui.panels.overrides import OverridesPanel
from analyzer.gui.panels.simulator import SimulatorPanel
from analyzer.gui.panels.timeline import Timeline
from analyzer.gui.presenter import Presenter
from analyzer.gui.readouts import Readouts
from analyzer.gui.views.constellations import ConstellationView
from analyzer.gui.views.trends import TrendView
from analyzer.measure.calibration import Calibration
from analyzer.monitor.bench_file import BenchFile
from analyzer.monitor.limits import Limits
from analyzer.settings import spelt_out


class AnalyzerWidget(QMainWindow):
    """The whole live display, as a window or inside another program's.

    Parameters
    ----------
    source
        As for `open`, or ``None`` to start without one.
    settings
        Where to remember the layout. Without it, nothing is remembered.

    Attributes
    ----------
    reading
        A signal with every `Reading`, drawn or not.
    failed
        A signal with each error's words, which the widget shows too.
    """

    reading = Signal(object)
    failed = Signal(str)

    def __init__(
        self,
        source: str | PathLike[str] | Source | None = "sim",
        parent: QWidget | None = None,
        *,
        settings: QSettings | None = None,
        **options: Any,
    ) -> None:
        super().__init__(parent)
        self.setWindowFlag(Qt.WindowType.Window, parent is None)
        self.setWindowTitle("constel")
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.engine = EngineLink(self)
        self.engine.start()  # it loads while the rest is built
        self.calibration: Calibration | None = None
        self.recording: str | None = None
        self._settings = settings
        #: What Run tries when no source is open.
        self.retry: tuple[Source, Options] | None = None
        theme.apply(self)
        self._build()
        self.presenter = Presenter(self)
        self._wire()
        self._is_laid_out = settings is not None and memory.recall(self, settings)
        if source is not None:
            self.open(source, **options)

    def _build(self) -> None:
        self.history, self.files = History(), Files(self)
        self.banner, self.error_line, self.readouts = Banner(), ErrorLine(), Readouts()
        self.constellations, self.trends = ConstellationView(), TrendView(self.history)
        self.views = {"constellations": self.constellations, **(diagnostics := docks.diagnostic_views())}
        self.simulator, self.overrides, self.limits = SimulatorPanel(), OverridesPanel(), LimitsPanel()
        self.events = EventLog()
        self.instrument_dialog, self.calibration_dialog = InstrumentDialog(self), CalibrationDialog(self)
        panels = ("readouts", "trends", "events", "simulator", "overrides", "limits")
        self.docks = docks.make_docks(self, {name: getattr(self, name) for name in panels} | diagnostics)
        self.commands = Commands(self)
        self.timeline = Timeline(*(self.commands[name] for name in ("previous", "play", "next")))
        self.tally = theme.label(is_muted=True)
        self.tally.setMinimumWidth(380)
        self.tally.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.statusBar().addPermanentWidget(self.tally)
        self.statusBar().setSizeGripEnabled(False)
        self.setCentralWidget(centre := QWidget())
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(4)
        for each in (self.error_line, self.constellations, self.timeline):
            layout.addWidget(each, each is self.constellations)

    def _wire(self) -> None:
        send = self.engine.send
        self.simulator.changed.connect(lambda changes: send("simulate", changes))
        self.overrides.changed.connect(self._configure)
        self.limits.changed.connect(self._limit)
        self.timeline.sought.connect(lambda position: send("transport", "seek", position))
        self.timeline.paced.connect(lambda *pace: send("pace", *pace))
        self.instrument_dialog.tested.connect(self._probe)
        self.instrument_dialog.chosen.connect(lambda bench: self.open(Source(bench)))
        self.calibration_dialog.asked.connect(lambda action, more: send("calibrate", action, *more))
        self.calibration_dialog.used.connect(self.set_calibration)
        self.calibration_dialog.used.connect(self.files.save_calibration)
        self.docks["events"].visibilityChanged.connect(self.events.show_newest)
        if application := QCoreApplication.instance():  # an embedded widget gets no close event
            application.aboutToQuit.connect(self.shut_down)

    def open(self, source: str | PathLike[str] | Source, **options: Any) -> None:
        """Open ``sim``, a VISA address, a file or a folder; ``options`` are the keywords of `Analyzer`.

        Overrides belong to one source, and are left behind with it. A calibration stays, as it checks for
        itself that it fits each capture, unless a recording brought it.
        """
        if not isinstance(source, Source):
            source = Source(BenchFile(scope={"address": os.fspath(source)}))
        own = None if self.calibration is self.presenter.brought_calibration else self.calibration
        try:
            options = spelt_out(options)
            calibration = options.get("calibration") or source.bench.calibration or own
            if isinstance(calibration, str | PathLike):
                calibration = Calibration.load(calibration)
            options["calibration"] = calibration
            Limits.from_table(source.bench.limits)
        except InputError as error:
            self.presenter.refuse(str(error))
            return
        self._revive()
        self.retry = source, options
        self.engine.send("open", source, {name: each for name, each in options.items() if each is not None})

    def run(self) -> None:
        """With no source open, it tries the last one again."""
        if self.presenter.tracker.opened:
            self.engine.send("transport", "run")
        elif self.retry:
            self.open(self.retry[0], **self.retry[1])

    def stop(self) -> None:
        self.engine.send("transport", "stop")

    def single(self) -> None:
        self.engine.send("transport", "single")

    def toggle_running(self) -> None:
        self.stop() if self.presenter.tracker.transport.is_running else self.run()

    def record(self, folder: str | PathLike[str] | None) -> None:
        """Keep readings and captures as `constel monitor --record` does, until given ``None``."""
        self.engine.send("record", None if folder is None else os.fspath(folder))

    def toggle_reference(self) -> None:
        self.engine.send("frames", "freeze", self.presenter.tracker.frame.reference is None)

    def clear(self) -> None:
        self.history.clear()
        self.engine.send("frames", "clear_persistence")

    def set_calibration(self, calibration: Calibration | None) -> None:
        self.calibration = calibration
        self._configure()
        self.report("The calibration is in use" if calibration else "The calibration is dropped")

    def set_limits(self, limits: Limits) -> None:
        self.limits.show_limits(limits)
        self._limit()

    def reset_layout(self) -> None:
        docks.arrange(self, self.docks)
        QTimer.singleShot(0, self, self._apportion)

    def report(self, text: str) -> None:
        self.statusBar().showMessage(in_window_terms(text), 10_000)
        self.events.add("note", text)

    def report_error(self, text: str) -> None:
        self.error_line.say(in_window_terms(text))
        self.events.add("error", text)
        self.failed.emit(text)

    def shut_down(self) -> None:
        """Restore the instruments and end the engine. Closing the widget or quitting the program does this."""
        if self._settings is not None and self.engine.process is not None:
            memory.remember(self, self._settings)
        self.engine.close()
        self.presenter.forget_source()

    def _revive(self) -> None:
        if self.engine.start():
            self._limit()
            self.presenter.forget_wants()

    def _probe(self, bench: BenchFile) -> None:
        self._revive()
        self.engine.send("probe", bench)

    def _configure(self) -> None:
        calibration = {"calibration": self.calibration} if self.calibration else {}
        self.engine.send("configure", self.overrides.options | calibration)

    def _limit(self) -> None:
        self.trends.limits = self.limits.limits
        self.engine.send("limit", self.limits.limits)

    def _apportion(self) -> None:
        docks.apportion(self, self.docks)

    def sizeHint(self) -> QSize:
        return QSize(1280, 720)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_laid_out:
            self._is_laid_out = True
            QTimer.singleShot(0, self, self._apportion)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.shut_down()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        if urls and all(url.isLocalFile() for url in urls):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would let the file manager delete them
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]:
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.files.take(paths)
