"""From a first lock to all of a record's symbols."""

import math
from dataclasses import replace

import numpy as np

from analyzer.dsp.acquisition import Acquisition
from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line
from analyzer.dsp.demodulation import demodulate
from analyzer.dsp.equalizer import Equalizer
from analyzer.dsp.kernel import Complex
from analyzer.dsp.reception import Reception
from analyzer.dsp.symbols import Symbols, joined
from analyzer.dsp.training import Training

_SEGMENT_SYMBOLS = 1 << 16
_SHORT_SYMBOLS = 1 << 13
_MOST_TURN_RAD = 0.15  # in half a segment; taps that change steadily follow no more


def locked(found: Reception, acquired: Acquisition) -> tuple[Line, Training]:
    """Note how far an acquisition got, and raise its refusal if it has one."""
    if acquired.equalized is not None:
        found.stages["equalized"] = acquired.equalized
        found.polarizations = found.polarizations or len(acquired.equalized)
    if acquired.refusal is not None:
        raise acquired.refusal
    assert acquired.line is not None and acquired.training is not None
    return acquired.line, acquired.training


def demodulate_all(
    found: Reception, equalizer: Equalizer, line: Line, known: Training, zero_frequency: float | None
) -> tuple[Complex, Complex]:
    """A segment at a time, the shorter the faster the polarization drifts. Returns the first's taps and errors."""
    parts: list[Symbols] = []
    bounds, total, middle = [0], equalizer.symbol_count, known.count / 2
    length = _SHORT_SYMBOLS if known.drift.any() else _SEGMENT_SYMBOLS
    while (low := bounds[-1]) < total:
        high = low + int(segment_bounds(total - low, length)[1])
        ahead, stretch = (low + high - 2 * middle) / known.count, (high - low) / known.count
        guess = replace(known, taps=known.taps + ahead * known.drift, drift=stretch * known.drift)
        result = demodulate(
            equalizer.part(low, high), guess, line, zero_frequency, high - low > _SHORT_SYMBOLS
        )
        if result is None:
            length = _SHORT_SYMBOLS
            continue
        known, part, errors = result
        if not parts:
            # A template that found no clusters pulls nowhere.
            first, found.noise = (known.taps, errors), float(mean_power(errors).mean()) or math.inf
        parts.append(part)
        bounds.append(high)
        middle, turn_rad = (low + high) / 2, math.sqrt(equalizer.power_of(known.drift))
        length = int(
            np.clip((high - low) * _MOST_TURN_RAD / (turn_rad + 1e-9), _SHORT_SYMBOLS / 2, 2 * length)
        )
        length = min(length, _SEGMENT_SYMBOLS)
    found.symbols, found.fold = joined(parts, np.array(bounds), line.order), line.fold
    return first


def segment_bounds(symbol_count: int, longest: int = _SEGMENT_SYMBOLS) -> np.ndarray:
    return np.linspace(0, symbol_count, math.ceil(symbol_count / longest) + 1).astype(int)
