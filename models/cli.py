"""`constel train`."""

import json
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from analyzer.cli.options import plain_errors
from analyzer.errors import InputError


@plain_errors()
def train(
    output: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the networks and their cards go.")],
    links: Annotated[int, typer.Option(min=400, help="How many links to simulate.")] = 64000,
    epochs: Annotated[int, typer.Option(min=1, help="Passes of the CNN over the data.")] = 24,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    cache: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the data here, to resume.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace networks that are there.")] = False,
) -> None:
    """Train the CNN and the DNN on simulated links."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError('training needs more packages: pip install "constellation-analyzer[train]"')
    if not overwrite and any(output.glob("[cd]nn.*")):
        raise InputError(f"{output} already holds networks: choose another folder, or add --overwrite")
    from models.training.trainer import train_all

    with tempfile.TemporaryDirectory() as scratch:
        cards = train_all(output, cache or Path(scratch), links, epochs, seed)
    typer.echo(json.dumps({name: card["held_out"] for name, card in cards.items()}, indent=2))
