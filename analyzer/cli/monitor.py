"""`constel monitor`: live readings in the terminal."""

import json
import re
import time
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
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
from analyzer.cli.summary import summary_line
from analyzer.errors import InputError, InstrumentError

if TYPE_CHECKING:
    from analyzer.monitor.engine import Monitor
    from analyzer.monitor.readings import Event, Reading

FIRST_READING_S = 20.0
BUDGET = "2GB"


class Keep(StrEnum):
    all = "all"
    alarms = "alarms"
    none = "none"


def _option(panel: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, rich_help_panel=panel, **more)


_alarms, _recording, _remote = (partial(_option, each) for each in ("Alarms", "Recording", "Remote control"))
_LIMIT = "NAME=VALUE"


@with_analysis_options
def monitor(
    options: dict[str, Any],
    source: Annotated[
        str | None,
        typer.Argument(help="sim, sim:PRESET, a scope's VISA address, or a file or folder to replay."),
    ] = None,
    osa: Osa = None,
    bench: Bench = None,
    channels: Channels = None,
    count: Annotated[int | None, typer.Option(min=1, metavar="N", help="End after N readings.")] = None,
    as_json: Json = False,
    variable: Variable = None,
    least: Annotated[list[str] | None, _alarms("--min", metavar=_LIMIT, help="Such as osnr_db=18.")] = None,
    most: Annotated[
        list[str] | None, _alarms("--max", metavar=_LIMIT, help="Such as evm_percent=12.")
    ] = None,
    expect: Annotated[str | None, _alarms(metavar="FORMAT", help="Any other format is an alarm.")] = None,
    record: Annotated[
        Path | None, _recording(metavar="FOLDER", help="Keep readings and captures here.")
    ] = None,
    keep: Annotated[Keep | None, _recording(help="Which captures to keep; all by default.")] = None,
    budget: Annotated[
        str | None, _recording(metavar="SIZE", help=f"Its room on the disk ({BUDGET}).")
    ] = None,
    serve: Annotated[bool, _remote("--serve", help="Answer SCPI queries, on 127.0.0.1:5025.")] = False,
    listen: Annotated[str | None, _remote(metavar="[HOST:]PORT", help="Serve there instead.")] = None,
) -> None:
    """Show a reading for each capture from a scope, until Ctrl-C."""
    from analyzer.instruments import connect
    from analyzer.monitor import remote
    from analyzer.monitor.as_recorded import AsRecorded
    from analyzer.monitor.bench_file import BenchFile
    from analyzer.monitor.engine import Monitor
    from analyzer.monitor.limits import Limits
    from analyzer.monitor.recorder import Recorder
    from analyzer.monitor.sources import open_source
    from analyzer.replay import Recorded, Replay

    with plain_errors():
        described = BenchFile.load(bench).with_channels(channels)
        if bench and not source and "address" not in described.scope:
            raise InputError(f"{bench}: [scope] has no address: add one, or give it as SOURCE")
    with usage_errors():
        limits = Limits.from_table(_limits_table(described.limits, least or [], most or [], expect))
        budget_bytes, (host, port) = (
            _size_bytes(budget or BUDGET),
            _host_and_port(listen or str(remote.DEFAULT_PORT)),
        )
        scope_setup = described.setup("scope", source or (None if bench else "sim"))
        osa_setup = described.setup("osa", osa)
        if (keep or budget) and not record:
            raise InputError("--keep and --budget need --record FOLDER")
    assert scope_setup
    if described.calibration:
        options.setdefault("calibration", Path(described.calibration))

    with plain_errors(), interruptible(), ExitStack() as stack:
        scope = stack.enter_context(closing(open_source(scope_setup, variable)))
        recorded = scope.recorded if isinstance(scope, Replay) else Recorded()
        if isinstance(scope, Replay) and not osa:  # the bench's OSA sees today's light
            osa_setup = None
        with usage_errors():
            if "osa_osnr_db" in limits.ranges and not (osa_setup or recorded.osa):
                raise InputError("a limit on osa_osnr_db needs --osa")
        spectrum = stack.enter_context(closing(connect("osa", osa_setup))) if osa_setup else None
        inspector, recorder = AsRecorded(recorded, options, note), None
        if record:
            about = {
                "source": scope_setup.address,
                "scope": scope.identity,
                "osa": spectrum and spectrum.identity,
            }
            recorder = stack.enter_context(
                Recorder(record, keep.value if keep else "all", budget_bytes, about, inspector.options)
            )
        live = Monitor(scope, inspector, osa=spectrum, limits=limits, recorder=recorder, count=count)
        stack.enter_context(live).subscribe(partial(_show, as_json, isinstance(scope, Replay)))
        if serve or listen:
            note(f"serving on {stack.enter_context(closing(remote.serve(live, host, port))).address}")
        if not as_json:
            note(f"monitoring {scope.identity}; Ctrl-C ends")
        with suppress(KeyboardInterrupt):
            _watch(live, gives_up=count is not None)
    if live.unusable:
        raise typer.Exit(1)


def _watch(live: Monitor, gives_up: bool) -> None:
    """A script that waits for a count must not wait for ever on a bench that has never worked."""
    deadline = time.monotonic() + FIRST_READING_S
    live.run()
    while not live.wait(0.2):  # on Windows, Ctrl-C does not end an unlimited wait
        if gives_up and live.latest is None and live.gap and time.monotonic() > deadline:
            raise InstrumentError(f"no reading in {FIRST_READING_S:g} s: {live.gap}")


def _show(as_json: bool, names_source: bool, item: Reading | Event) -> None:
    from analyzer.monitor.readings import Event

    clock = item.time.astimezone().strftime("%H:%M:%S")
    if isinstance(item, Event):
        colour = {"alarm": "red", "gap": "red", "resumed": "green", "cleared": "green"}.get(
            item.kind, "yellow"
        )
        say(f"{clock} {item.kind}: {printable(item.message)}", err=True, colour=colour)
    elif as_json:
        say(json.dumps(item.to_dict()))
    else:
        source = f"{printable(item.report.source or '')}  " if names_source else ""
        alarm = f"  ALARM: {', '.join(item.alarms)}" if item.alarms else ""
        line = f"{clock} {item.number:>5}  {source}{summary_line(item.report)}{alarm}"
        say(line, colour="red" if alarm else None)


def _limits_table(
    table: dict[str, Any], least: list[str], most: list[str], expect: str | None
) -> dict[str, Any]:
    table = {**table, **({"format": expect} if expect else {})}
    for end, texts in (("min", least), ("max", most)):
        for text in texts:
            name, _, value = (part.strip() for part in text.partition("="))
            try:
                table[name] = {**table.get(name, {}), end: value if name.endswith("_hz") else float(value)}
            except ValueError, TypeError:
                raise InputError(f"cannot read --{end} {text!r}: write it like osnr_db=18") from None
    return table


def _size_bytes(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([KMGT])(I?)B?", text.strip().upper())
    if not found:
        raise InputError(f"cannot read {text!r} as a size: write it like 500MB or 2GB")
    return float(found[1]) * (1024 if found[3] else 1000) ** " KMGT".index(found[2])


def _host_and_port(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:([\w.-]*):)?(\d{1,5})", text.strip())
    if not found or int(found[2]) > 65535:
        raise InputError(f"cannot read {text!r} as a place to listen: write it like 5025 or 192.0.2.7:5025")
    return found[1] or "127.0.0.1", int(found[2])
