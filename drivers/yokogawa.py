"""Yokogawa AQ6370B, C and D optical spectrum analyzers."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from analyzer.errors import InstrumentError
from analyzer.files.yokogawa import sweep_fault
from analyzer.instruments import OsaTrace, Role, SetupError
from analyzer.monitor.bench_file import read_options
from drivers.connection import Connection, Timeout
from drivers.instrument import VisaInstrument, VisaOptions

PASSWORD_VARIABLE = "CONSTEL_OSA_PASSWORD"

_TRACES = [f"TR{letter}" for letter in "ABCDEFG"]
_RESOLUTION = ":SENSe:BANDwidth:RESolution"
_COARSEST_NM = 0.05  # unless asked for: a coarser one blurs away the ledge that gives a filter away
_MAX_POINTS = 200_001
_NO_READING_DBM = -200.0
# These settings answer with a number, but are documented as taking a name.
_ATTRIBUTES = ("WRITe", "FIX", "MAX", "MIN", "RAVG", "CALC")
_SENSITIVITIES = ("NHLD", "NAUT", "MID", "HIGH1", "HIGH2", "HIGH3", "NORMal")


@dataclass(frozen=True)
class OsaOptions(VisaOptions):
    """The sweep's settings are left as they are on the instrument unless given, but for a coarse resolution."""

    timeout_s: float = 35.0  # it may fall silent for 30 s while it zeroes itself
    sweep_timeout_s: float = 600.0
    user: str = "anonymous"
    password: str | None = field(default=None, repr=False)
    centre_nm: float | None = None
    span_nm: float | None = None
    resolution_nm: float | None = None
    sensitivity: Literal["NHLD", "NAUT", "NORMAL", "MID", "HIGH1", "HIGH2", "HIGH3"] | None = None
    analysis: Literal["trace", "instrument"] = "trace"


