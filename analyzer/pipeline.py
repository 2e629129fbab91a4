"""Capture in, report out: the one pipeline behind the API, the commands and the making of training data."""

from dataclasses import replace
from functools import cache
from os import PathLike
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from analyzer.analysis import Analysis
from analyzer.capture import Capture
from analyzer.chosen_model import load_model
from analyzer.counting import load_reference
from analyzer.dsp.clipping import find_clipping
from analyzer.dsp.memory import Memory
from analyzer.dsp.receiver import receive
from analyzer.dsp.reception import Reception
from analyzer.dsp.symbol_receiver import MIN_SYMBOLS, receive_symbols
from analyzer.errors import InputError
from analyzer.measure.calibration import Calibration
from analyzer.measure.readings import judge
from analyzer.profile import ReceiverProfile
from analyzer.report import Report
from analyzer.settings import Settings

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
    profile
        A bench file whose ``[receiver]`` faults are taken out of captures, unless a driver has done so.
    reference, bit_mapping
        What was sent, to count errors against: see `analyzer.counting.load_reference`.
    options
        The fields of `Settings`; ``_hz`` may be left off, as on the command line.
    """

    def __init__(
        self,
        *,
        calibration: Calibration | str | PathLike[str] | None = None,
        model: str | PathLike[str] | None = None,
        profile: str | PathLike[str] | None = None,
        reference: Any = None,
        bit_mapping: Any = None,
        **options: Any,
    ) -> None:
        if bit_mapping is not None and reference is None:
            raise InputError("a bit mapping needs a reference")
        self.reference = None if reference is None else load_reference(reference, bit_mapping)
        self.settings = Settings.from_options(**options)
        _ = self.settings.points  # read now, so that a bad file is refused before any capture
        self.profile = None if profile is None else ReceiverProfile.load(profile)
        self.model = None if model is None else load_model(model)
        self.calibration = (
            Calibration.load(calibration) if isinstance(calibration, str | PathLike) else calibration
        )
        self._last: Memory | None = None
        _keep_freed_memory()

    def analyze(self, capture: Capture) -> Report:
        return self.inspect(capture).report

    def inspect(self, capture: Capture) -> Analysis:
        if not isinstance(capture, Capture):
            raise InputError(
                "analysis takes a Capture: use analyzer.Capture(samples, sample_rate_hz) or analyzer.read"
            )
        # The matrices are small, and a pool of threads only gets in their way.
        with _thread_pools().limit(limits=1, user_api="blas"):
            profile = ReceiverProfile.applied_to(capture) or self.profile
            is_back_to_back = profile is not None and profile.back_to_back
            analysis = judge(self._receive(capture), self.settings, self.reference, is_back_to_back)
        analysis = replace(analysis, report=replace(analysis.report, source=capture.source))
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
        samples = capture.samples
        if self.profile is not None and "receiver" not in capture.metadata:
            samples = self.profile.apply(capture, sample_rate_hz)
        last, self._last = self._last, None
        found = receive(samples, sample_rate_hz, settings, last)
        if found.refusal is None or found.refusal.status != "no_signal":
            found.clipped_share, warnings = find_clipping(capture)
            found.warnings[:0] = warnings
        self._last = found.memory
        return found


def analyze(capture: Capture, **options: Any) -> Report:
    """Analyze one capture blindly. The keywords are those of `Analyzer`."""
    return Analyzer(**options).analyze(capture)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc stops handing smaller ones back to the system.

    Otherwise a fifth of each analysis goes on page faults.
    """
    np.empty(31 << 20, np.uint8)
