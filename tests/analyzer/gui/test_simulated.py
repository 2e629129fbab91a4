"""Workflows on the simulated bench."""

import csv
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

import analyzer
from analyzer.gui.condition import Trust
from analyzer.gui.messages import REFERENCE_INDEX, Frame
from analyzer.measure.calibration import Calibration


def test_it_shows_the_link_beside_its_truth_and_follows_the_controls(user, window):
    user.open()
    assert (user.readout("format").value, user.readout("format").truth) == ("DP-16QAM", "true DP-16QAM")
    assert user.readout("osnr_db").value.startswith("\N{GREATER-THAN OR EQUAL TO}")
    assert 22.5 < user.number("osnr_db") < 24
    assert user.number("symbol_rate_hz") == pytest.approx(32, abs=0.01)
    assert user.flags == ["SIMULATED"]
    assert all(len(tile.toolTip()) > 40 for tile in window.readouts.tiles.values())

    window.simulator.format.setCurrentText("QPSK")
    window.simulator.slider.setValue(140)
    window.simulator.boxes["cd_ps_nm"].setValue(-5000)
    user.wait(lambda: user.readout("cd_ps_nm").truth == "true \N{MINUS SIGN}5000")
    assert (user.readout("format").value, user.readout("osnr_db").truth) == ("QPSK", "true 14.0")
    assert user.number("cd_ps_nm") == pytest.approx(-5000, abs=200)
    assert [each.title for each in window.constellations.pictures] == ["Single polarization"]
    user.wait(lambda: user.readout("osa_osnr_db").value == "14.0")


def test_a_link_that_cannot_be_is_refused_and_the_control_goes_back(user, window):
    user.open()
    window.simulator.boxes["symbol_rate_hz"].setValue(120)
    user.wait(lambda: "sample rate must be" in user.error)
    assert window.simulator.boxes["symbol_rate_hz"].value() == 32


def test_no_signal_and_clipping_are_unmistakable(user, window):
    user.open()
    window.simulator.is_lit.setChecked(False)
    user.wait_for("LIVE", "NO SIGNAL")
    assert window.constellations.veil.text == "NO SIGNAL"
    assert all(each.pixels is None for each in window.constellations.pictures)
    assert {user.readout(key).value for key in ("format", "osnr_db", "snr_db")} == {"\N{EM DASH}"}
    window.simulator.boxes["full_scale_rms"].setValue(2)
    window.simulator.is_lit.setChecked(True)
    user.wait_for("LIVE", "LOCKED", "CLIPPING")


def test_run_stop_and_single_by_their_keys(user, window, qtbot):
    user.open()
    window.activateWindow()
    user.wait(window.isActiveWindow)
    qtbot.keyClick(window, Qt.Key.Key_F6)
    user.wait_for("STOPPED", "LOCKED")
    assert user.readout("snr_db").trust is Trust.HELD
    assert window.constellations.veil.text == "STOPPED"
    window.simulator.format.setCurrentText("DP-QPSK")
    qtbot.keyClick(window, Qt.Key.Key_F7)
    user.wait(lambda: user.readout("format").value == "DP-QPSK")
    assert user.badges[0] == "STOPPED"
    qtbot.keyClick(window, Qt.Key.Key_F5)
    user.wait_for("LIVE", "LOCKED")


def test_an_override_acts_on_the_held_capture_and_a_bad_one_is_refused(user, window):
    user.open()
    user.press("stop")
    user.wait_for("STOPPED", "LOCKED")
    user.choose(window.overrides.choices["format"], "QPSK")
    user.wait(lambda: "QPSK" in window.banner.message)  # which the signal does not bear out
    assert user.badges[0] == "STOPPED"
    assert "OVERRIDES" in user.flags
    user.type(window.overrides.fields["symbol_rate_hz"], "32")
    assert "32G" in window.overrides.problem.text()
    assert window.overrides.options == {"format": "QPSK"}
    window.overrides.reset.click()
    user.wait(lambda: user.readout("format").value == "DP-16QAM")
    assert user.badges == ["STOPPED", "LOCKED"]


def test_a_limit_raises_an_alarm_everywhere(user, window):
    user.open()
    window.trends.quantity.setCurrentText("EVM")
    user.type(window.limits.fields["evm_percent", "max"], "5")
    user.wait_for("LIVE", "ALARM")
    assert user.readout("evm_percent").is_alarm
    assert not user.readout("snr_db").is_alarm
    assert "alarm: EVM is" in window.events.toPlainText()
    user.wait(lambda: {"Limit", "Alarm"} <= window.trends.data.curves.keys())
    assert np.nanmax(window.trends.data.curves["Limit"][1]) == 5
    user.type(window.limits.fields["evm_percent", "min"], "7")
    assert window.limits.problem.text()
    user.type(window.limits.fields["evm_percent", "max"], "")
    user.wait_for("LIVE", "LOCKED")


def test_a_frozen_reference_is_compared_with(user, window):
    user.open()
    user.press("freeze")
    user.wait(lambda: user.frame.reference)
    window.simulator.boxes["osnr_db"].setValue(20)
    user.wait(lambda: user.readout("osnr_db").truth == "true 20.0")
    assert -4.2 < float(user.readout("snr_db").compared[1:].replace("\N{MINUS SIGN}", "-")) < -3
    assert user.readout("osnr_db").compared.startswith("ref \N{GREATER-THAN OR EQUAL TO}")
    assert (window.constellations.pictures[0].pixels == REFERENCE_INDEX).any()


