"""Opening a VISA address: ask ``*IDN?``, and hand the connection to the driver that claims the reply."""

import re
from contextlib import suppress
from dataclasses import replace

from analyzer.errors import InstrumentError
from analyzer.instruments import Backend, InstrumentSetup, Role, SetupError, plugins
from drivers.connection import Connection, Timeout
from drivers.instrument import VisaInstrument

_NAMES = {"scope": "a scope", "osa": "a spectrum analyzer", "attenuator": "an attenuator"}


def open_instrument(role: Role, setup: InstrumentSetup) -> VisaInstrument:
    if "::" not in setup.address:
        setup = replace(
            setup, address=f"TCPIP::{setup.address}::{'10001::SOCKET' if role == 'osa' else 'INSTR'}"
        )
    loaded, remark = plugins()
    drivers = [each for each in loaded if isinstance(each, type) and issubclass(each, VisaInstrument)]
    drivers.sort(key=lambda each: each.__module__.startswith("drivers."))  # a lab's own driver wins
    visa, identity = _identify(setup, [each for each in drivers if each.role == role])
    try:
        driver = next((each for each in drivers if re.match(each.identities, identity, re.IGNORECASE)), None)
        if driver is None:
            raise SetupError(
                f"{setup.address} is {identity}, for which there is no driver: check the address, "
                f"or add a driver as docs/drivers.md shows{remark}"
            )
        if driver.role != role:
            raise SetupError(f"{setup.address} is {_NAMES[driver.role]} ({identity}), not {_NAMES[role]}")
        instrument = driver(visa, identity, setup.options)
    except BaseException:
        visa.close()
        raise
    try:
        with instrument.session():
            return instrument
    except BaseException:
        with suppress(InstrumentError):
            instrument.close()
        raise


def _identify(setup: InstrumentSetup, drivers: list[type[VisaInstrument]]) -> tuple[Connection, str]:
    """Try each way to log in that the drivers have, and then none."""
    ways = [each for each in drivers if "log_in" in vars(each)] + [VisaInstrument]
    try:
        for way in ways[:-1]:
            with suppress(Timeout):
                return _log_in(setup, way)
        return _log_in(setup, ways[-1])
    except SetupError:
        raise
    except InstrumentError as error:
        raise InstrumentError(
            f"{error}; check the address, that the instrument is on, and that no other program is using it"
        ) from None


def _log_in(setup: InstrumentSetup, way: type[VisaInstrument]) -> tuple[Connection, str]:
    visa = Connection(setup.address, str(setup.options.get("visa_library", "")))
    try:
        way.log_in(visa, setup.options)
        return visa, visa.identify()
    except BaseException:
        visa.close()
        raise


#: A VISA resource name, or a bare IPv4 address: VXI-11, or for an OSA the Yokogawa's socket.
BACKEND = Backend(r"(TCPIP|USB|GPIB|ASRL|VICP)[^:]*::.+|\d{1,3}(\.\d{1,3}){3}", open_instrument)
