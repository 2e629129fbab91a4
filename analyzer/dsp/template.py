"""Soft decisions that need no format: the constellation is learned from the symbols themselves.

The gradient of the log of their density points from each symbol toward its cluster. It is the best error
signal there is for the equalizer and the carrier, whatever the format, and it follows compressed or skewed
clusters too. The only assumption is that a quarter turn leaves the constellation as it was.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from analyzer.dsp.density import density, locate
from analyzer.dsp.kernel import Complex, Real, kernel

_SIZE = 96
_EXTENT = 2.0
_CELL = 2 * _EXTENT / _SIZE
_AXIS = ((np.arange(_SIZE) + 0.5) * _CELL - _EXTENT).astype(np.float32)
_GRID = _AXIS + 1j * _AXIS[:, None]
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
    at = None if previous is None else _BLURS.index(previous.blur)
    blurs = _BLURS if at is None else _BLURS[max(at - 1, 0) : at + 1]
    trial = min((_template(halves[0], halves[1], blur) for blur in blurs), key=lambda each: each.noise)
    whole = halves[0] + halves[1]
    return _template(whole, whole, trial.blur, trial)


def _folded(counts: Real) -> Real:
    counts = counts + counts[::-1, ::-1]
    return counts + np.rot90(counts)


@cache
def _gaussians(blur: float) -> tuple[Real, Real]:
    """Matrices that blur along an axis, and that take the blurred slope."""
    distance = _AXIS[:, None] - _AXIS
    bell = np.exp(-0.5 * np.square(distance / blur)) * (np.abs(distance) < 6 * blur)
    return bell.astype(np.float32), (-distance / blur**2 * bell).astype(np.float32)


def _template(counts: Real, held_out: Real, blur: float, trial: Template | None = None) -> Template:
    bell, slope = _gaussians(blur)
    across = counts @ bell.T
    # One symbol's worth of floor keeps stray symbols from making clusters of their own.
    along_q = slope @ across / (bell @ across + 1)
    pull = np.rot90(along_q, 1) + 1j * along_q
    weights = held_out / (held_out.sum() + np.float32(1e-9))
    pull -= _GRID * (np.vdot(weights * _GRID, pull).real / (np.vdot(weights * _GRID, _GRID).real + 1e-9))
    # By the quarter-turn symmetry, slopes along Q stand for those along I too.
    gain = -float(np.vdot(weights, np.gradient(pull.imag, _CELL, axis=0)))
    torque = (pull * _GRID.conj()).imag
    stiffness = -2 * float(np.vdot(weights * _AXIS, np.gradient(torque, _CELL, axis=0)))
    pull_power = float(np.vdot(weights * pull, pull).real)
    if not (gain > 1e-3 * pull_power and stiffness > 0):
        return Template(np.zeros_like(_GRID), 1e3, 1.0, blur)
    noise = pull_power / gain**2 if trial is None else trial.noise
    return Template((pull / gain).astype(np.complex64), noise, stiffness / gain, blur)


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
