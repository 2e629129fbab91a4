"""What the analyzer asks of a scope, a spectrum analyzer and an attenuator, and how it finds one.

Instruments, ours and other people's, register in the entry-point group ``constel.instruments``.
One thread at a time uses an instrument.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, Literal, Protocol, overload, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from analyzer.capture import Capture
from analyzer.errors import InputError, InstrumentError

ENTRY_POINT_GROUP = "constel.instruments"

Role = Literal["scope", "osa", "attenuator"]


class SetupError(InstrumentError):
    """An instrument that works, but needs the user to change something; the message says what."""


class UnknownAddress(SetupError):
    """No backend takes it."""


class EndOfCaptures(Exception):
    """Raised by a source that has no more captures, such as a replay at its last file."""


@dataclass(frozen=True, eq=False)
class OsaTrace:
    """One sweep of an optical spectrum analyzer.

    Attributes
    ----------
    wavelength_nm
        Ascending.
    power_mw
        Linear power in the resolution bandwidth; any linear density gives the same OSNR.
    resolution_nm
        The nominal setting, where it is known.
    instrument_osnr_db
        The instrument's own analysis of this sweep, where that was asked for.
    channel_nm
        The channel that the user named, for a trace with several.
    """

    wavelength_nm: NDArray[np.float64]
    power_mw: NDArray[np.float64]
    resolution_nm: float | None = None
    name: str | None = None
    instrument_osnr_db: float | None = None
    channel_nm: float | None = None

    def __post_init__(self) -> None:
        wavelength_nm, power_mw = np.asarray(self.wavelength_nm, float), np.asarray(self.power_mw, float)
        if wavelength_nm.ndim != 1 or wavelength_nm.shape != power_mw.shape or not wavelength_nm.size:
            raise InputError("a spectrum needs one level for each wavelength, and at least one")
        if not (np.isfinite(wavelength_nm).all() and np.isfinite(power_mw).all()):
            raise InputError("the spectrum holds NaN or infinite values")
        order = np.argsort(wavelength_nm, kind="stable")
        object.__setattr__(self, "wavelength_nm", wavelength_nm[order])
        object.__setattr__(self, "power_mw", power_mw[order])

    @property
    def peak_nm(self) -> float:
        return float(self.wavelength_nm[np.argmax(self.power_mw)])


@runtime_checkable
class Instrument(Protocol):
    """A call that fails raises `InstrumentError`; the next call tries afresh, reconnecting if it must."""

    @property
    def identity(self) -> str:
        """Maker, model, serial number and firmware, as ``*IDN?`` gives them."""

    def close(self) -> None:
        """Put back the user's set-up and let go of the instrument. Closing twice does no harm."""


@runtime_checkable
class Scope(Instrument, Protocol):
    def acquire(self) -> Capture:
        """A new capture, all channels from one trigger; a finite source ends with `EndOfCaptures`."""


@runtime_checkable
class SpectrumAnalyzer(Instrument, Protocol):
    def sweep(self, cancelled: Callable[[], bool] = ...) -> OsaTrace:
        """The trace of a sweep that begins now. A slow one is given up once ``cancelled()`` is true."""


@runtime_checkable
class Attenuator(Instrument, Protocol):
    def attenuation_db(self) -> float: ...

    def set_attenuation_db(self, attenuation_db: float) -> None:
        """Return once it has settled. A value out of range is refused, never clamped."""


@dataclass(frozen=True)
class InstrumentSetup:
    """An address, and the rest of that instrument's table in the bench file, which its driver checks."""

    address: str
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)  # may hold a password


@dataclass(frozen=True)
class Backend:
    """Opens the instruments whose address matches the regular expression ``addresses``."""

    addresses: str
    open: Callable[[Role, InstrumentSetup], Any]


def plugins() -> tuple[list[Any], str]:
    """All that is registered, and a remark on entries that did not load, which must not stop the rest."""
    loaded, remark = [], ""
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded.append(entry.load())
        except Exception as error:
            remark += f" (the plug-in {entry.name!r} did not load: {error})"
    return loaded, remark


@overload
def connect(role: Literal["scope"], setup: InstrumentSetup | str) -> Scope: ...
@overload
def connect(role: Literal["osa"], setup: InstrumentSetup | str) -> SpectrumAnalyzer: ...
@overload
def connect(role: Literal["attenuator"], setup: InstrumentSetup | str) -> Attenuator: ...
def connect(role: Role, setup: InstrumentSetup | str) -> Any:
    """Open the instrument at an address: ``sim``, ``sim:PRESET``, or a VISA address."""
    setup = InstrumentSetup(setup) if isinstance(setup, str) else setup
    loaded, remark = plugins()
    for each in loaded:
        if isinstance(each, Backend) and re.fullmatch(each.addresses, setup.address, re.IGNORECASE):
            return each.open(role, setup)
    raise UnknownAddress(
        f"{setup.address!r} is no {role} address: give sim, or a VISA address such as "
        f"TCPIP::192.0.2.10::INSTR or TCPIP::192.0.2.10::4000::SOCKET{remark}"
    )
