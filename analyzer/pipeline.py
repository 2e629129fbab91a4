"""Capture in, report out: the one pipeline behind the API, the commands and the making of training data."""

import math
from dataclasses import replace
from functools import cache
from os import PathLike
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from analyzer.analysis import Analysis
from analyzer.capture import Capture
from analyzer.chosen_model import ESTIMATORS, load_model
from analyzer.dsp.demodulation import Symbols
from analyzer.dsp.receiver import MIN_SYMBOLS, Reception, receive, receive_symbols
from analyzer.dsp.refusal import Refusal
from analyzer.errors import InputError
from analyzer.inference import UNKNOWN, shipped
from analyzer.measure.calibration import Calibration
from analyzer.measure.likelihood import Fit, fit_formats
from analyzer.measure.osnr import with_osnr
from analyzer.measure.verdict import name_format
from analyzer.render import amplitude_histogram, intensity
from analyzer.report import Report
from analyzer.settings import Settings
from analyzer.units import from_db, to_db

MIN_SAMPLES = 2048
MAX_SAMPLES = 1 << 25


class Analyzer:
    """Analyzes capture after capture, starting from what it found in the last.

    Every capture is checked afresh against what is kept, so a change of rate, dispersion or format shows in
    the first capture that has it.

    Parameters
    ----------
    calibration
        A calibration or its file, which turns the lower bound on OSNR into a value with an interval.
    model
        A name or an ONNX file: that model's own answer fills the format and the OSNR.
    options
        The fields of `Settings`; ``_hz`` may be left off, as on the command line.
    """

    def __init__(
        self,
        *,
        calibration: Calibration | str | PathLike[str] | None = None,
        model: str | PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        self.settings = Settings.from_options(**options)
        self.model = None if model is None else load_model(model)
        self.calibration = (
            Calibration.load(calibration) if isinstance(calibration, str | PathLike) else calibration
        )
        self._last: Reception | None = None

    def analyze(self, capture: Capture) -> Report:
        return self.inspect(capture).report

    def inspect(self, capture: Capture) -> Analysis:
        if not isinstance(capture, Capture):
            raise InputError(
                "analysis takes a Capture: use analyzer.Capture(samples, sample_rate_hz) or analyzer.read"
            )
        # The matrices are small, and a pool of threads only gets in their way.
        with _thread_pools().limit(limits=1, user_api="blas"):
            analysis = self._judge(self._receive(capture), capture.source)
        if self.model is not None:
            analysis = replace(analysis, report=self.model.apply(analysis))
        if self.calibration is not None:
            analysis = replace(analysis, report=self.calibration.apply(analysis.report, capture))
        return analysis

    def _receive(self, capture: Capture) -> Reception:
        count, settings = capture.samples.shape[1], self.settings
        least, unit = (MIN_SYMBOLS, "symbols") if settings.symbols else (MIN_SAMPLES, "samples")
        if count < least:
            raise InputError(f"the record is too short: {count} {unit}, of {least} needed")
        if count > MAX_SAMPLES:
            raise InputError(
                f"the record is too long for one analysis: {count:,} {unit}, of {MAX_SAMPLES:,} at most"
            )
        if settings.symbols:
            return receive_symbols(capture.samples, settings)
        sample_rate_hz = settings.sample_rate_hz or capture.sample_rate_hz
        if sample_rate_hz is None:
            raise InputError(
                "the sample rate is missing: give --sample-rate, or --symbols for recovered symbols"
            )
        last, self._last = self._last, None
        found = receive(capture.samples, sample_rate_hz, settings, last)
        if found.refusal is not None and last is not None:
            found = receive(capture.samples, sample_rate_hz, settings)
        if found.refusal is None:
            self._last = Reception(
                band=found.band, symbol_rate_hz=found.symbol_rate_hz, skew_ps=found.skew_ps
            )
        return found

    def _judge(self, found: Reception, source: str | None) -> Analysis:
        report = Report(
            source=source,
            polarizations=found.polarizations,
            symbol_rate_hz=found.symbol_rate_hz,
            frequency_offset_hz=found.frequency_offset_hz,
            cd_ps_nm=found.cd_ps_nm,
            warnings=list(found.warnings),
        )
        if found.refusal is not None:
            return self._without_carrier(_refused(report, found.refusal, found), found)
        symbols = found.symbols
        assert symbols is not None
        count = symbols.corrected.size
        grey, histogram = intensity(symbols.corrected), amplitude_histogram(symbols.corrected)
        cnn, fits = shipped("cnn").run(grey, count), fit_formats(symbols.corrected)
        probabilities = cnn["probability"]
        analysis = Analysis(report, found, symbols.shown, 1.0, grey, histogram, probabilities)

        seen = max(probabilities, key=probabilities.__getitem__)
        likeliest = max(fits.values(), key=lambda fit: fit.log_likelihood)
        estimates: dict[str, dict[str, Any]] = {
            "cnn": {"format": seen, "snr_db": None},
            "dnn": {"format": None, "snr_db": None},
            "likelihood": {"format": None if seen == UNKNOWN else likeliest.format, "snr_db": None},
        }
        report = replace(report, estimates=estimates, symbol_count=symbols.corrected.shape[1])
        try:
            name = name_format(probabilities, fits, self.settings.format)
        except Refusal as refusal:
            return replace(analysis, report=_refused(report, refusal, found))

        fit = fits[name]
        dnn = shipped("dnn").run(histogram, count)
        noises = (from_db(-cnn["snr_db"][name]), from_db(-dnn["snr_db"][name]), fit.additive_noise)
        for estimator, noise in zip(ESTIMATORS, noises, strict=True):
            estimates[estimator]["snr_db"] = -to_db(noise + symbols.overfit)
        report = _measured(replace(report, format=name, format_confidence=probabilities[name]), symbols, fit)
        if seen != name:
            report.warnings.append(f"the format was given, and the picture does not confirm {name}")
        report = with_osnr(report, estimates["likelihood"]["snr_db"])
        if fit.turned:
            found.symbols = symbols = symbols.turned(math.pi / 4)
        return replace(analysis, report=report, symbols=symbols.shown, signal_rms=math.sqrt(fit.signal_power))

    def _without_carrier(self, report: Report, found: Reception) -> Analysis:
        """Amplitudes need no carrier, so with the format given the DNN still has an SNR to offer."""
        equalized = found.stages.get("equalized")
        if equalized is None:
            return Analysis(report, found)
        histogram = amplitude_histogram(equalized)
        if self.settings.format is not None:
            snr_db = shipped("dnn").run(histogram, equalized.size)["snr_db"][self.settings.format]
            report = replace(report, estimates={"dnn": {"format": None, "snr_db": snr_db}})
        return Analysis(report, found, equalized, histogram=histogram)


def analyze(capture: Capture, **options: Any) -> Report:
    """Analyze one capture blindly. The keywords are those of `Analyzer`."""
    return Analyzer(**options).analyze(capture)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _refused(report: Report, refusal: Refusal, found: Reception) -> Report:
    """Only a constellation that is recognized proves the count of polarizations."""
    reason = refusal.reason
    if found.live_inputs == 1 and refusal.stage in ("equalizer", "carrier", "format"):
        reason += "; a signal with two polarizations needs all four channels"
    return replace(
        report, status=refusal.status, reason=reason, failed_stage=refusal.stage, polarizations=None
    )


def _measured(report: Report, symbols: Symbols, fit: Fit) -> Report:
    additive = fit.additive_noise + symbols.overfit
    error = additive + fit.phase_noise + fit.distortion
    faults = symbols.shown - symbols.corrected
    fault_power = float(np.vdot(faults, faults).real) / faults.size / fit.signal_power
    if symbols.gap_share:
        report.warnings.append(
            f"gaps in the signal were left out: {100 * symbols.gap_share:.2g} % of the record"
        )
    return replace(
        report,
        snr_db=-to_db(error),
        evm_percent=100 * math.sqrt(error + fault_power),
        additive_snr_std_db=to_db(1 + fit.additive_noise_std / additive),
    )
