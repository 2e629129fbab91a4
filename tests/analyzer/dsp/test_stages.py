"""Stages against closed forms and plain numpy."""

import numpy as np
import pytest

from analyzer.dsp.arrays import tone
from analyzer.dsp.conditioning import condition
from analyzer.dsp.fir import correlate_stream, filter_stream
from analyzer.dsp.hop import Hop, find_hop
from analyzer.dsp.interpolation import PASSBAND, interpolate
from analyzer.dsp.smoothing import best_decay, follow
from analyzer.dsp.template import learn
from analyzer.modulation import CONSTELLATIONS
from sim_backend.devices import white_noise


@pytest.mark.parametrize("frequency", [0.01, -0.15, PASSBAND])
def test_interpolation_of_a_tone(frequency):
    positions = np.linspace(10, 900, 3000)
    error = interpolate(tone(frequency, 1000)[None], positions)[:, 0] - np.exp(
        2j * np.pi * frequency * positions
    )
    assert np.mean(np.abs(error) ** 2) < 10**-5.5


@pytest.mark.parametrize(
    ("length", "inputs", "count"), [(9, 2, 100), (24, 2, 101), (17, 1, 7), (8, 1, 4), (49, 2, 50)]
)
def test_filter_and_correlation_are_the_sums_that_they_claim(length, inputs, count):
    rng = np.random.default_rng(0)
    shapes = (2 * (count - 1) + length, inputs), (2, length, inputs), (2, count)
    stream, taps, error = (white_noise(shape, 1, rng) for shape in shapes)
    windows = np.array([stream[2 * k : 2 * k + length] for k in range(count)])
    assert np.allclose(
        filter_stream(stream, taps, 2, count), np.einsum("otp,ktp->ok", taps, windows), atol=1e-4
    )
    expected = np.einsum("ok,ktp->otp", error, windows.conj()) / count
    assert np.allclose(correlate_stream(stream, error, length, 2), expected, atol=1e-5)


def test_a_hop_is_found_where_it_was_put():
    rows = white_noise((2, 1000), 0.1, np.random.default_rng(0)) + tone(0.02, 1000)
    assert find_hop(rows, 64) is None
    hop = find_hop(rows * Hop(613, 0.11, 0.3).undoing(1000).conj(), 64)
    assert (hop.at, hop.frequency) == (pytest.approx(613, abs=2), pytest.approx(0.11, abs=1e-3))


def test_conditioning_leaves_i_and_q_equal_and_orthogonal():
    i, q = np.random.default_rng(0).normal(size=(2, 20000))
    row = condition((5 + i + 1j * (1.5 * q + 0.3 * i))[None].astype(np.complex64), True).samples[0]
    assert np.allclose(np.cov(row.real, row.imag), np.eye(2) / 2, atol=1e-3)
    assert abs(row.mean()) < 1e-5


def test_a_random_walk_is_followed_as_closely_as_a_kalman_smoother_would():
    rng = np.random.default_rng(0)
    step_variance, noise_variance = 1e-5, 1e-2
    walk = np.cumsum(rng.normal(0, step_variance**0.5, 200000))
    noise = rng.normal(0, noise_variance**0.5, len(walk))
    readings = (walk + noise).astype(np.float32)
    error = follow(readings.copy(), best_decay(readings)) - walk
    assert error.var() == pytest.approx(np.sqrt(step_variance * noise_variance) / 2, rel=0.15)
    assert abs(np.corrcoef(error, noise)[0, 1]) < 0.01


def test_the_learned_template_pulls_as_true_decisions_would():
    rng = np.random.default_rng(0)
    noise = white_noise((1, 20000), 0.003, rng)
    symbols = rng.choice(CONSTELLATIONS["32QAM"], noise.shape).astype(np.complex64) + noise
    assert np.mean(np.abs(learn(symbols, 4).errors(symbols) + noise) ** 2) < 0.1 * 0.003
