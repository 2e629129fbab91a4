"""The data of each dockable view, from one analysis. Where there is none, a sentence says why."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft, signal

from analyzer.capture import Capture
from analyzer.cli.summary import error_rows, fault_rows
from analyzer.dsp.arrays import mean_power, power
from analyzer.dsp.kernel import Complex
from analyzer.dsp.symbols import PHASE_STEP
from analyzer.gui.engine.constellations import graded, polarization_names
from analyzer.gui.messages import Chart, Picture
from analyzer.inference import shipped
from analyzer.pipeline import Analysis
from analyzer.render import EXTENT, grade, intensity

_SPECTRUM_BINS, _SPECTRUM_SEGMENTS = 512, 64
_STAGE_SYMBOLS, _STAGE_PX = 6144, 144
_EYE_PX, _EYE_UPSAMPLING = 192, 12
_MAX_POINTS, _MAP_SHEETS = 1000, 3
_STAGE_TITLES = {"retimed": "Filtered, retimed", "equalized": "Equalized"}
_NO_LOCK = "Needs a carrier lock"


@dataclass(frozen=True)
class Shot:
    """``order`` and ``turns`` lay the receiver's outputs as the constellations show them."""

    capture: Capture
    analysis: Analysis
    sample_rate_hz: float | None
    order: list[int]
    turns: Complex

    def laid(self, rows: Any) -> dict[str, Any]:
        order = self.order if len(self.order) == len(rows) else range(len(rows))
        return {name: rows[index] for name, index in zip(polarization_names(len(rows)), order, strict=True)}


