"""Random links from the receiver's whole range, with hazards. docs/simulator.md says how they are drawn.

python -m benchmarks.robustness [--links 10000] [--seed N] [--workers N] [--only N...]

`draw(number, seed).shot()` makes any of them again.
"""

import argparse
import faulthandler
import math
import multiprocessing
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import analyzer
from analyzer.modulation import COMMON_FORMATS, FORMATS, RECOGNITION_SNR_DB
from analyzer.units import from_db, to_db
from sim_backend.link import Link
from sim_backend.simulate import Shot, simulate
from sim_backend.variety import WITHOUT, clean_link, dirty_link, hazards_of, stretched, with_hazards

EXCESS_DB = 0.5
HANG_S = 300
#: What makes a report of `ok` a false one.
FALSEHOODS = ("wrong format", "wrong polarizations", "bound too high")


@dataclass(frozen=True)
class Case:
    number: int
    seed: int
    link: Link
    maker: str
    above_floor_db: float

    def shot(self) -> Shot:
        seed = self.seed * 1_000_000 + self.number
        if self.maker == "simulator":
            return simulate(self.link, seed)
        from benchmarks.opticomm_link import opticomm_capture

        return opticomm_capture(self.link, seed)

    def without(self, *hazards: str) -> Case:
        """The same data and noise, less these hazards."""
        changes = {name: value for hazard in hazards for name, value in WITHOUT[hazard].items()}
        return replace(self, link=self.link.changed(**changes))


@dataclass
class Outcome:
    """``loss_db`` is the true SNR less the one reported, and ``twin_loss_db`` is that without the hazard."""

    case: Case
    faults: list[str]
    said: str
    cpu_s: float = 0.0
    loss_db: float = math.nan
    twin_loss_db: float = math.nan
    cures: list[str] = field(default_factory=list)

    @property
    def is_failure(self) -> bool:
        """Under the floor, a refusal is a right answer."""
        return bool(self.faults) and (self.case.above_floor_db >= 0 or self.faults != ["refused"])


def floor_db(name: str, symbol_count: float) -> float:
    """The SNR from which a format must be named.

    Near its threshold, a symbol's evidence for a format grows as the SNR's fourth power or faster, so each
    halving of the record under 32,768 symbols adds 0.75 dB.
    """
    return RECOGNITION_SNR_DB[name] + max(to_db(32768 / symbol_count) / 4, 0)


def draw(number: int, seed: int = 0) -> Case:
    rng = np.random.default_rng([seed, number])
    name = str(rng.choice(COMMON_FORMATS if rng.random() < 0.85 else FORMATS[len(COMMON_FORMATS) :]))
    count = round(4096 * 32 ** rng.random())
    make = dirty_link if rng.random() < 0.7 else clean_link
    # The same draws give the same link at any SNR, so a first pass can tell how much dispersion smears away.
    link_seed = rng.integers(1 << 62)
    first = make(np.random.default_rng(link_seed), name, 20.0)
    low_db = floor_db(name, count - abs(first.cd_ps_nm) * 8e-24 * first.symbol_rate_hz * first.occupied_hz)
    above_db = rng.choice([rng.uniform(-6, 0), 0, rng.uniform(0, max(25 - low_db, 5))], p=[0.1, 0.1, 0.8])
    link = make(np.random.default_rng(link_seed), name, low_db + above_db).changed(symbol_count=count)
    link = with_hazards(rng, stretched(rng, link))
    return Case(number, seed, link, "OptiCommPy" if number % 10 == 9 else "simulator", float(above_db))


def true_snr_db(link: Link) -> float:
    """From ASE and both transceivers' noise."""
    parts_db = (link.ase_snr_db, link.tx_snr_db, link.rx_snr_db)
    return -to_db(sum(from_db(-each) for each in parts_db if each is not None))


def judged(case: Case) -> Outcome:
    link, capture = case.link, case.shot().capture
    start_s = time.process_time()
    try:
        report = analyzer.analyze(capture)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Outcome(case, ["crash"], f"{error!r} at {Path(place.filename).name}:{place.lineno}")
    cpu_s = time.process_time() - start_s
    if report.status != "ok":
        return Outcome(case, ["refused"], f"{report.failed_stage}: {report.reason}", cpu_s)
    excess_db = report.osnr_db - link.osnr_db
    checks = {
        "wrong format": report.format != link.format,
        "wrong polarizations": report.polarizations != link.polarizations,
        "bound too high": excess_db > EXCESS_DB,
        "wrong rate": abs(report.symbol_rate_hz * (1 + link.clock_ppm * 1e-6) / link.symbol_rate_hz - 1)
        > 2e-4,
        "wrong channel": abs(report.frequency_offset_hz - link.frequency_offset_hz) > 0.6 * link.occupied_hz,
    }
    faults = [name for name, is_so in checks.items() if is_so]
    said = f"{report.polarizations} x {report.format}, bound {excess_db:+.2f} dB from the truth"
    return Outcome(case, faults, said, cpu_s, math.nan if faults else true_snr_db(link) - report.snr_db)


