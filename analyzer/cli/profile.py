"""`constel profile`: save the coherent receiver's faults."""

import json
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from analyzer.cli.live import Bench, Channels
from analyzer.cli.options import Variable, plain_errors, say, with_analysis_options
from analyzer.errors import InputError


@with_analysis_options
@plain_errors()
def profile(
    options: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A new bench file.")],
    source: Annotated[str | None, typer.Argument(help="A capture's file, a scope's address, or sim.")] = None,
    back_to_back: Annotated[
        bool, typer.Option("--back-to-back", help="There is no fibre, so XY skew and gain are saved too.")
    ] = False,
    bench: Bench = None,
    channels: Channels = None,
    variable: Variable = None,
) -> None:
    """Measure the coherent receiver's gain, quadrature and skew, and save them as its profile."""
    import analyzer
    from analyzer.measure.profiling import measure_profile
    from analyzer.monitor.bench_file import FORMAT_VERSION, BenchFile
    from analyzer.monitor.sources import open_source
    from analyzer.profile import ReceiverProfile

    if output.exists():
        raise InputError(f"{output} exists: choose another name")
    setup = BenchFile.load(bench).with_channels(channels).setup("scope", source)
    if setup is None:
        raise InputError("name a capture's file or a scope, or give a bench file that has one")
    with closing(open_source(setup, variable)) as scope:
        capture = scope.acquire()
    inspector = analyzer.Analyzer(**options)
    applied = ReceiverProfile.applied_to(capture) or inspector.profile
    found = asdict(measure_profile(inspector.inspect(capture), applied, back_to_back))
    table = [f"{key} = {json.dumps(value)}" for key, value in found.items() if value is not None]
    with output.open("x", encoding="utf-8") as file:
        file.write("\n".join([f"version = {FORMAT_VERSION}", "", "[receiver]", *table, ""]))
    for line in (*table, f"Saved in {output}"):
        say(line)
