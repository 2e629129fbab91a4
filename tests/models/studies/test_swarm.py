import numpy as np
import pytest
from scipy import optimize

from models.studies.bin_selection import select_bins
from models.studies.swarm import BPSO, IBPSO, PSO, minimize


@pytest.mark.parametrize(
    ("cost", "optimum"),
    [(lambda x: float(np.sum((x - np.arange(5) / 4) ** 2)), np.arange(5) / 4), (optimize.rosen, np.ones(2))],
    ids=["sphere", "Rosenbrock"],
)
def test_pso_finds_a_known_minimum(cost, optimum):
    rng = np.random.default_rng(0)
    best = minimize(cost, rng.uniform(-2, 2, (20, len(optimum))), PSO, 200, rng)
    assert best.position == pytest.approx(optimum, abs=0.02)
    assert best.history == sorted(best.history, reverse=True)


@pytest.mark.parametrize("rule", [BPSO, IBPSO], ids=["BPSO", "IBPSO"])
def test_a_binary_swarm_finds_a_hidden_pattern(rule):
    rng = np.random.default_rng(0)
    pattern = rng.integers(2, size=24)
    best = minimize(lambda bits: np.sum(bits != pattern), rng.integers(2, size=(30, 24)), rule, 60, rng)
    assert best.position.tolist() == pattern.tolist()


@pytest.mark.parametrize("velocity", [-2.0, -0.5, 0.0, 0.5, 2.0])
@pytest.mark.parametrize("bit", [0.0, 1.0])
def test_bits_move_with_the_papers_probabilities(velocity, bit):
    def share_of_ones(rule):
        return rule.move(np.full(40000, bit), np.full(40000, velocity), np.random.default_rng(0)).mean()

    sigmoid = 1 / (1 + np.exp(-velocity))
    assert share_of_ones(BPSO) == pytest.approx(sigmoid, abs=0.01)
    # Equation 6, then equation 7 or 8.
    chance = 1 - 2 * sigmoid if velocity <= 0 else 2 * sigmoid - 1
    assert share_of_ones(IBPSO) == pytest.approx(bit + chance * ((velocity > 0) - bit), abs=0.01)


def test_bin_selection_keeps_the_bins_that_matter_within_its_limit():
    histograms = np.random.default_rng(0).uniform(0.5, 1.5, (200, 16))
    osnr_db = 5 * histograms[:, [2, 7, 11]].sum(axis=1)
    assert np.flatnonzero(select_bins(histograms, osnr_db, 6, IBPSO, 15, 0).position).tolist() == [2, 7, 11]
