import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import analyzer
from analyzer.errors import InputError
from analyzer.monitor.readings import Reading, now
from analyzer.monitor.recorder import Recorder
from models.training.labelled import read_signals, split
from sim_backend.link import Link
from sim_backend.simulate import simulate

BENCH = Link(format="QPSK", symbol_count=8192, cd_ps_nm=100, tx_snr_db=21)
OSNRS_DB = range(14, 26)


@cache
def shot(osnr_db, **changes):
    return simulate(BENCH.changed(osnr_db=osnr_db, **changes), round(10 * osnr_db)).capture


def table(folder, labels_db=OSNRS_DB, true_db=OSNRS_DB):
    rows = ["file,osnr_db"]
    for number, (label_db, osnr_db) in enumerate(zip(labels_db, true_db, strict=False)):
        np.savez(folder / f"{number}.npz", samples=shot(osnr_db).samples, sample_rate_hz=BENCH.sample_rate_hz)
        rows.append(f"{number}.npz,{label_db}")
    (folder / "table.csv").write_text("\n".join(rows))
    return folder / "table.csv"


def record(folder, labels_db):
    with Recorder(folder) as recorder:
        for osnr_db, label_db in zip(OSNRS_DB, labels_db, strict=False):
            recorder.add_reading(Reading(1, now(), analyzer.Report(osa_osnr_db=label_db)), shot(osnr_db))
    return folder


def test_a_fine_tuned_model_reads_its_bench_and_no_other_signal(constel, train_extra, tmp_path):
    table(tmp_path)
    result = constel("train table.csv --output lab.onnx")
    assert result.exit_code == 0 and "Before" in result.stdout and "After" in result.stdout
    card = json.loads(Path("lab.json").read_text())
    figures = card["held_out"]["DP-QPSK at 32 GBd"]
    assert figures["before"]["mean_error_db"] > 1 and figures["after"]["mean_error_db"] < 0.25
    assert not set(card["data"]["training_files"]) & set(card["data"]["held_out_files"])
    assert tmp_path.name.encode() not in Path("lab.onnx").read_bytes() + Path("lab.json").read_bytes()

    report = analyzer.analyze(shot(19.5), model="lab.onnx")
    assert (report.osnr_basis, report.osnr_db) == ("model", pytest.approx(19.5, abs=0.3))
    for other in (shot(35), shot(20, format="16QAM")):
        report = analyzer.analyze(other, model="lab.onnx")
        assert report.osnr_db is None and "lab.onnx gives no OSNR" in report.warnings[-1]


def test_a_recording_gives_its_osa_readings_without_absent_or_stale_ones(tmp_path):
    labels_db, notes = [None, 15, 16, 17, 18, 19, 17, 21, 22], []
    (signal,) = read_signals([record(tmp_path, labels_db)], {}, None, notes.append)
    assert [each.point.osnr_db for each in signal.examples] == [15, 16, 17, 18, 19, 21, 22]
    assert "no OSA reading" in notes[0] and "000000007.sigmf-meta is left out" in notes[1]
    training, held_out = ([each.point.osnr_db for each in part] for part in split(signal))
    assert (training, held_out) == ([15, 16, 18, 19, 21, 22], [17])


def test_a_copy_of_a_capture_counts_once(tmp_path):
    levels_db, notes = [14, 16, 18, 18, 20, 22], []
    (signal,) = read_signals([table(tmp_path, levels_db, levels_db)], {}, None, notes.append)
    assert len(signal.examples) == 5 and "3.npz is left out: it is a copy" in notes[0]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (lambda folder: table(folder, [14, 15, 16]), "needs 5 usable files"),
        (lambda folder: table(folder, [25, 14, 22, 17, 15, 20]), "does not follow its OSNRs"),
        (lambda folder: record(folder, [None, None]), "no capture .* has an OSA reading"),
        (lambda folder: folder, "is no recording"),
    ],
)
def test_captures_that_cannot_teach_are_refused(tmp_path, source, cause):
    with pytest.raises(InputError, match=cause):
        read_signals([source(tmp_path)], {}, None, print)
