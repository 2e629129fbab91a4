"""The report's error figures: counted where there is a reference, and otherwise estimated."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from analyzer.counting import theory
from analyzer.counting.alphabet import UNKNOWN, Alphabet, Indices, Shares, SignalModel, gray_alphabet
from analyzer.counting.decisions import decide
from analyzer.counting.prbs_sync import find_prbs
from analyzer.counting.reference import Mismatch, Reference
from analyzer.counting.tracking import Comparison, Match, Sync
from analyzer.dsp.kernel import Complex
from analyzer.dsp.symbols import Symbols
from analyzer.modulation import entropy_bits
from analyzer.report import Report
from analyzer.units import to_db

NO_SYNC = "no pattern sync"

_BIT_FIGURES = ("ber", "q_db", "gmi_bits", "ngmi", "fec_margin_db")
_LEAST_MATCHED = 0.5  # of the symbols that the reference covers
_MOST_IN_BURSTS = 0.25  # of those counted
_MOST_UNEXPLAINED = 0.2  # of the symbols, wrong beyond what the noise accounts for
_WORTH_TELLING = 128  # symbols


@dataclass(frozen=True)
class Tally:
    """One polarization's count. ``noise`` is relative to the signal's power."""

    match: Match
    symbols: int
    symbol_errors: int
    bit_errors: int
    cycle_slips: int
    noise: float
    entropy_bits: float
    lack_bits: float
    notes: list[str]


def count_errors(
    report: Report, symbols: Symbols, model: SignalModel, reference: Reference | None
) -> tuple[Report, Sync | None]:
    """Fill in BER, SER, Q, GMI and what goes with them. The `Sync` is ``None`` unless errors were counted."""
    alphabet = gray_alphabet(model.points)
    if report.evm_percent is not None:
        report = replace(report, evm_peak_percent=report.evm_percent / float(np.abs(model.points).max()))
    if reference is None:
        return _estimated(report, alphabet, model), None

    tallies: list[Tally | None] = []
    words = []
    for row in _uncut(symbols, model.signal_rms):
        try:
            tallies.append(tally := _count(row, model, reference.labelled(alphabet), reference))
            words.append(tally.match.words)
        except Mismatch as mismatch:
            tallies.append(None)
            words.append(f"{NO_SYNC}: {mismatch}")
    names = [f"{name}: " for name in "XY"] if len(tallies) > 1 else [""]
    by_name = [name + each for name, each in zip(names, words, strict=True)]
    if not any(tallies):
        reasons = dict.fromkeys((*_BIT_FIGURES, "ser"), words[0])
        report = replace(report, pattern_sync=words[0], warnings=[*report.warnings, words[0]])
        return replace(report, unmeasured=report.unmeasured | reasons), None

    notes = [
        name + note
        for name, tally, text in zip(names, tallies, words, strict=True)
        for note in (tally.notes if tally else [f"{text}; errors are those of the other polarization"])
    ]
    if (
        len(sent := [each.match.polarization for each in tallies if each]) == 2
        and sent[0] == sent[1] is not None
    ):
        notes.append("both recovered polarizations carry the same sent one: the other was not counted")
    report = replace(report, pattern_sync="; ".join(by_name), warnings=[*report.warnings, *notes])
    sync = Sync(tuple(tally.match if tally else None for tally in tallies))
    return _counted(report, alphabet, [tally for tally in tallies if tally]), sync


def _uncut(symbols: Symbols, signal_rms: float) -> Complex:
    """On the points' scale, with zeros where gaps were cut out, so that the pattern keeps its time."""
    scaled = symbols.corrected.astype(np.complex64, copy=False) * np.float32(1 / signal_rms)
    if symbols.positions is None:
        return np.ascontiguousarray(scaled)
    whole = np.zeros((len(scaled), symbols.positions[-1] + 1), np.complex64)
    whole[:, symbols.positions] = scaled
    return whole


def _count(received: Complex, model: SignalModel, alphabet: Alphabet, reference: Reference) -> Tally:
    if reference.prbs:
        if not alphabet.width:
            raise Mismatch(f"{len(alphabet.points)} points carry no whole number of bits")
        comparison = Comparison(received, model.points, alphabet.turns)
        match = find_prbs(comparison, reference.prbs, alphabet, model)
        if match is None:
            raise Mismatch(
                f"the bits are not {reference.prbs.upper()}; check the pattern and the bit mapping"
            )
        return _tally(comparison, match, alphabet, model)
    failure = Mismatch(f"the reference's symbols are not the points of {model.format}")
    for frame in reference.frames(alphabet):
        comparison = Comparison(received, model.points, alphabet.turns)
        try:
            match = frame.find(comparison, is_hasty=True)
            if match is None or np.count_nonzero(~comparison.is_matched & (received != 0)) > _WORTH_TELLING:
                comparison = Comparison(received, model.points, alphabet.turns)
                match = frame.find(comparison)
            if match is None:
                raise Mismatch("the reference is nowhere in the record; check that it is what was sent")
            return _tally(comparison, match, alphabet, model)
        except Mismatch as mismatch:
            failure = mismatch
    raise failure


