"""Required OSNR from points whose BER follows a closed form."""

import numpy as np
import pytest
from scipy import special

from analyzer import Report
from analyzer.measure.calibration import Conditions
from analyzer.waterfall.curve import Ideal, make_waterfall
from analyzer.waterfall.sweep import Point

ABOVE_DB = 10 * np.log10(2 * 32 / 25)
THEORY_DB = 20 * np.log10(-special.ndtri(3.8e-3)) + ABOVE_DB  # QPSK's SNR is its Q


def point(osnr_db, floor_db=99.0, bits=10**7, basis="given", true_db=None):
    snr = 1 / (10 ** ((ABOVE_DB - (true_db or osnr_db)) / 10) + 10 ** (-floor_db / 10))
    errors = round(bits * special.ndtr(-(snr**0.5)))
    return Point(osnr_db, basis, [Report(ber=errors / bits, bit_errors=errors, bits=bits)])


def hd_fec(points):
    waterfall = make_waterfall(
        Ideal.of(points, Conditions("QPSK", 2, 32e9), {}), points, [], {"HD-FEC": 3.8e-3}
    )
    return waterfall.requirements[0], waterfall.warnings


@pytest.mark.parametrize("floor_db", [99, 15, 11])
@pytest.mark.parametrize("step_db", [1, 4])
def test_a_noise_floor_gives_its_penalty(floor_db, step_db):
    required, warnings = hd_fec([point(each, floor_db) for each in range(10, 23, step_db)])
    penalty_db = -10 * np.log10(1 - 10 ** ((THEORY_DB - ABOVE_DB - floor_db) / 10))
    assert (required.theory_osnr_db, required.penalty_db) == pytest.approx((THEORY_DB, penalty_db), abs=0.01)
    assert required.required_osnr_db == pytest.approx(THEORY_DB + penalty_db, abs=0.01) and not warnings


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([point(8), point(10)], "raise the OSNR"),
        ([point(14), point(15)], "lower the OSNR"),
        ([point(11, bits=10**4), point(20, bits=10**4)], "count more bits"),
        ([point(each, basis="lower_bound") for each in (11, 14)], "only a lower bound"),
        ([point(11, true_db=14), point(14, true_db=11)], "does not fall"),
        ([point(11), point(12), point(13, true_db=11), point(14)], "off one curve"),
    ],
)
def test_what_the_points_do_not_show_is_unknown(points, words):
    required, _ = hd_fec(points)
    assert required.required_osnr_db is required.penalty_db is None and words in required.reason


def test_beating_theory_is_doubted():
    _, warnings = hd_fec([point(each - 2, true_db=each) for each in (11, 14)])
    assert "beats theory by 1.9 dB or more" in warnings[0]
