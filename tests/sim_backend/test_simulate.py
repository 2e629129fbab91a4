"""The simulator against closed forms, with nothing of the receiver in between."""

import json

import numpy as np
import pytest
from scipy import signal
from typer.testing import CliRunner

from app import cli
from sim_backend.fourier import transform
from sim_backend.link import IDEAL, Link
from sim_backend.noise import white_noise
from sim_backend.simulate import simulate
from sim_backend.variety import WITHOUT, hazards_of, with_hazards

QUIET = IDEAL.changed(osnr_db=None, polarizations=1, rotation_deg=0.0, receiver_polarizations=1)


def spectrum(link):
    samples = simulate(link).capture.samples
    frequency_hz, density = signal.welch(
        samples, link.sample_rate_hz, nperseg=512, return_onesided=False, detrend=False
    )
    return frequency_hz, density.sum(axis=0)


@pytest.mark.parametrize("polarizations", [1, 2])
def test_osnr_is_signal_over_the_ase_of_both_polarizations(polarizations):
    frequency_hz, density = spectrum(IDEAL.changed(osnr_db=15.0, polarizations=polarizations))
    ase = density[(np.abs(frequency_hz) > 21e9) & (np.abs(frequency_hz) < 34e9)].mean()
    power = (density[np.abs(frequency_hz) < 21e9] - ase).sum() * frequency_hz[1]
    assert 10 * np.log10(power / (ase * 12.5e9)) == pytest.approx(15, abs=0.08)


def test_the_spectrum_is_a_raised_cosine_about_the_offset():
    frequency_hz, density = spectrum(QUIET.changed(rolloff=0.5, frequency_offset_hz=2e9))
    shape = np.cos(np.pi / 2 * np.clip((np.abs(frequency_hz - 2e9) - 8e9) / 16e9, 0, 1)) ** 2
    assert np.abs(density / density.sum() - shape / shape.sum()).sum() < 0.06


def test_dispersion_delays_the_red_side_as_standard_fibre_does():
    plain, dispersed = (
        np.fft.fft(simulate(QUIET.changed(cd_ps_nm=cd)).capture.samples[0]) for cd in (0.0, 5000.0)
    )
    band = np.abs(np.fft.fftfreq(len(plain), 1 / 80e9) + 10e9) < 1e9
    delay_ps = np.abs(np.fft.ifft(dispersed * plain.conj() * band)).argmax() * 12.5
    assert delay_ps == pytest.approx(5000 * 0.0801, abs=20)  # 10 GHz is 0.0801 nm at 1550 nm


def test_linewidth_sets_how_fast_the_phase_wanders():
    link = QUIET.changed(symbol_count=1 << 17)
    plain, wandering = (simulate(link.changed(lo_linewidth_hz=hz)).capture.samples[0] for hz in (0.0, 1e6))
    phase = np.unwrap(np.angle((wandering * plain.conj())[: 400 * 800].reshape(-1, 40).sum(axis=1)))
    assert np.var(phase[20:] - phase[:-20]) == pytest.approx(2 * np.pi * 1e6 * 800 / 80e9, rel=0.2)


def test_receiver_iq_faults_show_in_the_rails():
    row = simulate(QUIET.changed(rx_gain_imbalance_db=2.0, rx_quadrature_deg=10.0)).capture.samples[0]
    assert 20 * np.log10(row.imag.std() / row.real.std()) == pytest.approx(2, abs=0.1)
    assert np.corrcoef(row.real, row.imag)[0, 1] == pytest.approx(-np.sin(np.radians(10)), abs=0.015)


def test_the_adc_has_its_bits():
    assert len(np.unique(simulate(QUIET.changed(adc_bits=4, full_scale_rms=1.5)).capture.samples.real)) == 16


def test_drift_turns_the_poincare_sphere_at_its_rate():
    link = IDEAL.changed(osnr_db=None)
    plain, drifting = (simulate(link.changed(drift_rad_s=rate)).capture.samples for rate in (0.0, 2e6))
    for sample in (20_000, 80_000):
        near = slice(sample - 100, sample + 100)
        jones = drifting[:, near] @ np.linalg.pinv(plain[:, near])
        angle_rad = 2 * np.arccos(np.trace(jones / np.sqrt(np.linalg.det(jones))).real / 2)
        assert angle_rad == pytest.approx(2e6 * sample / 80e9, abs=0.005)


def test_a_hop_steps_frequency_and_phase_at_its_instant():
    plain, hopping = (
        simulate(link).capture.samples[0]
        for link in (QUIET, QUIET.changed(hop_hz=-2e7, hop_rad=1.0, hop_at=0.25))
    )
    since_s = (np.arange(len(plain)) - len(plain) / 4) / 80e9
    expected = plain * np.exp(1j * (since_s > 0) * (1.0 - 2 * np.pi * 2e7 * since_s))
    assert np.abs(hopping - expected)[np.abs(since_s) > 2e-10].max() < 0.02 * plain.std()


