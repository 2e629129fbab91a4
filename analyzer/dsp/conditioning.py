"""The scope's channels: their health, their offsets, and the receiver's IQ gain and quadrature."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from analyzer.capture import RAIL_NAMES
from analyzer.dsp.arrays import mean_power
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.dsp.refusal import Refusal

_BURST_BLOCK = 512
_DEAD_RMS_RATIO = 0.2  # of its partner's
_DARK_RMS_RATIO = 0.02  # of the stronger polarization's


@dataclass(frozen=True)
class Conditioned:
    """Samples of zero mean and unit total power.

    Attributes
    ----------
    inputs, live
        The rows of the capture that were kept, and how many of them hold more than a trace of light.
    matrices
        What each input's I and Q were multiplied by.
    """

    samples: Complex
    inputs: list[int]
    live: int
    matrices: Real
    warnings: list[str]


def condition(samples: Complex, correct_iq: bool) -> Conditioned:
    """Normalize, and make I and Q equal and orthogonal (Loewdin's symmetric orthogonalization)."""
    rails = np.require(samples, requirements=["C", "W"]).view(np.float32)
    moments = np.array([_moments(row) for row in rails])
    means, variances, covariances = moments[:, :2], moments[:, 2:4], moments[:, 4]
    rms = np.sqrt(np.maximum(variances, 0))
    if not rms.max() > 1e-6 * np.abs(means).max():
        raise Refusal(
            "no_signal", "input", "every channel is constant: check the light and the scope's inputs"
        )
    inputs = [k for k in range(len(rails)) if rms[k].max() > _DARK_RMS_RATIO * rms.max()]
    warnings = [
        f"{'XY'[k]}I and {'XY'[k]}Q carry nothing, so one input was analyzed"
        for k in range(len(rails))
        if k not in inputs
    ]
    result = np.empty((len(inputs), samples.shape[1]), np.complex64)
    matrices = []
    for row, k in zip(result, inputs, strict=True):
        names = RAIL_NAMES[2 * k : 2 * k + 2] if len(rails) == 2 else ("I", "Q")
        _check_pair(names, rms[k], covariances[k])
        matrix = np.eye(2)
        if correct_iq:
            # The inverse square root of their covariance, in closed form.
            (i, q), shared = variances[k].tolist(), float(covariances[k])
            root = math.sqrt(i * q - shared**2)
            matrix = (
                np.array([[q + root, -shared], [-shared, i + root]])
                * math.sqrt((i + q) / (2 * (i + q + 2 * root)))
                / root
            )
        matrices.append(matrix)
        _transform(
            rails[k],
            means[k],
            matrix / math.sqrt(variances[inputs].sum()),
            row.view(np.float32),
        )
    live = int(np.sum(rms.max(axis=1) > 0.1 * rms.max()))
    return Conditioned(result, inputs, live, np.array(matrices), warnings)


def from_intermediate_frequency(channel: Real) -> Complex:
    """One real channel as I and Q at half its sample rate, with a quarter of that rate moved to zero."""
    size = 4 * fft.next_fast_len(-(-len(channel) // 4), real=True)
    spectrum = fft.rfft(channel - channel.mean(), size)[:-1]
    return fft.ifft(fft.ifftshift(spectrum))[None, : len(channel) // 2]


def longest_burst(samples: Complex) -> slice | None:
    """The longest lit stretch of a record that is dark for a good part of the time."""
    count = samples.shape[1] // _BURST_BLOCK
    level = mean_power(samples[:, : count * _BURST_BLOCK].reshape(len(samples), count, -1)).sum(axis=0)
    dark = level < 0.4 * np.sort(level)[-max(1, count // 10)]
    if dark.mean() < 0.08:
        return None
    edges = np.flatnonzero(np.concatenate([[True], dark, [True]]))
    longest = np.diff(edges).argmax()
    first, end = edges[longest] + 1, edges[longest + 1] - 2
    return slice(first * _BURST_BLOCK, end * _BURST_BLOCK) if end - first >= 16 else None


def _check_pair(names: tuple[str, ...], rms: Real, covariance: float) -> None:
    if rms.min() < _DEAD_RMS_RATIO * rms.max():
        dead, live = names[rms.argmin()], names[rms.argmax()]
        raise Refusal(
            "no_signal",
            "input",
            f"channel {dead} is dead, or far weaker than {live}: check its cable and scale",
        )
    if abs(covariance) > 0.9 * rms.prod():
        raise Refusal(
            "no_signal",
            "input",
            f"{names[0]} and {names[1]} carry the same waveform: check the channel mapping",
        )


@kernel
def _moments(rails: Real) -> tuple[float, float, float, float, float]:
    count = len(rails) // 2
    first_i, first_q = np.float64(rails[0]), np.float64(rails[1])
    sum_i = sum_q = sum_ii = sum_qq = sum_iq = np.float64(0)
    for k in range(count):
        i, q = rails[2 * k] - first_i, rails[2 * k + 1] - first_q
        sum_i += i
        sum_q += q
        sum_ii += i * i
        sum_qq += q * q
        sum_iq += i * q
    i, q = sum_i / count, sum_q / count
    return first_i + i, first_q + q, sum_ii / count - i * i, sum_qq / count - q * q, sum_iq / count - i * q


@kernel
def _transform(rails: Real, mean: Real, matrix: Real, result: Real) -> None:
    mean_i, mean_q, ii, iq, qq = mean[0], mean[1], matrix[0, 0], matrix[0, 1], matrix[1, 1]
    for k in range(len(rails) // 2):
        i, q = rails[2 * k] - mean_i, rails[2 * k + 1] - mean_q
        result[2 * k] = ii * i + iq * q
        result[2 * k + 1] = iq * i + qq * q
