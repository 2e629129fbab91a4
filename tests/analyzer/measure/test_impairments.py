import numpy as np
import pytest
from typer.testing import CliRunner

import analyzer
from analyzer.measure.diagnosis import clipping_error
from app import cli
from sim_backend.link import IDEAL
from sim_backend.simulate import simulate

LINK = IDEAL.changed(
    osnr_db=25.0, frequency_offset_hz=6e8, cd_ps_nm=500.0, linewidth_hz=1e5, lo_linewidth_hz=1e5
)
FAULTS = {
    "skew_ps": (4.0, -6.0, 0.2),
    "quadrature_deg": (-3.0, 5.0, 0.3),
    "gain_imbalance_db": (0.7, -1.0, 0.1),
}
FAULTY = LINK.changed(
    dgd_ps=9.0, pdl_db=1.5, bias=0.04,
    **{f"rx_{key}": rx for key, (rx, _, _) in FAULTS.items()}, **{f"tx_{key}": tx for key, (_, tx, _) in FAULTS.items()},
)  # fmt: skip


@pytest.mark.parametrize("seed", [0, 1])
def test_faults_at_both_ends_are_told_apart_and_signed_by_a_reference(seed):
    shot = simulate(FAULTY, seed)

    report = analyzer.analyze(shot.capture, reference=shot.sent)
    for key, (rx, tx, tolerance) in FAULTS.items():
        assert report.receiver[key] == pytest.approx([rx, rx], abs=tolerance)
        assert report.transmitter[key] == pytest.approx([tx, tx], abs=tolerance)
    assert report.transmitter["bias_i_percent"] == pytest.approx([2.83, 2.83], abs=0.6)
    assert report.link["dgd_and_xy_skew_ps"] == pytest.approx(9, abs=1)
    assert report.link["pdl_and_imbalance_db"] == pytest.approx(1.5, abs=0.2)
    assert report.link["linewidth_hz"] == pytest.approx(2e5, rel=0.3)


def test_without_a_reference_the_transmitter_gives_magnitudes():
    report = analyzer.analyze(simulate(FAULTY).capture)
    for key, (_, tx, tolerance) in FAULTS.items():
        assert report.transmitter[key] == pytest.approx([abs(tx)] * 2, abs=tolerance)
    assert "transmitter signs" in report.unmeasured


def test_a_receiver_fault_put_in_by_hand_is_found_on_its_own_input():
    x, y = simulate(LINK).capture.samples
    late_q = np.fft.irfft(
        np.fft.rfft(y.imag) * np.exp(-2j * np.pi * np.fft.rfftfreq(len(y), 1 / 80e9) * 2e-12)
    )
    report = analyzer.analyze(analyzer.Capture([x.real, 1.1 * x.imag, y.real, late_q], 80e9))
    assert report.receiver["skew_ps"] == pytest.approx([0, 2], abs=0.1)
    assert report.receiver["gain_imbalance_db"] == pytest.approx([0.828, 0], abs=0.05)


def test_with_no_offset_the_two_ends_are_not_guessed_apart():
    report = analyzer.analyze(simulate(IDEAL.changed(tx_quadrature_deg=5.0)).capture)
    assert report.receiver["quadrature_deg"] == report.transmitter["quadrature_deg"] == [None, None]
    assert "offset is too small" in report.unmeasured["receiver"]


def test_the_state_of_polarization_follows_a_rotation():
    link = analyzer.analyze(simulate(LINK.changed(rotation_deg=15.0)).capture).link
    assert [link["s1"], link["s2"], link["s3"]] == pytest.approx([np.cos(np.pi / 6), 0.5, 0], abs=0.02)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tx_quadrature_deg": 8.0}, "transmitter_quadrature"),
        ({"rx_skew_ps": 3.0}, "receiver_skew"),
        ({"compression": 0.6}, "transmitter_compression"),
        ({"linewidth_hz": 4e6}, "phase_noise"),
        ({"pdl_db": 4.0}, "pdl"),
        ({"full_scale_rms": 2.0, "adc_bits": 8}, "clipping"),
    ],
)
def test_the_diagnosis_names_the_fault(changes, cause):
    assert (
        analyzer.analyze(simulate(LINK.changed(symbol_count=16384, **changes)).capture).diagnosis[0]["cause"]
        == cause
    )


