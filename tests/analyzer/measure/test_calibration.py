"""Invent a transceiver, calibrate it from noisy readings, and require the truth back."""

import json
from dataclasses import replace

import numpy as np
import pytest

from analyzer.capture import Capture
from analyzer.errors import InputError
from analyzer.measure.calibration import Calibration, Conditions, Observation
from analyzer.monitor.calibration_fit import fit
from analyzer.report import Report

SCOPE = "TEKTRONIX,MSO73304DX,B1,FV:10.14"
CONDITIONS = Conditions("16QAM", 2, 32e9, 80e9, 1700.0, SCOPE)
LEVELS_DB = np.linspace(15, 30, 6)
STD_DB = 0.02


def true_snr_db(osnr_db, floor_db=22):
    """2 x 32 GBd / 25 GHz, with a penalty of 0.5 dB."""
    return -10 * np.log10(2.56 * 10 ** ((0.5 - osnr_db) / 10) + 10 ** (-floor_db / 10))


def exact(floor_db=22, osa_error_db=0.0):
    return [Observation(each + osa_error_db, true_snr_db(each, floor_db), STD_DB) for each in LEVELS_DB]


def applied(calibration, snr_db, instrument=SCOPE, sample_rate_hz=80e9, **changes):
    signal = {"format": "16QAM", "polarizations": 2, "symbol_rate_hz": 32e9, "cd_ps_nm": 1700.0, **changes}
    report = Report(
        additive_snr_db=snr_db, additive_snr_std_db=STD_DB, osnr_db=1.0, osnr_basis="lower_bound", **signal
    )
    return calibration.apply(report, Capture([1j, 1], sample_rate_hz, metadata={"instrument": instrument}))


@pytest.fixture(scope="module")
def calibration():
    return fit(exact(), CONDITIONS)


def test_the_penalty_the_floor_and_the_osnr_come_back(calibration):
    assert (calibration.penalty_db, calibration.floor_snr_db) == pytest.approx((0.5, 22))
    report = applied(calibration, true_snr_db(27.3))
    assert (report.osnr_basis, report.osnr_db, report.warnings) == ("calibrated", pytest.approx(27.3), [])
    assert report.osnr_low_db < 27.3 < report.osnr_high_db


def test_a_transceiver_with_no_floor():
    calibration = fit(exact(floor_db=200), CONDITIONS)
    assert calibration.floor_snr_db is None
    assert applied(calibration, true_snr_db(31, 200)).osnr_db == pytest.approx(31)


@pytest.mark.parametrize(
    ("scatter_db", "osa_scatter_db", "shots"), [(0.02, 0, 1), (0.06, 0, 1), (0.02, 0, 5), (0.03, 0.05, 5)]
)
def test_the_interval_covers_the_truth_even_with_more_scatter_than_is_stated(
    scatter_db, osa_scatter_db, shots
):
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        read_db = np.repeat(rng.normal(LEVELS_DB, osa_scatter_db), shots)
        snr_db = rng.normal(np.repeat(true_snr_db(LEVELS_DB), shots), scatter_db)
        calibration = fit(
            [Observation(*each, STD_DB) for each in zip(read_db, snr_db, strict=True)], CONDITIONS
        )
        for osnr_db in rng.uniform(15, 30, 10):
            _, low_db, high_db = calibration.osnr_db(rng.normal(true_snr_db(osnr_db), scatter_db), STD_DB)
            covered.append(low_db <= osnr_db <= high_db)
    assert 0.92 < np.mean(covered) < 0.99


@pytest.mark.parametrize("osnr_db", [41, 45, 90])
def test_near_the_floor_the_reading_is_a_true_lower_bound(osnr_db, calibration):
    report = applied(calibration, true_snr_db(osnr_db) + 0.01)
    assert (report.osnr_basis, report.osnr_high_db) == ("lower_bound", None)
    assert 36 < report.osnr_db < osnr_db
    json.dumps(report.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": "QPSK"}, "16QAM, not QPSK"),
        ({"symbol_rate_hz": 28e9}, "32 GBd, not 28 GBd"),
        ({"polarizations": 1}, "2 polarizations, not 1"),
        ({"sample_rate_hz": 50e9}, "80 GS/s, not 50 GS/s"),
        ({"instrument": SCOPE.replace("B1", "B2")}, "B2"),
        ({"cd_ps_nm": 17000.0}, "not 17000 ps/nm"),
        ({"snr_db": 24.0}, "above its floor"),
    ],
)
def test_it_is_not_applied_to_anything_else(change, words, calibration):
    report = applied(calibration, **{"snr_db": 15.0, **change})
    assert (report.osnr_db, report.osnr_basis) == (1.0, "lower_bound")
    assert words in report.warnings[0]


def test_new_firmware_is_the_same_instrument_and_an_unnamed_one_is_remarked_on(calibration):
    assert not applied(calibration, 15.0, SCOPE.replace("10.14", "11.0")).warnings
    assert "names no instrument" in applied(calibration, 15.0, None).warnings[0]


@pytest.mark.parametrize(
    ("observations", "words"),
    [
        (exact()[:2], "3 or more"),
        (exact(osa_error_db=-4), "not read its peak"),
        (exact(osa_error_db=12), "ahead of any filter"),
        ([replace(each, osnr_db=45 - each.osnr_db) for each in exact()], "does not rise"),
        ([replace(each, osnr_db=19.5) if each.osnr_db == 21 else each for each in exact()], "at 19.50 dB"),
    ],
)
def test_points_that_would_give_wrong_readings_are_refused(observations, words):
    with pytest.raises(InputError, match=words):
        fit(observations, CONDITIONS)


def test_a_file_gives_the_same_calibration_or_a_refusal(calibration, tmp_path):
    calibration.save(path := tmp_path / "cal.json")
    assert Calibration.load(path) == calibration
    good = json.loads(path.read_text())
    for change, words in [
        ({"format_version": 2}, "version 1 only"),
        ({"slope": -1}, "damaged"),
        ({"floor": float("nan")}, "damaged"),
        ({"covariance": [1]}, "damaged"),
        ({"conditions": {}}, "damaged"),
    ]:
        path.write_text(json.dumps({**good, **change}))
        with pytest.raises(InputError, match=words):
            Calibration.load(path)
