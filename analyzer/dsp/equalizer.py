"""The butterfly equalizer: two samples a symbol, fitted by Newton steps over whole blocks.

A step moves the taps along the correlation of an error with the input, whitened by the input's covariance
(Shalvi and Weinstein, IEEE Trans. Inf. Theory, 1993). It needs no step size, and settles in a few passes.
"""

import copy

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analyzer.dsp.arrays import mean_power, slope
from analyzer.dsp.kernel import Complex, Real, kernel

TAPS = 24
#: In symbol rates: the middle of the band, where nothing folds over.
RESPONSE_FREQUENCIES = np.arange(-12, 13) / 32
_SAMPLE_WINDOWS = 1536


class Equalizer:
    """Over ``stream``, of shape ``(stride * symbols, inputs)``. Taps have shape ``(outputs, length, inputs)``."""

    def __init__(self, stream: Complex, length: int = TAPS, stride: int = 2) -> None:
        self.stream, self.length, self.stride = stream, length, stride
        self.inputs = stream.shape[1]
        windows = sliding_window_view(stream.ravel(), length * self.inputs)[:: stride * self.inputs]
        # Uneven steps, since even ones may keep meeting the same few symbols of a repeating pattern.
        sample = windows[(np.arange(_SAMPLE_WINDOWS) ** 1.5 * 0.618034 % 1 * len(windows)).astype(int)]
        self.covariance = (sample.conj().T @ sample).astype(complex) / len(sample)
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

    def run(self, taps: Complex, count: int) -> Complex:
        return filter_stream(self.stream, taps, self.stride, min(count, self.symbol_count))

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
        times = (np.arange(self.length) - self.length // 2) / self.stride
        return np.exp(2j * np.pi * RESPONSE_FREQUENCIES[:, None] * times) @ firm

    def dispersion(self, taps: Complex) -> float:
        """What is left in the stream, as a delay in symbols for one symbol rate more."""
        response, step = self.response(taps), RESPONSE_FREQUENCIES[1] - RESPONSE_FREQUENCIES[0]
        turn = np.vecdot(response[:, :-1], response[:, 1:])
        advance = np.angle(turn * turn.sum(axis=1, keepdims=True).conj()).mean(axis=0) / (2 * np.pi * step)
        return slope(RESPONSE_FREQUENCIES[1:], advance)

    def freedom(self, noise: float) -> float:
        """How many complex values `step` fits for each output."""
        return float(np.sum(self._strengths / (self._strengths + self._ridge(noise))))

    def _ridge(self, noise: float) -> float:
        return 0.15 * max(noise, 1e-6) * self._strengths[-1] + 1e-30


def normalized(taps: Complex, outputs: Complex) -> tuple[Complex, Complex]:
    """Both scaled, the outputs in place, so that each output has unit power."""
    scale = 1 / np.sqrt(mean_power(outputs) + np.float32(1e-30))
    outputs.view(np.float32)[:] *= scale[:, None]
    return taps * scale[:, None, None], outputs


def filter_stream(stream: Complex, taps: Complex, stride: int, count: int) -> Complex:
    """``result[o, k] = sum(taps[o] * stream[stride * k :][: taps.shape[1]])``."""
    weights = np.ascontiguousarray(taps.reshape(len(taps), -1).conj(), np.complex64)
    result = np.empty((len(taps), count), np.complex64)
    hop = 2 * stride * stream.shape[1]
    _filter(
        stream.ravel().view(np.float32),
        hop,
        weights.view(np.float32),
        (1j * weights).view(np.float32),
        result,
    )
    return result


def correlate_stream(stream: Complex, error: Complex, length: int, stride: int) -> Complex:
    """The mean of each error times the conjugate of each tap's input, in the shape of the taps."""
    sums = np.zeros((len(error), 2, 2 * length * stream.shape[1]), np.float32)
    _correlate(
        stream.ravel().view(np.float32), 2 * stride * stream.shape[1], np.ascontiguousarray(error), sums
    )
    by_real, by_imag = np.moveaxis(sums.view(np.complex64).conj(), 1, 0)
    return ((by_real + 1j * by_imag) / error.shape[1]).reshape(len(error), length, -1)


@kernel
def _filter(rails: Real, hop: int, to_real: Real, to_imag: Real, result: Complex) -> None:
    width = to_real.shape[1]
    for o in range(len(result)):
        for_real, for_imag = to_real[o], to_imag[o]
        for k in range(result.shape[1]):
            start = np.uint64(k * hop)
            real = imag = np.float32(0)
            for t in range(width):
                value = rails[start + np.uint64(t)]
                real += for_real[t] * value
                imag += for_imag[t] * value
            result[o, k] = complex(real, imag)


@kernel
def _correlate(rails: Real, hop: int, error: Complex, sums: Real) -> None:
    width = sums.shape[2]
    for o in range(len(error)):
        by_real, by_imag = sums[o, 0], sums[o, 1]
        for k in range(error.shape[1]):
            start = np.uint64(k * hop)
            real, imag = error[o, k].real, error[o, k].imag
            for t in range(width):
                value = rails[start + np.uint64(t)]
                by_real[t] += real * value
                by_imag[t] += imag * value
