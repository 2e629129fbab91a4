"""Impairments against their truth, with faults at both ends together; and the diagnosis of single faults.

python -m benchmarks.impairments [--links N] [--seed N] [--faint]
"""

import argparse
from collections import defaultdict

import numpy as np

import analyzer
from analyzer.measure.osnr import osnr_above_snr_db
from benchmarks.opticomm_link import opticomm_capture
from sim_backend.link import IDEAL, Link
from sim_backend.simulate import simulate

MAKERS = {"simulator": simulate, "OptiCommPy": opticomm_capture}
LIMITS = {
    "skew_ps": 0.2,
    "quadrature_deg": 0.3,
    "gain_imbalance_db": 0.1,
    "dgd_ps": 1,
    "pdl_db": 0.2,
    "linewidth": 0.3,
}
#: A fault's cause in the diagnosis, the link's field, and the range that it is drawn from.
FAULTS = (
    ("transmitter_quadrature", "tx_quadrature_deg", 5, 12),
    ("transmitter_gain_imbalance", "tx_gain_imbalance_db", 0.8, 2),
    ("transmitter_skew", "tx_skew_ps", 1.5, 5),
    ("transmitter_bias", "bias", 0.05, 0.2),
    ("transmitter_compression", "compression", 0.45, 0.7),
    ("receiver_quadrature", "rx_quadrature_deg", 5, 12),
    ("receiver_gain_imbalance", "rx_gain_imbalance_db", 0.8, 2),
    ("receiver_skew", "rx_skew_ps", 1.5, 5),
    ("phase_noise", "linewidth_hz", 2e6, 5e6),
    ("pdl", "pdl_db", 2.5, 5),
    ("clipping", "full_scale_rms", 1.8, 2.4),
)


def plain_link(rng: np.random.Generator, formats: tuple[str, ...]) -> Link:
    rate_hz, name = rng.choice([25e9, 32e9, 45e9, 60e9]), str(rng.choice(formats))
    snr_db = rng.uniform(20 if name == "64QAM" else 15, 25)
    return IDEAL.changed(
        format=name, symbol_rate_hz=rate_hz, sample_rate_hz=rate_hz * rng.uniform(2, 3), adc_bits=8,
        rolloff=rng.choice([0.1, 0.2, 0.35, 0.5]), osnr_db=snr_db + osnr_above_snr_db(2, rate_hz),
        frequency_offset_hz=rng.choice([-1, 1]) * rng.uniform(0.1e9, 2e9), cd_ps_nm=rng.uniform(0, 1700),
        linewidth_hz=50e3, lo_linewidth_hz=50e3,
    )  # fmt: skip


def faulty_link(rng: np.random.Generator) -> Link:
    link = plain_link(rng, ("QPSK", "16QAM", "16QAM", "64QAM"))
    symbol_ps = 1e12 / link.symbol_rate_hz
    most = {"skew_ps": symbol_ps / 4, "quadrature_deg": 6, "gain_imbalance_db": 1.2}
    ends = {f"{end}_{key}": size * rng.uniform(-1, 1) for end in ("tx", "rx") for key, size in most.items()}
    linewidth_hz = 50e3 * 10 ** rng.uniform(0, 1)
    return link.changed(
        dgd_ps=rng.uniform(0, symbol_ps / 2), pdl_db=rng.uniform(0, 2), bias=rng.uniform(0, 0.05),
        linewidth_hz=linewidth_hz, lo_linewidth_hz=linewidth_hz, **ends,
    )  # fmt: skip


def errors_of(report: analyzer.Report, link: Link) -> dict[tuple[str, str], list[float]]:
    """Magnitudes are compared, since the two simulators' signs differ. A missing reading is infinitely wrong."""

    def miss(found: float | None, truth: float) -> float:
        return np.inf if found is None else abs(abs(found) - abs(truth))

    errors = {}
    for end, prefix in (("receiver", "rx"), ("transmitter", "tx")):
        for key in ("skew_ps", "quadrature_deg", "gain_imbalance_db"):
            values = report[end][key] if report[end] else [None]
            errors[end, key] = [miss(value, getattr(link, f"{prefix}_{key}")) for value in values]
    readings, linewidth_hz = report.link or {}, link.linewidth_hz + link.lo_linewidth_hz
    errors["link", "dgd_ps"] = [miss(readings.get("dgd_and_xy_skew_ps"), link.dgd_ps)]
    errors["link", "pdl_db"] = [miss(readings.get("pdl_and_imbalance_db"), link.pdl_db)]
    errors["link", "linewidth"] = [miss(readings.get("linewidth_hz"), linewidth_hz) / linewidth_hz]
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, default=66, help="of each kind, from each maker")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument(
        "--faint", action="store_true", help="64QAM at 15 to 20 dB, where its clusters overlap"
    )
    arguments = parser.parse_args()
    for maker, make in MAKERS.items():
        rng, errors, ranked_first = np.random.default_rng(arguments.seed), defaultdict(list), 0
        for number in range(arguments.links):
            link = faulty_link(rng)
            if arguments.faint:
                link = link.changed(
                    format="64QAM", osnr_db=rng.uniform(15, 20) + osnr_above_snr_db(2, link.symbol_rate_hz)
                )
            for key, values in errors_of(analyzer.analyze(make(link, number).capture), link).items():
                errors[key] += values
            cause, field, low, high = FAULTS[number % len(FAULTS)]
            link = plain_link(rng, ("16QAM", "32QAM", "64QAM")).changed(**{field: rng.uniform(low, high)})
            diagnosis = analyzer.analyze(make(link, number).capture).diagnosis
            ranked_first += bool(diagnosis) and diagnosis[0]["cause"] == cause
        print(f"\n{maker}: the injected fault ranked first in {ranked_first} of {arguments.links}")
        for (end, key), values in errors.items():
            within = np.mean(np.array(values) <= LIMITS[key])
            sizes = f"median {np.median(values):.3f}, worst {max(values):.3f}"
            print(f"  {end:<12}{key:<18} {sizes}, {within:.1%} within {LIMITS[key]}")


if __name__ == "__main__":
    main()