def test_a_fault_costs_what_the_evm_shows():
    plain, faulty = (
        analyzer.analyze(simulate(LINK.changed(tx_quadrature_deg=each)).capture) for each in (0.0, 6.0)
    )
    lost_db = 20 * np.log10(faulty.evm_percent / plain.evm_percent)
    assert faulty.diagnosis[0]["cost_db"] == pytest.approx(lost_db, abs=0.1)


def test_clipping_error_is_that_of_a_clipped_gaussian():
    values = np.random.default_rng(0).normal(size=1_000_000)
    clipped = np.clip(values, -2, 2)
    error = np.var(clipped / np.mean(clipped * values) - values)
    assert clipping_error(np.mean(np.abs(values) > 2)) == pytest.approx(0.7 * error, rel=0.03)


def test_a_back_to_back_profile_separates_the_link_from_the_receiver(tmp_path):
    def capture(name, **changes):
        x, y = simulate(
            LINK.changed(rx_skew_ps=2.0, rx_quadrature_deg=4.0, rotation_deg=35.0, **changes)
        ).capture.samples
        y = 0.9 * np.fft.ifft(np.fft.fft(y) * np.exp(-2j * np.pi * np.fft.fftfreq(len(y), 1 / 80e9) * 6e-12))
        np.savez(tmp_path / name, samples=[x, y], sample_rate_hz=80e9)
        return str(tmp_path / name)

    path = tmp_path / "receiver.toml"
    command = ["profile", capture("bare.npz"), "--back-to-back", "--output", str(path)]
    assert CliRunner().invoke(cli, command).exit_code == 0
    assert "exists" in CliRunner().invoke(cli, command).stderr
    report = analyzer.analyze(analyzer.read(capture("link.npz", dgd_ps=4.0, pdl_db=1.0)), profile=path)
    assert report.link["dgd_ps"] == pytest.approx(4, abs=0.5)
    assert report.link["pdl_db"] == pytest.approx(1, abs=0.15)
    assert report.receiver["skew_ps"] == pytest.approx([0, 0], abs=0.1)
    assert report.receiver["quadrature_deg"] == pytest.approx([0, 0], abs=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_8psk_hides_which_axes_are_the_modulators_unless_skew_or_a_reference_shows_them(seed):
    link = LINK.changed(format="8PSK", tx_quadrature_deg=6.0)
    shot = simulate(link, seed)
    blind, known = analyzer.analyze(shot.capture), analyzer.analyze(shot.capture, reference=shot.sent)
    assert blind.transmitter["quadrature_deg"] == blind.transmitter["gain_imbalance_db"] == [None, None]
    assert blind.diagnosis[0]["cause"] == "transmitter_quadrature_or_gain"
    assert known.transmitter["quadrature_deg"] == pytest.approx([6, 6], abs=0.3)

    skewed = analyzer.analyze(simulate(link.changed(tx_skew_ps=3.0), seed).capture).transmitter
    assert skewed["skew_ps"] == pytest.approx([3, 3], abs=0.2)
    assert skewed["quadrature_deg"] == pytest.approx([6, 6], abs=0.3)


def test_a_hop_in_frequency_is_no_linewidth():
    report = analyzer.analyze(simulate(LINK.changed(hop_hz=8e6, hop_at=0.4, osnr_db=18.0)).capture)
    assert report.link["linewidth_hz"] == pytest.approx(2e5, rel=0.4)


def with_skews(link, skews_ps):
    samples = simulate(link).capture.samples
    delays = np.outer(skews_ps, np.fft.rfftfreq(samples.shape[1], 1e12 / link.sample_rate_hz))
    late_q = np.fft.irfft(np.fft.rfft(samples.imag) * np.exp(-2j * np.pi * delays), samples.shape[1])
    return analyzer.analyze(analyzer.Capture(samples.real + 1j * late_q, link.sample_rate_hz))


def test_one_polarization_gives_each_input_its_own_skew():
    link = LINK.changed(polarizations=1, receiver_polarizations=2, rotation_deg=40.0, rx_snr_db=22.0)
    assert with_skews(link, [2.0, -2.0]).receiver["skew_ps"] == pytest.approx([2, -2], abs=0.2)
    dim = with_skews(link.changed(rotation_deg=8.0), [2.0, -2.0])
    assert dim.receiver["skew_ps"] == [pytest.approx(2, abs=0.2), None]
    assert "too little" in dim.unmeasured["receiver Y"]


@pytest.mark.parametrize(("offset_hz", "quadrature_deg"), [(14e9, pytest.approx(3, abs=0.5)), (40e9, None)])
def test_skew_under_a_large_offset_is_not_taken_for_a_quadrature_error(offset_hz, quadrature_deg):
    link = LINK.changed(frequency_offset_hz=offset_hz, sample_rate_hz=128e9, rx_quadrature_deg=3.0)
    report = with_skews(link, [6.0, -1.0])
    assert report.receiver["skew_ps"] == pytest.approx([6, -1], abs=0.2)
    assert report.receiver["quadrature_deg"] == [quadrature_deg] * 2


@pytest.mark.parametrize(
    ("pulse", "skew_ps"),
    [("nrz", pytest.approx(5, abs=0.25)), ("rrc", pytest.approx(5, abs=0.25)), ("rz", None)],
)
def test_a_wide_pulse_does_not_shrink_the_transmitters_skew(pulse, skew_ps):
    link = LINK.changed(pulse=pulse, rolloff=1.0, tx_skew_ps=5.0, sample_rate_hz=128e9)
    assert analyzer.analyze(simulate(link).capture).transmitter["skew_ps"] == [skew_ps] * 2


@pytest.mark.parametrize("seed", range(4))
def test_a_large_skew_is_read_in_full_from_one_dense_polarization(seed):
    link = LINK.changed(format="64QAM", polarizations=1, receiver_polarizations=2, rotation_deg=None)
    capture = simulate(link.changed(osnr_db=22.0, rolloff=0.35, rx_skew_ps=7.0), seed).capture
    skews_ps = [each for each in analyzer.analyze(capture).receiver["skew_ps"] if each is not None]
    assert skews_ps and skews_ps == pytest.approx([7] * len(skews_ps), abs=0.3)


def test_an_offset_is_large_against_the_band_however_fast_the_scope():
    link = LINK.changed(symbol_count=8192, osnr_db=32.0, frequency_offset_hz=19e9, sample_rate_hz=400e9)
    assert with_skews(link, [6.0, 6.0]).receiver["skew_ps"] == pytest.approx([6, 6], abs=0.3)


@pytest.mark.parametrize("seed", [9, 17])
def test_a_skew_that_a_spur_suggests_does_not_flatten_one_polarization_to_a_line(seed):
    link = IDEAL.changed(
        format="64QAM", polarizations=1, receiver_polarizations=2, rotation_deg=None, symbol_count=12288,
        osnr_db=18.0, rolloff=0.5, sample_rate_hz=58e9, frequency_offset_hz=2.2e9, rx_skew_ps=2.3, spur_dbc=-25.0,
    )  # fmt: skip
    assert analyzer.analyze(simulate(link, seed).capture).format == "64QAM"


def test_the_transmitters_skew_is_taken_out_of_an_oblong_constellation():
    link = IDEAL.changed(
        format="8QAM-rect", osnr_db=28.0, rolloff=0.1, frequency_offset_hz=5e8, tx_skew_ps=7.5
    )
    assert analyzer.analyze(simulate(link).capture).snr_db == pytest.approx(link.ase_snr_db, abs=0.8)
