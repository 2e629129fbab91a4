"""The receiver for what is already at one sample a symbol."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from analyzer.dsp.acquisition import Wanted, acquire
from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import find_line
from analyzer.dsp.demodulation import settle
from analyzer.dsp.equalizer import Equalizer
from analyzer.dsp.kernel import Complex
from analyzer.dsp.reception import CLEAN_NOISE, CLEARLY_BETTER, Reception
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.segments import demodulate_all, locked, segment_bounds
from analyzer.dsp.symbols import joined
from analyzer.settings import Settings

MIN_SYMBOLS = 500
_ECHO_POWER = 0.1
_TONE_ECHO_POWER = 2.0
_SYMBOL_TAPS = 32


def receive_symbols(symbols: Complex, settings: Settings, may_equalize: bool = True) -> Reception:
    """Turn upright and clean what is already at one sample a symbol, and equalize it if that clearly helps."""
    found = Reception(symbol_rate_hz=settings.symbol_rate_hz)
    with found.noting_refusal():
        rows = _unit_symbols(symbols)
        found.stages["equalized"], found.polarizations = rows, settings.polarizations or len(rows)
        wanted, echo_power = replace(Wanted.of(settings), polarizations=len(rows)), _echo_power(rows)
        if echo_power > _TONE_ECHO_POWER:
            raise Refusal(
                "no_signal", "input", "the samples follow one another like a tone, or a slow waveform"
            )
        with found.noting_refusal():
            if echo_power > _ECHO_POWER:
                reason = (
                    "neighbouring symbols overlap: there is more than one sample a symbol, or too much ISI"
                )
                raise Refusal("no_lock", "equalizer", reason)
            line, bounds = find_line(rows, wanted.symmetry), segment_bounds(rows.shape[1])
            parts, noises = zip(
                *(settle(rows[:, low:high].copy(), line) for low, high in pairwise(bounds)), strict=True
            )
            found.symbols, found.noise = joined(list(parts), bounds, line.order), noises[0]
        if (
            may_equalize
            and rows.shape[1] >= 1000
            and (found.noise > CLEAN_NOISE or echo_power > 0.2 * found.noise)
        ):
            other = replace(found, refusal=None, stages={}, noise=math.inf)
            with other.noting_refusal():
                equalizer = Equalizer(np.ascontiguousarray(rows.T), _SYMBOL_TAPS, stride=1)
                line, known = locked(other, acquire(equalizer, wanted, np.zeros(3)))
                if known.lock.template.noise < found.noise:
                    demodulate_all(other, equalizer, line, known, None)
            if other.noise < CLEARLY_BETTER * min(found.noise, 1):
                return replace(other, warnings=["the symbols overlapped, and were equalized first"])
    return found


def _unit_symbols(symbols: Complex) -> Complex:
    peaks = np.abs(symbols.view(np.float32)).max(axis=1, keepdims=True)
    rows = (symbols / np.maximum(peaks, 1e-37))[peaks[:, 0] >= 0.02 * peaks.max()]
    rows /= np.sqrt(mean_power(rows) + np.float32(1e-30))[:, None]
    if not peaks.any() or np.abs(rows.mean(axis=1)).max() > 0.9:
        raise Refusal("no_signal", "input", "one cluster only, as from an unmodulated carrier or no light")
    return rows


def _echo_power(rows: Complex) -> float:
    """The share of each symbol that the next few repeat. An echo can make QPSK look like 16QAM."""
    centred = rows[:, :16384] - rows[:, :16384].mean(axis=1, keepdims=True)
    echoes = [np.vecdot(centred[:, lag:], centred[:, :-lag]) / centred.shape[1] for lag in range(1, 9)]
    return float(np.square(np.abs(echoes)).sum(axis=0).max()) - 16 / centred.shape[1]
