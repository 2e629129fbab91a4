from contextlib import ExitStack, closing

import pytest

from analyzer.instruments import InstrumentSetup, connect
from benchmarks.tagged import Tagged
from sim_backend.bench import Bench
from sim_backend.emulators.faults import Faults
from sim_backend.emulators.rack import Rack
from sim_backend.link import Link


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_rack(stack):
    """Emulators whose captures are numbered noise; ``rack.source.last`` is what the scope last saw."""

    def make(scope="tek70000", quirks=None):
        source = Tagged()
        bench = Bench(Link(symbol_count=1024), source=source)
        rack = stack.enter_context(Rack(bench, scope, quirks, Faults(late_s=0.7, restart_s=0.1)))
        rack.source, rack.osa.sweep_s = source, 0.01
        return rack

    return make


@pytest.fixture
def rack(make_rack):
    return make_rack()


@pytest.fixture
def open_instrument(stack):
    def open_(rack, name, **options):
        role = name.removesuffix("_vxi11")
        if role == "attenuator":
            options.setdefault("settle_s", 0.001)
        return stack.enter_context(closing(connect(role, InstrumentSetup(rack.addresses[name], options))))

    return open_
