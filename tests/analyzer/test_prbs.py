import numpy as np
import pytest
from scipy import signal

from analyzer.prbs import PRBS_TAPS, continued, decimated_taps, prbs, reversed_taps
from sim_backend.link import Link
from sim_backend.transmitter import draw_symbols


@pytest.mark.parametrize("name", PRBS_TAPS)
def test_prbs_is_scipys_sequence(name):
    order, *taps = PRBS_TAPS[name]
    bits = prbs(name, 5000, np.random.default_rng(0))
    theirs, _ = signal.max_len_seq(order, bits[:order], 5000, [order - tap for tap in taps])
    assert np.array_equal(bits, theirs)


@pytest.mark.parametrize("name", [name for name, taps in PRBS_TAPS.items() if taps[0] <= 20])
def test_prbs_is_of_maximal_length(name):
    order = PRBS_TAPS[name][0]
    bits = prbs(name, 2**order - 2 + order, np.random.default_rng(0))
    states = np.convolve(bits, 1 << np.arange(order), "valid")
    assert (np.bincount(states)[1:] == 1).all()


@pytest.mark.parametrize("name", PRBS_TAPS)
@pytest.mark.parametrize("step", [1, 3, 4, 6, 7, -1])
def test_every_nth_bit_obeys_its_own_taps(name, step):
    lane = prbs(name, 4000, np.random.default_rng(1))[::step]
    taps = decimated_taps(PRBS_TAPS[name], step) if step > 0 else reversed_taps(PRBS_TAPS[name])
    assert np.array_equal(continued(lane[: taps[0]], taps, len(lane)), lane)


@pytest.mark.parametrize("name", ["QPSK", "8QAM", "16QAM", "32QAM", "64QAM", "256QAM"])
def test_the_simulators_lanes_leave_nearby_symbols_unrelated(name):
    """An equalizer would take a tie between them for an echo."""
    symbols = draw_symbols(Link(format=name, data="prbs15"), 32767 + 32, np.random.default_rng(0))
    rails = np.vstack([symbols.real, symbols.imag])
    ties = np.array([rails[:, lag:][:, :32767] @ rails[:, :32767].T for lag in range(32)]) / 32767
    np.fill_diagonal(ties[0], 0)
    assert np.abs(ties).max() < 0.002
