"""What the emulated scopes share: four channels, arming and triggering, and the ADC."""

import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analyzer.errors import InputError
from analyzer.monitor.scpi import ScpiError
from sim_backend.emulators.device import Device

CHANNELS = (1, 2, 3, 4)
#: No two channels are set alike, so that a client that mixes up their scaling is found out.
VOLTS_PER_DIVISION = {1: 0.05, 2: 0.052, 3: 0.048, 4: 0.055}
OFFSETS_V = {1: 0.0, 2: 0.01, 3: -0.008, 4: 0.004}
MAX_RECORD_LENGTH = 4_000_000


class ScopeDevice(Device):
    """XI, XQ, YI and YQ are on channels 1 to 4.

    Attributes
    ----------
    acquisition_s
        From the trigger to the end of the acquisition.
    has_trigger
        Whether a trigger arrives by itself.
    acquisitions
        How many there have been.
    """

    rate_key = length_key = ""
    acquisition_s = 0.0
    has_trigger = False
    acquisitions = 0

    @property
    def start_up_length(self) -> int:
        link = self.bench.link
        return int(link.symbol_count * link.sample_rate_hz / link.symbol_rate_hz) - 64

    def triggers_itself(self) -> bool:
        raise NotImplementedError

    def power_on(self) -> None:
        super().power_on()
        self.is_running = True  # continuously, as a scope is usually left
        self.volts: NDArray[np.float32] | None = None
        self.sample_interval_s = 1 / self.settings[self.rate_key]
        self._armed_at: float | None = None
        self._triggered_at: float | None = None
        self._is_deaf = self._is_dark = False

    @property
    def is_armed(self) -> bool:
        return self._armed_at is not None and time.monotonic() >= self._armed_at

    @property
    def is_ready(self) -> bool:
        return self.is_armed and self._triggered_at is None

    def run(self) -> None:
        self.is_running, self._armed_at = True, None

    def stop(self) -> None:
        if self.is_running:
            self._acquire()
        self.is_running, self._armed_at = False, None

    def single(self) -> None:
        self.stop()
        self.faults.begin_shot()
        self._is_deaf = self.faults.strikes("no_trigger")
        self._is_dark = self.faults.strikes("lost_signal")
        self._armed_at, self._triggered_at = time.monotonic() + self.quirks.arming_lag_s, None

    def force(self) -> None:
        if self.is_ready and not self._is_deaf:
            self._triggered_at = time.monotonic()

    def advance(self) -> None:
        if self.is_ready and not self._is_deaf and (self.has_trigger or self.triggers_itself()):
            self._triggered_at = self._armed_at
        is_triggered = self._armed_at is not None and self._triggered_at is not None
        if is_triggered and time.monotonic() >= (self._triggered_at or 0) + self.acquisition_s:
            self._armed_at = None
            self._acquire()

    def finish(self) -> bool:
        if self._armed_at is not None:
            time.sleep(max(self._armed_at - time.monotonic(), 0) + self.acquisition_s)
            self.advance()
        return self._armed_at is None

    def _acquire(self) -> None:
        rate_hz, length = self.settings[self.rate_key], int(self.settings[self.length_key])
        symbol_count = max(math.ceil((length + 8) * 1.001 * self.bench.link.symbol_rate_hz / rate_hz), 256)
        try:
            capture = self.bench.capture(
                is_dark=self._is_dark, sample_rate_hz=rate_hz, symbol_count=symbol_count, adc_bits=None
            )
        except InputError as error:
            raise ScpiError(-221, f"Settings conflict; {error}") from None
        field = capture.samples[:, :length]
        self.volts = np.zeros((len(CHANNELS), field.shape[1]), np.float32)
        self.volts[0 : 2 * len(field) : 2], self.volts[1 : 2 * len(field) : 2] = field.real, field.imag
        self.sample_interval_s, self._is_dark = 1 / rate_hz, False
        self.acquisitions += 1

    def record(self, channel: int, is_transfer: bool = False) -> NDArray[np.float32]:
        """A channel's volts. While the scope runs, each transfer is of another acquisition."""
        if self.is_running and (is_transfer or self.volts is None):
            self._acquire()
        if self.volts is None:
            raise ScpiError(-2244, "Source waveform is not active")
        return self.volts[channel - 1]

    def digitize(self, levels: NDArray[Any], bits: int) -> NDArray[np.int16]:
        """16-bit codes, left-aligned, from levels on that same scale."""
        step = 1 << (16 - bits)
        lowest = self.quirks.lowest_code * 256 // step
        return (np.clip(np.rint(levels / step), lowest, 32768 // step - 1) * step).astype(np.int16)
