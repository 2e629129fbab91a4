"""Files that the user asks for."""

import io
import json
import tempfile
import threading
from collections import deque
from typing import IO, Any

import numpy as np
from PIL import Image

from analyzer.capture import Capture
from analyzer.files.numpy_io import FORMAT_VERSION
from analyzer.monitor.readings import Reading
from analyzer.saving import BOM, csv_line, encoded, replacing

COLUMNS = ("time", "number", "source", "status", "reason", "format", "format_confidence", "polarizations",
           "symbol_rate_hz", "frequency_offset_hz", "cd_ps_nm", "snr_db", "evm_percent", "osnr_db", "osnr_basis",
           "osnr_low_db", "osnr_high_db", "osa_osnr_db", "ber", "ber_basis", "q_db", "gmi_bits", "warnings",
           "alarms")  # fmt: skip
_PART_ROWS, _PARTS = 100_000, 11


def save_capture(capture: Capture, path: str) -> None:
    known = {"sample_rate_hz": capture.sample_rate_hz, "instrument": capture.metadata.get("instrument")}
    if "receiver" in capture.metadata:  # or else a profile would be taken out of it twice
        known["receiver_json"] = json.dumps(capture.metadata["receiver"])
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
        row = encoded(csv_line(values[name] for name in COLUMNS))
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
            file.write(encoded(BOM + csv_line(COLUMNS)))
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
