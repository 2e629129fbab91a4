"""Two polarizations that are unlike, against the noise that was put on each."""

import numpy as np
import pytest

import analyzer
from analyzer.modulation import CONSTELLATIONS
from analyzer.units import to_db
from sim_backend.devices import white_noise

COUNT = 16384


def report_of(names, noises=(0.005, 0.005), is_spun=False, **options):
    rng = np.random.default_rng(0)
    rows = np.array([rng.choice(CONSTELLATIONS[name], COUNT) for name in names])
    rows[1] *= np.exp(2j * np.pi * rng.random(COUNT) * is_spun)
    rows += [white_noise((COUNT,), noise, rng) for noise in noises]
    return analyzer.analyze(analyzer.Capture(rows), symbols=True, **options)


@pytest.mark.parametrize("name", ["QPSK", "16QAM", "64QAM"])
@pytest.mark.parametrize("times", [2, 4, 10])
def test_the_snr_is_that_of_the_mean_noise(name, times):
    noises = (0.004, 0.004 * times)
    assert report_of([name] * 2, noises).snr_db == pytest.approx(-to_db(np.mean(noises)), abs=0.25)


@pytest.mark.parametrize(
    "names", [("QPSK", "8PSK"), ("QPSK", "64QAM"), ("8QAM", "16QAM"), ("16QAM", "64QAM"), ("32QAM", "64QAM")]
)
def test_two_formats_are_not_named_as_one(names):
    assert report_of(names).status == "unknown_format"


def test_a_given_format_must_fit_both():
    assert "only one polarization looks like 16QAM" in report_of(("16QAM", "32QAM"), format="16QAM").reason


@pytest.mark.parametrize("name", ["16QAM", "64QAM"])
def test_a_carrier_on_one_polarization_is_not_enough(name):
    assert "only one polarization" in report_of([name] * 2, is_spun=True).reason
