"""Readings against the row, or against time within one long record."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analyzer.batch.job import Row

# Key, title, factor, and the least span of the axis, which keeps scatter from looking like a swing.
_TRENDS = (
    ("osnr_db", "OSNR (dB)", 1.0, 1.0),
    ("snr_db", "SNR (dB)", 1.0, 1.0),
    ("evm_percent", "EVM (% rms)", 1.0, 1.0),
    ("frequency_offset_hz", "Carrier offset (MHz)", 1e-6, 10.0),
)


def trends_png(rows: Sequence[Row]) -> bytes | None:
    """Dots, since neighbours may be unrelated captures; ``None`` where there is no trend to draw."""
    trends = [trend for trend in _TRENDS if any(row[trend[0]] is not None for row in rows)]
    if not trends:
        return None
    is_one_record = len({(row["source"], row["frame"]) for row in rows}) == 1 and rows[-1]["start_s"]
    places = np.array([row["start_s"] * 1e6 if is_one_record else at for at, row in enumerate(rows, 1)])
    is_bound = np.array([row["osnr_basis"] == "lower_bound" for row in rows])
    figure = Figure(figsize=(11, height_in := 0.9 + 1.6 * len(trends)))
    # Fixed margins: matplotlib's own layout would draw it all twice.
    figure.subplots_adjust(0.08, 0.55 / height_in, 0.985, 1 - 0.35 / height_in, hspace=0.1)
    panels = figure.subplots(len(trends), sharex=True, squeeze=False)[:, 0]
    size = 5 if len(rows) < 200 else 2
    for panel, (key, title, factor, least_span) in zip(panels, trends, strict=True):
        values = np.array([row[key] for row in rows], float) * factor
        bound, missing = is_bound & (key == "osnr_db"), np.isnan(values)
        panel.plot(places[~bound], values[~bound], "o", color="C0", markersize=size)
        if bound.any():
            panel.plot(places[bound], values[bound], "^", color="C0", markersize=size, label="lower bound")
        if missing.any():
            on_axis = {"transform": panel.get_xaxis_transform(), "markersize": 10}
            panel.plot(
                places[missing], np.zeros(missing.sum()), "|", color="C3", label="no reading", **on_axis
            )
        low, high = np.nanmin(values), np.nanmax(values)
        margin = max(least_span - (high - low), 0.2 * (high - low)) / 2
        panel.set(ylabel=title, ylim=(low - margin, high + margin))
        panel.ticklabel_format(useOffset=False)
        panel.grid(alpha=0.3)
    if any(panels[0].get_legend_handles_labels()):
        panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    panels[-1].set_xlabel("Start of the block (\N{MICRO SIGN}s)" if is_one_record else "Row")
    panels[-1].xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10], integer=not is_one_record))
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
    return png.getvalue()
