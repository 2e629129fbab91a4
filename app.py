"""The `constel` command: mounts each package's commands."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from analyzer.cli.analyze import analyze
from analyzer.cli.calibrate import calibrate
from analyzer.cli.gui import default_command, gui
from analyzer.cli.info import info
from analyzer.cli.monitor import monitor
from analyzer.cli.profile import profile
from analyzer.cli.waterfall import waterfall
from models.cli import study, train
from sim_backend.cli import simulate
from sim_backend.emulators.cli import emulate

cli = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cli.command()(gui)
cli.command()(analyze)
cli.command()(info)
cli.command()(monitor)
cli.command()(calibrate)
cli.command()(profile)
cli.command()(waterfall)
cli.command()(simulate)
cli.command()(emulate)
cli.command()(train)
cli.command()(study)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"constel {version('constellation-analyzer')}")
        raise typer.Exit


@cli.callback()
def _about(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A blind optical constellation analyzer. With no command, it opens the window on a simulated bench."""


def main() -> None:
    # Full collections find nothing among all that numba loads, and cost a fifth of a short run.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    cli(None if sys.argv[1:] else default_command(), prog_name="constel")


if __name__ == "__main__":
    main()
