"""What the receiver found."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from analyzer.dsp.eye import EyeSource
from analyzer.dsp.folding import Folding
from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.memory import Memory
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.spectrum import Band
from analyzer.dsp.symbols import Symbols

#: Of `Reception.noise`: under the first no other attempt is made, and one must reach the second share to count.
CLEAN_NOISE = 0.02
CLEARLY_BETTER = 0.7


@dataclass(frozen=True)
class FrontEnd:
    """The coherent receiver's IQ faults, by input.

    Attributes
    ----------
    matrices
        What undoes the gain and quadrature errors of I and Q, but for a rotation.
    skew_ps
        Of Q after I.
    skew_scatter_ps
        Its standard deviation, which is large on an input that has little of the signal.
    """

    matrices: Real
    skew_ps: Real
    skew_scatter_ps: Real


@dataclass
class Reception:
    """Where a stage refused, the fields after it stay empty.

    Attributes
    ----------
    memory
        What the next capture starts from.
    stages
        A short run of the signal after each stage, at one sample a symbol, by the stage's name.
    taps, response
        The equalizer's: by output, half symbol and input; and by output, `RESPONSE_FREQUENCIES` and input.
    spread_symbols
        Dispersion's delay between the band's edges.
    noise, fold
        For comparing attempts: a rough noise that needs no format, and the constellation's symmetry.
    """

    refusal: Refusal | None = None
    warnings: list[str] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    live_inputs: int | None = None
    clipped_share: float = 0.0
    band: Band | None = None
    symbol_rate_hz: float | None = None
    cd_ps_nm: float | None = None
    frequency_offset_hz: float | None = None
    polarizations: int | None = None
    memory: Memory | None = None
    front_end: FrontEnd | None = None
    stages: dict[str, Complex] = field(default_factory=dict)
    taps: Complex | None = None
    response: np.ndarray | None = None
    folding: Folding | None = None
    spread_symbols: float = 0.0
    noise: float = math.inf
    fold: int | None = None
    symbols: Symbols | None = None
    eye_source: EyeSource | None = None

    @contextmanager
    def noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.refusal = Refusal(refusal.status, refusal.stage, refusal.reason)  # one that holds no frames

    @cached_property
    def eye(self) -> Complex | None:
        """By polarization, symbol and eighth of a symbol; the decision instant is at index 4."""
        if self.eye_source is None or self.symbols is None:
            return None
        return self.eye_source.eye(self.symbols)
