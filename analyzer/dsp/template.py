"""Soft decisions that need no format: the constellation is learned from the symbols themselves.

The gradient of the log of their density points from each symbol toward its cluster. It is the best error
signal there is for the equalizer and the carrier, whatever the format, and it follows compressed or skewed
clusters too. The only assumption is that a quarter or half turn leaves the constellation as it was.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from analyzer.dsp.density import density, locate
from analyzer.dsp.kernel import BATCH, Complex, Real, kernel, scratch
from analyzer.dsp.lanes import load, store

_SIZE = 96
_EXTENT = 2.0
_CELL = 2 * _EXTENT / _SIZE
_AXIS = ((np.arange(_SIZE) + 0.5) * _CELL - _EXTENT).astype(np.float32)
_BLURS = (0.03, 0.045, 0.065, 0.095, 0.14, 0.2)
_MAX_SYMBOLS = 1 << 15


@dataclass(frozen=True)
class Template:
    """A learned constellation of unit power.

    Attributes
    ----------
    pull
        By ``[Q, I]``; scaled so that it cancels, on average, a small error added to the symbols. Its part
        along the symbols themselves is taken out, so an equalizer that follows it ends at the least
        squared error and does not whiten the noise.
    noise
        The pull's mean power. Where clusters are apart, it is about the noise's.
    stiffness
        How strongly the pull resists a rotation.
    against_image
        How strongly it resists a mirror image's weight, and that weight's conjugate. Where only the
        constellation's edges pull, they resist a stretch far more than a shear.
    """

    pull: Complex
    noise: float
    stiffness: float
    against_image: tuple[float, complex]
    blur: float

    def errors(self, symbols: Complex) -> Complex:
        result = np.empty(symbols.shape, np.complex64)
        for row, found in zip(symbols, result, strict=True):
            _look_up(np.ascontiguousarray(row), self.pull, found)
        return result


def learn(symbols: Complex, fold: int, previous: Template | None = None) -> Template:
    """The density's blur is the one whose pull, learned on half the symbols, best fits the other half."""
    sample = symbols[:, : _MAX_SYMBOLS // len(symbols)]
    halves = [_folded(density(sample[:, parity::2], _SIZE, _EXTENT), fold) for parity in (0, 1)]

    @cache
    def noise(at: int) -> float:
        return _template(halves[0], halves[1], _BLURS[at], fold).noise

    at = 3 if previous is None else _BLURS.index(previous.blur)
    # Clusters only get tighter, and once they are well apart the blur hardly matters.
    for step in (-1, 1) if previous is None else (-1,) if previous.noise > 0.02 else ():
        while (
            0 <= at + step < len(_BLURS)
            and (step < 0 or noise(at) > 0.05)
            and noise(at + step) < noise(at) * (1.0001 if step > 0 else 0.99)
        ):
            at += step
    whole = halves[0] + halves[1]
    return replace(_template(whole, whole, _BLURS[at], fold), noise=noise(at))


def _folded(counts: Real, fold: int) -> Real:
    if fold >= 2:
        counts = counts + counts[::-1, ::-1]
    return counts + counts.T[::-1] if fold == 4 else counts


@cache
def _gaussians(blur: float) -> tuple[Real, Real]:
    """Matrices that blur along an axis, and that take the blurred slope."""
    distance = _AXIS[:, None] - _AXIS
    bell = np.exp(-0.5 * np.square(distance / blur)) * (np.abs(distance) < 6 * blur)
    return bell.astype(np.float32), (-distance / blur**2 * bell).astype(np.float32)


def _template(counts: Real, held_out: Real, blur: float, fold: int) -> Template:
    bell, slope = _gaussians(blur)
    # A half turn gives the upper rows from the lower.
    rows = _SIZE // min(fold, 2)
    upward = np.concatenate([bell[:rows], slope[:rows]]) @ counts
    blurred, along_q = (upward @ bell).reshape(2, rows, _SIZE)
    # One symbol's worth of floor keeps stray symbols from making clusters of their own.
    blurred += 1
    along_q = _unfolded(along_q / blurred)
    along_i = along_q.T[::-1].copy() if fold == 4 else _unfolded(upward[:rows] @ slope.T / blurred)
    pull = np.zeros((_SIZE + 1, _SIZE), np.complex64)  # a look-up reads a little past its cell
    gain, stiffness, pull_power, even, odd = _pull(along_i, along_q, held_out, np.empty_like(along_q), pull)
    if not (gain > 1e-3 * pull_power and stiffness > 0):
        return Template(np.zeros_like(pull), 1e3, 1.0, (1.0, 0j), blur)
    pull.view(np.float32)[:] *= np.float32(1 / gain)
    return Template(
        pull, float(pull_power / gain**2), float(stiffness / gain), (even / gain, odd / gain), blur
    )


def _unfolded(slopes: Real) -> Real:
    return slopes if len(slopes) == _SIZE else np.concatenate([slopes, -slopes[::-1, ::-1]])


@kernel
def _pull(along_i: Real, along_q: Real, counts: Real, torque: Real, pull: Complex) -> tuple[Any, ...]:
    """Fills ``pull``. Gives the means of its slope, of its torque's slope around the origin and of its power, and
    what resists an image."""
    outward = spread = total = np.float32(1e-9)
    for row in range(_SIZE):
        for column in range(_SIZE):
            count, x, y = counts[row, column], _AXIS[column], _AXIS[row]
            outward += count * (along_i[row, column] * x + along_q[row, column] * y)
            spread += count * (x * x + y * y)
            total += count
    radial = outward / spread
    pull_power = np.float32(0)
    for row in range(_SIZE):
        for column in range(_SIZE):
            i, q = along_i[row, column] - radial * _AXIS[column], along_q[row, column] - radial * _AXIS[row]
            pull[row, column], torque[row, column] = complex(i, q), q * _AXIS[column] - i * _AXIS[row]
            pull_power += counts[row, column] * (i * i + q * q)
    rise = twist = even = odd_real = odd_imag = np.float32(0)
    for row in range(1, _SIZE - 1):
        for column in range(1, _SIZE - 1):
            count, left, right, below, above = counts[row, column], column - 1, column + 1, row - 1, row + 1
            x, y = _AXIS[column], _AXIS[row]
            i_by_x, q_by_y = (
                along_i[row, right] - along_i[row, left],
                along_q[above, column] - along_q[below, column],
            )
            shear = along_q[row, right] - along_q[row, left] + along_i[above, column] - along_i[below, column]
            rise += count * (i_by_x + q_by_y)
            twist += count * x * (torque[above, column] - torque[below, column])
            twist -= count * y * (torque[row, right] - torque[row, left])
            even += count * (x * x + y * y) * (i_by_x + q_by_y)
            odd_real += count * ((x * x - y * y) * (i_by_x - q_by_y) - (x * y + x * y) * shear)
            odd_imag += count * ((x * x - y * y) * shear + (x * y + x * y) * (i_by_x - q_by_y))
    scale = -1 / (4 * _CELL * total)
    odd = complex(odd_real, odd_imag) * scale
    return (
        radial + rise * scale,
        2 * twist * scale,
        pull_power / total,
        radial * spread / total + even * scale,
        odd,
    )


@kernel
def _look_up(symbols: Complex, table: Complex, result: Complex) -> None:
    """The four cells around each symbol are gathered first, so that weighing them can be vectorized."""
    cells, beyond, lower, upper = (
        scratch(np.int32),
        scratch(np.complex64),
        scratch(np.complex64),
        scratch(np.complex64),
    )
    for first in range(0, len(symbols), BATCH):
        count = locate(symbols, first, np.float32(1 / _CELL), table.shape[1], cells, beyond)
        for k in range(count):
            at = 2 * cells[k] * (cells[k] >= 0)
            store(lower, 4 * k, load(table, at), 4)
            store(upper, 4 * k, load(table, at + 2 * _SIZE), 4)
        for k in range(count):
            a, b, c, d = lower[2 * k], lower[2 * k + 1], upper[2 * k], upper[2 * k + 1]
            right, up = beyond[k].real, beyond[k].imag
            both = up * right
            wa, wb, wc = np.float32(1) - up - right + both, right - both, up - both
            real = wa * a.real + wb * b.real + wc * c.real + both * d.real
            imag = wa * a.imag + wb * b.imag + wc * c.imag + both * d.imag
            inside = np.float32(cells[k] >= 0)
            result[np.uint64(first + k)] = complex(inside * real, inside * imag)
