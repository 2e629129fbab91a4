"""Symbol timing from the clock line in the signal's power (Oerder and Meyr, IEEE Trans. Commun., 1988).

DGD of half a symbol empties the line in the total power, so all four Stokes parameters are used.
"""

import math
from dataclasses import dataclass

import numpy as np

from analyzer.dsp.ambiguity import Clock
from analyzer.dsp.arrays import power, slope, tone
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.smoothing import best_angle_decay, follow_angle, strongest_tone

_BLOCK_SYMBOLS = 256
_KNOT_SYMBOLS = 128
_SIGNIFICANT = 12.0


@dataclass(frozen=True)
class Timing:
    """Where in the stream each half symbol lies, and the symbols a sample.

    ``delay_symbols`` is a rough PMD vector: it points to the slow state, and its length is the DGD.
    """

    positions: Real
    rate: float
    delay_symbols: Real


def recover_timing(stream: Complex, rate: float, first_symbol: int, last_symbol: int, clock: Clock) -> Timing:
    """A roll-off of zero leaves no line in the power, but a fainter one in its square."""
    block = round(min(_BLOCK_SYMBOLS, (last_symbol - first_symbol) / 16) / rate)
    start = round(first_symbol / rate)
    count = (round(last_symbol / rate) - start) // block
    centres = start + block * (np.arange(count) + 0.5) - 0.5
    lines = np.zeros((len(stream) ** 2, count), np.complex64)
    reference = tone(-rate, block)
    reference -= reference.mean()
    has_line = clock.margin > 0
    if has_line:
        _clock_lines(stream[0, start:], stream[-1, start:], reference, lines)
    else:
        lines = (
            -np.square(power(stream[:, start:][:, : count * block]).sum(axis=0)).reshape(1, count, block)
            @ reference
        )
    lines *= tone(-rate * block, count) * np.complex64(np.exp(-2j * np.pi * rate * start))
    drift, lines = strongest_tone(lines, clock.tolerance * rate * block)
    mean = lines.mean(axis=1)
    if not has_line and power(mean)[0] * count < _SIGNIFICANT * power(lines).mean():
        raise Refusal(
            "no_lock", "timing", "no symbol clock at the rate given: check it, and give the dispersion"
        )
    line = mean.conj() @ lines
    angle = follow_angle(line, best_angle_decay(line)[0])
    eye, delay_symbols = _eye_and_delay(mean)
    symbols = rate * centres + drift * np.arange(count) + (angle + eye) / (2 * np.pi)
    rate = slope(centres, symbols)
    knots = np.arange(first_symbol + 1, last_symbol + _KNOT_SYMBOLS, _KNOT_SYMBOLS)
    at_knots = knots / rate + np.interp(knots, symbols, centres - symbols / rate)
    positions = np.outer(np.diff(at_knots), np.arange(2 * _KNOT_SYMBOLS) / (2 * _KNOT_SYMBOLS))
    positions += at_knots[:-1, None]
    return Timing(positions.ravel()[: 2 * (last_symbol - first_symbol - 2)], rate, delay_symbols)


def _eye_and_delay(lines: Complex) -> tuple[float, Real]:
    """The line's phase at the middle of the eye, and the PMD vector.

    Of two polarizations, the power's line goes as the cosine of pi times the DGD in symbols, and the other
    Stokes parameters' lines as its sine.
    """
    total, determinant = power(lines).sum(), 2 * lines[0] ** 2 - lines @ lines
    if len(lines) == 1 or abs(determinant) < 0.5 * total:
        return float(np.angle(lines[0])), np.zeros(3)
    turn = np.sqrt(determinant / abs(determinant))
    turn *= np.copysign(1, (lines[0] / turn).real)
    sine = -(lines[1:] / turn).imag.astype(float)
    size = math.sqrt(sine @ sine) + 1e-30
    return float(np.angle(turn)), sine * (math.atan2(size, (lines[0] / turn).real) / (np.pi * size))


@kernel
def _clock_lines(x: Complex, y: Complex, reference: Complex, lines: Complex) -> None:
    """By Stokes parameter and block."""
    for b in range(lines.shape[1]):
        ti = tq = di = dq = ri = rq = ii = iq = np.float32(0)
        for k in range(len(reference)):
            at, cosine, sine = np.uint64(b * len(reference) + k), reference[k].real, reference[k].imag
            xr, xi, yr, yi = x[at].real, x[at].imag, y[at].real, y[at].imag
            total, difference = xr * xr + xi * xi + yr * yr + yi * yi, xr * xr + xi * xi - yr * yr - yi * yi
            real, imag = xr * yr + xi * yi, xi * yr - xr * yi
            ti, tq, di, dq = (
                ti + total * cosine,
                tq + total * sine,
                di + difference * cosine,
                dq + difference * sine,
            )
            ri, rq, ii, iq = ri + real * cosine, rq + real * sine, ii + imag * cosine, iq + imag * sine
        lines[0, b] = complex(ti, tq)
        if len(lines) > 1:
            lines[1, b], lines[2, b], lines[3, b] = (
                complex(di, dq),
                complex(ri + ri, rq + rq),
                complex(ii + ii, iq + iq),
            )
