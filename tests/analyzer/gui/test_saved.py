"""Workflows on files and folders."""

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication
from sigmf import SigMFFile

pytestmark = pytest.mark.filterwarnings("ignore:Function. .QDragEnterEvent")


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(
            QPoint(500, 300), actions, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
        )
        QApplication.sendEvent(window, event)
    assert event.dropAction() == Qt.DropAction.CopyAction


def test_a_dropped_folder_steps_seeks_and_plays(user, window, folder):
    def wait_for(number, name):
        user.wait(lambda: window.banner.source.endswith(f"shot{number}.npz") and user.badges[0] == "FILE")
        assert (window.timeline.place.text(), user.readout("format").value) == (
            f"{number} of 3",
            f"DP-{name}",
        )

    drop(window, folder)
    wait_for(1, "QPSK")
    window.timeline.slider.setValue(2)
    wait_for(3, "16QAM")
    user.press("previous")
    wait_for(2, "8QAM")
    user.press("previous")
    wait_for(1, "QPSK")
    count = window.history.count
    user.press("play")
    wait_for(3, "16QAM")
    assert window.history.count == count + 2
    assert not window.commands["record"].isEnabled()


def test_options_are_shown_however_the_api_spells_them(user, window, shots, tmp_path):
    np.save(tmp_path / "bare.npy", shots["QPSK"].samples)
    user.open(tmp_path / "bare.npy", "FILE", "LOCKED", sample_rate="80G", skew_ps=0.5)
    assert [window.overrides.fields[key].text() for key in ("sample_rate_hz", "skew_ps")] == [
        "80 GS/s",
        "0.5",
    ]


def test_a_bad_file_in_a_folder_shows_no_other_files_numbers(user, window, folder):
    (folder / "shot2.npz").write_bytes(b"not a capture")
    user.open(folder, "FILE", "LOCKED")
    user.press("next")
    user.wait_for("UNREADABLE")
    assert "shot2.npz" in window.banner.message
    assert user.readout("snr_db").value == "\N{EM DASH}"
    assert all(each.pixels is None for each in window.constellations.pictures)
    user.press("next")
    user.wait_for("FILE", "LOCKED")


def test_a_source_that_does_not_open_leaves_the_last_one_running(user, window, tmp_path):
    user.open()
    for name in ("R&amp;D.npz", "cal.json", "bench.toml"):
        (tmp_path / name).write_text("[[")
        drop(window, tmp_path / name)
        user.wait(lambda name=name: name in user.error)
    assert window.error_line.label.textFormat() == Qt.TextFormat.PlainText
    count = window.history.count
    user.wait(lambda: window.history.count > count and user.badges == ["LIVE", "LOCKED"])


def test_a_missing_sample_rate_is_asked_for_and_stays_with_its_file(user, window, tmp_path, shots):
    np.save(tmp_path / "bare.npy", shots["QPSK"].samples)
    user.press("open", tmp_path / "bare.npy")
    user.wait_for("UNREADABLE")
    assert "sample rate in Overrides" in window.banner.message
    user.type(window.overrides.fields["sample_rate_hz"], "40G")
    user.wait_for("FILE", "LOCKED")
    assert round(user.number("symbol_rate_hz")) == 16
    user.open()
    assert round(user.number("symbol_rate_hz")) == 32
    assert window.overrides.fields["sample_rate_hz"].text() == ""


def test_the_frames_of_one_file_are_on_the_timeline(user, window, tmp_path, shots):
    samples = np.hstack([shots[name].samples for name in ("QPSK", "16QAM")])
    samples.T.astype("<c8").tofile(tmp_path / "two.sigmf-data")
    meta = SigMFFile(
        global_info={"core:datatype": "cf32_le", "core:num_channels": 2, "core:sample_rate": 80e9}
    )
    for start in (0, samples.shape[1] // 2):
        meta.add_capture(start)
    (tmp_path / "two.sigmf-meta").write_text(meta.dumps())
    user.open(tmp_path / "two.sigmf-meta", "FILE", "LOCKED")
    user.press("next")
    user.wait(lambda: user.readout("format").value == "DP-16QAM")
    assert window.timeline.place.text() == "2 of 2"


def test_zooming_draws_the_symbols_afresh(user, window, folder):
    user.open(folder / "shot1.npz", "FILE", "LOCKED")
    user.wait(lambda: window.constellations.pictures[0].pixels is not None)
    whole = window.constellations.pictures[0]
    window.constellations.zoom(4, about=(0.71 + 0.71j) / 1.2)
    user.wait(lambda: "0.1 rms/div" in window.constellations.pictures[0].scale)
    close = window.constellations.pictures[0]
    user.press("zoom_reset")
    for picture, count in ((whole, 4), (close, 1)):
        marks = [each for each in picture.marks if 0 < each.real < 1 and 0 < each.imag < 1]
        assert len(marks) == count
        for mark in marks:  # each ideal point lies on a cluster
            row, column = (int(each * len(picture.pixels)) for each in (mark.imag, mark.real))
            assert picture.pixels[row - 4 : row + 5, column - 4 : column + 5].mean() > 80
