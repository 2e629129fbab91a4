"""What every instrument must do: the simulated ones, each driver on its emulator, and real ones.

For real ones, set CONSTEL_BENCH to a bench file, or CONSTEL_SCOPE, CONSTEL_OSA or CONSTEL_ATTENUATOR to an
address, and run with `-k hardware`.
"""

import os
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from analyzer.errors import InputError, InstrumentError
from analyzer.instruments import Attenuator, InstrumentSetup, Scope, SpectrumAnalyzer, connect
from analyzer.monitor.bench_file import BenchFile
from sim_backend.emulators.faults import OTHER_QUIRKS

EMULATED_SCOPES = ["tek70000", "tek70000+vxi11", "mso6", "mso6+vxi11", "infiniium"]


def kinds(*emulated):
    return ["sim", *emulated, *(f"{each}+other-quirks" for each in emulated), "hardware"]


@pytest.fixture
def setup_of(request, make_rack):
    def setup(role):
        kind = request.node.callspec.params[role]
        if kind == "sim":
            return InstrumentSetup("sim:symbol_count=1024")
        if kind == "hardware":
            path = os.environ.get("CONSTEL_BENCH")
            found = BenchFile.load(path and Path(path)).setup(role, os.environ.get(f"CONSTEL_{role.upper()}"))
            return found or pytest.skip(f"no real {role}: set CONSTEL_BENCH or CONSTEL_{role.upper()}")
        model = kind.split("+")[0] if role == "scope" else "tek70000"
        rack = make_rack(model, OTHER_QUIRKS if "other-quirks" in kind else None)
        options = {"settle_s": 0.001} if role == "attenuator" else {}
        return InstrumentSetup(rack.addresses["scope_vxi11" if "vxi11" in kind else role], options)

    return setup


@pytest.mark.parametrize("scope", kinds(*EMULATED_SCOPES))
def test_a_scope_gives_a_new_capture_each_time_until_it_is_closed(scope, setup_of):
    with closing(connect("scope", setup_of("scope"))) as instrument:
        assert isinstance(instrument, Scope)
        assert instrument.identity.count(",") == 3
        captures = [instrument.acquire() for _ in range(3)]
    for capture in captures:
        assert capture.samples.shape == captures[0].samples.shape
        assert capture.samples.shape[1] >= 1000
        assert 1e6 < capture.sample_rate_hz < 1e12
        assert capture.metadata["instrument"] == instrument.identity
        assert 1e-5 < np.abs(capture.samples).max() < 50, "not volts"
    rails = [rail.tobytes() for each in captures for rail in (*each.samples.real, *each.samples.imag)]
    assert len(set(rails)) == len(rails), "a channel came twice"
    instrument.close()
    with pytest.raises(InstrumentError, match="closed"):
        instrument.acquire()


@pytest.mark.parametrize("osa", kinds("aq6370"))
def test_an_osa_gives_a_new_trace_each_time_in_nm_and_mw(osa, setup_of):
    setup = setup_of("osa")
    with closing(connect("osa", setup)) as instrument:
        assert isinstance(instrument, SpectrumAnalyzer)
        first, second = instrument.sweep(), instrument.sweep()
    assert 600 <= first.wavelength_nm[0] < first.wavelength_nm[-1] <= 1700
    assert 0.01 <= first.resolution_nm <= 2
    assert first.power_mw.min() >= 0
    assert 1e-9 < first.power_mw.max() < 1e3
    assert not np.array_equal(first.power_mw, second.power_mw)
    with closing(connect("osa", setup)) as again:  # it has let go of the instrument
        assert again.identity == instrument.identity


@pytest.mark.parametrize("attenuator", kinds("n7761a"))
def test_an_attenuator_steps_refuses_what_it_cannot_do_and_is_put_back(attenuator, setup_of):
    setup = setup_of("attenuator")
    with closing(connect("attenuator", setup)) as instrument:
        assert isinstance(instrument, Attenuator)
        found_db = instrument.attenuation_db()
        instrument.set_attenuation_db(found_db + 1.5)
        with pytest.raises(InputError, match="goes from"):
            instrument.set_attenuation_db(1000)
        assert instrument.attenuation_db() == pytest.approx(found_db + 1.5, abs=0.02)
    with closing(connect("attenuator", setup)) as again:
        assert again.attenuation_db() == pytest.approx(found_db, abs=0.02)
