"""The spectrum analyzer's trace, marked where its OSNR was read."""

import time
from datetime import datetime, timedelta

import numpy as np

from analyzer.gui.messages import Chart
from analyzer.measure.osa import trace_osnr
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
    own = trace_osnr(trace)
    if own.ends_nm is None or own.noise_mw is None:
        return Chart(curves, f"{swept}; OSNR {reading.osnr_db:.2f} dB, by the instrument")
    curves["Noise"] = (np.array(own.ends_nm), np.full(2, 10 * np.log10(own.noise_mw)))
    return Chart(curves, f"{swept}; OSNR {reading.osnr_db:.2f} dB", own.ends_nm)
