"""Last steps on recovered symbols: far echoes, and the transmitter's IQ skew."""

import numpy as np

from analyzer.dsp.arrays import add_scaled, mean_power, power
from analyzer.dsp.fir import correlate_stream
from analyzer.dsp.kernel import Complex
from analyzer.dsp.lock import MIRROR_REACH, Lock

_REACH = 24
_MAX_SYMBOLS = 6144
_SIGNIFICANT = 11.0  # noise passes this once in 60,000 taps
# Where clusters overlap, a pattern that repeats itself at a short delay cannot be told from an echo.
_CLEAR_NOISE = 0.06
_OBLONG = (0.3, 0.75)  # of the symbols' mean square: 8QAM-rect has two thirds, and BPSK nearly 1


def cancel_neighbours(lock: Lock, echoes: bool) -> Complex:
    """Take out of the lock's symbols whatever of nearby ones clearly shows in the template's errors.

    Echoes belong to the link, and leave the turned symbols too. Mirror images are the transmitter's skew;
    returns those that were taken out, by polarization and delay within `MIRROR_REACH`.
    """
    polarizations, length = lock.corrected.shape
    count, rows = min(length, _MAX_SYMBOLS), np.arange(polarizations)
    mirror = np.zeros((polarizations, 2 * MIRROR_REACH + 1), np.complex64)
    for _ in range(8):
        head = lock.corrected[:, :count]
        errors = lock.template.errors(head)
        stream = np.stack([*head, *head.conj()], axis=1)
        taps = correlate_stream(stream, errors[:, _REACH:-_REACH], 2 * _REACH + 1, 1)
        noise = float(mean_power(errors).mean())
        found = power(taps) > _SIGNIFICANT * noise / count
        found[:, _REACH] = False
        is_clear = echoes and lock.template.noise < _CLEAR_NOISE
        found[:, :, :polarizations] &= is_clear
        if not found.any():
            break
        likeness = np.square(head).mean(axis=1)
        if is_clear and _OBLONG[0] < abs(likeness[0]) < _OBLONG[1]:
            # An oblong constellation is much like its mirror image, so each tap is solved with its twin.
            taps -= np.roll(taps, polarizations, axis=2) * np.r_[likeness.conj(), likeness]
            taps /= 1 - abs(likeness[0]) ** 2
            found |= np.roll(found, polarizations, axis=2)
        before = lock.corrected.copy()
        echoes_found = np.argwhere(found)
        for output, tap, source in echoes_found:
            neighbours = before[source % polarizations, tap:]
            add_scaled(
                lock.corrected[output, _REACH:-_REACH],
                neighbours,
                taps[output, tap, source],
                source >= polarizations,
            )
        # A header's own pattern can pass for an echo, which the record's other end then belies.
        was, now = (
            mean_power(lock.template.errors(each[:, -count:])).sum() for each in (before, lock.corrected)
        )
        if now > 1.01 * was:
            lock.corrected[:] = before
            break
        for output, tap, source in echoes_found[echoes_found[:, 2] < polarizations]:
            weight = taps[output, tap, source] / lock.scale[output, 0]
            add_scaled(lock.turned[output, _REACH:-_REACH], before[source, tap:], weight, False)
        taps *= found
        mirror -= taps[rows, _REACH - MIRROR_REACH : _REACH + MIRROR_REACH + 1, polarizations + rows]
        if power(taps).sum() < 0.05 * polarizations * min(noise, 0.05):
            break
        lock.relearn()
    return mirror
