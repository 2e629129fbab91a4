import hashlib
import json
import shutil

import pytest

import analyzer
from analyzer.chosen_model import load_model
from analyzer.errors import InputError
from analyzer.inference import MODELS_FOLDER, shipped
from sim_backend.link import PRESETS
from sim_backend.simulate import simulate


def report_of(model, preset, **changes):
    link = PRESETS[preset].changed(**{"symbol_count": 16384, **changes})
    return analyzer.analyze(simulate(link, 901).capture, model=model)


@pytest.mark.parametrize(
    ("name", "osnr_db"),
    [("QPSK", 30), ("8PSK", 15), ("8QAM", 21), ("16QAM", 27), ("32QAM", 18), ("64QAM", 33)],
)
def test_the_papers_cnn_names_format_and_osnr_class(name, osnr_db):
    """This fails if the picture's look changes: then run `constel study paper-cnn` and ship its model."""
    report = report_of("paper-cnn", "cnn-paper", format=name, osnr_db=osnr_db)
    assert (report.format, report.osnr_db, report.osnr_basis) == (name, osnr_db, "model")
    assert (report.osnr_low_db, report.warnings) == (None, [])


@pytest.mark.parametrize("preset", ["ibpso-qpsk", "ibpso-16qam"])
@pytest.mark.parametrize("osnr_db", [13.0, 29.0])
def test_the_ibpso_dnn_reads_osnrs_between_the_papers_steps(preset, osnr_db):
    report = report_of("ibpso-dnn", preset, osnr_db=osnr_db, symbol_count=32768)
    assert report.osnr_basis == "model"
    assert report.osnr_db == pytest.approx(osnr_db, abs=0.29)


@pytest.mark.parametrize(
    ("model", "file", "osnr_db"), [("paper-cnn", "sp_32qam_25gbd", 22), ("ibpso-dnn", "dp_rz_qpsk_28gbd", 14)]
)
def test_the_models_read_their_links_from_another_simulator(shared_data, model, file, osnr_db):
    report = analyzer.analyze(analyzer.read(shared_data / "independent" / f"{file}.npz"), model=model)
    assert report.osnr_db == pytest.approx(osnr_db, abs=0.29)


def test_the_shipped_models_are_of_the_papers_sizes():
    assert shipped("paper-cnn").card["parameters"] == 6 * 26 + 12 * 151 + 22 * 193
    bins = shipped("ibpso-dnn").card["bins_from_0"]
    assert len(bins["QPSK"].split()) <= 55 and len(bins["16QAM"].split()) <= 65


@pytest.mark.parametrize(
    ("model", "preset", "changes", "why"),
    [
        ("paper-cnn", "cnn-paper", {"symbol_rate_hz": 20e9}, "not for 16QAM at 20 GBd"),
        ("paper-cnn", "cnn-paper", {"osnr_db": 34}, "cleaner"),
        ("paper-cnn", "cnn-paper", {"osnr_db": 12, "format": "QPSK"}, "noisier"),
        ("paper-cnn", "cnn-paper", {"symbol_count": 4096}, "needs 16000 symbols"),
        ("ibpso-dnn", "ibpso-16qam", {"format": "QPSK"}, "not for DP-QPSK at 14 GBd"),
        ("ibpso-dnn", "ibpso-16qam", {"osnr_db": 36}, "cleaner"),
    ],
)
def test_outside_its_signals_a_model_says_so_and_gives_no_number(model, preset, changes, why):
    report = report_of(model, preset, **changes)
    assert (report.status, report.osnr_db, report.osnr_basis, report.osnr_low_db) == ("ok", None, None, None)
    assert why in report.warnings[-1]


@pytest.mark.parametrize("name", ["cnn", "dnn"])
def test_a_network_like_the_shipped_ones_loads_from_its_file(name):
    by_file, by_name = (report_of(model, "default") for model in (MODELS_FOLDER / f"{name}.onnx", name))
    assert by_file.osnr_basis == "lower_bound"
    assert by_file.osnr_db == pytest.approx(by_name.osnr_db)


def edit_card(path, **changes):
    card = path.with_suffix(".json")
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))


def replace_weights(path):
    path.write_bytes(b"no network")
    edit_card(path, sha256=hashlib.sha256(b"no network").hexdigest())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.with_suffix(".json").unlink(), "no card"),
        (lambda path: path.with_suffix(".json").write_text("[1, 2]"), "damaged"),
        (lambda path: shutil.copy(MODELS_FOLDER / "dnn.json", path.with_suffix(".json")), "its card"),
        (lambda path: edit_card(path, format_version=99), "format version"),
        (lambda path: edit_card(path, view="paper_picture"), "does not match its card"),
        (lambda path: edit_card(path, signals=[]), "does not match its card"),
        (replace_weights, "not an ONNX file"),
    ],
)
def test_a_damaged_model_is_refused_by_name(tmp_path, damage, cause):
    for suffix in ("onnx", "json"):
        shutil.copy(MODELS_FOLDER / f"ibpso-dnn.{suffix}", tmp_path / f"lab.{suffix}")
    load_model(tmp_path / "lab.onnx")
    damage(tmp_path / "lab.onnx")
    with pytest.raises(InputError, match=rf"lab\.onnx.*{cause}"):
        load_model(tmp_path / "lab.onnx")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="paper-cnn, ibpso-dnn"):
        load_model("paper")
