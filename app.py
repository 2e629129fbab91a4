"""The `constel` command: mounts each package's commands."""

import sys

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

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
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


def main() -> None:
    cli(None if sys.argv[1:] else default_command(), prog_name="constel")


if __name__ == "__main__":
    main()
