"""Capture to report, beside OptiCommPy's receiver in the same run.

python -m benchmarks.speed [FORMAT] [--repeats N]
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from unittest.mock import patch

import numpy as np
from optic.dsp.carrierRecovery import cpr
from optic.dsp.core import firFilter, pnorm, pulseShape, resample
from optic.dsp.equalization import edc, mimoAdaptEqualizer

import analyzer
from analyzer.dsp import receiver
from analyzer.dsp.image import Step
from analyzer.measure import readings
from analyzer.modulation import CONSTELLATIONS
from benchmarks.informed_receiver import informed_snr_db
from benchmarks.opticomm_link import opticomm_capture, settings
from sim_backend.link import Link
from sim_backend.simulate import Shot

OSNR_DB = {"QPSK": 18.0, "16QAM": 24.0, "64QAM": 30.0}


def opticomm_receiver(shot: Shot) -> np.ndarray:
    """At the fastest settings found for it, and told the format, rate and dispersion."""
    link = shot.link
    order, rate_hz = len(CONSTELLATIONS[link.format]), link.symbol_rate_hz
    samples = resample(shot.capture.samples.T, settings(inFs=link.sample_rate_hz, outFs=2 * rate_hz))
    samples = firFilter(
        pulseShape(settings(pulseType="rrc", SpS=2, nFilterTaps=129, rollOff=link.rolloff)), samples
    )
    fibre = settings(L=link.cd_ps_nm / 17, D=17, Fc=193.4145e12, Fs=2 * rate_hz, Rs=rate_hz)
    fibre.NfilterCoeffs, fibre.Nfft = 1023, 8192
    samples = pnorm(edc(samples, fibre))
    count = len(samples) // 2
    equalizer = settings(nTaps=15, SpS=2, numIter=2, domain="freq", M=order, constType="qam", prgsBar=False)
    equalizer.alg, equalizer.mu, equalizer.L = ["cma", "rde"], [2e-3, 5e-4], [count // 4, count - count // 4]
    symbols = mimoAdaptEqualizer(samples, equalizer)
    return cpr(symbols, settings(alg="bps", M=order, constType="qam", B=32, N=65, Ts=1 / rate_hz))


def bare_report(live: analyzer.Analyzer, shot: Shot) -> analyzer.Report:
    """Tracking with no error figures, impairments or diagnosis, to show what those add."""
    unmeasured = {
        "count_errors": lambda report, *_: (report, None),
        "with_impairments": lambda report, *_: report,
    }
    nothing = Step(np.zeros((2, 2), complex), np.ones((2, 2)), 1.0)
    with patch.multiple(readings, **unmeasured), patch.object(receiver, "next_step", lambda *_: nothing):
        return live.analyze(shot.capture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", nargs="?", default="16QAM", choices=OSNR_DB)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    link = Link(format=arguments.format, symbol_count=65536, osnr_db=OSNR_DB[arguments.format])
    shots = [opticomm_capture(link, seed) for seed in range(8)]
    live = analyzer.Analyzer()
    counters = {id(shot): analyzer.Analyzer(reference=shot.sent) for shot in shots}
    receivers: dict[str, Callable[[Shot], object]] = {
        "OptiCommPy": opticomm_receiver,
        "blind": lambda shot: analyzer.analyze(shot.capture),
        "tracking": lambda shot: live.analyze(shot.capture),
        "counting": lambda shot: counters[id(shot)].analyze(shot.capture),
        "bare": lambda shot: bare_report(live, shot),
    }
    times_ms: dict[str, list[float]] = {name: [] for name in receivers}
    for _ in range(1 + arguments.repeats):
        for name, run in receivers.items():
            for shot in shots:
                start = time.perf_counter()
                run(shot)
                times_ms[name].append(1e3 * (time.perf_counter() - start))
    medians_ms = {name: np.median(each[len(shots) :]) for name, each in times_ms.items()}
    for name, median_ms in medians_ms.items():
        print(f"{name:<11}{median_ms:7.1f} ms {medians_ms['OptiCommPy'] / median_ms:6.1f}x")

    # The informed receiver corrects no IQ faults, so it gets a link without them.
    plain = link.changed(
        **{name: 0.0 for name in vars(link) if any(part in name for part in ("gain", "quad", "skew", "bias"))}
    )
    gaps_db = [
        analyzer.analyze(shot.capture).snr_db - informed_snr_db(shot)
        for shot in (opticomm_capture(plain, seed) for seed in range(8))
    ]
    print(
        f"SNR less that of a receiver that knows the symbols: {min(gaps_db):+.3f} to {max(gaps_db):+.3f} dB"
    )
    tracemalloc.start()
    analyzer.analyze(shots[0].capture)
    print(f"Peak allocation in one analysis: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
