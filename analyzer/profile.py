"""The coherent receiver in front of the scope. It is not driven: a profile says how it is cabled."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from analyzer.capture import Capture
from analyzer.errors import InputError
from analyzer.monitor.bench_file import BenchFile, read_options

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
    quadrature_deg
        One for each pair of I and Q; positive where they are more than 90 degrees apart.
    back_to_back
        The gains and skews were measured between X and Y too, so what is left there is the link's.
    """

    channels: list[str] = field(default_factory=lambda: ["CH1", "CH2", "CH3", "CH4"])
    polarity: list[int] | None = None
    gain_db: list[float] | None = None
    skew_ps: list[float] | None = None
    quadrature_deg: list[float] | None = None
    back_to_back: bool = False

    def __post_init__(self) -> None:
        count = len(self.channels)
        if count not in (2, 4) or len(set(self.channel_numbers)) != count:
            raise InputError("the receiver needs 2 or 4 different channels, for I, Q or XI, XQ, YI, YQ")
        for name, limit in (("polarity", 1), ("gain_db", 40), ("skew_ps", 1e5)):
            values = getattr(self, name)
            if values is not None and (len(values) != count or max(map(abs, values)) > limit):
                raise InputError(f"the receiver's {name} needs {count} values from -{limit:g} to {limit:g}")
        angles = self.quadrature_deg
        if angles is not None and not (len(angles) == count // 2 and all(abs(each) < 60 for each in angles)):
            raise InputError(f"the receiver's quadrature_deg needs {count // 2} values from -60 to 60")
        if 0 in (self.polarity or ()):
            raise InputError("the receiver's polarity is 1 or -1 for each channel")

    @classmethod
    def applied_to(cls, capture: Capture) -> ReceiverProfile | None:
        """The profile that a driver has already taken out of a capture."""
        table = capture.metadata.get("receiver")
        if not isinstance(table, dict):
            return None
        return read_options(
            cls, {key: value for key, value in table.items() if value is not None}, "the capture's receiver"
        )

    @classmethod
    def load(cls, path: str | PathLike[str]) -> ReceiverProfile:
        """From a bench file's ``[receiver]`` table."""
        if not (table := BenchFile.load(Path(path)).receiver):
            raise InputError(f"{path}: it has no [receiver] table")
        return read_options(cls, table, "[receiver]")

    def apply(self, capture: Capture, sample_rate_hz: float) -> NDArray[np.complex64]:
        """The corrected samples of a capture from a file, whose channels are in this profile's order."""
        rails = np.stack([part for row in capture.samples for part in (row.real, row.imag)])
        if len(rails) != len(self.channels):
            raise InputError(
                f"the profile is for {len(self.channels)} channels, and the capture has {len(rails)}"
            )
        return Capture(self.correct(rails, [0.0] * len(rails), sample_rate_hz)).samples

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
        rails = self._aligned(rails, start_s, sample_rate_hz)
        for k, angle_rad in enumerate(map(math.radians, self.quadrature_deg or ())):
            rails[2 * k + 1] = (rails[2 * k + 1] + math.sin(angle_rad) * rails[2 * k]) / math.cos(angle_rad)
        return rails

    def _aligned(
        self, rails: NDArray[np.float32], start_s: Sequence[float], sample_rate_hz: float
    ) -> NDArray[np.float32]:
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
