"""The Cramer-Rao bound on an SNR that is estimated from amplitudes alone."""

import numpy as np
from scipy import stats

from analyzer.modulation import CONSTELLATIONS
from analyzer.units import from_db


def snr_bound_db(name: str, snr_db: float, sample_count: int) -> float:
    """The least standard deviation of an unbiased estimate, with the signal's power unknown too.

    Amplitudes follow a mixture of Rice distributions, one for each point of the constellation.
    """
    radii, counts = np.unique(np.abs(CONSTELLATIONS[name]).round(9), return_counts=True)
    amplitudes, step = np.linspace(1e-4, radii.max() + 6 * from_db(-snr_db / 2), 4000, retstep=True)

    def density(gain_db: float, snr_change_db: float) -> np.ndarray:
        gain, sigma = from_db(gain_db / 2), np.sqrt(from_db(-snr_db - snr_change_db) / 2)
        rings = stats.rice.pdf(amplitudes[:, None], radii / sigma, scale=gain * sigma)
        return rings @ counts / counts.sum()

    change_db = 1e-3
    slopes = np.stack([density(*change) - density(*-change) for change in change_db * np.eye(2)])
    slopes /= 2 * change_db
    information = (slopes / (density(0, 0) + 1e-30)) @ slopes.T * step
    return float(np.sqrt(np.linalg.inv(information)[1, 1] / sample_count))
