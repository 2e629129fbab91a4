"""`constel calibrate`: tie the analyzer's OSNR to a spectrum analyzer's."""

import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

from analyzer.cli.live import Bench, Channels, Osa, interruptible, note
from analyzer.cli.options import Variable, plain_errors, printable, say, usage_errors, with_analysis_options
from analyzer.cli.stepping import Attenuations, Attenuator, Scope, Shots, live_bench, progress_bar, step_bench
from analyzer.cli.summary import calibration_lines
from analyzer.errors import InputError


@with_analysis_options
def calibrate(
    options: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save the fit.")],
    table: Annotated[
        Path | None, typer.Argument(help="A CSV file with the columns file and osnr_db; or else --scope.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="By default, beside the fit.")] = None,
    variable: Variable = None,
    scope: Scope = None,
    osa: Osa = None,
    attenuator: Attenuator = None,
    bench: Bench = None,
    channels: Channels = None,
    attenuations: Attenuations = None,
    steps: Annotated[int, typer.Option(min=3, max=100, metavar="N", help="How many OSNRs, live.")] = 6,
    shots: Shots = 5,
) -> None:
    """Fit OSNR to a spectrum analyzer's readings, from a table of captures or on the live bench."""

    import analyzer
    from analyzer.monitor.bench_file import BenchFile
    from analyzer.monitor.calibrating import Calibrator, table_points
    from analyzer.monitor.calibration_plot import save_plot

    with plain_errors():
        described = BenchFile.load(bench).with_channels(channels)
    plot = plot or output.with_name(f"{output.stem}-fit.png")
    with usage_errors():
        live = live_bench(described, scope, osa, attenuator, attenuations, table is not None)
        if options.keys() & {"calibration", "model"}:
            raise InputError("--calibration and --model do not go with making a calibration")
        _check_outputs(output, plot)

    with plain_errors(), interruptible():
        points = table_points(table) if table else []
        calibrator, reference = Calibrator(analyzer.Analyzer(**options).analyze), None
        with progress_bar() as progress:
            if live:
                reference = step_bench(calibrator, progress, live, steps, shots)
            else:
                for file, osnr_db in progress.track(points):
                    calibrator.add(osnr_db, [analyzer.read(file, variable)])
        calibration = calibrator.fit(reference)
        if output.is_file() and output.stat().st_size:
            note(f"the calibration that was in {output} is now in {shutil.copy2(output, f'{output}.bak')}")
        calibration.save(output)
        save_plot(calibration, plot)
    say("\n".join(map(printable, [*calibration_lines(calibration), f"Saved {output} and {plot}"])))


def _check_outputs(output: Path, plot: Path) -> None:
    """Before the work, not after it. Only a calibration is ever replaced by one."""
    from analyzer.measure.calibration import Calibration

    for path in (output, plot):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"cannot write {path}: name a file in a folder that exists")
    if plot.suffix.lower() != ".png" or plot.resolve() == output.resolve():
        raise InputError("--plot needs a name of its own, ending in .png")
    if output.is_file() and output.stat().st_size:
        try:
            Calibration.load(output)
        except InputError:
            raise InputError(
                f"{output} is there already, and is no calibration: choose another name"
            ) from None
