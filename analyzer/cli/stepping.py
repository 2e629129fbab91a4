"""Stepping a live bench through OSNRs, for `constel calibrate` and `constel waterfall`."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from analyzer.cli.live import bench_option, note
from analyzer.errors import InputError

if TYPE_CHECKING:
    from rich.progress import Progress

    from analyzer.instruments import InstrumentSetup
    from analyzer.monitor.bench_file import BenchFile
    from analyzer.monitor.calibrating import Calibrator

Scope = Annotated[str | None, bench_option("The scope's VISA address, or sim.")]
Attenuator = Annotated[str | None, bench_option("Without one, you are asked to set each step.")]
Attenuations = Annotated[
    str | None, bench_option("In dB; or steps of 2 dB up from where it stands.", "0,3,6")
]
Shots = Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Captures at each, live.")]


@dataclass(frozen=True)
class LiveBench:
    scope: InstrumentSetup
    osa: InstrumentSetup | None
    attenuator: InstrumentSetup | None
    levels_db: list[float] | None


def live_bench(
    described: BenchFile,
    scope: str | None,
    osa: str | None,
    attenuator: str | None,
    attenuations: str | None,
    has_files: bool,
) -> LiveBench | None:
    """The bench that the options name, or ``None`` where saved captures take its place."""
    setups = (
        described.setup("scope", scope),
        described.setup("osa", osa),
        described.setup("attenuator", attenuator),
    )
    if any(setups) if has_files else setups[0] is None:
        raise InputError("give either saved captures, or a live bench with --scope or --bench")
    if attenuations and setups[2] is None:
        raise InputError("--attenuations needs --attenuator")
    levels_db = _levels_db(attenuations) if attenuations else None
    return LiveBench(setups[0], setups[1], setups[2], levels_db) if setups[0] else None


def progress_bar() -> Progress:
    """Shown on a terminal only."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    console = Console(stderr=True, soft_wrap=True)
    return Progress(
        BarColumn(), MofNCompleteColumn(), console=console, transient=True, disable=not console.is_terminal
    )


def step_bench(
    calibrator: Calibrator, progress: Progress, bench: LiveBench, steps: int, shots: int
) -> str | None:
    """Measure each step, and give the spectrum analyzer's identity."""
    from analyzer.instruments import connect
    from analyzer.monitor.calibrating import STEP_DB, Unusable, osa_osnr_db

    def ask(question: str, **more: Any) -> Any:
        progress.stop()
        answer = typer.prompt(question, err=True, show_default=False, **more)
        progress.start()
        return answer

    levels_db = bench.levels_db
    with ExitStack() as stack:
        scope = stack.enter_context(closing(connect("scope", bench.scope)))
        osa = bench.osa and stack.enter_context(closing(connect("osa", bench.osa)))
        attenuator = bench.attenuator and stack.enter_context(
            closing(connect("attenuator", bench.attenuator))
        )
        if attenuator:
            # Only upwards, so that nothing gets more light than the user has given it.
            found_db = attenuator.attenuation_db()
            levels_db = levels_db or [found_db + STEP_DB * step for step in range(steps)]
            steps = len(levels_db)
        for step in progress.track(range(steps)):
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
            note(text)
        return osa.identity if osa else None


def _levels_db(text: str) -> list[float]:
    try:
        levels_db = [float(each.lower().replace("db", "")) for each in text.split(",")]
    except ValueError:
        levels_db = []
    if len(set(levels_db)) < 3 or not all(map(math.isfinite, levels_db)):
        raise InputError(f"cannot read {text!r} as three or more attenuations: write it like 0,3,6,9")
    return levels_db
