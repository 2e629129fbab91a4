"""`constel gui`: the live window, which is also what a bare `constel` opens."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from analyzer.cli.live import Bench, Channels, Osa, bench_option, note
from analyzer.cli.options import Variable, plain_errors, usage_errors, with_analysis_options
from analyzer.errors import ConstelError, InputError
from analyzer.gui.display import has_display, qt_problem


def default_command() -> list[str]:
    """What `constel` does without arguments."""
    problem = qt_problem() if has_display() else "there is no display"
    if problem is None:
        return ["gui"]
    note(f"{problem}; showing the simulated bench in the terminal (see constel --help)")
    return ["monitor", "sim"]


@with_analysis_options
def gui(
    options: dict[str, Any],
    source: Annotated[
        str | None, typer.Argument(help="sim (the default), sim:PRESET, a VISA address, a file or a folder.")
    ] = None,
    screenshot: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Save the window after its first readings, and exit.")
    ] = None,
    osa: Osa = None,
    attenuator: Annotated[str | None, bench_option("The attenuator's VISA address, for calibrating.")] = None,
    bench: Bench = None,
    channels: Channels = None,
    variable: Variable = None,
) -> None:
    """Open the live window."""
    from analyzer.gui.messages import Source
    from analyzer.monitor.bench_file import BenchFile

    with usage_errors():
        if screenshot and (screenshot.suffix.lower() != ".png" or not screenshot.parent.is_dir()):
            raise InputError("--screenshot needs a name ending in .png, in a folder that exists")
    with plain_errors():
        described = BenchFile.load(bench).with_channels(channels)
        addresses = {"scope": source or (None if bench else "sim"), "osa": osa, "attenuator": attenuator}
        for role, address in addresses.items():
            if address:
                getattr(described, role)["address"] = address
        if not has_display():
            if screenshot is None:
                raise ConstelError("there is no display: use `constel monitor`, or --screenshot")
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
        if problem := qt_problem():
            raise ConstelError(problem)

        from analyzer.gui.application import run

        run(Source(described), {**options, "variable": variable}, screenshot)
