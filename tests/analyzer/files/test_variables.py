"""Captures in .npz, .npy, .mat, .h5 and SigMF, and the choice among their variables."""

import json
import pickle
import struct
import tracemalloc
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from scipy.io import savemat
from sigmf import SigMFFile

import analyzer
from analyzer import InputError
from analyzer.files import channel, hdf5, matlab_5, numpy_io, open_record
from analyzer.files.sigmf_io import read_sigmf, write_sigmf

RAILS = np.random.default_rng(0).normal(size=(4, 1000)).astype(np.float32)
FIELD = RAILS[0::2] + 1j * RAILS[1::2]
XI, XQ, YI, YQ = RAILS


def save(path, variables):
    if path.suffix == ".mat":
        savemat(path, variables)
    elif path.suffix == ".npz":
        np.savez(path, **variables)
    else:
        with h5py.File(path, "w") as file:
            file.update(variables)
    return path


@pytest.mark.parametrize("suffix", ["npz", "mat", "h5"])
@pytest.mark.parametrize(
    "variables",
    [
        {"samples": FIELD, "sample_rate_hz": 80e9, "sent_symbols": FIELD[::-1]},
        {"samples": RAILS.T, "sample_rate_hz": 80e9},
        {"rx": np.asfortranarray(RAILS), "Fs": 80e9, "taps": np.ones(31)},
        {"CH4": YQ, "CH2": XQ, "CH1": XI, "CH3": YI, "dt": 12.5e-12},
        {"yq": YQ, "xq": XQ, "yi": YI, "xi": XI, "t": np.arange(1000) / 80e9},
        {"Y": FIELD[1], "X": FIELD[0], "SampleRate": 80e9},
        {"scope": np.c_[np.arange(1000) / 80e9, RAILS.T]},
    ],
)
def test_captures_as_labs_keep_them(tmp_path, suffix, variables):
    capture = analyzer.read(path := save(tmp_path / f"shot.{suffix}", variables))
    np.testing.assert_array_equal(capture.samples, FIELD)
    assert (capture.sample_rate_hz, capture.source) == (pytest.approx(80e9, rel=1e-12), str(path))


def test_an_89600_recording_a_structure_and_version_4(tmp_path):
    savemat(tmp_path / "vsa.mat", {"Y": FIELD[0], "XDelta": 1e-10, "XDomain": np.int16(2), "XUnit": "Sec"})
    savemat(tmp_path / "struct.mat", {"shot": {"I": XI, "Q": XQ, "fs": 1e10}}, do_compression=True)
    savemat(tmp_path / "old.mat", {"rx": FIELD[0], "fs": 1e10}, format="4")
    for name in ("vsa.mat", "struct.mat", "old.mat"):
        capture = analyzer.read(tmp_path / name)
        np.testing.assert_array_equal(capture.samples, FIELD[:1])
        assert capture.sample_rate_hz == 1e10


def test_a_cell_is_picked_by_its_number(tmp_path):
    cells = np.empty(2, object)
    cells[:] = FIELD[0], FIELD[1, :900]
    savemat(tmp_path / "a.mat", {"shots": cells})
    np.testing.assert_array_equal(analyzer.read(tmp_path / "a.mat", "shots.2").samples, FIELD[1:, :900])


def test_several_variables_are_listed_and_one_is_picked(tmp_path):
    path = save(tmp_path / "a.mat", {"Srx": FIELD.T, "Stx": FIELD[0], "a": XI, "b": XQ})
    with pytest.raises(InputError, match=r"Srx \(1000 complex\), Stx.*--variable"):
        analyzer.read(path)
    for variable, wanted in (
        ("srx", FIELD),
        ("Srx:2", FIELD[1:]),
        ("Stx:1", FIELD[:1]),
        ("b, a", [XQ + 1j * XI]),
    ):
        np.testing.assert_array_equal(analyzer.read(path, variable).samples, wanted)
    for variable, cause in (
        ("Srx:0", "count from 1"),
        ("x", "choose from Srx:1"),
        ("a,a", "twice"),
        ("a,Stx", "shape"),
    ):
        with pytest.raises(InputError, match=cause):
            analyzer.read(path, variable)


