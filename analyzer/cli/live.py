"""What the commands that hold instruments share: their options, and ending in good order."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from analyzer.cli.options import printable, say


def bench_option(text: str, metavar: str = "ADDRESS") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Bench")


Bench = Annotated[Path | None, bench_option("The bench's TOML file; options override it.", "FILE")]
Osa = Annotated[str | None, bench_option("The spectrum analyzer's VISA address, or sim.")]
Channels = Annotated[str | None, bench_option("The scope's channels for XI,XQ,YI,YQ or I,Q.", "CH1,CH2")]


def note(text: str) -> None:
    say(printable(text), err=True)


@contextmanager
def interruptible() -> Iterator[None]:
    """Being told to end, or losing the terminal, acts as Ctrl-C does, so that set-ups are restored."""
    before = {}
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        with suppress(AttributeError, ValueError):  # not on this system, or not the main thread
            number = getattr(signal, name)
            if signal.getsignal(number) == signal.SIG_DFL:  # nohup has asked for it to be ignored
                before[number] = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
