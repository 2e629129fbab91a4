"""Hard and soft decisions on symbols whose sent bits are known."""

import numpy as np

from analyzer.counting.alphabet import Factor
from analyzer.counting.gray import Labels
from analyzer.dsp.kernel import BATCH, Complex, Real, kernel, scratch

_FLOOR = np.float32(-60)  # nats; keeps single precision clear of denormal numbers


def decide(symbols: Complex, sent: Labels, factors: list[Factor], noise: float) -> tuple[Labels, Real]:
    """The likeliest label of each symbol, and the information in nats that its soft bits lack.

    Both take the noise to be circular and Gaussian, of power ``noise``. The lack is the sum over the bits of
    ``-ln P(bit as sent | symbol)``, whose mean is the entropy less the GMI (Alvarado and others, 2015).
    """
    decided, likelihood = np.zeros(len(symbols), np.int32), np.ones(len(symbols))
    for factor in factors:
        _decide(
            np.ascontiguousarray(symbols, np.complex64),
            np.int32(0 if factor.axis == 0 else 1 if factor.axis == 1 else 2),
            sent,
            factor.levels.astype(np.complex64),
            factor.labels,
            np.log(factor.probabilities + 1e-30).astype(np.float32),
            factor.masks,
            np.float32(1 / noise),
            np.zeros((len(factor.masks), BATCH), np.float32),
            decided,
            likelihood,
        )
    return decided, np.negative(np.log(likelihood, out=likelihood), out=likelihood)


@kernel
def _exp(x: np.float32) -> np.float32:
    """For -60 to 0. Plain arithmetic, which the compiler does on many symbols at once."""
    f = np.float32
    x = x * f(1 / 64)
    y = f(1) + x * (
        f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * (f(1 / 24) + x * (f(1 / 120) + x * f(1 / 720)))))
    )
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@kernel
def _decide(
    symbols: Complex,
    rail: np.int32,
    sent: Labels,
    levels: Complex,
    labels: Labels,
    priors: Real,
    masks: Labels,
    sharpness: np.float32,
    agreeing: Real,
    decided: Labels,
    likelihood: Real,
) -> None:
    """``rail`` is 1 for I, 2 for Q, and 0 for both. The last two arrays are updated."""
    x, y, best = scratch(np.float32), scratch(np.float32), scratch(np.int32)
    top, total, share = scratch(np.float32), scratch(np.float32), scratch(np.float32)
    for start in range(0, len(sent), BATCH):
        count = min(BATCH, len(sent) - start)
        for k in range(count):
            symbol = symbols[np.uint64(start + k)]
            x[k], y[k] = (
                symbol.imag if rail == 2 else symbol.real,
                symbol.imag if rail == 0 else np.float32(0),
            )
            top[k], total[k] = -1e30, 0
        for p in range(len(levels)):
            i, q, prior, label = levels[p].real, levels[p].imag, priors[p], labels[p]
            for k in range(count):
                exponent = prior - sharpness * ((x[k] - i) * (x[k] - i) + (y[k] - q) * (y[k] - q))
                best[k] = label if exponent > top[k] else best[k]
                top[k] = max(top[k], exponent)
        for p in range(len(levels)):
            i, q, prior, label = levels[p].real, levels[p].imag, priors[p], labels[p]
            for k in range(count):
                exponent = prior - sharpness * ((x[k] - i) * (x[k] - i) + (y[k] - q) * (y[k] - q))
                share[k] = _exp(min(max(exponent - top[k], _FLOOR), np.float32(0)))
                total[k] += share[k]
            for b in range(len(masks)):
                mask = masks[b]
                for k in range(count):
                    differs = np.int32((sent[np.uint64(start + k)] ^ label) & mask)
                    agreeing[b, k] += np.float32(0) if differs else share[k]
        for b in range(len(masks)):
            for k in range(count):
                likelihood[np.uint64(start + k)] *= agreeing[b, k] / total[k]
                agreeing[b, k] = 0
        for k in range(count):
            decided[np.uint64(start + k)] |= best[k]
