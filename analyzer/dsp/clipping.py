"""Clipping, which must be looked for before any filter rounds the flat tops off."""

import numpy as np

from analyzer.capture import RAIL_NAMES, Capture
from analyzer.dsp.kernel import Real

_LEAST_SHARE = 2e-4  # at one rail


def find_clipping(capture: Capture) -> tuple[float, list[str]]:
    """The clipped share of all samples, and a warning for each channel that has some."""
    samples = capture.samples
    names = RAIL_NAMES if len(samples) == 2 else ("I", "Q")
    channels = [part for row in samples for part in (row.real, row.imag)]
    # A glance at an eighth of the samples spares most records the full count.
    count = samples.shape[1]
    some = (
        samples
        if count < 100_000
        else samples[:, : count // 2048 * 2048].reshape(len(samples), -1, 2048)[..., :256]
    )
    some = some.reshape(len(samples), -1)
    glances = [part.copy() for row in some for part in (row.real, row.imag)]
    shares = list(map(_clipped_share, channels, glances, strict=True))
    warnings = [
        f"clipping on {name}: {100 * share:.2g} % of its samples; widen its range"
        for name, share in zip(names, shares, strict=True)
        if share
    ]
    # A driver that takes skew out counts first.
    counted = capture.metadata.get("clipped_fraction")
    if not warnings and isinstance(counted, float) and _LEAST_SHARE <= counted < 1:
        return counted, [f"clipping: {100 * counted:.2g} % of one channel's samples; widen the scope's range"]
    return sum(shares) / len(shares), warnings


def _clipped_share(values: Real, some: Real) -> float:
    """An ADC's rail shows as an extreme value that is commoner than the one next to it."""
    low, high, clipped = some.min(), some.max(), 0
    span = high - low
    for extreme, seen in ((np.min, low), (np.max, high)):
        if span and np.count_nonzero(some == seen) >= max(3, _LEAST_SHARE / 2 * len(some)):
            at_rail = values == extreme(values)
            piled, inner = int(np.count_nonzero(at_rail)), values[~at_rail]
            has_levels = span > 6 * abs(
                extreme(values) - extreme(inner)
            )  # unlike a quiet channel's few codes
            if has_levels and piled >= max(
                5, _LEAST_SHARE * len(values), 1.2 * np.sum(inner == extreme(inner))
            ):
                clipped += piled
    return clipped / len(values)
