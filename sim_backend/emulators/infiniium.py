"""An emulated Keysight Infiniium."""

from typing import Any

from analyzer.monitor.scpi import ScpiError, boolean, short_form
from sim_backend.emulators.device import among, block, number
from sim_backend.emulators.scope import (
    CHANNELS,
    MAX_RECORD_LENGTH,
    OFFSETS_V,
    VOLTS_PER_DIVISION,
    ScopeDevice,
)

_FORMATS = ("ASCii", "BYTE", "WORD")
_CODES_PER_DIVISION = 6400


class Infiniium(ScopeDevice):
    """It starts with headers on, and with big-endian bytes streamed in blocks that state no length."""

    identity = "KEYSIGHT TECHNOLOGIES,DSOZ334A,EMU0003,06.71.00202"
    rate_key, length_key = "ACQuire:SRATe", "ACQuire:POINts"

    def define(self) -> None:
        setting, add = self.setting, self.commands.add
        setting("SYSTem:HEADer", True, boolean)
        setting("WAVeform:SOURce", "CHANnel2", among(*(f"CHANnel{channel}" for channel in CHANNELS)))
        setting("WAVeform:FORMat", "BYTE", among(*_FORMATS))
        setting("WAVeform:BYTeorder", "MSBFirst", among("MSBFirst", "LSBFirst"))
        setting("WAVeform:STReaming", True, boolean)
        setting("ACQuire:MODE", "RTIMe", among("RTIMe", "ETIMe", "PDETect", "HRESolution", "SEGMented"))
        setting("ACQuire:INTerpolate", False, boolean)
        setting("ACQuire:AVERage", False, boolean)
        setting(self.rate_key, self.bench.link.sample_rate_hz, lambda text: min(number(text, 1), 256e9))
        setting(self.length_key, self.start_up_length, lambda text: int(number(text, 16, MAX_RECORD_LENGTH)))
        setting(f"{self.rate_key}:AUTO", True, boolean)
        setting(f"{self.length_key}:AUTO", True, boolean)
        setting("TRIGger:SWEep", "AUTO", among("AUTO", "TRIGgered"))
        for channel in CHANNELS:
            setting(f"CHANnel{channel}:DISPlay", True, boolean)
            setting(
                f"CHANnel{channel}:SCALe", VOLTS_PER_DIVISION[channel], lambda text: number(text, 1e-3, 10)
            )
            setting(f"CHANnel{channel}:OFFSet", OFFSETS_V[channel], number)
        add("RUN", lambda _: self.run())
        add("STOP", lambda _: self.stop())
        add("SINGle", lambda _: self.single())
        add("DIGitize", lambda _: self.single())
        add("RSTate?", lambda _: "RUN" if self.is_running else "SING" if self.is_armed else "STOP")
        add(
            "ASTate?",
            lambda _: "ARM" if self.is_ready else "TRIG" if self.is_armed or self.is_running else "ADONE",
        )
        add("WAVeform:POINts?", lambda _: str(len(self.record(self._source()))))
        add("WAVeform:PREamble?", lambda _: self._preamble())
        add("WAVeform:DATA?", self._data)

    def set(self, key: str, value: Any) -> None:
        super().set(key, value)
        if f"{key}:AUTO" in self.settings:
            self.settings[f"{key}:AUTO"] = False

    def show(self, value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.8E}"
        return short_form(value) if isinstance(value, str) else super().show(value)

    def label(self, name: str) -> str:
        return f":{short_form(name)} " if self.settings["SYSTem:HEADer"] and not name.startswith("*") else ""

    def triggers_itself(self) -> bool:
        return bool(self.settings["TRIGger:SWEep"] == "AUTO")

    def _source(self) -> int:
        if not self.settings[f"{self.settings['WAVeform:SOURce']}:DISPlay"]:
            raise ScpiError(-221, "Settings conflict; the source is off")
        return int(self.settings["WAVeform:SOURce"][-1])

    def _vertical(self, channel: int) -> tuple[float, float]:
        scale, offset = self.settings[f"CHANnel{channel}:SCALe"], self.settings[f"CHANnel{channel}:OFFSet"]
        return scale / _CODES_PER_DIVISION, offset

    def _preamble(self) -> str:
        channel, kind = self._source(), self.settings["WAVeform:FORMat"]
        count, (volts_per_code, offset_v) = len(self.record(channel)), self._vertical(channel)
        horizontal = (self.sample_interval_s, -count / 2 * self.sample_interval_s, 0)
        vertical = (volts_per_code * (256 if kind == "BYTE" else 1), offset_v, 0)
        fields = map(self.show, (_FORMATS.index(kind), 1, count, 1, *horizontal, *vertical))
        return ",".join(fields) + ',2,1.0E-06,0.0E+00,4.0E-01,0.0E+00,"1 JAN 2026","00:00:00:00"'

    def _data(self, argument: str) -> bytes:
        channel, kind = self._source(), self.settings["WAVeform:FORMat"]
        start, size, *_ = [
            *(int(number(each.strip(), 1)) for each in argument.split(",") if each),
            None,
            None,
        ]
        volts = self.record(channel, is_transfer=True)[(start or 1) - 1 :][:size]
        volts_per_code, offset_v = self._vertical(channel)
        codes = self.digitize((volts - offset_v) / volts_per_code, 8 if kind == "BYTE" else 10)
        if kind == "ASCii":
            return ",".join(f"{each:.5E}" for each in codes * volts_per_code + offset_v).encode()
        order = "<" if self.settings["WAVeform:BYTeorder"] == "LSBFirst" else ">"
        data = ((codes >> 8).astype("i1") if kind == "BYTE" else codes.astype(f"{order}i2")).tobytes()
        return b"#0" + data if self.settings["WAVeform:STReaming"] else block(data)
