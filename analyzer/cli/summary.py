"""A report in words. All of it is plain text: print it with no markup."""

import math

from analyzer.cli.options import printable
from analyzer.report import Report
from analyzer.units import format_hz

_ESTIMATORS = {"cnn": "CNN", "dnn": "DNN"}


def osnr_text(report: Report) -> str | None:
    """Such as ``>= 24.6 dB`` for a lower bound, or ``24.6 dB (24.4 to 24.8)`` with a calibration."""
    if report.osnr_db is None:
        return None
    if report.osnr_basis == "lower_bound":
        return f">= {report.osnr_db:.1f} dB"
    low_db, high_db = report.osnr_low_db, report.osnr_high_db
    if low_db is None:
        return f"{report.osnr_db:.1f} dB"
    interval = f"to {high_db:.1f}" if high_db is not None and math.isfinite(high_db) else "or more"
    return f"{report.osnr_db:.1f} dB ({low_db:.1f} {interval})"


def signal_text(report: Report) -> str:
    """Such as ``DP-16QAM 32 GBd``."""
    name = f"{'DP-' if report.polarizations == 2 else ''}{report.format}"
    return f"{name} {format_hz(report.symbol_rate_hz, 'Bd')}" if report.symbol_rate_hz else name


def status_text(report: Report) -> str:
    stage = f" ({report.failed_stage})" if report.failed_stage else ""
    return f"{report.status.replace('_', ' ')}{stage}: {report.reason}"


def summary_line(report: Report) -> str:
    """The main readings on one line, without the source."""
    parts = [
        signal_text(report) if report.status == "ok" else status_text(report),
        _shown("SNR {:.1f} dB", report.snr_db),
        _shown("EVM {:.1f} %", report.evm_percent),
        _shown("OSNR {}", osnr_text(report)),
        _shown("OSA {:.1f} dB", report.osa_osnr_db),
        *(f"warning: {warning}" for warning in report.warnings),
    ]
    return printable("  ".join(filter(None, parts)))


def summary_block(report: Report) -> str:
    """The source, then a line for each reading that was measured."""
    basis = {
        "lower_bound": "in 12.5 GHz; uncalibrated, so the transceivers' own noise is in it",
        "calibrated": "in 12.5 GHz; calibrated, with its 95 % interval",
        "model": "the model's own answer",
    }.get(report.osnr_basis or "")
    rate_hz, offset_hz = report.symbol_rate_hz, report.frequency_offset_hz
    rows = [
        ("Status", None if report.status == "ok" else status_text(report)),
        (
            "Format",
            report.format
            and report.format + (_shown(" (confidence {:.2f})", report.format_confidence) or ""),
        ),
        ("Polarizations", _shown("{}", report.polarizations)),
        ("Symbol rate", None if rate_hz is None else format_hz(rate_hz, "Bd")),
        ("OSNR", osnr_text(report) and f"{osnr_text(report)}, {basis}"),
        ("OSA's OSNR", _shown("{:.1f} dB", report.osa_osnr_db)),
        ("SNR", _shown("{:.1f} dB", report.snr_db)),
        ("Estimators", _estimates(report)),
        ("EVM", _shown("{:.2f} % rms", report.evm_percent)),
        ("BER", report.ber_basis and _shown(f"{{:.1e}} ({report.ber_basis})", report.ber)),
        ("Q", _shown("{:.1f} dB", report.q_db)),
        ("GMI", _shown("{:.2f} bits", report.gmi_bits)),
        ("Carrier offset", None if offset_hz is None else format_hz(offset_hz, digits=4)),
        ("Dispersion", None if report.cd_ps_nm is None else f"{round(report.cd_ps_nm)} ps/nm"),
        ("Receiver", _iq_faults(report.receiver)),
        ("Transmitter", _iq_faults(report.transmitter)),
        ("Symbols", _shown("{}", report.symbol_count)),
        *(("Warning", warning) for warning in report.warnings),
    ]
    lines = [report.source, *(f"  {label:<16}{text}" for label, text in rows if text)]
    return "\n".join(printable(line) for line in lines if line)


def _shown(template: str, value: object) -> str | None:
    return None if value is None else template.format(value)


def _estimates(report: Report) -> str:
    parts = []
    for name, estimate in report.estimates.items():
        readings = [estimate.get("format"), _shown("{:.1f} dB", estimate.get("snr_db"))]
        if any(readings):
            parts.append(" ".join(filter(None, [_ESTIMATORS.get(name, name), *readings])))
    return ", ".join(parts)


def _iq_faults(faults: dict[str, list[float | None]] | None) -> str:
    parts = []
    for key, label, unit in (
        ("skew_ps", "skew", "ps"),
        ("quadrature_deg", "quadrature", "deg"),
        ("gain_imbalance_db", "gain", "dB"),
    ):
        values = (faults or {}).get(key) or []
        if any(value is not None for value in values):
            parts.append(f"{label} {' / '.join(_shown('{:+.2f}', value) or '?' for value in values)} {unit}")
    return ", ".join(parts)
