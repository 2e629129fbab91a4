"""Blind criteria that drive one output of the equalizer away from a Gaussian, and so to a single source."""

import math
from dataclasses import dataclass

import numpy as np

from analyzer.dsp.arrays import mean_power, power
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.kernel import Complex, Real

BLOCK = 64
_NOISE = 0.05  # modes far under this share of the power are left alone
#: The shapes of a pull are powers of 1 / (1 + steepness * power), tabulated over that.
_STEEPNESS, _POWERS, _INWARDS = np.float32(3), np.arange(1, 7), (np.arange(512) + 0.5) / 512
_SQUARED, _SHAPES = (1 / _INWARDS - 1) / _STEEPNESS, _INWARDS ** _POWERS[:, None]
_HEIGHTS = np.linspace(-1, 1, 129)[1::2]
#: Evenly over the Poincare sphere, along a golden spiral.
_STATES = np.sqrt([(1 + _HEIGHTS) / 2, (1 - _HEIGHTS) / 2]).T.astype(np.complex64)
_STATES[:, 1] *= np.exp(2.39996j * np.arange(len(_HEIGHTS)))


@dataclass(frozen=True)
class Source:
    """Taps of one output, and that output, at unit power. Noise has a kurtosis of 0, 64QAM -0.62 and PSK -1."""

    taps: Complex
    output: Complex
    kurtosis: float
    is_locked: bool


def least_kurtosis(equalizer: Equalizer, taps: Complex, count: int, spin: Complex | None) -> Source:
    """The constant-modulus criterion. ``spin`` is the line in an oblong constellation's square.

    Two BPSK signals in quadrature have a constant amplitude too, so the kurtosis must then count that line.
    """
    previous = 1.0
    for number in range(31):
        taps, output = normalized(taps, equalizer.run(taps, count))
        squared = power(output)
        kurtosis, mirrored = float(squared[0] @ squared[0]) / count - 2, 0
        if spin is not None:
            square = _squares(output, spin)
            kurtosis -= float(power(square).mean())
            mirrored = np.repeat(square, BLOCK) * spin * output.conj()
        # Near a saddle, where two sources are mixed evenly, progress is slow before it is fast.
        has_stalled = abs(kurtosis - previous) < (0.02 if kurtosis < -0.56 and spin is None else 0.001)
        if has_stalled or number == 30 or kurtosis > 3 or (number >= 4 and kurtosis > -0.25):
            break
        previous = kurtosis
        error = (output * (kurtosis + 2 - squared) + mirrored) / np.float32(max(-kurtosis, 0.3))
        taps = taps + equalizer.step(error, _NOISE)
    # Fitting the taps lowers even the kurtosis of noise.
    return Source(taps, output, kurtosis, kurtosis < -3 * math.sqrt(equalizer.freedom(_NOISE) / count) - 0.03)


def sharpest_rings(equalizer: Equalizer, taps: Complex, count: int) -> Source:
    """Shaping can leave no kurtosis at all, but it leaves the hole in the middle and the ring around it.

    The output follows the slope of its own amplitudes' density, as score matching fits it (Hyvarinen,
    J. Mach. Learn. Res., 2005). The contrast is that density's Fisher information, less a Gaussian's.
    """
    previous, chance = 0.0, (equalizer.freedom(_NOISE) + len(_POWERS)) / count
    for number in range(13):
        taps, output = normalized(taps, equalizer.run(taps, count))
        squared = power(output[0])
        bins = (len(_INWARDS) / (1 + _STEEPNESS * squared + np.float32(1e-6))).astype(np.intp)
        shares = np.bincount(bins, minlength=len(_INWARDS)) / count
        # What each shape does to a small error, less what it does to the gain.
        weighted = shares * _SQUARED
        centred = _SHAPES - (_SHAPES @ weighted / weighted.sum())[:, None]
        gains = _POWERS * _STEEPNESS * (_SHAPES @ (weighted * _INWARDS)) - centred @ shares
        weights = np.linalg.solve((centred * weighted) @ centred.T + 1e-12 * np.eye(len(gains)), gains)
        contrast = float(weights @ gains)
        is_hollow = bool(_hole(squared) > 0)
        if number == 12 or (number >= 2 and is_hollow and contrast < 1.03 * previous + 0.1 * chance):
            break
        previous = contrast
        # A sum of two sources can have a peak in its middle, and that must not be sharpened.
        pull = (
            weights / max(contrast, 4 * chance) @ centred
            if is_hollow
            else centred[-2] / max(abs(gains[-2]), 0.01)
        )
        step = equalizer.step(output * pull.astype(np.float32).take(bins), _NOISE)
        taps = taps + step * min(1.0, 0.4 / math.sqrt(equalizer.power_of(step) + 1e-12))
    return Source(taps, output, float(squared @ squared) / count - 2, is_hollow and contrast > 12 * chance)


def steadiest(pair: Complex, spin: Complex | None) -> Complex:
    """The mixture of two signals with the least kurtosis, which keeps `least_kurtosis` off its saddles.

    Round constellations fill a lens in Stokes space, and this is its normal.
    """
    if spin is not None:
        mixtures = _STATES @ pair
        kurtosis = mean_power(np.square(mixtures)) - mean_power(_squares(mixtures, spin))
        return _STATES[np.argmin(kurtosis / np.square(mean_power(mixtures)))]
    stokes = _stokes(pair)[1:]
    stokes -= stokes.sum(axis=1, keepdims=True) / pair.shape[1]
    s1, s2, s3 = np.linalg.eigh(stokes @ stokes.T)[1][:, 0]
    return np.array([1 + abs(s1), math.copysign(1, s1) * complex(s2, s3)], np.complex64)


def most_hollow(pair: Complex) -> tuple[Complex, float]:
    """The mixture of two signals with the deepest hole in its middle, and how much deeper than the first's.

    Sums of two sources on a grid lie on a finer grid, where `sharpest_rings` may settle too.
    """
    stokes = _stokes(pair[:, :8192])
    mixtures = np.vstack([_stokes(_STATES.T.conj()).T, [1, 1, 0, 0]], dtype=np.float32, casting="unsafe")
    strengths = mixtures @ stokes.mean(axis=1)
    # The state in which a lone polarization vanishes holds only noise.
    is_lit = strengths > 0.3 * strengths.max()
    depths = _hole(mixtures / np.where(is_lit, strengths, np.inf)[:, None] @ stokes)
    return _STATES[depths[:-1].argmax()], float(depths[:-1].max() - depths[-1])


def _stokes(pair: Complex) -> Real:
    (x, y), shared = power(pair), 2 * pair[0] * pair[1].conj()
    return np.array([x + y, x - y, shared.real, shared.imag])


def _squares(rows: Complex, spin: Complex) -> Complex:
    """The line in each row's square, block by block."""
    return (np.square(rows) * spin[: rows.shape[1]].conj()).reshape(len(rows), -1, BLOCK).mean(axis=2)


def _hole(squared: Real) -> Real:
    """How far symbols of unit power keep from the origin, beyond what a Gaussian's do."""
    return 1 / 26 - np.exp(np.float32(-25) * squared).mean(axis=-1)
