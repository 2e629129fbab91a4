"""Drivers against replies that are written out here from the makers' documents, with no emulator.

None was recorded from hardware by us. The expected values are worked by hand from the documented formulas.
"""

import re
import struct
from contextlib import closing

import numpy as np
import pytest

from analyzer.errors import InstrumentError
from analyzer.instruments import SetupError, connect
from analyzer.monitor.scpi import SocketServer, messages
from drivers.attenuator import KeysightAttenuator
from drivers.connection import Connection
from drivers.infiniium import Infiniium
from drivers.scope import Waveform
from drivers.tektronix import Tektronix5And6, Tektronix70000
from drivers.yokogawa import Aq6370

DRIVERS = [Tektronix70000, Tektronix5And6, Infiniium, Aq6370, KeysightAttenuator]
TEK = b"TEKTRONIX,MSO64,B011002,CF:91.1CT FV:2.4.4.1152\n"


@pytest.fixture
def scripted(stack):
    """A server that takes exactly these messages in order, and hangs up on any other."""
    scripts = []

    def start(*script):
        left = list(script)
        scripts.append(left)

        def serve(client):
            for message in messages(client):
                if not left or message != left[0][0]:
                    left.append(("unexpected", message))
                    return
                if (reply := left.pop(0)[1]) is None:
                    return
                client.sendall(reply)

        server = stack.enter_context(closing(SocketServer(serve, "127.0.0.1", 0)))
        return stack.enter_context(closing(Connection(server.address)))

    yield start
    assert not any(scripts)


@pytest.mark.parametrize(
    ("identity", "driver"),
    [
        ("TEKTRONIX,MSO73304DX,PQ00022,CF:91.1CT FV:10.14.1", Tektronix70000),
        ("TEKTRONIX,DPO72004C,C1,CF:91.1CT FV:10.9.1 Build 16", Tektronix70000),
        ("TEKTRONIX,MSO64,B011002,CF:91.1CT FV:2.4.4.1152", Tektronix5And6),
        ("TEKTRONIX,MSO58B,C1,CF:91.1CT FV:2.0", Tektronix5And6),
        ("TEKTRONIX,MSO5054,C1,CF:91.1CT FV:7.1", None),
        ("TEKTRONIX,DPO7254,C1,CF:91.1CT FV:7.1", None),
        ("KEYSIGHT TECHNOLOGIES,MSOS254A,MY1,06.71.00202", Infiniium),
        ("KEYSIGHT TECHNOLOGIES,UXR0334A,MY1,11.10", Infiniium),
        ("Agilent Technologies,DSAX93204A,MY1,04.60", Infiniium),
        ("KEYSIGHT TECHNOLOGIES,DSO-X 3034T,MY1,07.50", None),
        ("YOKOGAWA,AQ6370D,90Y403996,02.08", Aq6370),
        ("Agilent Technologies,8163B,DE1,V5.25(72637)", KeysightAttenuator),
    ],
)
def test_the_driver_is_chosen_by_the_whole_model_name(identity, driver):
    claims = [each for each in DRIVERS if re.match(each.identities, identity, re.IGNORECASE)]
    assert claims == ([driver] if driver else [])


def test_tektronix_scaling(scripted):
    names = ("NR_Pt", "XINcr", "XZEro", "PT_Off", "YMUlt", "YOFf", "YZEro")
    fields = ";:".join(f"WFMOutpre:{name}?" for name in names)
    visa = scripted(
        (
            f"DATa:SOUrce CH3;:DATa:ENCdg SRIbinary;:WFMOutpre:BYT_Nr 2;:DATa:STARt 1;:DATa:STOP 9;:{fields}",
            b"3;80.0E-12;12.187500E-12;2500;15.6250E-6;640.0E+0;2.0000E-3\n",
        ),
        ("CURVe?", b"#16\x00\x19\x0a\x0a\x00\xe7\n"),  # 6400, 2570 and -6400, low byte first
    )
    waveform = Tektronix5And6(visa, "", {}).read(visa, 3, 9)
    np.testing.assert_allclose(waveform.volts(), [0.092, 0.03215625, -0.108], rtol=1e-6)
    assert waveform.sample_interval_s == 80e-12
    assert waveform.start_s == pytest.approx(-199.9878125e-9, rel=1e-9, abs=0)


