"""Signals that other people recorded or simulated."""

import json

import numpy as np
import pytest

import analyzer


def test_independent_captures_match_their_truth(shared_data):
    folder = shared_data / "independent"
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        report = analyzer.analyze(analyzer.read(folder / name))
        assert (report.format, report.polarizations) == (truth["format"], truth["polarizations"]), name
        assert report.symbol_rate_hz == pytest.approx(truth["symbol_rate_hz"], rel=1e-4)
        assert abs(report.cd_ps_nm) == pytest.approx(abs(truth["cd_ps_nm"]), abs=30)
        assert report.frequency_offset_hz == pytest.approx(truth["frequency_offset_hz"], abs=2e6)
        # An optical filter takes signal away before the receiver sees it.
        assert (
            truth["osnr_db"] - (0.8 if truth["optical_filter_hz"] else 0.2)
            < report.osnr_db
            < truth["osnr_db"] + 0.1
        )


def test_qpsk_from_a_real_scope(shared_data):
    report = analyzer.analyze(analyzer.read(shared_data / "measured/coherent_qpsk.mat"), sample_rate=12.5e9)
    assert (report.format, report.polarizations) == ("QPSK", 1)
    assert report.symbol_rate_hz == pytest.approx(2.5e9, rel=1e-4)
    assert report.snr_db >= 16.5


@pytest.mark.parametrize(
    ("name", "variable", "formats"),
    [
        ("symbols_64qam", "Srx", ["64QAM"]),
        ("rf_8psk", None, ["8PSK"]),
        ("rf_16qam", None, ["16QAM"]),
        ("rf_cloud", None, [None, "8PSK"]),
    ],
)
def test_measured_symbols(shared_data, name, variable, formats):
    capture = analyzer.read(shared_data / f"measured/{name}.mat", variable=variable)
    assert analyzer.analyze(capture, symbols=True).format in formats


def test_a_shuffled_cloud_is_refused(shared_data):
    cloud = analyzer.read(shared_data / "measured/rf_cloud.mat").samples[0]
    shuffled = analyzer.Capture(np.random.default_rng(0).permutation(cloud))
    assert analyzer.analyze(shuffled, symbols=True).format is None
