"""Colours and type. They are set on the widget alone, so a program that embeds it keeps its own."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPalette
from PySide6.QtWidgets import QLabel, QWidget

SCREEN, WINDOW, PANEL, CONTROL, LINE = "#05070a", "#10141a", "#181e26", "#262f3a", "#323d4a"
TEXT, MUTED, FADED = "#e8eef4", "#97a3b1", "#5b6673"
GOOD, CAUTION, BAD, ACCENT = "#3ddc84", "#ffb224", "#ff5c52", "#58adff"
X_TRACE, Y_TRACE, REFERENCE, TRUTH = "#ffd84a", "#35d0e6", "#ff7ad9", "#8fc7ff"

_STYLE = f"""
QWidget {{ color: {TEXT}; font-size: 12px; }}
QWidget:disabled {{ color: {FADED}; }}
QMainWindow, QDialog, QMenuBar, QStatusBar, QScrollArea, #page {{ background: {WINDOW}; }}
QMainWindow::separator {{ background: {WINDOW}; width: 5px; height: 5px; }}
QMainWindow::separator:hover {{ background: {ACCENT}; }}
QMenuBar::item:selected, QMenu::item:selected {{ background: {LINE}; }}
QMenu, QToolTip {{ background: {CONTROL}; color: {TEXT}; border: 1px solid {LINE}; }}
QStatusBar, QLabel[muted="true"] {{ color: {MUTED}; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QStatusBar::item {{ border: none; }}
QToolBar {{ background: {WINDOW}; border: none; spacing: 4px; padding: 2px 4px; }}
QToolBar::separator {{ background: {LINE}; width: 1px; margin: 4px 6px; }}
QToolButton, QPushButton {{ background: {CONTROL}; border: 1px solid {LINE}; border-radius: 3px; padding: 3px 8px; }}
QPushButton {{ padding: 5px 14px; }}
QToolButton:hover, QPushButton:hover, QPushButton:default:enabled {{ border-color: {ACCENT}; }}
QToolButton:checked, QToolButton:pressed, QPushButton:pressed {{ background: #1f4468; border-color: {ACCENT}; }}
QToolButton:disabled, QPushButton:disabled {{ background: {PANEL}; }}
QLineEdit, QAbstractSpinBox, QComboBox, QAbstractItemView {{ background: {CONTROL}; }}
QLineEdit {{ border: 1px solid {LINE}; border-radius: 2px; padding: 2px; placeholder-text-color: {MUTED}; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QComboBox QLineEdit {{ border: none; padding: 0; }}
QPlainTextEdit, QTableView {{ background: {SCREEN}; border: none; gridline-color: {LINE}; }}
QHeaderView::section {{ background: {PANEL}; color: {MUTED}; border: none; padding: 3px; }}
QCheckBox::indicator {{ width: 11px; height: 11px; background: {CONTROL}; border: 1px solid {FADED}; }}
QCheckBox::indicator:checked:enabled {{ background: {ACCENT}; border-color: {TEXT}; }}
QGroupBox {{ border: 1px solid {LINE}; border-radius: 3px; margin-top: 8px; padding-top: 6px; }}
QGroupBox::title {{ subcontrol-origin: margin; left: 8px; padding: 0 3px; color: {MUTED}; }}
QDockWidget {{ color: {MUTED}; }}
QDockWidget::title {{ background: {PANEL}; padding: 3px 6px; }}
QTabBar {{ qproperty-drawBase: 0; }}
QTabBar::tab {{ background: {WINDOW}; color: {MUTED}; padding: 4px 7px; border-top: 2px solid {WINDOW}; }}
QTabBar::tab:selected {{ background: {PANEL}; color: {TEXT}; border-top-color: {ACCENT}; }}
QTabBar QToolButton, QToolBarExtension {{ padding: 0; }}
QSlider::groove:horizontal {{ height: 4px; background: {LINE}; border-radius: 2px; }}
QSlider::handle:horizontal {{ width: 14px; margin: -5px 0; background: {ACCENT}; border-radius: 7px; }}
QScrollBar:vertical {{ background: {WINDOW}; width: 9px; }}
QScrollBar::handle:vertical {{ background: {FADED}; border-radius: 4px; min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line, QScrollBar::add-page, QScrollBar::sub-page {{ background: none; height: 0; }}
#notice {{ background: #4a1a18; border: 1px solid {BAD}; border-radius: 3px; }}
"""


def palette() -> QPalette:
    colours = QPalette(QColor(CONTROL), QColor(WINDOW))
    colours.setColor(QPalette.ColorRole.Base, QColor(CONTROL))
    colours.setColor(QPalette.ColorRole.Highlight, QColor("#2f6aa3"))
    return colours


def apply(widget: QWidget) -> None:
    widget.setPalette(palette())
    widget.setStyleSheet(_STYLE)


def font(widget: QWidget, size_px: float, is_bold: bool = False) -> QFont:
    chosen = QFont(widget.font())
    chosen.setPixelSize(max(round(size_px), 1))
    chosen.setBold(is_bold)
    return chosen


def elided(text: str, with_font: QFont, width_px: float, where: str = "Right") -> str:
    return QFontMetrics(with_font).elidedText(text, Qt.TextElideMode[f"Elide{where}"], int(width_px))


def label(text: str = "", is_muted: bool = False, wraps: bool = False) -> QLabel:
    """One that never takes its text for markup."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("muted", is_muted)
    made.setWordWrap(wraps)
    return made


def tip(text: str) -> str:
    """Plain text as a tooltip that wraps. Qt would otherwise guess whether it is markup."""
    return "".join(f"<p>{html.escape(line)}</p>" for line in text.splitlines())
