import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

import analyzer
from analyzer import Capture, InputError
from analyzer.modulation import CONSTELLATIONS, RECOGNITION_SNR_DB, grid, psk
from sim_backend.devices import white_noise
from sim_backend.link import IDEAL, PRESETS, Link
from sim_backend.simulate import simulate

SIX = ["QPSK", "8PSK", "8QAM", "16QAM", "32QAM", "64QAM"]
# 20 dB SNR, with all that the receiver must find.
LINK = IDEAL.changed(
    osnr_db=24.08, symbol_count=16384, linewidth_hz=50e3, frequency_offset_hz=7e8, cd_ps_nm=800.0, dgd_ps=4.0,
    clock_ppm=40.0, adc_bits=8,
)  # fmt: skip


def blind(link, seed=0, **options):
    return analyzer.analyze(simulate(link, seed).capture, **options)


def assert_found(report, link, tolerance_db=0.25):
    assert (report.status, report.format, report.polarizations) == ("ok", link.format, link.polarizations)
    assert report.symbol_rate_hz == pytest.approx(link.symbol_rate_hz / (1 + link.clock_ppm * 1e-6), rel=5e-6)
    assert report.frequency_offset_hz == pytest.approx(link.frequency_offset_hz, abs=5e6)
    assert report.cd_ps_nm == pytest.approx(link.cd_ps_nm, abs=40 * (32e9 / link.symbol_rate_hz) ** 2)
    assert report.osnr_db == pytest.approx(link.osnr_db, abs=tolerance_db)


@pytest.mark.parametrize("name", SIX)
def test_each_format_is_named_at_its_threshold(name):
    link = LINK.changed(format=name, osnr_db=RECOGNITION_SNR_DB[name] + 4.08, symbol_count=32768)
    report = blind(link)
    assert_found(report, link, 0.4)
    assert report.estimates["cnn"]["format"] == report.estimates["likelihood"]["format"] == name
    for estimate in report.estimates.values():
        assert estimate["snr_db"] == pytest.approx(link.ase_snr_db, abs=0.5)


@pytest.mark.parametrize(
    "changes",
    [
        {"rolloff": 0.05, "cd_ps_nm": -40000.0, "frequency_offset_hz": 3e9, "clock_ppm": -100.0},
        {"dgd_ps": 15.6, "rolloff": 0.1},
        {"sample_rate_hz": 48e9, "frequency_offset_hz": -2e9},
        {"symbol_rate_hz": 4e9, "osnr_db": 15.0, "symbol_count": 8192},
        {"polarizations": 1, "osnr_db": 10.0, "format": "QPSK"},
        {"polarizations": 1, "receiver_polarizations": 1, "rotation_deg": 0.0, "dgd_ps": 0.0},
        {"rotation_deg": 45.0, "dgd_ps": 0.0},
        {"rolloff": 1.0},
        {"pulse": "nrz", "sample_rate_hz": 160e9, "tx_bandwidth_hz": 25e9, "data": "prbs11"},
        {"rx_skew_ps": 7.0, "rx_quadrature_deg": 10.0, "rx_gain_imbalance_db": 2.0, "cd_ps_nm": 9000.0},
        {"symbol_count": 140000, "linewidth_hz": 1e6},
    ],
    ids=lambda changes: ",".join(changes),
)
def test_the_ends_of_the_range(changes):
    link = LINK.changed(**changes)
    assert_found(blind(link), link, 0.35)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_lock_and_their_bound_holds(name):
    link = PRESETS[name].changed(symbol_count=16384)
    report = blind(link)
    assert (report.format, report.polarizations, report.osnr_basis) == (
        link.format,
        link.polarizations,
        "lower_bound",
    )
    assert link.osnr_db - 3 < report.osnr_db < link.osnr_db + 0.1


