"""The product's default estimator on a study's captures, and the range that a paper's model holds for."""

from dataclasses import asdict
from typing import Any

import numpy as np

from analyzer.measure.calibration import Conditions, Observation
from analyzer.monitor.calibration_fit import fit
from models.studies.captures import Data, rows_of
from sim_backend.link import Link

CALIBRATION_POINTS = 6


def default_osnr_db(link: Link, training: Data, test: Data) -> np.ndarray:
    """Each test capture's reading, calibrated on six training captures. NaN where it named no or a wrong format."""
    usable = rows_of(training, training["default_format"] == training["format"])
    wanted_db = np.linspace(usable["osnr_db"].min(), usable["osnr_db"].max(), CALIBRATION_POINTS)
    points = rows_of(usable, np.abs(usable["osnr_db"] - wanted_db[:, None]).argmin(axis=1))
    columns = (points[key] for key in ("osnr_db", "default_snr_db", "default_snr_std_db"))
    calibration = fit([Observation(*row) for row in zip(*columns, strict=True)], _conditions(link))
    return np.array(
        [
            calibration.osnr_db(snr_db, 0.0)[0] if right else np.nan
            for snr_db, right in zip(
                test["default_snr_db"], test["default_format"] == test["format"], strict=True
            )
        ]
    )


def signal_facts(link: Link, training: Data) -> dict[str, Any]:
    """An entry of a card's ``signals``."""
    return {
        "conditions": asdict(_conditions(link)),
        **{
            name: [round(float(extreme(training[key])), 2) for extreme in (np.nanmin, np.nanmax)]
            for name, key in (("osnr_db", "osnr_db"), ("snr_db", "default_snr_db"))
        },
    }


def _conditions(link: Link) -> Conditions:
    return Conditions(link.format, link.polarizations, link.symbol_rate_hz)
