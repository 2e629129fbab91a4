"""`constel info`: what a waveform or OSA file holds."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from analyzer.cli.options import Json, plain_errors, printable, say
from analyzer.units import format_hz


@plain_errors()
def info(
    path: Annotated[Path, typer.Argument(help="A waveform or OSA file.")], as_json: Json = False
) -> None:
    """Show what a waveform or OSA file holds."""
    from analyzer.files.describe import describe

    description = describe(path)
    if as_json:
        say(json.dumps(description, allow_nan=False))
        return
    lines = _trace_lines(description) if "traces" in description else _waveform_lines(description)
    say("\n  ".join(map(printable, [str(path), *lines])))


def _trace_lines(description: dict[str, Any]) -> list[str]:
    lines = []
    for trace in description["traces"]:
        name = f"Trace {trace['name']}" if trace["name"] else "Trace"
        resolution = f", resolution {trace['resolution_nm']:g} nm" if trace["resolution_nm"] else ""
        osnr = (
            f"no OSNR: {trace['reason']}" if trace["osnr_db"] is None else f"OSNR {trace['osnr_db']:.1f} dB"
        )
        lines += [
            f"{name}: {trace['points']} points, {trace['start_nm']:g} to {trace['stop_nm']:g} nm{resolution}",
            f"  peak at {trace['peak_nm']:.3f} nm; {osnr}",
        ]
    return lines


def _waveform_lines(description: dict[str, Any]) -> list[str]:
    rate_hz = description["sample_rate_hz"]
    rows = [
        ("Instrument", description["instrument"]),
        (
            "Sample rate",
            format_hz(rate_hz, "S/s", 8) if rate_hz else f"unknown: {description['rate_reason']}",
        ),
        ("Frames", description["frames"]),
        *((channel["name"], _channel_text(channel)) for channel in description["channels"]),
        ("One capture with", ", ".join(description["same_capture"])),
    ]
    width = max(len(label) for label, text in rows if text) + 2
    return [f"{label:<{width}}{text}" for label, text in rows if text]


def _channel_text(channel: dict[str, Any]) -> str:
    low, high = channel["min"], channel["max"]
    parts = [f"{channel['samples']} {'complex ' if channel['complex'] else ''}samples"]
    if channel["complex"] and low is not None:
        parts.append(f"I {low[0]:.4g} to {high[0]:.4g}, Q {low[1]:.4g} to {high[1]:.4g}")
    elif low is not None:
        parts.append(f"{low:.4g} to {high:.4g}")
    return ", ".join(parts + ([channel["unusable"]] if channel["unusable"] else []))
