"""Keysight (Agilent, HP) optical attenuators: modules of an 816x, N775x and N776x, and the 8156A."""

import time
from dataclasses import dataclass
from typing import ClassVar

from analyzer.errors import InputError, InstrumentError
from analyzer.instruments import Role, SetupError
from drivers.connection import Connection
from drivers.instrument import VisaInstrument, VisaOptions, is_on


@dataclass(frozen=True)
class AttenuatorOptions(VisaOptions):
    slot: int = 1
    settle_s: float = 1.0


class KeysightAttenuator(VisaInstrument):
    """Values are those on the instrument's display, which include its offset."""

    role: ClassVar[Role] = "attenuator"
    identities = r"(KEYSIGHT|AGILENT|HEWLETT|HP)[^,]*,\s*(HP)?(816[346][AB]|8156A|N77[56]\d[AC]),"
    options_type = AttenuatorOptions
    options: AttenuatorOptions

    def prepare(self, visa: Connection) -> None:
        slot = "" if "8156A" in self.identity else self.options.slot
        self._header, power_control = f":INPut{slot}:ATTenuation", f":OUTPut{slot}:POWer:CONTRol"
        shutter = visa.query_optional(f":OUTPut{slot}:STATe?")
        if shutter is None:
            raise SetupError(
                f"{self.address}: no attenuator answers in slot {slot}: set slot in [attenuator]"
            )
        if not is_on(shutter):  # letting light through is the user's decision
            raise SetupError(f"{self.address}: the attenuator's shutter is closed: open it")
        self._limits_db = [visa.query_number(f"{self._header}? {end}") for end in ("MIN", "MAX")]
        # Power control, on the models that have it, would undo each step.
        if is_on(visa.query_optional(f"{power_control}?") or "0"):
            self.change(visa, power_control, "OFF")
        self.remember(visa, self._header)
        visa.write("*CLS")

    def attenuation_db(self) -> float:
        with self.session() as visa:
            return visa.query_number(f"{self._header}?")

    def set_attenuation_db(self, attenuation_db: float) -> None:
        low_db, high_db = self._limits_db
        if not low_db <= attenuation_db <= high_db:
            raise InputError(f"the attenuator goes from {low_db:g} to {high_db:g} dB, not {attenuation_db:g}")
        with self.session() as visa:
            visa.write(f"{self._header} {attenuation_db:.3f}dB")
            time.sleep(self.options.settle_s)  # *OPC? is not known to cover settling
            if abs((actual_db := visa.query_number(f"{self._header}?")) - attenuation_db) > 0.02:
                raise InstrumentError(
                    f"{self.address}: asked for {attenuation_db:g} dB, the attenuator has {actual_db:g} dB "
                    f"({visa.next_error() or 'it reports no error'})"
                )
