"""Links drawn at random from the whole range that the receiver is meant for."""

from typing import Any

import numpy as np

from analyzer.measure.osnr import osnr_above_snr_db
from analyzer.modulation import CONSTELLATIONS, SHAPED_FORMATS
from analyzer.units import from_db, to_db
from sim_backend.link import IDEAL, Link

_SYMBOL_RATES_HZ = (10e9, 14e9, 16e9, 20e9, 25e9, 28e9, 32e9, 40e9, 45e9, 56e9, 64e9)

#: Each hazard, and the settings that leave it out.
WITHOUT: dict[str, dict[str, Any]] = {
    "drift": {"drift_rad_s": 0.0},
    "hop": {"hop_hz": 0.0, "hop_rad": 0.0},
    "spurs": {"spur_dbc": None},
    "neighbours": {"neighbour_spacing_hz": None},
    "pilots": {"pilot_period": None},
    "header": {"header_symbols": 0},
}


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


def stretched(rng: np.random.Generator, link: Link) -> Link:
    """``link`` with any shaping, and now and then with skews, an offset or a clock out to the range's ends."""
    if link.format in SHAPED_FORMATS:
        link = link.changed(entropy_bits=np.log2(len(CONSTELLATIONS[link.format])) - rng.uniform(0.15, 0.9))
    if rng.random() < 0.2:
        tx_ps, rx_ps = rng.uniform(-0.25e12, 0.25e12, 2) / link.symbol_rate_hz
        link = link.changed(tx_skew_ps=tx_ps, rx_skew_ps=rx_ps)
    if rng.random() < 0.15 and (room_hz := 0.45 * link.sample_rate_hz - link.occupied_hz / 2) > 3e9:
        offset_hz = rng.uniform(-1, 1) * room_hz
        bandwidth_hz = link.rx_bandwidth_hz and link.rx_bandwidth_hz + 1.5 * abs(offset_hz)
        link = link.changed(frequency_offset_hz=offset_hz, rx_bandwidth_hz=bandwidth_hz)
    return link.changed(clock_ppm=rng.uniform(-500, 500)) if rng.random() < 0.2 else link


def with_hazards(rng: np.random.Generator, link: Link, share: float = 0.25) -> Link:
    """Each hazard comes with the chance ``share``, at a size from realistic to harsh."""
    has_step_hz, has_step_rad = ((1, 0), (0, 1), (1, 1))[rng.integers(3)]
    frame_symbols = int(_log_uniform(rng, 2048, 32768))
    spacing_hz = link.occupied_hz * _log_uniform(rng, 1.05, 1.6)
    sizes: dict[str, dict[str, Any]] = {
        # A lone input would fade, which is no longer the link that was drawn.
        "drift": {"drift_rad_s": _log_uniform(rng, 10e3, 300e3) * (link.receiver_polarizations - 1)},
        "hop": {
            "hop_hz": float(has_step_hz * rng.choice([-1, 1]) * _log_uniform(rng, 1e6, 50e6)),
            "hop_rad": has_step_rad * rng.uniform(-np.pi, np.pi),
            "hop_at": rng.uniform(0.1, 0.9),
        },
        "spurs": {"spur_dbc": rng.uniform(-50, -25), "adc_interleave": int(rng.choice([4, 8, 16]))},
        "neighbours": {
            "neighbour_spacing_hz": spacing_hz,
            "neighbour_power_db": rng.uniform(-6, 3),
            # Ours is the channel nearest to the local laser, and the scope sees at least a neighbour's edge.
            "frequency_offset_hz": float(np.clip(link.frequency_offset_hz, -spacing_hz / 4, spacing_hz / 4)),
            "sample_rate_hz": max(link.sample_rate_hz, spacing_hz * rng.uniform(1.3, 3)),
        },
        "pilots": {"pilot_period": int(rng.choice([32, 32, 64, 128]))},
        "header": {
            "frame_symbols": frame_symbols,
            "header_symbols": int(frame_symbols * rng.uniform(0.003, 0.03)),
            "header_format": str(rng.choice(["QPSK", "BPSK"])),
        },
    }
    changes = {"training_power_db": None if rng.random() < 0.5 else 0.0}
    for size in sizes.values():
        changes |= size if rng.random() < share else {}
    return link.changed(**changes)


def hazards_of(link: Link) -> list[str]:
    return [name for name, off in WITHOUT.items() if link.changed(**off) != link]


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
