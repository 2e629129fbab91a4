"""Puts the engine's messages on the screen."""

import time
from collections import deque
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from analyzer.gui import messages
from analyzer.gui.banner import TONES, Badge
from analyzer.gui.condition import Condition, Tracker, Trust
from analyzer.gui.views.pictures import PictureView
from analyzer.modulation import format_name
from analyzer.monitor.limits import Limits
from analyzer.monitor.readings import Event

if TYPE_CHECKING:
    from analyzer.gui.widget import AnalyzerWidget

_TICK_MS = 200  # digits that change faster cannot be read


class Presenter(QObject):
    """Pictures follow every frame. Numbers follow at each tick, and at once when the state changes."""

    def __init__(self, window: AnalyzerWidget) -> None:
        super().__init__(window)
        self._window, self.tracker = window, Tracker()
        self.condition = self.tracker.condition(time.monotonic())
        self.brought_calibration: object = None
        self._gist: object = None
        self._wants: dict[str, Any] | None = None
        self._counts: deque[tuple[float, int]] = deque(maxlen=15)
        window.engine.received.connect(self._on_message)
        window.constellations.changed.connect(self._ask_for_views)
        for dock in window.docks.values():
            dock.visibilityChanged.connect(self._ask_soon)
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _on_message(self, message: object) -> None:
        window, tracker = self._window, self.tracker
        match message:
            case messages.Measured():
                window.history.add(message, tracker.transport.count)
                window.reading.emit(message.reading)
                return
            case messages.Frame():
                window.engine.send("frames", "taken")
                tracker.on_frame(message, time.monotonic())
                for name in self._wants or ():
                    window.views[name].show_data(message.views.get(name))
            case Event():
                window.events.add(message.kind, message.message, message.time)
                if message.kind == "gap":
                    window.history.interrupt()
                elif message.kind == "recording":
                    window.report_error(f"Recording: {message.message}")
            case messages.Transport():
                if message.is_running != tracker.transport.is_running:
                    window.history.interrupt()
                tracker.on_transport(message, time.monotonic())
                window.trends.capture_count = message.count
                window.timeline.show_transport(message)
            case messages.Opening():
                tracker.opening = message.name
            case messages.Opened():
                self._on_opened(message)
            case messages.NotOpened():
                self.refuse(message.reason)
            case messages.Closed():
                self.forget_source(message.reason)
                if message.reason:
                    tracker.opening = window.recording = None
                    window.report_error(message.reason)
            case _:
                self._on_aside(message)
        self._show_state(is_tick=False)

    def _on_aside(self, message: object) -> None:
        window = self._window
        match message:
            case messages.Notice():
                (window.report_error if message.is_error else window.report)(message.text)
            case messages.Compiling():
                self.tracker.compiling = message.text
            case messages.Recording() if message.folder != window.recording:
                was, window.recording = window.recording, message.folder
                window.report(
                    f"Recording in {message.folder}" if message.folder else f"Ended the recording in {was}"
                )
            case messages.Refused():
                window.simulator.show_link(message.link)
            case messages.Unchanged():
                self._show_options(message.options)
            case messages.Probed():
                window.instrument_dialog.show_findings(message)
            case messages.Calibrating():
                window.calibration_dialog.show_state(message)
            case messages.Palette():
                for view in window.views.values():
                    if isinstance(view, PictureView):
                        view.set_palette(message.colours)

    def _on_opened(self, opened: messages.Opened) -> None:
        window = self._window
        self._set_source(opened)
        self.tracker.opening = None
        self._show_options(opened.options)
        self.brought_calibration = window.calibration if opened.brings_calibration else None
        if opened.source.bench.limits:
            window.set_limits(Limits.from_table(opened.source.bench.limits))
        if opened.kind == "instrument":
            window.instrument_dialog.show_bench(opened.source.bench)
        if (
            opened.kind != "simulator"
            and _is_in_sight(window.simulator)
            and not window.docks["overrides"].isHidden()
        ):
            window.docks["overrides"].raise_()
        elif opened.kind == "simulator":
            window.docks["simulator"].raise_()
        window.history.clear()
        window.trends.follow()
        window.error_line.hide()
        window.timeline.announce_pace()
        window.events.add("opened", f"{opened.source.name}, {opened.identity}")

    def _show_options(self, options: messages.Options) -> None:
        options = dict(options)
        self._window.calibration = options.pop("calibration", None)
        if "format" in options:
            options["format"] = format_name(options["format"])
        self._window.overrides.show_options(options)

    def _set_source(self, opened: messages.Opened | None, reason: str = "") -> None:
        window = self._window
        if self.tracker.opened and self.tracker.opening is None:
            window.retry = self.tracker.opened.source, window.overrides.options
        self.tracker.reset(opened, reason)
        window.simulator.show_link(opened.link if opened else None)
        window.calibration_dialog.set_source(opened)
        window.timeline.show_transport(self.tracker.transport)
        for view in window.views.values():
            view.show_data(None)

    def forget_source(self, reason: str = "") -> None:
        self._set_source(None, reason)
        self._show_state(is_tick=False)

    def refuse(self, reason: str) -> None:
        """A source did not open. The one in use, if any, goes on."""
        self.tracker.opening = None
        if self.tracker.opened is None:
            self.forget_source("the source did not open: press Run to try again")
        self._window.report_error(reason)

    def forget_wants(self) -> None:
        self._wants = None

    def _ask_soon(self) -> None:
        QTimer.singleShot(0, self, self._ask_for_views)

    def _ask_for_views(self) -> None:
        """A view out of sight is emptied, so that it never comes back showing an old capture."""
        views = self._window.views
        wants = {name: view.want() for name, view in views.items() if _is_in_sight(view)}
        if wants != self._wants:
            self._wants = wants
            self._window.engine.send("frames", "want", wants)
            for name in views.keys() - wants.keys():
                views[name].show_data(None)

    def _tick(self) -> None:
        window, now_s = self._window, time.monotonic()
        self._ask_for_views()
        self._show_state(is_tick=True)
        if self.condition.word == "STALE":
            window.history.interrupt()
        if _is_in_sight(window.trends):
            window.trends.refresh()
        count, alarms = window.history.count, window.history.alarm_count
        self._counts.append((now_s, count))
        then_s, earlier = self._counts[0]
        rate = (
            f", {(count - earlier) / (now_s - then_s):.1f} a second"
            if count > earlier and now_s > then_s
            else ""
        )
        window.tally.setText(
            f"Readings: {count:,}{rate}" + (f"; with an alarm: {alarms:,} " if alarms else " ")
        )

    def _show_state(self, is_tick: bool) -> None:
        window, tracker = self._window, self.tracker
        self.condition = condition = tracker.condition(time.monotonic())
        reading = tracker.frame.measured.reading if tracker.frame.measured else None
        signal = reading and (reading.report.status, reading.report.format, list(reading.alarms))
        gist = (condition.word, signal, tracker.opening, tracker.frame.reference, window.recording)
        # Only while captures follow each other quickly may the numbers lag the picture.
        if not is_tick and gist == self._gist and condition.word in ("LIVE", "REPLAY"):
            return
        self._gist = gist
        window.banner.show_state(tracker, condition, self._flags())
        window.readouts.show_frame(tracker.frame, condition.trust, window.overrides.options)
        self._stamp(condition)
        self._enable()

    def _flags(self) -> list[Badge]:
        window, frame, opened = self._window, self.tracker.frame, self.tracker.opened
        warnings = frame.measured.reading.report.warnings if frame.measured else []
        is_unfit = any("calibration was not applied" in each for each in warnings)
        flags = {
            ("SIMULATED", "info"): (opened and opened.kind == "simulator")
            or (frame.measured and frame.measured.truth),
            ("RECORDING", "bad"): window.recording,
            ("OVERRIDES", "caution"): window.overrides.options,
            ("CALIBRATION UNUSED", "caution") if is_unfit else ("CALIBRATION", "good"): window.calibration,
        }
        return [flag for flag, is_set in flags.items() if is_set]

    def _stamp(self, condition: Condition) -> None:
        window, measured = self._window, self.tracker.frame.measured
        word = "" if condition.trust is Trust.CURRENT else condition.word
        for name, view in window.views.items():
            # The spectrum analyzer sweeps on, whatever the scope does.
            view.stamp("" if name == "osa" else word, TONES[condition.tone], condition.trust is Trust.OLD)
        status = measured.reading.report.status if measured else "ok"
        if status != "ok" and condition.trust is not Trust.OLD:  # an unknown format is worth a clear look
            window.constellations.stamp(
                status.replace("_", " ").upper(), TONES["bad"], status != "unknown_format"
            )

    def _enable(self) -> None:
        window, tracker = self._window, self.tracker
        commands, kind = window.commands, tracker.opened.kind if tracker.opened else None
        is_bench, is_running = kind in ("simulator", "instrument"), tracker.transport.is_running
        has_several, has_reference = tracker.transport.count > 1, tracker.frame.reference is not None
        for names, is_enabled in {
            "run": not is_running and (kind != "files" or has_several),
            "stop": is_running,
            "single": is_bench or has_several,
            "previous play next": has_several,
            "record calibrate": is_bench,
            "disconnect": kind is not None,
            "capture": tracker.frame.measured is not None,
            "freeze": tracker.frame.measured is not None or has_reference,
            "save uncalibrate": window.calibration is not None,
        }.items():
            for name in names.split():
                commands[name].setEnabled(is_enabled)
        commands["play"].setIconText("Pause" if is_running else "Play")
        commands["record"].setChecked(window.recording is not None)
        commands["freeze"].setChecked(has_reference)


def _is_in_sight(widget: QWidget) -> bool:
    """A dock behind another's tab counts as visible to Qt, but lies outside the window."""
    return not (widget.visibleRegion().isEmpty() or widget.window().isMinimized())
