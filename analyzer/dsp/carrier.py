"""Carrier recovery that needs no format.

Raising a symbol's direction to the fourth power (the eighth for 8PSK, the second for BPSK) strips its data,
but each ring of a QAM constellation then points its own way. So each ring's weight is learned from the line
that they share. The learned template then refines the phase.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from analyzer.dsp.arrays import peak_position, power, slope, summed_power, tone
from analyzer.dsp.framing import data_symbols
from analyzer.dsp.hop import Hop, find_hop, is_steady
from analyzer.dsp.kernel import Complex, Real, Scalar, kernel
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.rings import RING_OF_STEP, RING_TOPS, RINGS, ring_sums, sort_into_rings, strip
from analyzer.dsp.smoothing import (
    best_angle_decay,
    best_decay,
    follow,
    follow_angle,
    least_steady,
    strongest_tone,
)

_SEGMENT = 1024
_BLOCK = 16
_OBLONG = 0.18


@dataclass(frozen=True)
class Line:
    """The carrier as its ``order``-th power shows it. ``frequency`` is the carrier's, in cycles a symbol.

    The constellation is taken to be ``fold`` times the same in a turn: 1, 2 or 4. ``strength`` is the
    line's share of the power.
    """

    order: int
    frequency: float
    weights: Complex
    fold: int
    strength: float


@dataclass(frozen=True)
class Carrier:
    """``frequency`` is in cycles a symbol. Each polarization has its own phase on top of that, and of a hop's."""

    frequency: float
    phase_rad: Real
    hop: Hop | None

    def spin(self) -> Complex:
        """What stops the frequency and the hop."""
        spin = tone(-self.frequency, self.phase_rad.shape[1])
        return spin if self.hop is None else spin * self.hop.undoing(len(spin))


def symmetry_of(points: np.ndarray) -> tuple[int, int]:
    """The order that strips these points' data best, and their fold."""

    def strength(order: int) -> float:
        sums, counts = ring_sums(points.astype(np.complex64), order)
        return float(np.sum(power(sums) / np.maximum(counts, 1))) * np.exp(-0.01 * order**2)

    def repeats(fold: int) -> bool:
        return bool(np.abs(points[:, None] * np.exp(2j * np.pi / fold) - points).min(axis=1).max() < 0.02)

    return max(range(2, 18, 2), key=strength), next(fold for fold in (4, 2, 1) if repeats(fold))