def test_a_transceiver_floor_lowers_the_bound_as_the_arithmetic_says():
    report = blind(LINK.changed(osnr_db=30.0, tx_snr_db=22.0))
    assert report.osnr_db == pytest.approx(-10 * np.log10(10**-3 + 10**-2.608), abs=0.15)


def test_phase_noise_is_in_the_snr_but_not_in_the_osnr():
    report = blind(LINK.changed(format="QPSK", osnr_db=30.0, linewidth_hz=5e6, cd_ps_nm=0.0))
    assert report.osnr_db == pytest.approx(30, abs=0.4)
    assert report.snr_db < report.additive_snr_db - 0.5


def test_a_transmitter_bias_is_in_the_evm_but_not_in_the_snr():
    report = blind(LINK.changed(bias=0.1))
    assert report.snr_db == pytest.approx(20, abs=0.25)
    assert report.evm_percent == pytest.approx(100 * np.hypot(0.1, 0.1), rel=0.05)


def test_a_tiny_rolloff_locks_with_the_rate_given():
    link = LINK.changed(rolloff=0.01, symbol_count=32768)
    assert_found(blind(link, symbol_rate="32 GBd"), link)


def test_everything_can_be_given():
    report = blind(
        LINK, symbol_rate=32e9, cd_ps_nm=-800, frequency_offset=7e8, polarizations=2, format="16-qam"
    )
    assert_found(report, LINK)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"symbol_rate": 28e9}, "clock is at 32"),
        ({"symbol_rate": 16e9}, "clock is at 32"),
        ({"format": "QPSK"}, "16QAM"),
    ],
)
def test_a_wrong_setting_is_contradicted(options, words):
    report = blind(LINK, **options)
    assert report.status != "ok" and words in report.reason
    assert report.format is report.snr_db is report.osnr_db is None


def test_tracking_notices_each_change_at_once():
    live = analyzer.Analyzer()
    nrz = LINK.changed(pulse="nrz", tx_bandwidth_hz=20e9)
    for seed, link in enumerate(
        [
            LINK, LINK.changed(format="8PSK"), LINK.changed(cd_ps_nm=20000.0), LINK.changed(polarizations=1),
            LINK.changed(rx_skew_ps=3.0), nrz, nrz.changed(symbol_rate_hz=16e9, tx_bandwidth_hz=10e9), LINK,
        ]
    ):  # fmt: skip
        assert_found(live.analyze(simulate(link, seed).capture), link, 0.4)


@pytest.fixture(scope="module")
def samples():
    return simulate(LINK, 5).capture.samples


@examples(max_examples=10)
@given(st.floats(-20, 20), st.floats(0, 7), st.booleans(), st.booleans(), st.integers(0, 999))
def test_scale_turn_mirror_swap_and_delay_change_nothing(samples, decades, angle, mirror, swap, delay):
    changed = samples[:: -1 if swap else 1, delay:] * (10**decades * np.exp(1j * angle))
    report = analyzer.analyze(Capture(changed.conj() if mirror else changed, 80e9))
    assert (report.format, report.polarizations) == ("16QAM", 2)
    assert report.osnr_db == pytest.approx(LINK.osnr_db, abs=0.2)


def test_the_input_is_left_alone_and_the_report_is_json(samples):
    frozen = samples.copy()
    frozen.flags.writeable = False
    report = analyzer.analyze(Capture(frozen, 80e9))
    assert np.array_equal(frozen, samples)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["format"] == report["format"] == "16QAM"


def test_one_polarization_wired_the_other_way_is_undone(samples):
    report = analyzer.analyze(Capture([samples[0], samples[1].conj()], 80e9))
    assert report.osnr_db == pytest.approx(LINK.osnr_db, abs=0.25)
    assert "swapped" in report.warnings[0]


def test_a_burst_is_analyzed_without_the_dark(samples):
    dark = white_noise((2, 20000), 1e-6, np.random.default_rng(0))
    report = analyzer.analyze(Capture(np.hstack([dark, samples]), 80e9))
    assert report.osnr_db == pytest.approx(LINK.osnr_db, abs=0.25)
    assert "bursts" in report.warnings[0]


