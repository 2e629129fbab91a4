"""The single-shot sequence that all scopes share, and the proof that a capture is new and whole."""

import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from analyzer.capture import Capture
from analyzer.errors import InstrumentError
from analyzer.instruments import Role, SetupError
from analyzer.monitor.bench_file import read_options
from analyzer.profile import ReceiverProfile
from drivers.connection import Connection
from drivers.instrument import VisaInstrument, VisaOptions

#: Of a longer record, only this much is fetched.
MAX_SAMPLES = 1 << 22
_HEAD_SAMPLES = 64
_ARMING_S = 0.1
_PAUSE_S = 2.0
_TRIES = 3


@dataclass(frozen=True)
class ScopeOptions(VisaOptions):
    """``sample_rate_hz`` and ``record_length`` are left as they are on the scope unless given."""

    trigger_timeout_s: float = 3.0
    sample_rate_hz: float | None = None
    record_length: int | None = None
    receiver: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Waveform:
    """One channel as the scope sends it: ``volts = (codes - zero_code) * volts_per_code + zero_volts``."""

    codes: NDArray[Any]
    volts_per_code: float
    sample_interval_s: float
    zero_code: float = 0.0
    zero_volts: float = 0.0
    start_s: float = 0.0

    @property
    def is_plausible(self) -> bool:
        return (
            self.volts_per_code != 0
            and max(map(abs, (self.volts_per_code, self.zero_code, self.zero_volts))) < 1e12
        )

    def volts(self) -> NDArray[np.float32]:
        volts = self.codes.astype(np.float32)
        volts -= self.zero_code
        volts *= self.volts_per_code
        volts += self.zero_volts
        return volts


