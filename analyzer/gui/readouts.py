"""The large numbers."""

import math
from dataclasses import dataclass, replace

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from analyzer.cli.summary import ber_text, signal_name
from analyzer.gui import theme
from analyzer.gui.condition import Trust, age_text
from analyzer.gui.messages import Frame, Measured, Options
from analyzer.gui.quantities import FORMAT_DEFINITION, QUANTITIES, Quantity
from analyzer.report import Report

NOTHING = "\N{EM DASH}"
_USUAL = {"osnr_db": "\N{GREATER-THAN OR EQUAL TO} 00.0", "frequency_offset_hz": "000.0", "cd_ps_nm": "0000"}
_BIT_FIGURES = ("ber", "q_db", "gmi_bits")
_ROWS = (
    (("format",), 10),
    (("osnr_db",), 13),
    (("osa_osnr_db",), 9),
    (("snr_db", "evm_percent"), 9),
    (("ber", "q_db"), 8),
    (("symbol_rate_hz", "gmi_bits"), 8),
    (("frequency_offset_hz", "cd_ps_nm"), 8),
)


@dataclass(frozen=True)
class Readout:
    """``compared`` is the difference from the reference, or its value; ``reason`` is why there is no value."""

    value: str = NOTHING
    unit: str = ""
    note: str = ""
    truth: str = ""
    compared: str = ""
    reason: str = ""
    trust: Trust = Trust.OLD
    is_alarm: bool = False


class Tile(QWidget):
    """The type is sized for ``usual``, so that it does not jump as digits come and go."""

    def __init__(self, title: str, definition: str, usual: str) -> None:
        super().__init__()
        self._usual = usual
        self.title, self._definition, self.readout = title, definition, Readout()
        self.setToolTip(theme.tip(definition))
        self.setAccessibleName(title)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(120, 56)

    def show_readout(self, readout: Readout) -> None:
        if readout != self.readout:
            self.readout = readout
            self.setToolTip(
                theme.tip(f"{self._definition}\n{readout.reason or readout.note}")
            )  # the note may not fit
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        readout, painter = self.readout, QPainter(self)
        is_old = readout.trust is Trust.OLD
        painter.fillRect(self.rect(), QColor("#4a1a18" if readout.is_alarm else theme.PANEL))
        box = QRectF(self.rect()).adjusted(9, 4, -8, -4)
        small = theme.font(self, min(max(self.window().height() / 70, 11), 15))
        line = QFontMetricsF(small).height()
        painter.setFont(small)
        muted = theme.FADED if is_old else theme.MUTED
        top, bottom = Qt.AlignmentFlag.AlignTop, Qt.AlignmentFlag.AlignBottom
        self._pair(painter, box, top, self.title, theme.MUTED, readout.compared, theme.REFERENCE)
        self._pair(painter, box, bottom, readout.note, muted, readout.truth, theme.TRUTH)

        box.adjust(0, line, 0, -line)
        unit_font = theme.font(self, 1.15 * small.pixelSize())
        unit_px = QFontMetricsF(unit_font).horizontalAdvance(f" {readout.unit}") if readout.unit else 0
        large = theme.font(self, 0.9 * box.height(), is_bold=True)
        needed_px = max(map(QFontMetricsF(large).horizontalAdvance, (readout.value, self._usual)))
        large = theme.font(
            self, large.pixelSize() * min((box.width() - unit_px) / needed_px, 1), is_bold=True
        )
        large.setBold(readout.value != NOTHING)
        large.setStrikeOut(is_old and readout.value != NOTHING)
        metrics = QFontMetricsF(large)
        baseline = round(box.center().y() + metrics.capHeight() / 2)
        colour = {Trust.CURRENT: theme.TEXT, Trust.HELD: theme.MUTED, Trust.OLD: theme.FADED}[readout.trust]
        painter.setPen(QColor(theme.FADED if readout.value == NOTHING else colour))
        painter.setFont(large)
        painter.drawText(round(box.left()), baseline, readout.value)
        painter.setPen(QColor(muted))
        painter.setFont(unit_font)
        painter.drawText(
            round(box.left() + metrics.horizontalAdvance(readout.value)), baseline, f" {readout.unit}"
        )

    def _pair(
        self,
        painter: QPainter,
        box: QRectF,
        edge: Qt.AlignmentFlag,
        left: str,
        ink: str,
        right: str,
        right_ink: str,
    ) -> None:
        painter.setPen(QColor(theme.FADED if self.readout.trust is Trust.OLD else right_ink))
        painter.drawText(box, edge | Qt.AlignmentFlag.AlignRight, right)
        room_px = box.width() - (painter.fontMetrics().horizontalAdvance(right) + 6 if right else 0)
        painter.setPen(QColor(ink))
        painter.drawText(box, edge, theme.elided(left, painter.font(), room_px))