def test_clipping_is_reported_only_where_there_is_some():
    assert "clipping on XI" in blind(LINK.changed(full_scale_rms=2.5)).warnings[0]
    assert blind(LINK).warnings == blind(LINK.changed(adc_bits=4, full_scale_rms=8.0)).warnings == []


def ofdm(rng):
    carriers = rng.choice(grid(4, 4), (2, 150, 256)) * (np.abs(np.fft.fftfreq(256)) < 0.2)
    symbols = np.fft.ifft(carriers) * 16
    return np.concatenate([symbols[..., -16:], symbols], axis=2).reshape(2, -1)


@pytest.mark.parametrize(
    ("make", "status", "words"),
    [
        (lambda rng, good: white_noise(good.shape, 1, rng), "no_signal", "only noise"),
        (lambda rng, good: np.zeros((4, 9000)), "no_signal", "constant"),
        (
            lambda rng, good: np.exp(0.1j * np.arange(40000)) + white_noise((40000,), 0.01, rng),
            "no_signal",
            "carrier",
        ),
        (
            lambda rng, good: [good[0].real + 1e-4j * rng.normal(size=good.shape[1]), good[1]],
            "no_signal",
            "XQ is dead",
        ),
        (lambda rng, good: [good[0].real, good[0].real], "no_signal", "same waveform"),
        (lambda rng, good: ofdm(rng), "no_lock", ""),
        (
            lambda rng, good: simulate(LINK, 0, white_noise((5000,), 1, rng)).capture.samples,
            "no_lock",
            "Gaussian",
        ),
        (lambda rng, good: simulate(LINK, 0, psk(500)).capture.samples, "no_lock", "phases"),
        (lambda rng, good: simulate(LINK, 0, grid(3, 3)).capture.samples, "unknown_format", "none of"),
    ],
    ids=["noise", "zeros", "laser", "dead", "twice", "ofdm", "gaussian", "ring", "9qam"],
)
def test_what_is_no_known_signal_gets_a_reason_and_no_numbers(samples, make, status, words):
    report = analyzer.analyze(Capture(make(np.random.default_rng(1), samples), 80e9))
    assert report.status == status and words in report.reason and report.failed_stage
    assert report.format is report.snr_db is report.osnr_db is report.polarizations is None


def test_two_polarizations_on_one_input_are_not_named():
    report = blind(LINK.changed(rotation_deg=45.0, dgd_ps=0.0, receiver_polarizations=1))
    assert report.format is None and "all four channels" in report.reason


@pytest.mark.parametrize(
    ("samples", "rate_hz", "words"),
    [
        (np.full(5000, np.nan), 1e9, "NaN"),
        ([], 1e9, "empty"),
        (np.ones(100, complex), 1e9, "too short"),
        (np.ones((3, 5000)), 1e9, "wrong shape"),
        (np.ones((2, 2, 5000)), 1e9, "wrong shape"),
        ([[1, 2], [1]], 1e9, "unequal"),
        (["a", "b"], 1e9, "numbers"),
        (np.ones(5000, complex), None, "sample rate is missing"),
        (np.ones(5000, complex), -1, "positive"),
    ],
)
def test_bad_input_names_its_cause(samples, rate_hz, words):
    with pytest.raises(InputError, match=words):
        analyzer.analyze(Capture(samples, rate_hz))


def noisy_symbols(name, count, snr_db, seed=0):
    rng = np.random.default_rng(seed)
    return rng.choice(CONSTELLATIONS[name], count) + white_noise((count,), 10 ** (-snr_db / 10), rng)


