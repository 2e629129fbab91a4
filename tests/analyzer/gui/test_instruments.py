"""Workflows over VISA, against the emulators."""

import copy

import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QVBoxLayout, QWidget

from analyzer.errors import InstrumentError
from analyzer.gui import AnalyzerWidget
from analyzer.gui.condition import Trust
from analyzer.gui.messages import Source
from analyzer.instruments import InstrumentSetup, connect
from analyzer.monitor.bench_file import BenchFile
from sim_backend.bench import Bench
from sim_backend.emulators.faults import Faults
from sim_backend.emulators.rack import Rack
from sim_backend.link import Link


@pytest.fixture
def rack():
    with Rack(Bench(Link(symbol_count=4096)), faults=Faults(restart_s=0.1)) as rack:
        rack.osa.sweep_s = 0.01
        yield rack


def set_up(rack):
    return copy.deepcopy(
        [rack.scope.settings, rack.osa.settings, rack.attenuator.settings, rack.scope.is_running]
    )


def bench_of(rack):
    tables = {role: {"address": rack.addresses[role]} for role in ("scope", "osa", "attenuator")}
    tables["attenuator"]["settle_s"] = 0.01
    return Source(BenchFile(**tables))


def test_connecting_through_the_dialog_and_losing_the_scope(rack, user, window):
    before, dialog = set_up(rack), window.instrument_dialog
    user.press("instrument")
    dialog.addresses["scope"].setText(rack.addresses["scope"])
    dialog.addresses["attenuator"].setText("")
    dialog.channels[1].setCurrentText("CH1")
    assert not dialog.connect_button.isEnabled()
    dialog.channels[0].setCurrentText("CH2")
    dialog.channels[2].setCurrentText("CH4")
    dialog.channels[3].setCurrentText("CH3")
    dialog.addresses["osa"].setText("nowhere")
    dialog.test_button.click()
    user.wait(dialog.test_button.isEnabled)
    assert "TEKTRONIX" in dialog.findings["scope"].text()
    assert "80 GS/s" in dialog.findings["scope"].text()
    assert "no osa address" in dialog.findings["osa"].text()
    assert set_up(rack) == before

    dialog.addresses["osa"].setText(rack.addresses["osa"])
    dialog.connect_button.click()
    user.wait(lambda: user.badges == ["LIVE", "LOCKED"] and user.readout("osa_osnr_db").unit)
    assert user.number("osa_osnr_db") == pytest.approx(24, abs=0.2)
    assert user.number("frequency_offset_hz") == pytest.approx(-400, abs=10)  # as I and Q were exchanged
    assert (user.readout("format").value, user.readout("format").truth, user.flags) == ("DP-16QAM", "", [])

    rack.scope.away_until = float("inf")
    for drop_clients in rack.scope.on_restart:
        drop_clients()
    user.wait_for("DISCONNECTED")
    assert {tile.readout.trust for tile in window.readouts.tiles.values()} == {Trust.OLD}
    assert window.constellations.veil.text == "DISCONNECTED"
    rack.scope.away_until = 0.0
    user.wait_for("LIVE", "LOCKED")
    user.press("disconnect")
    user.wait(lambda: set_up(rack) == before)


def test_an_address_that_fails_is_told_in_words(user, window):
    window.open("TCPIP::127.0.0.1::port::SOCKET")
    user.wait(lambda: "127.0.0.1" in user.error and user.badges == ["NO SOURCE"])


def test_the_attenuator_steps_a_calibration_and_is_put_back(rack, user, window, tmp_path):
    before, dialog = set_up(rack), window.calibration_dialog
    user.open(bench_of(rack))
    user.press("stop")
    user.press("calibrate", tmp_path / "cal.json")
    dialog.steps.setValue(3)
    dialog.sweep_button.click()
    user.wait(lambda: not dialog.state.is_busy)
    assert rack.bench.attenuation_db == 0
    assert dialog.state.fit.range_db == pytest.approx((20, 24), abs=0.2)
    dialog.use_button.click()
    assert "YOKOGAWA" in window.calibration.reference
    user.press("disconnect")
    user.wait(lambda: set_up(rack) == before)


def test_an_embedded_widget_survives_a_crash_restores_on_closing_and_remembers(
    rack, make_user, qtbot, tmp_path
):
    settings, before = QSettings(str(tmp_path / "window.ini"), QSettings.Format.IniFormat), set_up(rack)
    qtbot.addWidget(host := QWidget())
    widget = AnalyzerWidget(None, host, settings=settings)
    QVBoxLayout(host).addWidget(widget)
    host.resize(1400, 800)
    host.show()
    user = make_user(widget)
    assert not widget.isWindow()
    assert not host.styleSheet()

    # Killed on the simulator, away from the scope: a crashed engine restores nothing.
    user.open()
    widget.engine.process.kill()
    user.wait(lambda: "crashed" in user.error)
    with qtbot.waitSignal(widget.reading, timeout=150_000) as caught:
        user.press("run")
    assert caught.args[0].report.format == "16QAM"

    user.open(bench_of(rack))
    widget.docks["phase"].close()
    widget.commands.persistence.setCurrentText("Infinite")
    widget.calibration_dialog.sweep_button.click()
    user.wait(lambda: rack.bench.attenuation_db > 0)
    engine = widget.engine.process
    widget.close()
    assert engine.wait(60) == 0
    assert (set_up(rack), rack.bench.attenuation_db) == (before, 0)

    qtbot.addWidget(again := AnalyzerWidget(None, settings=settings))
    again.show()
    assert again.docks["phase"].isHidden()
    assert not again.docks["eyes"].isHidden()
    assert again.constellations.want().persistence == float("inf")
    assert again.instrument_dialog.addresses["scope"].text() == rack.addresses["scope"]


def test_a_scope_is_restored_after_its_wait_for_a_trigger_is_given_up(rack, monkeypatch):
    before = set_up(rack)
    scope = connect("scope", InstrumentSetup(rack.addresses["scope"], {}))
    with monkeypatch.context() as patch:
        patch.setattr(scope, "is_armed", lambda _: scope.interrupt() or True)
        with pytest.raises(InstrumentError, match="given up"):
            scope.acquire()
    scope.close()
    assert set_up(rack) == before