def spectrum(shot: Shot) -> Chart | str:
    samples, rate_hz = shot.capture.samples, shot.sample_rate_hz
    count = samples.shape[1] // _SPECTRUM_BINS
    if rate_hz is None or not count:
        return "Needs a waveform with its sample rate"
    segments = samples[:, : count * _SPECTRUM_BINS].reshape(len(samples), count, -1)
    window = np.hanning(_SPECTRUM_BINS).astype(np.float32)
    spectra = fft.fft(segments[:, :: max(count // _SPECTRUM_SEGMENTS, 1)] * window)
    density = fft.fftshift(power(spectra).mean(axis=1, dtype=float), axes=1) / (rate_hz * np.sum(window**2))
    frequency_ghz = fft.fftshift(fft.fftfreq(_SPECTRUM_BINS, 1e9 / rate_hz))
    curves = {
        name: (frequency_ghz, _to_db(row, density.max(), 90))
        for name, row in zip(polarization_names(len(samples)), density, strict=True)
    }
    offset_hz, symbol_rate_hz = shot.analysis.report.frequency_offset_hz, shot.analysis.report.symbol_rate_hz
    if offset_hz is None or symbol_rate_hz is None:
        return Chart(curves)
    edges_ghz = tuple((offset_hz + side * symbol_rate_hz / 2) / 1e9 for side in (-1, 1))
    return Chart(curves, "dashed: the Nyquist band", edges_ghz)


def histogram(shot: Shot) -> Chart | str:
    analysis = shot.analysis
    if analysis.histogram is None:
        return "Needs an equalized signal"
    amplitude = (np.arange(len(analysis.histogram)) + 0.5) * EXTENT / len(analysis.histogram)
    curves = {"Amplitude": (amplitude, analysis.histogram / EXTENT)}
    if (points := analysis.points) is None:
        return Chart(curves)
    rings = np.unique(np.abs(points).round(3))
    return Chart(curves, f"dashed: the rings of {analysis.report.format}", tuple(rings.tolist()))


def equalizer(shot: Shot) -> Chart | str:
    taps, rate_hz = shot.analysis.reception.taps, shot.analysis.report.symbol_rate_hz
    if taps is None or rate_hz is None:
        return "The equalizer has not run"
    frequency = np.linspace(-0.6, 0.6, 121)  # in symbol rates
    # Tap k weighs the sample that comes k half symbols later.
    gain = power(np.exp(1j * np.pi * np.outer(frequency, np.arange(taps.shape[1]))) @ taps)
    top = gain.sum(axis=2)[:, np.abs(frequency) < 0.3].mean()
    curves = {
        f"{source} to {name}": (frequency * rate_hz / 1e9, _to_db(row[:, index] / top, 1, 40))
        for name, row in shot.laid(gain).items()
        for index, source in enumerate(polarization_names(taps.shape[2]))
    }
    return Chart(curves)


def phase(shot: Shot) -> Chart | str:
    symbols = shot.analysis.reception.symbols
    if symbols is None:
        return _NO_LOCK
    step = -(-symbols.phase_rad.shape[1] // _MAX_POINTS)
    rows = np.degrees(symbols.phase_rad[:, ::step])
    thousands = np.arange(rows.shape[1]) * step * PHASE_STEP / 1000
    return Chart({name: (thousands, row - row.mean()) for name, row in shot.laid(rows).items()})


def eyes(shot: Shot) -> list[Picture] | str:
    eye = shot.analysis.reception.eye
    if eye is None:
        return "Needs a waveform and a carrier lock"
    per_symbol = eye.shape[2] * _EYE_UPSAMPLING
    pictures = []
    for (name, rows), turn in zip(shot.laid(eye).items(), shot.turns, strict=True):
        wave = signal.resample_poly(rows.ravel() * turn, _EYE_UPSAMPLING, 1)
        # Two symbols across, with a decision instant in the middle.
        across = ((np.arange(len(wave)) + per_symbol // 2 + 0.5) / per_symbol % 2 - 1) * EXTENT
        inner = slice(2 * per_symbol, -2 * per_symbol)
        for rail, values in (("I", wave.real), ("Q", wave.imag)):
            pixels = graded(intensity((across + 1j * values)[inner], _EYE_PX), 0.6)
            pictures.append(Picture(f"{name}{rail}", pixels, "2 symbols, \N{PLUS-MINUS SIGN}2 rms", ("", "")))
    return pictures


def stages(shot: Shot) -> list[Picture] | str:
    reception = shot.analysis.reception
    runs = {"As sampled": shot.capture.samples[0]}
    for name, rows in reception.stages.items():
        row = shot.laid(rows)["X"] if name == "equalized" else rows[0]
        runs[_STAGE_TITLES.get(name, name.capitalize())] = row
    if reception.symbols is not None and shot.analysis.symbols is not None:
        runs["Carrier recovered"] = shot.laid(shot.analysis.symbols)["X"] * shot.turns[0]
    pictures = []
    for number, (title, run) in enumerate(runs.items(), 1):
        run = run[:_STAGE_SYMBOLS]
        pixels = graded(intensity(run / (np.sqrt(mean_power(run)) or 1), _STAGE_PX), 0.7)
        pictures.append(Picture(f"{number}  {title}", pixels, "X, 0.5 rms/div"))
    return pictures


def network(shot: Shot) -> list[Picture] | str:
    grey = shot.analysis.grey
    if grey is None:
        return _NO_LOCK
    maps = shipped("cnn").feature_maps(grey)
    maps = maps - maps.min(axis=(1, 2), keepdims=True)
    maps = (255 * maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-12)).astype(np.uint8)
    pictures = [
        Picture(
            f"Input, {len(grey)} \N{MULTIPLICATION SIGN} {len(grey)}", grade(grey), axes=None, is_grey=True
        )
    ]
    side = math.ceil(math.sqrt(len(maps) / _MAP_SHEETS))
    for first in range(0, len(maps), side**2):
        some = maps[first : first + side**2]
        tiles = np.pad(some, ((0, side**2 - len(some)), (1, 1), (1, 1)), constant_values=20)
        sheet = np.block([[tiles[row * side + column] for column in range(side)] for row in range(side)])
        pictures.append(
            Picture(
                f"Layer 1, maps {first + 1}\N{EN DASH}{first + len(some)}", sheet, axes=None, is_grey=True
            )
        )
    return pictures


def formats(shot: Shot) -> dict[str, float] | str:
    return shot.analysis.probabilities or _NO_LOCK


def faults(shot: Shot) -> list[tuple[str, str]] | str:
    report = shot.analysis.report
    return [(label, text) for label, text in (*fault_rows(report), *error_rows(report)) if text] or _NO_LOCK


def poincare(shot: Shot) -> tuple[float | None, ...] | str:
    link = shot.analysis.report.link
    if link is None:
        return _NO_LOCK
    return "Needs all four channels" if link["s1"] is None else (link["s1"], link["s2"], link["s3"])


def _to_db(values: Any, top: float, depth_db: float) -> Any:
    return 10 * np.log10(np.maximum(values, max(top * 10 ** (-depth_db / 10), 1e-300)))


BUILDERS: dict[str, Callable[[Shot], Any]] = {
    each.__name__: each
    for each in (spectrum, histogram, equalizer, phase, eyes, stages, network, formats, faults, poincare)
}
