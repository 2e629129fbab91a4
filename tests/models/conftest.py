import pytest
from typer.testing import CliRunner

from app import cli


@pytest.fixture
def constel(tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(cli, line.split(), catch_exceptions=False)


@pytest.fixture
def train_extra():
    for package in ("torch", "onnx", "sklearn"):
        pytest.importorskip(package, reason="the train extra is not installed")
