"""Whether a window can open here. Qt aborts the process when it cannot, so it is tried in another."""

import ctypes
import os
import subprocess
import sys
from functools import cache

#: The Debian and Ubuntu packages of what Qt loads from the system.
_QT_PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_X11_PACKAGES = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
}
_TRIAL = """
import os, sys
from PySide6 import QtCore, QtWidgets

def on_message(kind, context, text):
    print(text, file=sys.stderr, flush=True)
    if kind == QtCore.QtMsgType.QtFatalMsg:
        os._exit(1)  # before Qt dumps core

QtCore.qInstallMessageHandler(on_message)
QtWidgets.QApplication([])
os._exit(0)
"""


def has_display() -> bool:
    if sys.platform in ("win32", "darwin"):
        return True
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))


@cache
def qt_problem() -> str | None:
    """Why Qt cannot start, and what to install."""
    if sys.platform in ("win32", "darwin"):
        return None
    trial = subprocess.run(
        [sys.executable, "-P", "-c", _TRIAL], capture_output=True, text=True, errors="replace"
    )
    if trial.returncode == 0:
        return None
    uses_x11 = os.environ.get("QT_QPA_PLATFORM", "xcb") == "xcb"
    needed = _QT_PACKAGES | (_X11_PACKAGES if uses_x11 else {})
    if missing := {library: package for library, package in needed.items() if not _loads(library)}:
        return f"Qt needs {', '.join(missing)}: on Debian or Ubuntu, sudo apt install {' '.join(missing.values())}"
    lines = trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"]
    return f"Qt cannot start: {lines[-1] if lines[0].startswith('Traceback') else lines[0]}"


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
