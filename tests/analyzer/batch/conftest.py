import numpy as np
import pytest

from sim_backend.link import Link
from sim_backend.simulate import simulate


@pytest.fixture(scope="session")
def shots():
    """Six short QPSK captures, at OSNRs of 15 to 20 dB."""
    links = [
        Link(format="QPSK", symbol_count=4096, cd_ps_nm=100, osnr_db=osnr_db) for osnr_db in range(15, 21)
    ]
    return [simulate(link, seed).capture for seed, link in enumerate(links)]


@pytest.fixture
def archive(shots, tmp_path, monkeypatch):
    """A folder ``week`` of shot0.npz to shot5.npz, in the working folder."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "week").mkdir()
    for number, capture in enumerate(shots):
        np.savez(folder / f"shot{number}.npz", samples=capture.samples, sample_rate_hz=capture.sample_rate_hz)
    return folder


@pytest.fixture
def constel():
    """Runs the command in this process."""
    from typer.testing import CliRunner

    from app import cli

    return lambda *arguments: CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
