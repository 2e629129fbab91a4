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
}
FORMATS = tuple(CONSTELLATIONS)

#: From these SNRs up, a format is named reliably on 32,768 symbols.
RECOGNITION_SNR_DB = {"QPSK": 5.0, "8PSK": 10.0, "8QAM": 9.0, "16QAM": 9.0, "32QAM": 13.0, "64QAM": 15.0}


def format_name(text: str) -> str:
    """The proper name of a format typed as ``16qam``, ``16-QAM`` or ``QAM16``."""
    typed = text.upper().replace("-", "").replace(" ", "")
    for name in FORMATS:
        if typed in (name, name[-3:] + name[:-3]):
            return name
    raise InputError(f"unknown format {text!r}: choose from {', '.join(FORMATS)}")
