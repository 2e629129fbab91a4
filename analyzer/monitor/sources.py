"""From what the user typed as SOURCE to something that gives captures."""

from analyzer.instruments import InstrumentSetup, Scope, connect


def open_source(setup: InstrumentSetup, variable: str | None = None) -> Scope:
    """A replay of a file or folder, or else the scope at that address."""
    return connect("scope", setup)
