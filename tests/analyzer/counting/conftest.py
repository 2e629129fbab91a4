import numpy as np
import pytest

from analyzer import Report
from analyzer.counting import SignalModel, count_errors, load_reference
from analyzer.dsp.symbols import Symbols
from analyzer.modulation import CONSTELLATIONS


class Channel:
    """Gaussian noise on one format's symbols, with no receiver between them and the count."""

    def __init__(self, name, snr_db, probabilities=None, points=None):
        self.rng = np.random.default_rng(7)
        points = CONSTELLATIONS[name] if points is None else points
        self.probabilities = np.full(len(points), 1 / len(points)) if probabilities is None else probabilities
        self.points = points / np.sqrt(self.probabilities @ np.abs(points) ** 2)
        noise = 10 ** (-snr_db / 10)
        self.model = SignalModel(name, self.points, self.probabilities, (1 + noise) ** -0.5, noise)

    def draw(self, *shape):
        return self.rng.choice(self.points, shape, p=self.probabilities)

    def noisy(self, sent):
        noise = self.rng.standard_normal((*sent.shape, 2)).view(complex)[..., 0]
        return sent + noise * np.sqrt(self.model.noise / 2)

    def count(self, received=None, reference=None, bit_mapping=None, positions=None):
        scaled = np.atleast_2d(self.model.signal_rms * (0 if received is None else received)).astype(
            np.complex64
        )
        symbols = Symbols(scaled, scaled, 0.0, np.zeros((len(scaled), 1)), 0.0, None, positions=positions)
        loaded = None if reference is None else load_reference(reference, bit_mapping)
        return count_errors(Report(evm_percent=10.0), symbols, self.model, loaded)


@pytest.fixture(scope="session")
def channel():
    return Channel
