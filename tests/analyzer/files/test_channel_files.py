"""Which files make one capture."""

import numpy as np
import pytest

import analyzer
from analyzer.files.discovery import find_groups
from benchmarks import scope_files
from benchmarks.scope_files import GAIN_V, OFFSET_V, write_wfm

RAILS = np.random.default_rng(0).normal(size=(4, 600)).astype(np.float32)
FIELD = RAILS[0::2] + 1j * RAILS[1::2]


def save(folder, names, arrays=RAILS):
    for name, array in zip(names, arrays, strict=False):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        np.save(folder / name, array)


def found(*paths):
    """Each record's file names, or its error."""
    records = [record for group in find_groups(paths) for _, record in group.records()]
    return [
        str(each) if isinstance(each, Exception) else [file.name for file in each.files] for each in records
    ]


@pytest.mark.parametrize(
    "pattern", ["shot7_Ch{}", "tek0000CH{}", "C{}shot", "runCh{} (2)", "a-channel {}-b", "ch{}"]
)
def test_files_that_differ_in_a_channel_tag_are_one_capture(tmp_path, pattern):
    names = [f"{pattern.format(number)}.npy" for number in (1, 2, 3, 4)]
    save(tmp_path, names)
    np.testing.assert_array_equal(analyzer.read(tmp_path / names[2]).samples, FIELD)
    np.testing.assert_array_equal(analyzer.read(tmp_path / names[0], "ch3,CH4").samples, FIELD[1:])
    assert found(tmp_path) == found(tmp_path / names[3]) == [names]
    assert found(tmp_path / names[0], tmp_path / names[2]) == [[names[0], names[2]]]


def test_rail_tags(tmp_path):
    save(tmp_path, ["a_XI.npy", "a_XQ.npy", "a_YI.npy", "a_YQ.npy"])
    np.testing.assert_array_equal(analyzer.read(tmp_path / "a_YQ.npy").samples, FIELD)


@pytest.mark.parametrize("pattern", ["bench{}", "BATCH{}", "shot{}", "ch{}0", "C{}0"])
def test_other_numbers_are_no_tags(tmp_path, pattern):
    names = [f"{pattern.format(number)}.npy" for number in (1, 2)]
    save(tmp_path, names)
    assert found(tmp_path) == [[name] for name in names]


def test_whole_captures_of_wdm_channels_stay_apart(tmp_path):
    save(tmp_path, ["wdm_ch1.npy", "wdm_ch2.npy", "wdm_ch3.npy"], [FIELD[0], FIELD[1], RAILS])
    (tmp_path / "wdm_ch4.npy").write_text("lost")
    *good, bad = found(tmp_path)
    assert good == [["wdm_ch1.npy"], ["wdm_ch2.npy"], ["wdm_ch3.npy"]]
    assert "wdm_ch4.npy" in bad


def test_channels_that_do_not_fit_are_one_error(tmp_path, monkeypatch):
    codes = np.rint(RAILS[:, None] * 20).astype(np.int16)
    paths = [tmp_path / f"shot_Ch{number}.wfm" for number in (1, 2, 3, 4)]
    for path, channel in zip(paths, codes, strict=True):
        write_wfm(path, channel)
    np.testing.assert_array_equal(analyzer.read(paths[0]).samples.imag, codes[1::2, 0] * GAIN_V + OFFSET_V)

    def cause():
        (only,) = found(tmp_path)
        return only

    write_wfm(paths[2], codes[2, :, :-1])
    assert "unequal length" in cause()
    write_wfm(paths[2], codes[:2, 0])
    assert "unequal numbers of frames" in cause()
    monkeypatch.setattr(scope_files, "INTERVAL_S", 25e-12)
    write_wfm(paths[2], codes[2])
    assert "80 GS/s, 80 GS/s, 40 GS/s" in cause()
    paths[2].unlink()
    assert "3 channels (CH1, CH2, CH4)" in cause()
    for path in (paths[3], paths[0]):
        path.write_bytes(path.read_bytes()[:-50])
        assert f"{path.name}: the file is truncated" in cause()


def test_folders_and_globs(tmp_path):
    save(tmp_path, ["shot10.npy", "shot9.npy", "day [2]/shot1.npy", "._shot9.npy"])
    (tmp_path / "photo.jpg").write_text("no capture")
    (tmp_path / "empty").mkdir()
    assert found(tmp_path, tmp_path / "shot9.npy") == [["shot1.npy"], ["shot9.npy"], ["shot10.npy"]]
    assert found(tmp_path / "shot*") == [["shot9.npy"], ["shot10.npy"]]
    assert found(tmp_path / "day [2]") == found(tmp_path / "**/shot1.*") == [["shot1.npy"]]
    causes = found(tmp_path / "empty", tmp_path / "*.wfm", tmp_path / "absent_ch1.npy")
    for cause, wanted in zip(causes, ("holds no file", "matches", "no such file"), strict=True):
        assert wanted in cause
