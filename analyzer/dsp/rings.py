"""Symbols sorted into rings by amplitude, with their directions raised to a power that strips their data."""

import numpy as np

from analyzer.dsp.kernel import BATCH, Complex, kernel, scratch

#: Amplitude is read in fine steps. Until a lock shows what each holds, they are pooled into a few rings.
STEPS, _STEPS_A_UNIT = 36, 25
RING_OF_STEP = np.searchsorted([9, 14, 18, 22, 25, 28, 31, 35], np.arange(STEPS), "right").astype(np.uint8)
RING_TOPS = np.array([0.35, 0.55, 0.72, 0.86, 1.0, 1.12, 1.24, 1.4, 1.5])
RINGS = len(RING_TOPS)
_OWN_STEP = np.arange(STEPS, dtype=np.uint8)


def ring_sums(symbols: Complex, order: int) -> tuple[Complex, np.ndarray]:
    """Of the raised directions, and each ring's count."""
    sums, counts = sort_into_rings(symbols, order, 1)
    return sums[:, 0], counts


def learned_weights(turned: Complex, order: int) -> Complex:
    """By step, from symbols whose carrier is out: what turns its raised directions to zero, as far as they agree."""
    sums, counts = sort_into_rings(turned, order, 1, _OWN_STEP)
    sums = sums[:, 0].conj()
    return (sums / (counts + 1) * np.maximum(1 - counts / (np.abs(sums) ** 2 + 1e-9), 0)).astype(np.complex64)


def sort_into_rings(
    symbols: Complex, order: int, columns: int, rings: np.ndarray = RING_OF_STEP
) -> tuple[Complex, np.ndarray]:
    """The raised directions by ring, in a column each or all in one; and each ring's count."""
    by_ring, counts = np.zeros((rings[-1] + 1, columns), np.complex64), np.zeros(rings[-1] + 1, np.int64)
    steps, raised = raised_directions(symbols, order)
    _sort(rings.take(steps), raised, by_ring, counts)
    return by_ring, counts


def strip(symbols: Complex, order: int, weights: Complex, spin: Complex) -> Complex:
    """The sums over each block of the raised directions, weighted by their steps and by ``spin``."""
    steps, raised = raised_directions(symbols, order)
    sums = np.empty((len(symbols), symbols.shape[1] // len(spin)), np.complex64)
    _strip(steps.reshape(symbols.shape), raised.reshape(symbols.shape), np.outer(spin, weights), sums)
    return sums


def raised_directions(symbols: Complex, order: int) -> tuple[np.ndarray, Complex]:
    """Each symbol's step, and its direction to an even power, in one row."""
    steps, raised = np.empty(symbols.size, np.uint8), np.empty(symbols.size, np.complex64)
    _raise(symbols.ravel(), order, steps, raised)
    return steps, raised


@kernel
def _raise(symbols: Complex, order: int, steps: np.ndarray, raised: Complex) -> None:
    squares = scratch(np.complex64)
    for first in range(0, len(symbols), BATCH):
        count = min(BATCH, len(symbols) - first)
        for k in range(count):
            at = np.uint64(first + k)
            i, q = symbols[at].real, symbols[at].imag
            squared = i * i + q * q + np.float32(1e-20)
            steps[at] = np.int32(min(np.sqrt(squared) * np.float32(_STEPS_A_UNIT), np.float32(STEPS - 1)))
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
def _strip(steps: np.ndarray, raised: Complex, weights: Complex, sums: Complex) -> None:
    for row in range(len(sums)):
        for b in range(sums.shape[1]):
            total = np.complex64(0)
            for k in range(len(weights)):
                at = np.uint64(b * len(weights) + k)
                total += raised[row, at] * weights[k, steps[row, at]]
            sums[row, b] = total