@pytest.mark.parametrize("ways", [5, 8])
def test_spurs_stand_at_fractions_of_the_sample_rate_on_every_channel(ways):
    link = IDEAL.changed(spur_dbc=-10.0, adc_interleave=ways)
    plain, spurred = (simulate(each).capture.samples for each in (IDEAL, link))
    added = spurred - plain * np.vdot(plain, spurred).real / np.vdot(plain, plain).real
    for rail in (*added.real, *added.imag):
        _, tones = signal.periodogram(rail[:80_000], scaling="spectrum")
        lines = tones[80_000 // ways :: 80_000 // ways]
        assert lines.sum() == pytest.approx(rail.var(), rel=0.01)
        assert lines / (spurred - added).real.var() == pytest.approx([0.1] * (ways // 2), rel=0.03)


def test_neighbours_have_their_place_their_power_and_their_own_data():
    link = IDEAL.changed(
        osnr_db=None, sample_rate_hz=160e9, neighbour_spacing_hz=50e9, neighbour_power_db=3.0
    )
    frequency_hz, density = spectrum(link)
    bands = [np.abs(frequency_hz - centre_hz) < 25e9 for centre_hz in (-50e9, 0, 50e9)]
    powers = np.array([density[band].sum() for band in bands])
    assert 10 * np.log10(powers / powers[1]) == pytest.approx([3, 0, 3], abs=0.05)
    centres_hz = [np.average(frequency_hz[band], weights=density[band]) for band in bands]
    assert centres_hz == pytest.approx([-50e9, 0, 50e9], abs=0.15e9)
    bins = np.fft.fftshift(np.fft.fft(simulate(link).capture.samples[0]))
    likeness = np.abs(signal.correlate(bins, bins))[len(bins) - 1 :]
    assert likeness[100:].max() < 0.05 * likeness[0]


def test_a_neighbour_that_the_scope_does_not_pass_leaves_no_alias():
    link = QUIET.changed(frequency_offset_hz=10e9)
    alone, flanked = (simulate(link.changed(neighbour_spacing_hz=hz)).capture.samples for hz in (None, 120e9))
    assert np.array_equal(alone, flanked)


def test_pilots_are_16qams_corners_at_every_32nd_symbol():
    plain, sent = (simulate(IDEAL.changed(pilot_period=period)).sent for period in (None, 32))
    (first,) = set(np.nonzero(sent != plain)[1] % 32)
    assert set(np.round(sent[:, first::32].ravel() * np.sqrt(10))) == {3 + 3j, 3 - 3j, -3 + 3j, -3 - 3j}


def test_a_header_repeats_in_every_frame_and_is_in_the_waveform():
    link = QUIET.changed(header_symbols=100, frame_symbols=4096, header_format="bpsk", training_power_db=6.0)
    shot = simulate(link)
    frames = shot.sent.reshape(8, 4096)
    is_header = np.abs(frames[0]) > 1.5
    assert is_header.sum() == 100 and (frames[:, is_header] == frames[0, is_header]).all()
    assert frames[0, is_header] ** 2 == pytest.approx(10**0.6 * 1j, rel=1e-5)
    level = np.mean(np.abs(shot.capture.samples.reshape(8, 2048, 5)) ** 2, axis=(0, 2))
    assert level[is_header[::2]].mean() / level[~is_header[::2]].mean() == pytest.approx(10**0.6, rel=0.1)


def test_hazards_are_off_by_default_and_each_is_drawn():
    assert hazards_of(Link()) == []
    assert hazards_of(with_hazards(np.random.default_rng(0), Link(), share=1)) == list(WITHOUT)


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
def test_the_noise_is_numpys_and_leaves_the_generator_as_numpy_would(bits):
    ours, numpys = (np.random.Generator(bits(3)) for _ in range(2))
    for count in (1, 2, 7, 1_000_001):
        expected = numpys.standard_normal(2 * count, np.float32)
        assert np.abs(white_noise((count,), 2.0, ours).view(np.float32) - expected).max() < 1e-6
        assert ours.random(dtype=np.float32) == numpys.random(dtype=np.float32)


@pytest.mark.parametrize("count", [1009, 1024, 7 * 1215])
def test_the_transform_is_the_fft(count):
    rows = white_noise((2, count), 1.0, np.random.default_rng(0))
    assert np.abs(transform(rows.copy()) - np.fft.fft(rows)).max() < 3e-6 * np.sqrt(count)
    assert np.abs(transform(transform(rows.copy()), is_inverse=True) - rows).max() < 5e-6


def test_a_seed_gives_the_capture_that_the_first_release_gave():
    codes = simulate(Link(symbol_count=1024), 1).capture.samples[:, -3:] * 128 / (4.5 * 0.05)
    assert np.abs(codes - [[31 - 41j, 31 - 50j, 28 - 31j], [-21 - 13j, -31 + 12j, -29 + 28j]]).max() < 1.5


def test_a_seed_gives_one_capture():
    first, again, other = (simulate(Link(symbol_count=1024), seed).capture.samples for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_command_writes_what_analyze_reads_and_overwrites_nothing(tmp_path):
    path, run = str(tmp_path / "shot.npz"), CliRunner().invoke
    options = ["--format", "8qam", "--symbol-rate", "25G", "--symbol-count", "8192", "--set", "adc_bits=none"]
    assert run(cli, ["simulate", path, *options]).exit_code == 0
    assert json.loads(str(np.load(path)["truth"]))["symbol_rate_hz"] == 25e9
    assert json.loads(run(cli, ["analyze", path, "--json"]).stdout)["format"] == "8QAM"
    again = run(cli, ["simulate", path])
    assert again.exit_code == 1 and "--overwrite" in again.stderr


@pytest.mark.parametrize(
    "options",
    [
        ["--osnr", "high"],
        ["--set", "dgd=3"],
        ["--format", "9QAM"],
        ["--cd", "nan"],
        ["--set", "header_symbols=9000"],
        ["--set", "header_format=8psk"],
    ],
)
def test_a_bad_link_option_is_wrong_usage(tmp_path, options):
    result = CliRunner().invoke(cli, ["simulate", str(tmp_path / "shot.npz"), *options])
    assert result.exit_code == 2 and len(result.stderr.splitlines()) == 1
