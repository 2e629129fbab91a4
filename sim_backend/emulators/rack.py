"""An emulated scope, spectrum analyzer and attenuator, on one bench and on loopback ports."""

from contextlib import ExitStack, closing
from typing import Self

from analyzer.errors import InputError
from sim_backend.bench import Bench
from sim_backend.emulators.attenuator import Attenuator
from sim_backend.emulators.faults import Faults, Quirks
from sim_backend.emulators.infiniium import Infiniium
from sim_backend.emulators.scope import ScopeDevice
from sim_backend.emulators.tektronix import Tektronix70000, TektronixMso6
from sim_backend.emulators.wires import RawSocket, Vxi11
from sim_backend.emulators.yokogawa import Aq6370

SCOPES: dict[str, type[ScopeDevice]] = {
    "tek70000": Tektronix70000,
    "mso6": TektronixMso6,
    "infiniium": Infiniium,
}


class Rack:
    """``addresses`` has ``scope``, ``osa`` and ``attenuator``, and for a Tektronix ``scope_vxi11``.

    ``faults`` are the scope's. The ports count up from ``first_port``; with 0 they are any free ones.
    """

    def __init__(
        self,
        bench: Bench,
        scope: str = "tek70000",
        quirks: Quirks | None = None,
        faults: Faults | None = None,
        first_port: int = 0,
    ) -> None:
        self.bench = bench
        self.scope = SCOPES[scope](bench, quirks, faults)
        self.osa, self.attenuator = Aq6370(bench, quirks), Attenuator(bench, quirks)
        self.addresses: dict[str, str] = {}
        devices = {"scope": self.scope, "osa": self.osa, "attenuator": self.attenuator}
        if isinstance(self.scope, Tektronix70000):
            devices["scope_vxi11"] = self.scope
        with ExitStack() as stack:
            for index, (name, device) in enumerate(devices.items()):
                wire, port = Vxi11 if name == "scope_vxi11" else RawSocket, first_port and first_port + index
                try:
                    self.addresses[name] = stack.enter_context(closing(wire(device, port))).address
                except OSError as error:
                    raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
            self._servers = stack.pop_all()

    def close(self) -> None:
        self._servers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
