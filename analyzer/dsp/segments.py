"""From a first lock to all of a record's symbols."""

import math
from itertools import pairwise

import numpy as np

from analyzer.dsp.acquisition import Acquisition
from analyzer.dsp.arrays import mean_power
from analyzer.dsp.carrier import Line
from analyzer.dsp.demodulation import Training, demodulate
from analyzer.dsp.equalizer import Equalizer
from analyzer.dsp.kernel import Complex
from analyzer.dsp.reception import Reception
from analyzer.dsp.symbols import joined

_SEGMENT_SYMBOLS = 1 << 16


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
    """A segment at a time, which follows a drifting polarization. Returns the first's taps and errors."""
    parts, bounds = [], segment_bounds(equalizer.symbol_count)
    for low, high in pairwise(bounds):
        known, part, errors = demodulate(equalizer.part(low, high), known, line, zero_frequency)
        parts.append(part)
        if low == 0:
            first, found.noise = (known.taps, errors), float(mean_power(errors).mean())
    found.symbols, found.fold = joined(parts, bounds, line.order), line.fold
    return first


def segment_bounds(symbol_count: int) -> np.ndarray:
    return np.linspace(0, symbol_count, math.ceil(symbol_count / _SEGMENT_SYMBOLS) + 1).astype(int)
