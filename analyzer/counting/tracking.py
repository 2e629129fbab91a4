"""Holding one polarization to a guess of what was sent, through cycle slips and losses of sync."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analyzer.counting.alphabet import UNKNOWN, Indices
from analyzer.dsp.kernel import Complex, Real, allocating_kernel, kernel

LEAST_SYMBOLS = 64

_BLOCK = 32
_AGREEMENT = 0.75  # a match correlates at 1, and one right rail of two at 0.5
_SWITCH = 6.0  # what a slip must gain, in symbols of unit power
_MARGIN = 32  # the edge of a stretch without sync is this uncertain


@dataclass(frozen=True)
class Match:
    """How one recovered polarization came from the reference; ``None`` where the reference cannot say.

    For most of the record, ``recovered = exp(1j * radians(turn_deg)) * (conj(sent) if conjugated else sent)``.

    Attributes
    ----------
    words
        The same for people, with the delays.
    polarization
        The reference's column: 0 for X, 1 for Y.
    """

    words: str
    polarization: int | None = None
    turn_deg: float | None = None
    conjugated: bool | None = None


@dataclass(frozen=True)
class Sync:
    """A `Match` for each recovered polarization, or ``None`` for one that found no sync."""

    matches: tuple[Match | None, ...]


class Comparison:
    """One polarization's symbols, and what has been found to lie behind each.

    Attributes
    ----------
    received
        On the scale of ``points``, which have unit mean power; zero where symbols were cut out.
    sent
        The point that each symbol is counted against.
    turn
        Which of ``turns`` carrier recovery left on it.
    is_matched
        It lies in a stretch that follows the reference. The others that are counted are bursts of errors.
    is_covered
        The reference should hold it, to judge by the stretches that match.
    """

    def __init__(self, received: Complex, points: Complex, turns: Complex) -> None:
        self.received, self.turns = received, turns
        self._points = np.append(points, 0).astype(np.complex64)  # so that `UNKNOWN` gives zero
        self.conjugated = False
        self.sent: Indices = np.full(len(received), UNKNOWN, np.int16)
        self.turn = np.zeros(len(received), np.int8)
        self.is_matched, self.is_covered = np.zeros((2, len(received)), bool)

    def agreement(self, start: int, guess: Indices, conjugated: bool) -> float:
        """About how many symbols follow the guess, however they are turned."""
        sums, energies = self._blocks(start, guess, conjugated)
        return float(np.maximum(np.abs(sums) - _AGREEMENT * energies, 0).sum() / (1 - _AGREEMENT))

    def offer(self, start: int, guess: Indices) -> bool:
        """Take a guess for the symbols from ``start`` on, wherever it holds and no earlier one does."""
        if len(guess) < LEAST_SYMBOLS:
            return False
        part = slice(start, start + len(guess))
        turn = self._turn_path(start, guess)
        is_known = (guess != UNKNOWN) & (self.received[part] != 0)
        is_open = is_known & ~self.is_matched[part]
        holds = _lasting(turn < len(self.turns), is_known)
        gained = np.count_nonzero(is_open & holds)
        # Another frame that only has the same header is no copy.
        claimed = np.count_nonzero(is_known & ~self.is_covered[part]) if self.is_matched.any() else 0
        if gained < max(LEAST_SYMBOLS, claimed / 4):
            return False
        self.is_covered[part] |= is_known
        self.is_matched[part] |= is_open & holds
        edges = []
        if not holds.all():
            # Between two stretches that match, the pattern has run on: what lies there is errors.
            held = np.flatnonzero(holds)
            turn = turn[np.maximum.accumulate(np.where(holds, np.arange(len(holds)), held[0]))]
            for edge, outside in ((held[0], slice(held[0])), (held[-1] + 1, slice(held[-1] + 1, None))):
                is_open[outside] = False
                edges += [start + edge] * bool(is_known[outside].any())
        np.copyto(self.sent[part], guess, where=is_open)
        np.copyto(self.turn[part], turn, where=is_open)
        for edge in edges:
            self.sent[max(edge - _MARGIN, 0) : edge + _MARGIN] = UNKNOWN
        return True

    def counted(self) -> tuple[Complex, Indices, NDArray[np.int8]]:
        """The symbols that have a sent one, brought into the sender's frame; those; and their turns."""
        is_counted = self.sent != UNKNOWN
        symbols, turn = self.received[is_counted], self.turn[is_counted]
        _turn_back(symbols, turn, self.turns, self.conjugated)
        return symbols, self.sent[is_counted], turn

    def _blocks(self, start: int, guess: Indices, conjugated: bool) -> tuple[Complex, Real]:
        return _block_sums(self.received[start:], guess, self._points.conj() if conjugated else self._points)

    def _turn_path(self, start: int, guess: Indices) -> NDArray[np.int8]:
        """Each symbol's turn, or ``len(turns)`` where the guess does not hold."""
        sums, energies = self._blocks(start, guess, self.conjugated)
        best = int(np.argmax((sums.sum() * self.turns.conj()).real))
        aligned = sums * self.turns[best].conj()
        # Nearly always no block leans towards another turn or towards a loss, and there is no path to find.
        if (aligned.real - 2.5 * np.abs(aligned.imag) >= 0).all() and (
            aligned.real >= _AGREEMENT * energies
        ).all():
            return np.full(len(guess), best, np.int8)
        points = self._points.conj() if self.conjugated else self._points
        return _viterbi(self.received[start:], guess, points, self.turns)


