import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import analyzer
from analyzer.measure.calibration import Calibration
from app import cli
from sim_backend.bench import Bench, SimulatedOsa, _open_benches
from sim_backend.emulators.rack import Rack
from sim_backend.link import IDEAL
from sim_backend.simulate import simulate

LINK = IDEAL.changed(format="QPSK", symbol_count=8192, tx_snr_db=22.0, osnr_db=27.0)
SIM = "sim:ideal,format=QPSK,symbol_count=8192,tx_snr_db=22,osnr_db=27"


def run(*arguments):
    return CliRunner().invoke(cli, ["calibrate", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def no_plot(monkeypatch):
    monkeypatch.setattr("analyzer.monitor.calibration_plot.save_plot", lambda *_: None)


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shots")
    links = {str(each): LINK.changed(osnr_db=each) for each in (15, 19, 23, 27)}
    for seed, (name, link) in enumerate({**links, "16qam": LINK.changed(format="16QAM")}.items()):
        np.savez(folder / f"{name}.npz", samples=simulate(link, seed).capture.samples, sample_rate_hz=80e9)
    return folder


def test_from_a_table_as_a_spreadsheet_saves_it(shots, tmp_path):
    rows = "".join(f".\\{each}.npz;{each},0\r\n" for each in (15, 19, 23, 27))
    (table := shots / "table.csv").write_bytes(f"\ufeffFile;OSNR (dB)\r\n{rows};\r\n".encode())
    result = run(table, "--output", tmp_path / "cal.json")
    assert result.exit_code == 0, result.stderr
    assert Calibration.load(tmp_path / "cal.json").floor_snr_db == pytest.approx(22, abs=0.5)
    with Image.open(tmp_path / "cal-fit.png") as plot:
        assert plot.width > 500
    capture = simulate(LINK.changed(osnr_db=25), 9).capture
    report = analyzer.analyze(capture, calibration=tmp_path / "cal.json")
    assert (report.osnr_basis, report.osnr_db) == ("calibrated", pytest.approx(25, abs=0.25))
    assert analyzer.analyze(capture).osnr_db < 23.5
    first = (tmp_path / "cal.json").read_bytes()
    assert run(table, "--output", tmp_path / "cal.json").exit_code == 0
    assert (tmp_path / "cal.json.bak").read_bytes() == first


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("15.npz,15\nabsent.npz,19", "line 3: there is no file"),
        ("15.npz,15\n15.npz,19", "listed twice"),
        ("15.npz,15\n19.npz,high", "line 3"),
        ("15.npz,15\n19.npz,19", "3 or more"),
        ("15.npz,15\n16qam.npz,27", "16qam.npz has 16QAM, not QPSK"),
    ],
)
def test_a_bad_table_gets_one_line_and_no_calibration(rows, words, shots, tmp_path):
    (table := shots / "bad.csv").write_text(f"file,osnr_db\n{rows}\n")
    result = run(table, "--output", tmp_path / "cal.json")
    assert (result.exit_code, result.stderr.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert words in result.stderr


def test_the_table_is_never_overwritten(tmp_path):
    (table := tmp_path / "table.csv").write_text("file,osnr_db\n")
    assert run(table, "--output", table).exit_code == 2
    assert table.read_text() == "file,osnr_db\n"


def test_live_it_steps_the_attenuator_and_leaves_out_a_step_that_fails(tmp_path, no_plot):
    with Rack(Bench(LINK)) as rack:
        rack.osa.sweep_s = 0
        rack.scope.faults.inject("closed")
        tables = [
            f'[{role}]\naddress = "{rack.addresses[role]}"\n' for role in ("scope", "osa", "attenuator")
        ]
        (bench := tmp_path / "bench.toml").write_text("".join(tables) + "settle_s = 0.001\n")
        result = run(
            "--bench", bench, "--attenuations", "0,4,8,12,60", "--shots", 1, "-o", tmp_path / "cal.json"
        )
        assert rack.bench.attenuation_db == 0
    assert result.exit_code == 0, result.stderr
    assert "step 5 of 5 is left out" in result.stderr
    calibration = Calibration.load(tmp_path / "cal.json")
    assert calibration.range_db == pytest.approx((15, 27), abs=0.1)
    assert (calibration.penalty_db, calibration.floor_snr_db) == pytest.approx((0, 22), abs=0.5)
    assert (calibration.conditions.instrument, calibration.reference) == (
        rack.scope.identity,
        rack.osa.identity,
    )


@pytest.mark.parametrize("osa", [[], ["--osa", "sim"]])
def test_without_an_attenuator_it_asks_at_each_step(osa, tmp_path, monkeypatch, no_plot):
    levels_db = [15.0, 21.0, 27.0]

    def turn_the_knob(*_, **__):
        _open_benches["sim"].change(osnr_db=levels_db[-1])
        return levels_db.pop()

    monkeypatch.setattr("typer.prompt", turn_the_knob)
    monkeypatch.setattr(SimulatedOsa.__init__, "__defaults__", (0.1, 0))
    result = run("--scope", SIM, *osa, "--steps", 3, "--shots", 1, "-o", tmp_path / "cal.json")
    assert result.exit_code == 0, result.stderr
    assert Calibration.load(tmp_path / "cal.json").floor_snr_db == pytest.approx(22, abs=0.6)
