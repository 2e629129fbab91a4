"""Following a slow drift through noise, with the window chosen by cross-validation.

Each value's estimate comes from its neighbours alone. So an estimate never follows a symbol's own noise,
which would hide that noise from the SNR, and the best window is simply the one that predicts best.
The weights fall off exponentially on both sides, as in the Kalman smoother of a random walk.
"""

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import peak_position, power, tone
from analyzer.dsp.kernel import Complex, Real, Scalar, kernel

_TRIAL_LENGTH = 8192
#: Of windows from one value up, and last of one so long that it gives the plain mean.
_DECAYS = np.exp(-1 / np.append(1.7 ** np.arange(15), np.inf)).astype(np.float32)


def best_decay(values: Real) -> Scalar:
    """The window, as the share of a weight that is left one value further on."""
    trial = values[:_TRIAL_LENGTH]
    misses = _smooth_all(trial, _DECAYS)
    misses -= trial[:, None]
    return _DECAYS[np.einsum("kw,kw->w", misses, misses).argmin()]


def best_angle_decay(phasors: Complex) -> tuple[Scalar, float]:
    """The window for `follow_angle`, and how well it predicts the phasors (their mean projection on it)."""
    real, imag = (each[: _TRIAL_LENGTH // 4].copy() for each in (phasors.real, phasors.imag))
    x, y = _smooth_all(real, _DECAYS), _smooth_all(imag, _DECAYS)
    projections = (real[:, None] * x + imag[:, None] * y) / (np.sqrt(x * x + y * y) + np.float32(1e-30))
    scores = np.ones(len(real), np.float32) @ projections / len(real)
    best = int(scores.argmax())
    lead = projections[:, best] - projections[:, -1]
    # A drift that chance could explain is not followed.
    return _DECAYS[best if lead.mean() > 2 * lead.std() / np.sqrt(len(real)) else -1], float(scores[best])


def follow_angle(phasors: Complex, decay: Scalar) -> Real:
    """The unwrapped angle of noisy phasors."""
    angle = np.arctan2(follow(phasors.imag.copy(), decay), follow(phasors.real.copy(), decay)).astype(float)
    angle[1:] -= 2 * np.pi * np.cumsum(np.rint((angle[1:] - angle[:-1]) / (2 * np.pi)))
    return angle


def strongest_tone(rows: Complex, limit: float = 0.5) -> tuple[float, Complex]:
    """The frequency, in cycles a value, that is strongest over all rows, and the rows with it at zero."""
    size = fft.next_fast_len((3 if rows.shape[1] < 2048 else 2) * rows.shape[1])
    spectrum = power(fft.fft(rows, size)).sum(axis=0)
    allowed, reach = spectrum.copy(), int(limit * size) + 2
    allowed[reach : size - reach + 1] = 0
    frequency = peak_position(np.sqrt(spectrum), int(allowed.argmax())) / size
    return frequency, rows * tone(-frequency, rows.shape[1])


@kernel
def follow(values: Real, decay: Scalar) -> Real:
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


@kernel
def _smooth_all(values: Real, decays: Real) -> Real:
    """`follow` with every window at once, as columns, which the processor does side by side."""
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
