"""The live window. `AnalyzerWidget` loads on first use, so that the engine's process stays free of Qt."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analyzer.gui.widget import AnalyzerWidget

__all__ = ["AnalyzerWidget"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from analyzer.gui.widget import AnalyzerWidget

    return AnalyzerWidget
