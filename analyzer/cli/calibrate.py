"""`constel calibrate`: tie the analyzer's OSNR to a spectrum analyzer's."""

import math
import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from analyzer.cli.live import Bench, Channels, Osa, bench_option, interruptible, note
from analyzer.cli.options import Variable, plain_errors, printable, usage_errors, with_analysis_options
from analyzer.errors import InputError
from analyzer.units import format_hz

if TYPE_CHECKING:
    from rich.progress import Progress

    from analyzer.instruments import InstrumentSetup
    from analyzer.measure.calibration import Calibration
    from analyzer.monitor.calibrating import Calibrator

STEP_DB = 2.0


@with_analysis_options
def calibrate(
    options: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save the fit.")],
    table: Annotated[
        Path | None, typer.Argument(help="A CSV file with the columns file and osnr_db; or else --scope.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="By default, beside the fit.")] = None,
    variable: Variable = None,
    scope: Annotated[str | None, bench_option("The scope's VISA address, or sim.")] = None,
    osa: Osa = None,
    attenuator: Annotated[str | None, bench_option("Without one, you are asked to set each step.")] = None,
    bench: Bench = None,
    channels: Channels = None,
    attenuations: Annotated[
        str | None, bench_option("In dB. By default, up from where it stands in steps of 2 dB.", "0,3,6")
    ] = None,
    steps: Annotated[int, typer.Option(min=3, max=100, metavar="N", help="How many OSNRs, live.")] = 6,
    shots: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Captures at each, live.")] = 5,
) -> None:
    """Fit OSNR to a spectrum analyzer's readings, from a table of captures or on the live bench."""
    from rich.console import Console
    from rich.progress import Progress

    import analyzer
    from analyzer.monitor.bench_file import BenchFile
    from analyzer.monitor.calibrating import Calibrator, table_points
    from analyzer.monitor.calibration_plot import save_plot

    with plain_errors():
        described = BenchFile.load(bench).with_channels(channels)
    plot = plot or output.with_name(f"{output.stem}-fit.png")
    with usage_errors():
        setups = (
            described.setup("scope", scope),
            described.setup("osa", osa),
            described.setup("attenuator", attenuator),
        )
        if (table is None) == (setups[0] is None) or (table and any(setups)):
            raise InputError("give either a table of captures, or a live bench with --scope or --bench")
        if attenuations and setups[2] is None:
            raise InputError("--attenuations needs --attenuator")
        if options.keys() & {"calibration", "model"}:
            raise InputError("--calibration and --model do not go with making a calibration")
        levels_db = parse_levels_db(attenuations) if attenuations else None
        _check_outputs(output, plot)

    console = Console(stderr=True)
    with plain_errors(), interruptible():
        points = table_points(table) if table else []
        calibrator, reference = Calibrator(analyzer.Analyzer(**options).analyze), None
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            if table:
                for file, osnr_db in progress.track(points, description="Analyzing"):
                    calibrator.add(osnr_db, [analyzer.read(file, variable)])
            else:
                reference = step_bench(calibrator, progress, *setups, levels_db, steps, shots)
        calibration = calibrator.fit(reference)
        if output.is_file() and output.stat().st_size:
            note(f"the calibration that was in {output} is now in {shutil.copy2(output, f'{output}.bak')}")
        calibration.save(output)
        save_plot(calibration, plot)
    typer.echo("\n".join(map(printable, [*calibration_lines(calibration), f"Saved {output} and {plot}"])))


def step_bench(
    calibrator: "Calibrator",
    progress: "Progress",
    scope_setup: "InstrumentSetup | None",
    osa_setup: "InstrumentSetup | None",
    attenuator_setup: "InstrumentSetup | None",
    levels_db: list[float] | None,
    steps: int,
    shots: int,
) -> str | None:
    """Measure each step, and give the spectrum analyzer's identity."""
    from analyzer.instruments import connect
    from analyzer.monitor.calibrating import Unusable, osa_osnr_db

    def ask(question: str, **more: Any) -> Any:
        progress.stop()
        answer = typer.prompt(question, err=True, show_default=False, **more)
        progress.start()
        return answer

    assert scope_setup
    with ExitStack() as stack:
        scope = stack.enter_context(closing(connect("scope", scope_setup)))
        osa = osa_setup and stack.enter_context(closing(connect("osa", osa_setup)))
        attenuator = attenuator_setup and stack.enter_context(
            closing(connect("attenuator", attenuator_setup))
        )
        if attenuator:
            # Only upwards, so that nothing gets more light than the user has given it.
            found_db = attenuator.attenuation_db()
            levels_db = levels_db or [found_db + STEP_DB * step for step in range(steps)]
            steps = len(levels_db)
        for step in progress.track(range(steps), description="Calibrating"):
            name = f"step {step + 1} of {steps}"
            if attenuator and levels_db:
                attenuator.set_attenuation_db(levels_db[step])
            elif osa:
                ask(f"{name}: set a new OSNR, then press Enter", default="")
            read_osnr_db: Callable[[], float] = (
                partial(osa_osnr_db, osa)
                if osa
                else partial(float, ask(f"{name}: the OSNR in dB", type=float))
            )
            try:
                points = calibrator.measure(scope, read_osnr_db, shots)
                snr_db = sum(each.snr_db for each in points) / shots
                text = f"{name}: OSNR {points[0].osnr_db:.2f} dB, SNR {snr_db:.2f} dB"
            except Unusable as error:
                text = f"{name} is left out: {error}"
            progress.console.print(
                printable(text), markup=False, highlight=False, emoji=False, soft_wrap=True
            )
        return osa.identity if osa else None


def parse_levels_db(text: str) -> list[float]:
    try:
        levels_db = [float(each.lower().replace("db", "")) for each in text.split(",")]
    except ValueError:
        levels_db = []
    if len(set(levels_db)) < 3 or not all(map(math.isfinite, levels_db)):
        raise InputError(f"cannot read {text!r} as three or more attenuations: write it like 0,3,6,9")
    return levels_db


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


def calibration_lines(calibration: "Calibration") -> list[str]:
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
