"""An emulated Yokogawa AQ6370D."""

import re
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy.constants import speed_of_light

from analyzer.instruments import OsaTrace
from analyzer.monitor.scpi import ScpiError, boolean, keyword_among
from sim_backend.bench import CENTRE_NM
from sim_backend.emulators.device import Device, HangUp, among, block, number

_TRACES = [f"TR{letter}" for letter in "ABCDEFG"]
_RESOLUTIONS_M = (0.02e-9, 0.05e-9, 0.1e-9, 0.2e-9, 0.5e-9, 1e-9, 2e-9)
_FLOORS_DBM = (-60.0, -62.0, -72.0, -80.0, -85.0, -90.0, -65.0)  # by sensitivity
_CENTRE, _SPAN, _RESOLUTION = "SENSe:WAVelength:CENTer", "SENSe:WAVelength:SPAN", "SENSe:BANDwidth"
_WDM = "CALCulate:PARameter[:CATegory]:WDM"


def _coded(*names: str, first: int = 0) -> Callable[[str], int]:
    """A setting that takes a name or its number, and answers with the number."""
    codes = [str(code) for code in range(first, first + len(names))]
    return lambda text: int(text) if text in codes else first + names.index(keyword_among(text, *names))


def _resolution_m(text: str) -> float:
    wanted_m = number(text)
    return min(_RESOLUTIONS_M, key=lambda each: abs(each - wanted_m))


