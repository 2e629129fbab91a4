"""The modulation formats, as points of unit mean power."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analyzer.errors import InputError


def unit_power(points: ArrayLike) -> NDArray[np.complex128]:
    array = np.asarray(points, dtype=np.complex128)
    return array / np.sqrt(np.mean(np.abs(array) ** 2))


def psk(order: int) -> NDArray[np.complex128]:
    return np.exp(2j * np.pi * np.arange(order) / order)


def grid(columns: int, rows: int, corner: int = 0) -> NDArray[np.complex128]:
    """A QAM grid, less a square of ``corner`` x ``corner`` points at each corner."""
    i, q = np.meshgrid(np.arange(1 - columns, columns, 2), np.arange(1 - rows, rows, 2))
    cut = (np.abs(i) > columns - 2 * corner) & (np.abs(q) > rows - 2 * corner)
    return unit_power((i + 1j * q)[~cut])


CONSTELLATIONS: dict[str, NDArray[np.complex128]] = {
    "QPSK": grid(2, 2),
    "8PSK": psk(8),
    "8QAM": unit_power(np.concatenate([np.sqrt(2) * grid(2, 2), (1 + np.sqrt(3)) * psk(4)])),
    "16QAM": grid(4, 4),
    "32QAM": grid(6, 6, corner=1),
    "64QAM": grid(8, 8),
    "BPSK": psk(2),
    "8QAM-rect": grid(4, 2),
    "128QAM": grid(12, 12, corner=2),
    "256QAM": grid(16, 16),
    "PS-16QAM": grid(4, 4),
    "PS-64QAM": grid(8, 8),
}
FORMATS = tuple(CONSTELLATIONS)
COMMON_FORMATS = FORMATS[:6]
#: Those that only a half turn leaves as they were.
OBLONG_FORMATS = ("BPSK", "8QAM-rect")
#: Probabilistically shaped formats, and the uniform ones that have their grids.
SHAPED_FORMATS = {"PS-16QAM": "16QAM", "PS-64QAM": "64QAM"}
CUSTOM = "custom"

#: From these SNRs up, a format is named reliably on 32,768 symbols.
RECOGNITION_SNR_DB = {
    "QPSK": 5.0, "8PSK": 10.0, "8QAM": 9.0, "16QAM": 9.0, "32QAM": 13.0, "64QAM": 15.0,
    "BPSK": 3.0, "8QAM-rect": 9.0, "128QAM": 19.0, "256QAM": 22.0, "PS-16QAM": 12.0, "PS-64QAM": 17.0,
}  # fmt: skip


def maxwell_boltzmann(points: NDArray[np.complex128], shaping: float) -> NDArray[np.float64]:
    """Probabilities in proportion to ``exp(-shaping * |point|^2)``."""
    weights = np.exp(-shaping * (points.real**2 + points.imag**2))
    return weights / weights.sum()


def entropy_bits(probabilities: NDArray[np.float64]) -> float:
    return float(-probabilities @ np.log2(probabilities + 1e-300))


def shaped_to(points: NDArray[np.complex128], bits: float) -> NDArray[np.float64]:
    """The Maxwell-Boltzmann probabilities that have this entropy."""
    low, high = 0.0, 40.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if entropy_bits(maxwell_boltzmann(points, middle)) > bits else (low, middle)
        )
    return maxwell_boltzmann(points, low)


def format_name(text: str) -> str:
    """The proper name of a format typed as ``16qam``, ``16-QAM``, ``DP-16QAM`` or ``QAM16``."""
    typed = text.upper().replace("-", "").replace(" ", "").removeprefix("DP").removeprefix("PM")
    for name in FORMATS:
        plain = name.upper().replace("-", "")
        if typed in (plain, plain[-3:] + plain[:-3]):
            return name
    raise InputError(f"unknown format {text!r}: choose from {', '.join(FORMATS)}")
