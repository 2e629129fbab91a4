"""A recording: every reading and event in SQLite, and captures as SigMF within a disk budget."""

import hashlib
import json
import shutil
import sqlite3
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self

from analyzer.capture import Capture
from analyzer.errors import ConstelError
from analyzer.files.sigmf_io import write_sigmf
from analyzer.measure.calibration import Calibration
from analyzer.monitor.readings import Event, Reading, now
from analyzer.settings import FILE_OPTIONS, portable

FORMAT_VERSION = 1
DATABASE = "readings.sqlite"
AROUND_ALARM = 3  # captures before, and after
RESERVE_BYTES = 200_000_000  # captures leave this much of the disk for readings

Keep = Literal["all", "alarms", "none"]

_APPLICATION_ID = int.from_bytes(b"CNST")
_ENDINGS = (".sigmf-meta", ".sigmf-meta.partial", ".sigmf-data")  # without the first, no capture is seen
_COLUMNS = ("time", "number", "status", "format", "symbol_rate_hz", "snr_db", "evm_percent", "osnr_db",
            "osnr_basis", "osnr_low_db", "osnr_high_db", "osa_osnr_db")  # fmt: skip
_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (id INTEGER PRIMARY KEY, time, bench);
CREATE TABLE readings (id INTEGER PRIMARY KEY, run, {", ".join(_COLUMNS)}, alarm, capture, json);
CREATE TABLE events (id INTEGER PRIMARY KEY, run, time, kind, message);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class RecordingError(ConstelError):
    """A reading cannot be kept."""


