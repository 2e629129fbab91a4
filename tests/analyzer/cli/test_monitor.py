"""`constel monitor` and `constel emulate`, with the real analysis."""

import json
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from analyzer import Analyzer
from analyzer.instruments import connect
from analyzer.monitor.engine import Monitor
from app import cli
from sim_backend.bench import Bench, SimulatedScope
from sim_backend.emulators.rack import Rack
from sim_backend.link import Link

APP = Path(__file__).parents[3] / "app.py"
LINK = Link(symbol_count=8192)


def run(*arguments):
    return CliRunner().invoke(cli, ["monitor", *map(str, arguments)], catch_exceptions=False)


def readings(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_simulated_bench_in_words():
    result = run("sim:symbol_count=8192", "--count", 2, "--max", "evm_percent=1")
    lines = result.stdout.splitlines()
    assert (result.exit_code, len(lines)) == (0, 2)
    assert all(
        "DP-16QAM 32 GBd" in line and "OSNR >=" in line and "ALARM: evm_percent" in line for line in lines
    )
    assert result.stderr.count("alarm: evm_percent is") == 1


def test_a_bench_file_is_recorded_without_its_password_and_replays_alike(tmp_path):
    with Rack(Bench(LINK)) as rack:
        rack.osa.password, rack.osa.sweep_s, before = "hunter2", 0.01, dict(rack.scope.settings)
        (tmp_path / "bench.toml").write_text(
            f'[scope]\naddress = "{rack.addresses["scope_vxi11"]}"\n'
            f'[osa]\naddress = "{rack.addresses["osa"]}"\npassword = "hunter2"\n'
        )
        live = readings(
            run("--bench", tmp_path / "bench.toml", "--count", 2, "--json", "--record", tmp_path / "r")
        )
        assert rack.scope.settings == before
    assert [(each["number"], each["format"]) for each in live] == [(1, "16QAM"), (2, "16QAM")]
    assert live[-1]["source"] == rack.addresses["scope_vxi11"]
    assert live[-1]["osa_osnr_db"] == pytest.approx(24, abs=0.1)
    assert 20 < live[-1]["osnr_db"] < 24
    assert not any(b"hunter2" in each.read_bytes() for each in (tmp_path / "r").rglob("*.*"))
    replayed = readings(run(tmp_path / "r", "--json"))
    assert [each["snr_db"] for each in replayed] == pytest.approx([each["snr_db"] for each in live], abs=0.01)


def test_a_change_of_format_rate_or_dispersion_shows_in_the_very_next_capture():
    bench, shown = Bench(LINK), []
    with Monitor(SimulatedScope(bench), Analyzer()) as monitor:
        monitor.subscribe(shown.append)
        monitor.single().result(300)
        for name, value, words in [
            ("format", "QPSK", "format from 16QAM to QPSK"),
            ("symbol_rate_hz", 28e9, "symbol rate from 32"),
            ("cd_ps_nm", 3400.0, "dispersion from"),
        ]:
            bench.change(**{name: value})
            found = monitor.single().result(300).report[name]
            assert found == (value if name == "format" else pytest.approx(value, rel=0.03))
            assert shown[-2].message.startswith(words)
    assert len(shown) == 4 + 3


def test_clipping_is_reported_even_after_skew_is_taken_out(tmp_path):
    (tmp_path / "bench.toml").write_text("[receiver]\nskew_ps = [0, 2, 0, 0]\n")
    with Rack(Bench(LINK)) as rack:
        rack.scope.settings["CH2:SCAle"] = 0.025
        (reading,) = readings(
            run(rack.addresses["scope"], "--bench", tmp_path / "bench.toml", "--count", 1, "--json")
        )
    assert "clipping" in "".join(reading["warnings"])


def test_a_count_gives_up_on_a_bench_that_never_works(monkeypatch, tmp_path):
    monkeypatch.setattr("analyzer.cli.monitor.FIRST_READING_S", 0)
    (tmp_path / "bench.toml").write_text("[scope]\ntrigger_timeout_s = 0.05\n")
    with Rack(Bench(LINK)) as rack:
        rack.scope.settings["TRIGger:A:MODe"] = "NORMal"
        result = run(rack.addresses["scope"], "--bench", tmp_path / "bench.toml", "--count", 1)
        assert rack.scope.is_running
    assert (result.exit_code, result.stdout) == (1, "")
    assert "no trigger" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["absent.npz"], 1, "absent.npz"),
        (["TCPIP::"], 1, "is no scope address"),
        (["sim:nonesuch"], 1, "unknown preset"),
        (["sim", "--calibration", "absent.json"], 1, "absent.json"),
        (["--bench", "absent.toml"], 1, "absent.toml"),
        (["--min", "osnr=3"], 2, "choose from"),
        (["--min", "osnr_db"], 2, "like osnr_db=18"),
        (["--budget", "5"], 2, "like 500MB"),
        (["--keep", "alarms"], 2, "need --record"),
        (["--min", "osa_osnr_db=20"], 2, "needs --osa"),
        (["nite"], 1, "no such file or folder"),
        (["--listen", "port"], 2, "like 5025"),
    ],
)
def test_bad_input_gets_one_line(arguments, status, words):
    result = run(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert words in result.stderr


def test_emulate_prints_its_addresses_and_ends_when_told():
    command = [sys.executable, APP, "emulate", "--json", "--link", "symbol_count=1024", "--scope", "mso6"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            addresses = json.loads(process.stdout.readline())
            assert all("::127.0.0.1" in addresses[role] for role in ("scope", "osa", "attenuator"))
            with closing(connect("scope", addresses["scope"])) as scope:
                assert "MSO64" in scope.acquire().metadata["instrument"]
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0 or sys.platform == "win32"
