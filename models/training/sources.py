"""What the networks learn from: whole links, and symbols as other receivers leave them."""

import numpy as np
from scipy import signal

from analyzer.dsp.kernel import Complex
from analyzer.dsp.receiver import receive
from analyzer.dsp.reception import Reception
from analyzer.dsp.symbol_receiver import receive_symbols
from analyzer.inference import UNKNOWN
from analyzer.modulation import (
    COMMON_FORMATS,
    CONSTELLATIONS,
    RECOGNITION_SNR_DB,
    SHAPED_FORMATS,
    grid,
    psk,
    shaped_to,
    unit_power,
)
from analyzer.settings import Settings
from analyzer.units import from_db
from sim_backend.devices import white_noise
from sim_backend.simulate import simulate
from sim_backend.variety import clean_link, dirty_link


def whole_link(rng: np.random.Generator, label: str) -> tuple[Reception, Complex]:
    """A simulated capture through the whole receiver, and the symbols that were sent."""
    points, snr_db = _constellation(rng, label)
    name = "16QAM" if label == UNKNOWN else label
    while True:
        if rng.random() < 0.5:
            link = clean_link(rng, name, snr_db)
        else:
            link = dirty_link(rng, name, snr_db, severity=rng.uniform(0.3, 2.5))
        if link.sample_rate_hz < 4.5 * link.symbol_rate_hz:  # more only takes longer
            break
    link = link.changed(
        symbol_count=int(rng.choice([2048, 4096, 8192, 16384, 32768], p=[0.1, 0.1, 0.15, 0.2, 0.45]))
    )
    shot = simulate(link, rng, None if label in COMMON_FORMATS else points)
    given = Settings(symbol_rate_hz=link.symbol_rate_hz)
    return receive(shot.capture.samples, link.sample_rate_hz, given), shot.sent


def symbol_stream(rng: np.random.Generator, label: str) -> tuple[Reception, Complex]:
    """Symbols through the carrier recovery alone, half of them with the distortions of real transmitters."""
    points, snr_db = _constellation(rng, label)
    count = int(
        np.exp(rng.uniform(np.log(500), np.log(8000))) if rng.random() < 0.45 else rng.uniform(8000, 70000)
    )
    index = rng.integers(len(points), size=count)
    noise = white_noise((count,), from_db(-snr_db), rng)
    sent = points.astype(np.complex64)[index]
    received = _distorted(rng, points, index, sent, noise) if rng.random() < 0.5 else sent + noise
    walk = np.cumsum(rng.standard_normal(count)) * 10 ** rng.uniform(-4, -1.9)
    jitter = rng.standard_normal(count) * rng.choice([0, 0, 0.02, 0.05]) * rng.random()
    received *= np.exp(1j * (walk + jitter + rng.uniform(0, 2 * np.pi)).astype(np.float32))
    return receive_symbols(received[None], Settings(), may_equalize=False), sent[None]


def _constellation(rng: np.random.Generator, label: str) -> tuple[np.ndarray, float]:
    """Points, some of which may repeat, and an SNR. Those near where recognition fails are drawn most."""
    if label == UNKNOWN:
        points, lowest_db = _stranger(rng)
        return unit_power(points), rng.uniform(lowest_db, max(lowest_db + 8, 32))
    points, threshold_db = CONSTELLATIONS[label], RECOGNITION_SNR_DB[label]
    if label in SHAPED_FORMATS:
        given_up_bits = 0.1 + rng.uniform(0, 1) ** 1.5 * (1.6 if label == "PS-16QAM" else 2.4)
        probabilities = shaped_to(points, np.log2(len(points)) - given_up_bits)
        points = unit_power(np.repeat(points, np.rint(8000 * probabilities).astype(int)))
    below_db = 5 if label in COMMON_FORMATS else 3
    spans = ((threshold_db - below_db, threshold_db + 3), (threshold_db, max(27, threshold_db + 8)), (22, 40))
    return points, rng.uniform(*spans[rng.choice(3, p=[0.33, 0.55, 0.12])])


