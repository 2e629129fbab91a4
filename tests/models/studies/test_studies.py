import csv
import json
from pathlib import Path

import numpy as np
import pytest

from analyzer.chosen_model import load_model
from models.studies import cnn_data, dnn_data


def rows_of(path):
    with path.open(newline="") as file:
        return {row[0]: row[1:] for row in csv.reader(file)}


def resumes(constel, line, folder, step):
    """A step that was cut short is done again, to the same result, and no other is."""
    before = (folder / "results.md").read_text()
    (folder / "steps" / step).write_text('{"cut')
    stamps = {path: path.stat().st_mtime_ns for path in [*folder.glob("*/*"), *folder.glob("*.onnx")]}
    assert constel(line).exit_code == 0
    assert [path.name for path, stamp in stamps.items() if path.stat().st_mtime_ns != stamp] == [step]
    assert (folder / "results.md").read_text() == before


def test_the_quick_cnn_study(constel, train_extra):
    import onnx

    folder, line = Path("study-paper-cnn-quick"), "study paper-cnn --quick"
    assert constel(line).exit_code == 0
    accuracy = rows_of(folder / "accuracy.csv")
    assert all(float(accuracy[name][0]) > 95 and float(accuracy[name][1]) > 20 for name in cnn_data.FORMATS)
    assert list(rows_of(folder / "baselines.csv"))[1:] == ["Decision tree", "DW-KNN", "SVM", "BP-ANN", "CNN"]
    assert len(list(folder.glob("*.png"))) == 7
    load_model(folder / "paper-cnn.onnx")
    graph = onnx.load(folder / "paper-cnn.onnx").graph
    shapes = sorted(tuple(each.dims) for each in graph.initializer if len(each.dims) > 1)
    assert shapes == [(6, 1, 5, 5), (12, 6, 5, 5), (22, 192)]
    assert "BatchNormalization" not in {node.op_type for node in graph.node}
    resumes(constel, line, folder, "two-db.json")


def test_the_quick_ibpso_study(constel, train_extra):
    folder, line = Path("out"), "study ibpso-dnn --quick --output out"
    assert constel(line).exit_code == 0
    card = json.loads((folder / "ibpso-dnn.json").read_text())
    for name in dnn_data.LINKS:
        rows = rows_of(folder / f"{name}-whole.csv")
        assert float(rows["IBPSO-DNN"][1]) == pytest.approx(
            card["held_out"][name]["mean_error_db"], abs=0.002
        )
        assert float(rows["IBPSO-DNN"][1]) < 2  # always answering 20 dB would give 5.5
        assert float(rows["Default, calibrated"][1]) < 0.2
        assert "Cramer-Rao bound" in rows_of(folder / f"{name}-1000.csv")
    load_model(folder / "ibpso-dnn.onnx")
    resumes(constel, line, folder, "QPSK-whole-pso-dnn.json")
    assert "other settings" in constel(f"{line} --seed 1").stderr


def test_no_two_chunks_share_a_seed_so_no_test_capture_is_trained_on(monkeypatch):
    seeds = []

    def collect(chunks, *_):
        seeds.extend(chunk.seed for chunk in chunks)
        return [{"format": np.zeros(1)} for _ in chunks]

    for module in (cnn_data, dnn_data):
        monkeypatch.setattr(module, "collect", collect)
    cnn_data.make_data(3, 1000, 0, None, 1)
    for name in dnn_data.LINKS:
        dnn_data.make_data(name, 3, 3, 4096, 0, None, 1)
    assert len({np.random.default_rng(seed).random() for seed in seeds}) == len(seeds) == 48


def test_a_study_leaves_a_folder_of_other_files_alone(constel, train_extra):
    Path("results.md").write_text("mine")
    result = constel("study ibpso-dnn --quick --output .")
    assert result.exit_code == 1 and "holds other files" in result.stderr
    assert [(each.name, each.read_text()) for each in Path().iterdir()] == [("results.md", "mine")]
