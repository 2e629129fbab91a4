"""Blind start of the equalizer: finds the polarizations, and counts them. It needs neither format nor carrier."""

import numpy as np

from analyzer.dsp.arrays import mean_power, power, tone
from analyzer.dsp.carrier import square_line
from analyzer.dsp.contrast import BLOCK, Source, least_kurtosis, most_hollow, sharpest_rings, steadiest
from analyzer.dsp.equalizer import Equalizer, complement
from analyzer.dsp.fir import correlate_stream
from analyzer.dsp.kernel import Complex
from analyzer.dsp.refusal import Refusal

_OBLONG_HINT = 0.06
_FAINT_SHARE = 0.08
_NOISE_SHARE = 0.6
_MOST_OF_IT = 0.68
_SHAPED_KURTOSIS = -0.3
_SHAPED_SYMBOLS = 12288
_CLEARLY_DEEPER = 0.003
_GAUSSIAN = "the equalizer's output stays Gaussian: the signal is too noisy or distorted, or is OFDM-like"


def separate(equalizer: Equalizer, opening: Complex, polarizations: int | None, count: int) -> Complex:
    """Taps with one output for each polarization of the signal, from the first ``count`` symbols.

    The search starts from mixtures of the outputs of ``opening``.
    """
    if polarizations == 2 and equalizer.inputs == 1:
        raise Refusal("no_lock", "equalizer", "two polarizations were given, and the capture has one input")
    inputs, centre = equalizer.inputs, equalizer.length // 2
    count = min(count, equalizer.symbol_count) // BLOCK * BLOCK
    opened = equalizer.run(opening, min(count, 2048))
    strengths, directions = np.linalg.eigh(opened.conj() @ opened.T / opened.shape[1])
    x, y = opened[[0, -1]]
    products = np.stack([x * x, y * y, np.float32(2**0.5) * x * y][: 2 * inputs - 1])
    frequency, strength = square_line(products)
    spin = tone(frequency, count) if strength > _OBLONG_HINT * np.sum(strengths**2) else None

    is_pair = inputs == 2 and strengths[0] > 0.4 * strengths[1]
    start = _mixed(steadiest(opened, spin) if is_pair else directions[:, -1], opening)
    first = least_kurtosis(equalizer, start, count, spin)
    if is_shaped := first.kurtosis > _SHAPED_KURTOSIS and spin is None:
        count = min(max(count, _SHAPED_SYMBOLS), equalizer.symbol_count)
        start = _mixed(most_hollow(equalizer.run(opening, count))[0], opening) if inputs == 2 else opening
        first = _shaped_source(equalizer, start, count)
    if not first.is_locked:
        raise Refusal("no_lock", "equalizer", _GAUSSIAN)
    if inputs == 1 or polarizations == 1:
        return first.taps

    start = complement(first.taps)
    other = equalizer.run(start, count)
    share = float(mean_power(other)[0])
    is_noise = np.mean(np.square(power(other))) / (share**2 + 1e-30) - 2 > -0.1 and spin is None
    if share > (_NOISE_SHARE if is_noise and not is_shaped else _FAINT_SHARE):
        second = (
            sharpest_rings(equalizer, start, count)
            if is_shaped
            else least_kurtosis(equalizer, start, count, spin)
        )
        if second.is_locked and not _same_source(first.output, second.output, centre):
            return np.concatenate([first.taps, second.taps])
        if second.is_locked and equalizer.explained_by(first.taps) > _MOST_OF_IT:
            share = 0.0
    if share < _NOISE_SHARE and polarizations is None:
        return first.taps
    reason = (
        "only one of two polarizations locks: check the channel mapping, the wiring of I and Q, and the OSNR"
    )
    raise Refusal("no_lock", "equalizer", _GAUSSIAN if first.kurtosis > -0.2 else reason)


def _mixed(weights: Complex, taps: Complex) -> Complex:
    return (weights @ taps.reshape(len(taps), -1)).reshape(1, *taps.shape[1:])


def _shaped_source(equalizer: Equalizer, taps: Complex, count: int) -> Source:
    """With DGD undone, a second look shows whether the output is still a sum of both polarizations."""
    source = sharpest_rings(equalizer, taps, count)
    if equalizer.inputs == 2:
        both = np.concatenate([source.taps, complement(source.taps)])
        weights, deeper = most_hollow(equalizer.run(both, count))
        if deeper > _CLEARLY_DEEPER:
            return sharpest_rings(equalizer, _mixed(weights, both), count)
    return source


def _same_source(first: Complex, second: Complex, reach: int) -> bool:
    correlation = correlate_stream(first.T, second[:, reach:-reach], 2 * reach + 1, 1)
    return bool(power(correlation).sum() > 0.08 + 4 * reach / first.shape[1])
