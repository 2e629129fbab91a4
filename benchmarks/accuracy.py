"""Blind recognition and OSNR error on random links, half of them made with OptiCommPy's devices.

python -m benchmarks.accuracy [--links N] [--seed N] [--rarer] [--cache FOLDER]
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from rich.progress import track

import analyzer
from analyzer.modulation import COMMON_FORMATS, CONSTELLATIONS, FORMATS, RECOGNITION_SNR_DB, SHAPED_FORMATS
from benchmarks.opticomm_link import opticomm_capture
from sim_backend.link import Link
from sim_backend.simulate import simulate
from sim_backend.variety import clean_link, dirty_link

MAKERS = {"simulator": simulate, "OptiCommPy": opticomm_capture}
#: Of every five links: two near-ideal, two dirty, and one below the SNR at which its format can be named.
KINDS = ("near-ideal", "dirty", "near-ideal", "dirty", "below")


def draw(number: int, seed: int, names: tuple[str, ...] = COMMON_FORMATS) -> tuple[str, str, Link, float]:
    rng = np.random.default_rng([seed, number])
    maker, name, kind = list(MAKERS)[number % 2], names[number // 2 % 6], KINDS[number // 12 % 5]
    low_db = RECOGNITION_SNR_DB[name]
    above_db = (
        low_db if rng.random() < 0.2 else rng.uniform(low_db, max(25, low_db + 5))
    )  # a fifth sit right at the threshold
    snr_db = low_db - rng.uniform(0, 6) if kind == "below" else above_db
    is_dirty = kind == "dirty" or (kind == "below" and rng.random() < 0.5)
    link = (dirty_link if is_dirty else clean_link)(rng, name, snr_db)
    if name in SHAPED_FORMATS:
        link = link.changed(entropy_bits=np.log2(len(CONSTELLATIONS[name])) - rng.uniform(0.15, 0.9))
    return maker, kind, link, snr_db


def trial(number: int, seed: int, cache: Path | None, names: tuple[str, ...] = COMMON_FORMATS) -> dict:
    maker, kind, link, snr_db = draw(number, seed, names)
    path = cache and cache / f"{seed}-{number}-{link.format}.npy"
    if path and path.exists():
        samples = np.load(path)
    else:
        samples = MAKERS[maker](link, seed * 100_000 + number).capture.samples
        if path:
            np.save(path, samples)
    report = analyzer.analyze(analyzer.Capture(samples, link.sample_rate_hz))
    is_right = (
        report.format == link.format
        and report.polarizations == link.polarizations
        and abs(report.symbol_rate_hz / link.symbol_rate_hz - 1) < 2e-4
    )
    errors_db = {name: each["snr_db"] - snr_db for name, each in report.estimates.items() if each["snr_db"]}
    return {
        "number": number, "maker": maker, "kind": kind, "right": is_right, "errors_db": errors_db,
        "wrong": report.status == "ok" and not is_right,
        "cnn_right": report.estimates.get("cnn", {}).get("format") == link.format,
        "osnr_error_db": report.osnr_db - link.osnr_db if is_right else None,
        "entropy_error_bits": abs(report.entropy_bits - link.entropy_bits) if is_right and link.entropy_bits else 0,
        "text": f"{link.format} at {snr_db:.1f} dB: {report.format or report.reason}",
    }  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, default=900)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--cache", type=Path, help="a folder to keep the captures in")
    parser.add_argument("--rarer", action="store_true", help="the six formats beyond the common six")
    arguments = parser.parse_args()
    names = FORMATS[len(COMMON_FORMATS) :] if arguments.rarer else COMMON_FORMATS
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        work = pool.map(
            partial(trial, seed=arguments.seed, cache=arguments.cache, names=names), range(arguments.links)
        )
        trials = list(track(work, "Links", arguments.links, transient=True))
    for maker in MAKERS:
        made = [each for each in trials if each["maker"] == maker]
        above, below = (
            [each for each in made if (each["kind"] == "below") == flag] for flag in (False, True)
        )
        print(f"\n{maker}")
        for label, group in (("From the thresholds up", above), ("Below them", below)):
            right, wrong, cnn = (sum(each[key] for each in group) for key in ("right", "wrong", "cnn_right"))
            print(f"  {label}: {len(group)} links, {right} right, {wrong} wrong; the CNN alone {cnn} right")
        ideal = [each for each in above if each["kind"] == "near-ideal" and each["right"]]
        errors_db = {"OSNR": [each["osnr_error_db"] for each in ideal]}
        errors_db |= {name: [each["errors_db"][name] for each in ideal] for name in ("cnn", "dnn")}
        for name, values in errors_db.items():
            sizes = np.abs(values)
            print(
                f"  {name} error, {len(ideal)} near-ideal links: mean {sizes.mean():.3f} dB, worst {sizes.max():.3f} dB"
            )
        if arguments.rarer:
            print(f"  Worst entropy error: {max(each['entropy_error_bits'] for each in made):.3f} bit")
        excess_db = max(each["osnr_error_db"] for each in made if each["right"])
        print(f"  The bound's largest excess over the true OSNR, all links: {excess_db:+.2f} dB")
    for each in trials:
        if each["wrong"] or (each["kind"] != "below" and not (each["right"] and each["cnn_right"])):
            print(f"link {each['number']}, {each['maker']}, {each['kind']}, {each['text']}")


if __name__ == "__main__":
    main()
