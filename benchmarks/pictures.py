"""How often pictures are named, refused or misnamed: `python -m benchmarks.pictures [COUNT] [SEED]`.

The pictures are drawn by Matplotlib in random styles, and by constel itself.
"""

import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy import ndimage

from analyzer.modulation import CONSTELLATIONS, grid, maxwell_boltzmann, psk, unit_power
from analyzer.pictures.reading import analyze_picture
from analyzer.render import picture
from analyzer.units import from_db, to_db

FORMATS = ("QPSK", "8PSK", "8QAM", "16QAM", "32QAM", "64QAM")
KINDS = ("scatter", "density", "hexbin", "coloured scatter")
STYLES = ("default", "dark_background", "ggplot", "classic", "seaborn-v0_8-darkgrid", "bmh")
STRANGERS = {
    "3 x 3": grid(3, 3),
    "6 x 6": grid(6, 6),
    "16PSK": psk(16),
    "6PSK": psk(6),
    "16APSK": unit_power(np.append(grid(2, 2), 2.8 * psk(12))),
    "two rings": unit_power(np.append(psk(8), 2 * psk(8))),
    "PAM4": grid(4, 1),
    "ring": psk(720),
    "cloud": np.zeros(1, complex),
}


def noisy(points, snr_db, count, rng, probabilities=None):
    noise = rng.standard_normal(2 * count).view(complex) * np.sqrt(from_db(-snr_db) / 2)
    return rng.choice(points, count, p=probabilities) + noise


def snr_for(points, sigmas):
    """The SNR at which the nearest points are this many standard deviations apart."""
    distances = np.abs(points[:, None] - points)
    return to_db(sigmas**2 / 2 / distances[distances > 0].min() ** 2)


def draw(path, kind, rng, symbols=None):
    """Symbols as ``kind``, or a chart of something else, with random style, size, labels and grid."""
    with style.context(str(rng.choice(STYLES))):
        figure = Figure([(6.4, 4.8), (5, 5), (8, 6)][rng.integers(3)])
        axes = figure.subplots()
        if symbols is None:
            _chart(axes, kind, rng)
        else:
            _constellation(figure, axes, kind, symbols, rng)
        axes.grid(rng.random() < 0.5)
        if rng.random() < 0.7:
            axes.set(title="Received signal, run 88", xlabel="In-phase", ylabel="Quadrature")
        elif rng.random() < 0.5:
            axes.set_axis_off()
        figure.savefig(path, dpi=rng.choice([72, 100, 150]))


def _constellation(figure, axes, kind, symbols, rng):
    x, y, colours = (
        symbols.real,
        symbols.imag,
        str(rng.choice(["viridis", "jet", "hot", "Blues", "turbo", "magma"])),
    )
    if kind == "scatter":
        axes.scatter(
            x, y, rng.choice([1, 3, 8]), f"C{rng.integers(4)}", alpha=rng.choice([0.1, 0.4, 1]), lw=0
        )
    else:
        if kind == "density":
            norm = LogNorm() if rng.random() < 0.3 else None
            shown = axes.hist2d(
                x, y, rng.choice([80, 128, 256]), range=[[-1.8, 1.8]] * 2, cmap=colours, norm=norm
            )[3]
        elif kind == "hexbin":
            shown = axes.hexbin(x, y, gridsize=70, cmap=colours, mincnt=rng.integers(2))
        else:
            cells = np.rint(np.stack([x, y]) * 40 + 128).astype(int).clip(0, 255)
            counts = np.zeros((256, 256))
            np.add.at(counts, tuple(cells), 1)
            shown = axes.scatter(
                x, y, 4, ndimage.gaussian_filter(counts, 1.5)[tuple(cells)], cmap=colours, lw=0
            )
        if rng.random() < 0.5:
            figure.colorbar(shown)
    if rng.random() < 0.6:
        axes.set_aspect("equal")


OTHERS = ("lines", "bars", "eye", "texture", "dots", "text", "panels", "checks")


