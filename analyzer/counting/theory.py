"""What Gaussian noise alone does to any constellation, and the figures that follow from a BER."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from analyzer.counting.alphabet import Alphabet, Factor
from analyzer.counting.decisions import decide
from analyzer.dsp.kernel import Complex, Real, kernel, scratch
from analyzer.units import from_db, to_db

#: The BER before decoding that each code still corrects.
FEC_THRESHOLDS = {"KP4": 2.4e-4, "HD-FEC": 3.8e-3, "C-FEC": 1.25e-2, "oFEC": 2.0e-2}

_RAYS = np.exp(2j * np.pi * (np.arange(96) + 0.37) / 96)
_LEAST_BER = 1e-300
_DEEPEST_NATS = 200.0  # to the nearest boundary; beyond it, Q follows the SNR


def _quadrature(order: int, dimensions: int) -> tuple[Complex, Real]:
    """Gauss and Hermite's nodes and weights for circular noise of unit power, or for one rail of it."""
    nodes, weights = np.polynomial.hermite.hermgauss(order)
    if dimensions == 2:
        nodes, weights = (nodes[:, None] + 1j * nodes).ravel(), np.outer(weights, weights).ravel()
    return nodes[weights > 1e-12] + 0j, weights[weights > 1e-12] / weights.sum()


_ON_RAIL, _IN_PLANE = _quadrature(48, 1), _quadrature(14, 2)


@dataclass(frozen=True)
class Expected:
    """``lack_bits`` is the entropy less the GMI. Only ``ser`` has a meaning for points that carry no bits."""

    ber: float
    ser: float
    q_db: float | None
    lack_bits: float


def q_db(ber: float) -> float | None:
    """``20 log10(sqrt(2) erfcinv(2 BER))``.

    >>> round(q_db(1e-3), 2)
    9.8
    """
    return 20 * math.log10(-special.ndtri(ber)) if 0 < ber < 0.5 else None


def ber_interval(errors: int, bits: int) -> tuple[float, float]:
    """Clopper and Pearson's, of 95 %. With no errors it is the one-sided bound, about 3 / bits."""
    if not errors:
        return 0.0, -math.expm1(math.log(0.05) / bits)
    high = 1.0 if errors == bits else special.betaincinv(errors + 1, bits - errors, 0.975)
    return float(special.betaincinv(errors, bits - errors + 1, 0.025)), float(high)


def expected(alphabet: Alphabet, probabilities: Real, noise: float) -> Expected:
    """For the likeliest decisions, with ``noise`` relative to the signal's power."""
    noise = max(noise, 1e-12) * float(probabilities @ np.abs(alphabet.points) ** 2)
    used = max(noise, alphabet.spacing**2 / 4 / _DEEPEST_NATS)
    factors = alphabet.factors(probabilities)
    if factors[0].axis:
        bit_errors, ser, lack = 0.0, 0.0, 0.0
        for bits, symbols, nats in (_integrate(factor, used) for factor in factors):
            bit_errors, ser, lack = bit_errors + bits, ser + symbols - ser * symbols, lack + nats
    else:
        # A plane takes milliseconds, so whole decibels are kept. Between them, logarithms run straight with SNR.
        low_db, key = math.floor(-to_db(used)), probabilities.astype(float).tobytes()
        low, high = (_logs_in_plane(alphabet, key, each) for each in (low_db, low_db + 1))
        share = (1 / (used * from_db(low_db)) - 1) / (from_db(1) - 1)
        bit_errors, ser, lack = np.exp(low + share * (high - low)).tolist()
    ber = bit_errors / max(alphabet.width, 1)
    q = q_db(ber)
    if used > noise and q is not None:
        q += to_db(used / noise)
        deeper = max(float(special.ndtr(-math.sqrt(from_db(q)))), _LEAST_BER)
        ber, ser = deeper, ser / ber * deeper
    return Expected(ber, ser, q, max(lack, 0.0) / math.log(2))


@lru_cache(maxsize=512)
def _logs_in_plane(alphabet: Alphabet, probabilities: bytes, sharpness_db: int) -> Real:
    (factor,) = alphabet.factors(np.frombuffer(probabilities).copy())
    return np.log(np.maximum(_integrate(factor, from_db(-sharpness_db)), _LEAST_BER))


def _integrate(factor: Factor, noise: float) -> tuple[float, float, float]:
    """Bit errors, symbol errors and nats lacking, a symbol."""
    rays, (nodes, weights) = (np.array([1, -1 + 0j]), _ON_RAIL) if factor.axis else (_RAYS, _IN_PLANE)
    differing = np.bitwise_count(factor.labels[:, None] ^ factor.labels)
    bits, symbols = _along_rays(factor.levels / math.sqrt(noise), factor.probabilities, differing, rays)
    received = (factor.levels[:, None] + math.sqrt(noise) * nodes).ravel() * (factor.axis or 1)
    _, lack = decide(received, np.repeat(factor.labels, len(nodes)), [factor], noise)
    return bits, symbols, float(factor.probabilities @ lack.reshape(-1, len(nodes)) @ weights)


@kernel
def _along_rays(
    points: Complex, probabilities: Real, differing: np.ndarray, rays: Complex
) -> tuple[float, float]:
    """Follow rays from each point through the decision regions, in noise of unit power (Craig, 1991).

    Along a ray each point's log-likelihood is a line, and the region is that of the highest line.
    """
    bits = symbols = 0.0
    heights, slopes = scratch(np.float64), scratch(np.float64)
    for sent in range(len(points)):
        likeliest = 0
        for p in range(len(points)):
            offset = points[p] - points[sent]
            heights[p] = (
                math.log(probabilities[p] + 1e-30) - offset.real * offset.real - offset.imag * offset.imag
            )
            likeliest = p if heights[p] > heights[likeliest] else likeliest
        for ray in rays:
            for p in range(len(points)):
                slopes[p] = 2 * ((points[p] - points[sent]) * ray.conjugate()).real
            region, beyond, first = likeliest, 1.0, 0.0
            while beyond > 1e-9 * first:
                following, radius = -1, 1e9
                for other in range(len(points)):
                    rise = slopes[other] - slopes[region]
                    if rise > 1e-9 and heights[region] - heights[other] < radius * rise:
                        following, radius = other, (heights[region] - heights[other]) / rise
                further = math.erfc(radius) if len(rays) == 2 else math.exp(-radius * radius)
                if region != sent:
                    share = probabilities[sent] * (beyond - further) / len(rays)
                    bits, symbols, first = (
                        bits + share * differing[sent, region],
                        symbols + share,
                        max(first, beyond),
                    )
                if following < 0:
                    break
                region, beyond = following, further
    return bits, symbols