def test_infiniium_scaling_from_a_block_with_no_length(scripted):
    visa = scripted(
        (
            ":WAVeform:SOURce CHANnel2;:WAVeform:PREamble?",
            b'2,1,2,1,1.25E-11,-5.0E-9,0,4.0E-6,1.5E-2,0,2,1E-8,-5E-9,2.4E-1,1.5E-2,"1 JAN 2020"\n',
        ),
        (":WAVeform:DATA?", b"#0" + struct.pack("<2h", 10000, -2550) + b"\n"),
    )
    waveform = Infiniium(visa, "", {}).read(visa, 2, 99)
    np.testing.assert_allclose(waveform.volts(), [0.055, 0.0048], rtol=1e-5)
    assert (waveform.sample_interval_s, waveform.start_s) == (12.5e-12, -5e-9)


@pytest.mark.parametrize("volts_per_code", [0.0, 1e37])
def test_a_garbled_vertical_scale_is_refused(volts_per_code, scripted):
    waveform = Waveform(np.arange(100, dtype="<i2"), volts_per_code, 1e-11)
    with pytest.raises(InstrumentError, match="vertical scale"):
        Infiniium(scripted(), "", {})._capture([waveform] * 4)


def test_a_block_may_have_a_hexadecimal_digit_count_and_end_in_cr_lf(scripted):
    visa = scripted(("A?", b"#A0000000003\n\r\n\r\n"), ("B?", b"+8.50000000E-007\r\n"))
    assert visa.query_block("A?", "i1", 3).tolist() == [10, 13, 10]
    assert visa.query_number("B?") == 850e-9


@pytest.mark.parametrize("reply", [b"#14abcd\n", b"#13abcd\n", b"1,2,3\n", b"#9999999999\n"])
def test_a_block_of_another_length_is_refused(reply, scripted):
    with pytest.raises(InstrumentError, match="garbled"):
        scripted(("A?", reply)).query_block("A?", "i1", 3)


def test_scpis_not_a_number_is_not_a_number(scripted):
    with pytest.raises(InstrumentError, match="garbled"):
        scripted(("A?", b"9.91E+37\n")).query_number("A?")


def test_a_reply_without_end_is_cut_off(scripted, monkeypatch):
    monkeypatch.setattr("drivers.connection.MAX_LINE_BYTES", 1000)
    with pytest.raises(InstrumentError, match="garbled"):
        scripted(("A?", b"1" * 2000)).query("A?")


def test_a_setting_of_absurd_length_is_not_kept_to_be_sent_back(scripted):
    visa = scripted(("A?", b"9" * 5000 + b"\n"))
    with pytest.raises(InstrumentError, match="garbled"):
        Aq6370(visa, "", {}).remember(visa, "A")


def test_replies_left_by_an_earlier_client_are_read_past(scripted):
    old = b"#3256" + bytes(range(256)) + b"\n1\n" + TEK
    visa = scripted(("*IDN?", old + TEK), ("*ESR?", b"0\n"), ("A?", b"7\n"))
    assert visa.identify() == TEK.decode().strip()
    assert visa.query("A?") == "7"


def test_a_closed_connection_is_an_error_at_once_and_no_time_out(scripted):
    """Unmended, pyvisa-py spins on it until the time-out."""
    with pytest.raises(InstrumentError, match="closed the connection"):
        scripted(("A?", None)).query("A?")


def test_the_yokogawa_log_in(scripted):
    visa = scripted(
        ('open "lab"', b"AUTHENTICATE CRAM-MD5.\r\n"),
        ("secret", b"ready\r\n"),
        ("CFORM1", b""),
        ("*CLS", b""),
        ("*IDN?", b"YOKOGAWA,AQ6370D,90Y403996,02.08\r\n"),
        ("*ESR?", b"0\r\n"),
    )
    Aq6370.log_in(visa, {"user": "lab", "password": "secret"})
    assert visa.identify() == "YOKOGAWA,AQ6370D,90Y403996,02.08"


def test_terminal_mode_is_named(scripted):
    visa = scripted(("*IDN?", b"Terminal session\r\n> " + TEK + b"> "))
    with pytest.raises(SetupError, match="Terminal mode"):
        visa.identify()


def test_what_is_no_address_is_refused_with_examples():
    with pytest.raises(SetupError, match="TCPIP::"):
        connect("scope", "my scope")
