"""The monitor as a SCPI instrument, for a lab's own scripts. docs/monitor.md lists the commands."""

import json
import re
import socket
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from analyzer.errors import ConstelError, InputError
from analyzer.monitor.engine import Monitor
from analyzer.monitor.readings import Reading
from analyzer.monitor.scpi import (
    NOT_A_NUMBER,
    Commands,
    ScpiError,
    SocketServer,
    boolean,
    messages,
    quoted,
    split_message,
)

DEFAULT_PORT = 5025

_NUMBERS = {
    "SNR": "snr_db",
    "EVM": "evm_percent",
    "BER": "ber",
    "SRATe": "symbol_rate_hz",
    "FOFFset": "frequency_offset_hz",
    "DISPersion": "cd_ps_nm",
    "POLarizations": "polarizations",
    "OSA": "osa_osnr_db",
    "OSNR:UPPer": "osnr_high_db",
}
_WORDS = {"FORMat": "format", "STATus": "status", "OSNR:BASis": "osnr_basis"}


def serve(monitor: Monitor, host: str = "127.0.0.1", port: int = DEFAULT_PORT) -> SocketServer:
    try:
        return SocketServer(lambda client: _Session(monitor).converse(client), host, port)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {host}:{port}: {cause}; choose another with --listen") from None


class _Session:
    """One client, with an error queue of its own."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._errors: deque[ScpiError] = deque(maxlen=30)
        self._commands = Commands()
        add = self._commands.add
        add("*IDN?", lambda _: f"constel,Constellation Analyzer,0,{version('constellation-analyzer')}")
        add("*CLS", lambda _: self._errors.clear())
        add("*RST", lambda _: None)  # scripts send it by habit, and there is nothing to reset
        add("*OPC?", lambda _: "1")
        add("SYSTem:ERRor[:NEXT]?", lambda _: str(self._errors.popleft()) if self._errors else '0,"No error"')
        add("INITiate:CONTinuous", lambda text: monitor.run() if boolean(text) else monitor.stop())
        add("INITiate:CONTinuous?", lambda _: str(int(monitor.is_running)))
        for verb, source in (("FETCh", self._latest), ("MEASure", self._fresh), ("READ", self._fresh)):
            values: dict[str, tuple[Callable[[Reading], str], str]] = {
                "": (lambda reading: json.dumps(reading.to_dict()), "null"),
                ":OSNR": (_osnr, NOT_A_NUMBER),
                ":OSNR:LOWer": (_least_osnr, NOT_A_NUMBER),
                ":COUNt": (lambda reading: str(reading.number), NOT_A_NUMBER),
                ":ALARm": (lambda reading: quoted("; ".join(reading.alarms.values())), '"no reading"'),
                **{f":{name}": (partial(_value, key), NOT_A_NUMBER) for name, key in _NUMBERS.items()},
                **{f":{name}": (partial(_value, key), "NONE") for name, key in _WORDS.items()},
            }
            for name, (show, missing) in values.items():
                add(f"{verb}{name}?", partial(self._query, source, show, missing))

    def converse(self, client: socket.socket) -> None:
        for message in messages(client):
            if re.search(r" HTTP/\d\.\d$", message):  # any web page can make a browser write to this port
                return
            replies = []
            try:
                for header, argument in split_message(message):
                    replies.append(self._commands.run(header, argument)[1])
            except ScpiError as error:
                self._errors.append(error)
            else:
                if text := ";".join(str(each) for each in replies if each is not None):
                    client.sendall(text.encode() + b"\n")

    def _query(
        self, source: Callable[[], Reading], show: Callable[[Reading], str], missing: str, _: str
    ) -> str:
        """A value that is not to be had still gets a reply, so that the script does not time out."""
        try:
            return show(source())
        except ScpiError as error:
            self._errors.append(error)
            return missing

    def _latest(self) -> Reading:
        if self._monitor.gap or self._monitor.latest is None:
            raise ScpiError(-230, f"Data corrupt or stale; {self._monitor.gap or 'no reading yet'}")
        return self._monitor.latest

    def _fresh(self) -> Reading:
        try:
            return self._monitor.single().result()
        except (ConstelError, OSError) as error:
            raise ScpiError(-240, f"Hardware error; {error}") from None


def _value(key: str, reading: Reading) -> str:
    if (value := reading.report[key]) is None:
        reason = reading.osa_reason if key == "osa_osnr_db" else reading.report.reason
        raise ScpiError(-231, f"Data questionable; {reason or f'{key} was not measured'}")
    return str(value)


def _osnr(reading: Reading) -> str:
    if reading.report.osnr_basis == "lower_bound":  # as a bare number, it would pass for the OSNR
        raise ScpiError(-231, "Data questionable; only a lower bound is known: ask for OSNR:LOWer?")
    return _value("osnr_db", reading)


def _least_osnr(reading: Reading) -> str:
    return _value("osnr_db" if reading.report.osnr_basis == "lower_bound" else "osnr_low_db", reading)
