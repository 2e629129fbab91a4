"""Recovered symbols, with what the receiver learned of their transmitter and lasers."""

from dataclasses import dataclass, replace

import numpy as np

from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.rings import ring_sums

PHASE_STEP = 16


@dataclass(frozen=True)
class Traces:
    """By polarization, from the start of the record.

    Attributes
    ----------
    bias, mirror
        A symbol as shown is the corrected one, plus the bias, plus its own and its neighbours' conjugates
        weighted by ``mirror``, whose middle column is its own.
    phase_readings_rad, reading_variance
        The carrier's phase as each `PHASE_STEP` symbols alone give it, and the noise in that.
    """

    bias: Complex
    mirror: Complex
    phase_readings_rad: Real
    reading_variance: float


@dataclass(frozen=True)
class Symbols:
    """Of shape ``(polarizations, n)``, scaled so that ``corrected`` has unit power.

    Attributes
    ----------
    shown
        With the transmitter's faults, which the user may be tuning.
    corrected
        Without its bias, IQ imbalance and skew.
    frequency, phase_rad
        The carrier that was taken out: in cycles a symbol, and on top of that at every `PHASE_STEP`-th symbol.
    overfit
        Noise power that the equalizer hid by being fitted to these same symbols; below zero, what it added
        by being fitted to only a few of them.
    gap_share, positions
        Of gaps, headers and pilots: the share left out, and where in the record each kept symbol lay.
    """

    shown: Complex
    corrected: Complex
    frequency: float
    phase_rad: Real
    overfit: float
    traces: Traces
    gap_share: float = 0.0
    positions: np.ndarray | None = None

    def turned(self, angle_rad: float | Real) -> Symbols:
        """By one angle, or by one for each polarization."""
        angle_rad = np.reshape(angle_rad, (-1, 1))
        turn = np.exp(1j * angle_rad).astype(np.complex64)
        traces = replace(self.traces, bias=self.traces.bias * turn[:, 0], mirror=self.traces.mirror * turn**2)
        return replace(
            self,
            shown=self.shown * turn,
            corrected=self.corrected * turn,
            phase_rad=self.phase_rad - angle_rad,
            traces=traces,
        )


def joined(parts: list[Symbols], bounds: np.ndarray, order: int) -> Symbols:
    """Successive segments, each turned by the ``order``-ths of a turn that keep the carrier continuous."""
    if len(parts) == 1:
        return parts[0]
    shares = np.diff(bounds) / bounds[-1]
    frequency, notch_rad = float(shares @ [part.frequency for part in parts]), 2 * np.pi / order
    whole, phases, positions, end_rad = [], [], [], parts[0].phase_rad[:, 0]
    rings = [ring_sums(part.corrected[:, :4096].ravel(), order)[0] for part in parts]
    for part, own, start, length in zip(parts, rings, bounds, np.diff(bounds), strict=False):
        # Shaping can leave it to chance which of its two mirror lines a segment stands on.
        if np.vdot(rings[0], own).real < 0:
            part = part.turned(notch_rad / 2)
        part = part.turned(notch_rad * np.rint((part.phase_rad[:, 0] - end_rad) / notch_rad))
        whole.append(part)
        times = PHASE_STEP * np.arange(part.phase_rad.shape[1])
        phases.append(part.phase_rad + 2 * np.pi * (part.frequency * times - frequency * (start + times)))
        positions.append(start + (np.arange(length) if part.positions is None else part.positions))
        end_rad = part.phase_rad[:, -1] + 2 * np.pi * part.frequency * length
    gap_share = float(shares @ [part.gap_share for part in parts])
    return Symbols(
        np.hstack([part.shown for part in whole]),
        np.hstack([part.corrected for part in whole]),
        frequency,
        np.hstack(phases),
        float(shares @ [part.overfit for part in parts]),
        parts[0].traces,
        gap_share,
        np.concatenate(positions) if gap_share else None,
    )
