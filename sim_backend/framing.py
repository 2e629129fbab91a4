"""The known symbols that a transceiver puts among its data: pilots and frame headers."""

import numpy as np

from analyzer.dsp.kernel import Complex
from analyzer.units import from_db
from sim_backend.link import Link

_QUARTER_TURNS = np.array([1, 1j, -1, -1j])


def framed(link: Link, symbols: Complex, rng: np.random.Generator) -> Complex:
    """``symbols`` with pilots and headers in the place of some. The record starts anywhere in a frame."""
    if link.pilot_period is None and not link.header_symbols:
        return symbols
    symbols = symbols.copy()
    polarizations, count = symbols.shape
    if link.training_power_db is None:
        points = link.alphabet()[0]
        corner = points[np.abs(points).argmax()]
    else:
        corner = (1 + 1j) * np.sqrt(from_db(link.training_power_db) / 2)
    place = np.arange(count) + rng.integers(link.frame_symbols)
    pilots = corner * rng.choice(_QUARTER_TURNS, (polarizations, link.frame_symbols))
    if link.pilot_period is not None:
        is_pilot = place % link.pilot_period == 0
        symbols[:, is_pilot] = pilots[:, place[is_pilot] % link.frame_symbols]
    phases = _QUARTER_TURNS[:: 2 if link.header_format == "BPSK" else 1]
    header = corner * rng.choice(phases, (polarizations, link.header_symbols))
    place %= link.frame_symbols
    is_header = place < link.header_symbols
    symbols[:, is_header] = header[:, place[is_header]]
    return symbols
