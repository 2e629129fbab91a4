"""Carrier recovery that needs no format.

Raising a symbol's direction to the fourth power (the eighth for 8PSK, the second for BPSK) strips its data,
but each ring of a
QAM constellation then points its own way. So symbols are sorted into rings, and each ring's weight is
learned from the line that they share. The learned template then refines the phase.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from analyzer.dsp.arrays import peak_position, power, slope, tone
from analyzer.dsp.kernel import Complex, Real, Scalar, kernel
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.smoothing import best_angle_decay, best_decay, follow, follow_angle, strongest_tone

_RING_EDGES = np.array([0.35, 0.55, 0.72, 0.86, 1.0, 1.12, 1.24, 1.4], np.float32)
_RINGS = len(_RING_EDGES) + 1
_SEGMENT = 1024
_BLOCK = 16
_OBLONG = 0.18


@dataclass(frozen=True)
class Line:
    """The carrier as its ``order``-th power shows it. ``frequency`` is the carrier's, in cycles a symbol.

    The constellation is taken to be ``fold`` times the same in a turn: 1, 2 or 4.
    """

    order: int
    frequency: float
    weights: Complex
    fold: int


def symmetry_of(points: np.ndarray) -> tuple[int, int]:
    """The order that strips these points' data best, and their fold."""

    def strength(order: int) -> float:
        sums, counts = np.zeros(_RINGS, complex), np.zeros(_RINGS, np.int64)
        _sum_rings(points.astype(np.complex64), order, sums, counts)
        return float(np.sum(power(sums) / np.maximum(counts, 1))) * np.exp(-0.01 * order**2)

    def repeats(fold: int) -> bool:
        return bool(np.abs(points[:, None] * np.exp(2j * np.pi / fold) - points).min(axis=1).max() < 0.02)

    return max(range(2, 18, 2), key=strength), next(fold for fold in (4, 2, 1) if repeats(fold))


