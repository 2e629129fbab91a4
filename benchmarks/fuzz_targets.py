"""What `benchmarks.fuzz` damages. A target passes a small, whole input through ``spoil``, and then uses it.

Nothing here opens a connection: drivers talk to their emulators in memory, and bench files are only checked.
"""

import io
import json
import re
import socket
import sqlite3
import struct
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from unittest import mock

import h5py
import numpy as np
from PIL import Image
from pyvisa import VisaIOError
from pyvisa.constants import StatusCode
from scipy.io import savemat

import analyzer
from analyzer.counting import load_reference
from analyzer.errors import InputError
from analyzer.files import open_record
from analyzer.files.describe import describe
from analyzer.files.sigmf_io import write_sigmf
from analyzer.instruments import InstrumentSetup
from analyzer.measure.calibration import Calibration, Conditions, Observation
from analyzer.measure.custom import read_points
from analyzer.measure.osa import sweep_osnr
from analyzer.monitor.bench_file import BenchFile, read_options
from analyzer.monitor.calibrating import table_points
from analyzer.monitor.limits import Limits
from analyzer.monitor.readings import Reading, now
from analyzer.monitor.recorder import DATABASE, Recorder
from analyzer.pictures.reading import analyze_picture
from analyzer.profile import ReceiverProfile
from analyzer.replay import Replay
from benchmarks import scope_files
from benchmarks.tagged import noise
from drivers import visa
from drivers.attenuator import KeysightAttenuator
from drivers.infiniium import Infiniium
from drivers.scope import ScopeOptions
from drivers.tektronix import Tektronix5And6, Tektronix70000
from drivers.yokogawa import Aq6370, OsaOptions
from sim_backend.bench import Bench
from sim_backend.emulators import attenuator, wires, yokogawa
from sim_backend.emulators.device import Device
from sim_backend.emulators.rack import SCOPES
from sim_backend.link import Link

Spoil = Callable[[bytes], bytes]
Target = Callable[[Spoil], object]

_CODES = np.random.default_rng(0).integers(-100, 100, (2, 24), np.int16)
_FIELD = (_CODES[0] + 1j * _CODES[1]) / 100
_CAPTURE = analyzer.Capture(_FIELD, 80e9, metadata={"instrument": "A,B,C"})
_REPORT = analyzer.Report(
    None, format="QPSK", polarizations=1, symbol_rate_hz=32e9, additive_snr_db=15.0, osa_osnr_db=20.0
)
_ROWS = "".join(f"{at * 12.5e-12:.4e},{i / 100},{q / 100}\n" for at, (i, q) in enumerate(_CODES.T))
_OSA = '70CSV\n// AQ6370 OPTICAL SPECTRUM ANALYZER //\n"LSCL",10.0\n"RESLN",0.100\n"WLFREQ",0\n"SMPL",80\n'
_SWEEP = [f"{1548 + at / 20:.3f},{-10 if 37 < at < 43 else -40:.2f}" for at in range(80)]
_SIDE = ["Record Length,24,Points", "Sample Interval,1.25e-11,s", "Source,CH1,", *[",,"] * 21]
_TEXTS = {
    "plain.csv": "Time,I,Q\n" + _ROWS,
    "semicolons.csv": _ROWS.replace(",", ";").replace(".", ","),
    "complex.txt": "".join(f"{each}\n" for each in _FIELD),
    "tektronix.csv": "Model,MSO64\nWaveform Type,ANALOG\nSample Interval,1.25e-11\nRecord Length,24\n"
    "Zero Index,3\nFastFrame Count,1\n\nTIME,CH1,CH2\n" + _ROWS,
    "beside.csv": "".join(
        f"{side},{row.rpartition(',')[0]}\n" for side, row in zip(_SIDE, _ROWS.split(), strict=True)
    ),
    "infiniivision.csv": "x-axis,1,2\nsecond,Volt,Volt\n-1.25e-11,,\n" + _ROWS,
    "osa.csv": _OSA + '"[TRACE DATA]"\n' + "".join(f"{row}\n" for row in _SWEEP),
    "osa-all.csv": _OSA
    + '"[TRACE DATA]"\nTR A(WL),TR A(LEVEL),TR B(WL),TR B(LEVEL)\n'
    + "".join(f"{row},{row}\n" for row in _SWEEP),
}
_BENCH = """version = 1
calibration = "bench.json"
[scope]
address = "sim"
timeout_s = 2.5
sample_rate_hz = "80G"
record_length = 1000
[receiver]
channels = ["CH1", "CH2"]
polarity = [1, -1]
gain_db = [0.0, 0.5]
skew_ps = [0.0, 3.0]
quadrature_deg = [2.0]
[osa]
address = "sim"
span_nm = 4
sensitivity = "MID"
[limits]
format = "16QAM"
osnr_db = { min = 18, max = 40 }
symbol_rate_hz = { min = "31G" }
"""


