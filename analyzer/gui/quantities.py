"""The readings that are numbers: how each is named, scaled and defined, wherever the window shows it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    """``key`` is the report's, ``scale`` its value for one ``unit``, and ``truth`` the simulated link's key."""

    key: str
    title: str
    unit: str
    style: str
    definition: str
    scale: float = 1.0
    truth: str | None = None
    least_span: float = 1.0

    def text(self, value: float, sign: str = "") -> str:
        style = self.style if self.style.endswith("e") else f"z{self.style}"
        return f"{value / self.scale:{sign}{style}}".replace("-", "\N{MINUS SIGN}")

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


FORMAT_DEFINITION = (
    "The modulation format, as the CNN names it and a likelihood fit confirms. DP means two polarizations.\n"
    "The confidence is the CNN's probability for it."
)

_ALL = (
    Quantity(
        "osnr_db", "OSNR", "dB", ".1f",
        "Signal power over the ASE of both polarizations in 12.5 GHz, from the constellation's additive noise.\n"
        "Transceiver noise looks like ASE, so without a calibration, or near its floor, this is a lower bound. "
        "With one, it comes with its 95 % interval.",
        truth="osnr_db",
    ),
    Quantity(
        "osa_osnr_db", "OSA's OSNR", "dB", ".1f",
        "From the spectrum analyzer's last sweep: the signal's integrated power over the noise in 12.5 GHz, "
        "interpolated from both sides.",
    ),
    Quantity(
        "snr_db", "SNR", "dB", ".1f",
        "Signal power over all the error at the decision point, phase noise included, after taking out the "
        "transmitter's static bias and IQ faults.",
    ),
    Quantity(
        "evm_percent", "EVM", "%", ".1f",
        "Rms error vector, normalized to mean power, with the transmitter's faults left in.\n"
        "For peak-normalized EVM, divide by 1.342 for 16QAM, and by 1.528 for 64QAM.",
    ),
    Quantity(
        "ber", "BER", "", ".1e",
        "Bit error ratio before FEC: counted against a known pattern, or else estimated from the constellation.",
    ),
    Quantity("q_db", "Q", "dB", ".1f", "The Q factor of a binary Gaussian channel with this BER, as 20 log Q."),
    Quantity(
        "gmi_bits", "GMI", "bits", ".2f",
        "Generalized mutual information: the bits a symbol that a bit-wise soft decoder can use.",
        least_span=0.1,
    ),
    Quantity(
        "symbol_rate_hz", "Symbol rate", "GBd", ".3f",
        "From the signal's clock line, on the scope's time base.",
        1e9, "symbol_rate_hz", 0.002,
    ),
    Quantity(
        "frequency_offset_hz", "Carrier offset", "MHz", ".1f",
        "The carrier's frequency less the local laser's. Its sign depends on the I/Q wiring.",
        1e6, "frequency_offset_hz", 2.0,
    ),
    Quantity(
        "cd_ps_nm", "Dispersion", "ps/nm", ".0f",
        "Accumulated chromatic dispersion, at 1550 nm unless overridden. Its sign depends on the I/Q wiring.",
        truth="cd_ps_nm", least_span=50.0,
    ),
)  # fmt: skip
QUANTITIES = {each.key: each for each in _ALL}
