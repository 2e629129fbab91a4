"""Files as release 0.1.0 wrote them, of simulated QPSK at 32 GBd. They are never made anew."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from typer.testing import CliRunner

from analyzer.measure.calibration import Calibration
from analyzer.profile import ReceiverProfile
from app import cli


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("written-by-0.1.0"), tmp_path / "old")


def monitor(*arguments):
    result = CliRunner().invoke(cli, ["monitor", *map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_recording_replays_whole_and_takes_another_run(folder):
    with closing(sqlite3.connect(folder / "night/readings.sqlite")) as database:
        live = json.loads(database.execute("SELECT json FROM readings").fetchone()[0])
    monitor("sim:symbol_count=4096", "--count", 1, "--record", folder / "night")
    old, new = monitor(folder / "night")
    assert old.keys() >= live.keys()
    assert (old["format"], old["osa_osnr_db"], new["format"]) == ("QPSK", live["osa_osnr_db"], "16QAM")
    assert old["snr_db"] == pytest.approx(live["snr_db"], abs=0.3)


def test_a_calibration_loads_whole_and_applies(folder):
    stored = json.loads((folder / "cal.json").read_text())
    del stored["format_version"], stored["kind"]
    assert asdict(Calibration.load(folder / "cal.json")).items() >= stored.items()
    (reading,) = monitor(folder / "night", "--calibration", folder / "cal.json")
    assert (reading["osnr_basis"], reading["osnr_db"]) == ("calibrated", pytest.approx(20, abs=0.5))


def test_a_bench_file_from_constel_profile_loads_whole(folder):
    assert ReceiverProfile.load(folder / "bench.toml") == ReceiverProfile(
        gain_db=[0.0, 0.296, 0.005, 0.291], skew_ps=[0.0, 0.477, -0.003, 0.48], quadrature_deg=[2.062, 1.992]
    )
