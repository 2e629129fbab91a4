"""A waterfall's theory, and the OSNR that each FEC threshold needs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from scipy import optimize

from analyzer.counting import theory
from analyzer.counting.alphabet import Alphabet, Shares, gray_alphabet
from analyzer.counting.reference import load_reference
from analyzer.measure.calibration import Conditions
from analyzer.measure.custom import read_points
from analyzer.measure.osnr import osnr_above_snr_db
from analyzer.modulation import CONSTELLATIONS, CUSTOM, SHAPED_FORMATS, shaped_to
from analyzer.units import from_db, to_db
from analyzer.waterfall.sweep import LeftOut, Point

MIN_ERRORS = 10
MAX_MISFIT_DB = 0.5
MIN_PENALTY_DB = -0.3

_NEAR_DB = 2.0
_LEAST_STD_DB = 0.05
_SNR_RANGE_DB = (-15.0, 60.0)
_UNKNOWN_OSNR = "the OSNR is only a lower bound: give a table of OSA readings, or --calibration"


@dataclass(frozen=True)
class Ideal:
    """A perfect transceiver for this signal, with nothing but ASE."""

    alphabet: Alphabet
    probabilities: Shares
    conditions: Conditions

    @classmethod
    def of(cls, points: list[Point], conditions: Conditions, options: Mapping[str, Any]) -> Ideal:
        """For the signal of these points, which were analyzed with these keywords of `analyzer.Analyzer`."""
        name = conditions.format
        grid = read_points(options["constellation"]) if name == CUSTOM else CONSTELLATIONS[name]
        alphabet, probabilities = gray_alphabet(grid), np.full(len(grid), 1 / len(grid))
        if name in SHAPED_FORMATS:
            probabilities = shaped_to(
                CONSTELLATIONS[name], fmean(each.mean("entropy_bits") for each in points)
            )
        if "bit_mapping" in options:
            alphabet = load_reference(options["reference"], options["bit_mapping"]).labelled(alphabet)
        return cls(alphabet, probabilities, conditions)

    @property
    def above_snr_db(self) -> float:
        return osnr_above_snr_db(self.conditions.polarizations, self.conditions.symbol_rate_hz)

    def at(self, osnr_db: float) -> dict[str, float | None]:
        """BER, Q and NGMI."""
        expected = theory.expected(self.alphabet, self.probabilities, from_db(self.above_snr_db - osnr_db))
        ngmi = 1 - expected.lack_bits / self.alphabet.width
        return {"ber": expected.ber, "q_db": expected.q_db, "ngmi": ngmi}

    def osnr_db(self, ber: float) -> float | None:
        """Where it has this BER."""

        def excess(osnr_db: float) -> float:
            return math.log(self.at(osnr_db)["ber"] or 0.0) - math.log(ber)

        low_db, high_db = (each + self.above_snr_db for each in _SNR_RANGE_DB)
        if ber <= 0 or not excess(low_db) > 0 > excess(high_db):
            return None
        return float(optimize.brentq(excess, low_db, high_db, xtol=1e-4))


@dataclass(frozen=True)
class Requirement:
    """The OSNR at which the BER crosses a threshold; ``None`` with a reason where the points do not show it."""

    name: str
    ber: float
    theory_osnr_db: float | None
    required_osnr_db: float | None = None
    penalty_db: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Waterfall:
    """``ideal_db`` is, for each point, the OSNR at which theory has its BER, if that is known well enough."""

    ideal: Ideal
    points: list[Point]
    ideal_db: list[float | None]
    requirements: list[Requirement]
    left_out: list[LeftOut]
    warnings: list[str]

    @property
    def is_counted(self) -> bool:
        return self.points[0].bits is not None

    def penalty_db(self, index: int) -> float | None:
        point, ideal_db = self.points[index], self.ideal_db[index]
        return None if ideal_db is None or point.osnr_basis == "lower_bound" else point.osnr_db - ideal_db


def make_waterfall(
    ideal: Ideal, points: list[Point], left_out: list[LeftOut], thresholds: Mapping[str, float]
) -> Waterfall:
    ideal_db = [
        ideal.osnr_db(each.mean("ber")) if each.bit_errors is None or each.bit_errors >= MIN_ERRORS else None
        for each in points
    ]
    known = [
        (point, level_db)
        for point, level_db in zip(points, ideal_db, strict=True)
        if level_db is not None and point.osnr_basis != "lower_bound"
    ]
    is_blind = all(each.osnr_basis == "lower_bound" for each in points)
    requirements = []
    for name, ber in thresholds.items():
        theory_db = ideal.osnr_db(ber)
        found = _UNKNOWN_OSNR if is_blind else _crossing(ideal, known, theory_db)
        if isinstance(found, str) or theory_db is None:
            requirements.append(Requirement(name, ber, theory_db, reason=str(found)))
        else:
            requirements.append(Requirement(name, ber, theory_db, found, found - theory_db))

    warnings = list(
        dict.fromkeys(text for point in points for each in point.reports for text in each.warnings)
    )
    if (least_db := min((_plausible_db(ideal, *each) for each in known), default=0)) < MIN_PENALTY_DB:
        warnings.append(
            f"the link beats theory by {-least_db:.1f} dB or more: check that the OSA integrates the signal's power, "
            "and refers the noise to 0.1 nm"
        )
    return Waterfall(ideal, points, ideal_db, requirements, left_out, warnings)


def _std_db(ideal: Ideal, point: Point) -> float:
    """Of the OSNR that theory gives for the point's BER."""
    ends_db = [ideal.osnr_db(ber) or 0.0 for ber in point.interval or ()]
    return math.hypot(np.ptp(ends_db) / 4 if ends_db else 0.0, _LEAST_STD_DB)


