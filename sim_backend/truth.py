"""Recovered symbols against those that were sent."""

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import power
from analyzer.dsp.kernel import Complex

_BLOCK = 64


def aligned(recovered: Complex, sent: Complex) -> Complex | None:
    """The sent symbols behind one recovered polarization, turned as it is. ``None`` where none match."""
    # Products of neighbours are blind to rotation and cycle slips.
    size = fft.next_fast_len(len(recovered) + sent.shape[1])
    ours, theirs = (fft.fft(each[..., 1:] * each[..., :-1].conj(), size) for each in (recovered, sent))
    match = power(fft.ifft(theirs * ours.conj()))
    row, delay = np.unravel_index(match.argmax(), match.shape)
    if match[row, delay] < 40 * match.mean():
        return None
    delay = delay if delay < sent.shape[1] else delay - size
    truth = sent[row].take(np.arange(len(recovered)) + delay, mode="clip")
    starts = np.arange(0, len(truth), _BLOCK)
    eighths = np.rint(np.angle(np.add.reduceat(recovered * truth.conj(), starts)) / (np.pi / 4))
    return truth * np.repeat(np.exp(0.25j * np.pi * eighths), _BLOCK)[: len(truth)].astype(np.complex64)


def additive_noise(recovered: Complex, truth: Complex) -> float:
    """Over the signal's power, from each cluster's scatter along its radius, which phase noise leaves alone."""
    sent_radius = np.abs(truth)
    radius = (recovered * truth.conj()).real / np.maximum(sent_radius, 1e-6)
    key = np.rint(truth.real * 40 + 200).astype(int) * 400 + np.rint(truth.imag * 40 + 200).astype(int)
    counts = np.bincount(key)
    centres = (np.bincount(key, radius) / np.maximum(counts, 1))[key]
    variance = np.sum(np.square(radius - centres)) / (len(radius) - np.count_nonzero(counts))
    return float(2 * variance / np.mean(np.square(centres)))
