import json
import socket
from contextlib import ExitStack, closing

import pytest
import pyvisa

from analyzer.errors import InputError, InstrumentError
from analyzer.monitor.remote import serve

NOT_A_NUMBER = 9.91e37


@pytest.fixture
def remote(make_monitor):
    with ExitStack() as stack:

        def open_(*script):
            monitor = make_monitor(*script)
            server = stack.enter_context(closing(serve(monitor, port=0)))
            resource = pyvisa.ResourceManager("@py").open_resource(
                server.address, read_termination="\n", timeout=30000
            )
            return monitor, server, stack.enter_context(closing(resource))

        yield open_


def test_a_pyvisa_script_measures_and_fetches(remote):
    monitor, server, visa = remote({}, {"snr_db": 12.5})
    assert server.host == "127.0.0.1"
    assert visa.query("*IDN?").startswith("constel,")
    assert visa.query_ascii_values("MEAS:OSNR?") == [22.0]
    assert visa.query("fetch:form?;srat?;:FETC:OSNR:LOW?;UPP?") == "16QAM;32000000000.0;21.9;22.1"
    assert json.loads(visa.query("MEASure?")) == monitor.latest.to_dict()
    assert visa.query("FETC:SNR?;COUN?;:SYST:ERR?") == '12.5;2;0,"No error"'
    assert visa.query("INIT:CONT ON;CONT?") == "1"


def test_a_lower_bound_is_never_given_as_the_osnr(remote):
    *_, visa = remote({"osnr_basis": "lower_bound"})
    assert float(visa.query("MEAS:OSNR?")) == NOT_A_NUMBER
    assert visa.query("SYST:ERR?").startswith('-231,"Data questionable; only a lower bound')
    assert visa.query("FETC:OSNR:LOW?;BAS?") == "22.0;lower_bound"


def test_during_a_gap_the_last_reading_is_not_given_as_current(remote):
    *_, visa = remote({}, InstrumentError('no "trigger"\n'))
    assert visa.query("FETC:FORM?;:SYST:ERR?") == 'NONE;-230,"Data corrupt or stale; no reading yet"'
    assert [float(visa.query(each)) for each in ("MEAS:SNR?", "MEAS:SNR?", "FETC:SNR?")] == [
        18,
        *[NOT_A_NUMBER] * 2,
    ]
    assert visa.query("SYST:ERR?") == '-240,"Hardware error; no ""trigger"""'


def test_a_bad_command_goes_to_the_error_queue(remote):
    *_, visa = remote()
    visa.write("FETC:COLOUR?")
    visa.write("INIT:CONT MAYBE")
    assert [visa.query("SYST:ERR?").split(",")[0] for _ in range(3)] == ["-113", "-224", "0"]


def test_a_browsers_request_is_dropped(remote):
    monitor, server, _ = remote()
    with socket.create_connection((server.host, server.port), timeout=30) as client:
        client.sendall(b"POST / HTTP/1.1\r\n\r\nINIT:CONT ON\n")
        assert client.recv(100) == b""
    assert not monitor.is_running


def test_a_port_in_use_is_named(remote):
    monitor, server, _ = remote()
    with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{server.port}"):
        serve(monitor, port=server.port)
