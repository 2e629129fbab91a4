"""The monitor's rate beside those of acquisition and analysis alone: `python -m benchmarks.monitor_rate`.

DP-16QAM, 2 x 65,536 symbols at 80 GS/s, through the Tektronix driver. It needs two idle cores.
"""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np

from analyzer import Analyzer
from analyzer.instruments import Scope, connect
from analyzer.monitor.engine import Monitor
from benchmarks.rig import rig
from sim_backend.link import Link

COUNT = 20
ROUNDS = 5


def rate_hz(call: Callable[[], object]) -> float:
    begun = time.perf_counter()
    for _ in range(COUNT):
        call()
    return COUNT / (time.perf_counter() - begun)


def monitor_rate_hz(scope: Scope, analyzer: Analyzer) -> float:
    times = []
    with Monitor(scope, analyzer, count=COUNT + 1) as monitor:
        monitor.subscribe(lambda _: times.append(time.perf_counter()))
        monitor.run()
        monitor.wait()
    assert len(times) == COUNT + 1, "there were events"
    return COUNT / (times[-1] - times[0])


def main() -> None:
    print("| Wire | Scope's time (ms) | Acquisition (1/s) | Analysis (1/s) | Monitor (1/s) | Of the slower |")
    print("|---" * 6 + "|")
    analyzer = Analyzer()
    with rig(Link(symbol_count=65536)) as bench:
        for wire, name in (("socket", "scope"), ("VXI-11", "scope_vxi11")):
            with closing(connect("scope", bench.addresses[name])) as scope:
                analyze = partial(analyzer.analyze, scope.acquire())
                assert analyze().status == "ok"
                analysis_s = 1 / rate_hz(analyze)
                for share in (0, 0.7, 2):  # analysis the slower, the two alike, and acquisition the slower
                    bench.ask(acquisition_s=share * analysis_s)
                    rounds = np.array(
                        [
                            (rate_hz(scope.acquire), rate_hz(analyze), monitor_rate_hz(scope, analyzer))
                            for _ in range(ROUNDS)
                        ]
                    )
                    rates = " | ".join(f"{each:.1f}" for each in np.median(rounds, axis=0))
                    ratio = np.median(rounds[:, 2] / rounds[:, :2].min(axis=1))
                    print(
                        f"| {wire} | {1e3 * share * analysis_s:.0f} | {rates} | {100 * ratio:.0f} % |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
