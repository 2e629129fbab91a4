"""A report or a calibration in words. All of it is plain text: print it with no markup."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from analyzer.cli.options import printable
from analyzer.report import Report
from analyzer.units import format_hz

if TYPE_CHECKING:
    from analyzer.measure.calibration import Calibration

_ESTIMATORS = {"cnn": "CNN", "dnn": "DNN"}
_UNITS = {"ps": "ps", "deg": "deg", "db": "dB", "hz": "Hz", "percent": "%", "bits": "bits"}
_ACRONYMS = {"ber", "dgd", "fec", "gmi", "i", "iq", "ngmi", "pdl", "q", "ser", "snr", "sop", "xy"}
_LEAST_SHOWN = 1e-15  # no link is Gaussian this far out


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


def ber_text(report: Report) -> str | None:
    """Such as ``1.2e-03``, ``< 2.3e-05`` where no error was counted, or ``1.2e-03 (estimated)``."""
    if report.ber is None:
        return None
    if report.ber_basis == "estimated":
        return f"{_small(report.ber)} (estimated)"
    return _shown("< {:.1e}", report.ber_high) if report.bit_errors == 0 else f"{report.ber:.2e}"


def signal_name(name: str | None, polarizations: int | None) -> str:
    return f"{'DP-' if polarizations == 2 else ''}{name}"


def signal_text(report: Report) -> str:
    """Such as ``DP-16QAM 32 GBd``."""
    name = signal_name(report.format, report.polarizations)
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
        _shown("BER {}", ber_text(report)),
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
        ("Entropy", _shown("{:.2f} bits", report.entropy_bits) if "PS-" in str(report.format) else None),
        ("Polarizations", _shown("{}", report.polarizations)),
        ("Symbol rate", None if rate_hz is None else format_hz(rate_hz, "Bd")),
        ("OSNR", osnr_text(report) and f"{osnr_text(report)}, {basis}"),
        ("OSA's OSNR", _shown("{:.1f} dB", report.osa_osnr_db)),
        ("SNR", _shown("{:.1f} dB", report.snr_db)),
        ("Estimators", _estimates(report)),
        (
            "EVM",
            _joined(
                _shown("{:.2f} % rms", report.evm_percent),
                _shown("{:.2f} % of peak", report.evm_peak_percent),
            ),
        ),
        *error_rows(report),
        ("Carrier offset", None if offset_hz is None else format_hz(offset_hz, digits=4)),
        ("Dispersion", None if report.cd_ps_nm is None else f"{round(report.cd_ps_nm)} ps/nm"),
        *fault_rows(report),
        ("Symbols", _shown("{}", report.symbol_count)),
        *(("Warning", warning) for warning in report.warnings),
    ]
    lines = [report.source, *(f"  {label:<16}{text}" for label, text in rows if text)]
    return "\n".join(printable(line) for line in lines if line)


def fault_rows(report: Report) -> list[tuple[str, str | None]]:
    return [
        *(("Diagnosis" if not at else "", each["text"]) for at, each in enumerate(report.diagnosis)),
        ("Receiver", _quantities(report.receiver, "+")),
        ("Transmitter", _quantities(report.transmitter)),
        ("Link", _quantities(report.link)),
        *(("Not measured" if not at else "", text) for at, text in enumerate(_unmeasured(report))),
    ]


def _shown(template: str, value: object) -> str | None:
    return None if value is None else template.format(value)


def _estimates(report: Report) -> str:
    parts = []
    for name, estimate in report.estimates.items():
        readings = [estimate.get("format"), _shown("{:.1f} dB", estimate.get("snr_db"))]
        if any(readings):
            parts.append(" ".join(filter(None, [_ESTIMATORS.get(name, name), *readings])))
    return ", ".join(parts)


def _joined(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))


def _small(ratio: float) -> str:
    return f"{ratio:.1e}" if ratio >= _LEAST_SHOWN else f"< {_LEAST_SHOWN:.0e}"


def error_rows(report: Report) -> list[tuple[str, str | None]]:
    is_counted, ber = report.ber_basis == "counted", ber_text(report)
    basis = "" if is_counted else " (estimated)"
    if report.bit_errors == 0:
        ber = f"{ber} at 95 % confidence (no errors in {report.bits} bits)"
    elif report.bit_errors:
        interval = f"95 %: {report.ber_low:.2e} to {report.ber_high:.2e}"
        ber = f"{ber} ({report.bit_errors} errors in {report.bits} bits; {interval})"
    least = ">= " if report.bit_errors == 0 else ""
    margins = _joined(
        *(_shown(f"{name} {least}{{:+.1f}} dB", each) for name, each in (report.fec_margin_db or {}).items())
    )
    information = _joined(_shown("{:.3f} bits", report.gmi_bits), _shown("NGMI {:.3f}", report.ngmi))
    ser = (
        None if report.ser is None else _small(report.ser) + basis if not is_counted else f"{report.ser:.2e}"
    )
    return [
        ("Pattern sync", report.pattern_sync if is_counted else None),  # its failure is a warning
        ("BER", ber),
        ("SER", ser if report.ser else None),
        ("Q", _shown("{:.1f} dB" + basis, report.q_db)),
        ("FEC margin", margins and margins + basis),
        ("GMI", information and information + basis),
        ("Cycle slips", _shown("{}", report.cycle_slips)),
        ("Reference SNR", _shown("{:.1f} dB", report.reference_snr_db)),
    ]


def _label(key: str) -> tuple[str, str]:
    """The words and the unit in a name such as ``xy_skew_ps``."""
    words = key.replace(".", "_").split("_")
    unit = _UNITS[words.pop()] if words[-1] in _UNITS and len(words) > 1 else ""
    return " ".join(word.upper() if word in _ACRONYMS else word for word in words), unit


def _quantities(values: Mapping[str, Any] | None, sign: str = "") -> str:
    """Those that were measured, each a number or a list by polarization."""
    parts = []
    for key, value in (values or {}).items():
        (label, unit), listed = _label(key), value if isinstance(value, list) else [value]
        if any(each is not None for each in listed):
            shown = (
                "?" if each is None else format_hz(each, digits=3) if unit == "Hz" else f"{each:{sign}.2f}"
                for each in listed
            )
            parts.append(f"{label} {' / '.join(shown)} {'' if unit == 'Hz' else unit}".rstrip())
    return ", ".join(parts)


def _unmeasured(report: Report) -> list[str]:
    labels = defaultdict(list)
    for key, reason in report.unmeasured.items():
        if reason not in report.warnings:
            labels[reason].append(_label(key)[0])
    return [f"{', '.join(names)}: {reason}" for reason, names in labels.items()]


def calibration_lines(calibration: Calibration) -> list[str]:
    conditions, floor_db = calibration.conditions, calibration.floor_snr_db
    least_db, most_db = calibration.range_db
    std_db = max(each.snr_std_db for each in calibration.observations)
    lines = [
        f"Calibrated for {conditions.format} at {format_hz(conditions.symbol_rate_hz, 'Bd')}"
        + (f" on {conditions.instrument}" if conditions.instrument else ""),
        f"  Penalty  {calibration.penalty_db:.2f} dB",
        f"  Floor    {'none seen' if floor_db is None else f'{floor_db:.1f} dB SNR'}",
    ]
    for osnr_db in (least_db, most_db):
        _, low_db, high_db = calibration.osnr_db(calibration.snr_db(osnr_db), std_db)
        interval = f"{low_db:.2f} to {high_db:.2f} dB" if high_db < math.inf else f"{low_db:.2f} dB or more"
        lines.append(f"  At an OSNR of {osnr_db:.1f} dB, a reading's 95 % interval is {interval}")
    return lines