@pytest.mark.parametrize("name", SIX)
def test_500_symbols_at_any_rotation_and_scale(name):
    report = analyzer.analyze(Capture(noisy_symbols(name, 500, 25) * 3e-4 * np.exp(0.4j)), symbols=True)
    assert report.format == name and report.osnr_db is None
    assert report.snr_db == pytest.approx(25, abs=1)


def test_the_snr_of_symbols_is_free_of_wrong_decisions():
    # At 15 dB, decisions on 64QAM would read over 17 dB.
    report = analyzer.analyze(Capture(noisy_symbols("64QAM", 60000, 15)), symbols=True, symbol_rate=25e9)
    assert report.snr_db == pytest.approx(15, abs=0.25)
    assert report.osnr_db == pytest.approx(15, abs=0.25)


def test_qpsk_with_an_echo_is_not_taken_for_16qam():
    symbols = noisy_symbols("QPSK", 8000, 28)
    assert analyzer.analyze(Capture(symbols + 0.5 * np.roll(symbols, 1)), symbols=True).format in (
        None,
        "QPSK",
    )


def test_the_dnn_needs_no_carrier():
    spun = noisy_symbols("16QAM", 30000, 18) * np.exp(
        7j * np.random.default_rng(2).random(30000) * np.pi / 3.5
    )
    report = analyzer.analyze(Capture(spun), symbols=True, format="16QAM")
    assert (report.status, report.failed_stage) == ("no_lock", "carrier")
    assert report.estimates["dnn"]["snr_db"] == pytest.approx(18, abs=0.5)


def test_a_long_record_is_drawn_with_one_orientation():
    analysis = analyzer.Analyzer().inspect(
        simulate(Link(symbol_count=200000, bias=0.1, polarizations=1), 1).capture
    )
    centres = [part.mean() for part in np.array_split(analysis.symbols[0], 8)]
    assert np.abs(centres - centres[0]).max() < 0.04 < 0.08 < abs(centres[0])


def test_the_eye_is_open_at_the_decision_instant(samples):
    analysis = analyzer.Analyzer().inspect(Capture(samples, 80e9))
    eye = analysis.reception.eye
    assert np.abs(eye[:, :, 4] - analysis.symbols[:, : eye.shape[1]]).mean() < 0.06


@pytest.mark.parametrize("seed", range(4))
def test_a_pattern_too_short_to_equalize_gets_no_wrong_format(seed):
    link = Link(data="prbs7", format="64QAM", osnr_db=28.0, symbol_count=16384)
    assert blind(link, seed).format in (None, "64QAM")


def test_qpsk_locks_on_the_shortest_pattern():
    link = LINK.changed(data="prbs7", format="QPSK")
    assert_found(blind(link), link, 0.4)


@pytest.mark.parametrize("count", [500, 30000])
@pytest.mark.parametrize("noise", [0.0, 0.01, 0.03])
def test_a_filled_square_is_no_qam(count, noise):
    rng = np.random.default_rng(4)
    cloud = rng.uniform(-1.22, 1.22, (count, 2)).view(complex)[:, 0] + white_noise((count,), noise, rng)
    assert analyzer.analyze(Capture(cloud), symbols=True).format is None


def test_a_tone_is_no_bpsk():
    assert analyzer.analyze(Capture(np.exp(1.3j * np.arange(5000))), symbols=True).status == "no_signal"


def test_a_drivers_count_of_clipping_is_passed_on(samples):
    assert (
        "clipping: 3 %"
        in analyzer.analyze(Capture(samples, 80e9, None, {"clipped_fraction": 0.03})).warnings[0]
    )


@pytest.mark.parametrize("seed", range(3))
def test_one_polarization_tilted_by_dgd_is_not_taken_for_miswiring(seed):
    link = LINK.changed(
        polarizations=1, dgd_ps=14.0, osnr_db=11.0, frequency_offset_hz=2e7, cd_ps_nm=0.0, rolloff=0.5
    )
    assert_found(blind(link.changed(symbol_count=32768), seed), link, 0.4)