@pytest.mark.parametrize(
    "stated", [{"fs": 80}, {"fs": 80e9, "dt": 1e-11}, {"t": np.arange(1000) / 80}, {"fs": 0}, {"fs": 80_000}]
)
def test_a_doubtful_rate_is_not_used(tmp_path, stated):
    record = open_record(save(tmp_path / "a.mat", {"rx": FIELD, **stated}))
    assert record.sample_rate_hz is None
    assert next(iter(stated)) in record.contents.rate_doubt


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"samples": np.where(RAILS > 3, np.nan, RAILS)}, "NaN"),
        ({"samples": np.zeros(0)}, "empty"),
        ({"samples": np.zeros((2, 0), complex)}, "empty"),
        ({"samples": RAILS[:3]}, "wrong shape"),
        ({"samples": np.ones((2, 3, 900))}, "wrong shape"),
        ({"samples": np.ones((100, 900))}, "wrong shape"),
        ({"sample_rate_hz": 8e10}, "no array"),
        ({"CH1": XI, "CH2": XQ[:400]}, "unequal length"),
        ({"CH1": XI, "CH2": XQ, "CH4": YQ}, "3 channels"),
        ({"CH1": XI, "CH2": XQ, "rx": FIELD}, "several variables"),
        ({"freq": np.arange(1000) * 1e7, "level": XI}, "spectrum"),
        ({"samples": FIELD, "format_version": 2}, "later constel"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, variables, cause):
    with pytest.raises(InputError, match=cause):
        analyzer.read(save(tmp_path / "a.npz", variables))


def test_files_that_are_not_what_they_are_called(tmp_path):
    for suffix in ("npz", "npy", "mat", "h5", "wfm", "isf", "bin", "trc", "csv", "sigmf-meta", "docx"):
        for contents in (b"", np.random.default_rng(1).bytes(3000)):
            (path := tmp_path / f"a.{suffix}").write_bytes(contents)
            with pytest.raises(InputError, match=f"a.{suffix}: "):
                analyzer.read(path)
    with pytest.raises(InputError, match="no such file"):
        analyzer.read(tmp_path / "absent.npz")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "b.npz", samples=trap, other=FIELD)
    (tmp_path / "c.npy").write_bytes(pickle.dumps(trap))
    for name in ("a.npy", "b.npz", "c.npy"):
        with pytest.raises(InputError, match=r"pickled|not a NumPy"):
            analyzer.read(tmp_path / name)
    np.savez(tmp_path / "d.npz", samples=FIELD, notes=trap)
    assert analyzer.read(tmp_path / "d.npz").samples.shape == (2, 1000)
    assert not (tmp_path / "sprung").exists()


def test_claims_beyond_the_file_or_the_limit(tmp_path, monkeypatch):
    with (path := tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (4, 10**12)}
        )
    with pytest.raises(InputError, match="header claims"):
        analyzer.read(path)
    for shape, cause in (((10**6,), "claims more data"), ((10**12,), "over the limit of 32 GiB")):
        with h5py.File(path := tmp_path / "a.h5", "w") as file:
            file.create_dataset("samples", shape, "f4", chunks=(1000,))[:1000] = XI
        with pytest.raises(InputError, match=cause):
            analyzer.read(path)
    np.savez_compressed(path := tmp_path / "a.npz", samples=np.zeros(10**6))
    monkeypatch.setattr(channel, "MAX_FILE_BYTES", 10**6)
    with pytest.raises(InputError, match="over the limit"):
        analyzer.read(path)


