"""A waterfall as rows of plain values, as CSV files, and in words."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from analyzer.cli.summary import ber_text, signal_text
from analyzer.counting.theory import q_db
from analyzer.report import Report
from analyzer.saving import BOM, csv_line, save_text
from analyzer.waterfall.curve import Waterfall

FORMAT_VERSION = 1
POINT_COLUMNS = (
    "osnr_db", "osnr_basis", "ber", "ber_basis", "ber_low", "ber_high", "bit_errors", "bits", "q_db", "gmi_bits",
    "ngmi", "snr_db", "theory_ber", "theory_q_db", "theory_ngmi", "penalty_db", "captures", "source", "left_out",
)  # fmt: skip

Row = dict[str, Any]


def title(waterfall: Waterfall) -> str:
    basis = "counted" if waterfall.is_counted else "estimated from the SNR"
    return f"{signal_text(waterfall.points[0].reports[0])}, BER {basis}"


def point_rows(waterfall: Waterfall) -> list[Row]:
    rows = []
    for index, point in enumerate(waterfall.points):
        ber, first = point.mean("ber"), point.reports[0]
        row = dict.fromkeys(POINT_COLUMNS) | dict(
            zip(("ber_low", "ber_high"), point.interval or (), strict=False)
        )
        row |= {name: getattr(point, name) for name in ("osnr_db", "osnr_basis", "bit_errors", "bits")}
        row |= {name: point.mean(name) for name in ("gmi_bits", "ngmi", "snr_db")}
        row |= {f"theory_{name}": value for name, value in waterfall.ideal.at(point.osnr_db).items()}
        row |= {"ber": ber, "ber_basis": first.ber_basis, "q_db": q_db(ber), "source": first.source}
        rows.append(row | {"penalty_db": waterfall.penalty_db(index), "captures": len(point.reports)})
    return rows


def as_json(waterfall: Waterfall) -> Row:
    conditions = waterfall.ideal.conditions
    return {
        **{name: getattr(conditions, name) for name in ("format", "polarizations", "symbol_rate_hz")},
        "required": [asdict(each) for each in waterfall.requirements],
        "points": point_rows(waterfall),
        "left_out": _left_out_rows(waterfall),
        "warnings": waterfall.warnings,
        "format_version": FORMAT_VERSION,
    }


def save_tables(waterfall: Waterfall, points_path: Path, required_path: Path) -> None:
    required = [asdict(each) for each in waterfall.requirements]
    for path, rows in (
        (points_path, point_rows(waterfall) + _left_out_rows(waterfall)),
        (required_path, required),
    ):
        lines = (csv_line(map(row.get, rows[0])) for row in rows)
        save_text(path, BOM + csv_line(rows[0]) + "".join(lines))


def summary(waterfall: Waterfall) -> list[str]:
    lines = [
        title(waterfall),
        f"  {'OSNR (dB)':>9}  {'BER':>9}  {'Errors':>8}  {'Q (dB)':>6}  {'NGMI':>5}  Penalty (dB)",
    ]
    for row in point_rows(waterfall):
        osnr = f"{'>= ' if row['osnr_basis'] == 'lower_bound' else ''}{row['osnr_db']:.2f}"
        ber = ber_text(Report(**{name: row[name] for name in ("ber", "ber_basis", "ber_high", "bit_errors")}))
        lines.append(
            f"  {osnr:>9}  {str(ber).removesuffix(' (estimated)'):>9}  {_number(row['bit_errors'], 0):>8}  "
            f"{_number(row['q_db'], 1):>6}  {row['ngmi']:5.3f}  {_number(row['penalty_db'], 2):>12}"
        )
    lines.append("Required OSNR")
    for each in waterfall.requirements:
        theory = f"theory {_number(each.theory_osnr_db, 2)} dB"
        found = (
            f"unknown ({theory}): {each.reason}"
            if each.reason
            else f"{each.required_osnr_db:.2f} dB ({theory}), penalty {each.penalty_db:.2f} dB"
        )
        lines.append(f"  {each.name:<8} BER {each.ber:.2e}  {found}")
    return lines + [f"Warning: {each}" for each in waterfall.warnings]


def _left_out_rows(waterfall: Waterfall) -> list[Row]:
    return [
        {"osnr_db": each.osnr_db, "source": each.source, "left_out": each.reason}
        for each in waterfall.left_out
    ]


def _number(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"
