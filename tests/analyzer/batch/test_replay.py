"""Saved captures as the monitor's source."""

import json

import numpy as np
import pytest

from analyzer import InputError
from analyzer.instruments import EndOfCaptures, Scope
from analyzer.replay import Replay


def readings(result):
    assert result.exit_code == 0, result.stderr
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    return [{key: value for key, value in row.items() if key not in ("source", "time")} for row in rows]


def test_a_replay_goes_on_after_a_bad_file_and_ends(archive, shots):
    (archive / "shot1.npz").write_text("lost")
    replay = Replay(archive)
    assert isinstance(replay, Scope)
    assert (replay.acquire().samples == shots[0].samples).all()
    with pytest.raises(InputError, match=r"shot1\.npz"):
        replay.acquire()
    assert [replay.acquire().source for _ in range(4)] == [str(archive / f"shot{n}.npz") for n in range(2, 6)]
    with pytest.raises(EndOfCaptures):
        replay.acquire()


def test_nothing_to_replay_is_refused_at_once(tmp_path):
    for path, cause in ((tmp_path, "no file of a known kind"), (tmp_path / "absent.npz", "no such file")):
        with pytest.raises(InputError, match=cause):
            Replay(path)


def test_a_recording_gives_the_readings_that_it_gave_live(constel, archive):
    live = readings(constel("monitor", "sim", "--count", 3, "--record", "night", "--json"))
    assert [row["status"] for row in live] == ["ok"] * 3
    assert readings(constel("monitor", "night", "--json")) == live
    for again, first in zip(
        readings(constel("monitor", "night", "--wavelength", 1310, "--json")), live, strict=True
    ):
        assert again["cd_ps_nm"] == pytest.approx(first["cd_ps_nm"] * (1550 / 1310) ** 2, rel=0.01)
    for batch, first in zip(readings(constel("analyze", "night", "--json")), live, strict=True):
        assert batch["osnr_db"] == pytest.approx(first["osnr_db"], abs=0.1)


def test_a_recording_keeps_its_options_and_the_osa_s_readings(constel, archive):
    command = (
        "monitor",
        "sim",
        "--osa",
        "sim",
        "--count",
        2,
        "--record",
        "night #1",
        "--json",
        "--format",
        "16QAM",
    )
    live = readings(constel(*command, "--wavelength", 1310))
    replay = Replay("night #1")
    assert replay.options == {"format": "16QAM", "wavelength_nm": 1310}
    replay.acquire()
    assert replay.acquire().metadata["osa"]["osa_osnr_db"] == live[1]["osa_osnr_db"] > 20
    assert readings(constel("monitor", "night #1", "--json")) == live
    constel(*command)
    assert Replay("night #1").options == {"format": "16QAM"}


def test_each_run_replays_with_its_own_calibration_wherever_the_recording_goes(constel, archive, monkeypatch):
    sim, live = "sim:format=QPSK,symbol_count=4096,data=prbs15", []
    np.save("points.npy", [1, 1j, -1, -1j])
    for steps in (3, 4):
        bench = ("--scope", sim, "--osa", "sim", "--attenuator", "sim", "--steps", steps, "--shots", 2)
        constel("calibrate", *bench, "-o", "cal.json")
        options = ("--calibration", "cal.json", "--reference", "prbs15", "--bit-mapping", "points.npy")
        live += readings(constel("monitor", sim, "--count", 1, "--record", "night", "--json", *options))
    assert live[0]["osnr_low_db"] != live[1]["osnr_low_db"]
    (archive.parent / "night").rename(archive / "moved")
    monkeypatch.chdir(archive)
    assert [row | {"number": 1} for row in readings(constel("monitor", "moved", "--json"))] == live


def test_a_replay_s_limits_act_on_the_osa_s_readings_of_the_time(constel, archive):
    (live,) = readings(constel("monitor", "sim", "--osa", "sim", "--count", 1, "--record", "night", "--json"))
    (archive.parent / "bench.toml").write_text('[osa]\naddress = "sim:osnr_db=35"\n')
    command = ("monitor", "night", "--bench", "bench.toml", "--min", "osa_osnr_db=30", "--json")
    (again,) = readings(constel(*command))
    assert (again["osa_osnr_db"], list(again["alarms"])) == (live["osa_osnr_db"], ["osa_osnr_db"])
