"""What all drivers share: reconnecting, and putting the user's set-up back."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from analyzer.errors import InputError, InstrumentError
from analyzer.instruments import Role, SetupError
from analyzer.monitor.bench_file import read_options
from drivers.connection import Connection


@dataclass(frozen=True)
class VisaOptions:
    """The settings that every instrument's table in the bench file may hold."""

    timeout_s: float = 5.0
    visa_library: str = ""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.endswith(("_s", "_hz", "_nm", "_length")) and value is not None and not 0 < value < 1e13:
                raise InputError(f"{name} must be a positive number, not {value:g}")


class VisaInstrument:
    """Base of a driver. Register the subclass in the entry-point group ``constel.instruments``.

    A driver talks inside ``with self.session() as visa``, and changes settings with `change`.
    """

    role: ClassVar[Role]
    identities: ClassVar[str]  # a regular expression for the start of the reply to *IDN?
    options_type: ClassVar[type[VisaOptions]] = VisaOptions

    def __init__(self, visa: Connection, identity: str, options: Mapping[str, Any]) -> None:
        self.address, self.identity, self._library = visa.address, identity, visa.library
        self.options: Any = read_options(self.options_type, options, f"[{self.role}]")
        self._given = options
        self._visa: Connection | None = visa
        self._prepared = self._closed = False
        self._saved: dict[str, str] = {}

    @classmethod
    def log_in(cls, visa: Connection, options: Mapping[str, Any]) -> None:
        """Whatever must come before ``*IDN?``."""

    def log_out(self, visa: Connection) -> None:
        """Whatever must come before the connection closes."""

    def prepare(self, visa: Connection) -> None:
        """Check and set up the instrument. This runs after every reconnection, as it may have restarted."""

    def restore(self, visa: Connection) -> None:
        """Put back all that was remembered, the first thing last."""
        for header, value in reversed(self._saved.items()):
            visa.write(f"{header} {value}")

    def remember(self, visa: Connection, *headers: str) -> None:
        """Note settings as the user left them: only the first reading of each counts."""
        for header in headers:
            if header not in self._saved:
                reply = visa.query(f"{header}?")
                # The value comes last, behind the command's path if headers are still on.
                if not (found := re.fullmatch(r"(?::?[A-Za-z][\w:]* +)?([\w.,+-]{1,200})", reply)):
                    raise visa.garbled(f"{header}?", reply)
                self._saved[header] = found[1]

    def change(self, visa: Connection, header: str, value: object) -> None:
        """Change a setting until `close`."""
        self.remember(visa, header)
        visa.write(f"{header} {value}")

    @contextmanager
    def session(self) -> Iterator[Connection]:
        """The connection, in step and prepared. A failure drops it, and with it any late reply."""
        if self._closed:
            raise InstrumentError(f"{self.address}: the instrument has been closed")
        try:
            visa = self._connected()
            if not self._prepared:
                self.prepare(visa)
                self._prepared = True
            yield visa
        except BaseException:
            self._disconnect()
            raise

    def _connected(self) -> Connection:
        if self._visa is None:
            self._visa = Connection(self.address, self._library)
            self._visa.timeout_s = min(self.options.timeout_s, self._visa.timeout_s)
            self.log_in(self._visa, self._given)
            identity = self._visa.identify()
            if identity.split(",")[:3] != self.identity.split(",")[:3]:
                raise SetupError(f"{self.address} is now {identity}, and no longer {self.identity}")
        self._visa.timeout_s = self.options.timeout_s
        return self._visa

    def _disconnect(self) -> None:
        if self._visa is not None:
            self.log_out(self._visa)
            self._visa.close()
        self._visa, self._prepared = None, False

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # The second try is for a connection that has died unnoticed.
        for is_last in (False, True):
            try:
                if self._saved:
                    visa = self._connected()
                    self.restore(visa)
                    visa.query("*ESR?")  # its reply shows that all before it has arrived
                return
            except InstrumentError as error:
                if is_last:
                    raise InstrumentError(f"the {self.role}'s set-up was not restored: {error}") from None
            finally:
                self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def is_on(reply: str) -> bool:
    return reply.upper().lstrip("+") not in ("0", "OFF")