def _tally(comparison: Comparison, match: Match, alphabet: Alphabet, model: SignalModel) -> Tally:
    symbols, sent, turn = comparison.counted()
    matched, covered = np.count_nonzero(comparison.is_matched), np.count_nonzero(comparison.is_covered)
    in_bursts = np.count_nonzero((comparison.sent != UNKNOWN) & ~comparison.is_matched)
    if matched < _LEAST_MATCHED * covered or in_bursts >= _MOST_IN_BURSTS * len(sent):
        raise Mismatch(f"only {100 * matched / covered:.0f} % of the symbols follow the reference")

    ideal = alphabet.points.astype(np.complex64).take(sent)
    power = float(np.vdot(ideal, ideal).real)
    # The blind scale decides, since a gain fitted to the reference would shrink with every burst.
    symbols *= np.float32(1 / np.abs(model.points).max())
    errors = symbols - ideal
    error_power = max(float(np.vdot(errors, errors).real), 1e-12 * power)
    excess_gain = complex(np.vdot(ideal, errors)) / power
    noise = max(error_power / power - abs(excess_gain) ** 2, 1e-12) / abs(1 + excess_gain) ** 2
    probabilities, labels = _sent_probabilities(sent, alphabet, model), alphabet.labels.take(sent)
    decided, lack = decide(symbols, labels, alphabet.factors(probabilities), error_power / len(sent))
    wrong = np.bitwise_xor(decided, labels, out=decided)
    symbol_errors = int(np.count_nonzero(wrong))
    # A reference with some lanes right correlates well enough to be followed.
    if (ser := symbol_errors / len(sent)) > _MOST_UNEXPLAINED:
        explained = theory.expected(alphabet, probabilities, model.noise).ser
        if ser > explained + _MOST_UNEXPLAINED:
            raise Mismatch(
                f"{100 * ser:.0f} % of the symbols differ from the reference, far more than noise explains"
            )

    notes = []
    if (lost := covered - len(sent)) > _WORTH_TELLING:
        notes.append(f"pattern sync was lost: {lost} of {covered} symbols are not counted")
    if in_bursts > _WORTH_TELLING:
        notes.append(
            f"{in_bursts} symbols in bursts do not follow the reference, and count towards the errors"
        )
    return Tally(
        match,
        len(sent),
        symbol_errors,
        int(np.bitwise_count(wrong).sum(dtype=np.int32)),
        int(np.count_nonzero(turn[1:] != turn[:-1])),
        noise,
        entropy_bits(probabilities),
        max(float(lack.mean()), 0.0) / math.log(2),
        notes,
    )


def _sent_probabilities(sent: Indices, alphabet: Alphabet, model: SignalModel) -> Shares:
    """A shaped signal's own symbols tell its distribution better than the blind fit does."""
    if np.ptp(model.probabilities) < 1e-9 or alphabet.grid is None or len(sent) < 64 * len(alphabet.points):
        return model.probabilities
    counts = np.bincount(sent, minlength=len(alphabet.points))[alphabet.grid] + 0.1
    probabilities = np.empty(len(alphabet.points))
    probabilities[alphabet.grid] = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() ** 2
    return probabilities


def _estimated(report: Report, alphabet: Alphabet, model: SignalModel) -> Report:
    expected = theory.expected(alphabet, model.probabilities, model.noise)
    report = replace(report, ser=expected.ser, ber_basis="estimated")
    if not alphabet.width:
        return _without_bits(report, alphabet)
    figures = _information(entropy_bits(model.probabilities), expected.lack_bits, alphabet.width)
    return replace(
        report, ber=expected.ber, q_db=expected.q_db, fec_margin_db=_margins_db(expected.q_db), **figures
    )


def _counted(report: Report, alphabet: Alphabet, tallies: list[Tally]) -> Report:
    count = sum(each.symbols for each in tallies)

    def mean(name: str) -> float:
        return sum(getattr(each, name) * each.symbols for each in tallies) / count

    report = replace(
        report,
        ber_basis="counted",
        ser=sum(each.symbol_errors for each in tallies) / count,
        cycle_slips=sum(each.cycle_slips for each in tallies),
        reference_snr_db=-to_db(mean("noise")),
    )
    if not alphabet.width:
        return _without_bits(report, alphabet)
    errors, bits = sum(each.bit_errors for each in tallies), count * alphabet.width
    low, high = theory.ber_interval(errors, bits)
    q_db = theory.q_db(errors / bits)
    margins_db = _margins_db(q_db)
    if not errors:
        least_db = theory.q_db(high)
        margins_db = {name: each for name, each in _margins_db(least_db).items() if each and each > 0}
        reason = f"no errors in {bits} bits: Q is above {least_db:.1f} dB"
        report = replace(report, unmeasured=report.unmeasured | {"q_db": reason})
    return replace(
        report, ber=errors / bits, ber_low=low, ber_high=high, bit_errors=errors, bits=bits, q_db=q_db,
        fec_margin_db=margins_db, **_information(mean("entropy_bits"), mean("lack_bits"), alphabet.width),
    )  # fmt: skip


def _without_bits(report: Report, alphabet: Alphabet) -> Report:
    reason = f"{len(alphabet.points)} points carry no whole number of bits"
    return replace(report, unmeasured=report.unmeasured | dict.fromkeys(_BIT_FIGURES, reason))


def _information(whole_bits: float, lack_bits: float, width: int) -> dict[str, Any]:
    return {"gmi_bits": max(whole_bits - lack_bits, 0.0), "ngmi": max(1 - lack_bits / width, 0.0)}


def _margins_db(q_db: float | None) -> dict[str, float | None]:
    if q_db is None:
        return {}
    return {name: q_db - (theory.q_db(ber) or 0.0) for name, ber in theory.FEC_THRESHOLDS.items()}
