"""A picture of a calibration: the fit, and the interval that a reading will have."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from analyzer.measure.calibration import MAX_HALF_WIDTH_DB, Calibration
from analyzer.units import format_hz


def save_plot(calibration: Calibration, path: Path) -> None:
    points, conditions = calibration.observations, calibration.conditions
    least_db, most_db = calibration.range_db
    osnr_db = np.linspace(least_db - 2, most_db + 4, 200)
    snr_db = np.array([calibration.snr_db(each) for each in osnr_db])
    std_db = float(np.median([each.snr_std_db for each in points]))
    _, low_db, high_db = np.array([calibration.osnr_db(each, std_db) for each in snr_db]).T
    is_calibrated = high_db - low_db <= 2 * MAX_HALF_WIDTH_DB

    figure = Figure(figsize=(7, 6.5), layout="constrained")
    curve, errors = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    curve.set_title(
        f"{conditions.format}, {format_hz(conditions.symbol_rate_hz, 'Bd')}, {calibration.created[:10]}"
    )
    curve.plot(osnr_db, snr_db, label=f"fit, {calibration.penalty_db:.2f} dB penalty")
    curve.plot([each.osnr_db for each in points], [each.snr_db for each in points], "k.", label="captures")
    if (floor_db := calibration.floor_snr_db) is not None and floor_db < snr_db[-1] + 8:
        curve.axhline(floor_db, color="grey", linestyle="--", label=f"floor, {floor_db:.1f} dB")
    curve.set_ylabel("SNR from additive noise (dB)")

    low_db, high_db = (np.where(is_calibrated, each - osnr_db, np.nan) for each in (low_db, high_db))
    errors.fill_between(osnr_db, low_db, high_db, alpha=0.25, label="95 % interval of one reading")
    if not is_calibrated.all():
        shade = {"color": "0.88", "transform": errors.get_xaxis_transform(), "label": "lower bound only"}
        errors.fill_between(osnr_db, 0, 1, where=~is_calibrated, **shade)
    read_db = np.array([calibration.osnr_db(each.snr_db, 0.0)[0] - each.osnr_db for each in points])
    errors.plot([each.osnr_db for each in points], np.where(np.abs(read_db) < 3, read_db, np.nan), "k.")
    errors.set_xlabel("OSNR on the spectrum analyzer (dB in 12.5 GHz)")
    errors.set_ylabel("Reading minus OSA (dB)")
    for axes in (curve, errors):
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, format="png", dpi=110)
