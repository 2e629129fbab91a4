"""The largest causes of lost SNR, in dB and in words."""

import math
from dataclasses import dataclass
from typing import Any

from scipy import special

from analyzer.units import from_db, to_db

_MOST = 3
_LEAST_DB = 0.05


@dataclass(frozen=True)
class Cause:
    """``error`` is its power over the signal's, on the polarization that has it.

    ``is_corrected`` marks a fault that the analyzer took out, and another receiver might not.
    """

    name: str
    words: str
    error: float
    is_corrected: bool = False


def diagnose(causes: list[Cause], other_error: float) -> list[dict[str, Any]]:
    """Each cause's cost is what it alone takes from the SNR that ``other_error``, the noise, would leave."""
    found = []
    for cause in sorted(causes, key=lambda each: each.error, reverse=True)[:_MOST]:
        cost_db = to_db(1 + cause.error / other_error)
        if cost_db >= _LEAST_DB:
            verb, end = ("would cost", " uncorrected") if cause.is_corrected else ("costs", "")
            text = f"{cause.words} {verb} {cost_db:.{1 if cost_db >= 0.1 else 2}f} dB{end}"
            found.append({"cause": cause.name, "cost_db": cost_db, "text": text})
    return found


def iq_causes(end: str, where: str, skew_ps: float | None, quadrature_deg: float | None, gain_db: float | None,
              symbol_rate_hz: float | None) -> list[Cause]:  # fmt: skip
    """Each fault adds a mirror image of the signal, whose power has a closed form."""
    causes = []
    if skew_ps is not None and symbol_rate_hz is not None:
        error = (math.pi * skew_ps * 1e-12 * symbol_rate_hz) ** 2 / 14  # the mean of f^2 over a rounded band
        causes.append(("skew", f"IQ skew of {skew_ps:.2g} ps", error))
    if quadrature_deg is not None:
        error = math.tan(math.radians(quadrature_deg) / 2) ** 2
        causes.append(("quadrature", f"quadrature error of {quadrature_deg:.2g} degrees", error))
    if gain_db is not None:
        error = math.tanh(gain_db * math.log(10) / 40) ** 2
        causes.append(("gain_imbalance", f"IQ gain imbalance of {gain_db:.2g} dB", error))
    return [
        Cause(f"{end}_{name}", f"{end} {words}{where}", error, end == "receiver")
        for name, words, error in causes
    ]


def clipping_error(clipped_share: float) -> float:
    """Of a Gaussian waveform, less the part that is only a change of gain; most of it falls in the band."""
    level = -float(special.ndtri(clipped_share / 2))
    cut = clipped_share * (1 + level**2) - level * math.sqrt(2 / math.pi) * math.exp(-(level**2) / 2)
    return 0.7 * (cut - clipped_share**2) / (1 - clipped_share) ** 2


def pdl_share(pdl_db: float) -> float:
    """The share of the additive noise that comes from restoring the weaker polarization."""
    ratio = from_db(pdl_db)
    return 1 - 4 * ratio / (1 + ratio) ** 2
