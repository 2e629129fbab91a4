"""One window and engine serve most tests, as starting an engine takes longer than any workflow."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from analyzer.gui import AnalyzerWidget
from analyzer.gui.messages import Frame
from analyzer.monitor.limits import Limits
from sim_backend.link import Link
from sim_backend.simulate import simulate

PATIENCE_MS = 150_000  # the first analysis may have to compile
SIM = "sim:symbol_count=4096"


class User:
    """Does what a user does, and reads what a user reads."""

    def __init__(self, window, qtbot, monkeypatch):
        self.window, self._qtbot, self._monkeypatch = window, qtbot, monkeypatch

    def wait(self, is_done):
        try:
            self._qtbot.waitUntil(lambda: bool(is_done()), timeout=PATIENCE_MS)
        except self._qtbot.TimeoutError:
            pytest.fail(
                f"still {self.badges}: {self.window.banner.message}\n{self.window.events.toPlainText()}"
            )

    def wait_for(self, *badges):
        self.wait(lambda: self.badges == list(badges))

    def open(self, source=SIM, *badges, **options):
        before = self.window.presenter.tracker.opened
        self.window.open(source, **options)
        self.wait(lambda: self.window.presenter.tracker.opened is not before)
        self.wait_for(*(badges or ("LIVE", "LOCKED")))

    def press(self, name, answer=None):
        """``answer`` is the path to give to the dialog that opens."""
        for dialog, result in {
            "getSaveFileName": (str(answer), ""),
            "getOpenFileName": (str(answer), ""),
            "getOpenFileNames": ([str(answer)], ""),
            "getExistingDirectory": str(answer),
        }.items():
            self._monkeypatch.setattr(QFileDialog, dialog, lambda *_, result=result: result)
        self.wait(self.window.commands[name].isEnabled)
        self.window.commands[name].trigger()

    def type(self, field, text):
        field.selectAll()
        self._qtbot.keyClick(field, Qt.Key.Key_Delete)
        self._qtbot.keyClicks(field, text)
        self._qtbot.keyClick(field, Qt.Key.Key_Return)

    def choose(self, box, text):
        box.setCurrentText(text)
        box.activated.emit(box.currentIndex())

    def readout(self, key):
        return self.window.readouts.tiles[key].readout

    def number(self, key):
        return float(self.readout(key).value.replace("\N{MINUS SIGN}", "-").split()[-1])

    @property
    def badges(self):
        return [word for word, _ in self.window.banner.badges]

    @property
    def flags(self):
        return [word for word, _ in self.window.banner.flags]

    @property
    def error(self):
        return self.window.error_line.label.text() if self.window.error_line.isVisible() else ""

    @property
    def frame(self) -> Frame:
        return self.window.presenter.tracker.frame


@pytest.fixture(scope="session")
def qapp_args():
    return ["constel", "-platform", "offscreen"]


@pytest.fixture(scope="package")
def shared_window(qapp):
    window = AnalyzerWidget(None)
    window.resize(1280, 720)
    window.show()
    yield window
    window.close()


@pytest.fixture
def make_user(qtbot, monkeypatch):
    return lambda window: User(window, qtbot, monkeypatch)


@pytest.fixture
def user(shared_window, make_user):
    user, window = make_user(shared_window), shared_window
    yield user
    window.engine.send("disconnect")
    window.engine.send("frames", "freeze", False)
    user.wait(lambda: user.badges == ["NO SOURCE"] and user.frame.reference is None)
    window.calibration = None
    window.set_limits(Limits())
    window.error_line.hide()
    window.events.clear()


@pytest.fixture
def window(user):
    return user.window


@pytest.fixture(scope="session")
def shots():
    """A short capture of each of three formats."""
    return {
        name: simulate(Link(format=name, symbol_count=4096, osnr_db=26.0), seed=3).capture
        for name in ("QPSK", "8QAM", "16QAM")
    }


@pytest.fixture
def folder(tmp_path, shots):
    folder = tmp_path / "shots"
    folder.mkdir()
    for number, capture in enumerate(shots.values(), 1):
        np.savez(folder / f"shot{number}.npz", samples=capture.samples, sample_rate_hz=capture.sample_rate_hz)
    return folder
