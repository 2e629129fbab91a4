"""OSNR from SNR: the signal's power over the ASE of both polarizations in 12.5 GHz."""

from analyzer.units import to_db

REFERENCE_BANDWIDTH_HZ = 12.5e9


def osnr_above_snr_db(polarizations: int, symbol_rate_hz: float) -> float:
    """OSNR minus the SNR that its ASE leaves after a matched filter."""
    return to_db(polarizations * symbol_rate_hz / (2 * REFERENCE_BANDWIDTH_HZ))
