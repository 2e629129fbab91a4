import numpy as np
import pytest

from analyzer.measure.likelihood import fit_formats
from analyzer.measure.verdict import without_false_shaping
from analyzer.modulation import CONSTELLATIONS
from sim_backend.devices import white_noise


def fit(name, noise, phase=0.0, squeeze=0.0):
    rng = np.random.default_rng(0)
    sent = rng.choice(CONSTELLATIONS[name], 60000)
    sent = sent - squeeze * (sent.real**3 + 1j * sent.imag**3)
    symbols = sent / sent.std() * np.exp(1j * rng.normal(0, phase**0.5, len(sent))) + white_noise(
        sent.shape, noise, rng
    )
    fits = without_false_shaping(fit_formats((symbols / symbols.std()).astype(np.complex64)))
    assert max(fits, key=lambda each: fits[each].log_likelihood) == name
    return fits[name]


@pytest.mark.parametrize(("name", "noise"), [("QPSK", 0.4), ("8QAM", 0.1), ("16QAM", 0.12), ("32QAM", 1e-4)])
def test_noise_is_found_within_its_stated_scatter(name, noise):
    found = fit(name, noise)
    assert found.additive_noise == pytest.approx(noise, abs=4 * found.additive_noise_std)
    assert found.additive_noise_std < 0.02 * noise


def test_phase_noise_and_compression_are_told_from_additive_noise():
    found = fit("64QAM", 0.004, phase=0.002, squeeze=0.1)
    assert found.additive_noise == pytest.approx(0.004, rel=0.03)
    assert found.phase_noise == pytest.approx(0.002, rel=0.1)
    assert found.distortion > 1e-3


@pytest.mark.parametrize(("name", "noise"), [("64QAM", 0.14), ("64QAM", 0.1), ("128QAM", 0.06)])
def test_a_dense_format_deep_in_noise_is_fitted_to_the_end(name, noise):
    rng = np.random.default_rng(1)
    symbols = rng.choice(CONSTELLATIONS[name], 60000) + white_noise((60000,), noise, rng)
    fits = fit_formats((symbols / symbols.std()).astype(np.complex64))
    assert fits[name].additive_noise == pytest.approx(noise, rel=0.06)
    assert fits[name].log_likelihood > max(each.log_likelihood for each in fits.values()) - 5
