"""Variants of the scopes' binary files that the real samples lack, and other people's readers and writers."""

import struct

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import analyzer
from analyzer.files import open_record
from analyzer.files.describe import describe
from analyzer.files.kinds import open_file
from benchmarks.scope_files import GAIN_V, OFFSET_V, write_bin, write_h5, write_isf, write_trc, write_wfm

CODES = np.random.default_rng(0).integers(0, 90, (12, 600)).astype(np.int16)
VOLTS = CODES * GAIN_V + OFFSET_V
WRITERS = {
    "wfm": write_wfm,
    "trc": write_trc,
    "isf": write_isf,
    "bin": lambda path, codes: write_bin(path, {"Channel 1": codes}),
}


def frames(path):
    return np.array([capture.samples[0] for capture in open_record(path).captures()])


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("dtype", ["<i2", ">i2", "i1", "<f4"])
def test_wfm_versions_and_code_types(tmp_path, version, dtype):
    write_wfm(path := tmp_path / "a.WFM", CODES.astype(dtype), version)
    np.testing.assert_array_equal(frames(path), VOLTS)
    assert analyzer.read(path, frame=11).sample_rate_hz == 80e9


def test_a_summary_frame_is_no_capture(tmp_path):
    write_wfm(path := tmp_path / "a.wfm", CODES, summary=1)
    np.testing.assert_array_equal(frames(path), VOLTS[:-1])
    with pytest.raises(analyzer.InputError, match="no frame 11"):
        analyzer.read(path, frame=11)


@pytest.mark.parametrize(
    ("kind", "dtype", "count"), [("trc", ">i2", 12), ("trc", "i1", 1), ("isf", "<u2", 1)]
)
def test_byte_orders_and_widths(tmp_path, kind, dtype, count):
    WRITERS[kind](path := tmp_path / f"a.{kind}", CODES[:count].astype(dtype))
    np.testing.assert_array_equal(frames(path), VOLTS[:count])


@pytest.mark.parametrize(("suffix", "write"), [("bin", write_bin), ("h5", write_h5)])
def test_keysight_segments_are_frames_in_order(tmp_path, suffix, write):
    write(path := tmp_path / f"a.{suffix}", {"Channel 3": CODES[::-1], "Channel 1": CODES})
    np.testing.assert_array_equal(frames(path), VOLTS + 1j * VOLTS[::-1])


def test_headers_that_claim_too_much(tmp_path):
    for kind, offset in (("wfm", 72), ("trc", 11 + 116), ("bin", 12 + 12), ("bin", 8)):
        WRITERS[kind](path := tmp_path / f"a.{kind}", CODES[:1])
        data = bytearray(path.read_bytes())
        struct.pack_into("<I", data, offset, 2**31 - 1)
        path.write_bytes(data)
        with pytest.raises(analyzer.InputError, match=r"claims|truncated"):
            analyzer.read(path)
    write_h5(path := tmp_path / "a.h5", {"Channel 1": CODES})
    with h5py.File(path, "r+") as file:
        del file["Waveforms/Channel 1/Channel 1 Seg12Data"]
    with pytest.raises(analyzer.InputError, match="claims 12 x 600"):
        analyzer.read(path)


@pytest.mark.parametrize("kind", WRITERS)
@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255)), min_size=1, max_size=40))
def test_a_damaged_header_never_gives_a_traceback(tmp_path_factory, kind, damage):
    WRITERS[kind](path := tmp_path_factory.getbasetemp() / f"damaged.{kind}", CODES[:1])
    data = bytearray(path.read_bytes())
    for offset, byte in damage:
        data[offset] = byte
    path.write_bytes(data)
    try:
        assert 0 < describe(path)["channels"][0]["samples"] < len(data)
    except analyzer.InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_rigolwfm_lays_out_each_version_as_we_do(tmp_path, version):
    tek = pytest.importorskip("RigolWFM.tek", reason="a cross-check in the peers extra")
    write_wfm(path := tmp_path / "a.wfm", CODES[:1].astype(">i2"), version)
    np.testing.assert_array_equal(tek.from_file(str(path)).header.channel_data[0], VOLTS[0])


def test_wfm_that_tektronix_s_library_wrote(tmp_path):
    tek = pytest.importorskip("tm_data_types", reason="a cross-check in the peers extra")
    waveform = tek.AnalogWaveform()
    waveform.y_axis_values, waveform.y_axis_spacing, waveform.y_axis_offset = CODES[0], GAIN_V, OFFSET_V
    waveform.x_axis_spacing = 20e-12
    tek.write_file(str(path := tmp_path / "a.wfm"), waveform)
    capture = analyzer.read(path)
    np.testing.assert_array_equal(capture.samples[0], VOLTS[0])
    assert capture.sample_rate_hz == 50e9


def test_every_sample_agrees_with_tektronix_s_library(shared_data):
    tek = pytest.importorskip("tm_data_types", reason="a cross-check in the peers extra")
    for name in ("mso64_analog", "data_test", "mso64_iq"):
        path = shared_data / f"files/tek_wfm/{name}.wfm"
        theirs = tek.read_file(str(path)).normalized_vertical_values
        np.testing.assert_allclose(open_file(path).channels[0].volts(), theirs, atol=1e-7)


def test_every_sample_agrees_with_rigolwfm(shared_data):
    pytest.importorskip("RigolWFM", reason="a cross-check in the peers extra")
    from RigolWFM import agilent, isf, lecroy, tek

    for reader, name, frame in (
        (tek, "tek_wfm/mso5_fastframe100.wfm", 57),
        (isf, "tek_isf/mdo4104c_ch2.isf", 0),
        (agilent, "keysight_bin/infiniium_sine.bin", 0),
        (lecroy, "lecroy_trc/sample_001.trc", 0),
    ):
        path = shared_data / "files" / name
        header = reader.from_file(str(path), *([frame] if frame else [])).header
        theirs = next(volts for volts in header.channel_data if volts is not None)
        np.testing.assert_allclose(open_file(path).channels[0].volts(frame), theirs, rtol=1e-6, atol=1e-6)