@pytest.mark.parametrize("suffix", ["npy", "npz", "h5"])
def test_blocks_cover_a_long_record_without_holding_it(tmp_path, monkeypatch, suffix):
    for module in (numpy_io, hdf5):
        monkeypatch.setattr(module, "IN_MEMORY_BYTES", 1000)
    rails = np.tile(RAILS, 1001)
    path = tmp_path / f"long.{suffix}"
    np.save(path, rails) if suffix == "npy" else save(path, {"samples": rails.T})
    tracemalloc.start()
    done = 0
    for capture in open_record(path).captures(30_000):
        length = capture.samples.shape[1]
        assert capture.metadata["first_sample"] == done and 30_000 <= length < 31_000
        assert np.array_equal(capture.samples.imag, rails[1::2, done : done + length])
        done += length
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert done == rails.shape[1]
    assert peak_bytes < rails.nbytes / 3


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("variables", [{"rx": RAILS.T}, {"a_long_name": FIELD}, {"shot": {"rx": RAILS}}])
def test_large_matlab_variables_stay_on_disk(tmp_path, monkeypatch, variables, compressed):
    monkeypatch.setattr(matlab_5, "IN_MEMORY_BYTES", 1000)
    savemat(path := tmp_path / "a.mat", {"fs": 8e10, "note": "text", **variables}, do_compression=compressed)
    capture = analyzer.read(path)
    np.testing.assert_array_equal(capture.samples, FIELD)
    assert capture.sample_rate_hz == 8e10
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        analyzer.read(path)


@pytest.mark.parametrize("in_memory_bytes", [1000, 10**6])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_matlab_7_3(tmp_path, monkeypatch, in_memory_bytes, compression):
    monkeypatch.setattr(hdf5, "IN_MEMORY_BYTES", in_memory_bytes)
    pairs = FIELD[0].astype(complex).view([("real", "f8"), ("imag", "f8")])
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, values in (("rails", RAILS), ("pairs", np.tile(pairs, (2, 1))), ("fs", [[8e10]])):
            file.create_dataset(name, data=values, compression=compression).attrs["MATLAB_class"] = np.bytes_(
                "double"
            )
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    np.testing.assert_array_equal(analyzer.read(path, "rails").samples, FIELD)
    np.testing.assert_array_equal(analyzer.read(path, "pairs:2").samples, FIELD[:1])


def test_matlab_s_own_files_read_alike_both_ways(shared_data, monkeypatch):
    paths = [
        shared_data / f"measured/{name}.mat" for name in ("subcarrier_qpsk", "unequalized_16qam", "rf_8psk")
    ]
    loaded = [analyzer.read(path).samples for path in paths]
    monkeypatch.setattr(matlab_5, "IN_MEMORY_BYTES", 1000)
    for path, samples in zip(paths, loaded, strict=True):
        np.testing.assert_array_equal(analyzer.read(path).samples, samples)


def test_version_5_reads_as_scipy_reads_it():
    """SciPy's own test files were saved by MATLAB 6.1 to 7.4, in both byte orders."""
    paths = sorted((Path(scipy.io.__file__).parent / "matlab/tests/data").glob("test*_[67].*.mat"))
    if not paths:
        pytest.skip("this SciPy came without its test files")

    def check(ours, theirs):
        if isinstance(ours, dict):
            for name, value in ours.items():
                check(value, theirs[name] if isinstance(theirs, dict) else theirs[name][()])
        elif isinstance(ours, list):
            for pair in zip(ours, theirs, strict=True):
                check(*pair)
        elif ours is not None and np.size(theirs):
            np.testing.assert_array_equal(ours[...] if hasattr(ours, "take") else ours, theirs)
            checked.append(ours)

    checked = []
    for path in paths:
        if order := matlab_5.BYTE_ORDERS.get(path.read_bytes()[124:128]):
            check(matlab_5.read_variables(path, order), scipy.io.loadmat(path, squeeze_me=True))
    assert len(checked) > 100


@pytest.mark.parametrize(("offset", "value"), [(176, 0), (176, 8), (176, 300), (180, 2**31), (160, 2**30)])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_damaged_tag_in_a_mat_file_is_one_message(tmp_path, offset, value, compressed):
    """The offsets are of the samples' type and size, and of the shape. The first three crash SciPy."""
    data = bytearray(save(path := tmp_path / "a.mat", {"rx": FIELD}).read_bytes())
    struct.pack_into("<I", data, offset, value)
    if compressed:
        packed = zlib.compress(data[128:])
        data[128:] = struct.pack("<2I", 15, len(packed)) + packed
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"a\.mat: the file is damaged: a variable"):
        analyzer.read(path)


