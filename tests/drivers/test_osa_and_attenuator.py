import logging
import traceback
from contextlib import closing

import pytest

from analyzer.errors import InstrumentError
from analyzer.instruments import SetupError
from analyzer.measure.osa import sweep_osnr
from sim_backend.emulators.faults import OTHER_QUIRKS
from sim_backend.emulators.wires import Vxi11

PASSWORD = "hunter2"


def shown(device):
    return {key: device.show(value) for key, value in device.settings.items()}


@pytest.mark.parametrize("quirks", [None, OTHER_QUIRKS])
@pytest.mark.parametrize("analysis", ["trace", "instrument"])
def test_the_attenuator_moves_the_osas_osnr_and_all_is_restored(analysis, quirks, make_rack, open_instrument):
    rack = make_rack(quirks=quirks)
    rack.osa.speaks_scpi = False
    rack.osa.settings["UNIT:X"] = 1
    rack.attenuator.settings.update({"INPut:OFFSet": 2.0, "OUTPut:POWer:CONTRol": True})
    before = shown(rack.osa), shown(rack.attenuator)
    osa = open_instrument(rack, "osa", analysis=analysis, resolution_nm=0.05, span_nm=4, sensitivity="HIGH1")
    attenuator = open_instrument(rack, "attenuator")
    trace = osa.sweep()
    assert (trace.instrument_osnr_db is None) == (analysis == "trace")
    assert sweep_osnr(trace).osnr_db == pytest.approx(24, abs=0.1)
    attenuator.set_attenuation_db(7)
    assert sweep_osnr(osa.sweep()).osnr_db == pytest.approx(19, abs=0.1)
    osa.close()
    attenuator.close()
    assert (shown(rack.osa), shown(rack.attenuator)) == before
    assert rack.bench.attenuation_db == 0


def test_the_instruments_analysis_is_not_believed_where_it_misses_part_of_the_signal(rack, open_instrument):
    rack.osa.settings["CALCulate:PARameter:WDM:IRANge"] = 10.0
    reading = sweep_osnr(open_instrument(rack, "osa", analysis="instrument").sweep())
    assert reading.osnr_db is None
    assert "integral range" in reading.reason


@pytest.mark.parametrize(
    ("panel_nm", "options", "used_nm"),
    [(0.2, {}, 0.05), (0.02, {}, 0.02), (0.1, {"resolution_nm": 0.2}, 0.2)],
)
def test_a_coarse_resolution_is_used_only_if_asked_for(panel_nm, options, used_nm, rack, open_instrument):
    rack.osa.settings["SENSe:BANDwidth"] = 1e-9 * panel_nm
    osa = open_instrument(rack, "osa", **options)
    assert osa.sweep().resolution_nm == used_nm
    osa.close()
    assert 1e9 * rack.osa.settings["SENSe:BANDwidth"] == pytest.approx(panel_nm)


def test_a_garbled_resolution_is_refused(rack, open_instrument, monkeypatch):
    osa = open_instrument(rack, "osa")
    execute = rack.osa.execute
    monkeypatch.setattr(rack.osa, "execute", lambda text: b"1E12" if "RESolution?" in text else execute(text))
    with pytest.raises(InstrumentError, match="garbled: it has a resolution"):
        osa.sweep()


def test_a_stored_trace_is_neither_overwritten_nor_read_as_new(rack, open_instrument):
    osa = open_instrument(rack, "osa")
    assert osa.sweep().name == "TRA"
    rack.osa.settings["TRACe:ATTRibute:TRA"] = 1
    stored = dict(rack.osa.traces)
    rack.bench.change(osnr_db=15)
    assert sweep_osnr(osa.sweep()).osnr_db == pytest.approx(15, abs=0.1)
    assert all(rack.osa.traces[name] is trace for name, trace in stored.items())
    osa.close()
    assert rack.osa.settings["TRACe:ATTRibute:TRA"] == 1


def test_over_vxi11_there_is_no_log_in(rack, stack, open_instrument):
    rack.addresses["osa_vxi11"] = stack.enter_context(closing(Vxi11(rack.osa))).address
    assert sweep_osnr(open_instrument(rack, "osa_vxi11").sweep()).osnr_db == pytest.approx(24, abs=0.1)


def test_a_repeating_sweep_is_started_again(rack, open_instrument):
    rack.osa.execute(":INITiate")
    osa = open_instrument(rack, "osa")
    osa.sweep()
    osa.close()
    assert rack.osa.execute(":STAT:OPER:COND?;:INIT:SMOD?") == b"0;2"


def test_a_slow_sweep_can_be_given_up(rack, open_instrument):
    rack.osa.sweep_s = 3600
    osa = open_instrument(rack, "osa")
    with pytest.raises(InstrumentError, match="had not ended"):
        osa.sweep(lambda: True)
    rack.osa.sweep_s = 0
    assert osa.sweep().peak_nm == pytest.approx(1550, abs=0.15)


def test_the_password_shows_in_no_error_log_or_repr(rack, open_instrument, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    rack.osa.password = "another"
    with pytest.raises(SetupError, match="refused the user 'lab'") as refusal:
        open_instrument(rack, "osa", user="lab", password=PASSWORD)
    rack.osa.password = PASSWORD
    osa = open_instrument(rack, "osa", user="lab", password=PASSWORD)
    assert PASSWORD not in "".join(
        [*traceback.format_exception(refusal.value), caplog.text, repr(osa.options)]
    )
    osa.close()
    monkeypatch.setenv("CONSTEL_OSA_PASSWORD", PASSWORD)
    assert open_instrument(rack, "osa", user="lab").sweep().resolution_nm == 0.05


def test_a_closed_shutter_is_named_and_never_opened(rack, open_instrument):
    rack.attenuator.settings["OUTPut"] = False
    with pytest.raises(SetupError, match="shutter is closed"):
        open_instrument(rack, "attenuator")
    assert rack.attenuator.settings["OUTPut"] is False