class SingleShotScope(VisaInstrument, ABC):
    """A driver supplies `arm`, `is_armed`, `check` and `read`, and `prepare` if it has anything to set."""

    role: ClassVar[Role] = "scope"
    options_type = ScopeOptions
    options: ScopeOptions

    def __init__(self, visa: Connection, identity: str, options: Mapping[str, Any]) -> None:
        super().__init__(visa, identity, options)
        self.receiver = read_options(ReceiverProfile, self.options.receiver, "[receiver]")
        self.channels = self.receiver.channel_numbers
        #: Whatever else is worth keeping with each capture.
        self.settings: dict[str, Any] = {}
        self._checksums: set[int] = set()
        self._head: NDArray[Any] | None = None
        self._known_until = 0.0
        self._is_interrupted = False

    @abstractmethod
    def arm(self, visa: Connection) -> None:
        """Start one acquisition, without waiting for it."""

    @abstractmethod
    def is_armed(self, visa: Connection) -> bool:
        """Whether an acquisition is still under way."""

    @abstractmethod
    def check(self, visa: Connection) -> None:
        """Raise `SetupError` for a channel that is off, or a mode that spoils the samples."""

    @abstractmethod
    def read(self, visa: Connection, channel: int, limit: int) -> Waveform:
        """A channel's first ``limit`` samples or fewer, with their scaling as it is now."""

    def interrupt(self) -> None:
        """From another thread: give up the wait for a trigger that is under way."""
        self._is_interrupted = True

    def acquire(self) -> Capture:
        self._is_interrupted = False
        with self.session() as visa:
            # After a pause or a failure, the scope may hold an acquisition that we have not seen.
            head = self._head if time.monotonic() < self._known_until else None
            self._known_until = 0.0
            for _ in range(_TRIES):
                self._shoot(visa, head)
                waveforms = [self.read(visa, channel, MAX_SAMPLES) for channel in self.channels]
                checksums = {zlib.crc32(each.codes.data) for each in waveforms if _varies(each.codes)}
                # If the first channel is still as it was read, no trigger came between the channels.
                head = self._read_head(visa)
                is_whole = np.array_equal(head, waveforms[0].codes[:_HEAD_SAMPLES]) and not self.is_armed(
                    visa
                )
                if is_whole and not checksums & self._checksums:
                    self._head, self._checksums = head, checksums
                    self._known_until = time.monotonic() + _PAUSE_S
                    return self._capture(waveforms)
            raise self._nothing_new()

    def _shoot(self, visa: Connection, old_head: NDArray[Any] | None) -> None:
        """Make one acquisition. A scope that is never seen armed has either finished, or not yet begun."""
        self.arm(visa)
        deadline = time.monotonic() + self.options.trigger_timeout_s
        while True:
            was_armed = self._wait(visa, deadline, _ARMING_S if old_head is None else 0.0)
            self.check(visa)
            if was_armed:
                return
            head = self._read_head(visa)
            if old_head is None:
                return self._shoot(visa, head)
            if not (np.array_equal(head, old_head) and _varies(head)):
                return
            if time.monotonic() > deadline:
                raise self._nothing_new()
            time.sleep(0.01)

    def _read_head(self, visa: Connection) -> NDArray[Any]:
        return self.read(visa, self.channels[0], _HEAD_SAMPLES).codes

    def _nothing_new(self) -> InstrumentError:
        return InstrumentError(f"{self.address}: no new, whole acquisition: is someone else using the scope?")

    def _wait(self, visa: Connection, deadline: float, arming_s: float) -> bool:
        """Wait until the scope has stopped, allowing it time to arm; say whether it was seen armed."""
        begun, was_armed = time.monotonic(), False
        while (is_armed := self.is_armed(visa)) or (not was_armed and time.monotonic() < begun + arming_s):
            was_armed |= is_armed
            if self._is_interrupted and time.monotonic() > begun + _ARMING_S:  # a quick shot may finish
                raise InstrumentError(f"{self.address}: the wait for a trigger was given up")
            if is_armed and time.monotonic() > deadline:
                raise InstrumentError(
                    f"{self.address}: no trigger within {self.options.trigger_timeout_s:g} s: check the "
                    "trigger's source and level, or set its mode to Auto"
                )
            time.sleep(min(0.001 + (time.monotonic() - begun) / 10, 0.05))
        return was_armed

    def _capture(self, waveforms: list[Waveform]) -> Capture:
        if len({(len(each.codes), each.sample_interval_s) for each in waveforms}) > 1:
            raise SetupError(f"{self.address}: the channels differ in sample rate or length: make them alike")
        if waveforms[0].sample_interval_s <= 0:
            raise InstrumentError(f"{self.address}: the scope gave no sample rate")
        sample_rate_hz = 1 / waveforms[0].sample_interval_s
        if not all(each.is_plausible for each in waveforms):
            raise InstrumentError(f"{self.address}: the scope gave a garbled vertical scale")
        volts = np.stack([each.volts() for each in waveforms])
        rails = self.receiver.correct(volts, [each.start_s for each in waveforms], sample_rate_hz)
        metadata = {
            "instrument": self.identity,
            "receiver": asdict(self.receiver),
            "settings": self.settings,
            # Counted here, since taking out skew smooths the flat tops away.
            "clipped_fraction": max(_clipped_fraction(each.codes) for each in waveforms),
        }
        return Capture(rails, sample_rate_hz, self.address, metadata)

    def require(self, is_right: bool, change: str) -> None:
        if not is_right:
            raise SetupError(f"{self.address}: {change}")

    def require_channels_exist(self, visa: Connection, query: str) -> None:
        """Asked singly, as one that is absent would leave a joined query unanswered."""
        for channel in self.channels:
            exists = channel <= 4 or visa.query_optional(query.format(channel)) is not None
            self.require(exists, f"this scope has no CH{channel}: name the channels that the receiver is on")

    def require_channel_on(self, channel: int, is_on: bool) -> None:
        advice = (
            f"CH{channel} is off: switch it on, or name the receiver's channels, as in --channels CH1,CH2"
        )
        self.require(is_on, advice)

    def require_taken(self, name: Literal["sample_rate_hz", "record_length"], actual: float) -> None:
        """Scopes round what they cannot do to what they can, without a word."""
        if (wanted := getattr(self.options, name)) is not None:
            advice = f"the scope took {name} = {wanted:g} as {actual:g}: ask for a value that it has"
            self.require(abs(actual / wanted - 1) < 1e-3, advice)


def _clipped_fraction(codes: NDArray[Any]) -> float:
    rail = 127 << 8 * (codes.itemsize - 1)
    return (np.count_nonzero(codes >= rail) + np.count_nonzero(codes <= -rail)) / len(codes)


def _varies(codes: NDArray[Any]) -> bool:
    """A channel that is flat, as when driven off the screen, is the same in every acquisition."""
    return bool(codes.min() != codes.max())
