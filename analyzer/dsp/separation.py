"""Blind start of the equalizer: finds the polarizations, and counts them.

A modulated signal's amplitude varies less than that of any mixture or echo of it, so each output is driven
to its lowest kurtosis. This is the constant-modulus criterion, and it needs neither format nor carrier.
"""

import numpy as np

from analyzer.dsp.arrays import mean_power, power, tone
from analyzer.dsp.carrier import square_line
from analyzer.dsp.equalizer import Equalizer, correlate_stream, normalized
from analyzer.dsp.kernel import Complex
from analyzer.dsp.refusal import Refusal

_BLOCK = 64
_OBLONG_HINT = 0.06
_FAINT_SHARE = 0.08
_NOISE_SHARE = 0.6
_GAUSSIAN = (
    "the equalizer's output stays Gaussian: the signal is too noisy, distorted or shaped, or is OFDM-like"
)


def separate(equalizer: Equalizer, polarizations: int | None, count: int, turn_rad: float) -> Complex:
    """Taps with one output for each polarization of the signal, from the first ``count`` symbols.

    The search starts ``turn_rad`` away from the strongest polarization.
    """
    if polarizations == 2 and equalizer.inputs == 1:
        raise Refusal("no_lock", "equalizer", "two polarizations were given, and the capture has one input")
    inputs, centre = equalizer.inputs, equalizer.length // 2
    count = min(count, equalizer.symbol_count) // _BLOCK * _BLOCK
    middle = slice(centre * inputs, (centre + 1) * inputs)
    strengths, directions = np.linalg.eigh(equalizer.covariance[middle, middle])
    x, y = equalizer.stream[centre :: equalizer.stride][:2048].T[[0, -1]]
    products = np.stack([x * x, y * y, np.float32(2**0.5) * x * y][: 2 * inputs - 1])
    frequency, strength = square_line(products)
    spin = tone(frequency, count) if strength > _OBLONG_HINT * np.sum(strengths**2) else None

    start = np.zeros((1, equalizer.length, inputs), np.complex64)
    start[0, centre] = np.cos(turn_rad) * directions[:, -1] + np.sin(turn_rad) * directions[:, 0]
    first, first_output, locked = _converge(equalizer, start, count, spin)
    if not locked:
        raise Refusal("no_lock", "equalizer", _GAUSSIAN)
    if inputs == 1 or polarizations == 1:
        return first

    # A fibre is nearly unitary, so the other polarization lies in the first's orthogonal complement.
    start = np.roll(first[:, ::-1, ::-1].conj(), 1, axis=1) * np.array([-1, 1], np.float32)
    complement = equalizer.run(start, count)
    share = float(mean_power(complement)[0])
    is_noise = np.mean(np.square(power(complement))) / (share**2 + 1e-30) - 2 > -0.1 and spin is None
    if share > (_NOISE_SHARE if is_noise else _FAINT_SHARE):
        second, second_output, locked = _converge(equalizer, start, count, spin)
        if locked and not _same_source(first_output, second_output, centre):
            return np.concatenate([first, second])
    if share < _NOISE_SHARE and polarizations is None:
        return first
    reason = (
        "only one of two polarizations locks: check the channel mapping, the wiring of I and Q, and the OSNR"
    )
    is_marginal = np.mean(np.square(power(first_output))) > 1.8
    raise Refusal("no_lock", "equalizer", _GAUSSIAN if is_marginal else reason)


def _converge(
    equalizer: Equalizer, taps: Complex, count: int, spin: Complex | None
) -> tuple[Complex, Complex, bool]:
    """``spin`` is the line in an oblong constellation's square.

    Two BPSK signals in quadrature have a constant amplitude too, so the kurtosis must then count that line.
    """
    previous = 1.0
    for left in range(40, -1, -1):
        taps, output = normalized(taps, equalizer.run(taps, count))
        squared = power(output)
        kurtosis, mirrored = float(np.mean(np.square(squared))) - 2, 0
        if spin is not None:
            square = (np.square(output[0]) * spin.conj()).reshape(-1, _BLOCK).mean(axis=1)
            kurtosis -= float(power(square).mean())
            mirrored = np.repeat(square, _BLOCK) * spin * output.conj()
        # Near a saddle, where two sources are mixed evenly, progress is slow before it is fast.
        if not left or kurtosis > 3 or abs(kurtosis - previous) < (0.002 if kurtosis < -0.52 else 0.0004):
            break
        previous = kurtosis
        error = (output * (kurtosis + 2 - squared) + mirrored) / np.float32(max(-kurtosis, 0.3))
        taps = taps + equalizer.step(error, noise=0.05)
    # Noise has a kurtosis of 0, 64QAM -0.62 and PSK -1; but fitting the taps lowers even that of noise.
    return taps, output, kurtosis < -3 * np.sqrt(equalizer.freedom(0.05) / count) - 0.03


def _same_source(first: Complex, second: Complex, reach: int) -> bool:
    correlation = correlate_stream(first.T, second[:, reach:-reach], 2 * reach + 1, 1)
    return bool(power(correlation).sum() > 0.08 + 4 * reach / first.shape[1])
