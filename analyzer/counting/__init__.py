"""Bit errors, counted against a reference or estimated from the SNR. docs/errors.md defines each figure."""

from analyzer.counting.alphabet import SignalModel
from analyzer.counting.readings import count_errors
from analyzer.counting.reference import Reference, load_reference
from analyzer.counting.tracking import Match, Sync

__all__ = ["Match", "Reference", "SignalModel", "Sync", "count_errors", "load_reference"]