def _plausible_db(ideal: Ideal, point: Point, ideal_db: float) -> float:
    """The point's penalty, with the benefit of the doubt that few errors leave."""
    penalty_db = point.osnr_db - ideal_db
    return penalty_db if penalty_db >= MIN_PENALTY_DB else penalty_db + 2 * _std_db(ideal, point)


def _crossing(ideal: Ideal, known: list[tuple[Point, float]], theory_db: float | None) -> float | str:
    """The OSNR at which the link does as well as theory does at ``theory_db``, or why that is not known.

    The transceiver's own noise adds to the ASE, so the noise that a BER implies is a straight line in
    1 / OSNR. The line is fitted to the points near the threshold, and never followed beyond them.
    """
    if theory_db is None:
        return "no OSNR gives this BER"
    worse, better = ([each for _, each in known if (each >= theory_db) == side] for side in (False, True))
    if not better:
        return (
            f"no point has a lower BER with {MIN_ERRORS} errors or more: raise the OSNR, or count more bits"
        )
    if not worse:
        return "no point has a higher BER: lower the OSNR"
    near = [
        (point, level_db)
        for point, level_db in known
        if abs(level_db - theory_db) < _NEAR_DB or level_db in (max(worse), min(better))
    ]
    osnr_db, level_db, std_db = np.array(
        [(point.osnr_db, each, _std_db(ideal, point)) for point, each in near]
    ).T
    ase, noise = 10 ** (-osnr_db / 10), 10 ** (-level_db / 10)
    design = np.column_stack([ase, np.ones(len(near))]) / noise[:, None]
    slope, floor = np.linalg.lstsq(design / std_db[:, None], 1 / std_db)[0].tolist()
    misfit_db = np.abs(10 * np.log10(np.maximum(design @ [slope, floor], 1e-3)))
    if np.ptp(osnr_db) == 0 or slope <= 0 or from_db(-theory_db) <= floor:
        return "the BER does not fall as the OSNR rises: check that each reading belongs to its capture"
    if (misfit_db > MAX_MISFIT_DB + 2 * std_db).any():
        return f"the points near it lie up to {misfit_db.max():.1f} dB off one curve: check their OSNRs"
    return -to_db((from_db(-theory_db) - floor) / slope)
