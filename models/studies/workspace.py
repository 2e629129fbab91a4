"""A study's folder: its finished steps, tables and plots."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from rich import get_console
from rich.table import Table

from analyzer.errors import InputError

FORMAT_VERSION = 1
_MANIFEST = "study.json"


@dataclass
class Workspace:
    """``workers`` is the number of processes that simulate; ``None`` is one for each core."""

    name: str
    folder: Path
    cache: Path
    seed: int = 0
    quick: bool = False
    workers: int | None = None
    _page: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Only an empty folder is taken, or one that this same study has begun."""
        manifest = self.folder / _MANIFEST
        facts = {
            "format_version": FORMAT_VERSION,
            "command": self.command,
            "release": version("constellation-analyzer"),
        }
        if self.folder.exists() and any(self.folder.iterdir()):
            if _stored(manifest) != facts:
                raise InputError(
                    f"{self.folder} holds other files, or a study with other settings: choose another --output"
                )
        else:
            self.folder.mkdir(parents=True, exist_ok=True)
            manifest.write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")
        (self.folder / "steps").mkdir(exist_ok=True)
        self._page += [f"# {self.command}", "", "All figures are from simulated captures.", ""]

    @property
    def command(self) -> str:
        return f"constel study {self.name}{' --quick' * self.quick} --seed {self.seed}"

    def step(self, name: str, work: Callable[[], Any], makes: Sequence[str] = ()) -> Any:
        """The result of ``work`` as plain JSON values; an earlier run's, if the files that it makes are there."""
        path = self.folder / "steps" / f"{name}.json"
        if _stored(path) is None or not all((self.folder / each).exists() for each in makes):
            text = json.dumps(work(), default=lambda array: array.tolist())
            path.write_text(text, encoding="utf-8")
        return _stored(path)

    def table(self, name: str, title: str, header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> None:
        """On the terminal, as a CSV file and in results.md."""
        cells = [[_cell(value) for value in row] for row in (header, *rows)]
        with (self.folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(cells)
        shown = Table(*cells[0], title=title, title_justify="left")
        for row in cells[1:]:
            shown.add_row(*row)
        get_console().print(shown)
        cells.insert(1, ["---"] * len(header))
        self._add(f"## {title}", "", *(f"| {' | '.join(row)} |" for row in cells))

    @contextmanager
    def plot(self, name: str, rows: int = 1, columns: int = 1, **options: Any) -> Iterator[Any]:
        """Axes to draw on. The figure is saved as a PNG file, and those with labelled lines get a legend."""
        figure = Figure((3.4 * columns + 2, 2.8 * rows + 1), dpi=110, layout="constrained")
        axes = figure.subplots(rows, columns, **options)
        yield axes
        for each in np.ravel(axes):
            if each.get_legend_handles_labels()[0]:
                each.legend(fontsize="small")
            if each.lines:
                each.grid(alpha=0.3)
        figure.savefig(self.folder / f"{name}.png")
        self.show(name)

    def show(self, name: str) -> None:
        """Put a plot in results.md, once."""
        if (line := f"![{name}]({name}.png)") not in self._page:
            self._add(line)

    def _add(self, *lines: str) -> None:
        self._page += [*lines, ""]
        (self.folder / "results.md").write_text("\n".join(self._page), encoding="utf-8")


def _stored(path: Path) -> Any:
    """``None`` for a file that is absent, or was cut short."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except OSError, ValueError:
        return None


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.{3 if abs(value) < 10 else 2}f}" if isinstance(value, float) else str(value)
