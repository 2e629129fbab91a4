"""The spectrum analyzer's trace, marked where its OSNR was read."""

import time
from datetime import datetime, timedelta

import numpy as np
from scipy.ndimage import uniform_filter1d

from analyzer.gui.messages import Chart
from analyzer.instruments import OsaTrace
from analyzer.measure.osa import _find_channel, _find_floor, trace_osnr
from analyzer.monitor.osa_watch import Sweep

_MAX_POINTS = 2000


def osa_chart(sweep: Sweep) -> Chart | str:
    trace, reading = sweep.trace, sweep.reading
    if trace is None:
        return f"No trace: {reading.reason}"
    step = -(-len(trace.power_mw) // _MAX_POINTS)
    starts = np.arange(0, len(trace.power_mw), step)
    level_dbm = 10 * np.log10(np.maximum(np.maximum.reduceat(trace.power_mw, starts), 1e-10))
    curves = {"Trace": (trace.wavelength_nm[starts], level_dbm)}
    begun = datetime.now() - timedelta(seconds=time.monotonic() - sweep.begun)
    swept = f"swept at {begun:%H:%M:%S}"
    if reading.osnr_db is None:
        return Chart(curves, f"{swept}; no OSNR: {reading.reason}")
    if trace_osnr(trace).osnr_db is None:
        return Chart(curves, f"{swept}; OSNR {reading.osnr_db:.2f} dB, by the instrument")
    ends_nm, noise_mw = _noise(trace)
    curves["Noise"] = (np.array(ends_nm), np.full(2, 10 * np.log10(noise_mw)))
    return Chart(curves, f"{swept}; OSNR {reading.osnr_db:.2f} dB", ends_nm)


def _noise(trace: OsaTrace) -> tuple[tuple[float, float], float]:
    """How far out `trace_osnr` reads the noise and integrates the signal, and the level that it finds."""
    first_nm, last_nm = trace.wavelength_nm[[0, -1]].tolist()
    even_nm, step_nm = np.linspace(first_nm, last_nm, len(trace.power_mw), retstep=True)
    power = np.interp(even_nm, trace.wavelength_nm, trace.power_mw)
    resolution = max((trace.resolution_nm or 0.0) / step_nm, 1.0)
    smooth = np.maximum(uniform_filter1d(power, 2 * round(resolution / 5) + 1), 1e-12 * power.max())
    centre, width, reach = _find_channel(even_nm, smooth, trace.channel_nm)
    edge, noise_mw = _find_floor(
        np.stack([power[centre::-1][:reach], power[centre:][:reach]]), width, resolution
    )
    return (float(even_nm[centre - edge + 1]), float(even_nm[centre + edge - 1])), noise_mw
