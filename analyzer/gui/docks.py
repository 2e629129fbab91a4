"""The dockable views and panels, and where they stand at first."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from analyzer.gui.views.charts import ChartView
from analyzer.gui.views.faults import FaultView
from analyzer.gui.views.formats import FormatView
from analyzer.gui.views.pictures import PictureView
from analyzer.gui.views.poincare import PoincareView
from analyzer.gui.views.view import View

#: The tab's title, and the longer one of the menu and the title bar.
TITLES = {
    "trends": ("Trends", "Trends"),
    "events": ("Events", "Events and alarms"),
    "spectrum": ("Spectrum", "Electrical spectrum"),
    "osa": ("OSA", "OSA trace"),
    "eyes": ("Eyes", "I and Q eyes"),
    "histogram": ("Histogram", "Amplitude histogram"),
    "formats": ("Formats", "Format probabilities"),
    "stages": ("Stages", "After each receiver stage"),
    "equalizer": ("Equalizer", "Equalizer response"),
    "phase": ("Phase", "Carrier phase"),
    "network": ("CNN", "What the CNN sees"),
    "faults": ("Faults", "Diagnosis, impairments and errors"),
    "poincare": ("Polarization", "State of polarization"),
    "simulator": ("Simulator", "Simulator"),
    "overrides": ("Overrides", "Overrides"),
    "limits": ("Limits", "Limits"),
}
_AREA = Qt.DockWidgetArea
_GROUPS = (
    (_AREA.BottomDockWidgetArea, ("trends", "faults", "poincare", "events")),
    (_AREA.BottomDockWidgetArea, tuple(TITLES)[2:11]),
    (_AREA.RightDockWidgetArea, ("simulator", "overrides", "limits")),
)


def diagnostic_views() -> dict[str, View]:
    """By the names under which the engine makes their data."""
    return {
        "spectrum": ChartView("Frequency (GHz)", "Density (dB/Hz)", 20),
        "osa": ChartView("Wavelength (nm)", "Level (dBm)", 10),
        "eyes": PictureView(aspect=1.6),
        "histogram": ChartView("Amplitude (rms)", "Density"),
        "formats": FormatView(),
        "stages": PictureView(),
        "equalizer": ChartView("Frequency from the carrier (GHz)", "Gain (dB)", 30),
        "phase": ChartView("Thousands of symbols", "Phase (\N{DEGREE SIGN})", 60),
        "network": PictureView(),
        "faults": FaultView(),
        "poincare": PoincareView(),
    }


def make_docks(window: QMainWindow, contents: dict[str, QWidget]) -> dict[str, QDockWidget]:
    window.setDockNestingEnabled(True)
    window.setCorner(Qt.Corner.BottomLeftCorner, _AREA.LeftDockWidgetArea)
    window.setTabPosition(_AREA.AllDockWidgetAreas, QTabWidget.TabPosition.South)
    docks = {}
    for name, widget in contents.items():
        short, long = TITLES.get(name, ("Readouts", "Readouts"))
        dock = docks[name] = QDockWidget(short, window)
        dock.setObjectName(name)
        dock.setWidget(widget)
        dock.toggleViewAction().setText(long)
    docks["readouts"].setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
    docks["readouts"].setTitleBarWidget(QWidget())
    arrange(window, docks)
    return docks


def arrange(window: QMainWindow, docks: dict[str, QDockWidget]) -> None:
    for dock in docks.values():
        dock.setFloating(False)
        window.removeDockWidget(dock)
    window.addDockWidget(_AREA.LeftDockWidgetArea, docks["readouts"])
    for area, names in _GROUPS:
        window.addDockWidget(area, docks[names[0]], Qt.Orientation.Horizontal)
    for _, names in _GROUPS:
        for name in names[1:]:
            window.tabifyDockWidget(docks[names[0]], docks[name])
    for dock in docks.values():
        dock.show()
    for _, names in _GROUPS:
        docks[names[0]].raise_()


def apportion(window: QMainWindow, docks: dict[str, QDockWidget]) -> None:
    """Leave the two constellations square and as large as they can be, on a screen of any size."""
    left, right = max(round(0.21 * window.width()), 284), max(round(0.15 * window.width()), 256)
    side = (window.width() - left - right - 16) // 2
    below = min(max(window.height() - side - 150, 215), window.height() // 2)
    across, rest = Qt.Orientation.Horizontal, window.width() - left
    window.resizeDocks([docks["readouts"], docks["simulator"]], [left, right], across)
    window.resizeDocks([docks["trends"], docks["spectrum"]], [round(0.42 * rest), round(0.58 * rest)], across)
    window.resizeDocks([docks["trends"], docks["spectrum"]], [below, below], Qt.Orientation.Vertical)
