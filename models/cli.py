"""`constel train` and `constel study`."""

import json
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from analyzer.cli.options import Variable, plain_errors, printable, say, usage_errors, with_analysis_options
from analyzer.errors import InputError

STUDIES = {"paper-cnn": "cnn", "ibpso-dnn": "ibpso"}  # and the module of each

_Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


@plain_errors()
@with_analysis_options
def train(
    options: dict[str, Any],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="PATH", help="With captures, an .onnx file; without, a folder."
        ),
    ],
    captures: Annotated[
        list[Path] | None,
        typer.Argument(help="Tables with the columns file and osnr_db, or recordings with OSA readings."),
    ] = None,
    variable: Variable = None,
    links: Annotated[
        int, typer.Option(min=400, help="Without captures, how many links to simulate.")
    ] = 36000,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Passes over the data: 24 for the CNN, or as the captures need.")
    ] = None,
    seed: _Seed = 0,
    cache: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep simulated data here, to resume.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace networks that are there.")] = False,
) -> None:
    """Fine-tune on your own captures; without any, train the CNN and the DNN on simulated links."""
    _require("torch", "onnx")
    if captures:
        with usage_errors():
            if options.keys() & {"calibration", "model"}:
                raise InputError("--calibration and --model do not go with training")
            _check_model_file(output, overwrite)
        _fine_tune(captures, output, options, variable, epochs, seed)
        return
    with usage_errors():
        if options or variable or output.suffix.lower() == ".onnx":
            raise InputError("fine-tuning needs captures: give a table of them, or a recording")
    if not overwrite and any(output.glob("[cd]nn.*")):
        raise InputError(f"{output} already holds networks: choose another folder, or add --overwrite")
    output.mkdir(parents=True, exist_ok=True)
    from models.training.trainer import train_all

    with tempfile.TemporaryDirectory() as scratch:
        cards = train_all(output, cache or Path(scratch), links, epochs or 24, seed)
    typer.echo(json.dumps({name: card["held_out"] for name, card in cards.items()}, indent=2))


@plain_errors()
def study(
    name: Annotated[str, typer.Argument(metavar="NAME", help=" or ".join(STUDIES))],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="For tables, plots and the model; study-NAME."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Every step on very little data, as a check.")
    ] = False,
    seed: _Seed = 0,
    cache: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="For simulated data; by default within the output.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Processes that simulate; all cores."),
    ] = None,
) -> None:
    """Reproduce a paper's studies. Run it again to resume."""
    with usage_errors():
        if name not in STUDIES:
            raise InputError(f"unknown study {name!r}: choose from {', '.join(STUDIES)}")
    _require("torch", "onnx", "sklearn")
    from threadpoolctl import threadpool_limits

    from models.studies.workspace import Workspace

    folder = output or Path(f"study-{name}{'-quick' * quick}{f'-seed{seed}' if seed else ''}")
    work = Workspace(name, folder, cache or folder / "cache", seed, quick, workers or (1 if quick else None))
    try:
        module = import_module(f"models.studies.{STUDIES[name]}")
        with threadpool_limits(1):  # so that times compare, and results do not depend on the cores
            module.run(work)
    except KeyboardInterrupt:
        say("interrupted; the same command goes on from here", err=True)
        raise typer.Exit(130) from None
    if quick:
        say("A quick study shows that every step runs. Its figures are not those of the full one.")
    say(printable(f"Tables, plots and the model are in {folder}; begin with results.md"))


def _require(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise InputError('this needs more packages: pip install "constellation-analyzer[train]"')


def _check_model_file(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() != ".onnx" or path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--output needs a name that ends in .onnx, in a folder that exists, not {path}")
    for each in (path, path.with_suffix(".json")):
        if each.exists() and not overwrite:
            raise InputError(f"{each} is there already: choose another name, or add --overwrite")


def _fine_tune(
    captures: list[Path],
    path: Path,
    options: dict[str, Any],
    variable: str | None,
    epochs: int | None,
    seed: int,
) -> None:
    from models.training.labelled import read_signals

    signals = read_signals(captures, options, variable, lambda text: say(printable(text), err=True))
    from models.training.fine_tuning import fine_tune

    labels = {"before": "Before (the lower bound)", "after": "After", "calibration": "A calibration instead"}
    for name, figures in fine_tune(signals, path, epochs, seed)["held_out"].items():
        say(f"{name}: OSNR error on held-out captures ({figures['captures']})")
        for key, label in labels.items():
            say(
                "  {:<26}{mean_error_db:.2f} dB mean, {largest_error_db:.2f} dB largest".format(
                    label, **figures[key]
                )
            )
        if figures["after"]["mean_error_db"] >= figures["before"]["mean_error_db"]:
            say("  Training did not help: the default is as good on this signal.")
    say(printable(f"Saved {path} and its card, {path.with_suffix('.json')}. Use it with --model {path}"))
