import numpy as np
import pytest

import analyzer
from analyzer import Capture
from analyzer.modulation import CONSTELLATIONS, psk, unit_power
from sim_backend.devices import white_noise
from sim_backend.link import IDEAL
from sim_backend.simulate import simulate

LINK = IDEAL.changed(osnr_db=28.08, frequency_offset_hz=6e8, cd_ps_nm=500.0, dgd_ps=5.0, linewidth_hz=5e4)
APSK = np.concatenate([psk(4), 2.7 * psk(12)])


@pytest.mark.parametrize(
    ("name", "entropy_bits"),
    [("BPSK", 1), ("8QAM-rect", 3), ("128QAM", 7), ("256QAM", 8), ("PS-16QAM", 3.85), ("PS-16QAM", 3.3),
     ("PS-64QAM", 5.85), ("PS-64QAM", 5.3)],
)  # fmt: skip
def test_each_is_named_with_its_entropy(name, entropy_bits):
    link = LINK.changed(format=name, entropy_bits=entropy_bits if "PS-" in name else None)
    report = analyzer.analyze(simulate(link).capture)
    assert (report.format, report.polarizations) == (name, 2)
    assert report.entropy_bits == pytest.approx(entropy_bits, abs=0.05)
    assert report.osnr_db == pytest.approx(link.osnr_db, abs=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_two_bpsk_polarizations_are_not_taken_for_qpsk(seed):
    report = analyzer.analyze(
        simulate(LINK.changed(format="BPSK", symbol_count=8192, dgd_ps=0.0), seed).capture
    )
    assert (report.format, report.polarizations) == ("BPSK", 2)


@pytest.mark.parametrize(
    ("points", "loss_db"), [(APSK, 0.3), (psk(6), 0.3), (np.array([0, 1, 1j, 2 + 1j, 3, -1.5 + 2j, -2]), 1.3)]
)
def test_the_users_own_points(tmp_path, points, loss_db):
    np.savetxt(
        tmp_path / "points.csv", np.c_[points.real, points.imag], delimiter=",", header="I,Q", comments=""
    )
    capture = simulate(LINK.changed(symbol_count=16384), 0, unit_power(points - points.mean())).capture
    report = analyzer.analyze(capture, constellation=tmp_path / "points.csv")
    assert report.format == "custom"
    assert -loss_db < report.osnr_db - LINK.osnr_db < 0.1


def test_points_that_are_not_the_signals_are_refused():
    assert (
        analyzer.analyze(simulate(LINK.changed(symbol_count=16384)).capture, constellation=APSK).format
        is None
    )


def test_one_real_channel_on_an_intermediate_frequency():
    link = LINK.changed(
        polarizations=1, receiver_polarizations=1, rotation_deg=0.0, dgd_ps=0.0, symbol_rate_hz=10e9,
        frequency_offset_hz=13e9, symbol_count=8192,
    )  # fmt: skip
    report = analyzer.analyze(Capture(simulate(link).capture.samples.real, 80e9))
    assert report.format == "16QAM"
    assert (report.symbol_rate_hz, report.frequency_offset_hz) == pytest.approx((10e9, 13e9), rel=1e-4)


def test_baseband_i_alone_is_refused():
    report = analyzer.analyze(
        Capture(simulate(LINK.changed(symbol_count=8192)).capture.samples[0].real, 80e9)
    )
    assert report.format is None and "Q dead" in report.reason


def test_symbols_that_overlap_are_equalized():
    rng = np.random.default_rng(0)
    symbols = np.convolve(rng.choice(CONSTELLATIONS["16QAM"], 10000), [0.2j, 1, 0.4, -0.1], "same")
    report = analyzer.analyze(Capture(symbols + white_noise(symbols.shape, 0.003, rng)), symbols=True)
    assert report.format == "16QAM" and report.snr_db > 23
    assert "equalized" in report.warnings[0]


def test_measured_subcarrier(shared_data):
    report = analyzer.analyze(analyzer.read(shared_data / "measured/subcarrier_qpsk.mat"), sample_rate=50e9)
    assert report.format == "QPSK"
    assert (report.symbol_rate_hz, report.frequency_offset_hz) == pytest.approx((2.5e9, 6.25e9), rel=1e-4)


def test_measured_symbols_that_need_equalizing(shared_data):
    capture = analyzer.read(shared_data / "measured/unequalized_16qam.mat", variable="dataToSave:1")
    report = analyzer.analyze(capture, symbols=True)
    assert report.format == "16QAM" and report.snr_db >= 19
