"""What the commands share: the analysis options, and errors as one line with the right exit status."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from analyzer.errors import ConstelError, InputError
from analyzer.monitor.readings import words
from analyzer.units import parse_hz


def rate(text: str) -> float:
    """A parser for any option that takes a rate or frequency."""
    with usage_errors():
        return parse_hz(text)


def _delays(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in text.split(","))
    except ValueError:
        raise typer.BadParameter(
            f"cannot read {text!r}: write it like 1.5, or 1.5,-0.8 for X and Y"
        ) from None


def _option(kind: Any, flag: str, text: str, **more: Any) -> Any:
    option = typer.Option(flag, help=text, rich_help_panel="Analysis (all that is left out is found)", **more)
    return Annotated[kind, option]


_HZ = {"parser": rate, "metavar": "RATE"}
_ANALYSIS_OPTIONS = {
    "sample_rate_hz": _option(
        float | None, "--sample-rate", "Such as 80e9 or 80G; overrides the file's.", **_HZ
    ),
    "symbol_rate_hz": _option(float | None, "--symbol-rate", "Such as 32e9 or '32 GBd'.", **_HZ),
    "frequency_offset_hz": _option(
        float | None, "--frequency-offset", "Of the carrier, such as -1.2G.", **_HZ
    ),
    "cd_ps_nm": _option(float | None, "--cd", "Chromatic dispersion in ps/nm.", metavar="PS_NM"),
    "polarizations": _option(int | None, "--polarizations", "Of the signal: 1 or 2.", metavar="N"),
    "format": _option(str | None, "--format", "Such as QPSK or 16QAM.", metavar="NAME"),
    "constellation": _option(
        str | None, "--constellation", "Your own points, in the place of a format.", metavar="FILE[:NAME]"
    ),
    "symbols": _option(bool, "--symbols", "The input holds one recovered symbol a sample."),
    "iq_correction": _option(bool, "--iq-correction/--no-iq-correction", "Correct the receiver's IQ faults."),
    "skew_ps": _option(Any, "--skew", "Receiver's Q delay after I, in ps.", parser=_delays, metavar="X[,Y]"),
    "wavelength_nm": _option(float | None, "--wavelength", "In nm, for dispersion (1550).", metavar="NM"),
    "calibration": _option(Path | None, "--calibration", "From `constel calibrate`.", metavar="FILE"),
    "profile": _option(Path | None, "--profile", "The receiver's, from `constel profile`.", metavar="FILE"),
    "model": _option(str | None, "--model", "Whose own answer fills format and OSNR.", metavar="NAME|FILE"),
    "reference": _option(
        str | None, "--reference", "What was sent, to count errors against.", metavar="FILE[:NAME]|prbs15"
    ),
    "bit_mapping": _option(
        str | None,
        "--bit-mapping",
        "Points in label order, or a table of bits,i,q (Gray).",
        metavar="FILE[:NAME]",
    ),
}
_DEFAULTS = {"symbols": False, "iq_correction": True}

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]
Variable = Annotated[
    str | None,
    typer.Option(
        metavar="NAME[:COLUMN]",
        help="Which variable, column (from 1) or channel; several in the order XI,XQ,YI,YQ.",
    ),
]


def with_analysis_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the analysis options in the place of a command's ``options: dict[str, Any]`` parameter.

    It receives those that the user gave, checked, as keywords for `analyzer.Analyzer`.
    """

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        from analyzer.cli.head_start import head_start
        from analyzer.settings import check_settings

        values = {name: arguments.pop(name) for name in _ANALYSIS_OPTIONS}
        options = {name: value for name, value in values.items() if value is not _DEFAULTS.get(name)}
        with usage_errors():
            check_settings(options)
            if "bit_mapping" in options and "reference" not in options:
                raise InputError("--bit-mapping needs --reference")
        if "reference" in options:
            _check_reference(options["reference"], options.get("bit_mapping"))
        with head_start():
            command(**arguments, options=options)

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [each.replace(kind=keyword) for name, each in own.items() if name != "options"]
    parameters += [
        inspect.Parameter(name, keyword, default=_DEFAULTS.get(name), annotation=annotation)
        for name, annotation in _ANALYSIS_OPTIONS.items()
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def _check_reference(reference: str, bit_mapping: str | None) -> None:
    """Once and before the work, not for every capture."""
    from analyzer.counting.reference import load_reference, prbs_name

    with usage_errors():
        prbs_name(reference)
    with plain_errors():
        load_reference(reference, bit_mapping)


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def say(text: str, err: bool = False, colour: str | None = None) -> None:
    """Print above a progress bar, spelling out what the stream cannot encode, as in a pipe on Windows."""
    stream = sys.stderr if err else sys.stdout
    encoding = getattr(stream, "encoding", None) or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    if colour:
        typer.secho(text, err=err, fg=colour)
    else:
        print(text, file=stream, flush=True)


def print_error(message: object) -> None:
    say(f"error: {printable(str(message))}", err=True)


@contextmanager
def usage_errors() -> Iterator[None]:
    """An `InputError` in here is wrong usage: one line, and exit status 2."""
    try:
        yield
    except InputError as error:
        print_error(error)
        raise typer.Exit(2) from None


@contextmanager
def plain_errors() -> Iterator[None]:
    """A `ConstelError` or file error in here is one line, and exit status 1. It also decorates."""
    try:
        yield
    except BrokenPipeError:  # as after `| head`, which typer ends quietly
        raise
    except (ConstelError, OSError) as error:
        print_error(words(error))
        raise typer.Exit(1) from None
