import pytest


@pytest.mark.parametrize(
    "line", ["study paper-cnn", "train --output out", "train table.csv --output lab.onnx"]
)
def test_without_the_extra_the_message_gives_the_install_command(constel, monkeypatch, tmp_path, line):
    monkeypatch.setattr("models.cli.find_spec", lambda package: None)
    result = constel(line)
    assert result.exit_code == 1 and 'pip install "constellation-analyzer[train]"' in result.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("study cnn2", "choose from paper-cnn, ibpso-dnn"),
        ("train --output lab.onnx", "needs captures"),
        ("train table.csv --output lab", "ends in .onnx"),
        ("train table.csv --output mine.onnx", "mine.json is there already"),
        ("train table.csv --output lab.onnx --model dnn", "do not go with training"),
    ],
)
def test_wrong_usage(constel, monkeypatch, tmp_path, line, advice):
    monkeypatch.setattr("models.cli.find_spec", lambda package: True)
    (tmp_path / "mine.json").write_text("{}")
    result = constel(line)
    assert result.exit_code == 2 and advice in result.stderr
