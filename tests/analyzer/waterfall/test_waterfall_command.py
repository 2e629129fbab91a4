import csv
import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from analyzer.errors import InstrumentError
from app import cli
from sim_backend.bench import SimulatedAttenuator, SimulatedOsa
from sim_backend.link import IDEAL
from sim_backend.simulate import simulate

LINK = IDEAL.changed(format="QPSK", symbol_count=16384, data="prbs15", tx_snr_db=15.0)
SIM = "sim:ideal,format=QPSK,symbol_count=16384,data=prbs15,tx_snr_db=15,osnr_db=17"
BENCH = ("--scope", SIM, "--osa", "sim", "--attenuator", "sim", "--shots", 2, "--steps", 4)
# Of that floor at HD-FEC's Q; the transmitter's noise is also part of the power that the OSA sees.
PENALTY_DB = 10 * np.log10((1 + 10**-1.5) / (1 - 10 ** ((8.53 - 15) / 10)))


def run(*arguments):
    return CliRunner().invoke(cli, ["waterfall", *map(str, arguments)], catch_exceptions=False)


def hd_fec(result):
    return next(each for each in json.loads(result.stdout)["required"] if each["name"] == "HD-FEC")


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shots")
    links = {f"{each}": LINK.changed(osnr_db=each) for each in (11, 13, 15, 30)}
    links |= {"=random": LINK.changed(osnr_db=14, data="random"), "16qam": LINK.changed(format="16QAM")}
    for seed, (name, link) in enumerate(links.items()):
        np.savez(folder / f"{name}.npz", samples=simulate(link, seed).capture.samples, sample_rate_hz=80e9)
    return folder


def test_a_table_gives_the_penalty_a_csv_and_a_plot(shots, tmp_path, monkeypatch):
    lines = [f"{each}.npz;{each},0" for each in (30, 11, 13, 15)] + ["=random.npz;14", "16qam.npz;24"]
    monkeypatch.chdir(shots)
    (shots / "table.tsv").write_text("\n".join(["File;OSNR (dB)", *lines]))
    result = run("table.tsv", "--reference", "prbs15", "-o", tmp_path / "w.csv", "--json")
    (shots / "table.tsv").unlink()
    assert result.exit_code == 0 and hd_fec(result)["penalty_db"] == pytest.approx(PENALTY_DB, abs=0.15)
    *points, unsynced, other = rows(tmp_path / "w.csv")
    assert [float(each["osnr_db"]) for each in points] == [11, 13, 15, 30]
    assert float(points[0]["ber"]) > float(points[0]["theory_ber"]) and points[-1]["bit_errors"] == "0"
    assert unsynced["source"] == "'=random.npz" and "no pattern sync" in unsynced["left_out"]
    assert "16QAM, not QPSK" in other["left_out"] and "16QAM, not QPSK" in result.stderr
    assert float(rows(tmp_path / "w-required.csv")[1]["penalty_db"]) == hd_fec(result)["penalty_db"]
    assert Image.open(tmp_path / "w.png").height > 500


def test_a_folder_without_osnr_readings_claims_no_penalty(shots):
    result = run(shots)
    assert result.exit_code == 0 and "estimated" in result.stdout and ">= 10." in result.stdout
    assert "only a lower bound" in result.stdout and "), penalty" not in result.stdout


@pytest.fixture
def quick_osa(monkeypatch):
    monkeypatch.setattr(SimulatedOsa.__init__, "__defaults__", (0.1, 0))


def test_a_live_sweep_gives_the_penalty(quick_osa):
    result = run(*BENCH, "--reference", "prbs15", "--json")
    assert hd_fec(result)["penalty_db"] == pytest.approx(PENALTY_DB, abs=0.15)
    points = json.loads(result.stdout)["points"]
    assert [(round(each["osnr_db"]), each["captures"]) for each in points] == [
        (11, 2),
        (13, 2),
        (15, 2),
        (17, 2),
    ]


def test_a_sweep_that_breaks_keeps_its_steps(quick_osa, tmp_path, monkeypatch):
    def fail_at_the_third(self, level_db, working=SimulatedAttenuator.set_attenuation_db):
        if level_db == 4:
            raise InstrumentError("the attenuator does not answer")
        working(self, level_db)

    monkeypatch.setattr(SimulatedAttenuator, "set_attenuation_db", fail_at_the_third)
    monkeypatch.setattr("analyzer.waterfall.plot.save_plot", lambda *_: None)
    result = run(*BENCH, "-o", tmp_path / "w.csv")
    assert result.exit_code == 1 and "does not answer" in result.stderr and len(rows(tmp_path / "w.csv")) == 2


@pytest.mark.parametrize("more", [[], ["--overwrite"]])
def test_another_file_is_never_overwritten(more, tmp_path):
    (table := tmp_path / "table.csv").write_text("file,osnr_db\n")
    assert run(table, "-o", table, *more).exit_code == 2 and table.read_text() == "file,osnr_db\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "give either"),
        (["absent", "--scope", "sim"], 2, "give either"),
        (["absent"], 1, "absent"),
        (["absent", "--threshold", 3], 2, "--threshold"),
        (["absent", "--reference", "prbs16"], 2, "unknown pattern"),
        (["absent", "--reference", "sent.mat:Stx"], 1, "cannot read the reference"),
        (["absent", "--bit-mapping", "map.csv"], 2, "needs --reference"),
    ],
)
def test_bad_input_gets_one_line(arguments, status, words):
    result = run(*arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (status, 1) and words in result.stderr


def test_a_recording_brings_its_osa_readings(quick_osa, tmp_path):
    monitor = ["monitor", SIM, "--osa", "sim", "--count", "1", "--record", str(tmp_path / "night")]
    assert CliRunner().invoke(cli, monitor, catch_exceptions=False).exit_code == 0
    (point,) = json.loads(run(tmp_path / "night", "--json").stdout)["points"]
    assert (point["osnr_basis"], round(point["osnr_db"])) == ("osa", 17)
