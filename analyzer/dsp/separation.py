"""Blind start of the equalizer: finds the polarizations, and counts them.

A modulated signal's amplitude varies less than that of any mixture or echo of it, so each output is driven
to its lowest kurtosis. This is the constant-modulus criterion, and it needs neither format nor carrier.
"""

import numpy as np

from analyzer.dsp.arrays import mean_power, power
from analyzer.dsp.equalizer import TAPS, Equalizer, correlate_stream, normalized
from analyzer.dsp.kernel import Complex
from analyzer.dsp.refusal import Refusal

_LOCKED_KURTOSIS = -0.2  # noise has 0, 64QAM -0.62 and PSK -1
_FAINT_SHARE = 0.08
_NOISE_SHARE = 0.6


def separate(equalizer: Equalizer, polarizations: int | None, count: int, turn_rad: float) -> Complex:
    """Taps with one output for each polarization of the signal, from the first ``count`` symbols.

    The search starts ``turn_rad`` away from the strongest polarization.
    """
    if polarizations == 2 and equalizer.inputs == 1:
        raise Refusal("no_lock", "equalizer", "two polarizations were given, and the capture has one input")
    inputs = equalizer.inputs
    middle = slice(TAPS // 2 * inputs, (TAPS // 2 + 1) * inputs)
    directions = np.linalg.eigh(equalizer.covariance[middle, middle])[1]
    start = np.zeros((1, TAPS, inputs), np.complex64)
    start[0, TAPS // 2] = np.cos(turn_rad) * directions[:, -1] + np.sin(turn_rad) * directions[:, 0]
    first, first_output, locked = _converge(equalizer, start, count)
    if not locked:
        raise Refusal(
            "no_lock",
            "equalizer",
            "the equalizer's output stays Gaussian: the signal is too noisy or distorted, or is OFDM-like",
        )
    if inputs == 1 or polarizations == 1:
        return first

    # A fibre is nearly unitary, so the other polarization lies in the first's orthogonal complement.
    start = np.roll(first[:, ::-1, ::-1].conj(), 1, axis=1) * np.array([-1, 1], np.float32)
    complement = equalizer.run(start, count)
    share = float(mean_power(complement)[0])
    is_noise = np.mean(np.square(power(complement))) / (share**2 + 1e-30) - 2 > _LOCKED_KURTOSIS / 2
    if share > (_NOISE_SHARE if is_noise else _FAINT_SHARE):
        second, second_output, locked = _converge(equalizer, start, count)
        if locked and not _same_source(first_output, second_output):
            return np.concatenate([first, second])
    if share < _NOISE_SHARE and polarizations is None:
        return first
    raise Refusal(
        "no_lock",
        "equalizer",
        "only one of two polarizations locks: check the channel mapping, the wiring of I and Q, and the OSNR",
    )


def _converge(equalizer: Equalizer, taps: Complex, count: int) -> tuple[Complex, Complex, bool]:
    previous = 1.0
    for _ in range(40):
        taps, output = normalized(taps, equalizer.run(taps, count))
        squared = power(output)
        kurtosis = float(np.mean(np.square(squared))) - 2
        # Near a saddle, where two sources are mixed evenly, progress is slow before it is fast.
        if abs(kurtosis - previous) < (0.002 if kurtosis < -0.52 else 0.0004):
            break
        previous = kurtosis
        error = output * ((kurtosis + 2 - squared) / np.float32(max(-kurtosis, 0.3)))
        taps = taps + equalizer.step(error, noise=0.05)
    else:
        taps, output = normalized(taps, equalizer.run(taps, count))
    # Fitting the taps lowers even the kurtosis of noise.
    chance = 6 * np.sqrt(equalizer.freedom(0.05) / output.shape[1]) / 4
    return taps, output, kurtosis < min(_LOCKED_KURTOSIS, -2 * chance)


def _same_source(first: Complex, second: Complex) -> bool:
    reach = TAPS // 2
    correlation = correlate_stream(first.T, second[:, reach:-reach], 2 * reach + 1, 1)
    return bool(power(correlation).sum() > 0.08 + 4 * reach / first.shape[1])
