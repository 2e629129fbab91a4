"""Gaussian noise, number for number as ``rng.standard_normal(dtype=float32)`` gives it, but much sooner.

The method is numpy's too: the ziggurat of Marsaglia and Tsang (J. Stat. Softw. 5, 2000). It is quicker here
because the random bits come in bulk, and the sign from a table rather than from a branch.
"""

import math
from functools import cache

import numba
import numpy as np

from analyzer.dsp.kernel import Complex, Real

_TAIL = 3.6541528853610088
_BATCH = 1 << 16


def white_noise(shape: tuple[int, ...], variance: float, rng: np.random.Generator) -> Complex:
    noise = np.zeros(shape, np.complex64)
    add_white_noise(noise, variance, rng)
    return noise


def add_white_noise(values: Complex, variance: float, rng: np.random.Generator) -> None:
    """In place, to a contiguous array."""
    add_normal(values.view(np.float32).reshape(-1), math.sqrt(variance / 2), rng)


def add_normal(values: Real, rms: float, rng: np.random.Generator) -> None:
    """In place, to a row of float32."""
    words = np.empty(0, np.uint32)
    while len(values):
        # Each value takes a word or more, so none is drawn that numpy would not draw.
        fresh = _words(min(len(values), _BATCH), rng)
        words = np.concatenate([words, fresh]) if len(words) else fresh
        used, made = _add_ziggurat(values, np.float32(rms), words, *_layers())
        words, values = words[used:], values[made:]


def _words(count: int, rng: np.random.Generator) -> np.ndarray:
    """The next ``count`` words of 32 bits, or fewer."""
    is_half_used = rng.bit_generator.state.get("has_uint32")
    if is_half_used is None or is_half_used or count == 1:
        return rng.integers(1 << 32, size=1 if is_half_used else count, dtype=np.uint32)
    return rng.bit_generator.random_raw(count // 2).view(np.uint32)


@cache
def _layers() -> tuple[Real, np.ndarray, Real]:
    """Of 256 layers of equal area: the step, by sign; the steps that lie wholly under the curve; the height."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [_TAIL]
    while len(edges) < 255:
        edges.insert(0, math.sqrt(-2 * math.log(area / edges[0] + math.exp(-(edges[0] ** 2) / 2))))
    steps = np.array([area / height, *edges]) / (1 << 23)
    sure = np.rint(np.array([_TAIL, 0, *edges[:-1]]) / steps)
    heights = np.exp(-np.square([0, *edges]) / 2)
    return (
        np.concatenate([steps, -steps], dtype=np.float32),
        sure.astype(np.int32),
        heights.astype(np.float32),
    )


# No fastmath: one comparison that rounds otherwise than numpy's would shift all that follows.
@numba.njit(cache=True, nogil=True)
def _add_ziggurat(
    values: Real, rms: np.float32, words: np.ndarray, steps: Real, sure: np.ndarray, heights: Real
) -> tuple[int, int]:
    """Until the words run out: how many it used, and how many values it made."""
    uniform = np.float32(2.0**-24)
    used = made = np.uint64(0)
    one, count = np.uint64(1), np.uint64(len(words))
    while used < count:
        word = words[used]
        layer, size = np.uint64(word & 255), np.int32(word >> 9)
        x, after = np.float32(size) * steps[np.uint64(word & 511)], used + one
        if size >= sure[layer]:
            if after == count:
                break
            if layer:
                rise = (heights[layer - one] - heights[layer]) * (np.float32(words[after] >> 8) * uniform)
                after += one
                if rise + heights[layer] >= math.exp(-0.5 * x * x):
                    used = after
                    continue
            else:
                while True:
                    if after + one >= count:
                        return int(used), int(made)
                    x = np.float32(-1 / _TAIL) * math.log1p(-np.float32(words[after] >> 8) * uniform)
                    y = -math.log1p(-np.float32(words[after + one] >> 8) * uniform)
                    after += one + one
                    if y + y > x * x:
                        break
                x = np.float32(-1 if size & 256 else 1) * (np.float32(_TAIL) + x)
        values[made] += rms * x
        used, made = after, made + one
    return int(used), int(made)
