"""Finding a PRBS on each bit lane, as a bit-error tester does: a few received bits seed the generator.

A lane may carry the pattern at any delay, inverted or not. Where one stream is dealt out over the lanes, each
holds every n-th bit, which obeys a recurrence of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice, product

import numpy as np

from analyzer.counting import theory
from analyzer.counting.alphabet import Alphabet, Factor, Indices, SignalModel, gray_alphabet
from analyzer.counting.decisions import decide
from analyzer.counting.gray import Labels
from analyzer.counting.tracking import Comparison, Match
from analyzer.dsp.kernel import Complex, allocating_kernel
from analyzer.prbs import PRBS_TAPS, Bits, continued, decimated_taps, reversed_taps

Taps = tuple[int, ...]

_WINDOWS = (2048, 2048, 2048, 512, 512, 512, 512, 512)  # a short one fits between frequent cycle slips
_LEAST_WINDOW = 256
_SURE, _WORST = 0.04, 0.25  # shares of wrong bits


@dataclass(frozen=True)
class _Lock:
    """The pattern in one window. All lanes run at once, as the bits of ``words``, less their ``inversions``."""

    conjugated: bool
    taps: Taps
    words: Labels
    inversions: int
    errors: int

    def sent(self, start: int, count: int, alphabet: Alphabet) -> Indices:
        """``count`` points, of which the window's are those from ``start``."""
        before = continued(self.words[::-1], reversed_taps(self.taps), start + len(self.words))[::-1]
        words = np.concatenate([before[:start], continued(self.words, self.taps, count - start)])
        return np.argsort(alphabet.labels ^ self.inversions).astype(np.int16).take(words)


def find_prbs(comparison: Comparison, name: str, alphabet: Alphabet, model: SignalModel) -> Match | None:
    """Offer ``comparison`` the pattern, afresh wherever it is lost."""
    factors, scale = alphabet.factors(model.probabilities), 1 / np.abs(model.points).max()
    noise = max(model.noise, 1e-9) * scale**2
    ber, words = theory.expected(alphabet, model.probabilities, model.noise).ber, None
    is_open = comparison.received != 0
    for size in _WINDOWS:
        while (window := _open_window(is_open, size)) is not None:
            symbols = comparison.received[window] * np.float32(scale)
            is_open[window] = False
            mirrorings = (comparison.conjugated,) if words else (False, True)
            lock = _best_lock(
                _readings(symbols, alphabet, factors, noise, mirrorings), name, alphabet.width, ber
            )
            if lock is None:
                break
            comparison.conjugated = lock.conjugated
            # A generator with a short memory starts the pattern again and again, so earlier matches are passed over.
            bounds = np.concatenate([[0], np.flatnonzero(comparison.is_matched), [len(is_open)]])
            start, stop = bounds[np.searchsorted(bounds, window.start, "right") + np.array([-1, 0])].tolist()
            if not comparison.offer(start, lock.sent(window.start - start, stop - start, alphabet)):
                break
            words = f"{name.upper()} {_recurrences(name, alphabet.width)[lock.taps]}"
            is_open &= ~comparison.is_matched
    return Match(words) if words else None


def _open_window(is_open: np.ndarray, size: int) -> slice | None:
    """The middle of the longest stretch that is neither cut out, matched nor tried."""
    edges = np.flatnonzero(np.diff(is_open, prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(edges.tolist(), key=lambda edge: edge[1] - edge[0], default=(0, 0))
    start += max(stop - start - size, 0) // 2
    return slice(start, min(stop, start + size)) if stop - start >= _LEAST_WINDOW else None


@cache
def _recurrences(name: str, width: int) -> dict[Taps, str]:
    """Those that a lane may obey. Generators differ in which way round they read the polynomial."""
    found: dict[Taps, str] = {}
    for taps, step in product((PRBS_TAPS[name], reversed_taps(PRBS_TAPS[name])), (1, width, 2 * width)):
        words = "on each bit lane" if step == 1 else f"dealt out over {step} bit lanes"
        if len(lane_taps := decimated_taps(taps, step)) > 1:
            found.setdefault(lane_taps, words)
    return found


def _readings(
    symbols: Complex, alphabet: Alphabet, factors: list[Factor], noise: float, mirrorings: tuple[bool, ...]
) -> Iterator[tuple[bool, Labels]]:
    """The decided labels, for each way that the symbols may be turned and mirrored."""
    # Turning or mirroring two like rails only exchanges and inverts their lanes.
    is_square = len(factors) == 2 and len(factors[0].levels) == len(factors[1].levels)
    is_plain = is_square and alphabet is gray_alphabet(alphabet.points)
    for conjugated, turn in islice(product(mirrorings, alphabet.turns), 1 if is_plain else None):
        turned = (symbols.conj() if conjugated else symbols) * turn
        yield conjugated, decide(turned, np.zeros(len(symbols), np.int32), factors, noise)[0]


def _best_lock(readings: Iterator[tuple[bool, Labels]], name: str, width: int, ber: float) -> _Lock | None:
    """A cross that is turned wrongly still has most of its bits right, so only noise's own ``ber`` ends the search."""
    best, choices = None, list(_recurrences(name, width))
    for conjugated, labels in readings:
        for taps in choices:
            lock = _lock(conjugated, labels, taps, width)
            if lock and (best is None or lock.errors < best.errors):
                best, choices = lock, [taps]
                break
        if best and best.errors < (1.5 * ber + 0.005) * width * len(labels):
            break
    return best


def _lock(conjugated: bool, labels: Labels, taps: Taps, width: int) -> _Lock | None:
    words, inversions, made = np.zeros_like(labels), 0, np.empty(len(labels), np.uint8)
    for bit in range(width):
        inversion = _best_seed((labels >> bit & 1).astype(np.uint8), np.array(taps), made)
        if inversion < 0:
            return None
        words |= made.astype(np.int32) << bit
        inversions |= inversion << bit
    return _Lock(
        conjugated, taps, words, inversions, int(np.bitwise_count(words ^ inversions ^ labels).sum())
    )


@allocating_kernel
def _best_seed(bits: Bits, taps: np.ndarray, best: Bits) -> int:
    """Fill ``best`` with the pattern nearest to ``bits``. Gives 1 if they are inverted, 0 if not, -1 if neither.

    A seed with a wrong bit strays only slowly from a long PRBS, so a fair match stands only once a
    seed of other bits has given it too.
    """
    order, count = taps[0], len(bits)
    trial, fewest, found, found_at = np.empty_like(bits), int(_WORST * count), -1, count
    for start in range(0, count - order, 4):
        for inversion in range(2):
            ones = errors = 0
            for at in range(start, start + order):
                trial[at] = bits[at] ^ inversion
                ones += trial[at]
            if not ones:
                continue
            for done in range(count - order):
                at, bit = start + order + done, np.uint8(0)
                if at < count:
                    for tap in taps:
                        bit ^= trial[at - tap]
                else:  # back from the seed
                    at = count - order - 1 - done
                    bit = trial[at + order]
                    for tap in taps[1:]:
                        bit ^= trial[at + order - tap]
                trial[at] = bit
                errors += bit ^ bits[at] ^ inversion
                if errors > fewest or errors > 8 + _WORST * done:
                    break
            else:
                is_confirmed = errors == fewest and start >= found_at + order
                if errors < fewest:
                    fewest, found, found_at = errors, inversion, start
                    for at in range(count):
                        best[at] = trial[at]
                if is_confirmed or errors < _SURE * count:
                    return found
    return found
