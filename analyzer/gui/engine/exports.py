"""Files that the user asks for. One that is there already is replaced only by a whole new one."""

import csv
import io
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from analyzer.batch.results import csv_cell
from analyzer.capture import Capture
from analyzer.errors import InputError
from analyzer.files.numpy_io import FORMAT_VERSION
from analyzer.monitor.readings import Reading

COLUMNS = ("time", "number", "source", "status", "reason", "format", "format_confidence", "polarizations",
           "symbol_rate_hz", "frequency_offset_hz", "cd_ps_nm", "snr_db", "evm_percent", "osnr_db", "osnr_basis",
           "osnr_low_db", "osnr_high_db", "osa_osnr_db", "ber", "ber_basis", "q_db", "gmi_bits", "warnings",
           "alarms")  # fmt: skip
_PART_ROWS, _PARTS = 100_000, 11


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    target = Path(path)
    partial = target.with_name(f".{target.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def save_capture(capture: Capture, path: str) -> None:
    known = {"sample_rate_hz": capture.sample_rate_hz, "instrument": capture.metadata.get("instrument")}
    with replacing(path) as file:
        extras: dict[str, Any] = {name: value for name, value in known.items() if value is not None}
        np.savez(file, samples=capture.samples, format_version=FORMAT_VERSION, **extras)


def save_picture(rgbx: bytes, size_px: tuple[int, int], path: str) -> None:
    with replacing(path) as file:
        Image.frombytes("RGBX", size_px, rgbx).convert("RGB").save(file, "PNG")


class ReadingLog:
    """The last million readings or more, as CSV rows in temporary files, which keeps memory flat."""

    def __init__(self) -> None:
        self._parts: deque[IO[bytes]] = deque()
        self._lock = threading.Lock()
        self._held = self._missing = self._rows_in_part = 0

    def add(self, reading: Reading) -> None:
        values = reading.to_dict()
        values |= {"warnings": "; ".join(values["warnings"]), "alarms": "; ".join(reading.alarms.values())}
        row = _row([csv_cell(values[name]) for name in COLUMNS])
        with self._lock:
            try:
                self._part().write(row)
            except OSError:  # a full disk must not end the readings; `save` owns up to it
                self._missing += 1
                return
            self._held += 1
            self._rows_in_part += 1

    def _part(self) -> IO[bytes]:
        if not self._parts or self._rows_in_part == _PART_ROWS:
            self._parts.append(tempfile.TemporaryFile())  # noqa: SIM115
            self._rows_in_part = 0
            if len(self._parts) > _PARTS:
                self._parts.popleft().close()
                self._held, self._missing = self._held - _PART_ROWS, self._missing + _PART_ROWS
        return self._parts[-1]

    def save(self, path: str) -> str:
        """Write them all, and say how many that is."""
        with self._lock, replacing(path) as file:
            file.write("\ufeff".encode() + _row(list(COLUMNS)))  # the mark tells Excel that it is UTF-8
            for part in self._parts:
                part.seek(0)
                try:
                    file.writelines(part)
                finally:
                    part.seek(0, io.SEEK_END)
            missing = (
                f"; {self._missing:,} more could not be held: record to keep all" if self._missing else ""
            )
            return f"Saved {self._held:,} readings in {path}{missing}"


def _row(cells: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().encode("utf-8", "backslashreplace")
