"""Short filters over a stream of shape ``(n, inputs)``, and the correlations that fit them."""

import numpy as np

from analyzer.dsp.kernel import SCRATCH, Complex, kernel, scratch
from analyzer.dsp.lanes import LANES, fold, load, spread, store


def filter_stream(stream: Complex, taps: Complex, stride: int, count: int) -> Complex:
    """``result[o, k] = sum(taps[o] * stream[stride * k :][: taps.shape[1]])``.

    It takes eight taps or more for each output, 256 in all, and a ``count`` of four or more.
    """
    weights = np.ascontiguousarray(taps, np.complex64).reshape(len(taps), -1)
    assert (
        weights.shape[1] >= 8
        and weights.size <= SCRATCH // 4
        and count >= 4
        and stride * (count - 1) + taps.shape[1] <= len(stream)
    )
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
    weights = scratch(np.complex64)
    for t in range(len(taps) * padded):
        weights[t] = 0
    for o in range(len(taps)):
        for t in range(width // 2):
            at, tap = o * padded + t + (padded - width) // 2 * (2 * t >= padded - LANES), taps[o, t]
            weights[at], weights[at + padded // 2] = complex(tap.real, -tap.imag), complex(tap.imag, tap.real)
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
