"""Error counting beside OptiCommPy's, on the same symbols: python -m benchmarks.counting"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from optic.comm.metrics import fastBERcalc, monteCarloGMI
from threadpoolctl import threadpool_limits

import analyzer
from analyzer.counting import SignalModel, count_errors, load_reference
from analyzer.dsp.symbols import Symbols
from analyzer.modulation import CONSTELLATIONS
from analyzer.units import from_db
from sim_backend.devices import white_noise
from sim_backend.link import Link
from sim_backend.simulate import simulate
from sim_backend.transmitter import draw_symbols

SYMBOLS = 65536
CASES = (
    ("QPSK", 8, "qam"),
    ("8PSK", 13, "psk"),
    ("16QAM", 15, "qam"),
    ("64QAM", 21, "qam"),
    ("256QAM", 27, "qam"),
)


def fastest_ms(*calls: Callable[[], object], rounds: int = 3) -> list[float]:
    """Processor time, with the calls taking turns, so that other work on the machine favours neither."""
    times = np.empty((rounds, len(calls)))
    for index in np.ndindex(times.shape):
        start, count = time.process_time(), 0
        while time.process_time() < start + 0.05:
            calls[index[1]]()
            count += 1
        times[index] = (time.process_time() - start) / count
    return (1e3 * times.min(axis=0)).tolist()


def peer(received: np.ndarray, sent: np.ndarray, order: int, kind: str) -> tuple[float, float, float]:
    ber, ser, _ = fastBERcalc(received.T.copy(), sent.T.copy(), order, kind)
    gmi, _ = monteCarloGMI(received.T.copy(), sent.T.copy(), order, kind)
    return ber.mean(), ser.mean(), gmi.mean()


def compare(name: str, snr_db: float, kind: str) -> None:
    rng, points, noise = np.random.default_rng(0), CONSTELLATIONS[name], from_db(-snr_db)
    sent = draw_symbols(Link(format=name, data="prbs23"), SYMBOLS, rng)
    received = sent + white_noise(sent.shape, noise, rng)
    symbols = Symbols(received, received, 0.0, np.zeros((2, 1)), 0.0, 0.0)
    model = SignalModel(name, points, np.full(len(points), 1 / len(points)), 1.0, noise)
    ours = [
        partial(count_errors, analyzer.Report(), symbols, model, reference)
        for reference in (load_reference(sent), load_reference("prbs23"), None)
    ]
    theirs = partial(peer, received, sent, len(points), kind)
    (counted, _), _, (estimated, _) = (call() for call in ours)
    figures = zip(
        (counted.ber, counted.ser, counted.gmi_bits), theirs(), (estimated.ber, estimated.ser, estimated.gmi_bits),
        strict=True,
    )  # fmt: skip
    by_file, by_prbs, by_theory, by_peer = fastest_ms(*ours, theirs)
    cells = [" / ".join(f"{value:.4g}" for value in each) for each in figures]
    cells += [f"{by_peer:.0f}", *(f"{each:.1f} ({by_peer / each:.1f}x)" for each in (by_file, by_prbs))]
    print(f"| {name}, {snr_db} dB | {' | '.join(cells)} | {by_theory:.2f} |")


def share_of_an_analysis() -> None:
    shot = simulate(Link(symbol_count=SYMBOLS, data="prbs23", osnr_db=20))
    analyzers = [analyzer.Analyzer(reference=each) for each in (None, shot.sent, "prbs23")]
    plain, by_file, by_prbs = fastest_ms(
        *(partial(each.analyze, shot.capture) for each in analyzers), rounds=15
    )
    print(
        f"A DP-16QAM analysis: {plain:.1f} ms; {by_file:.1f} ms with its symbols, {by_prbs:.1f} ms with a PRBS"
    )


if __name__ == "__main__":
    print(f"2 x {SYMBOLS} symbols. Figures are ours / OptiCommPy's / theory's, and times in ms.")
    print("| Signal | BER | SER | GMI | OptiCommPy | Symbol file | PRBS | Estimate |")
    with threadpool_limits(1, "blas"):
        for case in CASES:
            compare(*case)
        share_of_an_analysis()
