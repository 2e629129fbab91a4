"""What every reader returns: channels whose samples stay on disk until they are asked for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from analyzer.errors import InputError

MAX_FILE_BYTES = 32 * 2**30
STRIDE_SAMPLES = 2**20  # taken at a time when a whole channel is gone through

SPECTRUM = "a spectrum, not a waveform: save the time trace"
LOGIC = "a logic trace, not volts: save the analog channels"
ENVELOPE = "a min/max envelope, not samples: acquire in Sample mode"
HISTOGRAM = "a histogram, not a waveform"

Loader = Callable[[int, int, int], NDArray[Any]]


@dataclass(frozen=True)
class Channel:
    """One trace of a file.

    Attributes
    ----------
    length
        Samples in each frame.
    load
        ``load(frame, start, stop)`` gives the stored codes; volts are ``codes * gain + offset``.
    variable
        The matrix or table that this is a column of.
    unusable
        What the trace is, where it is no waveform.
    """

    name: str
    length: int
    load: Loader
    frames: int = 1
    gain: float = 1.0
    offset: float = 0.0
    is_complex: bool = False
    sample_rate_hz: float | None = None
    start_s: float | None = None
    variable: str | None = None
    unusable: str | None = None

    def __post_init__(self) -> None:
        if not (math.isfinite(self.gain) and math.isfinite(self.offset)) or self.gain == 0:
            raise InputError(f"the header's vertical scale is damaged: {self.gain:g} V a step")
        if self.sample_rate_hz is not None and not 0 < self.sample_rate_hz < math.inf:
            raise InputError(f"the header's sample rate is damaged: {self.sample_rate_hz:g} S/s")

    def volts(self, frame: int = 0, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """In double precision."""
        codes = self.load(frame, start, self.length if stop is None else min(stop, self.length))
        return codes * np.float64(self.gain) + self.offset

    def strides(self) -> Iterator[NDArray[Any]]:
        """All the volts of all frames, a bounded piece at a time."""
        for frame in range(self.frames):
            for start in range(0, self.length, STRIDE_SAMPLES):
                yield self.volts(frame, start, start + STRIDE_SAMPLES)


@dataclass(frozen=True)
class Contents:
    """All that a waveform file holds.

    Attributes
    ----------
    rate_doubt
        Why no sample rate was taken from a file that seems to state one.
    recorded
        The monitor saved this capture, so it is replayed whole and with just its own metadata.
    summary_frames
        How many of the last frames are an average or envelope of the others, and so no capture.
    """

    channels: Sequence[Channel]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    rate_doubt: str | None = None
    recorded: bool = False
    summary_frames: int = 0


class FileError(InputError):
    """An `InputError` whose message begins with the file that it is about.

    ``files`` are those of the capture that could not be made, where they are known.
    """

    files: Sequence[Path] = ()


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one line that names it."""
    try:
        with np.errstate(all="ignore"):  # damaged numbers overflow, and are then refused as not finite
            yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(f"{path}: {error}") from None
    except MemoryError:
        raise FileError(f"{path}: there is not enough memory to read it") from None
    except Exception as error:  # each library has its own ways of failing on a damaged file
        if isinstance(error, OSError) and error.filename and error.strerror:
            raise FileError(f"{path}: {error.strerror.lower()}") from error
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise FileError(f"{path}: the file is truncated or damaged ({detail})") from error


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise InputError(
            f"{size_bytes / 2**30:.0f} GiB of data is over the limit of {MAX_FILE_BYTES >> 30} GiB"
        )


def require_bytes(path: Path, size_bytes: int) -> None:
    held = path.stat().st_size
    if held < size_bytes:
        raise InputError(f"the file is truncated: its header claims {size_bytes} bytes, and it holds {held}")


def rate_from_interval(interval_s: float) -> float:
    if not 0 < interval_s < math.inf:
        raise InputError(f"the header's sample interval is damaged: {interval_s:g} s")
    return float(f"{1 / interval_s:.14g}")  # so that 12.5 ps gives 80 GS/s to the last bit


def axis_fault(unit: str) -> str | None:
    """Why a trace with this horizontal unit is no waveform; ``None`` where it is one."""
    name = unit.strip().lower()
    if name in ("", "s", "sec", "second", "seconds", "unknown"):
        return None
    return (
        SPECTRUM if name.endswith(("hz", "hertz")) else f"a trace against {unit.strip()!r}, not against time"
    )


def stored_codes(path: Path, dtype: DTypeLike, frame_offsets: Sequence[int], length: int) -> Loader:
    """Loads frames that lie at these byte offsets, having checked that the file holds them all."""
    width = np.dtype(dtype).itemsize
    if length <= 0 or min(frame_offsets) < 0:
        raise InputError("the record is empty" if length == 0 else "the header is damaged")
    require_bytes(path, max(frame_offsets) + length * width)

    def load(frame: int, start: int, stop: int) -> NDArray[Any]:
        codes = np.fromfile(path, dtype, stop - start, offset=frame_offsets[frame] + start * width)
        if len(codes) != stop - start:
            raise InputError("the file was cut short while it was being read")
        return codes

    return load


def as_frames(segments: Sequence[Channel]) -> Channel:
    """The channel whose frames these are."""
    if len({(segment.length, segment.sample_rate_hz) for segment in segments}) > 1:
        raise InputError(f"the segments of {segments[0].name} are of unequal length or rate")
    return replace(
        segments[0],
        load=lambda frame, start, stop: segments[frame].load(0, start, stop),
        frames=len(segments),
    )


def interleaved_iq(channel: Channel) -> Channel:
    """The complex channel whose I and Q take turns in this one; its step is twice the stored step."""
    if channel.length % 2:
        raise InputError(f"the file is truncated: {channel.length} values do not make I/Q pairs")

    def load(frame: int, start: int, stop: int) -> NDArray[np.complex128]:
        return channel.volts(frame, 2 * start, 2 * stop).view(np.complex128)

    return Channel(
        channel.name,
        channel.length // 2,
        load,
        channel.frames,
        is_complex=True,
        sample_rate_hz=channel.sample_rate_hz and channel.sample_rate_hz / 2,
        start_s=channel.start_s,
        unusable=channel.unusable,
    )


def header_text(raw: bytes | str) -> str:
    """A fixed-width string of a binary header."""
    text = raw.decode("latin-1") if isinstance(raw, bytes) else raw
    return text.partition("\0")[0].strip()
