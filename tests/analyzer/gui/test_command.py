"""`constel gui`, and `constel` alone."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import app
from analyzer.cli import gui
from analyzer.gui import display

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)


def test_a_screenshot_needs_no_display_and_works_among_a_labs_own_modules(no_display, folder, tmp_path):
    for name in ("drivers", "models", "numpy"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    command = [sys.executable, app.__file__, "gui", "shots/shot3.npz", "--screenshot", "window.png"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    red, green, blue = np.asarray(Image.open(tmp_path / "window.png").convert("RGB")).T
    assert red.shape[0] >= 1280
    assert np.count_nonzero((red < 20) & (green > 190) & (blue < 160)) > 1000  # the clusters' green rings


@linux_only
def test_without_a_display_the_bare_command_is_the_monitor(no_display, capsys):
    assert gui.default_command() == ["monitor", "sim"]
    assert "no display" in capsys.readouterr().err
    result = CliRunner().invoke(app.cli, ["gui"])
    assert result.exit_code == 1
    assert "constel monitor" in result.output


def test_with_a_display_the_bare_command_is_the_window(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert gui.default_command() == ["gui"]


@linux_only
def test_a_missing_library_is_named_with_its_package(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "no-such-platform")
    monkeypatch.setattr(display, "_loads", lambda library: library != "libEGL.so.1")
    assert display.qt_problem.__wrapped__().endswith("sudo apt install libegl1")


def test_a_screenshot_never_takes_the_place_of_another_kind_of_file(tmp_path):
    assert CliRunner().invoke(app.cli, ["gui", "--screenshot", str(tmp_path / "shot.npz")]).exit_code == 2
