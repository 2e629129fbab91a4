"""`constel simulate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from analyzer.cli.options import plain_errors, printable, usage_errors
from analyzer.errors import InputError

FORMAT_VERSION = 1


def _text(flag: str, text: str, metavar: str) -> Any:
    return typer.Option(
        flag, help=text, metavar=metavar, rich_help_panel="Link (all that is left out is the preset's)"
    )


@plain_errors()
def simulate(
    out: Annotated[Path, typer.Argument(help="A .npz file, or a folder for numbered ones.")],
    preset: Annotated[
        str, typer.Option(help="default, ideal, cnn-paper, ibpso-qpsk, ibpso-16qam or 400zr.")
    ] = "default",
    count: Annotated[int, typer.Option(min=1, help="How many captures.")] = 1,
    seed: Annotated[int, typer.Option(min=0, help="Of the first capture; the next add one each.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
    format: Annotated[str | None, _text("--format", "Such as QPSK, 16QAM or PS-64QAM.", "NAME")] = None,
    osnr_db: Annotated[str | None, _text("--osnr", "In 12.5 GHz.", "DB")] = None,
    symbol_rate_hz: Annotated[str | None, _text("--symbol-rate", "Such as 32e9 or 32G.", "RATE")] = None,
    sample_rate_hz: Annotated[str | None, _text("--sample-rate", "Of the scope.", "RATE")] = None,
    polarizations: Annotated[str | None, _text("--polarizations", "1 or 2.", "N")] = None,
    symbol_count: Annotated[str | None, _text("--symbol-count", "A polarization.", "N")] = None,
    pulse: Annotated[str | None, _text("--pulse", "rrc, nrz or rz.", "NAME")] = None,
    cd_ps_nm: Annotated[str | None, _text("--cd", "Chromatic dispersion.", "PS_NM")] = None,
    more: Annotated[
        list[str] | None,
        _text("--set", "Any field of the link, such as dgd_ps=10 or adc_bits=none.", "FIELD=VALUE"),
    ] = None,
) -> None:
    """Write simulated captures with their truth."""
    import numpy as np
    from rich.console import Console
    from rich.progress import track

    from sim_backend.bench import typed_value
    from sim_backend.link import preset as named_link
    from sim_backend.simulate import simulate as run

    typed = {
        "format": format, "osnr_db": osnr_db, "symbol_rate_hz": symbol_rate_hz, "sample_rate_hz": sample_rate_hz,
        "polarizations": polarizations, "symbol_count": symbol_count, "pulse": pulse, "cd_ps_nm": cd_ps_nm,
    } | dict(each.partition("=")[::2] for each in more or [])  # fmt: skip
    with usage_errors():
        changes = {name: typed_value(name, text) for name, text in typed.items() if text is not None}
        link = named_link(preset).changed(**changes)
        paths = _paths(out, count)
    if not overwrite and (taken := next((path for path in paths if path.exists()), None)):
        raise InputError(f"{taken} exists: choose another name, or add --overwrite")
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    progress = track(paths, "Simulating", console=Console(stderr=True), transient=True, disable=count == 1)
    for number, path in enumerate(progress, seed):
        shot = run(link, number)
        truth = json.dumps({**asdict(link), "ase_snr_db": link.ase_snr_db, "seed": number})
        with path.open("wb") as file:
            np.savez(
                file, samples=shot.capture.samples, sample_rate_hz=link.sample_rate_hz, sent_symbols=shot.sent,
                truth=truth, format_version=FORMAT_VERSION,
            )  # fmt: skip
    typer.echo(
        printable(
            f"Wrote {out}" if len(paths) == 1 and paths[0] == out else f"Wrote {count} captures in {out}"
        )
    )


def _paths(out: Path, count: int) -> list[Path]:
    if out.suffix.lower() == ".npz":
        if count > 1:
            raise InputError("several captures need a folder, not a .npz file")
        return [out]
    if out.suffix[1:].isalpha() and not out.is_dir():
        raise InputError(f"captures are written as .npz, not {out.suffix}")
    return [out / f"capture{number:04}.npz" for number in range(count)]
