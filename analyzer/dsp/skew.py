"""A receiver's IQ skew from the spectrum alone, for when it is too large to lock under.

Where a frequency offset leaves signal at f and none at -f, I and Q hold the same wave a quarter cycle apart.
Skew turns that angle in proportion to f.
"""

from functools import cache

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import power, turns
from analyzer.dsp.kernel import Complex, Real

_SIZE, _SEGMENTS = 256, 256
_FREQUENCIES = np.arange(1, _SIZE // 2) / _SIZE
_TRIALS = np.linspace(-6, 6, 601)  # samples
_SIGNIFICANT = 60.0
_HARMFUL_RAD = 0.25


def coarse_skews(samples: Complex) -> Real:
    """Of each input's Q after its I, in samples. Zero unless it is both clear and large."""
    count = min(samples.shape[1] // _SIZE, _SEGMENTS)
    segments = samples[:, : count * _SIZE].reshape(len(samples), count, _SIZE)
    segments = segments / (np.abs(segments).max() + np.float32(1e-30))
    segments = (segments - segments.mean(axis=(1, 2), keepdims=True)) * np.hanning(_SIZE).astype(np.float32)
    return np.array([_coarse_skew(each) for each in segments])


def _coarse_skew(segments: Complex) -> float:
    i, q = (fft.rfft(rail)[:, 1:-1] for rail in (segments.real, segments.imag))
    strength = np.sqrt(power(i).sum(axis=0) * power(q).sum(axis=0)) + np.float32(1e-30)
    coherence = (i * q.conj()).sum(axis=0) / strength
    weights = 2 * len(segments) / (1.02 - power(coherence))
    # What is left in phase after each trial, beyond a quadrature error.
    turned = (coherence * _trial_turns()).real
    misfits = turned**2 @ weights - (turned @ weights) ** 2 / weights.sum()
    # With only the band's edges to go by, half a cycle more fits as well.
    least, near = misfits.min(), np.abs(_TRIALS)
    is_trough = (misfits <= np.roll(misfits, 1)) & (misfits <= np.roll(misfits, -1))
    best = int(np.where(is_trough & (misfits < 1.15 * least + 20), near, np.inf).argmin())
    spread = np.sqrt(strength @ _FREQUENCIES**2 / strength.sum())
    is_clear = misfits[len(_TRIALS) // 2] > 1.3 * misfits[best] + _SIGNIFICANT
    return float(_TRIALS[best]) if is_clear and 2 * np.pi * spread * near[best] > _HARMFUL_RAD else 0.0


@cache
def _trial_turns() -> Complex:
    return turns(-np.outer(_TRIALS, _FREQUENCIES))


def deskewed(samples: Complex, skews: Real) -> Complex:
    size = fft.next_fast_len(samples.shape[1], real=True)
    result = samples.copy()
    early = fft.rfft(samples.imag - samples.imag.mean(axis=1, keepdims=True), size) * turns(
        np.outer(skews, fft.rfftfreq(size))
    )
    result.imag = fft.irfft(early, size)[:, : samples.shape[1]]
    return result
