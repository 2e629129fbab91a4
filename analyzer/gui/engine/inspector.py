"""The analyzer, under options that the user changes while captures are on their way."""

from dataclasses import replace

from analyzer.capture import Capture
from analyzer.gui.messages import Options
from analyzer.monitor.engine import Result
from analyzer.monitor.limits import Limits
from analyzer.pipeline import Analysis, Analyzer


def make_analyzer(options: Options) -> Analyzer:
    return Analyzer(**{name: value for name, value in options.items() if name != "variable"})


class Inspector:
    """``used`` are the options behind the last analysis, which may no longer be the ``options``."""

    def __init__(self, options: Options) -> None:
        self.used = options
        self.configure(options)

    @property
    def options(self) -> Options:
        return self._current[1]

    def configure(self, options: Options) -> None:
        self._current = make_analyzer(options), options

    def inspect(self, capture: Capture) -> Analysis:
        analyzer, self.used = self._current
        return analyzer.inspect(capture)


def analyzed_again(old: Result, options: Options, limits: Limits) -> Result:
    """With the spectrum analyzer's OSNR of the time."""
    analysis = make_analyzer(options).inspect(old.capture)
    report = replace(analysis.report, osa_osnr_db=old.reading.report.osa_osnr_db)
    return Result(replace(old.reading, report=report, alarms=limits.alarms(report)), analysis, old.capture)
