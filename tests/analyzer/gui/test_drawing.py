"""The engine's pictures and curves, on signals whose right picture is known."""

import csv
import math
from dataclasses import replace

import numpy as np
import pytest

from analyzer import Analysis, Capture, Report
from analyzer.dsp.reception import Reception
from analyzer.gui.engine import diagnostics
from analyzer.gui.engine.constellations import Constellations
from analyzer.gui.engine.exports import ReadingLog
from analyzer.gui.engine.optical import osa_chart
from analyzer.gui.messages import Screen
from analyzer.measure.osa import sweep_osnr
from analyzer.modulation import CONSTELLATIONS
from analyzer.monitor.osa_watch import Sweep
from analyzer.monitor.readings import Reading, now
from sim_backend.bench import CENTRE_NM, Bench

LOCKED = Report(format="QPSK", polarizations=2, snr_db=20.0, symbol_rate_hz=32e9)
FOR_EVER = Screen(size_px=128, persistence=math.inf)


def qpsk(seed, biases):
    rng = np.random.default_rng(seed)
    noise = 0.05 * rng.standard_normal((2, 8000)).view(complex)
    return (rng.choice(CONSTELLATIONS["QPSK"], (2, 4000)) + noise + np.c_[biases]).astype(np.complex64)


def draw(screens, symbols, report=LOCKED):
    screens.take(Analysis(report, Reception(), symbols))
    return [each.pixels for each in screens.pictures(FOR_EVER)]


def test_persistence_does_not_smear_a_fault_when_the_receiver_turns_and_swaps():
    screens = Constellations()
    first = draw(screens, qpsk(0, [0.3, 0.1j]))
    for seed, turn in enumerate((1j, -1, -1j), 1):
        last = draw(screens, (turn * qpsk(seed, [0.3, 0.1j]))[:: (-1) ** seed])
    for before, after in zip(first, last, strict=True):
        assert not np.array_equal(before, after)
        assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.95


def test_persistence_keeps_a_signal_and_forgets_it_when_it_changes():
    screens = Constellations()
    old = draw(screens, qpsk(0, [0, 0]))[0] > 200
    assert draw(screens, 0.5 * qpsk(1, [0, 0]))[0][old].min() > 50
    assert not draw(screens, 0.5 * qpsk(2, [0, 0]), replace(LOCKED, snr_db=15.0))[0][old].any()


def shot(samples=(1, 1, 1), **found):
    analysis = Analysis(LOCKED, Reception(**found))
    return diagnostics.Shot(Capture(samples), analysis, 80e9, [0], np.ones(1, np.complex64))


def test_the_spectrum_puts_a_tone_at_its_frequency_with_its_power():
    frequency_ghz, density_db = diagnostics.spectrum(
        shot(0.1 * np.exp(-0.25j * np.pi * np.arange(4096)))
    ).curves["X"]
    assert frequency_ghz[density_db.argmax()] == -10
    assert np.sum(10 ** (density_db / 10)) * 80e9 / len(density_db) == pytest.approx(0.01, rel=0.01)


def test_the_equalizers_response_peaks_where_its_taps_pass_a_tone():
    tone = np.exp(2j * np.pi * 8e9 * np.arange(24) / 64e9)
    frequency_ghz, gain_db = diagnostics.equalizer(shot(taps=tone.conj()[None, :, None])).curves["X to X"]
    assert frequency_ghz[gain_db.argmax()] == pytest.approx(8)


def test_the_noise_markers_bound_what_gives_the_osnr():
    trace = Bench().spectrum(CENTRE_NM, 5.0, 0.1, 1251)
    chart = osa_chart(Sweep(sweep_osnr(trace), trace, 0.0, math.inf))
    (low_nm, high_nm), noise_mw = chart.markers, 10 ** (chart.curves["Noise"][1][0] / 10)
    inside = (low_nm <= trace.wavelength_nm) & (trace.wavelength_nm <= high_nm)
    osnr = np.sum(trace.power_mw[inside] - noise_mw) * 0.004 / (noise_mw * 0.1002)
    assert 10 * np.log10(osnr) == pytest.approx(24, abs=0.05)


def test_exported_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    log = ReadingLog()
    for number in (1, 2):
        log.add(Reading(number, now(), Report(source="=1+1.npz", cd_ps_nm=-5.0)))
        log.save(str(tmp_path / "readings.csv"))
    rows = csv.DictReader((tmp_path / "readings.csv").read_text("utf-8-sig").splitlines())
    assert [(row["source"], row["cd_ps_nm"]) for row in rows] == [("'=1+1.npz", "-5.0")] * 2
