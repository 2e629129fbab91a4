"""Symbols sorted into rings by amplitude, with their directions raised to a power that strips their data."""

import numpy as np

from analyzer.dsp.kernel import BATCH, Complex, kernel, scratch

RING_EDGES = np.array([0.35, 0.55, 0.72, 0.86, 1.0, 1.12, 1.24, 1.4], np.float32)
RINGS = len(RING_EDGES) + 1


def ring_sums(symbols: Complex, order: int) -> tuple[Complex, np.ndarray]:
    """Of the raised directions, and each ring's count."""
    sums, counts = sort_into_rings(symbols, order, 1)
    return sums[:, 0], counts


def sort_into_rings(symbols: Complex, order: int, columns: int) -> tuple[Complex, np.ndarray]:
    """The raised directions by ring, in a column each or all in one; and each ring's count."""
    by_ring, counts = np.zeros((RINGS, columns), np.complex64), np.zeros(RINGS, np.int64)
    _sort(*raised_directions(symbols, order), by_ring, counts)
    return by_ring, counts


def strip(symbols: Complex, order: int, weights: Complex, spin: Complex) -> Complex:
    """The sums over each block of the raised directions, weighted by their rings and by ``spin``."""
    rings, raised = raised_directions(symbols, order)
    sums = np.empty((len(symbols), symbols.shape[1] // len(spin)), np.complex64)
    _strip(rings.reshape(symbols.shape), raised.reshape(symbols.shape), np.outer(spin, weights), sums)
    return sums


def raised_directions(symbols: Complex, order: int) -> tuple[np.ndarray, Complex]:
    """Each symbol's ring, and its direction to an even power, in one row."""
    rings, raised = np.empty(symbols.size, np.uint8), np.empty(symbols.size, np.complex64)
    _raise(symbols.ravel(), order, rings, raised)
    return rings, raised


@kernel
def _raise(symbols: Complex, order: int, rings: np.ndarray, raised: Complex) -> None:
    squares = scratch(np.complex64)
    for first in range(0, len(symbols), BATCH):
        count = min(BATCH, len(symbols) - first)
        for k in range(count):
            at = np.uint64(first + k)
            i, q = symbols[at].real, symbols[at].imag
            squared, ring = i * i + q * q + np.float32(1e-20), 0
            for edge in range(RINGS - 1):
                ring += squared > RING_EDGES[edge] * RING_EDGES[edge]
            rings[at] = ring
            raised[at] = squares[k] = complex((i * i - q * q) / squared, (i * q + i * q) / squared)
        for _ in range(order // 2 - 1):
            for k in range(count):
                raised[np.uint64(first + k)] *= squares[k]


@kernel
def _sort(rings: np.ndarray, raised: Complex, by_ring: Complex, counts: np.ndarray) -> None:
    for k in range(len(rings)):
        by_ring[rings[k], k * (by_ring.shape[1] > 1)] += raised[k]
        counts[rings[k]] += 1


@kernel
def _strip(rings: np.ndarray, raised: Complex, weights: Complex, sums: Complex) -> None:
    for row in range(len(sums)):
        for b in range(sums.shape[1]):
            total = np.complex64(0)
            for k in range(len(weights)):
                at = np.uint64(b * len(weights) + k)
                total += raised[row, at] * weights[k, rings[row, at]]
            sums[row, b] = total
