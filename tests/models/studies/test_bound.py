import numpy as np
import pytest

from models.studies.bound import coherent_snr_bound_db, snr_bound_db


def test_at_high_snr_the_bound_is_that_of_a_gaussians_variance():
    assert snr_bound_db("QPSK", 28, 1000) == pytest.approx(10 / np.log(10) * np.sqrt(2 / 1000), rel=0.01)


def test_rings_that_overlap_raise_the_bound():
    assert snr_bound_db("16QAM", 9.5, 65536) == pytest.approx(0.07, abs=0.005)
    assert snr_bound_db("16QAM", 30, 65536) == pytest.approx(snr_bound_db("QPSK", 30, 65536), rel=0.01)


def test_the_bound_with_a_known_carrier_is_that_of_known_symbols_at_high_snr():
    assert coherent_snr_bound_db("QPSK", 30, 65536) == pytest.approx(10 / np.log(10) / 256, abs=1e-4)
