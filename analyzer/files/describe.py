"""What a file holds, as plain JSON values."""

from pathlib import Path
from typing import Any

import numpy as np

from analyzer.files.channel import Channel, naming
from analyzer.files.kinds import is_text, open_file
from analyzer.files.mapping import usable
from analyzer.files.record import channel_files
from analyzer.files.yokogawa import is_osa_file, read_traces


def describe(path: Path) -> dict[str, Any]:
    """The traces of an OSA file, or the channels of a waveform file, with extremes over all frames."""
    if is_text(path) and is_osa_file(path):
        return {"source": str(path), "traces": _traces(path)}
    contents = open_file(path)
    with naming(path):
        waveforms = usable(contents.channels)
        longest = max(waveforms, key=lambda channel: channel.length)
        reason = contents.rate_doubt or "the file does not state it"
        return {
            "source": str(path),
            "instrument": str(contents.metadata.get("instrument") or "") or None,
            "sample_rate_hz": longest.sample_rate_hz,
            "rate_reason": None if longest.sample_rate_hz else reason,
            "frames": longest.frames,
            "channels": [_channel(channel) for channel in contents.channels],
            "same_capture": [each.name for each in channel_files(path, contents) if each != path],
        }


def _channel(channel: Channel) -> dict[str, Any]:
    """Extremes are ``[I, Q]`` for a complex channel, and ``None`` where a sample is not finite."""
    rails = (np.real, np.imag) if channel.is_complex else (np.real,)
    ranges = np.array(
        [[(rail(volts).min(), rail(volts).max()) for rail in rails] for volts in channel.strides()]
    )
    known = ranges.size and np.isfinite(ranges).all()
    return {
        "name": channel.name,
        "samples": channel.length,
        "min": ranges[..., 0].min(axis=0).squeeze().tolist() if known else None,
        "max": ranges[..., 1].max(axis=0).squeeze().tolist() if known else None,
        "complex": channel.is_complex,
        "sample_rate_hz": channel.sample_rate_hz,
        "start_s": channel.start_s if np.isfinite(channel.start_s or 0) else None,
        "unusable": channel.unusable or (None if known else "with NaN or infinite values"),
    }


def _traces(path: Path) -> list[dict[str, Any]]:
    from analyzer.measure.osa import trace_osnr  # SciPy's signal package is slow to load

    traces = []
    for trace in read_traces(path):
        reading = trace_osnr(trace)
        traces.append(
            {
                "name": trace.name,
                "points": len(trace.wavelength_nm),
                "start_nm": float(trace.wavelength_nm[0]),
                "stop_nm": float(trace.wavelength_nm[-1]),
                "peak_nm": trace.peak_nm,
                "resolution_nm": trace.resolution_nm,
                "osnr_db": reading.osnr_db,
                "reason": reading.reason,
            }
        )
    return traces
