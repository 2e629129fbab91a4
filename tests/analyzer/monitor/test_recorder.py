import errno
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from analyzer.errors import InstrumentError
from analyzer.files.sigmf_io import read_sigmf
from analyzer.monitor import recorder as module
from analyzer.monitor.recorder import DATABASE, Recorder, RecordingError

DARK = {"status": "no_signal", "reason": "'); DROP TABLE readings; --"}


def rows(folder, query):
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        return database.execute(query).fetchall()


def kept(folder):
    """The numbers of the readings that have a capture, each checked to be its own."""
    linked = rows(folder, "SELECT number, capture FROM readings WHERE capture IS NOT NULL")
    assert len(list((folder / "captures").iterdir())) == 2 * len(linked)
    assert all(read_sigmf(folder / name).samples[0, 0] == number for number, name in linked)
    return [number for number, _ in linked]


def test_all_that_is_shown_is_recorded_first_and_a_second_run_adds_to_it(tmp_path, make_monitor):
    for _ in range(2):
        with Recorder(tmp_path) as recorder:
            monitor, counts = make_monitor({}, DARK, InstrumentError("lost"), recorder=recorder, count=3), []
            monitor.subscribe(
                lambda _, counts=counts: counts.extend(rows(tmp_path, "SELECT max(id) FROM readings"))
            )
            monitor.run()
            assert monitor.wait(60)
    assert (counts[0], counts[-1]) == ((4,), (6,))
    stored = [json.loads(text) for (text,) in rows(tmp_path, "SELECT json FROM readings WHERE run = 2")]
    assert stored == [each.to_dict() for each in monitor.shown if hasattr(each, "number")]
    kinds = rows(tmp_path, "SELECT kind FROM events WHERE run = 1")
    assert kinds == [("alarm",), ("gap",), ("resumed",), ("cleared",)]
    assert rows(tmp_path, "PRAGMA user_version") == [(1,)]
    assert sorted(each.name for each in tmp_path.iterdir()) == ["captures", DATABASE]


def test_captures_around_an_alarms_start_and_end(tmp_path, run_monitor):
    with Recorder(tmp_path, keep="alarms") as recorder:
        run_monitor(*[{}] * 9, *[DARK] * 10, recorder=recorder, count=30)
    assert kept(tmp_path) == [*range(7, 14), *range(17, 24)]


def test_the_budget_costs_the_oldest_ordinary_captures_and_nothing_else(tmp_path, run_monitor, monkeypatch):
    monkeypatch.setattr(Recorder, "_database_bytes", lambda _: 0)
    with Recorder(tmp_path, budget_bytes=125_000) as recorder:
        monitor = run_monitor(*[{}] * 5, DARK, recorder=recorder, count=30)
    assert sum("oldest captures make way" in getattr(each, "message", "") for each in monitor.shown) == 1
    assert kept(tmp_path) == [*range(3, 11), *range(26, 31)]
    assert sum(each.stat().st_size for each in (tmp_path / "captures").iterdir()) <= 125_000
    with Recorder(tmp_path, budget_bytes=50_000) as recorder:
        monitor = run_monitor(recorder=recorder, count=3)
    assert len(kept(tmp_path)) == 13
    assert [each.kind for each in monitor.shown if hasattr(each, "kind")] == ["recording"]
    assert rows(tmp_path, "SELECT count(*) FROM readings") == [(33,)]


@pytest.mark.parametrize("is_foreseen", [True, False])
def test_a_disk_with_no_room_for_captures_still_takes_readings(
    is_foreseen, tmp_path, run_monitor, monkeypatch
):
    def fail(capture, path):
        path.with_suffix(".sigmf-data").write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(module, "write_sigmf", fail)
    if is_foreseen:
        monkeypatch.setattr(module.shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with Recorder(tmp_path) as recorder:
        run_monitor(recorder=recorder, count=5)
    assert kept(tmp_path) == []
    assert rows(tmp_path, "SELECT count(*) FROM readings") == [(5,)]
    assert rows(tmp_path, "SELECT kind FROM events") == [("recording",)]


def test_a_reading_that_cannot_be_recorded_is_not_shown_and_ends_the_run(tmp_path, make_monitor):
    with Recorder(tmp_path, keep="none") as recorder:
        recorder._database.execute("PRAGMA max_page_count = 12")
        monitor = make_monitor(recorder=recorder)
        monitor.run()
        with pytest.raises(RecordingError, match="disk is full"):
            monitor.wait(60)
    assert rows(tmp_path, "SELECT count(*) FROM readings") == [(len(monitor.shown),)]
    assert monitor.shown


KILLED = """
import sys, numpy
from analyzer import Capture, Report
from analyzer.monitor.readings import Reading, now
from analyzer.monitor.recorder import Recorder
recorder = Recorder(sys.argv[1])
for number in range(1, 10000):
    recorder.add_reading(Reading(number, now(), Report()), Capture(numpy.full(1000, number, complex), 1e9))
    print(number, flush=True)
"""


def test_killing_the_process_loses_no_reading_that_was_shown(tmp_path):
    with subprocess.Popen([sys.executable, "-c", KILLED, tmp_path], stdout=subprocess.PIPE) as process:
        shown = [int(process.stdout.readline()) for _ in range(10)]
        process.kill()
        shown += map(int, process.stdout)
    assert rows(tmp_path, "PRAGMA integrity_check") == [("ok",)]
    stored = rows(tmp_path, "SELECT number, capture FROM readings")
    assert [number for number, _ in stored[: len(shown)]] == shown
    assert read_sigmf(tmp_path / stored[len(shown) - 1][1]).samples[0, 0] == shown[-1]
    Recorder(tmp_path).close()


@pytest.mark.parametrize("statement", ["CREATE TABLE theirs (x)", None])
def test_someone_elses_file_is_left_alone(statement, tmp_path):
    rows(tmp_path, statement) if statement else (tmp_path / DATABASE).write_text("notes " * 100)
    before = (tmp_path / DATABASE).read_bytes()
    with pytest.raises(RecordingError):
        Recorder(tmp_path)
    assert (tmp_path / DATABASE).read_bytes() == before
