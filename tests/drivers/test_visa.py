"""Finding the right driver for an address."""

import re
import socket
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import pyvisa

from analyzer.errors import InputError, InstrumentError
from analyzer.instruments import InstrumentSetup, SetupError, connect


@pytest.mark.parametrize("form", ["TCPIP::127.0.0.1::{}::SOCKET", "TCPIP::127.0.0.1,{}::inst0::INSTR"])
def test_a_port_where_nothing_listens(form, monkeypatch):
    monkeypatch.setattr("drivers.connection.CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with pytest.raises(InstrumentError, match="check the address"):
            connect("scope", form.format(held.getsockname()[1]))


def test_a_port_that_stays_silent(monkeypatch):
    monkeypatch.setattr("drivers.connection.CONNECT_TIMEOUT_S", 0.1)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(InstrumentError, match=r"timed out waiting for the reply to \*IDN.*check the address"),
    ):
        connect("scope", f"TCPIP::127.0.0.1::{silent.getsockname()[1]}::SOCKET")


def test_a_closed_session_is_not_kept(rack):
    sessions = pyvisa.ResourceManager("@py").visalib.sessions
    before = set(sessions)
    connect("scope", rack.addresses["scope_vxi11"]).close()
    assert set(sessions) <= before


def test_an_unknown_instrument_is_named_and_left_alone(rack):
    rack.scope.identity = "ACME,Scope 1,7,1.0"
    with pytest.raises(SetupError, match="ACME,Scope 1,7,1.0, for which there is no driver"):  # noqa: RUF043
        connect("scope", rack.addresses["scope"])
    assert list(rack.scope.received) == ["*IDN?", "*ESR?"]


def test_an_instrument_of_another_kind_is_named(rack):
    with pytest.raises(SetupError, match=r"is an attenuator .* not a scope"):
        connect("scope", rack.addresses["attenuator"])


def test_a_misspelt_setting_is_refused(rack, open_instrument):
    with pytest.raises(InputError, match=r"no setting 'record_lenght'.*record_length"):
        open_instrument(rack, "scope", record_lenght=5000)


def test_the_driver_in_the_docs_plugs_in_beside_a_broken_one(make_rack, tmp_path, monkeypatch):
    docs = (Path(__file__).parents[2] / "docs" / "drivers.md").read_text(encoding="utf-8")
    (tmp_path / "acme_scope.py").write_text(re.search(r"```python\n(# acme_scope.*?)```", docs, re.DOTALL)[1])
    (info := tmp_path / "acme-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[constel.instruments]\nbad = absent:X\nacme = acme_scope:AcmeScope\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "acme_scope", raising=False)
    rack = make_rack("infiniium")
    rack.scope.identity = "ACME,AS400,7,1.0"
    before = dict(rack.scope.settings)
    with closing(connect("scope", InstrumentSetup(rack.addresses["scope"]))) as scope:
        samples = scope.acquire().samples
    np.testing.assert_allclose(samples, rack.source.last.samples[:, : samples.shape[1]], atol=1e-3)
    assert rack.scope.settings == before
    with pytest.raises(SetupError, match="the plug-in 'bad' did not load"):
        connect("scope", "nowhere")
