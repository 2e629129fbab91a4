"""The menus, the toolbar and the shortcuts."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QKeySequence, QPainter, QPixmap
from PySide6.QtWidgets import QComboBox, QMenu, QSizePolicy, QToolBar, QWidget

from analyzer.gui import theme
from analyzer.gui.docks import TITLES

if TYPE_CHECKING:
    from analyzer.gui.widget import AnalyzerWidget

_PERSISTENCE = {"Off": 1.0, "4 captures": 4.0, "16 captures": 16.0, "64 captures": 64.0, "Infinite": math.inf}
_DOTS = "\N{HORIZONTAL ELLIPSIS}"
_TOOLBAR = "run stop single | simulator instrument open | record freeze calibrate | picture"
#: Polygons on a grid of 32, or none for a disc.
_ICONS = {
    "run": (theme.GOOD, [[(7, 4), (28, 16), (7, 28)]]),
    "stop": (theme.TEXT, [[(6, 6), (26, 6), (26, 26), (6, 26)]]),
    "single": (theme.TEXT, [[(4, 5), (21, 16), (4, 27)], [(23, 5), (28, 5), (28, 27), (23, 27)]]),
    "record": (theme.BAD, []),
}


class Commands(dict[str, QAction]):
    """The window's actions, by name."""

    def __init__(self, window: AnalyzerWidget) -> None:
        super().__init__()
        self._window = window
        files, screens, ask = window.files, window.constellations, partial(window.engine.send, "transport")
        menu = self._menu("&File")
        self._add(menu, "open", f"&Open files{_DOTS}", "Ctrl+O", files.choose_files, f"Open{_DOTS}")
        self._add(menu, "folder", f"Open a &folder or recording{_DOTS}", "Ctrl+Shift+O", files.choose_folder)
        menu.addSeparator()
        self._add(menu, "record", f"&Record{_DOTS}", "Ctrl+R", files.toggle_recording, "Record", True)
        self._add(
            menu, "picture", f"Export the &picture{_DOTS}", "Ctrl+P", files.export_picture, f"Picture{_DOTS}"
        )
        self._add(menu, "capture", f"Export the &capture{_DOTS}", "Ctrl+S", files.export_capture)
        self._add(menu, "readings", f"Export the r&eadings{_DOTS}", "Ctrl+E", files.export_readings)
        self.file_menu = menu

        menu = self._menu("&Source")
        self._add(menu, "simulator", "&Simulator", "Ctrl+M", lambda: window.open("sim"))
        self._add(menu, "instrument", f"&Instrument{_DOTS}", "Ctrl+I", window.instrument_dialog.open)
        self._add(menu, "bench", f"&Bench file{_DOTS}", "", files.choose_bench)
        self._add(menu, "disconnect", "&Disconnect", "", partial(window.engine.send, "disconnect"))

        menu = self._menu("&Acquire")
        self._add(menu, "run", "&Run", "F5", window.run)
        self._add(menu, "stop", "&Stop", "F6", window.stop)
        self._add(menu, "single", "S&ingle", "F7", window.single)
        menu.addSeparator()
        self._add(menu, "previous", "&Previous capture", "Ctrl+Left", partial(ask, "step", -1), "Back")
        self._add(menu, "play", "P&lay or pause", "Ctrl+Space", window.toggle_running, "Play")
        self._add(menu, "next", "&Next capture", "Ctrl+Right", partial(ask, "step", 1), "Next")

        menu = self._menu("&Measure")
        self._add(menu, "freeze", "&Freeze a reference", "F8", window.toggle_reference, "Reference", True)
        self._add(menu, "clear", "Clear &trends and persistence", "Ctrl+L", window.clear)
        menu.addSeparator()
        self._add(menu, "calibrate", f"&Calibrate{_DOTS}", "Ctrl+K", window.calibration_dialog.show)
        self._add(menu, "load", f"&Load a calibration{_DOTS}", "", files.choose_calibration)
        self._add(
            menu,
            "save",
            f"&Save the calibration{_DOTS}",
            "",
            lambda: files.save_calibration(window.calibration),
        )
        self._add(menu, "uncalibrate", "&Drop the calibration", "", lambda: window.set_calibration(None))

        self._view_menu = menu = self._menu("&View")
        self._add(menu, "zoom_in", "Zoom &in", "Ctrl++", partial(screens.zoom, 1))
        self._add(menu, "zoom_out", "Zoom &out", "Ctrl+-", partial(screens.zoom, -1))
        self._add(menu, "zoom_reset", "&Whole constellation", "Ctrl+0", screens.reset_zoom)
        self._add(menu, "layout", "Default &layout", "", window.reset_layout)
        menu.addSeparator()
        menu.addActions([window.docks[name].toggleViewAction() for name in TITLES])

        self.persistence = QComboBox()
        self.persistence.addItems(list(_PERSISTENCE))
        self.persistence.currentTextChanged.connect(lambda text: screens.set_persistence(_PERSISTENCE[text]))
        self.persistence.setCurrentIndex(1)
        self._make_toolbars()

    def _menu(self, title: str) -> QMenu:
        return self._window.menuBar().addMenu(title)

    def _add(
        self,
        menu: QMenu,
        name: str,
        text: str,
        keys: str,
        slot: Callable[[], Any],
        button_text: str = "",
        is_switch: bool = False,
    ) -> None:
        action = self[name] = QAction(text, self._window)
        action.setIconText(button_text or text.replace("&", ""))
        action.setCheckable(is_switch)
        action.setShortcut(QKeySequence(keys))
        action.setToolTip(text.replace("&", "").rstrip(_DOTS) + (f" ({keys})" if keys else ""))
        if self._window.parent():  # the rest of another program keeps its keys
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        if name in _ICONS:
            action.setIcon(_icon(*_ICONS[name]))
            action.setIconVisibleInMenu(not is_switch)
        action.triggered.connect(lambda: slot())
        menu.addAction(action)
        self._window.addAction(action)

    def _make_toolbars(self) -> None:
        tools, state = QToolBar("Controls"), QToolBar("State")
        tools.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        tools.setIconSize(QSize(13, 13))
        for name in _TOOLBAR.split():
            tools.addSeparator() if name == "|" else tools.addAction(self[name])
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for each in (spacer, theme.label("Persistence ", is_muted=True), self.persistence):
            tools.addWidget(each)
        state.addWidget(self._window.banner)
        for bar in (tools, state):
            bar.setObjectName(bar.windowTitle())
            bar.setMovable(False)
            bar.toggleViewAction().setVisible(False)  # the banner must never be hidden
            self._window.addToolBar(bar)
            self._window.addToolBarBreak()


def _icon(colour: str, polygons: list[list[tuple[int, int]]]) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        for polygon in polygons:
            painter.drawPolygon([QPoint(*corner) for corner in polygon])
        if not polygons:
            painter.drawEllipse(4, 4, 24, 24)
    return QIcon(pixmap)
