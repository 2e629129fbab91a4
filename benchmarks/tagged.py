"""Captures that carry their acquisition's number on every channel, so that a stale or mixed one shows."""

import numpy as np

from analyzer.capture import Capture
from sim_backend.bench import Source
from sim_backend.link import Link
from sim_backend.simulate import RMS_V

_BITS = 24


def noise(link: Link, rng: np.random.Generator) -> Capture:
    """Much quicker than a link, where only the transfer matters."""
    count = int(link.symbol_count * link.sample_rate_hz / link.symbol_rate_hz)
    return Capture(RMS_V * rng.standard_normal((4, count), np.float32).clip(-4, 4), link.sample_rate_hz)


class Tagged:
    """A bench's source. With ``pool``, that many captures of each link are made, and then used in turn."""

    def __init__(self, source: Source = noise, pool: int = 0) -> None:
        self._source, self._pool = source, pool
        self._made: dict[tuple[Link, int], Capture] = {}
        self.count = 0
        self.last: Capture | None = None

    def __call__(self, link: Link, rng: np.random.Generator) -> Capture:
        self.count += 1
        if self._pool and (key := (link, self.count % self._pool)) not in self._made:
            self._made[key] = self._source(link, rng)
        samples = (self._made[key] if self._pool else self._source(link, rng)).samples.copy()
        samples[:, :_BITS] = RMS_V * (1 + 1j) * (2 * (self.count >> np.arange(_BITS) & 1) - 1)
        self.last = Capture(samples, link.sample_rate_hz)
        return self.last


def tags(capture: Capture) -> set[int]:
    """The numbers on its channels; none if it was taken in the dark."""
    rails = np.concatenate([capture.samples.real, capture.samples.imag])[:, :_BITS]
    return {int((rail > 0) @ (1 << np.arange(_BITS))) for rail in rails if np.abs(rail).min() > RMS_V / 2}