class Readouts(QWidget):
    """``tiles`` are by the report's keys."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles = {"format": Tile("Format", FORMAT_DEFINITION, "DP-16QAM")}
        self.tiles |= {
            key: Tile(each.title, each.definition, _USUAL.get(key, "00.0"))
            for key, each in QUANTITIES.items()
        }
        layout = QGridLayout(self)
        layout.setContentsMargins(4, 2, 0, 0)
        layout.setSpacing(4)
        for row, (keys, stretch) in enumerate(_ROWS):
            layout.setRowStretch(row, stretch)
            for column, key in enumerate(keys):
                layout.addWidget(self.tiles[key], row, column, 1, 2 // len(keys))

    def sizeHint(self) -> QSize:
        return QSize(284, 560)

    def show_frame(self, frame: Frame, trust: Trust, options: Options) -> None:
        measured = frame.measured
        for key, tile in self.tiles.items():
            if measured is None:
                tile.show_readout(Readout())
                continue
            if key == "format":
                readout = _format(measured, frame.reference)
            else:
                readout = _number(QUANTITIES[key], measured, frame.reference)
            if key in options and readout.value != NOTHING:
                readout = replace(readout, note=f"given, {readout.note}" if readout.note else "given")
            is_alarm = key in measured.reading.alarms and trust is not Trust.OLD
            tile.show_readout(replace(readout, trust=trust, is_alarm=is_alarm))


def _format(measured: Measured, reference: Report | None) -> Readout:
    report, link = measured.reading.report, measured.truth
    truth = ""
    if link:
        truth = (
            f"true {signal_name(link['format'], link['polarizations'])}" if link["is_lit"] else "true: dark"
        )
    compared = f"ref {signal_name(reference.format, reference.polarizations)}" if reference else ""
    if report.format is None:
        return Readout(note=report.status.replace("_", " "), truth=truth, compared=compared)
    confidence = report.format_confidence
    # Rounded down: no network is entitled to 100 %.
    note = "" if confidence is None else f"{min(math.floor(1000 * confidence), 999) / 10:.1f} % confidence"
    return Readout(signal_name(report.format, report.polarizations), "", note, truth, compared)


def _number(quantity: Quantity, measured: Measured, reference: Report | None) -> Readout:
    reading, link = measured.reading, measured.truth
    report, truth = reading.report, ""
    if quantity.key == "symbol_rate_hz" and (report.symbol_rate_hz or math.inf) < 1e8:
        quantity = replace(quantity, unit="MBd", scale=1e6)
    if link and link["is_lit"] and quantity.truth and link[quantity.truth] is not None:
        truth = f"true {quantity.text(link[quantity.truth])}"
    value = report[quantity.key]
    if value is None:
        if quantity.key == "osa_osnr_db":
            return Readout(note=reading.osa_reason or "no spectrum analyzer")
        if quantity.key == "osnr_db" and report.status == "ok" and report.symbol_rate_hz is None:
            return Readout(note="needs the symbol rate: see Overrides")
        reason = report.unmeasured.get(quantity.key)
        return Readout(note="" if truth else "not measured", truth=truth, reason=reason or "")
    text, note, compared = quantity.text(value), "", ""
    if reference and (old := reference[quantity.key]) is not None:
        is_bound = quantity.key == "osnr_db" and "lower_bound" in (report.osnr_basis, reference.osnr_basis)
        if is_bound:  # the difference of two bounds says nothing
            sign = "\N{GREATER-THAN OR EQUAL TO} " if reference.osnr_basis == "lower_bound" else ""
            compared = f"ref {sign}{quantity.text(old)}"
        else:
            compared = f"\N{GREEK CAPITAL LETTER DELTA}{quantity.text(value - old, '+')}"
    if quantity.key == "osnr_db":
        text, note = _osnr(report, text)
    elif quantity.key == "osa_osnr_db" and reading.osa_age_s is not None:
        note = f"swept {age_text(math.ceil(reading.osa_age_s))} before the capture"
    elif quantity.key in _BIT_FIGURES:
        note = report.ber_basis or ""
    if quantity.key == "ber":
        text = _ber(report)
        note = "no errors; 95 %" if report.bit_errors == 0 else note
        compared = f"ref {_ber(reference)}" if reference and reference.ber is not None else ""
    return Readout(text, quantity.unit, note, truth, compared)


def _ber(report: Report) -> str:
    """A bound where no error was counted, as on the command line."""
    return (ber_text(report) or NOTHING).partition(" (")[0].replace("-", "\N{MINUS SIGN}")


def _osnr(report: Report, text: str) -> tuple[str, str]:
    if report.osnr_basis == "lower_bound":
        return f"\N{GREATER-THAN OR EQUAL TO} {text}", "lower bound"
    if report.osnr_low_db is None or report.osnr_high_db is None:
        return text, "the model's own answer"
    return text, f"95 %: {report.osnr_low_db:.2f} to {report.osnr_high_db:.2f}"
