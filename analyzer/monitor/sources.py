"""From what the user typed as SOURCE to something that gives captures."""

import re
from os.path import lexists

from analyzer.instruments import InstrumentSetup, Scope, UnknownAddress, connect
from analyzer.replay import Replay

_ADDRESS = re.compile(r"sim(:.*)?|.*::.*|\d+(\.\d+){3}", re.IGNORECASE)
_PATH = re.compile(r".*[/\\*?].*|.*\.[\w-]+")


def open_source(setup: InstrumentSetup, variable: str | None = None) -> Scope:
    """The scope at an address, or a replay of a file, folder or glob. A folder named sim is ``./sim``."""
    source = setup.address
    is_path = lexists(source) or (_PATH.fullmatch(source) and "://" not in source)
    if is_path and not _ADDRESS.fullmatch(source):
        return Replay(source, variable)
    try:
        return connect("scope", setup)
    except UnknownAddress as error:
        raise UnknownAddress(f"there is no such file or folder, and {error}") from None
