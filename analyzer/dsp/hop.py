"""A laser that hops to another frequency in the middle of a record."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import peak_position, power, summed_power, tone, turns
from analyzer.dsp.kernel import Complex, Real

_SIGNIFICANT = 5.0  # standard deviations
_LEAST_BINS = 1.5  # a smaller hop is followed like phase noise


@dataclass(frozen=True)
class Hop:
    """From value ``at`` on, the phase has ``jump`` cycles more, and gains ``frequency`` cycles a value."""

    at: int
    frequency: float
    jump: float

    def cycles(self, indices: np.ndarray) -> Real:
        return (self.jump + self.frequency * (indices - self.at)) * (indices >= self.at)

    def undoing(self, count: int) -> Complex:
        return turns(-self.cycles(np.arange(count)))

    def of_carrier(self, block: int, order: int) -> Hop:
        """Where this one is of the carrier's ``order``-th power, summed over each ``block`` of symbols."""
        frequency = self.frequency / block
        return Hop(self.at * block, frequency / order, (self.jump - frequency * (block - 1) / 2) / order)


def is_steady(rows: Complex, window: int) -> bool:
    """Whether a tone at zero frequency is there in every half window."""
    heights = power(
        np.add.reduceat(rows, np.arange(0, rows.shape[1] - window // 4, window // 2), axis=1)
    ).sum(axis=0)
    return bool(heights.min() > 0.2 * heights.mean())


def find_hop(rows: Complex, window: int) -> Hop | None:
    """In a tone under noise, whose phase holds for about a ``window`` of values."""
    count = -(-rows.shape[1] // window)
    if count < 3:
        return None
    padded = np.pad(rows, ((0, 0), (0, count * window - rows.shape[1]))).reshape(len(rows), count, window)
    spectra = summed_power(fft.fft(padded.swapaxes(0, 1), 2 * window))
    before = np.cumsum(spectra, axis=0)
    before, after = before[:-1], before[-1] - before[:-1]
    main, noise = int(spectra.sum(axis=0).argmax()), float(np.median(spectra[count // 2]))
    # How much more the best tone on one side of each split holds than the whole record's does there.
    gains = np.array([side.max(axis=1) - side[:, main] for side in (before, after)])
    is_after, split = divmod(int(gains.argmax()), count - 1)
    windows = count - 1 - split if is_after else split + 1
    first, second = (
        peak_position(side[split], int(side[split].argmax())) / (2 * window) for side in (before, after)
    )
    step = (second - first + 0.5) % 1 - 0.5
    height = float(spectra[:, main].sum()) / count - noise
    least = max(_SIGNIFICANT * noise * (1 + np.sqrt(2 * windows / len(rows))), 0.03 * height * windows)
    if gains[is_after, split] < least or abs(step) * window < _LEAST_BINS:
        return None

    low, high = max((split - 1) * window, 0), min((split + 3) * window, rows.shape[1])
    near = rows[:, low:high] * tone(-first, high - low)
    moved = near * tone(-step, high - low)
    early, late = np.cumsum(near, axis=1)[:, :-1], np.cumsum(moved[:, ::-1], axis=1)[:, -2::-1]
    lengths = np.arange(1, high - low)
    at = int((power(early).sum(axis=0) / lengths + power(late).sum(axis=0) / lengths[::-1]).argmax()) + 1
    ends = near[:, max(at - window // 2, 0) : at].sum(axis=1), moved[:, at : at + window // 2].sum(axis=1)
    jump = np.angle(np.vdot(*ends)) / (2 * np.pi) + step * at
    return Hop(int(low + at), step, (float(jump) + 0.5) % 1 - 0.5)
