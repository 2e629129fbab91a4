"""SigMF recordings: other people's, and the monitor's own, which keep a capture bit for bit."""

import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sigmf import SigMFFile, sigmffile

from analyzer.capture import Capture
from analyzer.errors import InputError
from analyzer.files.arrays import mapped
from analyzer.files.channel import Channel, Contents, check_size, naming
from analyzer.files.record import read

FORMAT_VERSION = 1


def write_sigmf(capture: Capture, path: Path | str) -> Path:
    """Write ``PATH.sigmf-data`` and ``PATH.sigmf-meta``, and return the latter. Nothing is overwritten.

    The metadata file appears last and whole, so a pair that has one is complete.
    """
    base = str(path).removesuffix(".sigmf-meta").removesuffix(".sigmf-data")
    data, meta, partial = (Path(f"{base}.sigmf-{ending}") for ending in ("data", "meta", "meta.partial"))
    fields = {
        "core:datatype": "cf32_le",
        "core:num_channels": len(capture.samples),
        "core:recorder": "constel",
        "core:extensions": [{"name": "constel", "version": f"{FORMAT_VERSION}.0.0", "optional": True}],
        "constel:format_version": FORMAT_VERSION,
        "constel:sample_count": capture.samples.shape[1],
        "constel:source": capture.source,
        "constel:metadata": dict(capture.metadata),
    }
    if capture.sample_rate_hz is not None:
        fields["core:sample_rate"] = capture.sample_rate_hz
    description = SigMFFile(global_info=fields)
    description.add_capture(0)
    text = description.dumps()
    if meta.exists():
        raise FileExistsError(17, "File exists", str(meta))
    with data.open("xb") as file:
        file.write(np.ascontiguousarray(capture.samples.T, "<c8").data)
    partial.write_text(text, encoding="utf-8")
    partial.replace(meta)
    return meta


def read_sigmf(path: Path | str) -> Capture:
    """The capture as it was written, with its first ``source``; `analyzer.read` puts the path there."""
    capture = read(path)
    with naming(path):
        source = _open(Path(path)).get_global_field("constel:source", capture.source)
    return Capture(capture.samples, capture.sample_rate_hz, source, capture.metadata)


def read_recording(path: Path) -> Contents:
    recording = _open(path)
    fields = recording.get_global_info()
    if fields.get("constel:format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError("a later constel recorded it, and is needed to read it")
    count = recording.sample_count
    check_size(count * recording.get_sample_size() * recording.num_channels)
    if count != fields.get("constel:sample_count", count):
        raise InputError(f"the data are truncated: {count} of {fields['constel:sample_count']} samples")
    if "core:sha512" in fields:  # the only sign of a file that was cut between two samples
        try:
            sigmffile.fromfile(str(path))
        except sigmffile.SigMFFileError:
            raise InputError("the data do not match their checksum: they are truncated or damaged") from None
    frames = _frames(recording.get_captures(), count)
    length = count // frames
    stored = None
    # This type needs none of the library's conversions.
    if recording.data_file and fields["core:datatype"] == "cf32_le":
        shape = (count, recording.num_channels)
        stored = mapped(recording.data_file, np.dtype("<c8"), shape, recording.data_offset, False)

    def channel(number: int) -> Channel:
        def load(frame: int, start: int, stop: int) -> NDArray[Any]:
            start, stop = frame * length + start, frame * length + stop
            if stored:
                return stored[start:stop, number]
            return recording.read_samples(start, stop - start).reshape(stop - start, -1)[:, number]

        return Channel(
            f"samples:{number + 1}",
            length,
            load,
            frames,
            is_complex=recording.is_complex_data,
            sample_rate_hz=fields.get("core:sample_rate"),
            variable="samples",
        )

    channels = [channel(number) for number in range(recording.num_channels)]
    if "constel:metadata" in fields:
        return Contents(channels, dict(fields["constel:metadata"]), recorded=True)
    return Contents(channels, {"instrument": str(fields["core:hw"])} if "core:hw" in fields else {})


def _open(path: Path) -> SigMFFile:
    if path.suffix == ".sigmf-data" and not path.with_suffix(".sigmf-meta").exists():
        raise InputError("its .sigmf-meta file is missing")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Data source")  # the library only warns of short data
        recording = sigmffile.fromfile(str(path), skip_checksum=True)
    if recording.data_file is None and recording.data_buffer is None:
        raise InputError("its .sigmf-data file is missing")
    return recording


def _frames(segments: list[dict[str, Any]], count: int) -> int:
    """Segments of one length are frames; others are taken as marks in one record."""
    if any(segment.get("core:header_bytes") for segment in segments[1:]):
        raise InputError("headers between its segments are not supported")
    starts = [segment["core:sample_start"] for segment in segments] or [0]
    if starts[-1] >= count:
        raise InputError(f"the data are truncated: a segment starts at sample {starts[-1]} of {count}")
    lengths = {stop - start for start, stop in pairwise([*starts, count])}
    return len(starts) if len(lengths) == 1 and starts[0] == 0 else 1
