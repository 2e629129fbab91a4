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
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.dsp.lanes import LANES, fold, load, spread, store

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

    def over(self, stream: Complex) -> "Equalizer":
        """The same equalizer on another stretch of the same signal."""
        other = copy.copy(self)
        other.stream = stream
        return other

    def part(self, first_symbol: int, end_symbol: int) -> "Equalizer":
        return self.over(
            self.stream[self.stride * first_symbol : self.stride * (end_symbol - 1) + self.length]
        )

    def shortened(self) -> "Equalizer":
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


def filter_stream(stream: Complex, taps: Complex, stride: int, count: int) -> Complex:
    """``result[o, k] = sum(taps[o] * stream[stride * k :][: taps.shape[1]])``.

    It takes eight taps or more in all, and a ``count`` of four or more.
    """
    weights = np.ascontiguousarray(taps, np.complex64).reshape(len(taps), -1)
    assert weights.shape[1] >= 8 and count >= 4 and stride * (count - 1) + taps.shape[1] <= len(stream)
    result = np.empty((len(taps), count), np.complex64)
    _filter(np.ascontiguousarray(stream), 2 * stride * stream.shape[1], weights, result)
    return result


def correlate_stream(stream: Complex, error: Complex, length: int, stride: int) -> Complex:
    """The mean of each error times the conjugate of each tap's input, in the shape of the taps."""
    assert length * stream.shape[1] >= 8 and stride * (error.shape[1] - 1) + length <= len(stream)
    sums = np.empty((2, len(error), length, stream.shape[1]), np.complex64)
    _correlate(np.ascontiguousarray(stream), 2 * stride * stream.shape[1], np.ascontiguousarray(error), sums)
    return (sums[0] - 1j * sums[1]).conj() / error.shape[1]


@kernel
def _filter(stream: Complex, hop: int, taps: Complex, result: Complex) -> None:
    """Four symbols at a time. The last group of symbols, and of taps, overlaps the one before."""
    width, count = 2 * taps.shape[1], result.shape[1]
    padded = (width + LANES - 1) // LANES * LANES
    weights = np.zeros((len(taps), 2, padded // 2), np.complex64)
    for o in range(len(taps)):
        for t in range(width // 2):
            at = t + (padded - width) // 2 * (2 * t >= padded - LANES)
            weights[o, 0, at], weights[o, 1, at] = taps[o, t].conjugate(), 1j * taps[o, t].conjugate()
    for group in range(0, count, 4):
        k = min(group, count - 4)
        for o in range(len(taps)):
            ai = aq = bi = bq = ci = cq = di = dq = spread(0)
            for t in range(0, padded, LANES):
                to_i, to_q = load(weights, 2 * o * padded + t), load(weights, (2 * o + 1) * padded + t)
                at = k * hop + min(t, width - LANES)
                a, b = load(stream, at), load(stream, at + hop)
                c, d = load(stream, at + 2 * hop), load(stream, at + 3 * hop)
                ai, aq, bi, bq = ai + a * to_i, aq + a * to_q, bi + b * to_i, bq + b * to_q
                ci, cq, di, dq = ci + c * to_i, cq + c * to_q, di + d * to_i, dq + d * to_q
            sums = fold(
                fold(fold(ai, aq, 8), fold(bi, bq, 8), 4), fold(fold(ci, cq, 8), fold(di, dq, 8), 4), 2
            )
            store(result, 2 * (o * count + k), fold(sums, sums, 1), 8)


@kernel
def _correlate(stream: Complex, hop: int, error: Complex, sums: Complex) -> None:
    """The inputs weighted by the errors' real parts, and by their imaginary parts."""
    width = 2 * sums.shape[2] * sums.shape[3]
    for o in range(len(error)):
        for t in range(0, width, 3 * LANES):
            last = width - LANES
            first, second, third = min(t, last), min(t + LANES, last), min(t + 2 * LANES, last)
            ai = aq = bi = bq = ci = cq = spread(0)
            for k in range(error.shape[1]):
                i, q, at = spread(error[o, k].real), spread(error[o, k].imag), k * hop
                a, b, c = load(stream, at + first), load(stream, at + second), load(stream, at + third)
                ai, aq, bi, bq, ci, cq = (
                    ai + a * i,
                    aq + a * q,
                    bi + b * i,
                    bq + b * q,
                    ci + c * i,
                    cq + c * q,
                )
            for start, by_real, by_imag in ((first, ai, aq), (second, bi, bq), (third, ci, cq)):
                store(sums, o * width + start, by_real, LANES)
                store(sums, (len(error) + o) * width + start, by_imag, LANES)