def _chart(axes, kind, rng):
    if kind == "lines":
        axes.plot(np.sin(np.linspace(0, rng.uniform(5, 60), 300)) + 0.1 * rng.standard_normal(300), ".-")
    elif kind == "bars":
        axes.bar(range(8), rng.random(8))
    elif kind == "eye":
        levels = ndimage.gaussian_filter1d(rng.integers(rng.choice([2, 4]), size=400).repeat(16) * 1.0, 4)
        axes.plot((levels + 0.03 * rng.standard_normal(6400)).reshape(-1, 32).T, "C0", alpha=0.2)
    elif kind == "texture":
        axes.imshow(ndimage.gaussian_filter(rng.standard_normal((200, 200)), rng.uniform(0.5, 20)))
    elif kind == "dots":
        axes.scatter(*rng.random((2, rng.choice([4, 8, 16, 64, 500]))), s=rng.choice([20, 200]))
    elif kind == "text":
        for row, column in np.ndindex(*[rng.choice([2, 4, 8])] * 2):
            axes.text(0.05 + column / 9, 0.05 + row / 9, f"{rng.random():.2f}")
    elif kind == "table":
        side, limit, size = rng.choice([2, 4, 4, 8]), rng.choice([10, 100]), rng.choice([7, 10, 14, 20])
        weight = str(rng.choice(["normal", "bold"]))
        for place in np.ndindex(side, side):
            axes.text(
                *np.add(place, 0.5) / side,
                rng.integers(limit),
                size=size,
                weight=weight,
                ha="center",
                va="center",
            )
    elif kind == "panels":
        for row, column in np.ndindex(2, 2):
            axes.inset_axes((0.55 * column, 0.55 * row, 0.4, 0.4)).imshow(rng.random((20, 20)))
    else:
        axes.imshow(np.indices([rng.choice([3, 4, 8])] * 2).sum(axis=0) % 2, cmap="gray")


def cases(count, rng, path):
    """Each case's group, its right answer, the SNR and its file, which holds it until the next."""
    for number in range(count):
        name, kind = FORMATS[number % 6], KINDS[number // 6 % 4]
        points, symbol_count = CONSTELLATIONS[name], int(rng.choice([2000, 5000, 20000]))
        file = path.with_suffix(".jpg") if rng.random() < 0.3 else path
        for group, low, high in (("clear", 6, 16), ("overlapping", 2, 6)):
            snr_db = snr_for(points, rng.uniform(low, high))
            turn = np.exp(1j * rng.uniform(0, 7) * (rng.random() < 0.2))
            draw(file, kind, rng, noisy(points, snr_db, symbol_count, rng) * turn)
            yield f"{kind}, {group}", name, snr_db, file
        snr_db = rng.uniform(snr_for(points, 3), 30)
        symbols = noisy(points, snr_db, int(rng.choice([4000, 16000, 65000])), rng)
        picture(unit_power(symbols)[None].astype(np.complex64)).save(file)
        yield f"our own {file.suffix}", name, snr_db, file
        draw(file, "table", rng)
        yield "table of numbers", None, None, file
        if number % 2:
            draw(file, OTHERS[number // 2 % len(OTHERS)], rng)
            yield "no constellation", None, None, file
        elif number % 8:
            stranger = list(STRANGERS.values())[rng.integers(len(STRANGERS))]
            draw(file, kind, rng, noisy(stranger, rng.uniform(14, 30), symbol_count, rng))
            yield "unknown format", None, None, file
        else:
            points = CONSTELLATIONS[str(rng.choice(["16QAM", "64QAM"]))]
            shaping = maxwell_boltzmann(points, rng.uniform(0.8, 2.5))
            draw(
                file,
                kind,
                rng,
                noisy(points, snr_for(points, rng.uniform(5, 12)), symbol_count, rng, shaping),
            )
            yield "shaped", None, None, file


def main(count=120, seed=0):
    tally, errors_db, times_s = defaultdict(Counter), [], []
    with tempfile.TemporaryDirectory() as scratch:
        for group, name, snr_db, file in cases(count, np.random.default_rng(seed), Path(scratch, "shot.png")):
            begun_s = time.process_time()
            report = analyze_picture(file)
            times_s.append(time.process_time() - begun_s)
            tally[group][
                "refused" if report.format is None else "named" if report.format == name else "wrong"
            ] += 1
            if report.snr_db is not None:
                errors_db.append(abs(report.snr_db - snr_db))
    for group, counts in sorted(tally.items()):
        print(f"{group:32}", *(f"{counts[key]:4} {key}" for key in ("named", "refused", "wrong")))
    print(f"SNR of {len(errors_db)}: error {np.mean(errors_db):.2f} dB mean, {max(errors_db):.2f} dB largest")
    print(f"{np.median(times_s):.2f} s a picture")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
