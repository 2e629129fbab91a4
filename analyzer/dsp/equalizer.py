"""The butterfly equalizer: two samples a symbol, fitted by Newton steps over whole blocks.

A step moves the taps along the correlation of an error with the input, whitened by the input's covariance
(Shalvi and Weinstein, IEEE Trans. Inf. Theory, 1993). It needs no step size, and settles in a few passes.
"""

import copy
import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analyzer.dsp.arrays import mean_power, slope
from analyzer.dsp.fir import correlate_stream, filter_stream
from analyzer.dsp.kernel import Complex, Real

TAPS = 24
#: In symbol rates: the middle of the band, where nothing folds over.
RESPONSE_FREQUENCIES = np.arange(-12, 13) / 32
#: Where the covariance is sampled. Even steps may keep meeting the same few symbols of a repeating pattern.
_SAMPLED = np.sort(np.arange(1536) ** 1.5 * 0.618034 % 1)


class Equalizer:
    """Over ``stream``, of shape ``(stride * symbols, inputs)``. Taps have shape ``(outputs, length, inputs)``."""

    def __init__(self, stream: Complex, length: int = TAPS, stride: int = 2) -> None:
        self.stream, self.length, self.stride = stream, length, stride
        self.inputs = stream.shape[1]
        windows = sliding_window_view(stream.ravel(), length * self.inputs)[:: stride * self.inputs]
        rails = windows[(_SAMPLED * len(windows)).astype(int)].view(np.float32)
        gram = (rails.T @ rails).astype(float) / len(rails)  # a real one takes half the work
        self.covariance = gram[::2, ::2] + gram[1::2, 1::2] + 1j * (gram[::2, 1::2] - gram[1::2, ::2])
        self._strengths, self._modes = np.linalg.eigh(self.covariance)

    @property
    def symbol_count(self) -> int:
        return (len(self.stream) - self.length) // self.stride + 1

    def over(self, stream: Complex) -> Equalizer:
        """The same equalizer on another stretch of the same signal."""
        other = copy.copy(self)
        other.stream = stream
        return other

    def part(self, first_symbol: int, end_symbol: int) -> Equalizer:
        return self.over(
            self.stream[self.stride * first_symbol : self.stride * (end_symbol - 1) + self.length]
        )

    def shortened(self) -> Equalizer:
        """One whose steps move only the middle seven taps."""
        other = copy.copy(self)
        middle = slice((self.length // 2 - 3) * self.inputs, (self.length // 2 + 4) * self.inputs)
        other._strengths, modes = np.linalg.eigh(self.covariance[middle, middle])
        other._modes = np.zeros((len(self.covariance), len(modes)), complex)
        other._modes[middle] = modes
        return other

    def opening(self, delay_symbols: Real) -> Complex:
        """Taps that pass each input through, less the DGD of this PMD vector."""
        taps, size = (
            np.zeros((self.inputs, self.length, self.inputs), np.complex64),
            math.hypot(*delay_symbols),
        )
        s1, s2, s3 = delay_symbols / (size + 1e-30)
        offsets = np.arange(-3, 4) - size * self.stride / 2
        advance = np.sinc(offsets) * np.cos(np.pi / 8 * offsets) ** 2
        axis = np.array([[s1, s2 + 1j * s3], [s2 - 1j * s3, -s1]])[: self.inputs, None, : self.inputs]
        even, odd = (advance + advance[::-1])[:, None] / 2, (advance - advance[::-1])[:, None] / 2
        taps[:, self.length // 2 - 3 : self.length // 2 + 4] = (
            np.eye(self.inputs)[:, None] * even + axis * odd
        )
        return taps

    def delayed(self, taps: Complex, delay_symbols: Real) -> Complex:
        """Taps whose outputs each come later by a fraction of a symbol."""
        places = np.arange(self.length)
        shifts = np.sinc(places[:, None] - places + self.stride * delay_symbols[:, None, None])
        return shifts.astype(np.float32) @ taps

    def run(self, taps: Complex, count: int) -> Complex:
        return filter_stream(self.stream, taps, self.stride, min(count, self.symbol_count))

    def run_drifting(self, taps: Complex, drift: Complex, count: int) -> Complex:
        """The taps go steadily from ``taps - drift`` at the first symbol to ``taps + drift`` at the last."""
        outputs = self.run(taps, count)
        if drift.any():
            outputs += self.run(drift, count) * _ramp(outputs.shape[1])
        return outputs

    def drift_step(self, taps: Complex, error: Complex) -> Complex:
        """As `step`, for the drift: among the few changes that mix the outputs, or the inputs."""
        gradient = correlate_stream(self.stream, error * _ramp(error.shape[1]), self.length, self.stride)
        mixings, change = np.eye(self.inputs**2).reshape(-1, self.inputs, self.inputs), np.empty_like(taps)
        for o, own in enumerate(taps):
            basis = np.concatenate([own @ mixings, np.delete(taps, o, axis=0)]).reshape(-1, own.size)
            gram = basis.conj() @ self.covariance @ basis.T
            gram += 1e-3 * gram.trace() * np.eye(len(gram))
            change[o].flat = 3 * np.linalg.solve(gram, basis.conj() @ gradient[o].ravel()) @ basis
        return change

    def step(self, error: Complex, noise: float) -> Complex:
        """The change of taps that best adds ``error`` to the outputs.

        Modes far under the ``noise``, as a share of the output's power, are left alone.
        """
        gradient = correlate_stream(self.stream, error, self.length, self.stride).reshape(len(error), -1)
        change = gradient @ self._modes.conj() / (self._strengths + self._ridge(noise)) @ self._modes.T
        return change.reshape(len(error), self.length, self.inputs).astype(np.complex64)

    def power_of(self, taps: Complex) -> float:
        """The mean power of the outputs that ``taps`` give."""
        flat = taps.reshape(len(taps), -1)
        return float(np.vecdot(flat, flat @ self.covariance.T).real.mean())

    def explained_by(self, taps: Complex) -> float:
        """The share of the stream's power that comes from the source of one output."""
        arriving = self.covariance @ taps.ravel()
        return float(
            np.vdot(arriving, arriving).real
            * self.length
            / self.stride
            / self.covariance.trace().real
            / self.power_of(taps)
        )

    def response(self, taps: Complex) -> np.ndarray:
        """By output, `RESPONSE_FREQUENCIES` and input.

        The taps are loose wherever the stream holds only noise, so only their part in its strong modes counts.
        """
        modes = self._modes[:, self._strengths > 0.05 * self._strengths[-1]]
        firm = (taps.reshape(len(taps), -1) @ modes.conj() @ modes.T).reshape(taps.shape)
        return _waves(self.length, self.stride) @ firm

    def freedom(self, noise: float) -> float:
        """How many complex values `step` fits for each output."""
        return float(np.sum(self._strengths / (self._strengths + self._ridge(noise))))

    def _ridge(self, noise: float) -> float:
        return 0.15 * max(noise, 1e-6) * self._strengths[-1] + 1e-30


def complement(taps: Complex) -> Complex:
    """A fibre is nearly unitary, so the other polarization is orthogonal to this one at every frequency."""
    return np.roll(taps[:, ::-1, ::-1].conj(), 1, axis=1) * np.array([-1, 1], np.float32)


def dispersion_of(response: np.ndarray) -> float:
    """What an `Equalizer.response` undoes, as a delay in symbols for one symbol rate more."""
    turn, step = (
        np.vecdot(response[:, :-1], response[:, 1:]),
        RESPONSE_FREQUENCIES[1] - RESPONSE_FREQUENCIES[0],
    )
    advance = np.angle(turn * turn.sum(axis=1, keepdims=True).conj()).sum(axis=0) / (2 * np.pi * step)
    return slope(RESPONSE_FREQUENCIES[1:], advance) / len(response)


@cache
def _waves(length: int, stride: int) -> np.ndarray:
    return np.exp(2j * np.pi * RESPONSE_FREQUENCIES[:, None] * (np.arange(length) - length // 2) / stride)


def _ramp(count: int) -> Real:
    return np.linspace(-1, 1, count, dtype=np.float32)


def normalized(taps: Complex, outputs: Complex) -> tuple[Complex, Complex]:
    """Both scaled, the outputs in place, so that each output has unit power."""
    scale = 1 / np.sqrt(mean_power(outputs) + np.float32(1e-30))
    outputs.view(np.float32)[:] *= scale[:, None]
    return taps * scale[:, None, None], outputs
