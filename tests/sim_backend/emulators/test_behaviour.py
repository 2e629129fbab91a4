"""The emulators are as awkward as the instruments are said to be."""

import socket
from contextlib import closing

import pytest
import pyvisa

from benchmarks.tagged import Tagged
from sim_backend.bench import Bench
from sim_backend.emulators.faults import OTHER_QUIRKS
from sim_backend.emulators.rack import Rack
from sim_backend.emulators.tektronix import Tektronix70000
from sim_backend.emulators.yokogawa import Aq6370
from sim_backend.link import Link


@pytest.fixture
def bench():
    return Bench(Link(symbol_count=1024), source=Tagged())


@pytest.fixture
def tek(bench):
    return Tektronix70000(bench).execute


def client(rack, name):
    return socket.create_connection(("127.0.0.1", int(rack.addresses[name].split("::")[2])), timeout=20)


def test_headers_verbosity_and_joined_commands(tek):
    assert tek("acq:stopa?") == b":ACQUIRE:STOPAFTER RUNSTOP"
    assert tek("VERB OFF;:ACQuire:STOPAfter?") == b":ACQ:STOPA RUNST"
    assert tek("HEAD 0;:SEL:CH1 OFF;CH2 OFF;CH1?;CH2?;:WFMO:ENC?") == b"0;0;ASC"


def test_a_reset_keeps_the_transfer_settings_and_a_short_stop_cuts_the_record(tek):
    tek("HEAD 0;:ACQ:MODE AVE;*RST;:DAT:SOU CH1")
    assert tek("ACQ:MODE?;:WFMO:NR_PT?;XINCR?") == b"SAMPLE;994;12.500000E-12"
    assert tek("DAT:STAR 1;STOP 1e10;:WFMO:NR_PT?") == b"2496"


def test_a_bad_query_gets_silence_and_its_events_wait_for_esr(tek):
    tek("HEAD 0;:SEL:CH2 OFF")
    assert tek("CURVE?") is None
    assert tek("ALLEV?").startswith(b"1,")
    assert int(tek("*ESR?")) == 16 + 4
    assert tek("ALLEV?") == b'2244,"Source waveform is not active",420,"Query UNTERMINATED"'
    assert tek("SYST:ERR?") is None


def test_a_running_scope_sends_another_acquisition_each_time(tek):
    assert tek("CURVE?") != tek("CURVE?")
    tek("ACQ:STATE STOP")
    assert tek("CURVE?") == tek("CURVE?")


def test_a_sequence_with_no_trigger_never_completes_until_forced(tek):
    tek("HEAD 0;:TRIG:A:MODE NORM;:ACQ:STOPA SEQ;STATE RUN")
    assert tek("*OPC?") is None
    assert tek("ACQ:STATE?;:TRIG:STATE?") == b"1;READY"
    assert tek("TRIG FORC;*OPC?;:ACQ:STATE?") == b"1;0"


@pytest.mark.parametrize(("quirks", "separator"), [(None, b";"), (OTHER_QUIRKS, b",")])
def test_several_sources_give_a_block_each(quirks, separator, bench):
    reply = Tektronix70000(bench, quirks).execute("HEAD 0;:DAT:SOU CH1,CH2;ENC RIB;STAR 1;STOP 2;:CURV?")
    assert (reply[:3], reply[7:11], len(reply)) == (b"#14", separator + b"#14", 15)


def test_the_osas_numbers_and_status_bits(bench):
    osa = Aq6370(bench).execute
    assert osa(":SENS:WAV:CENT 850nm;CENT?") == b"+8.50000000E-007"
    assert osa(":SENS:SENS NORM;SENS?") == b"6"
    assert (osa(":STAT:OPER:EVEN?"), osa(":STAT:OPER:EVEN?")) == (b"9", b"0")
    assert osa(":CALC:DATA:CSNR?") is None


def test_the_osas_peak_reading_is_4_db_low_at_32_gbd(bench):
    osa = Aq6370(bench).execute
    assert float(osa(":CALC:CAT WDM;PAR:WDM:NBW 0.1nm;:CALC;:CALC:DATA:CSNR?")) == pytest.approx(
        20.2, abs=0.5
    )


def test_the_osa_drops_a_client_that_does_not_log_in(bench):
    with Rack(bench) as rack, client(rack, "osa") as connection:
        connection.sendall(b"*IDN?\n")
        assert connection.recv(100) == b""


def test_the_link_and_faults_can_be_set_over_scpi(bench, tek):
    tek('EMUL:LINK "format=QPSK,osnr_db=12";FAUL LOST_SIGNAL')
    assert (bench.link.format, bench.link.osnr_db) == ("QPSK", 12)
    codes = tek("HEAD 0;:ACQ:STOPA SEQ;STATE RUN;:TRIG FORC;:WFMO:BYT_NR 1;:CURV?").split(b",")
    assert len(set(codes)) < 12


def test_vxi11_reads_stop_at_the_terminator_and_a_clear_drops_the_reply(bench):
    with Rack(bench) as rack:
        manager = pyvisa.ResourceManager("@py")
        with closing(manager.open_resource(rack.addresses["scope_vxi11"], timeout=20000)) as scope:
            scope.write("HEAD 0;:ACQ:STATE STOP;:DAT:ENC RIB;:WFMO:BYT_NR 1")
            whole = scope.query_binary_values("CURVE?", datatype="b")
            scope.read_termination = "\n"
            assert scope.query_binary_values("CURVE?", datatype="b") == whole
            assert (len(whole), 10 in whole) == (994, True)
            scope.write("*IDN?")
            scope.clear()
            scope.timeout = 20
            with pytest.raises(pyvisa.VisaIOError):
                scope.read()
