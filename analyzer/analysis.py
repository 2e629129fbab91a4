"""A report together with the signal behind it."""

from dataclasses import dataclass, field

from analyzer.dsp.kernel import Complex, Real
from analyzer.dsp.reception import Reception
from analyzer.report import Report


@dataclass(frozen=True)
class Analysis:
    """A report with what a display needs.

    Attributes
    ----------
    symbols
        To draw, of shape ``(polarizations, n)``: with the transmitter's faults, and turned as the format's
        ideal points are. ``None`` where none were recovered.
    points
        The format's ideal points, on the scale of ``symbols``.
    grey, histogram
        What the CNN and the DNN saw.
    probabilities
        The CNN's, by format.
    """

    report: Report
    reception: Reception
    symbols: Complex | None = None
    points: Complex | None = None
    grey: Real | None = None
    histogram: Real | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
