"""What can go wrong with an emulated instrument, and the behaviours that no source confirms."""

import random
from collections import Counter, deque
from dataclasses import dataclass

REPLY_FAULTS = ("cut", "late", "garbled", "closed", "restart")
FAULTS = ("no_trigger", "lost_signal", *REPLY_FAULTS)


@dataclass(frozen=True)
class Quirks:
    """Where the real instruments' behaviour is not known. Drivers are tested with both ways of each."""

    arming_lag_s: float = 0.0  # a scope still looks stopped for this long after it is armed
    auto_ends_sequence: bool = False  # Auto triggering ends a single sequence without being forced
    common_headers: bool = False  # HEADer ON applies to *IDN? and the like too
    block_separator: bytes = b";"  # between the blocks of several sources
    lowest_code: int = -127
    ready: str = "READY"  # the OSA's reply to a log-in
    cform_logs_error: bool = True  # CFORM1 is an error when already in the native command set
    bare_error_code: bool = True  # the OSA's :SYSTem:ERRor? has no text
    linear_in_watts: bool = False
    one_client: bool = True  # the OSA drops a second controller
    opc_waits: bool = False  # *OPC? covers a sweep, and the attenuator's settling
    empty_trace_replies: bool = False


OTHER_QUIRKS = Quirks(0.02, True, True, b",", -128, "ready", False, False, True, False, True, True)


class Faults:
    """Chooses at most one fault for each acquisition or sweep: those injected first, then by chance.

    Attributes
    ----------
    late_s, restart_s
        How long a late reply is held back, and how long a restarting instrument is away.
    counts
        The faults that have struck.
    """

    def __init__(self, rate: float = 0.0, seed: int = 0, late_s: float = 6.0, restart_s: float = 2.0) -> None:
        self.rate, self.late_s, self.restart_s = rate, late_s, restart_s
        self.counts: Counter[str] = Counter()
        self._rng = random.Random(seed)
        self._injected: deque[tuple[str, int]] = deque()
        self._pending: str | None = None
        self._replies_before = 0

    def inject(self, kind: str, after_replies: int = 0) -> None:
        """Strike the next acquisition; a fault in a reply first lets ``after_replies`` through."""
        if kind not in FAULTS:
            raise ValueError(f"unknown fault {kind!r}")
        self._injected.append((kind, after_replies))

    def begin_shot(self) -> None:
        if self._pending is None and self._injected:
            self._pending, self._replies_before = self._injected.popleft()
        elif self._pending is None and self._rng.random() < self.rate:
            self._pending, self._replies_before = self._rng.choice(FAULTS), self._rng.randrange(16)

    def strikes(self, kind: str) -> bool:
        if self._pending != kind:
            return False
        self._pending = None
        self.counts[kind] += 1
        return True

    def for_reply(self) -> str | None:
        self._replies_before -= 1
        kind = self._pending
        return kind if kind in REPLY_FAULTS and self._replies_before < 0 and self.strikes(kind) else None

    def garble(self, reply: bytes) -> bytes:
        """Noise in a text or a block's header, or bytes added to or lost from the middle of a block."""
        way = self._rng.randrange(3) if reply.startswith(b"#") else 0
        at = len(reply) // 2 if way else self._rng.randrange(min(len(reply), 6))
        if way == 2:
            return reply[:at] + reply[at + 7 :]
        return reply[:at] + bytes(self._rng.randrange(128, 256) for _ in range(5)) + reply[at:]
