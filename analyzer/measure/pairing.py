"""The two polarizations are fitted as one constellation. Where they are unlike, that fit misleads."""

import math
from dataclasses import replace

import numpy as np

from analyzer.dsp.kernel import Complex
from analyzer.measure.likelihood import decision_variance, fit_formats
from analyzer.measure.mixture import Fit
from analyzer.measure.verdict import check_alike

_GLANCED_SYMBOLS = 512
_UNLIKE_NOISE = 1.6
_UNLIKE_FOURTH_POWER = 0.25
_AVERAGED = ("additive_noise", "phase_noise", "distortion", "signal_power")


def reconciled(symbols: Complex, fit: Fit) -> Fit:
    """``fit``, or the mean of each polarization's own: one width for all clusters flatters a noisier half."""
    if len(symbols) == 1 or _look_alike(symbols, fit):
        return fit
    by_row = [fit_formats(row, fit.format) for row in symbols]
    check_alike(by_row, fit.format, symbols.shape[1])
    first, second = (fits[fit.format] for fits in by_row)
    means = {name: (getattr(first, name) + getattr(second, name)) / 2 for name in _AVERAGED}
    scatter = math.hypot(first.additive_noise_std, second.additive_noise_std) / 2
    return replace(fit, additive_noise_std=scatter, **means)


def _look_alike(symbols: Complex, fit: Fit) -> bool:
    """The fourth power shows a sparser format that sits on this one's points, as QPSK does on 8PSK's."""
    points = fit.points * math.sqrt(fit.signal_power)
    sample = symbols[:, :: max(1, symbols.shape[1] // _GLANCED_SYMBOLS) | 1]
    low, high = sorted(decision_variance(row, points) for row in sample)
    first, second = np.square(np.square(symbols[:, :4096])).mean(axis=1)
    return bool(high < _UNLIKE_NOISE * low and abs(first - second) < _UNLIKE_FOURTH_POWER)
