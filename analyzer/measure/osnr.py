"""OSNR from SNR: the signal's power over the ASE of both polarizations in 12.5 GHz."""

from dataclasses import replace

from analyzer.report import Report
from analyzer.units import to_db

REFERENCE_BANDWIDTH_HZ = 12.5e9


def osnr_above_snr_db(polarizations: int, symbol_rate_hz: float) -> float:
    """OSNR minus the SNR that its ASE leaves after a matched filter."""
    return to_db(polarizations * symbol_rate_hz / (2 * REFERENCE_BANDWIDTH_HZ))


def with_osnr(report: Report, additive_snr_db: float) -> Report:
    """The transceivers' noise is in the SNR too, so without a calibration the OSNR is a lower bound."""
    report = replace(report, additive_snr_db=additive_snr_db)
    if report.symbol_rate_hz is None or report.polarizations is None:
        return report
    osnr_db = additive_snr_db + osnr_above_snr_db(report.polarizations, report.symbol_rate_hz)
    return replace(report, osnr_db=osnr_db, osnr_basis="lower_bound", osnr_low_db=osnr_db)
