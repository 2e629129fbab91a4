"""Symbols sorted into rings by amplitude, with their directions raised to a power that strips their data."""

import numpy as np

from analyzer.dsp.kernel import BATCH, Complex, kernel

RING_EDGES = np.array([0.35, 0.55, 0.72, 0.86, 1.0, 1.12, 1.24, 1.4], np.float32)
RINGS = len(RING_EDGES) + 1


def ring_sums(symbols: Complex, order: int) -> tuple[Complex, np.ndarray]:
    sums, counts = np.zeros((RINGS, 1), np.complex64), np.zeros(RINGS, np.int64)
    sort_into_rings(symbols, order, sums, counts)
    return sums[:, 0], counts


@kernel
def raise_directions(symbols: Complex, order: int, rings: np.ndarray, raised: Complex) -> None:
    """Each symbol's ring, and its direction to an even power."""
    squares = np.empty(len(symbols), np.complex64)
    for k in range(len(symbols)):
        i, q = symbols[k].real, symbols[k].imag
        squared = i * i + q * q + np.float32(1e-20)
        ring = 0
        for edge in range(RINGS - 1):
            ring += squared > RING_EDGES[edge] * RING_EDGES[edge]
        rings[k] = ring
        raised[k] = squares[k] = complex((i * i - q * q) / squared, (i * q + i * q) / squared)
    for _ in range(order // 2 - 1):
        for k in range(len(symbols)):
            raised[k] *= squares[k]


@kernel
def sort_into_rings(symbols: Complex, order: int, by_ring: Complex, counts: np.ndarray) -> None:
    """Adds to the columns of ``by_ring`` in turn, so a single column takes each ring's sum."""
    rings, raised = np.empty(len(symbols), np.uint8), np.empty(len(symbols), np.complex64)
    raise_directions(symbols, order, rings, raised)
    step = int(by_ring.shape[1] > 1)
    for k in range(len(symbols)):
        by_ring[rings[k], k * step] += raised[k]
        counts[rings[k]] += 1


@kernel
def strip(symbols: Complex, order: int, weights: Complex, spin: Complex, sums: Complex) -> None:
    block, batch = len(spin), BATCH // len(spin)
    rings, raised = np.empty(BATCH, np.uint8), np.empty(BATCH, np.complex64)
    spun = np.empty((block, RINGS), np.complex64)
    for k in range(block):
        for ring in range(RINGS):
            spun[k, ring] = weights[ring] * spin[k]
    for first in range(0, len(sums), batch):
        raise_directions(symbols[first * block : (first + batch) * block], order, rings, raised)
        for b in range(min(batch, len(sums) - first)):
            total = np.complex64(0)
            for k in range(block):
                at = np.uint64(b * block + k)
                total += raised[at] * spun[k, rings[at]]
            sums[first + b] = total
