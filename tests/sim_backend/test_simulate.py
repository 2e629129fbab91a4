"""The simulator against closed forms, with nothing of the receiver in between."""

import json

import numpy as np
import pytest
from scipy import signal
from typer.testing import CliRunner

from app import cli
from sim_backend.link import IDEAL, Link
from sim_backend.simulate import simulate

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
    "options", [["--osnr", "high"], ["--set", "dgd=3"], ["--format", "9QAM"], ["--cd", "nan"]]
)
def test_a_bad_link_option_is_wrong_usage(tmp_path, options):
    result = CliRunner().invoke(cli, ["simulate", str(tmp_path / "shot.npz"), *options])
    assert result.exit_code == 2 and len(result.stderr.splitlines()) == 1