def trial(number: int, seed: int) -> Outcome:
    faulthandler.dump_traceback_later(HANG_S, exit=True)  # the pool then starts another worker
    outcome = judged(case := draw(number, seed))
    hazards = hazards_of(case.link)
    if outcome.is_failure:
        outcome.cures = [name for name in hazards if not judged(case.without(name)).faults]
        if len(hazards) > 1 and not outcome.cures and not judged(case.without(*hazards)).faults:
            outcome.cures = ["all of them"]
    elif len(hazards) == 1 and not outcome.faults:
        outcome.twin_loss_db = judged(case.without(*hazards)).loss_db
    faulthandler.cancel_dump_traceback_later()
    return outcome


def warm_up() -> None:
    """So that loading the kernels is not taken for a slow analysis."""
    analyzer.analyze(simulate(Link(symbol_count=8192)).capture)


def outcomes(numbers: list[int], seed: int, workers: int) -> Iterator[Outcome]:
    with multiprocessing.get_context("spawn").Pool(workers, warm_up) as pool:
        pending = [pool.apply_async(trial, (number, seed)) for number in numbers]
        for number, result in zip(numbers, pending, strict=True):
            try:
                yield result.get(HANG_S + 60)
            except multiprocessing.TimeoutError:
                yield Outcome(draw(number, seed), ["hang"], "its process hung or died")


def line(outcome: Outcome) -> str:
    case, link = outcome.case, outcome.case.link
    pulse = f"rrc {link.rolloff:g}" if link.pulse == "rrc" else link.pulse
    return (
        f"link {case.number}: {', '.join(outcome.faults) or 'right'} | {case.maker}, {link.polarizations} x "
        f"{link.symbol_count} {link.format} at {true_snr_db(link):.1f} dB (floor {case.above_floor_db:+.1f}), "
        f"{pulse}, {link.sample_rate_hz / link.symbol_rate_hz:.1f} samples a symbol | "
        f"{' '.join(hazards_of(link)) or 'no hazard'}"
        + (f"; right without {' or '.join(outcome.cures)}" if outcome.cures else "")
        + f" | {outcome.said}"
    )


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({100 * np.mean(flags):.2f} %)" if flags else "none"


def spread(values_db: list[float]) -> str:
    known = [each for each in values_db if not math.isnan(each)]
    return "{:.2f}, {:.2f}, {:.2f}".format(*np.percentile(known, [50, 90, 100])) if known else ""


def summarize(done: list[Outcome]) -> None:
    faults = Counter(fault for each in done if each.is_failure for fault in each.faults)
    inside = [each for each in done if each.case.above_floor_db >= 0]
    slowest = max(done, key=lambda each: each.cpu_s)
    print(f"\n{len(done)} links: {faults['crash']} crashes, {faults['hang']} hangs")
    print(f"Slowest analysis: {slowest.cpu_s:.2f} s of CPU, on link {slowest.case.number}")
    print(f"Locked and right inside the range: {share([not each.faults for each in inside])}")
    for maker in ("simulator", "OptiCommPy"):
        print(f"  {maker}: {share([not each.faults for each in inside if each.case.maker == maker])}")
    print(f"Reported ok, but false: {share([bool(set(each.faults) & set(FALSEHOODS)) for each in done])}")
    print("Failures:", ", ".join(f"{count} {name}" for name, count in faults.most_common()) or "none")
    print(
        "\nSNR lost in dB (median, 90th percentile, worst), on links inside the range with that hazard alone:\n"
    )
    print("| Hazard | Right, among others | Right, alone | Against the truth | Against the link without it |")
    print("|---" * 5 + "|")
    held = [(each, hazards_of(each.case.link) or ["none"]) for each in inside]
    for name in ("none", *WITHOUT):
        among = [each for each, hazards in held if name in hazards and len(hazards) > 1]
        alone = [each for each, hazards in held if hazards == [name]]
        cells = [share([not each.faults for each in group]) if group else "" for group in (among, alone)]
        cells.append(spread([each.loss_db for each in alone]))
        cells.append(spread([each.loss_db - each.twin_loss_db for each in alone]))
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, default=10000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, help="by default, one for each core")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="these links, each shown in full")
    given = parser.parse_args()
    done = []
    for outcome in outcomes(given.only or list(range(given.links)), given.seed, given.workers):
        done.append(outcome)
        if outcome.is_failure or given.only:
            print(line(outcome), flush=True)
        if given.only:
            print(f"  {outcome.case.link}")
    summarize(done)


if __name__ == "__main__":
    main()
