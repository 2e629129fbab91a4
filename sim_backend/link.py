"""The description of a simulated link, and the presets."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from analyzer.errors import InputError
from analyzer.measure.osnr import osnr_above_snr_db
from analyzer.modulation import CONSTELLATIONS, SHAPED_FORMATS, format_name, shaped_to
from analyzer.prbs import PRBS_TAPS

PULSES = ("rrc", "nrz", "rz")

_CHOICES = {"pulse": PULSES, "data": ("random", *PRBS_TAPS), "header_format": ("QPSK", "BPSK")}
_LIMITS = {
    "symbol_rate_hz": (1e6, 1e12),
    "symbol_count": (256, 1 << 22),
    "entropy_bits": (2.1, 6),
    "rolloff": (0.001, 1),
    "compression": (0, 1.5),
    "linewidth_hz": (0, 1e9),
    "lo_linewidth_hz": (0, 1e9),
    "osnr_db": (-30, 100),
    "tx_snr_db": (-30, 100),
    "rx_snr_db": (-30, 100),
    "cd_ps_nm": (-4e5, 4e5),
    "tx_bandwidth_hz": (1e5, 1e13),
    "rx_bandwidth_hz": (1e5, 1e13),
    "optical_filter_hz": (1e5, 1e13),
    "clock_ppm": (-1000, 1000),
    "adc_bits": (2, 16),
    "full_scale_rms": (0.5, 100),
    "polarizations": (1, 2),
    "receiver_polarizations": (1, 2),
    "pilot_period": (2, 1 << 20),
    "header_symbols": (0, 1 << 20),
    "frame_symbols": (2, 1 << 20),
    "training_power_db": (-30, 20),
    "neighbour_spacing_hz": (1e5, 1e13),
    "neighbour_power_db": (-60, 30),
    "drift_rad_s": (-1e10, 1e10),
    "hop_hz": (-1e11, 1e11),
    "hop_at": (0, 1),
    "spur_dbc": (-120, 20),
    "adc_interleave": (2, 1024),
}


@dataclass(frozen=True)
class Link:
    """Transmitter, fibre, coherent receiver and scope. The defaults are those of a fair, imperfect bench.

    ``None`` leaves an impairment out. docs/simulator.md defines each field.
    """

    # Transmitter
    format: str = "16QAM"
    entropy_bits: float | None = None  # of a shaped format; None gives up half a bit
    polarizations: int = 2
    symbol_rate_hz: float = 32e9
    symbol_count: int = 32768
    pulse: str = "rrc"
    rolloff: float = 0.2
    data: str = "random"
    tx_bandwidth_hz: float | None = 30e9
    compression: float = 0.25
    bias: float = 0.02
    tx_gain_imbalance_db: float = 0.2
    tx_quadrature_deg: float = 1.0
    tx_skew_ps: float = 0.3
    tx_snr_db: float | None = 30.0
    linewidth_hz: float = 100e3
    # Fibre
    osnr_db: float | None = 24.0
    cd_ps_nm: float = 1700.0
    dgd_ps: float = 5.0
    pdl_db: float = 0.3
    rotation_deg: float | None = None  # None: a new random state of polarization in each capture
    optical_filter_hz: float | None = 50e9
    # Receiver and scope
    receiver_polarizations: int = 2
    frequency_offset_hz: float = 400e6
    lo_linewidth_hz: float = 100e3
    rx_gain_imbalance_db: float = 0.3
    rx_quadrature_deg: float = 2.0
    rx_skew_ps: float = 0.5
    rx_bandwidth_hz: float | None = 30e9
    rx_snr_db: float | None = 32.0
    sample_rate_hz: float = 80e9
    clock_ppm: float = 10.0
    adc_bits: int | None = 8
    full_scale_rms: float = 4.5
    # Hazards, all off
    pilot_period: int | None = None
    header_symbols: int = 0
    frame_symbols: int = 8192
    header_format: str = "QPSK"
    training_power_db: float | None = None  # of pilots and headers; None puts them on the outermost ring
    neighbour_spacing_hz: float | None = None
    neighbour_power_db: float = 0.0
    drift_rad_s: float = 0.0
    hop_hz: float = 0.0
    hop_rad: float = 0.0
    hop_at: float = 0.5
    spur_dbc: float | None = None
    adc_interleave: int = 8

    def __post_init__(self) -> None:
        object.__setattr__(self, "format", format_name(self.format))
        object.__setattr__(self, "header_format", self.header_format.upper())
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"unknown {name} {getattr(self, name)!r}: choose from {', '.join(choices)}")
        for name, value in vars(self).items():
            low, high = _LIMITS.get(name, (-math.inf, math.inf))
            if isinstance(value, int | float) and not (math.isfinite(value) and low <= value <= high):
                raise InputError(f"{name} must lie between {low:g} and {high:g}, not {value:g}")
        if not 1 <= self.sample_rate_hz / self.symbol_rate_hz <= 64:
            raise InputError("the sample rate must be 1 to 64 times the symbol rate")
        if abs(self.frequency_offset_hz) > self.sample_rate_hz / 2:
            raise InputError("the frequency offset must be under half the sample rate")
        if self.header_symbols >= self.frame_symbols:
            raise InputError("the header must be shorter than its frame")

    @property
    def occupied_hz(self) -> float:
        """The full width of an RRC spectrum; for NRZ and RZ, that of NRZ's main lobe."""
        return self.symbol_rate_hz * (1 + self.rolloff if self.pulse == "rrc" else 2)

    @property
    def ase_snr_db(self) -> float | None:
        """The SNR that ASE alone leaves after a matched filter."""
        if self.osnr_db is None:
            return None
        return self.osnr_db - osnr_above_snr_db(self.polarizations, self.symbol_rate_hz)

    def alphabet(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The points at unit power, and their probabilities where the format is shaped."""
        points = CONSTELLATIONS[self.format]
        if self.format not in SHAPED_FORMATS:
            return points, None
        probabilities = shaped_to(points, self.entropy_bits or math.log2(len(points)) - 0.5)
        return points / math.sqrt(probabilities @ np.abs(points) ** 2), probabilities

    def changed(self, **changes: Any) -> Link:
        known = [each.name for each in fields(self)]
        if unknown := sorted(set(changes) - set(known)):
            raise InputError(f"unknown link setting {unknown[0]!r}: choose from {', '.join(known)}")
        return replace(self, **changes)


#: Nothing but ASE: the start for tests against closed forms.
IDEAL = Link(
    tx_bandwidth_hz=None, compression=0, bias=0, tx_gain_imbalance_db=0, tx_quadrature_deg=0, tx_skew_ps=0,
    tx_snr_db=None, linewidth_hz=0, cd_ps_nm=0, dgd_ps=0, pdl_db=0, optical_filter_hz=None,
    frequency_offset_hz=0, lo_linewidth_hz=0, rx_gain_imbalance_db=0, rx_quadrature_deg=0, rx_skew_ps=0,
    rx_bandwidth_hz=None, rx_snr_db=None, clock_ppm=0, adc_bits=None,
)  # fmt: skip

_IBPSO = IDEAL.changed(
    data="prbs15", linewidth_hz=150e3, lo_linewidth_hz=100e3, frequency_offset_hz=1e9, osnr_db=20.0,
    cd_ps_nm=1700.0, dgd_ps=10.0, optical_filter_hz=50e9, sample_rate_hz=50e9, adc_bits=8,
)  # fmt: skip

PRESETS = {
    "default": Link(),
    "ideal": IDEAL,
    "cnn-paper": IDEAL.changed(
        polarizations=1, receiver_polarizations=1, rotation_deg=0.0, symbol_rate_hz=25e9, pulse="nrz",
        data="prbs15", tx_bandwidth_hz=30e9, rx_bandwidth_hz=30e9, linewidth_hz=100e3, lo_linewidth_hz=100e3,
        cd_ps_nm=50.0, optical_filter_hz=28e9, sample_rate_hz=100e9, adc_bits=8, symbol_count=65536,
    ),
    "ibpso-qpsk": _IBPSO.changed(format="QPSK", symbol_rate_hz=28e9, pulse="rz"),
    "ibpso-16qam": _IBPSO.changed(format="16QAM", symbol_rate_hz=14e9, pulse="nrz"),
    "400zr": Link(
        symbol_rate_hz=59.84375e9, rolloff=0.15, osnr_db=28.0, cd_ps_nm=1360.0, tx_bandwidth_hz=40e9,
        tx_snr_db=24.0, linewidth_hz=300e3, frequency_offset_hz=1.2e9, optical_filter_hz=75e9,
        rx_bandwidth_hz=50e9, sample_rate_hz=128e9, clock_ppm=20.0,
    ),
}  # fmt: skip


def preset(name: str) -> Link:
    if name.lower() not in PRESETS:
        raise InputError(f"unknown preset {name!r}: choose from {', '.join(PRESETS)}")
    return PRESETS[name.lower()]
