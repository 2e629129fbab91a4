"""Fitting a calibration to observations, and refusing one that would give wrong readings."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from analyzer.errors import InputError
from analyzer.measure.calibration import Z95, Calibration, Conditions, Observation

MIN_POINTS = 3
MIN_SPAN_DB = 3.0
MAX_MISFIT_DB = 0.5
MIN_PENALTY_DB = -1.0
MAX_PENALTY_DB = 8.0

_DB_PER_NEPER = 10 / math.log(10)
_LEAST_STD_DB = 0.02  # no point is trusted more than this, whatever its length

Floats = NDArray[np.float64]


def fit(
    observations: Sequence[Observation], conditions: Conditions, reference: str | None = None
) -> Calibration:
    """Least squares in dB, with one point for each OSNR; ``reference`` names the spectrum analyzer."""
    osnr_db, snr_db, std_db = (
        np.array([getattr(each, name) for each in observations])
        for name in ("osnr_db", "snr_db", "snr_std_db")
    )
    levels_db, point, shots = np.unique(osnr_db, return_inverse=True, return_counts=True)
    if len(levels_db) < MIN_POINTS or np.ptp(levels_db) < MIN_SPAN_DB:
        raise InputError(
            f"a calibration needs {MIN_POINTS} or more different OSNRs that span {MIN_SPAN_DB:g} dB: "
            f"got {', '.join(f'{each:.1f}' for each in levels_db) or 'none'}"
        )
    mean_snr_db = np.bincount(point, snr_db) / shots
    mean_std_db = np.sqrt(np.bincount(point, std_db**2)) / shots
    weight_db = np.hypot(mean_std_db, _LEAST_STD_DB)
    design = np.column_stack([10 ** (-levels_db / 10), np.ones(len(levels_db))])
    parameters = _solve(design, mean_snr_db, weight_db)
    misfit_db = mean_snr_db + 10 * np.log10(design @ parameters)

    # The points' own scatter, by Student's t, holds the OSA's noise and the model's misfit too.
    jacobian = _DB_PER_NEPER * design / (design @ parameters * weight_db)[:, None]
    least = Z95 * math.sqrt(np.mean((mean_std_db / weight_db) ** 2))
    covariance = max(_half_width(misfit_db / weight_db), least) ** 2 * np.linalg.pinv(jacobian.T @ jacobian)
    shot_db = _half_width(snr_db - mean_snr_db[point] + misfit_db[point])
    excess_db = math.sqrt(max(shot_db**2 - Z95**2 * np.mean(std_db**2), 0))

    created = datetime.now(UTC).isoformat(timespec="seconds")
    slope, floor = parameters.tolist()
    calibration = Calibration(
        conditions, slope, floor, covariance.tolist(), excess_db, list(observations), created, reference
    )
    _check(calibration, levels_db, misfit_db)
    return calibration


def _solve(design: Floats, snr_db: Floats, weight_db: Floats) -> Floats:
    """Slope and floor, neither below zero. In relative terms the model is linear, and close to dB."""
    noise = 10 ** (-snr_db / 10)
    parameters, _ = optimize.nnls(design / (noise * weight_db)[:, None], 1 / weight_db)
    return np.maximum(parameters, [1e-9, 0.0])


def _half_width(residuals: Floats) -> float:
    """Of 95 % of values like these, from which two parameters were fitted."""
    freedom = len(residuals) - 2
    return float(special.stdtrit(freedom, 0.975) * math.sqrt(np.sum(residuals**2) / freedom))


def _check(calibration: Calibration, levels_db: Floats, misfit_db: Floats) -> None:
    least_db, most_db = calibration.range_db
    if calibration.snr_db(most_db) - calibration.snr_db(least_db) < 0.5:
        raise InputError(
            "the SNR does not rise with the OSNR: check that each reading belongs to its capture"
        )
    if abs(misfit_db[worst := np.argmax(np.abs(misfit_db))]) > MAX_MISFIT_DB:
        source = next(each.source for each in calibration.observations if each.osnr_db == levels_db[worst])
        raise InputError(
            f"the points do not lie on one curve: the one at {levels_db[worst]:.2f} dB ({source}) is "
            f"{abs(misfit_db[worst]):.1f} dB off; check its reading, and the receiver's input power"
        )
    if calibration.penalty_db < MIN_PENALTY_DB:
        raise InputError(
            f"the captures are {-calibration.penalty_db:.1f} dB cleaner than these OSNRs allow: the OSA must "
            "integrate the signal's power, not read its peak, and refer the noise to 0.1 nm"
        )
    if calibration.penalty_db > MAX_PENALTY_DB:
        raise InputError(
            f"the captures hold {calibration.penalty_db:.1f} dB more noise than these OSNRs account for: "
            "check that the OSA sees the same light, ahead of any filter, and refers the noise to 0.1 nm"
        )
