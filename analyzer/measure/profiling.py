"""A receiver's profile, measured from a capture."""

from dataclasses import replace

import numpy as np

from analyzer.analysis import Analysis
from analyzer.dsp.kernel import Real
from analyzer.errors import InputError
from analyzer.measure import link
from analyzer.profile import ReceiverProfile
from analyzer.units import from_db

_MOST_ALIGNED = 0.9


def measure_profile(
    analysis: Analysis, applied: ReceiverProfile | None, is_back_to_back: bool
) -> ReceiverProfile:
    """``applied`` is what was already taken out of the capture, and the result includes it."""
    report, response = analysis.report, analysis.reception.response
    if (
        report.status != "ok"
        or report.receiver is None
        or report.snr_db is None
        or report.symbol_rate_hz is None
    ):
        raise InputError(
            f"a profile needs a waveform that locks: {report.reason or 'this one has no symbol rate'}"
        )
    if any(None in values for values in report.receiver.values()):
        reasons = (reason for name, reason in report.unmeasured.items() if name.startswith("receiver"))
        raise InputError(f"the receiver's faults cannot be measured on this capture: {next(reasons)}")
    faults = {key: np.array(values) for key, values in report.receiver.items()}
    skew_ps, gain_db = (np.outer(faults[key], [-0.5, 0.5]) for key in ("skew_ps", "gain_imbalance_db"))
    if is_back_to_back:
        if response is None or len(response) != 2:
            raise InputError("a back-to-back profile needs a signal on both polarizations")
        matrices = link.channel(response)
        sent_axis = link.arrival(matrices, 0)
        skew_ps[0] += _along_x(link.delay_vector_symbols(matrices), sent_axis) / report.symbol_rate_hz * 1e12
        gain_db[0] += _along_x(link.loss_vectors_db(matrices, from_db(-report.snr_db))[0], sent_axis)
    applied = applied or ReceiverProfile([f"CH{k + 1}" for k in range(skew_ps.size)])
    if len(applied.channels) != skew_ps.size:
        raise InputError("a profile needs light on all of the receiver's channels")

    def total(found: Real, before: list[float] | None) -> list[float]:
        return np.round(found + np.array(before or 0.0), 3).tolist()

    return replace(
        applied,
        gain_db=total(gain_db.ravel() - gain_db[0, 0], applied.gain_db),
        skew_ps=total(skew_ps.ravel() - skew_ps[0, 0], applied.skew_ps),
        quadrature_deg=total(faults["quadrature_deg"], applied.quadrature_deg),
        back_to_back=is_back_to_back or applied.back_to_back,
    )


def _along_x(vector: Real, sent_axis: Real) -> float:
    """The receiver's part of a Stokes vector. The transmitter's lies along its own axis, wherever that arrives."""
    if abs(sent_axis[0]) > _MOST_ALIGNED:
        raise InputError(
            "the transmitter's axes lie along the receiver's, which hides whose skew is whose: bend the fibre"
        )
    return float(np.linalg.lstsq(np.stack([[1, 0, 0], sent_axis], axis=1), vector, rcond=None)[0][0])