class Aq6370(Device):
    """It starts with a linear display, a fixed trace active, and an old sweep's bit still set.

    Attributes
    ----------
    password
        None lets anyone in.
    speaks_scpi
        False in the AQ6317-compatible mode.
    """

    identity = "YOKOGAWA,AQ6370D,EMU0004,02.08"
    socket_terminator = b"\r\n"
    sweep_s = 0.3
    password: str | None = None

    def define(self) -> None:
        setting, add = self.setting, self.commands.add
        setting(_CENTRE, 1e-9 * CENTRE_NM, lambda text: number(text, 600e-9, 1700e-9))
        setting(_SPAN, 5e-9, lambda text: number(text, 0, 1100e-9))
        for name, side in (("STARt", -1), ("STOP", 1)):
            add(f"SENSe:WAVelength:{name}", partial(self._set_end, side))
            add(f"SENSe:WAVelength:{name}?", partial(lambda side, _: self.show(self._end_m(side)), side))
        setting(f"{_RESOLUTION}[:RESolution]", 0.1e-9, _resolution_m)
        add("SENSe:BWIDth[:RESolution]", lambda text: self.set(_RESOLUTION, _resolution_m(text)))
        add("SENSe:BWIDth[:RESolution]?", lambda _: self.show(self.settings[_RESOLUTION]))
        setting("SENSe:SENSe", 2, _coded("NHLD", "NAUT", "MID", "HIGH1", "HIGH2", "HIGH3", "NORMal"))
        setting("SENSe:SWEep:POINts", 1001, lambda text: int(number(text, 101, 50001)))
        setting("SENSe:SWEep:POINts:AUTO", True, boolean)
        setting("INITiate:SMODe", 2, _coded("SINGle", "REPeat", "AUTO", "SEGment", first=1))
        add("INITiate[:IMMediate]", lambda _: self._start())
        add("*TRG", lambda _: self._start())
        add("ABORt", lambda _: setattr(self, "_sweep", None))
        add("STATus:OPERation[:EVENt]?", lambda _: self._read_operation_events())
        add("STATus:OPERation:CONDition?", lambda _: self.show(self._sweep is None))
        setting("TRACe:ACTive", "TRB", among(*_TRACES))
        for trace in _TRACES:
            attributes = _coded("WRITe", "FIX", "MAX", "MIN", "RAVG", "CALC")
            setting(f"TRACe:ATTRibute:{trace}", int(trace != "TRA"), attributes)
        add("TRACe[:DATA]:SNUMber?", lambda text: str(len(self._column("X", text, allow_empty=True))))
        for axis in "XY":
            add(
                f"TRACe[:DATA]:{axis}?",
                partial(lambda axis, text: self._data(self._column(axis, text)), axis),
            )
        setting("DISPlay[:WINDow]:TRACe:Y1[:SCALe]:SPACing", 1, _coded("LOGarithmic", "LINear"))
        setting("DISPlay[:WINDow]:TRACe:Y1[:SCALe]:UNIT", 1, _coded("DBM", "W", "DBM/NM", "W/NM"))
        setting("UNIT:X", 0, _coded("WAVelength", "FREQuency"))
        setting(
            "FORMat[:DATA]", "ASCII", lambda text: keyword_among(text, "ASCii", "REAL,64", "REAL,32").upper()
        )
        setting(
            "CALCulate:CATegory", 0, lambda text: 11 if text.upper() == "WDM" else int(number(text, 0, 20))
        )
        setting(f"{_WDM}:SPOWer", 0, _coded("PEAK", "INTegral"))
        setting(f"{_WDM}:IRANge", 60.0, lambda text: number(text, 1, 999.9))  # taken as GHz to each side
        setting(f"{_WDM}:NARea", 0.8e-9, lambda text: number(text, 1e-11, 1e-8))
        setting(f"{_WDM}:NBW", 0.2e-9, lambda text: number(text, 1e-11, 1.001e-9))
        add("CALCulate[:IMMediate]", lambda _: self._analyze())
        add("CALCulate:DATA:NCHannels?", lambda _: str(len(self._result(0))))
        for index, name in enumerate(("CWAVelengths", "CPOWers", "CSNR")):
            add(f"CALCulate:DATA:{name}?", partial(lambda index, _: self._data(self._result(index)), index))

    def power_on(self) -> None:
        super().power_on()
        self.speaks_scpi = True
        self.traces = {"TRB": self._spectrum()}
        self._sweep: tuple[float, OsaTrace] | None = None
        self._channels: list[tuple[float, float, float]] | None = None
        self._operation_events = 0b1001

    def set(self, key: str, value: Any) -> None:
        super().set(key, value)
        if key == "SENSe:SWEep:POINts":
            self.settings[f"{key}:AUTO"] = False

    def show(self, value: Any) -> str:
        if isinstance(value, float):
            mantissa, exponent = f"{value:+.8E}".split("E")
            return f"{mantissa}E{int(exponent):+04d}"
        return super().show(value)

    def execute(self, message: str) -> bytes | None:
        if message.strip().upper() == "CFORM1":
            if self.speaks_scpi and self.quirks.cform_logs_error:
                self.log_error(ScpiError(-113, "Undefined header"))
            self.speaks_scpi = True
            return None
        return super().execute(message) if self.speaks_scpi else None

    def next_error(self) -> str:
        """Only the latest error is kept."""
        latest = self.errors[-1] if self.errors else ScpiError(0, "No error")
        self.errors.clear()
        return str(latest.code if self.quirks.bare_error_code else latest)

    def clear_status(self) -> None:
        super().clear_status()
        self._operation_events = 0

    @property
    def max_socket_clients(self) -> int:
        return 1 if self.quirks.one_client else 32

    def greeter(self) -> Callable[[str], str | None]:
        stage = "user"

        def greet(line: str) -> str | None:
            nonlocal stage
            if stage == "user" and re.fullmatch(r'open +".*" *', line, re.IGNORECASE):
                stage = "password"
                return "AUTHENTICATE CRAM-MD5."
            if stage == "password" and self.password in (None, line):
                stage = "in"
                return self.quirks.ready
            if stage != "in" or line.strip().upper() == "CLOSE":
                raise HangUp
            return None

        return greet

    def _end_m(self, side: int) -> float:
        return float(self.settings[_CENTRE] + side * self.settings[_SPAN] / 2)

    def _set_end(self, side: int, text: str) -> None:
        end_m, other_m = number(text, 50e-9, 2250e-9), self._end_m(-side)
        self.settings.update({_CENTRE: (end_m + other_m) / 2, _SPAN: abs(end_m - other_m)})

    def _spectrum(self, is_dark: bool = False) -> OsaTrace:
        centre_nm, span_nm, resolution_nm = (
            1e9 * self.settings[key] for key in (_CENTRE, _SPAN, _RESOLUTION)
        )
        points = self.settings["SENSe:SWEep:POINts"]
        if self.settings["SENSe:SWEep:POINts:AUTO"]:
            points = min(max(round(5 * span_nm / resolution_nm) + 1, 101), 50001)
        floor_dbm = _FLOORS_DBM[self.settings["SENSe:SENSe"]]
        return self.bench.spectrum(centre_nm, span_nm, resolution_nm, points, floor_dbm, is_dark)

    def _start(self) -> None:
        self.faults.begin_shot()
        duration_s = float("inf") if self.faults.strikes("no_trigger") else self.sweep_s
        self._sweep = time.monotonic() + duration_s, self._spectrum(self.faults.strikes("lost_signal"))

    def advance(self) -> None:
        if self._sweep and time.monotonic() >= self._sweep[0]:
            written = [name for name in _TRACES if self.settings[f"TRACe:ATTRibute:{name}"] == 0]
            self.traces.update(dict.fromkeys(written, self._sweep[1]))
            self._operation_events |= 1
            is_repeating = self.settings["INITiate:SMODe"] == 2
            self._sweep = (time.monotonic() + self.sweep_s, self._spectrum()) if is_repeating else None

    def finish(self) -> bool:
        if self._sweep and self.quirks.opc_waits:
            time.sleep(min(max(self._sweep[0] - time.monotonic(), 0), self.sweep_s))
        return True

    def _read_operation_events(self) -> str:
        events, self._operation_events = self._operation_events, 0
        return str(events)

    def _column(self, axis: str, argument: str, allow_empty: bool = False) -> np.ndarray:
        """A trace's X or Y, in the units of the display."""
        name, *ends = (each.strip() for each in argument.split(","))
        trace = self.traces.get(keyword_among(name, *_TRACES))
        if trace is None:
            if allow_empty or self.quirks.empty_trace_replies:
                return np.empty(0)
            raise ScpiError(-200, "Execution error")
        if axis == "X":
            values = 1e-9 * trace.wavelength_nm
            values = speed_of_light / values if self.settings["UNIT:X"] else values
        else:
            is_density = self.settings["DISPlay:TRACe:Y1:UNIT"] >= 2
            values = trace.power_mw / ((trace.resolution_nm or 1) if is_density else 1)
            if self.settings["DISPlay:TRACe:Y1:SPACing"]:
                values = values * (1e-3 if self.quirks.linear_in_watts else 1)
            else:
                values = 10 * np.log10(np.maximum(values, 1e-21))  # -210 dBm at or below zero
        return values[int(number(ends[0], 1)) - 1 : int(number(ends[-1], 1))] if ends else values

    def _data(self, values: Iterable[float]) -> str | bytes:
        if self.settings["FORMat"] == "ASCII":
            return ",".join(self.show(float(each)) for each in values)
        return block(np.asarray(values, "<f8" if self.settings["FORMat"] == "REAL,64" else "<f4").tobytes())

    def _analyze(self) -> None:
        """WDM analysis of one channel, with noise from two fixed points. It shares no code with ours."""
        trace = self.traces.get(self.settings["TRACe:ACTive"])
        if trace is None or self.settings["CALCulate:CATegory"] != 11:
            raise ScpiError(-200, "Execution error")
        wdm = {key.rpartition(":")[2]: value for key, value in self.settings.items() if ":WDM:" in key}
        nm, mw, bandwidth_nm = trace.wavelength_nm, trace.power_mw, 1.064 * (trace.resolution_nm or 1)
        self._channels = []
        if mw.max() > 2 * np.median(mw) > 0:
            centre_nm = float(nm[mw > mw.max() / 2].mean())
            noise_mw = np.interp(centre_nm + 1e9 * wdm["NARea"] * np.array([-1, 1]), nm, mw).mean() + 1e-21
            inside = np.abs(nm - centre_nm) <= wdm["IRANge"] * centre_nm**2 / speed_of_light
            integral_mw = np.sum(mw[inside] - noise_mw) * (nm[1] - nm[0]) / bandwidth_nm
            signal_dbm = 10 * np.log10(max(integral_mw if wdm["SPOWer"] else mw.max() - noise_mw, 1e-21))
            noise_dbm = 10 * np.log10(noise_mw * 1e9 * wdm["NBW"] / bandwidth_nm)
            self._channels.append((1e-9 * centre_nm, signal_dbm, signal_dbm - noise_dbm))

    def _result(self, index: int) -> list[float]:
        if self._channels is None:
            raise ScpiError(-400, "Query error")
        return [channel[index] for channel in self._channels]
