"""Each hazard of a real bench, and each kind of lost lock, against the same link's true SNR."""

import numpy as np
import pytest

import analyzer
from analyzer.dsp import stripes, training
from analyzer.measure.osnr import osnr_above_snr_db
from analyzer.modulation import CONSTELLATIONS
from sim_backend.devices import white_noise
from sim_backend.link import IDEAL
from sim_backend.simulate import simulate

SNR_DB = 22.0
LINK = IDEAL.changed(
    symbol_count=16384, osnr_db=SNR_DB + osnr_above_snr_db(2, 32e9), linewidth_hz=20e3, lo_linewidth_hz=20e3,
    frequency_offset_hz=6e8, cd_ps_nm=500.0, dgd_ps=5.0, adc_bits=10,
)  # fmt: skip
HEADER = {"frame_symbols": 8192, "header_symbols": 240}
LEFT_OUT = "gaps, headers or pilots were left out"

CASES = {
    "slow drift": {"drift_rad_s": 3e5},
    "fast drift": {"drift_rad_s": 2e6, "symbol_count": 49152, "format": "64QAM"},
    "a hop": {"hop_hz": 60e6, "hop_at": 0.6},
    "a hop while training": {"hop_hz": -40e6, "hop_at": 0.15},
    "a slip under transmitter skew": {"hop_rad": np.pi / 2, "hop_at": 0.7, "tx_skew_ps": 4.0},
    "an eighth of a turn under transmitter skew": {
        "hop_rad": 0.8,
        "hop_at": 0.76,
        "tx_skew_ps": 4.0,
        "symbol_count": 49152,
    },
    "skew that makes I and Q alike": {
        "sample_rate_hz": 400e9,
        "frequency_offset_hz": 60e9,
        "rx_skew_ps": 4.0,
    },
    "skew that makes the image the stronger": {
        "sample_rate_hz": 400e9,
        "frequency_offset_hz": 120e9,
        "rx_skew_ps": 3.2,
    },
    "both skews on one polarization": {
        "polarizations": 1,
        "format": "QPSK",
        "osnr_db": 19.0,
        "tx_skew_ps": 6.5,
        "rx_skew_ps": -7.5,
    },
    "a neighbour cut by the scope": {
        "neighbour_spacing_hz": 37e9,
        "neighbour_power_db": 2.0,
        "rolloff": 0.05,
        "frequency_offset_hz": -4e9,
    },
    "a faint band on noise that fills the scope's": {
        "format": "BPSK",
        "polarizations": 1,
        "osnr_db": 5.0,
        "sample_rate_hz": 64e9,
    },
    "stronger neighbours": {"neighbour_spacing_hz": 45e9, "neighbour_power_db": 3.0, "sample_rate_hz": 160e9},
    "pilots off the grid": {"format": "8QAM", "pilot_period": 32, "training_power_db": 0.0},
    "pilots in BPSK": {"format": "BPSK", "pilot_period": 32, "training_power_db": 0.0},
    "pilots on a cross": {"format": "32QAM", "pilot_period": 32},
    "a BPSK header": {**HEADER, "header_format": "BPSK"},
    "a QPSK header in BPSK": {**HEADER, "format": "BPSK", "header_format": "QPSK", "training_power_db": 0.0},
    "a header and receiver skew": {**HEADER, "format": "64QAM", "rx_skew_ps": 5.0},
    "skew on two inputs of one polarization": {"format": "8PSK", "polarizations": 1, "rx_skew_ps": 2.5},
    "shaping with no kurtosis": {"format": "PS-64QAM", "entropy_bits": 4.4, "dgd_ps": 13.0},
    "shaping timed on one rail": {"format": "PS-64QAM", "entropy_bits": 5.3, "tx_skew_ps": 7.0},
    "skew on a dense grid": {"format": "128QAM", "tx_skew_ps": 7.0},
    "strong shaping": {"format": "PS-16QAM", "entropy_bits": 2.7},
    "shaping at a small roll-off": {"format": "PS-64QAM", "entropy_bits": 4.8, "rolloff": 0.05},
}


@pytest.mark.parametrize("name", CASES)
def test_the_signal_is_read_as_it_was_sent(name):
    link = LINK.changed(**CASES[name])
    report = analyzer.analyze(simulate(link, 1).capture)
    assert (report.format, report.polarizations) == (link.format, link.polarizations)
    assert report.frequency_offset_hz == pytest.approx(link.frequency_offset_hz, abs=1e8)
    assert -0.75 < report.snr_db - link.ase_snr_db < 0.2
    assert any(LEFT_OUT in each for each in report.warnings) == bool(link.pilot_period or link.header_symbols)
    if link.polarizations == 2:
        assert report.receiver["skew_ps"] == pytest.approx([link.rx_skew_ps] * 2, abs=0.2)
    if link.entropy_bits:
        assert report.entropy_bits == pytest.approx(link.entropy_bits, abs=0.05)


def test_errors_are_counted_among_pilots_and_through_drift():
    shot = simulate(LINK.changed(pilot_period=32, drift_rad_s=1e6, hop_hz=30e6, symbol_count=32768), 2)
    report = analyzer.analyze(shot.capture, reference=shot.sent)
    assert report.ber_basis == "counted"
    assert report.ber < 1e-4


@pytest.mark.parametrize("seed", range(6))
def test_an_even_mixture_of_polarizations_is_no_lock(seed):
    link = IDEAL.changed(format="QPSK", symbol_count=4096, osnr_db=32.0, rotation_deg=45.0)
    assert analyzer.analyze(simulate(link, seed).capture).snr_db == pytest.approx(link.ase_snr_db, abs=1)


