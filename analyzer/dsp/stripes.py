"""A transmitter's skew that a blind equalizer has hidden, by timing itself on I or on Q alone.

The constellation is then a set of stripes, and nothing pulls the blurred rail toward its own grid.
"""

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import phasor, power
from analyzer.dsp.density import density
from analyzer.dsp.equalizer import Equalizer, normalized
from analyzer.dsp.kernel import Complex
from analyzer.dsp.lock import MIRROR_REACH, Lock

_SIZE, _EXTENT = 48, 2.0
_AXIS = np.pi / _EXTENT * fft.fftfreq(_SIZE, 1 / _SIZE)
#: The wave vectors of the density's transform, in radians a unit. The lowest show only its outline.
_WAVES = _AXIS[: _SIZE // 2 + 1] + 1j * _AXIS[:, None]
_IS_FINE = np.abs(_WAVES) > 10
_CLEAR = 0.1
_SKEWS_SYMBOLS = np.linspace(-0.32, 0.32, 17)
_LAGS = np.arange(-MIRROR_REACH, MIRROR_REACH + 1)
_SLOPE = -((-1.0) ** _LAGS) * _LAGS / np.maximum(_LAGS**2, 1) * np.cos(np.pi / 18 * _LAGS) ** 2


def unstripe(equalizer: Equalizer, taps: Complex, lock: Lock) -> Complex:
    """Taps timed midway between the rails. The ``lock`` then starts from the skew between them."""
    waves = np.array([_blurred_wave(row) for row in lock.corrected])
    if not waves.any():
        return taps

    def heights(delay_symbols: np.ndarray) -> np.ndarray:
        delayed = equalizer.delayed(taps, delay_symbols)
        lock.apply(normalized(delayed, equalizer.run(delayed, lock.corrected.shape[1]))[1])
        return np.array([_height(*pair) for pair in zip(lock.corrected, waves, strict=True)])

    found = np.array([heights(np.full(len(taps), each)) for each in _SKEWS_SYMBOLS])
    is_sharper = found.max(axis=0) > found[len(found) // 2] + _CLEAR / 2
    skews = _SKEWS_SYMBOLS[found.argmax(axis=0)] * is_sharper
    lock.assume_skew((skews / 2 * np.exp(2j * np.angle(waves)))[:, None] * _SLOPE)
    heights(skews / 2)
    lock.relearn()
    return equalizer.delayed(taps, skews / 2)


def _blurred_wave(symbols: Complex) -> complex:
    """The wave vector along the stripes, at the spacing across them; 0 where there are none."""
    across = _WAVES.flat[(power(fft.rfft2(density(symbols[None], _SIZE, _EXTENT))) * _IS_FINE).argmax()]
    sharp = _height(symbols, across)
    return 1j * across if sharp > _CLEAR and _height(symbols, 1j * across) < sharp / 2 else 0j


def _height(symbols: Complex, wave: complex) -> float:
    return float(abs(phasor((symbols * np.complex64(wave).conj()).real).mean()))
