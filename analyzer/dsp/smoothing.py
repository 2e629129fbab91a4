"""Following a slow drift through noise, with the window chosen by cross-validation.

Each value's estimate comes from its neighbours alone. So an estimate never follows a symbol's own noise,
which would hide that noise from the SNR, and the best window is simply the one that predicts best.
The weights fall off exponentially on both sides, as in the Kalman smoother of a random walk.
"""

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import peak_position, power, tone
from analyzer.dsp.kernel import Complex, Real, kernel

_TRIAL_LENGTH = 8192
#: Of windows from one value up, and last of one so long that it gives the plain mean.
_DECAYS = np.exp(-1 / np.append(1.7 ** np.arange(15), np.inf)).astype(np.float32)


def follow(values: Real) -> Real:
    trial = values[:_TRIAL_LENGTH]
    misses = _smooth_all(trial)
    misses -= trial[:, None]
    return _smooth_one(values, _DECAYS[np.einsum("kw,kw->w", misses, misses).argmin()])


def follow_angle(phasors: Complex) -> tuple[Real, float]:
    """The unwrapped angle of noisy phasors, and how well it predicts them (their mean projection on it)."""
    real, imag = phasors.real.copy(), phasors.imag.copy()
    count = min(len(phasors), _TRIAL_LENGTH // 4)
    x, y = _smooth_all(real[:count]), _smooth_all(imag[:count])
    projections = (real[:count, None] * x + imag[:count, None] * y) / (
        np.sqrt(x * x + y * y) + np.float32(1e-30)
    )
    scores = np.ones(count, np.float32) @ projections / count
    best = int(scores.argmax())
    lead = projections[:, best] - projections[:, -1]
    # A drift that chance could explain is not followed.
    decay = _DECAYS[best if lead.mean() > 2 * lead.std() / np.sqrt(count) else -1]
    angle = np.arctan2(_smooth_one(imag, decay), _smooth_one(real, decay)).astype(float)
    angle[1:] -= 2 * np.pi * np.cumsum(np.rint((angle[1:] - angle[:-1]) / (2 * np.pi)))
    return angle, float(scores.max())


def strongest_tone(rows: Complex, limit: float = 0.5) -> tuple[float, Complex]:
    """The frequency, in cycles a value, that is strongest over all rows, and the rows with it at zero."""
    size = fft.next_fast_len(3 * rows.shape[1])
    spectrum = power(fft.fft(rows, size)).sum(axis=0)
    frequency = (
        peak_position(
            np.sqrt(spectrum), int(np.argmax(spectrum * (np.abs(fft.fftfreq(size)) <= limit + 1 / size)))
        )
        / size
    )
    return frequency, rows * tone(-frequency, rows.shape[1])


@kernel
def _smooth_one(values: Real, decay: np.float32) -> Real:
    count = len(values)
    ahead, behind, weights = np.empty_like(values), np.empty_like(values), np.empty_like(values)
    before = after = weight = np.float32(0)
    for k in range(count):
        mirror = np.uint64(count - 1 - k)
        behind[k], ahead[mirror], weights[k] = before, after, weight
        before, after = decay * before + values[k], decay * after + values[mirror]
        weight = decay * weight + np.float32(1)
    for k in range(count):
        behind[k] = (behind[k] + ahead[k]) / (weights[k] + weights[np.uint64(count - 1 - k)])
    return behind


def _smooth_all(values: Real) -> Real:
    """`_smooth_one` with every window at once, as columns, which the processor does side by side."""
    return _smooth_columns(values, _DECAYS)


@kernel
def _smooth_columns(values: Real, decays: Real) -> Real:
    count, width = len(values), len(decays)
    result = np.empty((count, width), np.float32)
    total, weight = np.zeros(width, np.float32), np.zeros(width, np.float32)
    weights = np.empty((count, width), np.float32)
    for k in range(count):
        value = values[k]
        for w in range(width):
            result[k, w], weights[k, w] = total[w], weight[w]
            total[w], weight[w] = decays[w] * total[w] + value, decays[w] * weight[w] + np.float32(1)
    total[:] = 0
    for k in range(count):
        mirror = np.uint64(count - 1 - k)
        value = values[mirror]
        for w in range(width):
            result[mirror, w] = (result[mirror, w] + total[w]) / (weights[mirror, w] + weights[k, w])
            total[w] = decays[w] * total[w] + value
    return result
