"""The fibre and the lasers: DGD, PDL, state of polarization and linewidth."""

import math

import numpy as np

from analyzer.dsp.equalizer import RESPONSE_FREQUENCIES
from analyzer.dsp.kernel import Real
from analyzer.dsp.symbols import PHASE_STEP, Traces
from analyzer.units import to_db

_PAULI = np.array([[[1, 0], [0, -1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]]])
_STEPS = 4  # between the frequencies whose responses are compared
_LEAST_BLOCKS = 24


def channel(response: np.ndarray) -> np.ndarray:
    """The Jones matrices that an equalizer's ``response`` undoes, by frequency, less whole symbols of delay."""
    matrices = (
        np.linalg.pinv(response.swapaxes(0, 1))
        if len(response) == 1
        else np.linalg.inv(response.swapaxes(0, 1))
    )
    if len(response) == 1:
        return matrices
    # The outputs may have settled whole symbols apart.
    turns = (matrices[:-1].conj() * matrices[1:]).sum(axis=(0, 1))
    apart = round(
        np.angle(turns[1] / turns[0]) / (2 * np.pi * (RESPONSE_FREQUENCIES[1] - RESPONSE_FREQUENCIES[0]))
    )
    matrices[:, :, 1] *= np.exp(-2j * np.pi * apart * RESPONSE_FREQUENCIES)[:, None]
    return matrices


def delay_vector_symbols(matrices: np.ndarray) -> Real:
    """The PMD vector at the receiver: it points to the slow state, and its length is the DGD."""
    turns = matrices[_STEPS:] @ np.linalg.inv(matrices[:-_STEPS])
    turn = (turns / np.sqrt(np.linalg.det(turns))[:, None, None]).mean(axis=0)
    sine = -_stokes(turn).imag / 2
    size = float(np.linalg.norm(sine)) + 1e-12
    span = RESPONSE_FREQUENCIES[_STEPS] - RESPONSE_FREQUENCIES[0]
    return sine / size * math.atan2(size, abs(np.trace(turn).real) / 2) / (np.pi * span)


def loss_vectors_db(matrices: np.ndarray, noise: float) -> tuple[Real, Real]:
    """PDL as the receiver and the transmitter see it: each points to the strongest state.

    DGD turns the vector with frequency on its far side, so the longer of the two is the truer.
    """
    vectors = []
    for gram in (matrices @ matrices.conj().mT, matrices.conj().mT @ matrices):
        mean = _stokes((gram / np.trace(gram, axis1=1, axis2=2)[:, None, None]).mean(axis=0)).real
        size = min(float(np.linalg.norm(mean)), 0.999) + 1e-12
        # An equalizer of least squared error stops short of the inverse.
        vectors.append(mean / size * to_db((1 + size) / (1 - size)) * (1 + 1.5 * min(noise, 0.2)))
    return vectors[0], vectors[1]


def arrival(matrices: np.ndarray, polarization: int) -> Real:
    """The unit Stokes vector at which one recovered polarization arrives, at the carrier."""
    middle = len(matrices) // 2
    jones = matrices[middle - 2 : middle + 3, :, polarization]
    vector = _stokes(jones.T @ jones.conj()).real
    return vector / np.linalg.norm(vector)


def phase_walk_rad2(traces: Traces, spread_symbols: float) -> float | None:
    """The variance that the carrier's phase gains each symbol; ``None`` where noise hides it.

    Means over blocks of b symbols step by a variance of two thirds of b times that, plus the readings' noise.
    """
    readings = traces.phase_readings_rad.astype(float).mean(axis=0)
    variance, steps = traces.reading_variance / len(traces.phase_readings_rad), 1
    while len(readings) >= _LEAST_BLOCKS:
        noise = 2 * variance / steps
        hops = _steady_variance(np.diff(readings))
        # Dispersion smears the local laser's phase over its spread.
        if hops > 3 * noise and steps * PHASE_STEP > 2 * abs(spread_symbols):
            # A laser's hop or drift in frequency is no part of the walk, and second differences are free of it.
            walk, bends = 1.5 * (hops - noise), _steady_variance(np.diff(readings, 2)) - 3 * noise
            if bends > 0.6 * walk:
                return walk / (steps * PHASE_STEP)
            if bends > 3 * noise:
                return bends / (steps * PHASE_STEP)
        readings, steps = (readings[:-1:2] + readings[1::2]) / 2, 2 * steps
    return None


def _steady_variance(values: Real) -> float:
    """Without cycle slips and other jumps. The quartiles, 1.35 deviations apart, cannot be swayed by those."""
    low, high = np.sort(values)[[len(values) // 4, 3 * len(values) // 4]]
    return float(values[np.abs(values - (low + high) / 2) <= 3.3 * (high - low)].var())


def _stokes(matrix: np.ndarray) -> np.ndarray:
    return np.einsum("kab,ba->k", _PAULI, matrix)
