"""A bench, described once in a TOML file. docs/bench.md lists its tables."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from analyzer.errors import InputError
from analyzer.instruments import InstrumentSetup, Role
from analyzer.units import parse_hz

FORMAT_VERSION = 1
MAX_BYTES = 1 << 20

_BACKSLASH = "write a Windows path in single quotes"
_KINDS = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    dict: "a table",
}


def read_options[Options](kind: type[Options], table: Mapping[str, Any], name: str) -> Options:
    """Fill a dataclass from a table, refusing unknown keys and wrong types; no value is ever echoed."""
    hints = get_type_hints(kind)
    known = [each.name for each in fields(kind)]  # type: ignore[arg-type]
    values = {}
    for key, value in table.items():
        if key not in known:
            raise InputError(f"{name} has no setting {key!r}: choose from {', '.join(known)}")
        values[key] = parse_hz(value) if key.endswith("_hz") else value
        if wanted := _mismatch(values[key], hints[key]):
            raise InputError(f"{key} in {name} must be {wanted}")
    return kind(**values)


def _mismatch(value: Any, hint: Any) -> str | None:
    """What the value should have been, if it is not that."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Union:  # only ever `X | None`, and TOML has no None
        return _mismatch(value, arguments[0])
    if origin is Literal:
        return None if value in arguments else f"one of {', '.join(map(repr, arguments))}"
    if origin is list:
        fits = isinstance(value, list) and not any(_mismatch(each, arguments[0]) for each in value)
        return None if fits else f"a list in square brackets, each item {_KINDS[arguments[0]]}"
    if origin is float:
        return None if type(value) in (int, float) and abs(value) < 1e300 else _KINDS[float]
    if type(value) is int and abs(value) >= 2**63:  # TOML's own limit
        return "a smaller number"
    return None if type(value) is origin else _KINDS.get(origin, f"of type {origin.__name__}")


@dataclass(frozen=True)
class BenchFile:
    """The file's tables. Each driver checks its own, once ``*IDN?`` has said which driver it is."""

    version: int = FORMAT_VERSION
    calibration: str | None = None
    scope: dict[str, Any] = field(default_factory=dict)
    receiver: dict[str, Any] = field(default_factory=dict)
    osa: dict[str, Any] = field(default_factory=dict, repr=False)
    attenuator: dict[str, Any] = field(default_factory=dict)
    limits: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path | None) -> BenchFile:
        """Read a bench file; without one, a bench with nothing on it."""
        if path is None:
            return cls()
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError("it is too large to be a bench file")
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            if str(tables.get("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
                raise InputError(f"this constel reads bench files of version {FORMAT_VERSION} only")
            if isinstance(tables.get("calibration"), str):
                if not tables["calibration"].isprintable():  # as from C:\temp
                    raise InputError(_BACKSLASH)
                tables["calibration"] = str(path.parent / tables["calibration"])
            return read_options(cls, tables, "the bench file")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text: save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            hint = f"; {_BACKSLASH}" if "\\" in str(error) or "hex value" in str(error) else ""
            raise InputError(f"{path}: not valid TOML: {error}{hint}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except ValueError, RecursionError:  # tomllib lets these out
            raise InputError(f"{path}: not valid TOML: a value is too long, or nested too deeply") from None

    def with_channels(self, channels: str | None) -> BenchFile:
        """With the receiver on channels typed as ``CH1,CH2``, if any are."""
        if channels is None:
            return self
        return replace(self, receiver={**self.receiver, "channels": channels.split(",")})

    def setup(self, role: Role, address: str | None = None) -> InstrumentSetup | None:
        """One instrument's set-up, if there is one; ``address`` takes the place of the file's."""
        options = dict(getattr(self, role))
        own_address = options.pop("address", None)
        address = address or own_address
        if address is None and not options:
            return None
        if not isinstance(address, str):
            raise InputError(f'[{role}] needs an address in quotes, such as "TCPIP::192.0.2.10::INSTR"')
        if role == "scope" and self.receiver:
            options["receiver"] = self.receiver
        return InstrumentSetup(address.strip(), options)
