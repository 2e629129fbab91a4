"""What passes between the window and its engine, pickled, over the engine's own standard streams.

The window sends ``(method, arguments)`` for `engine.service.Service`; the engine sends the classes below.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from os.path import lexists
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from analyzer.measure.calibration import Calibration, Observation
from analyzer.monitor.bench_file import BenchFile
from analyzer.monitor.readings import Reading
from analyzer.report import Report

Send = Callable[[object], None]
Options = dict[str, Any]  # the keywords of `analyzer.Analyzer`, and `variable` for files

DIVISIONS = 8
#: The one colour of a `Picture` that is no density.
REFERENCE_INDEX = 255


@dataclass(frozen=True)
class Source:
    """Files and folders, or else the bench's instruments."""

    bench: BenchFile = field(default_factory=BenchFile)
    paths: tuple[str, ...] = ()

    @property
    def has_instruments(self) -> bool:
        """Real ones, which have one client at a time and must be restored."""
        if self.paths or lexists(self.name):
            return False
        addresses = (
            each.get("address", "sim") for each in (self.bench.scope, self.bench.osa, self.bench.attenuator)
        )
        return any(str(each).lower().partition(":")[0] != "sim" for each in addresses)

    @property
    def name(self) -> str:
        if not self.paths:
            return str(self.bench.scope.get("address", ""))
        return self.paths[0] + (f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else "")


@dataclass(frozen=True)
class Screen:
    """How the constellations are wanted. ``persistence`` is in captures, and may be infinite."""

    size_px: int = 360
    centre: complex = 0j
    rms_per_division: float = 0.4
    persistence: float = 4.0

    @property
    def extent(self) -> float:
        return self.rms_per_division * DIVISIONS / 2


@dataclass(frozen=True)
class Picture:
    """``pixels`` index the renderer's palette. ``marks`` run from 0 to 1, rightwards and downwards."""

    title: str
    pixels: NDArray[np.uint8] | None = None
    scale: str = ""
    axes: tuple[str, str] | None = ("I", "Q")
    marks: NDArray[np.complex128] | None = None
    is_grey: bool = False


@dataclass(frozen=True)
class Chart:
    """Curves of ``(x, y)`` by name, with upright lines at ``markers``."""

    curves: dict[str, tuple[NDArray[Any], NDArray[Any]]]
    caption: str = ""
    markers: tuple[float, ...] = ()


@dataclass(frozen=True)
class Opening:
    name: str


@dataclass(frozen=True)
class Opened:
    """A source has taken the place of the last. ``link`` holds the simulator's settings."""

    source: Source
    kind: Literal["simulator", "instrument", "files"]
    identity: str
    options: Options
    has_osa: bool = False
    has_attenuator: bool = False
    link: dict[str, Any] | None = None
    brings_calibration: bool = False


@dataclass(frozen=True)
class NotOpened:
    reason: str


@dataclass(frozen=True)
class Closed:
    """There is no source any more."""

    reason: str = ""


@dataclass(frozen=True)
class Transport:
    """``position`` is the capture that was last asked for among ``count`` saved ones, from 0."""

    is_running: bool
    position: int | None = None
    count: int = 0


@dataclass(frozen=True)
class Measured:
    """Every reading is sent, drawn or not. ``truth`` is the simulated link behind it."""

    reading: Reading
    truth: dict[str, Any] | None = None
    position: int | None = None


@dataclass(frozen=True)
class Frame:
    """The newest reading, with the data of each view that is wanted, or why that has none.

    ``gap`` says why the attempts since have failed.
    """

    measured: Measured | None = None
    gap: str | None = None
    views: dict[str, Any] = field(default_factory=dict)
    reference: Report | None = None


@dataclass(frozen=True)
class Palette:
    colours: NDArray[np.uint8]


@dataclass(frozen=True)
class Notice:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Compiling:
    text: str


@dataclass(frozen=True)
class Recording:
    folder: str | None


@dataclass(frozen=True)
class Refused:
    """The simulator did not take a change, and stays at ``link``."""

    link: dict[str, Any]


@dataclass(frozen=True)
class Unchanged:
    """The analyzer did not take new options, and stays with these."""

    options: Options


@dataclass(frozen=True)
class Probed:
    """A connection test: for each instrument, whether it works and what it said."""

    findings: dict[str, tuple[bool, str]]


@dataclass(frozen=True)
class Calibrating:
    """``verdict`` sums up ``fit``, or says why there is none yet."""

    observations: list[Observation]
    progress: str
    is_busy: bool
    verdict: str = ""
    fit: Calibration | None = None
