"""A capture as a lab keeps it: in one file or one a channel, in frames, and of any length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from analyzer.capture import Capture
from analyzer.errors import InputError
from analyzer.files.channel import Channel, Contents, FileError, naming
from analyzer.files.kinds import open_file
from analyzer.files.mapping import choose, usable
from analyzer.files.naming import file_tag, siblings

BLOCK_SAMPLES = 2**20
MAX_UNCUT_SAMPLES = 2**22
MAX_READ_SAMPLES = 2**28
_CACHED_SAMPLES = 2**18


@dataclass(frozen=True)
class Piece:
    """The stretch of one frame that one analysis takes. Frames and blocks count from 0."""

    frame: int
    block: int
    start: int
    stop: int


@dataclass(frozen=True)
class Record:
    """The chosen channels of these files. Samples are read only when a capture is asked for."""

    files: Sequence[Path]
    channels: Sequence[Channel]
    contents: Contents

    @property
    def source(self) -> str:
        return str(self.files[0])

    @property
    def frames(self) -> int:
        return self.channels[0].frames - self.contents.summary_frames

    @property
    def length(self) -> int:
        return self.channels[0].length

    @property
    def sample_rate_hz(self) -> float | None:
        return self.channels[0].sample_rate_hz

    def pieces(self, block_samples: int | None = None) -> list[Piece]:
        """Every frame, long ones in equal blocks of about this many samples, which leave nothing out."""
        if block_samples is None:
            whole = self.length <= MAX_UNCUT_SAMPLES or self.contents.recorded
            block_samples = self.length if whole else BLOCK_SAMPLES
        blocks = max(round(self.length / block_samples), 1)
        edges = list(pairwise(self.length * block // blocks for block in range(blocks + 1)))
        return [Piece(frame, block, *edges[block]) for frame in range(self.frames) for block in range(blocks)]

    def capture(self, piece: Piece) -> Capture:
        metadata = dict(self.contents.metadata)
        if not self.contents.recorded:
            metadata |= {"channels": [channel.name for channel in self.channels], "frames": self.frames}
            metadata |= {"frame": piece.frame, "first_sample": piece.start}
        with naming(self.source):
            return Capture(self._field(piece), self.sample_rate_hz, self.source, metadata)

    def captures(self, block_samples: int | None = None) -> Iterator[Capture]:
        return map(self.capture, self.pieces(block_samples))

    def _field(self, piece: Piece) -> np.ndarray:
        length = piece.stop - piece.start
        if length > MAX_READ_SAMPLES:
            raise InputError(
                f"{length} samples are over the limit of {MAX_READ_SAMPLES} at once: take it in blocks"
            )
        is_complex = self.channels[0].is_complex
        field = np.empty(
            (len(self.channels) if is_complex else (len(self.channels) + 1) // 2, length), np.complex64
        )
        if length <= len(field):
            raise InputError(f"the record is too short: {length} samples")
        is_whole = is_complex or len(self.channels) == 1  # a lone real channel is I, with Q at zero
        rails = list(field) if is_whole else [rail for row in field for rail in (row.real, row.imag)]
        # A piece at a time, so that codes and volts never leave the processor's cache.
        for at in range(0, length, _CACHED_SAMPLES):
            start, stop = piece.start + at, min(piece.start + at + _CACHED_SAMPLES, piece.stop)
            for rail, channel in zip(rails, self.channels, strict=True):
                volts = channel.load(piece.frame, start, stop)
                if channel.gain != 1 or channel.offset:
                    volts = np.multiply(volts, channel.gain, dtype=np.float32)
                    volts += channel.offset
                rail[at : at + _CACHED_SAMPLES] = volts
        return field


def open_record(path: Path | str, variable: str | None = None, among: Sequence[Path] | None = None) -> Record:
    """The record that this file is, or is one channel of.

    Parameters
    ----------
    variable
        ``NAME`` or ``NAME:COLUMN``, or several with commas between, in the order XI, XQ, YI, YQ.
    among
        Where to look for its other channels, in place of its folder.
    """
    path = Path(path)
    contents = open_file(path)
    channels = list(contents.channels)
    with naming(path):
        files = channel_files(path, contents, among)
    try:
        if len(files) > 1:
            channels = [_tagged(each, contents if each == path else open_file(each)) for each in files]
        with naming(path):
            return Record(files, choose(channels, variable), contents)
    except FileError as error:
        error.files = files
        raise


def read(path: Path | str, variable: str | None = None, frame: int = 0) -> Capture:
    """Read a capture from a file of any known kind, with the files of its other channels.

    Of a file with several frames this gives one, counted from 0; ``metadata["frames"]`` says how many
    there are, and ``open_record(path).captures()`` gives them all. ``variable`` is as for `open_record`.
    """
    record = open_record(path, variable)
    if not 0 <= frame < record.frames:
        raise InputError(f"{path}: there is no frame {frame}: its frames are 0 to {record.frames - 1}")
    return record.capture(Piece(frame, 0, 0, record.length))


def channel_files(path: Path, contents: Contents, among: Sequence[Path] | None = None) -> list[Path]:
    """The files of the capture that this one is a channel of, in order; or just itself."""
    if file_tag(path)[1] and _lone_channel(contents):
        return siblings(path, path.parent.iterdir() if among is None else among)
    return [path]


def _lone_channel(contents: Contents) -> Channel | None:
    """The one real channel of a file. Other files are whole captures, as wdm_ch1.npz may be."""
    usable(contents.channels)
    try:
        first, *others = choose(contents.channels)
    except InputError:
        return None
    return None if others or first.is_complex else first


def _tagged(path: Path, contents: Contents) -> Channel:
    with naming(path):
        channel = _lone_channel(contents)
        if channel is None:
            raise InputError("its name makes it one channel of a capture, but it holds more than that")
        return replace(channel, name=file_tag(path)[1] or path.name, variable=None)