def test_each_view_is_made_only_while_it_is_in_sight(user, window):
    user.open()
    for name in list(window.views)[:0:-1]:
        view = window.views[name]
        window.docks[name].raise_()
        user.wait(lambda view=view: view.data is not None and view.data != "Waiting for the first sweep")
        assert not isinstance(view.data, str), view.data
        in_sight = {each for each, other in window.views.items() if not other.visibleRegion().isEmpty()}
        assert name in in_sight and len(in_sight) <= 3
        assert (
            user.frame.views.keys()
            == in_sight
            == {each for each, other in window.views.items() if other.data}
        )
        assert not view.grab().isNull()


def test_the_diagnosis_and_counted_errors_are_shown(user, window):
    user.open("sim:symbol_count=8192,data=prbs15,tx_quadrature_deg=9", reference="prbs15")
    window.docks["faults"].raise_()
    user.wait(lambda: isinstance(window.views["faults"].data, list))
    shown = {label.text(): text.text() for label, text in window.views["faults"].rows}
    assert "transmitter quadrature error" in shown["Diagnosis"]
    assert "bits" in shown["BER"] and "PRBS15" in shown["Pattern sync"]


def test_a_slow_window_drops_frames_but_no_readings(user, window, monkeypatch):
    user.open()
    numbers, frames, send = [], [], window.engine.send
    note_reading = lambda reading: numbers.append(reading.number)  # noqa: E731
    note_frame = lambda message: frames.append(message) if isinstance(message, Frame) else None  # noqa: E731
    window.reading.connect(note_reading)
    window.engine.received.connect(note_frame)
    with monkeypatch.context() as patch:  # as if the next frame took for ever to draw
        patch.setattr(window.engine, "send", lambda *call: call == ("frames", "taken") or send(*call))
        user.wait(lambda: len(numbers) >= 10 and frames)
    window.reading.disconnect(note_reading)
    window.engine.received.disconnect(note_frame)
    send("frames", "taken")
    assert len(frames) == 1
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    user.wait(lambda: user.frame.measured.reading.number >= numbers[-1])


def test_exports(user, window, tmp_path):
    user.open()
    user.press("stop")
    window.simulator.format.setCurrentText("DP-QPSK")
    user.press("single")
    user.wait(lambda: user.readout("format").value == "DP-QPSK")
    shown = user.frame.measured.reading
    for name, file in (("picture", "a.png"), ("capture", "b"), ("readings", "c.csv")):
        user.press(name, tmp_path / file)
    user.wait(lambda: window.events.toPlainText().count("Saved") == 3)
    assert Image.open(tmp_path / "a.png").size == (1280, 720)
    assert analyzer.analyze(analyzer.read(tmp_path / "b.npz")).format == "QPSK"
    rows = list(csv.DictReader((tmp_path / "c.csv").read_text("utf-8-sig").splitlines()))
    assert (
        float([row for row in rows if int(row["number"]) == shown.number][-1]["snr_db"])
        == shown.report.snr_db
    )

    user.press("readings", tmp_path / "absent" / "c.csv")
    user.wait(lambda: "cannot write" in user.error)
    user.press("capture", tmp_path / "b")
    assert "is there already" in user.error


def test_a_recording_holds_every_reading_and_plays_back(user, window, tmp_path):
    user.open()
    (tmp_path / "file").write_text("")
    user.press("record", tmp_path / "file")
    user.wait(lambda: "Not recording" in user.error)
    assert not window.commands["record"].isChecked()

    user.press("record", tmp_path / "night")
    user.wait(lambda: "RECORDING" in user.flags)
    count = window.history.count
    user.wait(lambda: window.history.count > count + 3)
    user.press("record")
    user.wait(lambda: "RECORDING" not in user.flags)
    with closing(sqlite3.connect(tmp_path / "night" / "readings.sqlite")) as database:
        numbers, snrs_db = zip(*database.execute("SELECT number, snr_db FROM readings"), strict=True)
    assert list(numbers) == list(range(numbers[0], numbers[0] + len(numbers)))

    user.press("folder", tmp_path / "night")
    user.wait_for("FILE", "LOCKED")
    assert window.timeline.place.text() == f"1 of {len(numbers)}"
    assert user.number("snr_db") == pytest.approx(snrs_db[0], abs=0.15)
    assert user.flags == ["SIMULATED"]


def test_a_calibration_from_typed_osnrs_gives_an_interval(user, window, tmp_path):
    user.open()
    dialog = window.calibration_dialog
    user.press("calibrate", tmp_path / "cal.json")
    for index, osnr_db in enumerate((26, 24, 22, 19, 20)):
        assert dialog.use_button.isEnabled() == (index >= 3)
        window.simulator.boxes["osnr_db"].setValue(osnr_db)
        dialog.osnr_db.setValue(osnr_db)
        dialog.typed_button.click()
        user.wait(lambda: not dialog.state.is_busy)
    dialog.use_button.click()
    user.wait(lambda: user.readout("osnr_db").note.startswith("95 %"))
    assert user.number("osnr_db") == pytest.approx(20, abs=0.5)
    assert Calibration.load(tmp_path / "cal.json").range_db == (19, 26)

    user.press("record", tmp_path / "night")
    user.wait(lambda: "RECORDING" in user.flags)
    count = window.history.count
    user.wait(lambda: window.history.count > count)
    window.simulator.format.setCurrentText("DP-QPSK")
    user.wait(lambda: "CALIBRATION UNUSED" in user.flags)
    assert user.readout("osnr_db").note == "lower bound"

    # A recording brings its calibration, and takes it away again.
    user.press("record")
    user.press("uncalibrate")
    user.open(tmp_path / "night", "FILE", "LOCKED")
    assert user.readout("osnr_db").note.startswith("95 %")
    user.open()
    assert user.flags == ["SIMULATED"]
