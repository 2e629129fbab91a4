"""Each estimator's error in SNR against the Cramer-Rao bounds, by format and SNR, and by record length.

python -m benchmarks.bound [--shots N] [--plot PNG] [--symbols]

The links have nothing but ASE. Each shot goes through the whole receiver, told only the
format. With --symbols, noisy symbols take the place of waveforms, which leaves the equalizer out.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import analyzer
from analyzer.measure.osnr import osnr_above_snr_db
from analyzer.modulation import COMMON_FORMATS, RECOGNITION_SNR_DB
from analyzer.units import from_db
from models.studies.bound import coherent_snr_bound_db, snr_bound_db
from sim_backend.link import IDEAL
from sim_backend.noise import white_noise
from sim_backend.simulate import simulate
from sim_backend.transmitter import draw_symbols

ESTIMATORS = {"cnn": "#0072b2", "dnn": "#009e73", "likelihood": "#d55e00"}
SYMBOLS_IN_ALL = 65536
HIGHEST_DB = 30
WILD_DB = 1.0  # a shot that the likelihood fit reads this far out is named
LENGTHS = 2048 * 2 ** np.arange(8)
LENGTH_CASES = (("QPSK", 12.0), ("16QAM", 18.0), ("64QAM", 24.0))


@dataclass(frozen=True)
class Point:
    """``errors_db`` is by shot and estimator, for the shots that were not refused."""

    name: str
    snr_db: float
    count: int
    errors_db: np.ndarray

    @property
    def rms_db(self) -> np.ndarray:
        return np.sqrt(np.mean(np.square(self.errors_db), axis=0))

    @property
    def bounds_db(self) -> list[float]:
        return [bound(self.name, self.snr_db, self.count) for bound in (coherent_snr_bound_db, snr_bound_db)]


def shot(name: str, snr_db: float, count: int, seed: int, symbols: bool) -> analyzer.Capture:
    """Of ``count`` symbols in all. The shortest record has one polarization, as two would leave too few each."""
    rng = np.random.default_rng([COMMON_FORMATS.index(name), round(10 * snr_db), count, seed])
    polarizations = 1 if count < 4096 else 2
    osnr_db = snr_db + osnr_above_snr_db(polarizations, IDEAL.symbol_rate_hz)
    link = IDEAL.changed(
        format=name,
        osnr_db=osnr_db,
        polarizations=polarizations,
        symbol_count=count // polarizations,
        sample_rate_hz=64e9,
    )
    if not symbols:
        return simulate(link, rng).capture
    sent = draw_symbols(link, link.symbol_count, rng)
    return analyzer.Capture(sent + white_noise(sent.shape, from_db(-snr_db), rng))


def measure(name: str, snr_db: float, count: int, shots: int, symbols: bool) -> Point:
    errors_db = []
    for seed in range(shots):
        report = analyzer.analyze(shot(name, snr_db, count, seed, symbols), format=name, symbols=symbols)
        if report.status == "ok":
            errors_db.append([report.estimates[each]["snr_db"] - snr_db for each in ESTIMATORS])
            if abs(errors_db[-1][-1]) > WILD_DB:
                print(
                    f"<!-- shot({name!r}, {snr_db}, {count}, {seed}, {symbols}) is {errors_db[-1][-1]:+.1f} dB out -->"
                )
    point = Point(name, snr_db, count, np.array(errors_db or [[np.nan] * len(ESTIMATORS)]))
    coherent_db, amplitude_db = point.bounds_db
    cells = (
        f"{rms / coherent_db:.1f}, {rms / amplitude_db:.1f}, {bias:+.3f}"
        for rms, bias in zip(point.rms_db, point.errors_db.mean(axis=0), strict=True)
    )
    print(
        f"| {name} | {snr_db:g} | {count} | {len(errors_db)} | {coherent_db:.3f}, {amplitude_db:.3f} | "
        f"{' | '.join(cells)} |",
        flush=True,
    )
    return point


def draw(axes: Axes, x: list[float], points: list[Point]) -> None:
    coherent_db, amplitude_db = np.transpose([point.bounds_db for point in points])
    axes.plot(x, coherent_db, "k-", linewidth=1, label="bound, carrier known")
    axes.plot(x, amplitude_db, "k--", linewidth=1, label="bound, amplitudes alone")
    rms_db = np.transpose([point.rms_db for point in points])
    for (name, colour), values, marker in zip(ESTIMATORS.items(), rms_db, "s^o", strict=True):
        axes.plot(x, values, marker=marker, color=colour, markersize=4, linewidth=1.2, label=name)
    ticks_db = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]
    axes.set_yscale("log")
    axes.set_yticks(ticks_db, map(str, ticks_db))
    axes.set_ylim(0.007, max(0.7, 1.3 * np.nanmax(rms_db)))
    axes.minorticks_off()
    axes.grid(alpha=0.3)


def plot(by_snr: list[list[Point]], by_length: list[list[Point]], title: str, path: Path) -> None:
    figure = Figure((11, 9), layout="constrained")
    panels = figure.subplots(3, 3)
    for axes, points in zip(panels[:2].flat, by_snr, strict=True):
        draw(axes, [point.snr_db for point in points], points)
        axes.set(title=f"{points[0].name}, {SYMBOLS_IN_ALL:,} symbols", xlabel="SNR (dB)")
    for axes, points in zip(panels[2], by_length, strict=True):
        axes.set_xscale("log")
        draw(axes, [point.count for point in points], points)
        axes.set_xticks(LENGTHS[::2], [f"{count:,}" for count in LENGTHS[::2]])
        axes.set(title=f"{points[0].name} at {points[0].snr_db:g} dB", xlabel="Symbols in all")
    for axes in panels[:, 0]:
        axes.set_ylabel("Rms error in SNR (dB)")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    figure.suptitle(title)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=int, default=120, help="for each point")
    parser.add_argument("--plot", type=Path, default=Path(__file__).parents[1] / "docs" / "bound.png")
    parser.add_argument("--symbols", action="store_true")
    given = parser.parse_args()
    print("The bounds are with the carrier known, and from amplitudes alone.")
    print("For each estimator: its rms error over each bound, and its bias in dB.\n")
    print(
        f"| Format | SNR (dB) | Symbols | Shots read | Bounds (dB) | {' | '.join(ESTIMATORS)} |\n{'|---' * 8}|"
    )
    by_snr = [
        [
            measure(name, snr_db, SYMBOLS_IN_ALL, given.shots, given.symbols)
            for snr_db in np.linspace(RECOGNITION_SNR_DB[name], HIGHEST_DB, 6).round(1).tolist()
        ]
        for name in COMMON_FORMATS
    ]
    by_length = [
        [measure(name, snr_db, count, given.shots, given.symbols) for count in LENGTHS.tolist()]
        for name, snr_db in LENGTH_CASES
    ]
    for label, groups in (("By format and SNR", by_snr), ("By length", by_length)):
        ratios = np.array(
            [np.divide.outer(each.rms_db, each.bounds_db) for group in groups for each in group]
        )
        print(f"\n{label}: rms error over each bound, median (worst)")
        for name, medians, worst in zip(
            ESTIMATORS, np.nanmedian(ratios, 0), np.nanmax(ratios, 0), strict=True
        ):
            print(f"  {name}: {medians[0]:.2f} ({worst[0]:.1f}), {medians[1]:.2f} ({worst[1]:.1f})")
    what = "symbols" if given.symbols else "waveforms"
    plot(by_snr, by_length, f"Simulated {what} with ASE alone, {given.shots} shots a point", given.plot)


if __name__ == "__main__":
    main()