class Aq6370(VisaInstrument):
    role: ClassVar[Role] = "osa"
    identities = r"YOKOGAWA,AQ6370[BCD]?,"
    options_type = OsaOptions
    options: OsaOptions

    @classmethod
    def log_in(cls, visa: Connection, options: Mapping[str, Any]) -> None:
        if not visa.is_socket:
            return
        given = read_options(
            OsaOptions, {k: options[k] for k in ("user", "password") if k in options}, "[osa]"
        )
        password = given.password or os.environ.get(PASSWORD_VARIABLE) or " "
        if '"' in given.user or not (given.user + password).isprintable():
            raise SetupError("the OSA's user name or password holds a quote or a line break")
        # Nothing secret goes to an instrument that has not asked for it.
        if not visa.query(f'open "{given.user}"').upper().startswith("AUTHENTICATE"):
            raise Timeout(f"{visa.address}: no log-in prompt")
        with suppress(InstrumentError):
            if visa.query(password, shown_as="the password").upper() == "READY":
                visa.write("CFORM1")  # leaves the AQ6317 command set, and may log an error if not in it
                visa.write("*CLS")
                return
        raise SetupError(
            f"{visa.address}: the OSA refused the user {given.user!r}: check user in [osa], and the "
            f"password there or in {PASSWORD_VARIABLE}"
        )

    def log_out(self, visa: Connection) -> None:
        if visa.is_socket:
            with suppress(InstrumentError):
                visa.write("CLOSE")

    def prepare(self, visa: Connection) -> None:
        if not self._saved:
            is_idle = int(visa.query_number(":STATus:OPERation:CONDition?")) & 1
            self._was_repeating = not is_idle and visa.query_number(":INITiate:SMODe?") == 2
        self.remember(visa, ":INITiate:SMODe", ":TRACe:ACTive")
        visa.write(":ABORt")
        visa.write("*CLS")
        self._trace = self._choose_trace(visa)
        visa.write(f":TRACe:ACTive {self._trace}")
        self._set_units(visa)
        if (
            self.options.resolution_nm is None
            and 1e9 * visa.query_number(f"{_RESOLUTION}?") > 1.01 * _COARSEST_NM
        ):
            self.change(visa, _RESOLUTION, f"{_COARSEST_NM}nm")
        for header, value_nm in (
            (":SENSe:WAVelength:CENTer", self.options.centre_nm),
            (":SENSe:WAVelength:SPAN", self.options.span_nm),
            (_RESOLUTION, self.options.resolution_nm),
        ):
            if value_nm is not None:
                self.change(visa, header, f"{value_nm:.3f}nm")
                if abs((actual_nm := 1e9 * visa.query_number(f"{header}?")) - value_nm) > 0.002:
                    raise SetupError(
                        f"{self.address}: the OSA took {header} {value_nm:g} nm as {actual_nm:g} nm: "
                        "ask for a value that it offers"
                    )
        if self.options.sensitivity:
            self.change(visa, ":SENSe:SENSe", self.options.sensitivity)
        self._raise_error(visa, "its set-up")

    def _choose_trace(self, visa: Connection) -> str:
        """One that sweeps overwrite anyway, or else an empty one: a stored trace is the user's data."""
        for trace in _TRACES:
            if visa.query_number(f":TRACe:ATTRibute:{trace}?") == 0:
                return trace
        for trace in _TRACES:
            if visa.query_number(f":TRACe:DATA:SNUMber? {trace}") == 0:
                self.change(visa, f":TRACe:ATTRibute:{trace}", "WRITe")
                return trace
        raise SetupError(f"{self.address}: all of the OSA's traces hold stored data: set one to Write")

    def _set_units(self, visa: Connection) -> None:
        """The data follow the display, so it must show dBm against wavelength."""
        wanted = {":DISPlay:TRACe:Y1:UNIT": "DBM", ":DISPlay:TRACe:Y1:SPACing": "LOG", ":UNIT:X": "WAV"}
        self.remember(visa, *wanted)  # all before any changes, as the unit follows the spacing
        for header, value in reversed(wanted.items()):
            visa.write(f"{header} {value}")
        self.change(visa, ":FORMat:DATA", "REAL,64")

    def _raise_error(self, visa: Connection, doing: str) -> None:
        if error := visa.next_error():
            raise SetupError(f"{self.address}: the OSA refused {doing}: error {error}")

    def restore(self, visa: Connection) -> None:
        for header, value in self._saved.items():
            names = _ATTRIBUTES if "ATTR" in header else _SENSITIVITIES if header == ":SENSe:SENSe" else ()
            if value.isdigit() and int(value) < len(names):
                self._saved[header] = names[int(value)]
        visa.write(":ABORt")
        super().restore(visa)
        if self._was_repeating:
            visa.write(":INITiate")

    def sweep(self, cancelled: Callable[[], bool] = lambda: False) -> OsaTrace:
        with self.session() as visa:
            if visa.query_number(f":TRACe:ATTRibute:{self._trace}?") != 0:
                self.prepare(visa)  # the user has fixed our trace, and a sweep would leave it as it is
            for command in (":INITiate:SMODe SINGle", "*CLS", ":INITiate"):
                visa.write(command)
            begun = time.monotonic()
            while not int(visa.query_number(":STATus:OPERation:EVENt?")) & 1:
                waited_s = time.monotonic() - begun
                if cancelled() or waited_s > self.options.sweep_timeout_s:
                    visa.write(":ABORt")
                    raise InstrumentError(f"{self.address}: the sweep had not ended after {waited_s:.0f} s")
                time.sleep(min(0.005 + waited_s / 10, 0.2))
            self._set_units(visa)
            count = int(visa.query_number(f":TRACe:DATA:SNUMber? {self._trace}"))
            if not 0 < count <= _MAX_POINTS:
                raise InstrumentError(f"{self.address}: the sweep left {count} points in {self._trace}")
            wavelength_m = visa.query_block(f":TRACe:DATA:X? {self._trace}", "<f8", count)
            level_dbm = visa.query_block(f":TRACe:DATA:Y? {self._trace}", "<f8", count)
            with np.errstate(all="ignore"):  # garbled values overflow, and are refused below
                wavelength_nm = 1e9 * wavelength_m
                power_mw = np.where(level_dbm <= _NO_READING_DBM, 0.0, 10 ** (level_dbm / 10))
            resolution_nm = round(1e9 * visa.query_number(f"{_RESOLUTION}?"), 4)
            if fault := sweep_fault(wavelength_nm, power_mw, resolution_nm):
                raise InstrumentError(f"{self.address}: the sweep is garbled: it has {fault}")
            own_db = self._analyze(visa) if self.options.analysis == "instrument" else None
            return OsaTrace(
                wavelength_nm, power_mw, resolution_nm, self._trace, own_db, self.options.centre_nm
            )

    def _analyze(self, visa: Connection) -> float | None:
        """The OSNR by the instrument's WDM analysis, with the user's noise settings."""
        power = ":CALCulate:PARameter:WDM:SPOWer"
        if power not in self._saved and visa.query_optional(f"{power}?") is None:
            raise SetupError(
                f"{self.address}: this OSA's analysis cannot integrate the signal's power, and its peak "
                'reads several dB low: set analysis = "trace" in [osa]'
            )
        self.change(visa, ":CALCulate:CATegory", "WDM")
        self.change(visa, power, "INTegral")
        self.change(visa, ":CALCulate:PARameter:WDM:NBW", "0.10nm")
        visa.write(":CALCulate")
        count = int(visa.query_number(":CALCulate:DATA:NCHannels?"))
        self._raise_error(visa, "the WDM analysis")
        if not 0 < count <= 1024 or (count > 1 and self.options.centre_nm is None):
            return None  # the trace's own reading says what is wrong
        centres_m = visa.query_block(":CALCulate:DATA:CWAVelengths?", "<f8", count)
        osnr_db = visa.query_block(":CALCulate:DATA:CSNR?", "<f8", count)
        with np.errstate(all="ignore"):  # a garbled value is near to nothing
            away_nm = np.abs(1e9 * centres_m - (self.options.centre_nm or 1e9 * centres_m[0]))
        nearest_db = float(osnr_db[np.argmin(away_nm)])
        return nearest_db if away_nm.min() < 0.2 and abs(nearest_db) < 100 else None