def _lasting(holds: NDArray[np.bool_], is_known: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where sync was lost at times: the known symbols of stretches that are too long to match by chance."""
    if holds.all():
        return holds
    stretch = np.cumsum(~holds)
    return holds & is_known & (np.bincount(stretch, holds & is_known) >= _BLOCK)[stretch]


@allocating_kernel
def _block_sums(received: Complex, guess: Indices, points: Complex) -> tuple[Complex, Real]:
    count = (len(guess) + _BLOCK - 1) // _BLOCK
    sums, energies = np.zeros(count, np.complex64), np.zeros(count, np.float32)
    for block in range(count):
        total, energy = np.complex64(0), np.float32(0)
        symbols, indices = received[block * _BLOCK :], guess[block * _BLOCK : (block + 1) * _BLOCK]
        for k in range(len(indices)):
            point = points[indices[k] if symbols[k].real != 0 or symbols[k].imag != 0 else UNKNOWN]
            total += symbols[k] * point.conjugate()
            energy += point.real * point.real + point.imag * point.imag
        sums[block], energies[block] = total, energy
    return sums, energies


@allocating_kernel
def _viterbi(received: Complex, guess: Indices, points: Complex, turns: Complex) -> NDArray[np.int8]:
    """The path of greatest correlation, where every change of state costs the same. The last state is a loss."""
    lost = len(turns)
    scores = np.zeros(lost + 1)
    scores[lost] = -_SWITCH
    leaders, switched = np.empty(len(guess), np.int8), np.empty((len(guess), lost + 1), np.bool_)
    leader = 0
    for k in range(len(guess)):
        point = points[guess[k] if received[k] != 0 else UNKNOWN]
        product = received[k] * point.conjugate()
        floor, top = scores[leader] - _SWITCH, -1e30
        leaders[k] = leader
        for state in range(lost + 1):
            if state == lost:
                gain = _AGREEMENT * (point.real**2 + point.imag**2)
            else:
                gain = product.real * turns[state].real + product.imag * turns[state].imag
            switched[k, state] = scores[state] < floor
            scores[state] = max(scores[state], floor) + gain
            if scores[state] > top:
                leader, top = state, scores[state]
    scores[lost] -= _SWITCH
    path, now = np.empty(len(guess), np.int8), np.argmax(scores)
    for k in range(len(guess) - 1, -1, -1):
        path[k] = now
        if switched[k, now]:
            now = np.int64(leaders[k])
    return path


@kernel
def _turn_back(symbols: Complex, turn: NDArray[np.int8], turns: Complex, conjugated: bool) -> None:
    for k in range(len(symbols)):
        symbol = symbols[k] * turns[np.uint8(turn[k])].conjugate()
        symbols[k] = symbol.conjugate() if conjugated else symbol
