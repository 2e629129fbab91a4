"""Links drawn at random from the whole range that the receiver is meant for."""

import numpy as np

from analyzer.measure.osnr import osnr_above_snr_db
from analyzer.units import from_db, to_db
from sim_backend.link import IDEAL, Link

_SYMBOL_RATES_HZ = (10e9, 14e9, 16e9, 20e9, 25e9, 28e9, 32e9, 40e9, 45e9, 56e9, 64e9)


def clean_link(rng: np.random.Generator, format: str, snr_db: float) -> Link:
    """Near-ideal transceivers, so that the SNR is the ASE's: 8 bits, RRC pulses and quiet lasers."""
    rate_hz = rng.choice(_SYMBOL_RATES_HZ) * rng.uniform(0.98, 1.02)
    rolloff = rng.choice([0.05, 0.1, 0.15, 0.2, 0.35, 0.5, 1.0])
    sample_rate_hz = rate_hz * max(
        _log_uniform(rng, 1.5, 20 if rng.random() < 0.15 else 4), 1.12 * (1 + rolloff)
    )
    room_hz = min(3e9, 0.45 * sample_rate_hz - rate_hz * (1 + rolloff) / 2)
    cd_ps_nm = rng.choice([0, 1000, 4000, 40000]) * rng.uniform(-1, 1)
    linewidth_hz = 50e3 if abs(cd_ps_nm) <= 1000 else 2e3
    polarizations = int(rng.integers(1, 3))
    fibre = {"dgd_ps": rng.uniform(0, 0.5e12 / rate_hz)}
    if polarizations == 1 and rng.random() < 0.5:
        fibre = {"dgd_ps": 0.0, "receiver_polarizations": 1, "rotation_deg": 0.0}
    return IDEAL.changed(
        format=format, polarizations=polarizations, symbol_rate_hz=rate_hz, rolloff=rolloff, cd_ps_nm=cd_ps_nm,
        osnr_db=snr_db + osnr_above_snr_db(polarizations, rate_hz), sample_rate_hz=sample_rate_hz, adc_bits=8,
        linewidth_hz=linewidth_hz, lo_linewidth_hz=linewidth_hz, frequency_offset_hz=rng.uniform(-1, 1) * room_hz,
        clock_ppm=rng.uniform(-100, 100), **fibre,
    )  # fmt: skip


def dirty_link(rng: np.random.Generator, format: str, snr_db: float, severity: float = 1.0) -> Link:
    """Every impairment at once. ``snr_db`` is that of ASE and transceiver noise together."""
    link = clean_link(rng, format, snr_db)
    rate_hz = link.symbol_rate_hz

    def up_to(size: float) -> float:
        return severity * size * rng.uniform(-1, 1)

    pulse = rng.choice(["rrc", "nrz", "rz"], p=[0.6, 0.25, 0.15])
    if pulse != "rrc":
        link = link.changed(
            pulse=str(pulse), sample_rate_hz=max(link.sample_rate_hz, rate_hz * rng.uniform(1.8, 3))
        )
    transceiver = from_db(-snr_db) * rng.uniform(0.02, 0.3)
    signal_hz = rate_hz * (1 + link.rolloff if pulse == "rrc" else 1.3)
    return link.changed(
        osnr_db=-to_db(from_db(-snr_db) - transceiver) + osnr_above_snr_db(link.polarizations, rate_hz),
        tx_snr_db=-to_db(transceiver / 2), rx_snr_db=-to_db(transceiver / 2),
        data=str(rng.choice(["random", "prbs15", "prbs23", "prbs31"])),
        tx_bandwidth_hz=rate_hz * rng.uniform(0.7, 1.5), rx_bandwidth_hz=rate_hz * rng.uniform(0.6, 1.5) + 3e9,
        optical_filter_hz=signal_hz * rng.uniform(1.05, 2) if rng.random() < 0.6 else None,
        compression=abs(up_to(0.3)), bias=up_to(0.06), pdl_db=abs(up_to(1)) * (link.receiver_polarizations - 1),
        tx_gain_imbalance_db=up_to(0.5), tx_quadrature_deg=up_to(3), tx_skew_ps=up_to(0.04e12 / rate_hz),
        rx_gain_imbalance_db=up_to(1), rx_quadrature_deg=up_to(5), rx_skew_ps=up_to(0.08e12 / rate_hz),
        linewidth_hz=severity * _log_uniform(rng, 10e3, 150e3),
        lo_linewidth_hz=severity * _log_uniform(rng, 10e3, 100e3),
        adc_bits=int(rng.integers(6, 11)), full_scale_rms=rng.uniform(3, 6),
    )  # fmt: skip


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
