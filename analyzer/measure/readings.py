"""From a reception to its analysis: the format, and then all that is measured with it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from analyzer.analysis import Analysis
from analyzer.counting import SignalModel, count_errors
from analyzer.counting.reference import Reference
from analyzer.dsp.reception import Reception
from analyzer.dsp.refusal import Refusal
from analyzer.dsp.symbols import Symbols
from analyzer.inference import UNKNOWN, shipped
from analyzer.measure.custom import fit_custom
from analyzer.measure.impairments import with_impairments
from analyzer.measure.likelihood import fit_formats
from analyzer.measure.mixture import Fit
from analyzer.measure.osnr import with_osnr
from analyzer.measure.pairing import reconciled
from analyzer.measure.verdict import (
    SHORT_PATTERN,
    check_grid,
    check_one_input,
    check_pattern,
    name_format,
    without_false_shaping,
)
from analyzer.modulation import entropy_bits
from analyzer.render import amplitude_histogram, intensity
from analyzer.report import Report
from analyzer.settings import Settings
from analyzer.units import from_db, to_db

_VIEWED_SYMBOLS = 1 << 16  # the networks learned on no more


def judge(
    found: Reception, settings: Settings, reference: Reference | None, is_back_to_back: bool
) -> Analysis:
    report = Report(
        polarizations=found.polarizations,
        symbol_rate_hz=found.symbol_rate_hz,
        frequency_offset_hz=found.frequency_offset_hz,
        cd_ps_nm=found.cd_ps_nm,
        warnings=list(found.warnings),
    )
    if found.refusal is not None:
        return _without_carrier(_refused(report, found.refusal, found), found, settings.format)
    symbols = found.symbols
    assert symbols is not None
    count = symbols.corrected.size
    viewed = symbols.corrected[:, : _VIEWED_SYMBOLS // len(symbols.corrected)]
    grey, histogram = intensity(viewed), amplitude_histogram(viewed)
    cnn = shipped("cnn").run(grey, count)
    fits = without_false_shaping(fit_formats(symbols.corrected, settings.format), settings.format)
    probabilities = cnn["probability"]
    analysis = Analysis(report, found, symbols.shown, None, grey, histogram, probabilities)

    seen, likeliest = max(probabilities, key=probabilities.__getitem__), list(fits.values())[-1]
    estimates: dict[str, dict[str, Any]] = {
        "cnn": {"format": seen, "snr_db": None},
        "dnn": {"format": None, "snr_db": None},
        "likelihood": {"format": None if seen == UNKNOWN else likeliest.format, "snr_db": None},
    }
    report = replace(report, estimates=estimates, symbol_count=symbols.corrected.shape[1])
    try:
        if settings.points is not None:
            symbols, fit = fit_custom(symbols, settings.points, likeliest)
        else:
            name, confidence = name_format(probabilities, fits, count, settings.format)
            fit, report = fits[name], replace(report, format_confidence=confidence)
            symbols = symbols.turned(math.pi / 4) if fit.turned else symbols
            fit = reconciled(symbols.corrected, fit)
            if settings.format is None:
                check_grid(symbols.corrected, fit)
                if found.live_inputs == 1:
                    check_one_input(fit, confidence)
            if confidence < 0.5 and settings.format:
                report.warnings.append(f"the format was given, and the picture does not confirm {name}")
            for estimator, answer in (("cnn", cnn), ("dnn", shipped("dnn").run(histogram, count))):
                estimates[estimator]["snr_db"] = _unfitted_db(from_db(-answer["snr_db"][name]), symbols)
        if symbols.overfit > fit.additive_noise:
            raise Refusal("no_lock", "equalizer", "the equalizer did not settle: record more symbols")
        check_pattern(symbols.corrected, fit, found.band is not None and found.band.is_comb)
    except Refusal as refusal:
        for estimate in estimates.values():
            estimate["snr_db"] = None
        return replace(analysis, report=_refused(report, refusal, found))

    found.symbols = symbols
    estimates["likelihood"]["snr_db"] = _unfitted_db(fit.additive_noise, symbols)
    report = with_osnr(_measured(report, symbols, fit), estimates["likelihood"]["snr_db"])
    assert report.snr_db is not None
    signal_rms = math.sqrt(fit.signal_power)
    model = SignalModel(fit.format, fit.points, fit.probabilities, signal_rms, from_db(-report.snr_db))
    report, sync = count_errors(report, symbols, model, reference)
    report = with_impairments(report, found, fit, sync, is_back_to_back)
    return replace(analysis, report=report, symbols=symbols.shown, points=fit.points * signal_rms)


def _without_carrier(report: Report, found: Reception, given: str | None) -> Analysis:
    """Amplitudes need no carrier, so with the format given the DNN still has an SNR to offer."""
    equalized = found.stages.get("equalized")
    if equalized is None:
        return Analysis(report, found)
    histogram = amplitude_histogram(equalized)
    if given is not None and report.failed_stage == "carrier":
        snr_db = shipped("dnn").run(histogram, equalized.size)["snr_db"][given]
        report = replace(report, estimates={"dnn": {"format": None, "snr_db": snr_db}})
    return Analysis(report, found, equalized, histogram=histogram)


def _refused(report: Report, refusal: Refusal, found: Reception) -> Report:
    """Only a constellation that is recognized proves the count of polarizations."""
    reason = refusal.reason
    if found.live_inputs == 1 and refusal.stage in ("equalizer", "carrier", "format"):
        reason += "; a signal with two polarizations needs all four channels"
    if found.band is not None and found.band.is_comb:
        reason = SHORT_PATTERN
    return replace(
        report,
        status=refusal.status,
        reason=reason,
        failed_stage=refusal.stage,
        polarizations=None,
        format_confidence=None,
    )


def _unfitted_db(noise: float, symbols: Symbols) -> float:
    """The SNR, free of what fitting the equalizer did to the noise."""
    return -to_db(max(noise + symbols.overfit, 0.9 * noise))


def _measured(report: Report, symbols: Symbols, fit: Fit) -> Report:
    additive = from_db(-_unfitted_db(fit.additive_noise, symbols))
    error = additive + fit.phase_noise + fit.distortion
    faults = symbols.shown[:, :16384] - symbols.corrected[:, :16384]
    fault_power = float(np.vdot(faults, faults).real) / faults.size / fit.signal_power
    if symbols.gap_share:
        report.warnings.append(
            f"gaps, headers or pilots were left out: {100 * symbols.gap_share:.2g} % of the record"
        )
    return replace(
        report,
        format=fit.format,
        entropy_bits=entropy_bits(fit.probabilities),
        snr_db=-to_db(error),
        evm_percent=100 * math.sqrt(error + fault_power),
        additive_snr_std_db=to_db(1 + fit.additive_noise_std / additive),
    )
