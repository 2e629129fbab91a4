"""Following a slow drift through noise, with the window chosen by cross-validation.

Each value's estimate comes from its neighbours alone. So an estimate never follows a symbol's own noise,
which would hide that noise from the SNR, and the best window is simply the one that predicts best.
"""

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import peak_position, power, tone
from analyzer.dsp.kernel import Complex, Real, kernel

_TRIAL_LENGTH = 8192


def smooth(values: Real, window: float) -> Real:
    """Two-sided exponential mean of the others: the Kalman smoother of a random walk."""
    result = np.empty(len(values), np.float32)
    _smooth(np.ascontiguousarray(values, np.float32), np.float32(np.exp(-1 / window)), result)
    return result


def best_window(values: Real, shortest: float = 3.0) -> float:
    trial = values[:_TRIAL_LENGTH]
    windows = _windows(shortest, len(trial))
    errors = [float(np.square(trial - smooth(trial, window)).sum()) for window in windows]
    return windows[int(np.argmin(errors))]


def follow_angle(phasors: Complex) -> tuple[Real, float]:
    """The unwrapped angle of noisy phasors, and how well it predicts them (their mean projection on it)."""

    def direction(values: Complex, window: float) -> Complex:
        mean = smooth(values.real, window) + 1j * smooth(values.imag, window)
        return mean / (np.abs(mean) + np.float32(1e-30))

    trial = phasors[: _TRIAL_LENGTH // 4]
    windows = _windows(1.0, len(trial))
    scores = [np.vdot(direction(trial, window), trial).real / len(trial) for window in windows]
    best = int(np.argmax(scores))
    path = direction(phasors, windows[best])
    steps = np.angle(path[1:] * path[:-1].conj())
    return np.cumsum(np.concatenate([np.angle(path[:1]), steps]), dtype=float), float(scores[best])


def strongest_tone(rows: Complex) -> tuple[float, Complex]:
    """The frequency, in cycles a value, that is strongest over all rows, and the rows with it at zero."""
    size = fft.next_fast_len(4 * rows.shape[1])
    spectrum = power(fft.fft(rows, size)).sum(axis=0)
    frequency = peak_position(np.sqrt(spectrum), int(spectrum.argmax())) / size
    return frequency, rows * tone(-frequency, rows.shape[1])


def _windows(shortest: float, count: int) -> list[float]:
    """In steps of two, and last one so long that it gives the plain mean."""
    return [*(shortest * 2.0 ** np.arange(np.log2(max(count / 4 / shortest, 2)))), 1e9]


@kernel
def _smooth(values: Real, decay: np.float32, result: Real) -> None:
    count = len(values)
    weights = np.empty(count, np.float32)
    total = weight = np.float32(0)
    for k in range(count):
        result[k], weights[k] = total, weight
        total, weight = decay * total + values[k], decay * weight + np.float32(1)
    total = np.float32(0)
    for k in range(count):
        at = np.uint64(count - 1 - k)
        result[at] = (result[at] + total) / (weights[at] + weights[k])
        total = decay * total + values[at]
