"""How far what is on the screen can be trusted now, and the words for it. It knows nothing of Qt."""

import re
from dataclasses import dataclass
from enum import Enum

from analyzer.cli.options import printable
from analyzer.gui.messages import Frame, Opened, Transport
from analyzer.gui.quantities import QUANTITIES

STALE_S = 2.0
_READING_S = 0.3  # a saved capture that takes longer is announced
_LOST = re.compile(r": (failed|timed out) ")
_OVERRIDES = {
    "--sample-rate": "the sample rate in Overrides",
    "--symbol-rate": "the symbol rate in Overrides",
    "--symbols": "'One sample a symbol'",
    "--variable": "Variable in Overrides",
    "--channels": "the Instrument dialog, with",
}


class Trust(Enum):
    CURRENT = "of the signal as it is now, or of the saved capture that is named"
    HELD = "kept because the user stopped"
    OLD = "left over"


@dataclass(frozen=True)
class Condition:
    """``tone`` is ``good``, ``info``, ``neutral``, ``caution`` or ``bad``."""

    word: str
    tone: str
    trust: Trust
    detail: str = ""


def in_window_terms(text: str) -> str:
    """A message that names the command line's options, with the window's controls in their place."""
    return printable(
        re.sub(r"(?<!\S)(--[a-z-]+)( NAME)?", lambda flag: _OVERRIDES.get(flag[1], flag[0]), text)
    )


def alarm_text(text: str) -> str:
    """An alarm begins with the report's key; the window has its own name for that."""
    key, space, rest = text.partition(" ")
    if key not in QUANTITIES:
        return text
    return f"{QUANTITIES[key].title}{' in Hz' if key.endswith('_hz') else ''}{space}{rest}"


def age_text(age_s: float) -> str:
    if age_s < 120:
        return f"{age_s:.0f} s"
    return f"{age_s / 60:.0f} min" if age_s < 7200 else f"{age_s / 3600:.1f} h"


class Tracker:
    """Follows the engine's messages. All times are those of `time.monotonic`."""

    def __init__(self) -> None:
        self.opening: str | None = None
        self.compiling = ""
        self.reset(None)

    def reset(self, opened: Opened | None, reason: str = "") -> None:
        self.opened, self._reason = opened, reason
        self.frame, self.transport = Frame(), Transport(False)
        self._shown_s = self._asked_s = self._period_s = 0.0

    def on_transport(self, transport: Transport, now_s: float) -> None:
        if self.opened and self.opened.kind == "files":
            is_new_wait = self._is_at_position() and transport.position != self.transport.position
        else:
            is_new_wait = transport.is_running and not self.transport.is_running
        if is_new_wait:
            self._asked_s = now_s
        self.transport = transport

    def on_frame(self, frame: Frame, now_s: float) -> None:
        old, new = self.frame.measured, frame.measured
        if new and (old is None or old.reading.number != new.reading.number):
            if old and not self.frame.gap and self._shown_s > self._asked_s:
                self._period_s = now_s - self._shown_s
            self._shown_s, self.compiling = now_s, ""
        self.frame = frame

    def condition(self, now_s: float) -> Condition:
        frame = self.frame
        if self.opened is None:
            if self.opening is not None:
                return Condition("CONNECTING", "caution", Trust.OLD)
            hint = "choose the simulator, an instrument or a file"
            return Condition(
                "NO SOURCE", "bad" if self._reason else "neutral", Trust.OLD, self._reason or hint
            )
        is_saved = self.opened.kind == "files"
        age = f"the last reading is {age_text(now_s - self._shown_s)} old" if frame.measured else ""
        if frame.gap:
            word = "UNREADABLE" if is_saved else "DISCONNECTED" if _LOST.search(frame.gap) else "NO DATA"
            return Condition(word, "bad", Trust.OLD, "; ".join(filter(None, [frame.gap, age])))
        if is_saved:
            if frame.measured is None or not (self._is_at_position() or now_s - self._asked_s < _READING_S):
                return Condition("READING", "caution", Trust.OLD, self.compiling)
            word = "REPLAY" if self.transport.is_running else "FILE"
            return Condition(word, "info", Trust.CURRENT)
        if not self.transport.is_running:
            return Condition("STOPPED", "neutral", Trust.HELD, age)
        if frame.measured is None or self._shown_s < self._asked_s:
            return Condition(
                "WAITING", "caution", Trust.OLD, self.compiling or age or "for the first capture"
            )
        if now_s - self._shown_s > max(STALE_S, min(3 * self._period_s, 60)):
            return Condition("STALE", "caution", Trust.OLD, self.compiling or age)
        return Condition("LIVE", "good", Trust.CURRENT)

    def _is_at_position(self) -> bool:
        measured = self.frame.measured
        return measured is not None and measured.position == self.transport.position