def targets(folder: Path, files: Sequence[Path] = ()) -> dict[str, Target]:
    found = {path.name: _file(path, _open) for path in _waveforms(folder)}
    for number, path in enumerate(files):
        (copy := folder / f"{number}-own{path.suffix}").write_bytes(path.read_bytes())
        found[str(path)] = _file(copy, _open)
    found["within.npz"] = _within_npz(folder / "within.npz")
    found["within.mat"] = _within_mat(folder / "within.mat", (folder / "structure.mat").read_bytes())
    return found | _settings(folder) | _recordings(folder / "recording") | _instruments()


def _file(path: Path, use: Callable[[Path], object], text: str | None = None) -> Target:
    whole = path.read_bytes() if text is None else text.encode()

    def target(spoil: Spoil) -> None:
        path.write_bytes(spoil(whole))
        try:
            use(path)
        finally:
            path.write_bytes(whole)  # other targets may need it

    return target


def _open(path: Path) -> None:
    with suppress(InputError):  # an OSA's trace, for one
        next(open_record(path).captures())
    json.dumps(describe(path), allow_nan=False)


def _waveforms(folder: Path) -> list[Path]:
    for name, text in _TEXTS.items():
        (folder / name).write_text(text)
    scope_files.write_wfm(folder / "frames.wfm", _CODES)
    scope_files.write_isf(folder / "curve.isf", _CODES[:1])
    scope_files.write_trc(folder / "sequence.trc", _CODES)
    scope_files.write_bin(folder / "segments.bin", {"Channel 1": _CODES, "Channel 2": _CODES})
    scope_files.write_h5(folder / "infiniium.h5", {"Channel 1": _CODES})
    np.save(folder / "array.npy", _CODES)
    np.savez_compressed(folder / "arrays.npz", samples=_FIELD, sample_rate_hz=80e9)
    savemat(folder / "version4.mat", {"rx": _FIELD, "fs": 80e9, "note": "text"}, format="4")
    savemat(folder / "version7.mat", {"rx": _FIELD, "fs": 80e9}, do_compression=True)
    notes = np.array(["text", 1.0], object)
    savemat(folder / "structure.mat", {"shot": {"I": _CODES[0], "Q": _CODES[1], "fs": 80e9, "notes": notes}})
    with h5py.File(folder / "version73.mat", "w", userblock_size=512) as file:
        for name, values in (("rx", _CODES / 100), ("fs", [[80e9]])):
            file.create_dataset(name, data=values, compression="gzip").attrs["MATLAB_class"] = np.bytes_(
                "double"
            )
    with (folder / "version73.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    with h5py.File(folder / "script.h5", "w") as file:
        file.create_dataset("shot/samples", data=_FIELD).attrs.update(fs=80e9, note="text", xunit="s")
    write_sigmf(_CAPTURE, folder / "ours")
    _CODES.tofile(folder / "theirs.sigmf-data")
    fields = {
        "core:datatype": "ci16_le",
        "core:sample_rate": 8e10,
        "core:num_channels": 1,
        "core:version": "1.2.0",
    }
    segments = [{"core:sample_start": 0, "core:header_bytes": 0}, {"core:sample_start": 12}]
    (folder / "theirs.sigmf-meta").write_text(
        json.dumps({"global": fields, "captures": segments, "annotations": []})
    )
    return sorted(folder.iterdir())


def _within_npz(path: Path) -> Target:
    """Damage that the archive's checksum does not show, as from a faulty writer."""
    np.save(member := io.BytesIO(), _FIELD)

    def target(spoil: Spoil) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("samples.npy", spoil(member.getvalue()))
        _open(path)

    return target


def _within_mat(path: Path, whole: bytes) -> Target:
    def target(spoil: Spoil) -> None:
        packed = zlib.compress(spoil(whole[128:]))
        path.write_bytes(whole[:128] + struct.pack("<2I", 15, len(packed)) + packed)
        _open(path)

    return target


def _settings(folder: Path) -> dict[str, Target]:
    symbols = "i,q\n" + "".join(f"{i},{q}\n" for i, q in np.sign(_CODES.T + 0.5))
    mapping = "bits,i,q\n00,1,1\n01,-1,1\n11,-1,-1\n10,1,-1\n"
    table = "file,osnr_db\narrays.npz,18.5\narray.npy,22 dB\n"
    observations = [Observation(15.0, 10.0, 0.02), Observation(25.0, 18.0, 0.02)]
    conditions = Conditions("QPSK", 1, 32e9, 80e9, 100.0, "A,B,C")
    Calibration(conditions, 2.6, 0.01, [[1e-4, 0.0], [0.0, 1e-8]], 0.02, observations, "2026-01-01").save(
        calibration := folder / "calibration.json"
    )
    for suffix in ("png", "jpg"):
        Image.fromarray(np.eye(48, dtype=np.uint8) * 255).save(folder / f"picture.{suffix}")
    return {
        "reference": _file(folder / "sent.csv", load_reference, symbols),
        "constellation": _file(folder / "points.csv", read_points, symbols),
        "bit mapping": _file(folder / "bits.csv", partial(load_reference, "prbs7"), mapping),
        "calibration table": _file(folder / "table.csv", table_points, table),
        "calibration": _file(calibration, lambda path: Calibration.load(path).apply(_REPORT, _CAPTURE)),
        "bench file": _file(folder / "bench.toml", _check_bench, _BENCH),
        "picture.png": _file(folder / "picture.png", analyze_picture),
        "picture.jpg": _file(folder / "picture.jpg", analyze_picture),
    }


def _check_bench(path: Path) -> None:
    bench = BenchFile.load(path)
    Limits.from_table(bench.limits).alarms(_REPORT)
    for role, kind in (("scope", ScopeOptions), ("osa", OsaOptions)):
        if setup := bench.setup(role):
            read_options(kind, setup.options, role)
    ReceiverProfile.load(path).apply(analyzer.Capture(np.tile(_FIELD, 8)), 80e9)


def _recordings(folder: Path) -> dict[str, Target]:
    with Recorder(folder, bench={"options": {"format": "QPSK", "symbol_rate_hz": 32e9}}) as recorder:
        recorder.add_reading(Reading(1, now(), _REPORT, osa_age_s=0.5), _CAPTURE)

    def replay(_: object) -> None:
        Replay(folder).acquire()

    def within(table: str, column: str) -> Target:
        def target(spoil: Spoil) -> None:
            def change(path: Path) -> None:
                with closing(sqlite3.connect(path)) as database, database:
                    database.execute("PRAGMA synchronous = OFF")
                    (text,) = database.execute(f"SELECT {column} FROM {table}").fetchone()
                    database.execute(
                        f"UPDATE {table} SET {column} = ?", [spoil(text.encode()).decode("latin-1")]
                    )
                replay(path)

            _file(folder / DATABASE, change)(bytes)

        return target

    return {
        "recording": _file(folder / DATABASE, replay),
        "recording's run": within("runs", "bench"),
        "recording's reading": within("readings", "json"),
    }


class _Wire:
    """Stands in for PyVISA's manager and resource, so that silence is a time-out at once."""

    visalib = session = None

    def __init__(self, device: Device, spoil: Callable[[str, bytes], bytes]) -> None:
        self._device, self._spoil = device, spoil

    def open_resource(self, *_: object, **__: object) -> _Wire:
        self._greet, self._unread = self._device.greeter(), b""
        return self

    def write_raw(self, data: bytes) -> None:
        message = data.decode().removesuffix("\n")
        if (greeting := self._greet(message)) is not None:
            self._unread += self._spoil(message, greeting.encode()) + b"\n"
        elif answer := self._device.answer(message):
            self._unread += self._spoil(message, answer.data[:-1]) + b"\n"

    def read_bytes(self, count: int, break_on_termchar: bool = False) -> bytes:
        if break_on_termchar:
            count = self._unread.find(b"\n") + 1
        if not 0 < count <= len(self._unread):
            raise VisaIOError(StatusCode.error_timeout)
        data, self._unread = self._unread[:count], self._unread[count:]
        return data


def _instruments() -> dict[str, Target]:
    drivers = [Tektronix70000, Tektronix5And6, Infiniium, Aq6370, KeysightAttenuator]
    quick_scope = {"trigger_timeout_s": 0.02, "sample_rate_hz": 80e9, "record_length": 1000}
    quick_osa = {"sweep_timeout_s": 0.02, "span_nm": 4, "analysis": "instrument"}
    kinds = {
        name: (kind, "scope", quick_scope, lambda scope: scope.acquire()) for name, kind in SCOPES.items()
    }
    kinds["aq6370"] = yokogawa.Aq6370, "osa", quick_osa, lambda osa: sweep_osnr(osa.sweep())
    kinds["n7761a"] = (
        attenuator.Attenuator,
        "attenuator",
        {"settle_s": 1e-6},
        lambda each: each.set_attenuation_db(3),
    )

    def pair(kind: type[Device], role: str, options: dict, use: Callable) -> tuple[Target, Target]:
        device = kind(Bench(Link(symbol_count=512), source=noise))
        device.sweep_s = 0

        def restart() -> None:
            device.bench = Bench(Link(symbol_count=512), source=noise)
            device.faults.__init__()
            device.power_on()

        def session(spoil: Callable[[str, bytes], bytes]) -> None:
            restart()
            with (
                mock.patch("pyvisa.ResourceManager", lambda _: _Wire(device, spoil)),
                mock.patch("drivers.visa.plugins", lambda: (drivers, "")),
                mock.patch("drivers.scope._ARMING_S", 0),
                visa.open_instrument(
                    role, InstrumentSetup("TCPIP::127.0.0.1::0::SOCKET", options)
                ) as instrument,
            ):
                use(instrument)

        asked: list[str] = []
        session(lambda message, reply: asked.append(message) or reply)
        own = 'EMULator:LINK "format=QPSK,osnr_db=15,symbol_rate_hz=28G,adc_bits=8";:EMULator:FAULt CUT'
        script = [
            own,
            *(f":{key} {device.show(value)}" for key, value in device.settings.items()),
            *device.received,
        ]

        def replies(spoil: Spoil) -> None:
            """The replies to one query are damaged: on one channel, or alike on all."""
            victim = asked[(choice := zlib.crc32(spoil(bytes(range(256)) * 4))) % len(asked)]
            pattern = re.sub(r"\d+", r"\\d+", re.escape(victim)) if choice >> 16 & 1 else re.escape(victim)
            session(lambda message, reply: spoil(reply) if re.fullmatch(pattern, message) else reply)

        def commands(spoil: Spoil) -> None:
            restart()
            for message in spoil("\n".join(script).encode()).decode("latin-1").split("\n")[: 2 * len(script)]:
                device.execute(message)

        return replies, commands

    found: dict[str, Target] = {"VXI-11": _vxi11}
    for name, each in kinds.items():
        found[f"{name} replies"], found[f"{name} commands"] = pair(*each)
    return found


def _vxi11(spoil: Spoil) -> None:
    calls = [(10, b""), (11, struct.pack(">5I", 1, 0, 0, 8, 6) + b"*IDN?\n\0\0")]
    calls += [(12, struct.pack(">6I", 1, 999, 0, 0, 128, 10)), (13, b""), (15, b""), (23, b"")]
    records = [struct.pack(">10I", 1, 0, 2, 395183, 1, number, 0, 0, 0, 0) + body for number, body in calls]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(
            spoil(b"".join(struct.pack(">I", 1 << 31 | len(each)) + each for each in records))[:4096]
        )
        ours.shutdown(socket.SHUT_WR)
        wires.serve_vxi11(attenuator.Attenuator(Bench(Link())), theirs)
