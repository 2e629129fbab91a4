"""What an analysis found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Status = Literal["ok", "no_signal", "no_lock", "unknown_format"]

_PLAIN = frozenset((type(None), float, str, int, list, dict))


@dataclass(frozen=True)
class Report:
    """One capture's readings, as plain JSON values; ``None`` where one was not measured.

    docs/readings.md defines each. ``report.snr_db`` and ``report["snr_db"]`` are the same.
    """

    source: str | None = None
    status: Status = "ok"
    reason: str | None = None
    failed_stage: str | None = None
    format: str | None = None
    format_confidence: float | None = None
    entropy_bits: float | None = None
    polarizations: int | None = None
    symbol_rate_hz: float | None = None
    frequency_offset_hz: float | None = None
    cd_ps_nm: float | None = None
    symbol_count: int | None = None
    snr_db: float | None = None
    additive_snr_db: float | None = None
    additive_snr_std_db: float | None = None
    evm_percent: float | None = None
    osnr_db: float | None = None
    osnr_basis: Literal["calibrated", "lower_bound", "model"] | None = None
    osnr_low_db: float | None = None
    osnr_high_db: float | None = None
    estimates: dict[str, dict[str, Any]] = field(default_factory=dict)
    osa_osnr_db: float | None = None
    ber: float | None = None
    ber_basis: Literal["counted", "estimated"] | None = None
    q_db: float | None = None
    gmi_bits: float | None = None
    ser: float | None = None
    ber_low: float | None = None
    ber_high: float | None = None
    bit_errors: int | None = None
    bits: int | None = None
    cycle_slips: int | None = None
    ngmi: float | None = None
    fec_margin_db: dict[str, float | None] | None = None
    evm_peak_percent: float | None = None
    reference_snr_db: float | None = None
    pattern_sync: str | None = None
    receiver: dict[str, list[float | None]] | None = None
    transmitter: dict[str, list[float | None]] | None = None
    link: dict[str, float | None] | None = None
    diagnosis: list[dict[str, Any]] = field(default_factory=list)
    unmeasured: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name in [name for name, value in vars(self).items() if type(value) not in _PLAIN]:
            if hasattr(value := vars(self)[name], "item"):  # a numpy scalar, which JSON may not take
                object.__setattr__(self, name, value.item())

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
