"""The API's cost on lengths, rates and signals far from the usual, and on captures that never lock.

python -m benchmarks.wide [WORD...]

Each row is the median over three captures of the quicker of two blind analyses. The usual is the default link,
DP-16QAM with 2 x 65,536 symbols at 2.5 samples a symbol.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
from scipy import fft, signal

import analyzer
from analyzer.modulation import grid, psk
from sim_backend.devices import white_noise
from sim_backend.link import Link
from sim_backend.simulate import simulate

USUAL = Link(symbol_count=65536)
Maker = Callable[[int], analyzer.Capture]


def link(points: np.ndarray | None = None, **changes: object) -> Maker:
    return lambda seed: simulate(USUAL.changed(**changes), seed, points).capture


def cut(count: int) -> Maker:
    return lambda seed: analyzer.Capture(link()(seed).samples[:, :count], USUAL.sample_rate_hz)


def noise(seed: int, count: int = 163_840) -> analyzer.Capture:
    white = white_noise((2, count), 1, np.random.default_rng(seed))
    return analyzer.Capture(
        signal.lfilter(signal.firwin(63, 0.45), 1, white) + 0.03 * white, USUAL.sample_rate_hz
    )


def ofdm(seed: int) -> analyzer.Capture:
    rng = np.random.default_rng(seed)
    blocks = fft.ifft(rng.choice(grid(4, 4), (2, 602, 256)) * (np.abs(fft.fftfreq(256)) < 0.2), norm="ortho")
    samples = np.concatenate([blocks[..., -16:], blocks], axis=2).reshape(2, -1)
    return analyzer.Capture(samples + white_noise(samples.shape, 0.005, rng), USUAL.sample_rate_hz)


WIDE = {"tx_bandwidth_hz": None, "rx_bandwidth_hz": None, "optical_filter_hz": None}
LOCKS: dict[str, Maker] = {
    "usual": link(),
    **{f"{count:,} symbols": link(symbol_count=count) for count in (4096, 16384, 1 << 20, 1 << 22)},
    "100,003 samples, a prime": cut(100_003),
    "1.56 samples a symbol": link(sample_rate_hz=50e9),
    "16 samples a symbol": link(sample_rate_hz=512e9),
    "40,000 ps/nm": link(cd_ps_nm=40000.0),
    "40,000 ps/nm, 64 GBd RZ": link(
        cd_ps_nm=40000.0, symbol_rate_hz=64e9, sample_rate_hz=200e9, pulse="rz", **WIDE
    ),
    "NRZ": link(pulse="nrz"),
    "roll-off 0.05, QPSK at 6 dB": link(rolloff=0.05, format="QPSK", osnr_db=10.0),
    "one polarization": link(polarizations=1),
    "16QAM at 10 dB": link(osnr_db=14.0),
    "64QAM at 16 dB": link(format="64QAM", osnr_db=20.5),
    "256QAM": link(format="256QAM", osnr_db=32.0),
    "PS-64QAM, 4.5 bits": link(format="PS-64QAM", entropy_bits=4.5),
    "skews of 6 ps": link(tx_skew_ps=6.0, rx_skew_ps=6.0),
    "drift, 1 Mrad/s": link(drift_rad_s=1e6),
    "PRBS7 on QPSK": link(format="QPSK", data="prbs7"),
}
REFUSALS: dict[str, Maker] = {
    "filtered noise": noise,
    "OFDM": ofdm,
    "16QAM at 2 dB OSNR": link(osnr_db=2.0),
    "16QAM at 8 dB OSNR": link(osnr_db=8.0),
    "Gaussian symbols": link(white_noise((9999,), 1, np.random.default_rng(0))),
    "a ring": link(psk(999)),
    "roll-off 0.001": link(rolloff=0.001),
    "one input of two polarizations": link(receiver_polarizations=1),
}
SHORT_REFUSALS: dict[str, Maker] = {
    "4,096 symbols of filtered noise": lambda seed: noise(seed, 10240),
    "4,096 symbols at 2 dB OSNR": link(osnr_db=2.0, symbol_count=4096),
}


def measure(make: Maker) -> tuple[float, analyzer.Capture, set[str]]:
    times_s, statuses = [], set()
    for seed in range(3):
        capture, runs_s = make(seed), []
        for _ in range(2):
            start_s = time.perf_counter()
            statuses.add(analyzer.analyze(capture).status)
            runs_s.append(time.perf_counter() - start_s)
        times_s.append(min(runs_s))
    return float(np.median(times_s)), capture, statuses


def peak_bytes(capture: analyzer.Capture) -> int:
    tracemalloc.start()
    analyzer.analyze(capture)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    usual_s, usual, _ = measure(LOCKS["usual"])
    short_s = measure(LOCKS["4,096 symbols"])[0]
    print("| Capture | Status | Time (ms) | Against the usual | Bytes a sample |\n|---|---|---|---|---|")
    for makers, lock_s in ((LOCKS, None), (REFUSALS, usual_s), (SHORT_REFUSALS, short_s)):
        for name, make in makers.items():
            if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
                continue
            time_s, capture, statuses = measure(make)
            count = capture.samples.shape[1]
            against = (
                f"{time_s / lock_s:.1f} locks"
                if lock_s
                else f"{time_s / count / usual_s * usual.samples.shape[1]:.1f} a sample"
            )
            cells = (
                name,
                ", ".join(sorted(statuses)),
                f"{1e3 * time_s:.1f}",
                against,
                f"{peak_bytes(capture) / count:.0f}",
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