def _stranger(rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """A constellation that is none of ours, and the SNR from which that shows."""

    def rings(*sizes: tuple[int, float]) -> np.ndarray:
        return np.concatenate(
            [radius * psk(n) * np.exp(1j * np.pi / n * rng.integers(2)) for n, radius in sizes]
        )

    def mixed(name: str) -> np.ndarray:
        leak = rng.uniform(0.62, 1) * np.exp(1j * rng.uniform(0, 2 * np.pi))
        return (CONSTELLATIONS[name][:, None] + leak * CONSTELLATIONS[name]).ravel()

    def scattered() -> np.ndarray:
        points = rng.standard_normal((rng.integers(3, 40), 2)).view(complex).ravel()
        return points - points.mean() if rng.random() < 0.5 else np.outer(points[:8], psk(4)).ravel()

    makers = (
        lambda: (grid(4, 1), 8), lambda: (grid(8, 1), 14), lambda: (grid(8, 4), 14), lambda: (grid(3, 2), 14),
        lambda: (grid(32, 32), 28), lambda: (grid(24, 24, corner=4), 26), lambda: (grid(12, 12), 23),
        lambda: (grid(6, 6), 18), lambda: (grid(3, 3), 12), lambda: (grid(5, 5), 17), lambda: (grid(7, 7), 20),
        lambda: (np.delete(grid(3, 3), 4), 17), lambda: (psk(16), 16),
        lambda: (psk(int(rng.choice([3, 6, 12]))), 15),
        lambda: (rings((4, 1), (12, rng.uniform(2.5, 3.2))), 14), lambda: (rings((4, 1), (12, 2.8), (16, 5.2)), 16),
        lambda: (rings((8, 1), (8, rng.uniform(1.6, 2.2))), 14), lambda: (np.append(psk(4), 2 * psk(4)), 12),
        lambda: ((grid(2, 2)[:, None] + grid(2, 2)).ravel(), 12), lambda: (mixed("QPSK"), 18),
        lambda: (mixed("16QAM"), 18), lambda: (mixed("8PSK"), 15), lambda: (scattered(), 17), lambda: (scattered(), 17),
    )  # fmt: skip
    return makers[rng.integers(len(makers))]()


def _distorted(
    rng: np.random.Generator, points: np.ndarray, index: np.ndarray, sent: Complex, noise: Complex
) -> Complex:
    def sometimes(size: float, chance: float = 0.4) -> float:
        return size * rng.uniform(-1, 1) * (rng.random() < chance)

    distinct, inverse = np.unique(points, return_inverse=True)
    points, index = distinct, inverse[index]
    distances = np.abs(points[:64, None] - points)
    spacing = min(float(distances[distances > 1e-6].min()), 0.7)
    rails = []
    squeeze = abs(sometimes(0.8, 0.6)) / max(np.abs(points.real).max(), 1) + 1e-3
    for rail in (points.real, points.imag):
        uneven = sometimes(0.1 * spacing) * np.sin(rng.uniform(2, 9) * rail + rng.uniform(0, 7))
        rails.append(
            np.sin(squeeze * rng.uniform(0.8, 1.1) * rail) / squeeze
            + sometimes(0.07) * min(1, 3.3 * spacing) * rail**2
            + uneven
        )
    moved = rails[0] + 1j * rails[1]
    excess = (np.abs(moved) ** 2 - 1) * min(1, 2.4 / np.abs(moved).max() ** 2, 4 * spacing)
    moved *= np.exp(-abs(sometimes(0.08)) * excess + 1j * sometimes(0.12) * excess)
    moved += sometimes(0.07 * spacing) * rng.standard_normal((len(points), 2)).view(complex).ravel()
    moved += abs(sometimes(0.12, 0.6)) * np.exp(1j * rng.uniform(0, 7)) * moved.conj()
    symbols = unit_power(moved[index]).astype(np.complex64)

    if rng.random() < 0.3 and points.imag.std() > 0.5:  # pilots or a frame header
        chosen = rng.random(len(index)) < rng.uniform(0, 0.06)
        marks = rng.choice([np.abs(points).max(), 1.0]) * (
            grid(2, 2) if rng.random() < 0.7 else grid(2, 2)[::3]
        )
        sent[chosen] = symbols[chosen] = rng.choice(marks, np.count_nonzero(chosen))
    if rng.random() < 0.4:  # echoes, which can split clusters
        taps = rng.standard_normal((5, 2)).view(complex).ravel() * (rng.random(5) < 0.4) + 1e-6
        taps *= min(np.std(noise) * rng.uniform(0.3, 3.5), 0.28 * spacing) / np.linalg.norm(taps)
        taps[2] = 1
        symbols = signal.convolve(symbols, taps.astype(np.complex64), "same", "direct")
    noise = noise * (1 + abs(sometimes(0.5)) * (np.abs(symbols) - 1)) + sometimes(0.2) * noise.conj()
    symbols = symbols * (
        1 + sometimes(0.12 * min(1, 1.6 * spacing), 0.2) * rng.standard_normal(len(index))
    )  # gain noise
    if rng.random() < 0.3:  # heavy tails
        noise *= 1 + rng.uniform(0, 2) * (rng.random(len(index)) < rng.uniform(0, 0.05))
    return (symbols + noise + sometimes(0.25) * np.exp(1j * rng.uniform(0, 7))).astype(np.complex64)