def test_the_clock_of_rz_is_not_its_harmonic_under_much_dispersion():
    link = LINK.changed(pulse="rz", symbol_rate_hz=64e9, sample_rate_hz=200e9, cd_ps_nm=39000.0, osnr_db=30.0)
    assert analyzer.analyze(simulate(link, 0).capture).symbol_rate_hz == pytest.approx(64e9, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_gain_imbalance_is_read_where_clusters_overlap(seed):
    link = LINK.changed(format="64QAM", symbol_count=32768, osnr_db=19.8, tx_gain_imbalance_db=0.7)
    assert analyzer.analyze(simulate(link, seed).capture).transmitter["gain_imbalance_db"] == pytest.approx(
        [0.7] * 2, abs=0.12
    )


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"osnr_db": 26.3},
        {"format": "QPSK"},
        {"format": "8PSK"},
        {"polarizations": 1},
        {"symbol_rate_hz": 31.9e9},
        {"frequency_offset_hz": 1.1e9},
        {"cd_ps_nm": 700.0},
        {"rx_skew_ps": 1.0},
        {"tx_skew_ps": 1.5},
    ],
    ids=str,
)
def test_a_tracked_capture_reads_as_it_would_blindly(change):
    live = analyzer.Analyzer()
    live.analyze(simulate(LINK, 0).capture)
    capture = simulate(LINK.changed(**change), 1).capture
    tracked, blind = live.analyze(capture), analyzer.analyze(capture)
    assert (tracked.format, tracked.polarizations) == (blind.format, blind.polarizations)
    assert tracked.snr_db == pytest.approx(blind.snr_db, abs=0.06)
    assert tracked.symbol_rate_hz == pytest.approx(blind.symbol_rate_hz, rel=1e-6)
    assert tracked.frequency_offset_hz == pytest.approx(blind.frequency_offset_hz, abs=1e6)
    assert tracked.cd_ps_nm == pytest.approx(blind.cd_ps_nm, abs=15)


def test_a_drift_too_slow_to_show_within_a_segment_is_followed_over_a_long_record():
    link = LINK.changed(symbol_count=1 << 20, drift_rad_s=4e3, sample_rate_hz=50e9)
    assert analyzer.analyze(simulate(link, 0).capture).snr_db == pytest.approx(SNR_DB, abs=0.15)


def test_tracking_a_slow_sweep_of_osnr_does_not_flatter_it():
    live = analyzer.Analyzer()
    for step in range(50):
        link = LINK.changed(format="QPSK", osnr_db=16 + 0.2 * step)
        report = live.analyze(capture := simulate(link, 0).capture)
    assert report.snr_db == pytest.approx(analyzer.analyze(capture).snr_db, abs=0.05)


def test_a_header_with_long_runs_is_no_echo():
    rng = np.random.default_rng(0)
    sent = rng.choice(CONSTELLATIONS["QPSK"], 30000)
    sent[:2000] = np.repeat(sent[:100], 20)
    received = sent + 0.04 * np.roll(sent.conj(), 1) + white_noise(sent.shape, 0.01, rng)
    assert analyzer.analyze(analyzer.Capture(received), symbols=True).snr_db > 19


def test_a_burst_of_noise_is_no_header_and_its_errors_count():
    shot = simulate(LINK, 0)
    samples = shot.capture.samples.copy()
    samples[:, 30000:30500] += white_noise((2, 500), 2.5 * samples.var(), np.random.default_rng(0))
    report = analyzer.analyze(analyzer.Capture(samples, LINK.sample_rate_hz), reference=shot.sent)
    assert not any(LEFT_OUT in each for each in report.warnings)
    assert report.ber > 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_quadrature_is_read_beside_a_large_skew(seed):
    link = LINK.changed(
        format="64QAM", symbol_count=32768, tx_skew_ps=6.6, tx_quadrature_deg=4.6, tx_gain_imbalance_db=-0.8
    )
    assert analyzer.analyze(simulate(link, seed).capture).transmitter["quadrature_deg"] == pytest.approx(
        [4.6] * 2, abs=0.25
    )


@pytest.mark.parametrize("entropy_bits", [3.15, 3.2, 3.25])
def test_segments_of_a_shaped_signal_stand_alike(entropy_bits):
    link = LINK.changed(
        format="PS-16QAM", entropy_bits=entropy_bits, symbol_count=140000, sample_rate_hz=50e9
    )
    assert analyzer.analyze(simulate(link, 0).capture).snr_db == pytest.approx(SNR_DB, abs=0.3)


@pytest.mark.parametrize("seed", range(2))
def test_64qam_deep_in_noise_is_not_taken_for_16qam(seed):
    link = LINK.changed(format="64QAM", symbol_count=50000, osnr_db=8.5 + osnr_above_snr_db(2, 32e9))
    assert analyzer.analyze(simulate(link, seed).capture).status == "unknown_format"


def test_stripes_that_the_first_fit_misses_are_mended_on_the_whole_record(monkeypatch):
    def late(equalizer, taps, lock):
        return stripes.unstripe(equalizer, taps, lock) if lock.corrected.shape[1] > 8192 else taps

    monkeypatch.setattr(training, "unstripe", late)
    link = LINK.changed(**CASES["shaping timed on one rail"])
    assert analyzer.analyze(simulate(link, 1).capture).snr_db == pytest.approx(SNR_DB, abs=0.5)
