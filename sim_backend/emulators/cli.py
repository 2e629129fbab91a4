"""`constel emulate`: instruments to try a script or a bench file on."""

import json
import time
from contextlib import suppress
from typing import Annotated

import typer

from analyzer.cli.live import interruptible, note
from analyzer.cli.options import Json, plain_errors, usage_errors
from analyzer.errors import InputError


def emulate(
    link: Annotated[
        str, typer.Option(metavar="PRESET,NAME=VALUE", help="Such as 400zr,osnr_db=30.")
    ] = "default",
    scope: Annotated[str, typer.Option(metavar="MODEL", help="tek70000, mso6 or infiniium.")] = "tek70000",
    faults: Annotated[
        float, typer.Option(min=0, max=1, metavar="RATE", help="Of faults in acquisitions.")
    ] = 0.0,
    sweep_time: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Of the spectrum analyzer.")
    ] = 0.3,
    port: Annotated[
        int, typer.Option(min=0, max=65532, metavar="N", help="The first; 0 takes any free ones.")
    ] = 0,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For the signal and the faults.")] = 0,
    as_json: Json = False,
) -> None:
    """Serve a simulated scope, spectrum analyzer and attenuator over SCPI on 127.0.0.1, until Ctrl-C."""
    from sim_backend.bench import Bench, described_link
    from sim_backend.emulators.faults import Faults
    from sim_backend.emulators.rack import SCOPES, Rack

    with usage_errors():
        bench = Bench(described_link(link), seed)
        if scope not in SCOPES:
            raise InputError(f"unknown scope {scope!r}: choose from {', '.join(SCOPES)}")
    bench.capture()  # the first takes long enough to compile for a client to time out
    with (
        plain_errors(),
        interruptible(),
        Rack(bench, scope, faults=Faults(faults, seed), first_port=port) as rack,
    ):
        rack.osa.sweep_s = sweep_time
        typer.echo(json.dumps(rack.addresses))
        if not as_json:
            note(f"Try: constel monitor {rack.addresses['scope']} --osa {rack.addresses['osa']}")
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
