import json

import numpy as np
import pytest
from typer.testing import CliRunner

from app import cli
from benchmarks.scope_files import GAIN_V, OFFSET_V, write_wfm


def info(*arguments):
    return CliRunner().invoke(cli, ["info", *map(str, arguments)], catch_exceptions=False)


def test_a_waveform_with_extremes_over_all_frames(tmp_path):
    for number in (1, 2):
        write_wfm(tmp_path / f"a_ch{number}.wfm", np.arange(600, dtype=np.int16).reshape(3, 200))
    shown = json.loads(info(tmp_path / "a_ch1.wfm", "--json").stdout)
    (channel,) = shown["channels"]
    assert (shown["sample_rate_hz"], shown["frames"], shown["same_capture"]) == (80e9, 3, ["a_ch2.wfm"])
    assert (channel["samples"], channel["min"], channel["max"]) == (200, OFFSET_V, OFFSET_V + 599 * GAIN_V)
    assert "80 GS/s" in info(tmp_path / "a_ch1.wfm").stdout


def test_labels_cannot_steer_the_terminal_and_nan_is_told(tmp_path):
    np.savez(tmp_path / "a.npz", **{"\x1b[2J[red]": np.full(600, np.nan)})
    words = info(tmp_path / "a.npz").stdout
    assert r"\x1b[2J[red]" in words and "NaN" in words and "does not state it" in words
    assert json.loads(info(tmp_path / "a.npz", "--json").stdout)["channels"][0]["min"] is None


@pytest.mark.parametrize("axis", ["nm", "THz"])
def test_an_osa_trace_with_its_osnr(tmp_path, axis):
    # 0.25 nm of signal, 100 times the noise's density: over 12.5 GHz (0.1002 nm), that is 23.97 dB.
    wavelength_nm = 1548 + np.arange(2001) * 0.002
    level_dbm = -50 + 10 * np.log10(1 + 100 * (abs(wavelength_nm - 1550) < 0.125))
    places = wavelength_nm if axis == "nm" else 299_792.458 / wavelength_nm
    header = f'70CSV\n"WLFREQ",{int(axis == "THz")}\n"RESLN",0.020\n"SMPL",2001\n"[TRACE DATA]"'
    np.savetxt(
        path := tmp_path / "W0001.CSV", np.c_[places, level_dbm], "%.6f", ",", header=header, comments=""
    )
    (trace,) = json.loads(info(path, "--json").stdout)["traces"]
    assert (trace["points"], trace["resolution_nm"]) == (2001, 0.02)
    assert (trace["peak_nm"], trace["osnr_db"]) == (
        pytest.approx(1550, abs=0.13),
        pytest.approx(23.97, abs=0.05),
    )
    assert "OSNR 24.0 dB" in info(path).stdout


def test_a_bad_file_is_one_line(tmp_path):
    result = info(tmp_path / "absent.csv", "--json")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
