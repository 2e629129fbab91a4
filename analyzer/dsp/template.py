"""Soft decisions that need no format: the constellation is learned from the symbols themselves.

The gradient of the log of their density points from each symbol toward its cluster. It is the best error
signal there is for the equalizer and the carrier, whatever the format, and it follows compressed or skewed
clusters too. The only assumption is that a quarter turn leaves the constellation as it was.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from analyzer.dsp.density import density, locate
from analyzer.dsp.kernel import Complex, Real, Scalar, kernel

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
    """

    pull: Complex
    noise: float
    stiffness: float
    blur: float

    def errors(self, symbols: Complex) -> Complex:
        result = np.empty(symbols.shape, np.complex64)
        _look_up(np.ascontiguousarray(symbols).ravel(), self.pull, result.ravel())
        return result


def learn(symbols: Complex, previous: Template | None = None) -> Template:
    """The density's blur is the one whose pull, learned on half the symbols, best fits the other half."""
    sample = symbols[:, : _MAX_SYMBOLS // len(symbols)]
    halves = [_folded(density(sample[:, parity::2], _SIZE, _EXTENT)) for parity in (0, 1)]

    @cache
    def noise(at: int) -> float:
        return _template(halves[0], halves[1], _BLURS[at]).noise

    at = 2 if previous is None else _BLURS.index(previous.blur)
    for step in (-1, 1) if previous is None else (-1,):  # clusters only get tighter
        while 0 <= at + step < len(_BLURS) and noise(at + step) < noise(at) * (1.0001 if step > 0 else 0.99):
            at += step
    whole = halves[0] + halves[1]
    return replace(_template(whole, whole, _BLURS[at]), noise=noise(at))


def _folded(counts: Real) -> Real:
    counts = counts + counts[::-1, ::-1]
    return counts + np.rot90(counts)


@cache
def _gaussians(blur: float) -> tuple[Real, Real]:
    """Matrices that blur along an axis, and that take the blurred slope."""
    distance = _AXIS[:, None] - _AXIS
    bell = np.exp(-0.5 * np.square(distance / blur)) * (np.abs(distance) < 6 * blur)
    return bell.astype(np.float32), (-distance / blur**2 * bell).astype(np.float32)


def _template(counts: Real, held_out: Real, blur: float) -> Template:
    bell, slope = _gaussians(blur)
    across = counts @ bell
    pull = np.empty((_SIZE, _SIZE), np.complex64)
    # One symbol's worth of floor keeps stray symbols from making clusters of their own.
    gain, stiffness, pull_power = _pull(slope @ across / (bell @ across + 1), held_out, pull)
    if not (gain > 1e-3 * pull_power and stiffness > 0):
        return Template(np.zeros_like(pull), 1e3, 1.0, blur)
    pull.view(np.float32)[:] *= np.float32(1 / gain)
    return Template(pull, float(pull_power / gain**2), float(stiffness / gain), blur)


@kernel
def _pull(along_q: Real, counts: Real, pull: Complex) -> tuple[Scalar, Scalar, Scalar]:
    """Fills ``pull``, and gives its mean slope, its torque's and its power. By symmetry, Q stands for I too."""
    outward = spread = total = np.float32(1e-9)
    for row in range(_SIZE):
        for column in range(_SIZE):
            outward += counts[row, column] * along_q[row, column] * _AXIS[row]
            spread += counts[row, column] * _AXIS[row] * _AXIS[row]
            total += counts[row, column]
    radial = outward / spread
    for row in range(_SIZE):
        for column in range(_SIZE):
            along_i = along_q[column, np.uint64(_SIZE - 1 - row)]
            pull[row, column] = complex(
                along_i - radial * _AXIS[column], along_q[row, column] - radial * _AXIS[row]
            )
    gain = stiffness = pull_power = np.float32(0)
    for row in range(1, _SIZE - 1):
        below, here, above = pull[row - 1], pull[row], pull[row + 1]
        for column in range(_SIZE):
            count, x, rise = counts[row, column], _AXIS[column], above[column].imag - below[column].imag
            twist = rise * x - above[column].real * _AXIS[row + 1] + below[column].real * _AXIS[row - 1]
            gain -= count * rise
            stiffness -= count * x * twist
            pull_power += count * (here[column].real ** 2 + here[column].imag ** 2)
    return gain / (2 * _CELL * total), stiffness / (_CELL * total), pull_power / total


@kernel
def _look_up(symbols: Complex, table: Complex, result: Complex) -> None:
    for k in range(len(symbols)):
        inside, row, column, up, right = locate(symbols[k], np.float32(1 / _CELL), _SIZE)
        real = imag = np.float32(0)
        if inside:
            a, b, c, d = (
                table[row, column],
                table[row, column + 1],
                table[row + 1, column],
                table[row + 1, column + 1],
            )
            both = up * right
            wa, wb, wc = np.float32(1) - up - right + both, right - both, up - both
            real = wa * a.real + wb * b.real + wc * c.real + both * d.real
            imag = wa * a.imag + wb * b.imag + wc * c.imag + both * d.imag
        result[k] = complex(real, imag)
