"""`constel waterfall`: errors against OSNR, from saved captures or an attenuator sweep."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from analyzer.cli.live import Bench, Channels, Osa, interruptible, note
from analyzer.cli.options import (
    Json,
    Variable,
    plain_errors,
    printable,
    say,
    usage_errors,
    with_analysis_options,
)
from analyzer.cli.stepping import Attenuations, Attenuator, Scope, Shots, live_bench, progress_bar, step_bench
from analyzer.errors import ConstelError, InputError

if TYPE_CHECKING:
    from analyzer.waterfall.curve import Waterfall
    from analyzer.waterfall.sweep import Sweep

_output = partial(typer.Option, rich_help_panel="Output")


@plain_errors()
@with_analysis_options
def waterfall(
    options: dict[str, Any],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH...]", help="Captures, or a table of file and osnr_db; or else --scope."
        ),
    ] = None,
    threshold: Annotated[
        list[float] | None, typer.Option(metavar="BER", help="One more BER to find the required OSNR for.")
    ] = None,
    variable: Variable = None,
    as_json: Json = False,
    output: Annotated[Path | None, _output("--output", "-o", metavar="CSV", help="Save the points.")] = None,
    plot: Annotated[Path | None, _output(metavar="PNG", help="By default, beside the points.")] = None,
    overwrite: Annotated[bool, _output("--overwrite", help="Replace an earlier waterfall's files.")] = False,
    scope: Scope = None,
    osa: Osa = None,
    attenuator: Attenuator = None,
    bench: Bench = None,
    channels: Channels = None,
    attenuations: Attenuations = None,
    steps: Annotated[int, typer.Option(min=2, max=100, metavar="N", help="How many OSNRs, live.")] = 6,
    shots: Shots = 3,
) -> None:
    """Plot BER, Q and NGMI against OSNR beside theory, and find the required OSNR and the penalty."""

    from analyzer.counting.theory import FEC_THRESHOLDS
    from analyzer.monitor.bench_file import BenchFile
    from analyzer.pipeline import Analyzer
    from analyzer.waterfall import tables
    from analyzer.waterfall.sweep import Sweep

    described = BenchFile.load(bench).with_channels(channels)
    with usage_errors():
        live = live_bench(described, scope, osa, attenuator, attenuations, bool(paths))
        if "model" in options:
            raise InputError("a model's OSNR cannot show a penalty: leave --model out")
        if not all(1e-15 <= each <= 0.2 for each in threshold or ()):
            raise InputError("--threshold takes a BER from 1e-15 to 0.2, such as 1e-3")
        plot = plot or (output and output.with_suffix(".png"))
        required = output and output.with_name(f"{output.stem}-required.csv")
        outputs = _checked_outputs(output, required, plot, overwrite)
    thresholds = FEC_THRESHOLDS | {f"{each:g}": each for each in threshold or ()}

    sweep = Sweep(Analyzer(**options).analyze, "osa" if live and live.osa else "given")
    failure: BaseException | None = None
    try:
        with interruptible(), progress_bar() as progress:
            for path, osnr_db in progress.track(_inputs(paths or [])):
                sweep.read(path, variable, osnr_db)
            if live:
                step_bench(sweep, progress, live, steps, shots)
    except (ConstelError, KeyboardInterrupt, typer.Abort) as error:
        if paths or not sweep.result()[1]:
            raise
        note("the sweep ended early; the steps before that are kept")
        failure = error

    result = _waterfall(sweep, options, thresholds, outputs)
    try:
        if output and required:
            tables.save_tables(result, output, required)
    finally:  # a sweep is costly, so neither a full disk nor a closed pipe may lose both
        say(
            json.dumps(tables.as_json(result))
            if as_json
            else "\n".join(map(printable, tables.summary(result)))
        )
    if plot:
        from analyzer.waterfall.plot import save_plot

        save_plot(result, plot)
        note(f"Saved {', '.join(map(str, outputs))}")
    if failure:
        raise failure
    if any(each.is_unreadable for each in result.left_out):
        raise typer.Exit(1)


def _inputs(paths: list[Path]) -> list[tuple[Path, float | None]]:
    """One capture makes no waterfall, so a lone text file is a table."""
    from analyzer.files.kinds import is_text
    from analyzer.monitor.calibrating import table_points

    if len(paths) == 1 and is_text(paths[0]):
        return list(table_points(paths[0]))
    return [(path, None) for path in dict.fromkeys(paths)]


def _checked_outputs(
    output: Path | None, required: Path | None, plot: Path | None, overwrite: bool
) -> list[Path]:
    """Before the work, not after it. Only a waterfall's own files are ever replaced."""
    outputs = []
    for path, suffix, mark in (
        (output, ".csv", b"\xef\xbb\xbfosnr_db,osnr_basis,"),
        (required, ".csv", b"\xef\xbb\xbfname,ber,"),
        (plot, ".png", b"\x89PNG"),
    ):
        if path is None:
            continue
        if path.suffix.lower() != suffix or path.is_dir() or not path.parent.is_dir():
            raise InputError(f"cannot write {path}: name a {suffix} file in a folder that exists")
        if path.exists():
            with path.open("rb") as file:
                is_ours = file.read(len(mark)) == mark
            if not (is_ours and overwrite):
                raise InputError(
                    f"{path} exists: choose another name{', or add --overwrite' if is_ours else ''}"
                )
        outputs.append(path)
    return outputs


def _waterfall(
    sweep: Sweep, options: dict[str, Any], thresholds: dict[str, float], outputs: list[Path]
) -> Waterfall:
    from analyzer.counting.reference import split_name
    from analyzer.waterfall.curve import Ideal, make_waterfall

    conditions, points, left_out = sweep.result()
    named = [
        split_name(options[name])[0]
        for name in ("reference", "bit_mapping", "constellation")
        if name in options
    ]
    no_captures = {path.resolve() for path in (*named, *outputs)}  # which may lie in the captures' folder
    left_out = [
        each for each in left_out if not (each.is_unreadable and Path(each.source).resolve() in no_captures)
    ]
    if conditions is None:
        cause = f" ({left_out[0].source}: {left_out[0].reason})" if left_out else ""
        raise InputError(f"no capture gave a BER{cause}")
    for each in left_out:
        note(f"{each.source} is left out: {each.reason}")
    return make_waterfall(Ideal.of(points, conditions, options), points, left_out, thresholds)
