"""What a lock hands on to the next capture. All of it is checked again there."""

from dataclasses import dataclass

from analyzer.dsp.ambiguity import Clock
from analyzer.dsp.carrier import Line
from analyzer.dsp.kernel import Complex
from analyzer.dsp.lock import Lock
from analyzer.dsp.spectrum import Band


@dataclass(frozen=True)
class SharpLock:
    """With its clock, and its carrier in cycles a sample."""

    lock: Lock
    line: Line
    clock: Clock
    carrier: float


@dataclass(frozen=True)
class Memory:
    """``band_width`` is in cycles a sample, and ``correction`` is as `analyzer.dsp.image` defines it."""

    symbol_rate_hz: float
    band_width: float
    spread_symbols: float
    correction: Complex | None = None
    sharp: SharpLock | None = None

    def fits(self, band: Band) -> bool:
        """A band of another width may be of a lower rate, whose harmonic is the last one."""
        return abs(band.width / self.band_width - 1) < 0.1