def test_a_header_s_claim_is_not_set_aside_in_memory(tmp_path):
    (tmp_path / "a.npy").write_bytes(b"\x93NUMPY\x02\x00" + struct.pack("<I", 2**30) + bytes(200))
    (tmp_path / "a.mat").write_bytes(struct.pack("<5i", 0, 2**14, 2**13, 0, 2) + b"a" + bytes(200))
    savemat(tmp_path / "whole.mat", {"rx": FIELD}, format="4")
    analyzer.read(tmp_path / "whole.mat")
    tracemalloc.start()
    for name in ("a.npy", "a.mat"):
        with pytest.raises(InputError, match="damaged"):
            analyzer.read(tmp_path / name)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2**25


def test_notes_in_a_damaged_hdf5_heap_are_not_read(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("samples", data=FIELD).attrs.update(fs=8e10, note="text")
    path.write_bytes(path.read_bytes().replace(b"GCOL", b"gcol"))
    assert analyzer.read(path).sample_rate_hz == 8e10


def test_a_setting_in_a_damaged_hdf5_heap_is_refused(tmp_path):
    """The library never returns from an object of size zero."""
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["samples"], file.attrs["model"] = FIELD, "UXR"
    assert analyzer.read(path).metadata["instrument"] == "UXR"
    data = bytearray(path.read_bytes())
    struct.pack_into("16x", data, data.index(b"GCOL") + 16)
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged, where it keeps its text"):
        analyzer.read(path)


def test_cells_structures_and_text_of_version_7_3(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        cells = [file.create_dataset(f"#refs#/{at}", data=rail[None]).ref for at, rail in enumerate(RAILS)]
        file["shot/rails"] = np.array([cells], h5py.ref_dtype)
        file["shot/fs"] = [[8e10]]
        file.create_dataset("model", data=[[65], [66]], dtype="u2").attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    capture = analyzer.read(path, "shot.rails.3,shot.rails.4")
    np.testing.assert_array_equal(capture.samples, FIELD[1:])
    assert (capture.sample_rate_hz, capture.metadata["instrument"]) == (8e10, "AB")


def test_sigmf_keeps_a_capture_exactly(tmp_path):
    capture = analyzer.Capture(FIELD, 1e11 / 3, "TCPIP::scope", {"instrument": "Ω", "clipped": [0, 3]})
    meta = write_sigmf(capture, tmp_path / "run.1")
    back = read_sigmf(meta)
    assert back.samples.tobytes() == capture.samples.tobytes()
    assert (back.sample_rate_hz, back.source, back.metadata) == (1e11 / 3, "TCPIP::scope", capture.metadata)
    SigMFFile(json.loads(meta.read_text())).validate()
    with pytest.raises(FileExistsError):
        write_sigmf(capture, tmp_path / "run.1")
    data = meta.with_suffix(".sigmf-data")
    data.write_bytes(data.read_bytes()[:-1600])
    with pytest.raises(InputError, match="900 of 1000"):
        analyzer.read(meta)


@pytest.mark.parametrize("suffix", ["sigmf-meta", "sigmf-data", "sigmf"])
@pytest.mark.parametrize("datatype", ["ci16_le", "cf32_le"])
def test_sigmf_that_its_library_wrote(tmp_path, suffix, datatype):
    codes = np.rint(RAILS[:2].T * 1000).astype("<i2")
    (codes if "16" in datatype else codes / np.float32(2**15)).tofile(data := tmp_path / "a.sigmf-data")
    recording = SigMFFile(data_file=data, global_info={"core:datatype": datatype, "core:sample_rate": 5e10})
    recording.add_capture(0)
    recording.tofile(tmp_path / ("a.sigmf" if suffix == "sigmf" else "a.sigmf-meta"))
    capture = analyzer.read(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(capture.samples[0] * 2**15, codes[:, 0] + 1j * codes[:, 1])
    assert capture.sample_rate_hz == 5e10
    if suffix != "sigmf":
        data.write_bytes(data.read_bytes()[:-800])
        with pytest.raises(InputError, match="checksum"):
            analyzer.read(data)