def square_line(products: Complex) -> tuple[float, float]:
    """The frequency and power of the strongest line in these rows. Only oblong constellations' squares have one."""
    size = min(512, products.shape[1])
    segments = products[:, : products.shape[1] // size * size].reshape(len(products), -1, size)
    spectra = summed_power(fft.fft(segments[:, :: max(1, segments.shape[1] // 4)].swapaxes(0, 1))) / size**2
    spectrum = spectra.sum(axis=0)
    peak = int(spectrum.argmax())
    # A frame's header can be BPSK, and its gap dark.
    heights = np.sort(spectra.take(peak + np.arange(-1, 2), axis=1, mode="wrap").sum(axis=1))
    return peak_position(spectrum, peak) / size, float(heights[(len(heights) - 1) // 2])


def find_line(symbols: Complex, symmetry: tuple[int, int] | None, hasty: bool = False) -> Line:
    """The frequency is the one nearest to zero of those that are ``1 / order`` apart.

    ``symmetry`` is an order and a fold, where they are known. ``hasty`` says that more symbols are to be had,
    so a faint line is refused too.
    """
    symbols = symbols[:, :65536]
    if (is_data := data_symbols(symbols)) is not None:
        symbols = symbols * is_data
    if symmetry is None and square_line(np.square(symbols[:, :4096]))[1] > _OBLONG * len(symbols):
        symmetry = (2, 2)
    line, margin = _line(symbols, *(symmetry or (4, 4)))
    # 8PSK's faults can give it a faint fourth-power line too.
    if symmetry is None and line.strength < 0.2 and np.square(power(symbols[:, :2048])).mean() < 1.3:
        eighth, eighth_margin = _line(symbols, 8, 4)
        if eighth_margin > 1 and (eighth.strength > 1.5 * line.strength or margin < 1):
            line, margin = eighth, eighth_margin
    if margin < 1 and not hasty and symmetry is None:  # quiet lasers let longer segments show a fainter line
        line, margin = _line(symbols, 4, 4, 4 * _SEGMENT)
        if margin < 1:  # as with eight points on each of two rings
            line, margin = _line(symbols, 8, 4)
    if margin > (3.5 if hasty else 1):
        return line
    raise Refusal(
        "no_lock",
        "carrier",
        "the symbols' phases show no pattern: the signal is too noisy or distorted, or is not PSK or QAM",
    )


def _line(symbols: Complex, order: int, fold: int, size: int = _SEGMENT) -> tuple[Line, float]:
    """The strongest line, and its height over the most that noise would reach."""
    segments = max(round(symbols.shape[1] / size), 1)
    size = fft.prev_fast_len(symbols.shape[1] // segments)
    symbols = symbols[:, : segments * size]
    by_ring, counts = sort_into_rings(symbols, order, symbols.size)
    is_used = counts > 0.01 * symbols.size
    # Now each ring's spectrum has a mean power of one, where there is no line.
    scale = (is_used * np.sqrt(symbols.size / size / (counts + 1e-9))).astype(np.float32)
    spectra = fft.fft(by_ring.reshape(RINGS, -1, size), overwrite_x=True)
    total = np.square(scale) @ summed_power(spectra)
    # A line may fall between two bins, and phase noise widens it.
    paired = total + np.roll(total, -1)
    peak = int(paired.argmax())
    terms = 2 * np.count_nonzero(is_used) * spectra.shape[1]
    excess = float(paired[peak] - terms)
    near = spectra[:, :, np.arange(peak - 1, peak + 3) % size].reshape(RINGS, -1) * scale[:, None]
    weights = np.linalg.eigh(near @ near.conj().T)[1][:, -1].conj() * scale
    frequency = peak_position(total, int(peak + (total[(peak + 1) % size] > total[peak])) % size) / size
    line = Line(order, frequency / order, weights[RING_OF_STEP], fold, excess / symbols.size)
    return line, excess / (special.gammainccinv(terms, 2e-6) - terms)


def coarse_carrier(symbols: Complex, line: Line) -> Carrier:
    count = symbols.shape[1]
    block = _BLOCK if count >= 4096 else 4
    stripped = strip(symbols, line.order, line.weights, tone(-line.order * line.frequency, block))
    stripped *= tone(-line.order * line.frequency * block, stripped.shape[1])
    (residual, steady), hop = strongest_tone(stripped, 1 / 32), None
    if not is_steady(steady, _SEGMENT // block):
        if (hop := find_hop(stripped, _SEGMENT // block)) is not None:
            stripped *= hop.undoing(stripped.shape[1])
            hop = hop.of_carrier(block, line.order)
        residual, steady = strongest_tone(stripped)

    angles = _follow_best(steady)
    centres = block * np.arange(stripped.shape[1]) + (block - 1) / 2
    drift = slope(centres, angles.sum(axis=0)) / len(angles)
    angles = (angles - (drift * centres + np.pi * residual * (block - 1) / block)) / line.order
    blocks = np.full(angles.shape[1], block)
    blocks[-1] += count % block
    phase_rad = np.repeat(angles.astype(np.float32), blocks, axis=1)
    return Carrier(line.frequency + (residual / block + drift / (2 * np.pi)) / line.order, phase_rad, hop)


def _follow_best(stripped: Complex) -> Real:
    """Both polarizations usually come from one laser, and then following them together halves the noise."""
    apart, scores = zip(*map(best_angle_decay, stripped), strict=True)
    if len(stripped) == 2:
        offset = np.angle(np.vdot(stripped[0], stripped[1]))
        joint = stripped[0] + stripped[1] * np.complex64(np.exp(-1j * offset))
        together, score = best_angle_decay(joint)
        if score > sum(scores):
            return follow_angle(joint, together) + np.array([[0], [offset]])
    return np.array([follow_angle(*pair) for pair in zip(stripped, apart, strict=True)])


def smooth_phase(readings: Real, decays: list[Scalar] | None) -> list[Scalar]:
    """Of each symbol's own noisy reading, in place. What the polarizations share is smoothed apart from the rest.

    Returns the windows, which are chosen unless given.
    """
    if len(readings) == 2:
        _sum_and_difference(readings[0], readings[1], np.float32(0.5))
    # One polarization can slip or drift against the other anywhere in the record.
    decays = decays or [best_decay(readings[0]), *(best_decay(least_steady(part)) for part in readings[1:])]
    for part, decay in zip(readings, decays, strict=True):
        follow(part, decay)
    if len(readings) == 2:
        _sum_and_difference(readings[0], readings[1], np.float32(1))
    return decays


def upright(symbols: Complex, order: int) -> float:
    """The angle that puts a mirror line of the constellation on I, and its corners on the diagonals."""
    sums, counts = ring_sums(symbols[:, :: max(1, symbols.size // 16384) | 1].ravel(), order)
    angle = np.angle(np.sum(sums**2 / np.maximum(counts, 1))) / 2
    corners = np.sum(sums * RING_TOPS**4) * np.exp(-1j * angle)
    if (corners.real > 0) == (order == 4):
        angle += np.pi
    return float(-angle / order)


@kernel
def _sum_and_difference(first: Real, second: Real, scale: Scalar) -> None:
    for k in range(len(first)):
        first[k], second[k] = scale * (first[k] + second[k]), scale * (first[k] - second[k])
