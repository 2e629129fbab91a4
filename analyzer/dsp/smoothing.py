"""Following a slow drift through noise, with the window chosen by cross-validation.

Each value's estimate comes from its neighbours alone. So an estimate never follows a symbol's own noise,
which would hide that noise from the SNR, and the best window is simply the one that predicts best.
The weights fall off exponentially on both sides, as in the Kalman smoother of a random walk.
"""

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import peak_position, summed_power, tone
from analyzer.dsp.kernel import Complex, Real, Scalar, kernel
from analyzer.dsp.lanes import LANES, load, root, spread, store

_TRIAL_LENGTH = 8192
#: Of windows from one value up, and last of one so long that it gives the plain mean.
_DECAYS = np.exp(-1 / np.append(1.7 ** np.arange(LANES - 1), np.inf)).astype(np.float32)


def best_decay(values: Real) -> Scalar:
    """The window, as the share of a weight that is left one value further on."""
    trial, misses = values[:_TRIAL_LENGTH], np.empty(LANES, np.float32)
    _squared_misses(trial, _DECAYS, np.empty((len(trial), 2, LANES), np.float32), misses)
    return _DECAYS[misses.argmin()]


def least_steady(values: Real) -> Real:
    """As many as `best_decay` tries, around the largest change from one eighth of that to the next."""
    step = _TRIAL_LENGTH // 8
    if len(values) <= _TRIAL_LENGTH:
        return values
    sums = values[: len(values) // step * step].reshape(-1, step).sum(axis=1)
    middle = step * (int(np.abs(sums[1:] - sums[:-1]).argmax()) + 1)
    return values[max(min(middle - _TRIAL_LENGTH // 2, len(values) - _TRIAL_LENGTH), 0) :]


def best_angle_decay(phasors: Complex) -> tuple[Scalar, float]:
    """The window for `follow_angle`, and how well it predicts the phasors (their mean projection on it)."""
    trial, (scores, leads) = phasors[: _TRIAL_LENGTH // 4], np.empty((2, LANES), np.float32)
    _projections(trial, _DECAYS, np.empty((len(trial), 2, LANES), np.float32), scores, leads)
    best = int(scores.argmax())
    # A drift that chance could explain is not followed.
    is_drifting = (scores[best] - scores[-1]) ** 2 > 4 * leads[best]
    return _DECAYS[best if is_drifting else -1], float(scores[best])


def follow_angle(phasors: Complex, decay: Scalar) -> Real:
    """The unwrapped angle of noisy phasors."""
    angle = np.arctan2(follow(phasors.imag.copy(), decay), follow(phasors.real.copy(), decay)).astype(float)
    angle[1:] -= 2 * np.pi * np.cumsum(np.rint((angle[1:] - angle[:-1]) / (2 * np.pi)))
    return angle


def strongest_tone(rows: Complex, limit: float = 0.5) -> tuple[float, Complex]:
    """The frequency, in cycles a value, that is strongest over all rows, and the rows with it at zero."""
    step = max(min(int(0.25 / limit), rows.shape[1] // 128), 1)  # what the limit lets be summed
    sums = rows if step == 1 else np.add.reduceat(rows, np.arange(0, rows.shape[1], step), axis=1)
    size = fft.next_fast_len((3 if sums.shape[1] < 2048 else 2) * sums.shape[1])
    spectrum = summed_power(fft.fft(sums, size)[None])[0]
    allowed, reach = spectrum.copy(), int(limit * step * size) + 2
    allowed[reach : size - reach + 1] = 0
    frequency = peak_position(np.sqrt(spectrum), int(allowed.argmax())) / (step * size)
    return frequency, rows * tone(-frequency, rows.shape[1])


def follow(values: Real, decay: Scalar) -> Real:
    """Each value gives way to the weighted mean of the others, in place."""
    if decay == 1:
        values[:] = (values.sum() - values) / (len(values) - 1)
    else:
        _follow(values, decay, *np.empty((3, len(values)), np.float32))
    return values


@kernel
def _follow(values: Real, decay: Scalar, ahead: Real, behind: Real, weights: Real) -> None:
    count = len(values)
    before = after = weight = np.float32(0)
    for k in range(count):
        mirror = np.uint64(count - 1 - k)
        behind[k], ahead[mirror], weights[k] = before, after, weight
        before, after = decay * before + values[k], decay * after + values[mirror]
        weight = decay * weight + np.float32(1)
    for k in range(count):
        values[k] = (behind[k] + ahead[k]) / (weights[k] + weights[np.uint64(count - 1 - k)])


@kernel
def _squared_misses(values: Real, decays: Real, behind: Real, result: Real) -> None:
    """Of `follow`, with each window in a lane of its own."""
    decay, one = load(decays, 0), spread(1)
    total = weight = after = misses = spread(0)
    for k in range(len(values)):
        store(behind, 2 * k * LANES, total, LANES)
        store(behind, (2 * k + 1) * LANES, weight, LANES)
        total, weight = decay * total + spread(values[k]), decay * weight + one
    weight = spread(0)
    for k in range(len(values) - 1, -1, -1):
        value = spread(values[k])
        miss = (load(behind, 2 * k * LANES) + after) / (load(behind, (2 * k + 1) * LANES) + weight) - value
        misses, after, weight = misses + miss * miss, decay * after + value, decay * weight + one
    store(result, 0, misses, LANES)


@kernel
def _projections(phasors: Complex, decays: Real, behind: Real, scores: Real, leads: Real) -> None:
    """By window: the mean projection on the neighbours' direction, and the variance of its lead on the last's."""
    decay, share = load(decays, 0), spread(1 / len(phasors))
    x = y = spread(0)
    for k in range(len(phasors)):
        store(behind, 2 * k * LANES, x, LANES)
        store(behind, (2 * k + 1) * LANES, y, LANES)
        x, y = decay * x + spread(phasors[k].real), decay * y + spread(phasors[k].imag)
    x = y = total = squares = spread(0)
    for k in range(len(phasors) - 1, -1, -1):
        i, q = spread(phasors[k].real), spread(phasors[k].imag)
        near_i, near_q = x + load(behind, 2 * k * LANES), y + load(behind, (2 * k + 1) * LANES)
        along = (i * near_i + q * near_q) / root(near_i * near_i + near_q * near_q + spread(1e-30))
        store(scores, 0, along, LANES)
        lead = along - spread(scores[LANES - 1])
        total, squares, x, y = total + along, squares + lead * lead, decay * x + i, decay * y + q
    store(scores, 0, total * share, LANES)
    store(leads, 0, squares * share * share, LANES)
