"""Keysight (and Agilent) Infiniium oscilloscopes. InfiniiVision scopes speak another dialect."""

from analyzer.errors import InstrumentError
from drivers.connection import Connection
from drivers.instrument import is_on
from drivers.scope import SingleShotScope, Waveform

_WORD_FORMAT = 2


class Infiniium(SingleShotScope):
    # The 9000 and 90000 series, then S, V and Z, then UXR, MXR and EXR.
    identities = (
        r"(KEYSIGHT|AGILENT)[^,]*,\s*((DSO|DSA|MSO)[- ]?(X? ?9\d{3,4}|[SVZ]\d{3})|[UME]XR\d{3,4})\w*,"
    )

    def prepare(self, visa: Connection) -> None:
        self.change(visa, ":SYSTem:HEADer", "OFF")
        self.require_channels_exist(visa, ":CHANnel{}:DISPlay?")
        self.check(visa)
        if not hasattr(self, "_was_running"):
            self._was_running = visa.query(":RSTate?").upper() == "RUN"
        visa.write("*CLS")
        self.remember(visa, ":WAVeform:SOURce")
        self.change(visa, ":WAVeform:FORMat", "WORD")
        self.change(visa, ":WAVeform:BYTeorder", "LSBFirst")
        self.change(visa, ":WAVeform:STReaming", "OFF")  # so that each block states its length
        visa.write(":STOP")
        if self.options.sample_rate_hz:
            self._fix(visa, ":ACQuire:SRATe", self.options.sample_rate_hz)
        if self.options.record_length:
            self._fix(visa, ":ACQuire:POINts", self.options.record_length)
        rate_hz, length = visa.query_numbers(":ACQuire:SRATe?", "ACQuire:POINts?")
        self.require_taken("sample_rate_hz", rate_hz)
        self.require_taken("record_length", length)
        if error := visa.next_error():
            raise InstrumentError(f"{self.address}: the scope refused its set-up: error {error}")

    def _fix(self, visa: Connection, header: str, value: float) -> None:
        """Giving a value also ends its automatic choice, which must come back too."""
        if visa.query_optional(f"{header}:AUTO?") is not None:
            self.remember(visa, f"{header}:AUTO")
        visa.write("*CLS")
        self.change(visa, header, value)

    def restore(self, visa: Connection) -> None:
        super().restore(visa)
        if hasattr(self, "_was_running"):
            visa.write(":RUN" if self._was_running else ":STOP")

    def check(self, visa: Connection) -> None:
        mode, interpolation, averaging, *shown = visa.query_all(
            ":ACQuire:MODE?",
            "ACQuire:INTerpolate?",
            "ACQuire:AVERage?",
            *(f"CHANnel{channel}:DISPlay?" for channel in self.channels),
        )
        for channel, state in zip(self.channels, shown, strict=True):
            self.require_channel_on(channel, is_on(state))
        self.require(mode.upper().startswith("RTIM"), f"the sampling mode is {mode:.40}: set it to Real Time")
        self.require(
            not is_on(interpolation), "sin(x)/x interpolation is on: switch it off, under Acquisition"
        )
        self.require(not is_on(averaging), "averaging is on: switch it off, under Acquisition")

    def arm(self, visa: Connection) -> None:
        visa.write(":SINGle")  # :DIGitize would block the connection until a trigger comes

    def is_armed(self, visa: Connection) -> bool:
        state = visa.query(":ASTate?").upper()
        if state not in ("ARM", "TRIG", "ATRIG", "ADONE"):
            raise visa.garbled(":ASTate?", state)
        return state != "ADONE"

    def read(self, visa: Connection, channel: int, limit: int) -> Waveform:
        reply = visa.query(f":WAVeform:SOURce CHANnel{channel};:WAVeform:PREamble?")
        numbers = [visa.number(":WAVeform:PREamble?", each) for each in reply.split(",")[:10]]
        if len(numbers) < 10 or numbers[0] != _WORD_FORMAT or numbers[2] < 1:
            raise visa.garbled(":WAVeform:PREamble?", reply)
        _, _, count, _, interval_s, origin_s, origin_index, volts_per_code, zero_volts, zero_code = numbers
        query = ":WAVeform:DATA?" if count <= limit else f":WAVeform:DATA? 1,{limit}"
        codes = visa.query_block(query, "<i2", min(int(count), limit))
        start_s = origin_s - origin_index * interval_s
        return Waveform(codes, volts_per_code, interval_s, zero_code, zero_volts, start_s)
