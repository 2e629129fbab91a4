"""A picture of a waterfall: BER, Q and NGMI over one OSNR axis."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analyzer.counting.theory import q_db
from analyzer.waterfall.curve import Waterfall
from analyzer.waterfall.tables import point_rows, title

_LEAST_BER = 1e-12


def save_plot(waterfall: Waterfall, path: Path) -> None:
    rows = point_rows(waterfall)
    columns = {
        name: np.array([row[name] for row in rows], float)
        for name in ("osnr_db", "ber", "ber_low", "ber_high", "q_db", "ngmi")
    }
    osnr_db = columns["osnr_db"]
    crossings_db = [each.theory_osnr_db or 0.0 for each in waterfall.requirements if not each.reason]
    axis_db = np.linspace(min([*osnr_db, *crossings_db]) - 1.5, osnr_db.max() + 1, 120)
    theory = [waterfall.ideal.at(each) for each in axis_db]
    is_bound = np.array([row["osnr_basis"] == "lower_bound" for row in rows])

    figure = Figure(figsize=(7.5, 9), layout="constrained")
    ber, q, ngmi = figure.subplots(3, sharex=True, height_ratios=[2, 1, 1])
    for axes, name, label in ((ber, "ber", "BER"), (q, "q_db", "Q (dB)"), (ngmi, "ngmi", "NGMI")):
        axes.plot(
            axis_db, np.array([each[name] for each in theory], float), "k-", linewidth=1, label="theory"
        )
        values = np.where(columns[name] > 0, columns[name], np.nan) if axes is ber else columns[name]
        for chosen, marker, words in (
            (~is_bound, "C0o", "counted" if waterfall.is_counted else "estimated"),
            (is_bound, "C1>", "at this OSNR or a higher one"),
        ):
            if chosen.any():
                axes.plot(osnr_db[chosen], values[chosen], marker, markersize=5, label=words)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
    least_ber = _draw_errors(ber, waterfall, columns)
    ber.set_title(title(waterfall))
    ber.legend(loc="lower left")
    q.set_ylim(top=q_db(least_ber))
    ngmi.set_xlim(axis_db[0], axis_db[-1])
    ngmi.set_xlabel(f"OSNR{', lower bound' if is_bound.all() else ''} (dB in 12.5 GHz)")
    figure.savefig(path, format="png", dpi=110)


def _draw_errors(axes: Axes, waterfall: Waterfall, columns: dict[str, np.ndarray]) -> float:
    """Intervals, bounds and thresholds. Gives the least BER on the axis."""
    osnr_db, ber, high = columns["osnr_db"], columns["ber"], columns["ber_high"]
    axes.set_yscale("log")
    axes.vlines(osnr_db[ber > 0], columns["ber_low"][ber > 0], high[ber > 0], "C0")
    if (ber == 0).any():
        axes.plot(osnr_db[ber == 0], high[ber == 0], "C0v", fillstyle="none", label="no errors: 95 % bound")
    for each in waterfall.requirements:
        words = each.name
        if each.required_osnr_db is not None and each.theory_osnr_db is not None:
            axes.plot([each.theory_osnr_db, each.required_osnr_db], [each.ber] * 2, "C3|-", linewidth=1.5)
            words += f": {each.required_osnr_db:.2f} dB, penalty {each.penalty_db:.2f} dB"
        axes.axhline(each.ber, color="grey", linestyle=":", linewidth=0.8)
        # The two highest thresholds are close, so one is named under its line.
        place = "top" if each.name == "C-FEC" else "bottom"
        is_late = (each.required_osnr_db or -np.inf) > (osnr_db.min() + osnr_db.max()) / 2
        x, side = (0.01, "left") if is_late else (0.99, "right")
        axes.text(x, each.ber, words, transform=axes.get_yaxis_transform(), ha=side, va=place, fontsize=8)
    shown = [*np.where(ber > 0, ber, high), *(each.ber for each in waterfall.requirements)]
    least = max(min(shown) / 5, _LEAST_BER)
    axes.set_ylim(least, min(max(shown) * 5, 0.5))
    return float(least)
