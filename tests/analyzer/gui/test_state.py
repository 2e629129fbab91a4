"""What is said of the readings, with the clock in the test's hands."""

from datetime import timedelta

import numpy as np
import pytest

from analyzer.gui.condition import Tracker, Trust
from analyzer.gui.history import History
from analyzer.gui.messages import Frame, Measured, Opened, Source, Transport
from analyzer.gui.readouts import Readouts
from analyzer.gui.theme import tip
from analyzer.monitor.readings import Reading, now
from analyzer.report import Report

START = now()


def measured(number=1, time_s=0.0, position=None, **values):
    return Measured(Reading(number, START + timedelta(seconds=time_s), Report(**values)), None, position)


def tracker_of(kind, transport):
    tracker = Tracker()
    tracker.reset(Opened(Source(), kind, "", {}))
    tracker.on_transport(transport, 100)
    return tracker


def test_readings_go_stale_and_a_redrawn_frame_does_not_freshen_them():
    tracker = tracker_of("instrument", Transport(True))
    assert tracker.condition(100).word == "WAITING"
    tracker.on_frame(Frame(measured(1)), 101)
    assert tracker.condition(102).word == "LIVE"
    tracker.on_frame(Frame(measured(1)), 104)
    assert (tracker.condition(104).word, tracker.condition(104).trust) == ("STALE", Trust.OLD)


def test_a_slow_scope_is_not_stale_between_its_captures():
    tracker = tracker_of("instrument", Transport(True))
    for number, time_s in enumerate((105, 110), 1):
        tracker.on_frame(Frame(measured(number)), time_s)
    assert [tracker.condition(each).word for each in (116, 126)] == ["LIVE", "STALE"]


def test_held_numbers_do_not_turn_live_on_run():
    tracker = tracker_of("instrument", Transport(False))
    tracker.on_frame(Frame(measured(1)), 101)
    tracker.on_transport(Transport(True), 101.5)
    assert tracker.condition(101.6).trust is Trust.OLD


def test_the_last_files_numbers_are_old_while_a_large_one_is_read():
    tracker = tracker_of("files", Transport(False, 0, 2))
    tracker.on_frame(Frame(measured(1, position=0)), 101)
    assert tracker.condition(500).word == "FILE"
    tracker.on_transport(Transport(False, 1, 2), 500)
    assert (tracker.condition(501).word, tracker.condition(501).trust) == ("READING", Trust.OLD)


def test_a_trend_keeps_a_lone_spike_in_constant_room():
    history = History()
    for number in range(3000):
        history.add(measured(number, number / 2, snr_db=9.0 if number == 5 else 19.0), 0)
    (_, minute), (_, hour) = (history.by_span[span_s].curves() for span_s in (60, 3600))
    assert (np.nanmin(minute["snr_db"]), np.nanmin(hour["snr_db"])) == (19, 9)
    assert len(minute["snr_db"]) < 250 and len(hour["snr_db"]) < 400


def test_a_trend_is_not_drawn_across_a_gap():
    history = History()
    history.add(measured(1, 0, snr_db=19.0), 0)
    history.interrupt()
    history.add(measured(2, 30, snr_db=19.0), 0)
    assert np.isnan(history.by_span[60].curves()[1]["snr_db"]).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(
    ("values", "key", "shown"),
    [
        ({}, "ber", ("\N{EM DASH}", "not measured")),
        ({"ber": 1.23e-4, "ber_basis": "estimated"}, "ber", ("1.2e\N{MINUS SIGN}04", "estimated")),
        (
            {"ber": 0.0, "ber_basis": "counted", "bit_errors": 0, "ber_high": 2.3e-5},
            "ber",
            ("< 2.3e\N{MINUS SIGN}05", "no errors; 95 %"),
        ),
        ({"q_db": 11.26}, "q_db", ("11.3", "")),
        ({"gmi_bits": 3.987}, "gmi_bits", ("3.99", "")),
        ({"cd_ps_nm": -0.2}, "cd_ps_nm", ("0", "")),
        ({"osnr_db": 20.0, "osnr_basis": "model"}, "osnr_db", ("20.0", "the model's own answer")),
        ({"format": "QPSK", "format_confidence": 1.0}, "format", ("QPSK", "99.9 % confidence")),
    ],
)
def test_readouts(qtbot, values, key, shown):
    qtbot.addWidget(readouts := Readouts())
    readouts.show_frame(Frame(measured(**values)), Trust.CURRENT, {})
    assert (readouts.tiles[key].readout.value, readouts.tiles[key].readout.note) == shown


def test_a_tooltip_holds_no_markup_of_the_users():
    assert "<img" not in tip("<img src=x>.npz")
