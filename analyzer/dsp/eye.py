"""The equalized waveform between the decision instants."""

from dataclasses import dataclass

import numpy as np

from analyzer.dsp.arrays import mean_power, phasor
from analyzer.dsp.equalizer import TAPS
from analyzer.dsp.fir import filter_stream
from analyzer.dsp.interpolation import interpolate
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.symbols import PHASE_STEP, Symbols

EYE_SYMBOLS = 400
EYE_STEPS = 8


@dataclass(frozen=True)
class EyeSource:
    """The start of the matched filter's output, where its half symbols lie, and the equalizer's taps."""

    filtered: Complex
    positions: Real
    taps: Complex

    @classmethod
    def cut_from(cls, filtered: Complex, positions: Real, taps: Complex) -> EyeSource:
        positions = positions[: 2 * EYE_SYMBOLS + TAPS]
        first = int(positions[0]) - 16
        return cls(filtered[:, first : int(positions[-1]) + 16].copy(), positions - first, taps)

    def eye(self, symbols: Symbols) -> Complex:
        """By polarization, symbol and step; the middle step is the decision instant."""
        offsets = np.arange(EYE_STEPS) / EYE_STEPS - 0.5
        symbol = 2 * (self.positions[1] - self.positions[0])
        streams = (interpolate(self.filtered, self.positions + offset * symbol) for offset in offsets)
        eye = np.stack([filter_stream(stream, self.taps, 2, EYE_SYMBOLS) for stream in streams], axis=2)
        times = np.arange(EYE_SYMBOLS)[:, None] + offsets
        known = PHASE_STEP * np.arange(symbols.phase_rad.shape[1])
        phase_rad = np.array([np.interp(times, known, row) for row in symbols.phase_rad])
        eye *= phasor(-phase_rad - 2 * np.pi * symbols.frequency * times)
        return eye / np.sqrt(mean_power(eye[:, :, EYE_STEPS // 2]))[:, None, None]
