"""Blind analysis of coherent optical captures.

Names load on first use, so that the command line starts without numba or ONNX Runtime.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analyzer.capture import Capture
    from analyzer.errors import ConstelError, InputError
    from analyzer.files import read
    from analyzer.pipeline import Analysis, Analyzer, analyze
    from analyzer.report import Report

__all__ = ["Analysis", "Analyzer", "Capture", "ConstelError", "InputError", "Report", "analyze", "read"]

_HOMES = {
    "Analysis": "pipeline",
    "Analyzer": "pipeline",
    "Capture": "capture",
    "ConstelError": "errors",
    "InputError": "errors",
    "Report": "report",
    "analyze": "pipeline",
    "read": "files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'analyzer' has no attribute {name!r}")
    return getattr(import_module(f"analyzer.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
