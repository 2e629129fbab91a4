import threading

import pytest

from analyzer.errors import InputError, InstrumentError
from analyzer.instruments import EndOfCaptures
from analyzer.monitor.limits import Limits
from analyzer.monitor.readings import Event, Reading
from sim_backend.bench import Bench, SimulatedOsa

DARK = {"status": "no_signal", "reason": "only noise", "format": None}


def outline(monitor):
    return [each.kind if isinstance(each, Event) else each.number for each in monitor.shown]


def test_every_reading_arrives_in_order_while_the_mailbox_holds_only_the_newest(run_monitor):
    monitor = run_monitor(count=200)
    assert [each.report.source for each in monitor.shown] == [str(n) for n in range(1, 201)]
    assert monitor.scope.count == 200
    assert monitor.take_newest().analysis.report.source == "200"
    assert monitor.take_newest() is None


def test_the_next_capture_is_acquired_during_analysis_and_no_more_than_that(make_monitor):
    monitor, release = make_monitor(count=5), threading.Event()
    inspect = monitor.analyzer.inspect
    monitor.analyzer.inspect = lambda capture: release.wait(60) and inspect(capture)
    monitor.run()
    assert [monitor.scope.begun.get(timeout=60) for _ in range(2)] == [1, 2]
    assert not monitor.wait(0.05)
    assert (monitor.scope.count, monitor.shown) == (2, [])
    release.set()
    assert monitor.wait(60)


def test_single_takes_one_capture_that_begins_after_the_call(make_monitor):
    monitor = make_monitor()
    assert [monitor.single().result(60).report.source for _ in range(2)] == ["1", "2"]
    assert monitor.scope.count == 2
    monitor.run()
    begun = monitor.scope.count
    assert int(monitor.single().result(60).report.source) > begun
    monitor.stop()
    last = monitor.single().result(60)
    assert not monitor.wait(0.05)
    assert monitor.latest is last
    monitor.close()
    with pytest.raises(InstrumentError, match="has ended"):
        monitor.single().result(60)


def test_each_gap_is_logged_once_for_each_cause_and_the_readings_resume(run_monitor):
    lost, mute = InstrumentError("lost"), InstrumentError("mute")
    monitor = run_monitor({}, lost, lost, mute, {}, KeyError("a driver's bug"), count=3)
    assert outline(monitor) == [1, "gap", "gap", "resumed", 2, "gap", "resumed", 3]
    assert "failed attempts: 3" in monitor.shown[3].message
    assert monitor.unusable == 0


def test_a_capture_that_cannot_be_read_or_analyzed_does_not_end_the_run(run_monitor):
    monitor = run_monitor(InputError("a bad file"), {"no_such_field": 1}, {}, EndOfCaptures())
    assert outline(monitor) == ["gap", "gap", "resumed", 1]
    assert monitor.unusable == 2


def test_a_listeners_failure_ends_the_run_and_reaches_the_caller(make_monitor):
    monitor = make_monitor()
    monitor.subscribe(lambda _: 1 / 0)
    future = monitor.single()
    with pytest.raises(ZeroDivisionError):
        monitor.wait(60)
    assert future.exception(60)


def test_an_alarm_that_ends_while_the_signal_is_lost_is_cleared_afterwards(run_monitor):
    monitor = run_monitor(
        {"osnr_db": 17.0}, DARK, limits=Limits.from_table({"osnr_db": {"min": 18}}), count=3
    )
    assert outline(monitor) == ["alarm", 1, "alarm", 2, "cleared", "cleared", 3]


def test_alarms_come_and_go(run_monitor):
    limits = Limits.from_table({"osnr_db": {"min": 18}, "format": "16qam"})
    monitor = run_monitor({}, {"osnr_db": 17.0}, {"osnr_db": 16.0}, {}, DARK, limits=limits, count=6)
    assert outline(monitor) == [1, "alarm", 2, 3, "cleared", 4, "alarm", 5, "cleared", 6]
    assert monitor.shown[2].alarms == {"osnr_db": "osnr_db is 17, below 18"}


@pytest.mark.parametrize(
    ("limit", "report", "words"),
    [
        ({"osnr_db": {"min": 25}}, {"osnr_basis": "lower_bound"}, "only known to be 22 or more"),
        ({"osnr_db": {"max": 25}}, {"osnr_basis": "lower_bound"}, "only known to be 22 or more"),
        ({"osnr_db": {"min": 20}}, {"osnr_basis": "lower_bound"}, None),
        ({"ber": {"max": 1e-3}}, {}, "ber was not measured"),
        ({"symbol_rate_hz": {"max": "28G"}}, {}, "above"),
        ({"format": "QPSK"}, {}, "16QAM, not QPSK"),
    ],
)
def test_a_reading_must_be_shown_to_meet_its_limit(limit, report, words, run_monitor):
    alarms = run_monitor(report, limits=Limits.from_table(limit), count=1).latest.alarms
    assert words in "".join(alarms.values()) if words else not alarms


def test_changes_are_named_even_across_a_loss_of_signal_and_scatter_is_not(run_monitor):
    other = {"format": "QPSK", "symbol_rate_hz": 28e9, "cd_ps_nm": 3400.0}
    monitor = run_monitor({}, {"cd_ps_nm": 1730.0, "symbol_rate_hz": 32.001e9}, DARK, other, count=4)
    assert [each.message for each in monitor.shown if getattr(each, "kind", "") == "change"] == [
        "format from 16QAM to QPSK",
        "symbol rate from 32.001 GBd to 28 GBd",
        "dispersion from 1730 to 3400 ps/nm",
    ]


def test_a_slow_sweep_holds_up_only_the_last_of_a_count(make_monitor):
    osa, swept, nearly_done = SimulatedOsa(Bench(), sweep_s=0), threading.Event(), threading.Event()
    sweep = osa.sweep
    osa.sweep = lambda cancelled: swept.wait(60) and sweep()
    monitor = make_monitor(osa=osa, count=20, limits=Limits.from_table({"osa_osnr_db": {"min": 20}}))
    monitor.subscribe(lambda reading: reading.number == 19 and nearly_done.set())
    monitor.run()
    assert nearly_done.wait(60)
    swept.set()
    assert monitor.wait(60)
    assert [each.report.osa_osnr_db for each in monitor.shown] == [None] * 19 + [pytest.approx(24, abs=0.1)]
    assert not any(each.alarms for each in monitor.shown)


def test_an_osa_that_cannot_tell_says_why(run_monitor):
    bench = Bench()
    bench.osa_after_filter = True
    event, reading = run_monitor(osa=SimulatedOsa(bench, sweep_s=0), count=1).shown
    assert isinstance(reading, Reading)
    assert (event.kind, reading.report.osa_osnr_db, reading.osa_reason) == ("osa", None, event.message)
    assert "filter" in event.message