class Recorder:
    """Adds a run to the recording in ``folder``. Each reading is committed before `add_reading` returns.

    Over the budget, this run's oldest captures go, those around alarms last. Readings, and what earlier
    runs left, count towards the budget but are never deleted. ``bench`` describes the run, and
    ``options`` are the keywords of its `analyzer.Analyzer`, which a replay takes up.
    """

    def __init__(
        self,
        folder: Path | str,
        keep: Keep = "all",
        budget_bytes: float = 2e9,
        bench: Mapping[str, Any] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.folder, self._keep, self._budget_bytes = Path(folder), keep, budget_bytes
        self._recent: deque[tuple[int, Capture | None]] = deque(maxlen=AROUND_ALARM)
        self._ordinary: dict[int, int] = {}  # sizes by id, oldest first
        self._near_alarm: dict[int, int] = {}
        self._alarms: set[str] = set()
        self._left_after_alarm = 0
        self._trouble: str | None = None
        self._has_deleted = False
        with self._recording():
            (self.folder / "captures").mkdir(parents=True, exist_ok=True)
            self._capture_bytes = sum(each.stat().st_size for each in (self.folder / "captures").iterdir())
            self._database = sqlite3.connect(
                self.folder / DATABASE, isolation_level=None, check_same_thread=False
            )
        try:
            with self._recording():
                self._set_up()
                if options is not None:
                    bench = {**(bench or {}), "options": self._lasting(options)}
            self._run = self._insert(
                "runs", time=now().isoformat(timespec="milliseconds"), bench=json.dumps(bench)
            )
        except BaseException:
            self._database.close()
            raise

    def _set_up(self) -> None:
        if not self._ask("SELECT count(*) FROM sqlite_master"):
            self._database.executescript(_SCHEMA)
        if (self._ask("PRAGMA application_id"), self._ask("PRAGMA user_version")) != (
            _APPLICATION_ID,
            FORMAT_VERSION,
        ):
            raise RecordingError(
                f"{self.folder} holds no recording of version {FORMAT_VERSION}: use another folder"
            )
        # With a write-ahead log, someone reading the recording never holds up the writer.
        self._ask("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._database.execute("PRAGMA wal_autocheckpoint = 100")  # pages: the log is part of the budget

    def _lasting(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """With a copy of the calibration, whose own file the next calibration replaces. Arrays are left out."""
        options = portable(options)
        if isinstance(calibration := options.get("calibration"), Calibration):
            digest = hashlib.sha256(calibration.to_json().encode()).hexdigest()[:12]
            options["calibration"] = f"calibration-{digest}.json"
            calibration.save(self.folder / options["calibration"])
        return {
            name: each for name, each in options.items() if name not in FILE_OPTIONS or isinstance(each, str)
        }

    def _ask(self, query: str) -> Any:
        return self._database.execute(query).fetchone()[0]

    @contextmanager
    def _recording(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise RecordingError(f"cannot record in {self.folder}: {cause}") from None

    def _insert(self, table: str, **values: Any) -> int:
        statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        with self._recording():
            return self._database.execute(statement, list(values.values())).lastrowid or 0

    def add_event(self, event: Event) -> None:
        time = event.time.isoformat(timespec="milliseconds")
        message = event.message.encode(errors="backslashreplace").decode()  # a file's name may not be Unicode
        self._insert("events", run=self._run, time=time, kind=event.kind, message=message)

    def add_reading(self, reading: Reading, capture: Capture) -> Event | None:
        """Keep a reading, and its capture if that is due. An event says that not all are kept."""
        values = reading.to_dict()
        columns = {name: values[name] for name in _COLUMNS}
        row = self._insert(
            "readings", run=self._run, **columns, alarm=bool(reading.alarms), json=json.dumps(values)
        )
        if self._keep == "none":
            return None
        before, had_deleted = self._trouble, self._has_deleted
        # The moments when an alarm comes or goes matter; a night with no signal must not push them out.
        if set(reading.alarms) != self._alarms:
            self._alarms, self._left_after_alarm = set(reading.alarms), AROUND_ALARM + 1
            while self._recent:
                earlier_row, earlier = self._recent.popleft()
                if earlier is not None:
                    self._store(earlier_row, earlier, self._near_alarm)
                elif earlier_row in self._ordinary:
                    self._near_alarm[earlier_row] = self._ordinary.pop(earlier_row)
        if self._left_after_alarm:
            self._left_after_alarm -= 1
            self._store(row, capture, self._near_alarm)
        elif self._keep == "all":
            self._store(row, capture, self._ordinary)
            self._recent.append((row, None))
        else:
            self._recent.append((row, capture))
        if self._has_deleted and not had_deleted:
            return Event("recording", "the budget or the disk is full: this run's oldest captures make way")
        return (
            None
            if self._trouble == before
            else Event("recording", self._trouble or "captures are kept again")
        )

    def _store(self, row: int, capture: Capture, sizes: dict[int, int]) -> None:
        try:
            if not self._make_room(capture.samples.nbytes + 4096, sizes is self._near_alarm):
                self._trouble = "the budget or the disk is full: readings are kept, but not all captures"
                return
            meta = write_sigmf(capture, self.folder / _name(row))
            sizes[row] = capture.samples.nbytes + meta.stat().st_size
        except OSError as error:
            if not isinstance(error, FileExistsError):
                with suppress(OSError):
                    self._unlink(row)
            self._trouble = f"captures are not being kept ({error.strerror}); readings are"
            return
        self._capture_bytes += sizes[row]
        if sizes is self._ordinary or self._keep == "alarms":  # room made for an alarm is not room for all
            self._trouble = None
        self._link(row, f"{_name(row)}.sigmf-meta")

    def _make_room(self, size_bytes: int, is_near_alarm: bool) -> bool:
        over_budget = self._capture_bytes + self._database_bytes() + size_bytes - self._budget_bytes
        wanted = max(over_budget, RESERVE_BYTES + size_bytes - shutil.disk_usage(self.folder).free)
        victims = []
        for sizes in (self._ordinary, self._near_alarm) if is_near_alarm else (self._ordinary,):
            for row, size in sizes.items():
                if wanted <= 0:
                    break
                victims.append((sizes, row))
                wanted -= size
        # If others have filled the disk, nothing is gained by emptying the recording.
        if wanted > 0:
            return False
        for sizes, row in victims:
            self._link(row, None)
            self._capture_bytes -= sizes.pop(row)
            self._unlink(row)
            self._has_deleted = True
        return True

    def _database_bytes(self) -> int:
        return sum(each.stat().st_size for each in self.folder.glob(f"{DATABASE}*"))

    def _link(self, row: int, name: str | None) -> None:
        with self._recording():
            self._database.execute("UPDATE readings SET capture = ? WHERE id = ?", (name, row))

    def _unlink(self, row: int) -> None:
        for ending in _ENDINGS:
            (self.folder / f"{_name(row)}{ending}").unlink(missing_ok=True)

    def close(self) -> None:
        """Leave one plain file, which opens on a full or read-only disk too."""
        with suppress(sqlite3.Error):
            self._database.execute("PRAGMA busy_timeout = 0")
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _name(row: int) -> str:
    return f"captures/{row:09d}"
