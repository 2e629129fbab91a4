"""The coherent receiver in front of the scope. It is not driven: a profile says how it is cabled."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from analyzer.errors import InputError

_RINGING_SAMPLES = 16


@dataclass(frozen=True)
class ReceiverProfile:
    """Each list is in the order XI, XQ, YI, YQ, or I, Q. It describes the faults, which are taken out.

    Attributes
    ----------
    polarity
        -1 for an inverted output.
    gain_db
        Positive for an output that is too strong.
    skew_ps
        Positive for an output that arrives late.
    """

    channels: list[str] = field(default_factory=lambda: ["CH1", "CH2", "CH3", "CH4"])
    polarity: list[int] | None = None
    gain_db: list[float] | None = None
    skew_ps: list[float] | None = None

    def __post_init__(self) -> None:
        count = len(self.channels)
        if count not in (2, 4) or len(set(self.channel_numbers)) != count:
            raise InputError("the receiver needs 2 or 4 different channels, for I, Q or XI, XQ, YI, YQ")
        for name, limit in (("polarity", 1), ("gain_db", 40), ("skew_ps", 1e5)):
            values = getattr(self, name)
            if values is not None and (len(values) != count or max(map(abs, values)) > limit):
                raise InputError(f"the receiver's {name} needs {count} values from -{limit:g} to {limit:g}")
        if 0 in (self.polarity or ()):
            raise InputError("the receiver's polarity is 1 or -1 for each channel")

    @property
    def channel_numbers(self) -> list[int]:
        found = [
            re.fullmatch(r"(?:CH|CHAN|CHANNEL|C)? ?([1-8])", each.strip().upper()) for each in self.channels
        ]
        if not all(found):
            raise InputError(f"the receiver's channels are named CH1 to CH8, not {', '.join(self.channels)}")
        return [int(each[1]) for each in found if each]

    def correct(
        self, volts: NDArray[np.float32], start_s: Sequence[float], sample_rate_hz: float
    ) -> NDArray[np.float32]:
        """Bring the rails to one sign, gain and time axis; ``start_s`` is the time of each first sample."""
        gain = np.multiply(self.polarity or 1, 10 ** (-np.asarray(self.gain_db or 0.0) / 20))
        rails = volts * np.reshape(gain, (-1, 1)).astype(np.float32)
        delay = (np.asarray(start_s) - 1e-12 * np.asarray(self.skew_ps or 0.0)) * sample_rate_hz
        delay -= delay[0]
        if np.abs(delay).max() < 1e-3:
            return rails
        count, margin = rails.shape[1], math.ceil(np.abs(delay).max()) + _RINGING_SAMPLES
        if 4 * margin > count:
            raise InputError(f"the channels lie {margin} samples apart, too far for a record of {count}")
        size = fft.next_fast_len(count, real=True)
        for rail, samples in zip(rails, delay, strict=True):
            if abs(samples) >= 1e-3:
                angle = (-2 * np.pi * samples * fft.rfftfreq(size)).astype(np.float32)
                rail[:] = fft.irfft(fft.rfft(rail, size) * (np.cos(angle) + 1j * np.sin(angle)), size)[:count]
        return rails[:, margin:-margin]
