"""An emulated Keysight N7761A optical attenuator."""

import time
from typing import Any

from analyzer.monitor.scpi import ScpiError, boolean, keyword_among
from sim_backend.bench import MAX_ATTENUATION_DB
from sim_backend.emulators.device import Device, number


class Attenuator(Device):
    """Its value includes its offset; closing its shutter takes the signal away."""

    identity = "Keysight Technologies,N7761A,EMU0005,V1.14"
    settle_s = 0.05

    def define(self) -> None:
        self.setting("INPut[1]:OFFSet", 0.0, lambda text: number(text, -200, 200))
        self.setting("INPut[1]:WAVelength", 1550e-9, lambda text: number(text, 1200e-9, 1700e-9))
        self.setting("OUTPut[1][:STATe]", True, boolean)
        self.setting("OUTPut[1]:POWer:CONTRol", False, boolean)
        self.commands.add("INPut[1][:CHANnel1]:ATTenuation", self._set_attenuation)
        self.commands.add("INPut[1][:CHANnel1]:ATTenuation?", lambda text: self.show(self._value_db(text)))

    def power_on(self) -> None:
        super().power_on()
        self._filter_db, self._settled_at = self.bench.attenuation_db, 0.0

    def set(self, key: str, value: Any) -> None:
        super().set(key, value)
        self.bench.is_lit = self.settings["OUTPut"]

    def show(self, value: Any) -> str:
        return f"{value:+.8E}" if isinstance(value, float) else super().show(value)

    def _value_db(self, text: str) -> float:
        ends_db = {"MINimum": 0.0, "DEFault": 0.0, "MAXimum": MAX_ATTENUATION_DB}
        filter_db = ends_db[keyword_among(text, *ends_db)] if text else self._filter_db
        return float(filter_db + self.settings["INPut:OFFSet"])

    def _set_attenuation(self, text: str) -> None:
        value_db = self._value_db(text) if text.isalpha() else number(text)
        filter_db = round(value_db - self.settings["INPut:OFFSet"], 6)
        if not 0 <= filter_db <= MAX_ATTENUATION_DB:
            raise ScpiError(-222, "Data out of range")
        if not self.settings["OUTPut:POWer:CONTRol"]:  # or the control loop takes the step back
            self._filter_db, self._settled_at = filter_db, time.monotonic() + self.settle_s
            self.bench.attenuation_db = filter_db

    def finish(self) -> bool:
        if self.quirks.opc_waits:
            time.sleep(max(self._settled_at - time.monotonic(), 0))
        return True
