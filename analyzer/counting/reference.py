"""What was sent: a PRBS or the user's own symbols, and the bits that each point stands for."""

import re
from functools import lru_cache
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from analyzer.capture import Capture
from analyzer.counting.alphabet import UNKNOWN, Alphabet
from analyzer.counting.frame_sync import Frame
from analyzer.dsp.kernel import Complex
from analyzer.errors import InputError
from analyzer.files.channel import FileError, naming
from analyzer.files.kinds import is_text, open_file
from analyzer.files.record import read
from analyzer.files.table import column_key, read_lines, read_table
from analyzer.prbs import PRBS_TAPS

Source = str | PathLike[str] | ArrayLike

MIN_SYMBOLS = 16
_TILED_SYMBOLS = 4096
_PRBS = re.compile(r"(?:prbs|pn)[-_ ]?(\d*)", re.IGNORECASE)


class Mismatch(Exception):
    """Why a reference cannot be that of this signal."""


class Reference:
    """Either a PRBS's name, or sent symbols of shape ``(polarizations, n)``.

    ``mapping`` holds the point of each label in turn, where that is not Gray's code.
    """

    def __init__(self, prbs: str | None, symbols: Complex | None, mapping: Complex | None) -> None:
        self.prbs, self.symbols, self.mapping = prbs, symbols, mapping
        # Captures in a row are of one format, so what was worked out for the last is kept.
        self.labelled = lru_cache(maxsize=2)(self._labelled)
        self.frames = lru_cache(maxsize=2)(self._frames)

    def _labelled(self, alphabet: Alphabet) -> Alphabet:
        """With the user's bits."""
        if self.mapping is None:
            return alphabet
        # The receiver's wiring may have mirrored a constellation that is not its own mirror image.
        for mapping in (self.mapping, self.mapping.conj()):
            points = alphabet.on_points(mapping * alphabet.gain_for(mapping))
            if np.array_equal(np.sort(points), np.arange(len(alphabet.points))):
                return Alphabet(alphabet.points, np.argsort(points).astype(np.int32))
        raise Mismatch(f"the bit mapping's {len(points)} points are not those of the signal")

    def _frames(self, alphabet: Alphabet) -> list[Frame]:
        """A short pattern is first looked for end to end, which shows far more clearly than one copy."""
        if self.symbols is None:
            return []
        trials = []
        for is_mirrored, symbols in ((False, self.symbols), (True, self.symbols.conj())):
            gain = alphabet.gain_for(symbols)
            sent = alphabet.on_points(symbols * gain)
            trials.append((np.count_nonzero(sent != UNKNOWN), is_mirrored, sent, float(np.angle(gain))))
            if 1.02 * trials[0][0] >= sent.size:
                break
        count, is_mirrored, sent, turn_rad = trials[int(trials[-1][0] > 1.02 * trials[0][0])]
        if count < 0.5 * np.count_nonzero(self.symbols):
            return []
        length = sent.shape[1]
        copies = sorted({-(-_TILED_SYMBOLS // length), 1}, reverse=True)
        return [Frame(alphabet, np.tile(sent, each), length, turn_rad, is_mirrored) for each in copies]


def load_reference(reference: Source | Reference, bit_mapping: Source | None = None) -> Reference:
    """Read a reference once, for any number of captures.

    Parameters
    ----------
    reference
        A name such as ``prbs15``; or complex symbols, as an array, ``FILE`` or ``FILE:NAME``.
    bit_mapping
        The points in the order of their labels, given likewise; or a table with the columns bits, i and q.
    """
    if isinstance(reference, Reference):
        if bit_mapping is None:
            return reference
        return Reference(reference.prbs, reference.symbols, _mapping(bit_mapping))
    if isinstance(reference, str | PathLike) and isinstance(bit_mapping, str | PathLike | None):
        names = fspath(reference), None if bit_mapping is None else fspath(bit_mapping)
        return _load_named(*names, stamps=tuple(_stamp(name) for name in names if name))
    return _load(reference, bit_mapping)


def prbs_name(text: str) -> str | None:
    """The proper name of a pattern typed as ``PRBS15``, ``prbs-15`` or ``PN15``; ``None`` for a file's."""
    if not (named := _PRBS.fullmatch(text.strip())):
        return None
    if (name := f"prbs{named[1]}") not in PRBS_TAPS:
        raise InputError(f"unknown pattern {text!r}: choose from {', '.join(PRBS_TAPS)}")
    return name


def split_name(text: str) -> tuple[Path, str | None]:
    """The file and the variable of ``FILE:NAME``; both may hold colons of their own."""
    for at in [len(text), *(colon.start() for colon in reversed(list(re.finditer(":", text))))]:
        if isfile(text[:at]):  # noqa: PTH113 (Path.is_file raises on some names in Windows)
            return Path(text[:at]), text[at + 1 :] or None
    return Path(text), None


def _stamp(text: str) -> tuple[str, int, int] | None:
    path, _ = split_name(text)
    if not isfile(path):  # noqa: PTH113
        return None
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


@lru_cache(maxsize=2)
def _load_named(reference: str, bit_mapping: str | None, stamps: object) -> Reference:
    """A batch makes an analyzer for every capture. ``stamps`` change with the files."""
    return _load(reference, bit_mapping)


def _load(reference: Source, bit_mapping: Source | None) -> Reference:
    mapping = None if bit_mapping is None else _mapping(bit_mapping)
    if isinstance(reference, str) and (name := prbs_name(reference)):
        return Reference(name, None, mapping)
    symbols = read_symbols(reference, "reference")
    if symbols.shape[1] < MIN_SYMBOLS:
        raise InputError(f"the reference is too short: {symbols.shape[1]} symbols, of {MIN_SYMBOLS} needed")
    if (symbols == symbols[:, :1]).all(axis=1).any():
        raise InputError("the reference holds one value only, and no pattern")
    if not symbols.imag.any() and symbols.real.min() >= 0:
        raise InputError(
            "the reference holds bits or point numbers: save the complex symbols that they map to"
        )
    return Reference(None, symbols, mapping)


def read_symbols(source: Source, role: str) -> Complex:
    """From an array, ``FILE`` or ``FILE:NAME``, of shape ``(polarizations, n)``. Errors name the ``role``."""
    try:
        if not isinstance(source, str | PathLike):
            return Capture(source).samples
        path, variable = split_name(fspath(source))
        if variable is None and path.suffix.lower() == ".npz":  # as `constel simulate` writes them
            names = {channel.variable for channel in open_file(path).channels}
            variable = "sent_symbols" if "sent_symbols" in names else None
        return read(path, variable).samples
    except InputError as error:
        cause = re.sub(r"--variable ", "FILE:", str(error))
        raise InputError(f"cannot read the {role}: {cause}") from None


def _mapping(source: Source) -> Complex:
    if isinstance(source, str | PathLike) and _has_bits_column(Path(source)):
        points = _mapping_table(Path(source))
    else:
        points = read_symbols(source, "bit mapping").ravel()
    if len(points) < 2 or len(points) & (len(points) - 1) or len(np.unique(points)) < len(points):
        raise InputError(
            f"a bit mapping needs a power of two of different points, and this has {len(points)}, "
            f"{len(np.unique(points))} of them different"
        )
    return points


def _has_bits_column(path: Path) -> bool:
    with naming(path):
        return is_text(path) and any(
            "bits" in column_key(line) for line in read_lines(path)[:50] if line[0] != "#"
        )


def _mapping_table(path: Path) -> Complex:
    points: dict[int, complex] = {}
    for row in read_table(path, ("bits", "i", "q")):
        bits = row.text("bits").replace(" ", "").lstrip("'").removeprefix("0b")
        if not re.fullmatch("[01]+", bits):
            raise FileError(f"{path}: line {row.line}: bits is {bits!r}: write it like 0110")
        if int(bits, 2) in points:
            raise FileError(f"{path}: line {row.line}: the bits {bits} are listed twice")
        points[int(bits, 2)] = complex(row.number("i"), row.number("q"))
    if missing := [label for label in range(len(points)) if label not in points]:
        raise FileError(f"{path}: no row has the bits {missing[0]:0{max(points).bit_length()}b}")
    return np.array([points[label] for label in range(len(points))])
