"""Asking the user for files and folders, and taking those that are dropped."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog

from analyzer.errors import InputError
from analyzer.gui.messages import Source
from analyzer.measure.calibration import Calibration
from analyzer.monitor.bench_file import BenchFile
from analyzer.monitor.readings import words

if TYPE_CHECKING:
    from analyzer.gui.widget import AnalyzerWidget


class Files:
    """``folder`` is where the next dialog opens."""

    def __init__(self, window: AnalyzerWidget) -> None:
        self._window, self.folder = window, ""

    def take(self, paths: Sequence[str]) -> None:
        """Captures, or else one bench file or calibration."""
        suffix = Path(paths[0]).suffix.lower() if len(paths) == 1 else ""
        try:
            if suffix == ".json":
                self._window.set_calibration(Calibration.load(paths[0]))
            elif suffix == ".toml":
                self._window.open(Source(BenchFile.load(Path(paths[0]))))
            else:
                self._window.open(Source(paths=tuple(paths)))
        except InputError as error:
            self._window.report_error(str(error))

    def choose_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self._window, "Open captures", self.folder)[0]:
            self._chosen(paths[0])
            self.take(paths)

    def choose_folder(self) -> None:
        if path := self._ask_folder("Open a folder or recording"):
            self._window.open(Source(paths=(path,)))

    def choose_bench(self) -> None:
        self._choose("Open a bench file", "Bench files (*.toml)")

    def choose_calibration(self) -> None:
        self._choose("Load a calibration", "Calibrations (*.json)")

    def toggle_recording(self) -> None:
        window = self._window
        window.commands["record"].setChecked(window.recording is not None)  # until the engine says otherwise
        if window.recording is not None:
            window.record(None)
        elif path := self._ask_folder("Record into a folder"):
            window.record(path)

    def export_picture(self) -> None:
        """As it is now, and not as it will be once the file is named."""
        image = self._window.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
        if path := self._ask_target("picture", "png"):
            self._window.engine.send("export_picture", bytes(image.constBits()), image.size().toTuple(), path)

    def export_capture(self) -> None:
        self._window.engine.send("hold_capture")
        if path := self._ask_target("capture", "npz"):
            self._window.engine.send("export_capture", path)

    def export_readings(self) -> None:
        if path := self._ask_target("readings", "csv"):
            self._window.engine.send("export_readings", path)

    def save_calibration(self, calibration: Calibration | None) -> None:
        if calibration and (path := self._ask_target("calibration", "json")):
            try:
                calibration.save(path)
            except OSError as error:
                self._window.report_error(words(error))
            else:
                self._window.report(f"Saved {path}")

    def _choose(self, title: str, kinds: str) -> None:
        if path := QFileDialog.getOpenFileName(self._window, title, self.folder, kinds)[0]:
            self.take([self._chosen(path)])

    def _ask_folder(self, title: str) -> str:
        return self._chosen(QFileDialog.getExistingDirectory(self._window, title, self.folder))

    def _ask_target(self, what: str, suffix: str) -> str:
        proposed = Path(self.folder, f"{what}-{datetime.now():%Y%m%d-%H%M%S}.{suffix}")
        kinds = f"{suffix.upper()} files (*.{suffix})"
        path = QFileDialog.getSaveFileName(self._window, f"Save the {what}", str(proposed), kinds)[0]
        if path and not path.lower().endswith(f".{suffix}"):
            path += f".{suffix}"
            if Path(path).exists():  # the dialog asked about the name as typed
                self._window.report_error(f"{path} is there already: pick it by its whole name to replace it")
                return ""
        return self._chosen(path)

    def _chosen(self, path: str) -> str:
        if path:
            self.folder = str(Path(path).parent)
        return path
