"""Cramer-Rao bounds on a blind estimate of SNR, with the signal's power unknown too."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from analyzer.modulation import CONSTELLATIONS
from analyzer.units import from_db


def snr_bound_db(name: str, snr_db: float, sample_count: int) -> float:
    """The least standard deviation of an unbiased estimate from amplitudes alone.

    Amplitudes follow a mixture of Rice distributions, one for each point of the constellation.
    """
    radii, counts = np.unique(np.abs(CONSTELLATIONS[name]).round(9), return_counts=True)
    amplitudes, step = np.linspace(1e-4, radii.max() + 6 * from_db(-snr_db / 2), 4000, retstep=True)

    def shares(gain: float, sigma: float) -> np.ndarray:
        rings = stats.rice.pdf(amplitudes[:, None], radii / sigma, scale=gain * sigma)
        return rings @ counts / counts.sum() * step

    return _bound_db(shares, snr_db, sample_count)


def coherent_snr_bound_db(name: str, snr_db: float, sample_count: int) -> float:
    """The same from the symbols themselves, where the carrier is known and has no phase noise."""
    points, rms = CONSTELLATIONS[name], from_db(-snr_db / 2)
    step, reach = rms / 4, np.abs(points).max() + 6 * rms
    axis = np.arange(-reach, reach, step)[:, None]

    def shares(gain: float, sigma: float) -> np.ndarray:
        i, q = (step * stats.norm.pdf(axis, gain * each, gain * sigma) for each in (points.real, points.imag))
        return (i @ q.T).ravel() / len(points)

    return _bound_db(shares, snr_db, sample_count)


def _bound_db(shares: Callable[[float, float], np.ndarray], snr_db: float, sample_count: int) -> float:
    """``shares`` gives each cell's probability, from the gain and the noise on one axis before that gain."""

    def changed(gain_db: float, snr_change_db: float) -> np.ndarray:
        return shares(from_db(gain_db / 2), np.sqrt(from_db(-snr_db - snr_change_db) / 2))

    change_db = 1e-3
    slopes = np.stack([changed(*change) - changed(*-change) for change in change_db * np.eye(2)])
    slopes /= 2 * change_db
    information = (slopes / (changed(0, 0) + 1e-30)) @ slopes.T
    return float(np.sqrt(np.linalg.inv(information)[1, 1] / sample_count))
