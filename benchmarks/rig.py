"""The emulators in a process of their own, as real instruments take none of the monitor's time."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.tagged import Tagged, noise
from sim_backend.bench import Bench, simulated_capture
from sim_backend.emulators.faults import Faults
from sim_backend.emulators.rack import Rack
from sim_backend.link import Link


def _serve(pipe: Connection, link: Link, scope: str, faults: Faults | None, is_noise: bool) -> None:
    source = Tagged(noise if is_noise else simulated_capture, pool=1 if is_noise else 8)
    with Rack(Bench(link, source=source), scope, faults=faults) as rack:
        for _ in range(8):
            rack.scope.run()
            rack.scope.stop()
        pipe.send(rack.addresses)
        while (request := pipe.recv()) is not None:
            vars(rack.scope).update(request)
            pipe.send((source.count, dict(rack.scope.faults.counts)))


class Rig:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self.addresses: dict[str, str] = pipe.recv()

    def ask(self, **scope_attributes: Any) -> tuple[int, dict[str, int]]:
        """Set these, and give the number of the last acquisition and the faults so far."""
        self._pipe.send(scope_attributes)
        return self._pipe.recv()


@contextmanager
def rig(
    link: Link, scope: str = "tek70000", faults: Faults | None = None, is_noise: bool = False
) -> Iterator[Rig]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, link, scope, faults, is_noise), daemon=True)
    process.start()
    theirs.close()
    try:
        yield Rig(ours)
    finally:
        ours.send(None)
        process.join()
