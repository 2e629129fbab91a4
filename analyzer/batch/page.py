"""One HTML page that needs no other file: trends, constellations, every reading, settings and versions."""

import base64
import math
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from html import escape
from importlib.metadata import version

import numpy as np

from analyzer.batch.job import Job, Outcome, Plan, Row, row_key, row_label, row_report, tally
from analyzer.cli.options import printable
from analyzer.cli.summary import osnr_text, signal_text, status_text, summary_line

MAX_PICTURES = 12
MAX_TABLE_ROWS = 5000

_PACKAGES = ("constellation-analyzer", "numpy", "scipy", "numba", "onnxruntime")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.6em; border-bottom: 1px solid #d5dae1 }
img { max-width: 100% }
figure { display: inline-block; vertical-align: top; margin: 0 12px 14px 0; width: 266px }
figcaption { font-size: 13px; overflow-wrap: anywhere }
figcaption span { display: inline-block; margin-right: .6em }
table { border-collapse: collapse; font-size: 13px }
th, td { text-align: left; vertical-align: top; padding: 3px 14px 3px 0; border-bottom: 1px solid #e8ebef }
td:first-child, td.number { white-space: nowrap }
tr.bad td { color: #a3261b }
"""


def pictures_for(
    rows: Sequence[Row], jobs: Sequence[Job], drawn: Mapping[int, Outcome]
) -> list[tuple[int, Outcome]]:
    """The lowest SNR, the first unrecognized, and an even spread.

    Those that are not ``drawn`` already, by their row's `id`, are analyzed again.
    """
    good = [at for at, row in enumerate(rows) if row["snr_db"] is not None]
    chosen = {min(good, key=lambda at: rows[at]["snr_db"])} if good else set()
    chosen.update([at for at, row in enumerate(rows) if row["status"] == "unknown_format"][:1])
    others = [at for at in good if at not in chosen]
    spread = np.linspace(0, len(others) - 1, min(MAX_PICTURES - len(chosen), len(others)))
    chosen.update(others[round(place)] for place in spread)
    pictures = [(at, drawn[id(rows[at])]) for at in chosen if id(rows[at]) in drawn]
    chosen.difference_update(at for at, _ in pictures)
    for job in jobs:
        places = {row_key(rows[at]): at for at in chosen if rows[at]["input_id"] == job.input_id}
        if places:
            outcomes = replace(job, done=frozenset(), only=frozenset(places), draws=math.inf).outcomes()
            pictures += [(places[row_key(each.row)], each) for each in outcomes if each.picture]
    return sorted(pictures, key=lambda each: each[0])


def render_page(
    rows: Sequence[Row], pictures: Sequence[tuple[int, Outcome]], plan: Plan, paths: Iterable[str]
) -> str:
    settings = {
        "inputs": ", ".join(paths),
        **plan.options,
        "variable": plan.variable,
        "block": plan.block_samples,
    }
    versions = {name: version(name) for name in _PACKAGES} | {"Python": platform.python_version()}
    trends, made = _trends(rows), datetime.now().astimezone()
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>Constellation report</title><style>{_STYLE}</style></head><body>
<h1>Constellation report</h1>
<p>{len(rows)} rows: {_text(tally(rows))}. Made {made:%Y-%m-%d %H:%M %Z}.</p>
{trends}
<h2>Constellations</h2>
{"".join(_figure(at, outcome) for at, outcome in pictures) or "<p>None was recovered.</p>"}
<h2>Readings</h2>
{_readings(rows)}
<h2>Settings</h2>
<p>All that is not listed was found blindly, for each capture by itself.</p>
{_table((name, _setting(value)) for name, value in settings.items() if value is not None)}
<h2>Versions</h2>
{_table(versions.items())}
</body></html>
"""


def _trends(rows: Sequence[Row]) -> str:
    if len(rows) < 2:
        return ""
    from analyzer.batch.chart import trends_png  # matplotlib takes longer to load than a capture to analyze

    png = trends_png(rows)
    return f"<h2>Trends</h2>{_image(png, 'Trends of the readings')}" if png else ""


def _text(value: object) -> str:
    return escape(printable(str(value)))


def _setting(value: object) -> object:
    return f"{value:.10g}" if isinstance(value, float) else value


def _table(pairs: Iterable[tuple[str, object]]) -> str:
    lines = (f"<tr><th>{_text(name)}</th><td>{_text(value)}</td></tr>" for name, value in pairs)
    return f"<table>{''.join(lines)}</table>"


def _image(png: bytes, description: str) -> str:
    return f'<img alt="{_text(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'


def _figure(at: int, outcome: Outcome) -> str:
    label = f"{at + 1}. {row_label(outcome.row)}"
    parts = summary_line(row_report(outcome.row)).split("  ")
    caption = f"<b>{_text(label)}</b><br>{' '.join(f'<span>{_text(part)}</span>' for part in parts)}"
    return f"<figure>{_image(outcome.picture or b'', label)}<figcaption>{caption}</figcaption></figure>"


def _readings(rows: Sequence[Row]) -> str:
    """Past the limit, rows that need attention come before the rest."""
    by_need = sorted(range(len(rows)), key=lambda at: rows[at]["status"] == "ok" and not rows[at]["warnings"])
    headings = ("Row", "Capture", "Signal", "OSNR", "SNR (dB)", "EVM (%)", "Remarks")
    lines = [f"<tr>{''.join(f'<th>{heading}</th>' for heading in headings)}</tr>"]
    for at in sorted(by_need[:MAX_TABLE_ROWS]):
        report = row_report(rows[at])
        is_ok = report.status == "ok"
        readings = [signal_text(report) if is_ok else "", osnr_text(report) or ""]
        readings += ["" if value is None else f"{value:.2f}" for value in (report.snr_db, report.evm_percent)]
        remarks = "; ".join([*([] if is_ok else [status_text(report)]), *report.warnings])
        cells = "".join(f'<td class="number">{_text(reading)}</td>' for reading in readings)
        lines.append(
            f'<tr class="{"ok" if is_ok else "bad"}"><td>{at + 1}</td><td>{_text(row_label(rows[at]))}</td>'
            f"{cells}<td>{_text(remarks)}</td></tr>"
        )
    note = f"<p>{MAX_TABLE_ROWS} of {len(rows)} rows are listed; --output keeps them all.</p>"
    return f"{note if len(rows) > MAX_TABLE_ROWS else ''}<table>{''.join(lines)}</table>"
