"""What the window remembers between runs: how it looks and where things are, and nothing that alters a reading."""

import json
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QComboBox

from analyzer.monitor.bench_file import BenchFile

if TYPE_CHECKING:
    from analyzer.gui.widget import AnalyzerWidget

LAYOUT_VERSION = 1
_ROLES = ("scope", "osa", "attenuator")


def _choices(window: AnalyzerWidget) -> dict[str, QComboBox]:
    return {
        "persistence": window.commands.persistence,
        "trend": window.trends.quantity,
        "span": window.trends.span,
    }


def remember(window: AnalyzerWidget, settings: QSettings) -> None:
    settings.setValue("layout", window.saveState(LAYOUT_VERSION))
    settings.setValue("folder", window.files.folder)
    for name, box in _choices(window).items():
        settings.setValue(name, box.currentText())
    # Addresses and channels only: a bench file's other settings may hold a password.
    bench = window.instrument_dialog.bench()
    tables = {role: {"address": table["address"]} for role in _ROLES if (table := getattr(bench, role))}
    tables["receiver"] = {key: bench.receiver[key] for key in ("channels", "polarity")}
    settings.setValue("instruments", json.dumps(tables))


def recall(window: AnalyzerWidget, settings: QSettings) -> bool:
    """Whether there was a layout. Whatever is damaged is passed over."""
    window.files.folder = str(settings.value("folder", ""))
    for name, box in _choices(window).items():
        box.setCurrentText(str(settings.value(name, "")))
    try:
        window.instrument_dialog.show_bench(BenchFile(**json.loads(str(settings.value("instruments")))))
    except ValueError, TypeError, AttributeError, LookupError:
        window.instrument_dialog.show_bench(BenchFile())
    layout = settings.value("layout")
    return isinstance(layout, QByteArray) and window.restoreState(layout, LAYOUT_VERSION)
