"""Spectra are drawn here from closed forms, with none of the simulator's code."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from analyzer.instruments import OsaTrace
from analyzer.measure.osa import trace_osnr

WAVELENGTH_NM = np.linspace(1547, 1553, 3001)
OFFSET_GHZ = 299792458 / WAVELENGTH_NM - 299792458 / 1550


def raised_cosine(rate_gbd=32, rolloff=0.2, centre_ghz=0):
    """Of unit power, in 1/GHz."""
    edge = (np.abs(OFFSET_GHZ - centre_ghz) / rate_gbd - (1 - rolloff) / 2) / rolloff
    return np.cos(np.pi / 2 * np.clip(edge, 0, 1)) ** 2 / rate_gbd


def nrz(rate_gbd):
    shape = np.sinc(OFFSET_GHZ / rate_gbd) ** 2 * 2 ** -((OFFSET_GHZ / rate_gbd) ** 2)
    return shape / -np.trapezoid(shape, OFFSET_GHZ)


def ase(osnr_db):
    return 10 ** (-osnr_db / 10) / 12.5


def pass_band(width_ghz):
    return 2 ** -np.minimum((2 * OFFSET_GHZ / width_ghz) ** 8, 200)


def swept(density, resolution_nm=0.1, ripple=0.005):
    seen = gaussian_filter1d(density * resolution_nm, resolution_nm / 2.355 / 0.002, mode="nearest")
    return OsaTrace(
        WAVELENGTH_NM, seen * np.random.default_rng(0).normal(1, ripple, seen.shape), resolution_nm
    )


@given(
    osnr_db=st.floats(8, 38),
    rate_gbd=st.floats(10, 96),
    rolloff=st.floats(0.02, 1),
    resolution_nm=st.sampled_from([0.02, 0.05, 0.1, 0.2]),
    tilt=st.floats(-0.04, 0.04),
)
def test_the_osnr_of_a_nyquist_channel_on_a_tilted_floor(osnr_db, rate_gbd, rolloff, resolution_nm, tilt):
    density = raised_cosine(rate_gbd, rolloff) + ase(osnr_db) * (1 + tilt * (WAVELENGTH_NM - 1550))
    assert trace_osnr(swept(density, resolution_nm)).osnr_db == pytest.approx(osnr_db, abs=0.1)


@pytest.mark.parametrize("resolution_nm", [0.02, 0.05, 0.1])
@pytest.mark.parametrize("rate_gbd", [10, 14, 28, 56])
def test_side_lobes_are_signal_and_not_floor(rate_gbd, resolution_nm):
    assert trace_osnr(swept(nrz(rate_gbd) + ase(35), resolution_nm)).osnr_db == pytest.approx(35, abs=0.1)


@pytest.mark.parametrize(
    ("width_ghz", "later_noise_db", "resolution_nm"),
    [
        (40, 60, 0.2),
        (44, 36, 0.02),
        (100, 36, 0.2),
        (50, 60, 0.1),
        (50, 36, 0.02),
        (75, 36, 0.1),
        (150, 30, 0.02),
        (200, 36, 0.2),
        (400, 36, 0.1),
    ],
)
def test_a_floor_that_a_filter_has_cut_is_flagged(width_ghz, later_noise_db, resolution_nm):
    density = (raised_cosine() + ase(20)) * pass_band(width_ghz) + ase(later_noise_db)
    reading = trace_osnr(swept(density, resolution_nm))
    if reading.osnr_db is None:
        assert "filter" in reading.reason
    else:  # a pass band wide enough shows the true floor
        assert reading.osnr_db == pytest.approx(
            -10 * np.log10(12.5 * (ase(20) + ase(later_noise_db))), abs=0.15
        )


def test_a_drooping_nyquist_channel_s_ledge_is_no_side_lobe():
    channel = raised_cosine(60, 0.4) * 2 ** -((OFFSET_GHZ / 32) ** 2)
    density = (channel + ase(22)) * pass_band(130) + ase(32)
    assert "ledge" in trace_osnr(swept(density)).reason


def test_side_lobes_that_are_merged_into_a_ledge_ask_for_a_finer_resolution():
    assert "0.1 nm or finer" in trace_osnr(swept(nrz(28) + ase(35), 0.2)).reason


def test_among_several_channels_one_must_be_named():
    trace = swept(
        raised_cosine(centre_ghz=-100) + 0.5 * raised_cosine() + raised_cosine(centre_ghz=100) + ase(23), 0.05
    )
    assert "3 peaks" in trace_osnr(trace).reason
    assert trace_osnr(trace, 1550.0).osnr_db == pytest.approx(20, abs=0.1)
    assert trace_osnr(trace, 1550.8).osnr_db == pytest.approx(23, abs=0.1)
    assert "no channel at 1552.000" in trace_osnr(trace, 1552.0).reason


@pytest.mark.parametrize("grid_ghz", [37.5, 50])
def test_a_dense_grid_hides_the_floor(grid_ghz):
    density = sum(raised_cosine(centre_ghz=grid_ghz * each) for each in range(-2, 3)) + ase(25)
    assert trace_osnr(swept(density), 1550.0).osnr_db is None


def test_channels_that_touch_are_not_read_as_one():
    density = sum(raised_cosine(centre_ghz=37.5 * each) for each in range(-1, 2)) + ase(25)
    assert trace_osnr(swept(density)).osnr_db is None


def test_the_analyzers_own_noise_is_not_taken_for_the_links():
    noise = 1e-6 * np.random.default_rng(1).standard_normal(len(WAVELENGTH_NM))
    trace = OsaTrace(WAVELENGTH_NM, np.maximum(swept(raised_cosine()).power_mw + noise, 0), 0.1)
    assert "own noise" in trace_osnr(trace).reason


@pytest.mark.parametrize(
    "power_mw", [np.zeros(3001), np.ones(3001), swept(np.ones(3001), ripple=0.1).power_mw]
)
def test_no_signal_gives_no_osnr(power_mw):
    assert trace_osnr(OsaTrace(WAVELENGTH_NM, power_mw, 0.1)).osnr_db is None


@given(st.integers(0, 10**6), st.integers(1, 400), st.sampled_from([None, 0.02, 2.0]))
def test_any_trace_gives_a_number_or_a_reason(seed, count, resolution_nm):
    rng = np.random.default_rng(seed)
    power_mw = np.exp(np.cumsum(rng.standard_normal(count))) * (rng.random(count) > 0.1)
    reading = trace_osnr(OsaTrace(np.linspace(1549, 1551, count), power_mw, resolution_nm))
    assert (reading.osnr_db is None) != (reading.reason is None)
