"""What only changes how a capture was cabled or triggered must not change its readings.

test_pipeline.py holds one clean link to its truth under such changes. Here, links of every kind are held to
their own first reading.
"""

from functools import cache

import numpy as np
import pytest

import analyzer
from analyzer.modulation import FORMATS, RECOGNITION_SNR_DB
from sim_backend.simulate import simulate
from sim_backend.variety import dirty_link


def delayed(samples, rng):
    """By some hundreds of samples and a fraction of one."""
    ramp = np.exp(-2j * np.pi * np.fft.fftfreq(samples.shape[1]) * rng.random())
    return np.fft.ifft(np.fft.fft(samples) * ramp)[:, rng.integers(100, 500) :]


CHANGES = {
    "scaled": lambda samples, rng: samples * 10 ** rng.uniform(-9, 9),
    "rotated": lambda samples, rng: samples * np.exp(2j * np.pi * rng.random()),
    "conjugated": lambda samples, rng: samples.conj(),
    "delayed": delayed,
    "swapped": lambda samples, rng: samples[::-1],
}


@cache
def first_reading(name):
    rng = np.random.default_rng([0, FORMATS.index(name)])
    link = dirty_link(rng, name, RECOGNITION_SNR_DB[name] + rng.uniform(3, 8)).changed(symbol_count=16384)
    capture = simulate(link, rng).capture
    return link, capture, analyzer.analyze(capture)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", FORMATS)
def test_the_readings_stay_within_their_scatter(name, change):
    link, capture, first = first_reading(name)
    rng = np.random.default_rng([0, FORMATS.index(name), list(CHANGES).index(change)])
    report = analyzer.analyze(analyzer.Capture(CHANGES[change](capture.samples, rng), link.sample_rate_hz))
    for each in (first, report):
        assert (each.format, each.polarizations) == (name, link.polarizations), each.reason
    # A symbol over the whole record is the clock's own resolution, and a tenth of it is ample.
    assert report.symbol_rate_hz == pytest.approx(first.symbol_rate_hz, rel=0.1 / link.symbol_count)
    scatter_db = 2 * first.additive_snr_std_db
    assert report.snr_db == pytest.approx(first.snr_db, abs=scatter_db)
    assert report.osnr_db == pytest.approx(first.osnr_db, abs=scatter_db)
