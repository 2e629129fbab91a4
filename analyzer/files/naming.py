"""What names say: which channel a file or variable is, and which files make one capture."""

import re
from collections.abc import Iterable
from pathlib import Path

_RAILS = {"xi": "XI", "xq": "XQ", "yi": "YI", "yq": "YQ", "ix": "XI", "qx": "XQ", "iy": "YI", "qy": "YQ"}
_RAILS |= {"i": "I", "re": "I", "real": "I", "inphase": "I", "q": "Q", "im": "Q", "imag": "Q"}
_RAILS |= {"imaginary": "Q", "quadrature": "Q", "x": "X", "y": "Y"}

# "bench1" and "BATCH2" hold no tag, but "shot7CH1", "shotCh1" and LeCroy's "C1shot" do.
_TAG = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=C))(?i:ch|chan|channel)[ _-]?(?P<number>[1-8])(?!\d)"
    r"|^C(?P<lecroy>[1-8])(?!\d)"
    r"|(?<![A-Za-z])(?P<rail>(?i:[xy][iq])|(?<=[ _.-])[IQ]$)(?![A-Za-z])"
)
_LECROY_TAG = re.compile(r"^[Cc](?P<lecroy>[1-8])")


def natural_key(text: object) -> list[tuple[str, int]]:
    """Sorts shot9 before shot10."""
    return [(word, int(number or -1)) for word, number in re.findall(r"(\D*)(\d*)", str(text).lower())]


def role(name: str) -> str | None:
    """``XI`` ... ``YQ``, ``I``, ``Q``, ``X``, ``Y`` or ``CH1`` ... ``CH8``, where a channel's name is one."""
    bare = re.sub(r"\s*[(\[].*[)\]]$", "", name.rpartition(".")[2] or name)  # less its structure and unit
    return _RAILS.get(re.sub(r"[ _-]", "", bare.lower())) or _find_tag(bare)[1]


def file_tag(path: Path) -> tuple[Path, str | None]:
    """What the files of one capture have in common, and the channel that this one is."""
    rest, tag = _find_tag(path.stem, path.suffix.lower() == ".trc")
    return (path.with_name(rest + path.suffix.lower()), tag) if tag else (path, None)


def siblings(path: Path, candidates: Iterable[Path]) -> list[Path]:
    """The files that differ from this one only in their channel tag, itself included."""
    common, tag = file_tag(path)
    if tag is None:
        return [path]
    return sorted({path, *(each for each in candidates if file_tag(each)[0] == common)}, key=natural_key)


def _find_tag(text: str, is_lecroy: bool = False) -> tuple[str, str | None]:
    matches = list((_LECROY_TAG if is_lecroy else _TAG).finditer(text))
    if not matches:
        return text, None
    match = matches[-1]
    value = match[match.lastgroup or 0].upper()
    rest = f"{text[: match.start()]}<{match.lastgroup}>{text[match.end() :]}".lower()
    return rest, f"CH{value}" if value.isdigit() else value
