"""Networks that learnt OSNR directly: the papers' and a lab's own. Each holds only for the signals on its card."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from analyzer.inference import Network
from analyzer.measure.calibration import Conditions
from analyzer.paper_views import PAPER_BINS, PAPER_GREY_SIZE, paper_histogram, scope_pictures, shrunk
from analyzer.render import HISTOGRAM_BINS
from analyzer.report import Report
from analyzer.units import format_hz

if TYPE_CHECKING:
    from analyzer.analysis import Analysis

_VIEW_SHAPES = {
    "paper_picture": (PAPER_GREY_SIZE, PAPER_GREY_SIZE),
    "paper_histogram": (PAPER_BINS,),
    "histogram": (HISTOGRAM_BINS,),
}
_MOST_PICTURES = 8
_SNR_MARGIN_DB = 0.5
_OSNR_MARGIN_DB = 1.0


class _Outside(Exception):
    """The model does not hold for this capture."""


@dataclass(frozen=True)
class _Signal:
    """What a model was trained on. ``snr_db`` is the range of the default estimator's readings there."""

    conditions: Conditions
    osnr_db: list[float]
    snr_db: list[float]


class OsnrModel:
    """Its answer has the basis ``model``. Outside its signals it gives no OSNR, and a warning says why."""

    def __init__(self, network: Network, name: str) -> None:
        card = network.card
        self._network, self._name, self._view, self._symbols = (
            network,
            name,
            card["view"],
            int(card["symbols"]),
        )
        self._signals = [
            _Signal(Conditions(**each["conditions"]), _span(each["osnr_db"]), _span(each["snr_db"]))
            for each in card["signals"]
        ]
        if not all(0 < signal.conditions.symbol_rate_hz < np.inf for signal in self._signals):
            raise ValueError("a symbol rate that would match any")
        is_picture = self._view == "paper_picture"
        outputs = network.output("logits" if is_picture else "osnr_db", np.ones(_VIEW_SHAPES[self._view]))
        low_db, high_db = self._signals[0].osnr_db
        if self._symbols < 1 or len(outputs) != len(self._signals) + is_picture * round(high_db - low_db + 1):
            raise ValueError("the outputs are not those of the card")

    def apply(self, analysis: Analysis) -> Report:
        report = replace(analysis.report, osnr_db=None, osnr_basis=None, osnr_low_db=None, osnr_high_db=None)
        if report.status != "ok":
            return report
        try:
            osnr_db, confidence = self._answer(analysis, self._signal_number(analysis.report))
        except _Outside as outside:
            return replace(report, warnings=[*report.warnings, f"{self._name} gives no OSNR: {outside}"])
        warnings, bound_db = list(report.warnings), analysis.report.osnr_db
        if self._view != "histogram" and bound_db is not None and osnr_db < bound_db - _OSNR_MARGIN_DB:
            warnings.append(
                f"{self._name} reads low: the OSNR is at least {bound_db:.1f} dB, and this signal has faults "
                "that the paper's link had not"
            )
        return replace(
            report, osnr_db=osnr_db, osnr_basis="model", format_confidence=confidence, warnings=warnings
        )

    def _signal_number(self, report: Report) -> int:
        if not (report.format and report.polarizations and report.symbol_rate_hz):
            raise _Outside("the symbol rate is not known, so give --symbol-rate")
        found = Conditions(
            report.format, report.polarizations, report.symbol_rate_hz, cd_ps_nm=report.cd_ps_nm
        )
        differences = [signal.conditions.difference(found) for signal in self._signals]
        if None not in differences:
            alike = [
                at
                for at, each in enumerate(self._signals)
                if signal_name(each.conditions) == signal_name(found)
            ]
            known = ", ".join(signal_name(signal.conditions) for signal in self._signals)
            raise _Outside(
                f"it holds for {differences[alike[0]]}"
                if alike
                else f"it holds for {known}; not for {signal_name(found)}"
            )
        if (report.symbol_count or 0) < self._symbols:
            raise _Outside(f"it needs {self._symbols} symbols, and this capture has {report.symbol_count}")
        return differences.index(None)

    def _answer(self, analysis: Analysis, number: int) -> tuple[float, float | None]:
        """The OSNR, and the confidence in the format."""
        report, signal, symbols = analysis.report, self._signals[number], analysis.symbols
        assert symbols is not None and analysis.histogram is not None and report.additive_snr_db is not None
        (low_db, high_db), (least_db, most_db) = signal.osnr_db, signal.snr_db
        learnt = f"it learnt OSNRs of {low_db:.3g} to {high_db:.3g} dB, and this signal is"
        # A network answers within its range whatever it is shown, so only the default can tell that it is outside.
        if not least_db - _SNR_MARGIN_DB <= report.additive_snr_db <= most_db + _SNR_MARGIN_DB:
            raise _Outside(
                f"{learnt} {'noisier' if report.additive_snr_db < least_db else 'cleaner'} than those"
            )
        if self._view == "paper_picture":
            pictures = scope_pictures(symbols, self._symbols, _MOST_PICTURES)
            logits = np.mean([self._network.output("logits", shrunk(each)) for each in pictures], axis=0)
            formats, steps = softmax(logits[: len(self._signals)]), logits[len(self._signals) :]
            if formats.argmax() != number:
                raise _Outside(
                    f"it takes this {report.format} for {self._signals[formats.argmax()].conditions.format}"
                )
            return low_db + int(steps.argmax()), float(formats[number])
        view = paper_histogram(symbols) if self._view == "paper_histogram" else analysis.histogram
        osnr_db = float(self._network.output("osnr_db", view, symbols.size)[number])
        if not low_db - _OSNR_MARGIN_DB <= osnr_db <= high_db + _OSNR_MARGIN_DB:
            raise _Outside(f"{learnt} beyond those")
        return osnr_db, report.format_confidence


def signal_name(conditions: Conditions) -> str:
    """Such as ``DP-16QAM at 32 GBd``."""
    prefix = "DP-" if conditions.polarizations == 2 else ""
    return f"{prefix}{conditions.format} at {format_hz(conditions.symbol_rate_hz, 'Bd', 4)}"


def _span(ends: list[float]) -> list[float]:
    low, high = map(float, ends)
    if not -np.inf < low <= high < np.inf:
        raise ValueError("not a range")
    return [low, high]
