"""Analyzing a recording as it was analyzed live, although its runs may differ in their options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from analyzer.capture import Capture
from analyzer.pipeline import Analysis, Analyzer
from analyzer.replay import Recorded


class AsRecorded:
    """Each capture gets the options of its run, except those that are ``given`` anew. ``note`` is told which.

    Attributes
    ----------
    options
        Those that hold for every capture, for a new recording.
    """

    def __init__(self, recorded: Recorded, given: dict[str, Any], note: Callable[[str], None]) -> None:
        self._recorded, self._by_run = recorded, {}
        remarks, used = [], []
        for run in recorded.runs:
            kept = {name: value for name, value in run.items() if name not in given}
            if "calibration" in kept and not Path(kept["calibration"]).is_file():
                remarks.append(
                    f"the recording's calibration is gone: {kept.pop('calibration')}; give --calibration"
                )
            if kept:
                remarks.append(f"as recorded: {', '.join(f'{name} {value}' for name, value in kept.items())}")
            self._by_run[id(run)] = Analyzer(**kept | given)
            used.append(kept)
        for remark in dict.fromkeys(remarks):
            note(remark)
        options = {name: value for name, value in recorded.shared_options.items() if name in used[0]} | given
        self._usual = Analyzer(**options)
        self.options = options | (
            {"calibration": self._usual.calibration} if "calibration" in options else {}
        )

    def inspect(self, capture: Capture) -> Analysis:
        run = self._recorded.options.get(Path(capture.source or ""))
        return self._by_run.get(id(run), self._usual).inspect(capture)
