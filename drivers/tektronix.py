"""Tektronix DPO/DSA/MSO70000 and 5 and 6 Series MSO oscilloscopes."""

from typing import ClassVar

from analyzer.errors import InstrumentError
from drivers.connection import Connection
from drivers.instrument import is_on
from drivers.scope import SingleShotScope, Waveform

_ERROR_BITS = 0b111100
_INTERPOLATION = "HORizontal:MAIn:INTERPRatio?"
_FAST_FRAME = "HORizontal:FASTframe:STATE?"
_SCALING = [f"WFMOutpre:{name}?" for name in ("NR_Pt", "XINcr", "XZEro", "PT_Off", "YMUlt", "YOFf", "YZEro")]


class _Tektronix(SingleShotScope):
    width_bytes: ClassVar[int]
    fast_acquisition: ClassVar[str]
    channel_settings: ClassVar[tuple[str, ...]]

    def prepare(self, visa: Connection) -> None:
        self.change(visa, "HEADer", 0)
        self.remember(visa, "ACQuire:STATE", "ACQuire:STOPAfter")  # the first remembered is the last restored
        # These depend on the model and its options.
        optional = (_INTERPOLATION, _FAST_FRAME, self.fast_acquisition)
        self._mode_queries = [each for each in optional if visa.query_optional(each) is not None]
        self.require_channels_exist(visa, "SELect:CH{}?")
        self.check(visa)
        self._remember_transfer(visa)
        queries = [f"CH{channel}:{name}?" for channel in self.channels for name in self.channel_settings]
        replies = (visa.query_optional(";:".join(queries)) or "").split(";")
        self.settings = dict(zip(queries, replies, strict=True)) if len(replies) == len(queries) else {}
        visa.write("*CLS")
        visa.write("ACQuire:STATE STOP")
        self._set_time_base(visa)
        if int(visa.query_number("*ESR?")) & _ERROR_BITS:
            raise InstrumentError(
                f"{self.address}: the scope refused its set-up: {visa.query('ALLEv?'):.600}"
            )

    def _remember_transfer(self, visa: Connection) -> None:
        self.change(visa, "DATa:SOUrce", f"CH{self.channels[0]}")  # the user's may be off, and then mute
        self.remember(visa, "DATa:STOP", "DATa:STARt", "DATa:ENCdg")
        self.remember(visa, "WFMOutpre:BYT_Nr", "WFMOutpre:BN_Fmt", "WFMOutpre:BYT_Or")
        self._saved["DATa:SOUrce"] = self._saved.pop("DATa:SOUrce")  # it goes back before its format does

    def _set_time_base(self, visa: Connection) -> None:
        rate, length = "HORizontal:MODE:SAMPLERate", "HORizontal:MODE:RECOrdlength"
        wanted = {rate: self.options.sample_rate_hz, length: self.options.record_length}
        if any(wanted.values()):
            self.remember(visa, "HORizontal:MODE", length, rate)  # each one moves the others
            visa.write("HORizontal:MODE MANual")
            for header, value in wanted.items():
                if value:
                    visa.write(f"{header} {value}")
            self.require_taken("sample_rate_hz", visa.query_number(f"{rate}?"))
            self.require_taken("record_length", visa.query_number(f"{length}?"))

    def check(self, visa: Connection) -> None:
        selects = [f"SELect:CH{channel}?" for channel in self.channels]
        queries = ["ACQuire:MODe?", "TRIGger:A:MODe?", *selects, *self._mode_queries]
        state = dict(zip(queries, visa.query_all(*queries), strict=True))
        self._runs_free = state["TRIGger:A:MODe?"].upper().startswith("AUTO")
        for channel, select in zip(self.channels, selects, strict=True):
            self.require_channel_on(channel, is_on(state[select]))
        mode = state["ACQuire:MODe?"].upper()
        self.require(mode.startswith("SAM"), f"the acquisition mode is {mode:.40}: set it to Sample")
        self.require(
            visa.number(_INTERPOLATION, state.get(_INTERPOLATION, "1")) < 1.001,
            "the scope is interpolating: lower its sample rate to a real-time one",
        )
        self.require(not is_on(state.get(_FAST_FRAME, "0")), "FastFrame is on: switch it off")
        self.require(not is_on(state.get(self.fast_acquisition, "0")), "FastAcq is on: switch it off")

    def arm(self, visa: Connection) -> None:
        visa.write("ACQuire:STOPAfter SEQuence;:ACQuire:STATE RUN")

    def is_armed(self, visa: Connection) -> bool:
        state, trigger = visa.query_all("ACQuire:STATE?", "TRIGger:STATE?")
        # Auto may not end a single sequence by itself. In Normal mode the user's trigger is respected.
        if self._runs_free and trigger.upper().startswith("REA"):
            visa.write("TRIGger FORCe")
        return bool(visa.number("ACQuire:STATE?", state))

    def read(self, visa: Connection, channel: int, limit: int) -> Waveform:
        # The preamble's layout varies with the firmware, so each field is asked for by name.
        count, interval_s, trigger_s, trigger_index, volts_per_code, zero_code, zero_volts = (
            visa.query_numbers(
                f"DATa:SOUrce CH{channel}",
                "DATa:ENCdg SRIbinary",
                f"WFMOutpre:BYT_Nr {self.width_bytes}",
                "DATa:STARt 1",
                f"DATa:STOP {limit}",
                *_SCALING,
            )
        )
        if not 0 < count <= limit:
            raise visa.garbled(_SCALING[0], count)
        codes = visa.query_block("CURVe?", f"<i{self.width_bytes}", int(count))
        start_s = trigger_s - trigger_index * interval_s
        return Waveform(codes, volts_per_code, interval_s, zero_code, zero_volts, start_s)


class Tektronix70000(_Tektronix):
    identities = r"TEKTRONIX,(DPO|DSA|MSO)7\d{4}[A-Z]*,"
    width_bytes = 1  # Sample mode has 8 bits
    fast_acquisition = "FASTAcq:STATE?"
    channel_settings = ("DESKew", "BANdwidth", "INVert", "BANdwidth:ENHanced")

    def check(self, visa: Connection) -> None:
        mode = visa.query("ACQuire:SAMPlingmode?").upper()
        name = {"IT": "interpolated real time", "ET": "equivalent time"}.get(mode, mode)
        self.require(mode == "RT", f"the sampling mode is {name:.40}: set it to Real Time Only")
        super().check(visa)


class Tektronix5And6(_Tektronix):
    identities = r"TEKTRONIX,MSO[56][468](B|LP)?,"
    width_bytes = 2
    fast_acquisition = "ACQuire:FASTAcq:STATE?"
    channel_settings = ("DESKew", "BANdwidth")

    def prepare(self, visa: Connection) -> None:
        super().prepare(visa)
        for header in ("ACQuire:SEQuence:NUMSEQuence", "DATa:RESample"):
            if visa.query_optional(f"{header}?") is not None:
                self.change(visa, header, 1)
