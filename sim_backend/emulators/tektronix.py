"""An emulated Tektronix MSO73304DX, and an MSO64."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from analyzer.monitor.scpi import NOT_A_NUMBER, ScpiError, boolean, keyword_among, quoted, short_form
from sim_backend.emulators.device import among, block, number
from sim_backend.emulators.scope import (
    CHANNELS,
    MAX_RECORD_LENGTH,
    OFFSETS_V,
    VOLTS_PER_DIVISION,
    ScopeDevice,
)

_CODES_PER_DIVISION = 6400  # at two bytes
_ENCODINGS = {
    "RIBinary": ("RI", "MSB"),
    "SRIbinary": ("RI", "LSB"),
    "RPBinary": ("RP", "MSB"),
    "SRPbinary": ("RP", "LSB"),
}
_PREAMBLE = ("BYT_Nr", "BIT_Nr", "ENCdg", "BN_Fmt", "BYT_Or", "WFId", "NR_Pt", "PT_Fmt", "XUNit", "XINcr",
             "XZEro", "PT_Off", "YUNit", "YMUlt", "YOFf", "YZEro")  # fmt: skip
_KEPT_BY_RESET = ("HEADer", "VERBose", "DATa:", "WFMOutpre:")


def _whole(low: float, high: float) -> Any:
    return lambda text: int(min(max(number(text), low), high))


def _sources(text: str) -> str:
    return ",".join(keyword_among(each.strip(), *(f"CH{n}" for n in CHANNELS)) for each in text.split(","))


class Tektronix70000(ScopeDevice):
    """It starts as an earlier script might have left it: headers on, and a short ASCII transfer."""

    identity = "TEKTRONIX,MSO73304DX,EMU0001,CF:91.1CT FV:10.14.1"
    rate_key, length_key = "HORizontal:MODE:SAMPLERate", "HORizontal:MODE:RECOrdlength"
    adc_bits = 8
    interpolation_ratio = 1.0

    def define(self) -> None:
        setting, add = self.setting, self.commands.add
        setting("HEADer", True, boolean)
        setting("VERBose", True, boolean)
        setting("DATa:SOUrce", "CH2", _sources)
        setting("DATa:STARt", 7, _whole(1, 2**31 - 1))
        setting("DATa:STOP", 1000, _whole(1, 2**31 - 1))
        setting("WFMOutpre:ENCdg", "ASCii", among("ASCii", "BINary"))
        setting("WFMOutpre:BN_Fmt", "RP", among("RI", "RP"))
        setting("WFMOutpre:BYT_Or", "MSB", among("LSB", "MSB"))
        setting("WFMOutpre:BYT_Nr", 3 - (self.adc_bits + 7) // 8, _whole(1, 2))
        add("DATa:ENCdg", self._set_encoding)
        add("DATa:ENCdg?", lambda _: self.show(self._encoding()))
        setting("ACQuire:STOPAfter", "RUNSTop", among("RUNSTop", "SEQuence"))
        setting("ACQuire:MODe", "SAMple", among("SAMple", "AVErage", "ENVelope", "PEAKdetect", "HIRes"))
        add("ACQuire:STATE", self._set_state)
        add("ACQuire:STATE?", lambda _: self.show(self.is_running or self.is_armed))
        add("BUSY?", lambda _: self.show(self.is_armed))
        setting("TRIGger:A:MODe", "AUTO", among("AUTO", "NORMal"))
        add("TRIGger", self._trigger)
        add("TRIGger:STATE?", lambda _: self.show(self._trigger_state()))
        add("TRIGger:A:READY?", lambda _: self.show(self.is_ready))
        setting("HORizontal:MODE", "AUTO", among("AUTO", "MANual"))
        setting(self.rate_key, self.bench.link.sample_rate_hz, lambda text: min(number(text, 1), 200e9))
        setting(self.length_key, self.start_up_length, _whole(1000, MAX_RECORD_LENGTH))
        setting("HORizontal:FASTframe:STATE", False, boolean)
        add("HORizontal:MAIn:INTERPRatio?", lambda _: self.show(self.interpolation_ratio))
        for channel in CHANNELS:
            setting(f"SELect:CH{channel}", True, boolean)
            setting(f"CH{channel}:SCAle", VOLTS_PER_DIVISION[channel], lambda text: number(text, 1e-3, 10))
            setting(f"CH{channel}:OFFSet", OFFSETS_V[channel], number)
            setting(f"CH{channel}:POSition", 0.2 * (channel - 2), lambda text: number(text, -5, 5))
            setting(f"CH{channel}:DESKew", 0.0, number)
            setting(f"CH{channel}:BANdwidth", 23e9, number)
        for name in _PREAMBLE:
            add(f"WFMOutpre:{name}?", partial(self._preamble, [name]))
        add("WFMOutpre?", partial(self._preamble, _PREAMBLE))
        add("CURVe?", lambda _: self.quirks.block_separator.join(map(self._curve, self._active_sources())))
        add("ALLEv?", lambda _: self._events(30))
        add("EVMsg?", lambda _: self._events(1))
        self._define_family()

    def _define_family(self) -> None:
        self.setting("ACQuire:SAMPlingmode", "RT", among("RT", "IT", "ET"))
        self.setting("FASTAcq:STATE", False, boolean)
        self.commands.add("HORizontal:MAIn:UNIts?", lambda _: '"s"')
        for channel in CHANNELS:
            self.setting(f"CH{channel}:INVert", False, boolean)
            self.setting(f"CH{channel}:BANdwidth:ENHanced", "AUTO", among("AUTO", "OFF"))

    def set(self, key: str, value: Any) -> None:
        if key == self.length_key and self.settings["HORizontal:MODE"] == "AUTO":
            raise ScpiError(-221, "Settings conflict; the record length is read-only in Auto")
        super().set(key, value)

    def reset(self) -> None:
        kept = {key: value for key, value in self.settings.items() if key.startswith(_KEPT_BY_RESET)}
        super().reset()
        self.settings.update(kept, **{f"SELect:CH{channel}": channel == 1 for channel in CHANNELS})

    def show(self, value: Any) -> str:
        if isinstance(value, float):
            exponent = 3 * math.floor(math.log10(abs(value)) / 3) if value else 0
            return f"{value / 10**exponent:.{6 if value else 1}f}E{exponent:+d}"
        if isinstance(value, str) and not value.startswith('"'):
            return value.upper() if self.settings["VERBose"] else short_form(value)
        return super().show(value)

    def label(self, name: str) -> str:
        if name.startswith("*"):
            return f"{name} " if self.settings["HEADer"] and self.quirks.common_headers else ""
        return f":{self.show(name)} " if self.settings["HEADer"] else ""

    def clear_status(self) -> None:
        super().clear_status()
        self._released: list[ScpiError] = []

    def read_event_status(self) -> str:
        self._released = list(self.errors)
        self.errors.clear()
        return super().read_event_status()

    def next_error(self) -> str:
        raise ScpiError(-113, "Undefined header; Command not found; SYSTem:ERRor?")

    def _events(self, count: int) -> str:
        events, self._released = self._released[:count], self._released[count:]
        if events:
            return ",".join(f"{-each.code},{quoted(each.text)}" for each in events)
        if self.errors:
            return '1,"No events to report - new events pending *ESR?"'
        return '0,"No events to report - queue empty"'

    def triggers_itself(self) -> bool:
        return self.settings["TRIGger:A:MODe"] == "AUTO" and self.quirks.auto_ends_sequence

    def _set_state(self, text: str) -> None:
        if keyword_among(text, "RUN", "ON", "1", "STOP", "OFF", "0") in ("STOP", "OFF", "0"):
            self.stop()
        elif self.settings["ACQuire:STOPAfter"] == "SEQuence":
            self.single()
        else:
            self.run()

    def _trigger(self, text: str) -> None:
        keyword_among(text, "FORCe")
        self.force()

    def _trigger_state(self) -> str:
        return (
            "AUTO"
            if self.is_running
            else "REAdy"
            if self.is_ready
            else "TRIGger"
            if self.is_armed
            else "SAVe"
        )

    def _set_encoding(self, text: str) -> None:
        name = keyword_among(text, "ASCIi", *_ENCODINGS)
        self.settings["WFMOutpre:ENCdg"] = "BINary" if name in _ENCODINGS else "ASCii"
        if name in _ENCODINGS:
            self.settings["WFMOutpre:BN_Fmt"], self.settings["WFMOutpre:BYT_Or"] = _ENCODINGS[name]

    def _encoding(self) -> str:
        binary = self.settings["WFMOutpre:BN_Fmt"], self.settings["WFMOutpre:BYT_Or"]
        name = next(name for name, each in _ENCODINGS.items() if each == binary)
        return name if self.settings["WFMOutpre:ENCdg"] == "BINary" else "ASCIi"

    def _active_sources(self) -> list[int]:
        channels = [int(each) for each in re.findall(r"\d", self.settings["DATa:SOUrce"])]
        if not all(self.settings[f"SELect:CH{channel}"] for channel in channels):
            raise ScpiError(-2244, "Source waveform is not active")
        return channels

    def _window(self) -> slice:
        first, last = sorted((self.settings["DATa:STARt"], self.settings["DATa:STOP"]))
        return slice(first - 1, last)

    def _vertical(self, channel: int) -> tuple[float, float, float]:
        """At two signed bytes: volts for each code, the code of the offset, and the offset."""
        scale, position, offset = (
            self.settings[f"CH{channel}:{each}"] for each in ("SCAle", "POSition", "OFFSet")
        )
        return scale / _CODES_PER_DIVISION, position * _CODES_PER_DIVISION, offset

    def _preamble(self, names: Sequence[str], _: str) -> str:
        channel, width = self._active_sources()[0], self.settings["WFMOutpre:BYT_Nr"]
        record, shrink = self.record(channel), 256 ** (2 - width)
        volts_per_code, zero_code, zero_volts = self._vertical(channel)
        zero_code += 32768 if self.settings["WFMOutpre:BN_Fmt"] == "RP" else 0
        values = {
            "BIT_Nr": 8 * width,
            "WFId": f'"Ch{channel}, DC coupling, {len(record)} points, Sample mode"',
            "NR_Pt": len(record[self._window()]),
            "PT_Fmt": "Y",
            "XUNit": '"s"',
            "XINcr": self.sample_interval_s,
            "XZEro": 0.25 * self.sample_interval_s,
            "PT_Off": len(record) // 2,
            "YUNit": '"V"',
            "YMUlt": volts_per_code * shrink,
            "YOFf": zero_code / shrink,
            "YZEro": zero_volts,
        }
        shown = [self.show(values.get(name, self.settings.get(f"WFMOutpre:{name}"))) for name in names]
        return ";".join(shown + [NOT_A_NUMBER] * (len(names) > 1))

    def _curve(self, channel: int) -> bytes:
        volts_per_code, zero_code, zero_volts = self._vertical(channel)
        volts = self.record(channel, is_transfer=True)[self._window()]
        width, is_signed = self.settings["WFMOutpre:BYT_Nr"], self.settings["WFMOutpre:BN_Fmt"] == "RI"
        codes = self.digitize(
            (volts - zero_volts) / volts_per_code + zero_code, min(self.adc_bits, 8 * width)
        )
        sent = (codes if is_signed else codes.astype(np.int32) + 32768) >> 8 * (2 - width)
        if self.settings["WFMOutpre:ENCdg"] == "ASCii":
            return ",".join(map(str, sent.tolist())).encode()
        order = "<" if self.settings["WFMOutpre:BYT_Or"] == "LSB" else ">"
        return block(sent.astype(f"{order}{'i' if is_signed else 'u'}{width}").tobytes())


class TektronixMso6(Tektronix70000):
    identity = "TEKTRONIX,MSO64,EMU0002,CF:91.1CT FV:2.4.4.1152"
    adc_bits = 12
    keeps_unread_replies = True

    def _define_family(self) -> None:
        self.setting("ACQuire:FASTAcq:STATE", False, boolean)
        self.setting("ACQuire:SEQuence:NUMSEQuence", 3, _whole(1, 1000))
        self.setting("DATa:RESample", 2, _whole(1, 1000))
        self.commands.add("DATa:WIDth", lambda text: self.set("WFMOutpre:BYT_Nr", _whole(1, 2)(text)))
        self.commands.add("DATa:WIDth?", lambda _: self.show(self.settings["WFMOutpre:BYT_Nr"]))

    def _window(self) -> slice:
        window = super()._window()
        return slice(window.start, window.stop, self.settings["DATa:RESample"])

    def _vertical(self, channel: int) -> tuple[float, float, float]:
        """This family folds the position into YZEro, and keeps YOFf at 0."""
        volts_per_code, zero_code, zero_volts = super()._vertical(channel)
        return volts_per_code, 0.0, zero_volts - zero_code * volts_per_code
