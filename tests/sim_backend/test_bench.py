from contextlib import closing

import numpy as np
import pytest

from analyzer.errors import InputError
from analyzer.instruments import connect
from analyzer.measure.osa import trace_osnr
from sim_backend.bench import Bench, described_link
from sim_backend.link import PRESETS


def noise_db(capture):
    """The spectrum beside the signal, against that in its middle."""
    power = np.abs(np.fft.fft(capture.samples)) ** 2
    frequency_hz = np.abs(np.fft.fftfreq(power.shape[1], 1 / capture.sample_rate_hz))
    beside, middle = power[:, abs(frequency_hz - 28e9) < 6e9].mean(), power[:, frequency_hz < 10e9].mean()
    return 10 * np.log10(beside / (middle - beside))


def test_the_attenuator_moves_the_osnr_that_scope_and_osa_both_see():
    with (
        closing(connect("scope", "sim:ideal,osnr_db=25,symbol_count=8192")) as scope,
        closing(connect("osa", "sim")) as osa,
        closing(connect("attenuator", "sim")) as attenuator,
    ):
        osa.sweep_s = 0
        attenuator.set_attenuation_db(10)
        assert trace_osnr(osa.sweep()).osnr_db == pytest.approx(15, abs=0.1)
        assert noise_db(scope.acquire()) == pytest.approx(-15 + 10 * np.log10(64 / 25), abs=0.25)


@pytest.mark.parametrize("name", PRESETS)
def test_each_presets_trace_gives_its_osnr_at_every_resolution(name):
    for resolution_nm, osnr_db in zip((0.02, 0.05, 0.1, 0.2), (12, 35, 30, 20), strict=True):
        trace = Bench(PRESETS[name].changed(osnr_db=osnr_db)).spectrum(1550, 5, resolution_nm, 1251)
        assert trace_osnr(trace).osnr_db == pytest.approx(osnr_db, abs=0.1)


def test_a_link_as_typed():
    link = described_link("400zr, format=qpsk,adc_bits=none,symbol_count=4096")
    assert link == PRESETS["400zr"].changed(format="QPSK", adc_bits=None, symbol_count=4096)
    for text in ("nonesuch", "osnr=3", "osnr_db=high", "symbol_rate_hz=none"):
        with pytest.raises(InputError):
            described_link(text)
