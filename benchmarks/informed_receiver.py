"""A receiver that knows the link and the symbols: the yardstick for the blind one, with which it shares no code."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import constants, fft, ndimage, signal

from sim_backend.simulate import Shot

TAPS = 41


def informed_snr_db(shot: Shot) -> float:
    """From all the error after a least-squares equalizer and the best two-sided phase average."""
    link, count = shot.link, shot.sent.shape[1]
    spectrum = fft.fftshift(fft.fft(shot.capture.samples.astype(complex)), axes=1)
    length, rate_hz = spectrum.shape[1], link.symbol_rate_hz
    sample_rate_hz = link.sample_rate_hz * (1 + link.clock_ppm * 1e-6)
    frequency_hz = fft.fftshift(fft.fftfreq(length, 1 / sample_rate_hz)) - link.frequency_offset_hz
    pulse = np.cos(np.pi / 2 * np.clip((np.abs(frequency_hz) / rate_hz - 0.5) / link.rolloff + 0.5, 0, 1))
    dispersion = np.pi * link.cd_ps_nm * 1e-3 * 1550e-9**2 / constants.c * frequency_hz**2
    time_s = np.arange(2 * count) / (2 * rate_hz)
    edge = 200 + int(abs(link.cd_ps_nm) * 8e-24 * rate_hz**2)
    sent = shot.sent[:, edge:-edge].astype(complex)
    results = []
    for sign in (1, -1):  # the two simulators' conventions for dispersion differ
        filtered = spectrum * pulse * np.exp(1j * sign * dispersion)
        stream = signal.czt(filtered, len(time_s), np.exp(1j * np.pi * sample_rate_hz / length / rate_hz))
        stream *= np.exp(2j * np.pi * frequency_hz[0] * time_s)
        windows = sliding_window_view(stream, TAPS, axis=1)[:, 2 * edge - TAPS // 2 :: 2][:, : sent.shape[1]]
        results.append(_snr_db(np.hstack(list(windows)), sent))
    return max(results)


def _snr_db(windows: np.ndarray, sent: np.ndarray) -> float:
    covariance = windows.conj().T @ windows
    inverse = np.linalg.pinv(covariance, 1e-9, hermitian=True)
    # The carrier holds still over a few hundred symbols, which is enough for a first set of taps.
    equalized = (windows @ np.linalg.lstsq(windows[:400], sent.T[:400], rcond=0.03)[0]).T
    for _ in range(4):
        trials = [equalized * _carrier(equalized, sent, width).conj() for width in (8, 16, 32, 64, 128, 256)]
        best = min(trials, key=lambda each: np.mean(np.abs(each - sent) ** 2))
        equalized = (windows @ (inverse @ (windows.conj().T @ (sent * equalized / best).T))).T
    gain = np.vecdot(sent, best)[:, None] / np.vecdot(sent, sent)[:, None]
    return float(-10 * np.log10(np.mean(np.abs(best / gain - sent) ** 2) / np.mean(np.abs(sent) ** 2)))


def _carrier(equalized: np.ndarray, sent: np.ndarray, width: int) -> np.ndarray:
    """From the neighbours of each symbol in all polarizations."""
    weights = np.exp(-np.abs(np.arange(-5 * width, 5 * width + 1)) / width)
    weights[5 * width] = 0
    mean = ndimage.convolve1d((equalized * sent.conj()).sum(axis=0), weights)
    return mean / np.abs(mean)