def square_line(products: Complex) -> tuple[float, float]:
    """The frequency and power of the strongest line in these rows. Only oblong constellations' squares have one."""
    size = min(512, products.shape[1])
    segments = products[:, : min(products.shape[1] // size, 4) * size].reshape(len(products), -1, size)
    spectrum = power(fft.fft(segments)).mean(axis=1).sum(axis=0) / size**2
    peak = int(spectrum.argmax())
    return peak_position(spectrum, peak) / size, float(
        spectrum.take(peak + np.arange(-1, 2), mode="wrap").sum()
    )


def find_line(symbols: Complex, symmetry: tuple[int, int] | None, hasty: bool = False) -> Line:
    """The frequency is the one nearest to zero of those that are ``1 / order`` apart.

    ``symmetry`` is an order and a fold, where they are known. ``hasty`` says that more symbols are to be had,
    so a faint line is refused too.
    """
    symbols = symbols[:, :65536]
    if symmetry is None and square_line(np.square(symbols[:, :2048]))[1] > _OBLONG * len(symbols):
        symmetry = (2, 2)
    line, margin, strength = _line(symbols, *(symmetry or (4, 4)))
    if symmetry is None and strength < 0.2:
        eighth, eighth_margin, eighth_strength = _line(symbols, 8, 4)
        if eighth_margin > 1 and (eighth_strength > 1.5 * strength or margin < 1):
            line, margin = eighth, eighth_margin
    if margin > (3 if hasty else 1):
        return line
    raise Refusal(
        "no_lock",
        "carrier",
        "the symbols' phases show no pattern: the signal is too noisy or distorted, or is not PSK or QAM",
    )


def _line(symbols: Complex, order: int, fold: int) -> tuple[Line, float, float]:
    """The strongest line, its height over the most that noise would reach, and its share of the power."""
    size = min(_SEGMENT, symbols.shape[1])
    symbols = symbols[:, : symbols.shape[1] // size * size]
    by_ring = np.zeros((_RINGS, symbols.size), np.complex64)
    counts = np.zeros(_RINGS, np.int64)
    _sort_into_rings(np.ascontiguousarray(symbols).ravel(), order, by_ring, counts)
    rings = np.flatnonzero(counts > 0.01 * symbols.size)
    # Now each ring's spectrum has a mean power of one, where there is no line.
    scale = np.sqrt(symbols.size / size / counts[rings]).astype(np.float32)
    spectra = fft.fft(by_ring[rings].reshape(len(rings), -1, size), overwrite_x=True) * scale[:, None, None]
    total = power(spectra).sum(axis=(0, 1))
    # A line may fall between two bins, and phase noise widens it.
    paired = total + np.roll(total, -1)
    peak = int(paired.argmax())
    terms = 2 * spectra.shape[0] * spectra.shape[1]
    excess = float(paired[peak] - terms)
    near = spectra[:, :, np.arange(peak - 1, peak + 3) % size].reshape(len(rings), -1)
    weights = np.zeros(_RINGS, np.complex64)
    weights[rings] = np.linalg.eigh(near @ near.conj().T)[1][:, -1].conj() * scale
    frequency = peak_position(total, int(peak + (total[(peak + 1) % size] > total[peak])) % size) / size
    return (
        Line(order, frequency / order, weights, fold),
        excess / (special.gammainccinv(terms, 1e-8) - terms),
        excess / symbols.size,
    )


def coarse_phase(
    symbols: Complex, line: Line, decays: list[Scalar] | None
) -> tuple[float, Real, list[Scalar]]:
    """The carrier's frequency, in cycles a symbol, each polarization's phase on top of it, and the windows used.

    One window for two polarizations means that they are followed together. ``None`` has them chosen.
    """
    count = symbols.shape[1]
    block = _BLOCK if count >= 4096 else 4
    stripped = np.zeros((len(symbols), count // block), np.complex64)
    spin = tone(-line.order * line.frequency, block)
    for row, result in zip(symbols, stripped, strict=True):
        _strip(row, line.order, line.weights, spin, result)
    stripped *= tone(-line.order * line.frequency * block, stripped.shape[1])
    residual, stripped = strongest_tone(stripped)

    if decays is not None and len(decays) == len(stripped):
        angles = np.array([follow_angle(row, decay) for row, decay in zip(stripped, decays, strict=True)])
    else:
        angles, decays = _follow_best(stripped, decays)
    centres = block * np.arange(stripped.shape[1]) + (block - 1) / 2
    drift = slope(centres, angles.mean(axis=0))
    angles = (angles - drift * centres) / line.order
    angles -= np.pi * residual * (block - 1) / block / line.order
    blocks = np.full(angles.shape[1], block)
    blocks[-1] += count % block
    phase = np.repeat(angles.astype(np.float32), blocks, axis=1)
    return line.frequency + (residual / block + drift / (2 * np.pi)) / line.order, phase, decays


def _follow_best(stripped: Complex, decays: list[Scalar] | None) -> tuple[Real, list[Scalar]]:
    """Both polarizations usually come from one laser, and then following them together halves the noise."""
    offset = np.angle(np.vdot(stripped[0], stripped[-1]))
    joint = stripped[0] + stripped[-1] * np.complex64(np.exp(-1j * offset))
    if decays is None:
        apart, scores = zip(*map(best_angle_decay, stripped), strict=True)
        together, score = best_angle_decay(joint) if len(stripped) == 2 else (0.0, -np.inf)
        if score <= sum(scores):
            return np.array([follow_angle(*pair) for pair in zip(stripped, apart, strict=True)]), list(apart)
        decays = [together]
    return follow_angle(joint, decays[0]) + np.array([[0], [offset]]), decays


def smooth_phase(measured: Real, decays: list[Scalar] | None) -> tuple[Real, list[Scalar]]:
    """Of each symbol's own noisy reading. What the polarizations share is smoothed apart from the rest."""
    parts = [measured[0]] if len(measured) == 1 else [measured[0] + measured[1], measured[0] - measured[1]]
    decays = decays or [best_decay(part) for part in parts]
    if len(measured) == 1:
        return follow(parts[0], decays[0])[None], decays
    shared, own = map(follow, parts, decays)
    result = np.empty_like(measured)
    np.add(shared, own, out=result[0])
    np.subtract(shared, own, out=result[1])
    result *= 0.5
    return result, decays


def upright(symbols: Complex, order: int) -> float:
    """The angle that puts a mirror line of the constellation on I, and its corners on the diagonals."""
    sums = np.zeros(_RINGS, np.complex128)
    counts = np.zeros(_RINGS, np.int64)
    sample = np.ascontiguousarray(symbols[:, :: max(1, symbols.size // 16384) | 1]).ravel()
    _sum_rings(sample, order, sums, counts)
    angle = np.angle(np.sum(sums**2 / np.maximum(counts, 1))) / 2
    corners = np.sum(sums * np.append(_RING_EDGES, 1.5) ** 4) * np.exp(-1j * angle)
    if (corners.real > 0) == (order == 4):
        angle += np.pi
    return float(-angle / order)


@kernel
def _ring_and_power(symbol: complex, order: int) -> tuple[int, complex]:
    squared = symbol.real**2 + symbol.imag**2
    ring = 0
    for edge in _RING_EDGES:
        ring += squared > edge * edge
    inverse = np.float32(1) / (squared + np.float32(1e-20))
    doubled = symbol * symbol
    square = raised = np.complex64(complex(doubled.real * inverse, doubled.imag * inverse))
    if order == 4:
        return ring, square * square  # type: ignore[return-value]
    for _ in range(order // 2 - 1):
        raised *= square
    return ring, raised  # type: ignore[return-value]


@kernel
def _sort_into_rings(symbols: Complex, order: int, by_ring: Complex, counts: np.ndarray) -> None:
    for k in range(len(symbols)):
        ring, raised = _ring_and_power(symbols[k], order)
        by_ring[ring, k] = raised
        counts[ring] += 1


@kernel
def _sum_rings(symbols: Complex, order: int, sums: np.ndarray, counts: np.ndarray) -> None:
    for symbol in symbols:
        ring, raised = _ring_and_power(symbol, order)
        sums[ring] += raised
        counts[ring] += 1


@kernel
def _strip(symbols: Complex, order: int, weights: Complex, spin: Complex, sums: Complex) -> None:
    for b in range(len(sums)):
        total = np.complex64(0)
        for k in range(len(spin)):
            ring, raised = _ring_and_power(symbols[b * len(spin) + k], order)
            total += raised * weights[ring] * spin[k]
        sums[b] = total
