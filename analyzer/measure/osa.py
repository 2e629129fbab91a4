"""OSNR from an optical spectrum, by interpolating the noise under the signal (as in IEC 61280-2-9).

The signal's power is integrated: ``OSNR = sum(p - n) * step / (n * 12.5 GHz)``. The analyzer's noise
bandwidth cancels, so neither its resolution nor its level calibration enters.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy  # which loads its slow `signal` only when it is used
from numpy.typing import NDArray
from scipy.constants import speed_of_light
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from analyzer.instruments import OsaTrace
from analyzer.measure.osnr import REFERENCE_BANDWIDTH_HZ
from analyzer.units import from_db, to_db

MAX_CHANNEL_NM = 2.0
COARSE_NM = 0.15
MAX_OSNR_DB = 42.0  # beyond it, the floor is the analyzer's stray light or a filter's stop band
FLOOR_FLATNESS = 0.012  # 0.05 dB
FILTERED = "a filter has cut the noise beside the signal, so measure ahead of it"


@dataclass(frozen=True)
class OsaReading:
    """``osnr_db`` is ``None`` where the trace cannot tell, and ``reason`` then says why."""

    osnr_db: float | None
    reason: str | None = None
    centre_nm: float | None = None
    #: The floor that was found, and how far out it was read and the signal integrated.
    noise_mw: float | None = None
    ends_nm: tuple[float, float] | None = None


class _Hidden(Exception):
    """The trace does not show the signal or its noise floor."""


def sweep_osnr(trace: OsaTrace) -> OsaReading:
    """The instrument's own figure where the sweep has one that its trace does not contradict."""
    ours, theirs_db = trace_osnr(trace), trace.instrument_osnr_db
    if theirs_db is None:
        return ours
    if ours.osnr_db is not None and abs(ours.osnr_db - theirs_db) > 0.5:
        reason = (
            f"the instrument's analysis reads {theirs_db:.1f} dB, but its trace {ours.osnr_db:.1f} dB: "
            "make its integral range cover the signal, and put its noise area clear of the skirts"
        )
        return OsaReading(None, reason, ours.centre_nm)
    return OsaReading(theirs_db, None, ours.centre_nm)


def trace_osnr(trace: OsaTrace, channel_nm: float | None = None) -> OsaReading:
    """The OSNR of the trace's one channel, or of the channel at ``channel_nm``."""
    if len(trace.wavelength_nm) < 50 or trace.power_mw.max() <= 0 or np.ptp(trace.wavelength_nm) == 0:
        return OsaReading(None, "the trace is too short, or empty")
    # A sweep in even steps of frequency is uneven in wavelength.
    first_nm, last_nm = trace.wavelength_nm[[0, -1]].tolist()
    wavelength_nm, step_nm = np.linspace(first_nm, last_nm, len(trace.power_mw), retstep=True)
    power = np.interp(wavelength_nm, trace.wavelength_nm, trace.power_mw)
    resolution = min(max((trace.resolution_nm or 0.0) / step_nm, 1.0), len(power))
    smooth = np.maximum(uniform_filter1d(power, 2 * round(resolution / 5) + 1), 1e-12 * power.max())
    centre_nm = None
    try:
        centre, width, reach = _find_channel(wavelength_nm, smooth, channel_nm or trace.channel_nm)
        centre_nm = float(wavelength_nm[centre])
        if width * step_nm > MAX_CHANNEL_NM + resolution * step_nm:
            raise _Hidden(f"the peak is {width * step_nm:.1f} nm wide: amplifier noise, not a channel")
        if np.count_nonzero(power[centre - reach + 1 : centre + reach] > smooth[centre] / 2) < 3:
            raise _Hidden("too few points fall on the signal: narrow the span, or take more points")
        sides = np.stack([power[centre::-1][:reach], power[centre:][:reach]])
        edge, noise = _find_floor(sides, width, resolution)
        right, left = smooth[centre:][:edge] / noise, smooth[centre::-1][:edge] / noise
        _check_single(right, left, width)
        _check_ledge(
            (right + left) / 2 - 1, width, resolution * step_nm > COARSE_NM and width < 2 * resolution
        )
        excess = np.sum(power[centre - edge + 1 : centre + edge] - noise)
        reference_nm = REFERENCE_BANDWIDTH_HZ * centre_nm**2 / speed_of_light * 1e-9
        osnr = float(excess * step_nm / (noise * reference_nm))
        if osnr <= 0:
            raise _Hidden("no signal stands above the noise")
        if to_db(osnr) > MAX_OSNR_DB:
            raise _Hidden(f"the floor is too low to be the link's noise: either there is none, or {FILTERED}")
    except _Hidden as hidden:
        return OsaReading(None, str(hidden), centre_nm)
    ends_nm = float(wavelength_nm[centre - edge + 1]), float(wavelength_nm[centre + edge - 1])
    return OsaReading(to_db(osnr), None, centre_nm, float(noise), ends_nm)


def _find_channel(
    wavelength_nm: NDArray[np.float64], smooth: NDArray[np.float64], channel_nm: float | None
) -> tuple[int, int, int]:
    """In points: its centre, its width at half height, and the room on both sides of the centre."""
    level_db = 10 * np.log10(smooth)
    peaks, found = scipy.signal.find_peaks(level_db, prominence=1.0)
    if not peaks.size:
        raise _Hidden("no signal stands above the noise: check the light, and the centre and span")
    # Side lobes lie 13 dB or more under their main lobe, and ripple hardly stands out.
    strongest = peaks[np.argmax(level_db[peaks])]
    distinct = found["prominences"] >= min(3.0, found["prominences"].max())
    peaks = np.union1d(peaks[distinct & (level_db[peaks] > level_db[strongest] - 10)], [strongest])
    # The equal tops of one flat channel each count as prominent: keep those with a dip between them.
    dips = [level_db[a:b].min() < level_db[[a, b]].min() - 1 for a, b in pairwise(peaks)]
    peaks = peaks[[True, *dips]]
    if channel_nm is None and len(peaks) > 1:
        raise _Hidden(f"the trace holds {len(peaks)} peaks: say which is the channel, or narrow the span")
    index = 0 if channel_nm is None else int(np.argmin(np.abs(wavelength_nm[peaks] - channel_nm)))
    peak = peaks[index]
    low = (peaks[index - 1] + peak) // 2 if index else 0
    high = (peaks[index + 1] + peak) // 2 if index + 1 < len(peaks) else len(smooth) - 1
    base = max(smooth[low : peak + 1].min(), smooth[peak : high + 1].min())
    below = np.flatnonzero(smooth <= (smooth[peak] + base) / 2)
    left, right = below[below <= peak][-1], below[below >= peak][0]
    if channel_nm is not None and not wavelength_nm[left] - 0.05 < channel_nm < wavelength_nm[right] + 0.05:
        raise _Hidden(f"no channel at {channel_nm:.3f} nm: the nearest is at {wavelength_nm[peak]:.3f} nm")
    centre = (left + right) // 2
    return int(centre), int(right - left), int(min(centre - low, high - centre)) + 1


def _find_floor(sides: NDArray[np.float64], width: int, resolution: float) -> tuple[int, float]:
    """How far out the skirts have ended, and the noise interpolated to the centre.

    ``sides`` runs outwards from the centre on both sides. Their mean is the linear interpolation, so
    a tilted floor is flat in it. The first flat stretch is followed a little, as skirts fade slowly.
    """
    folded = sides.mean(axis=0)
    flat: list[slice] = []
    scatter = 0.0
    for start in range(width // 2 + 1, len(folded), max(width // 16, 1)):
        wanted = max(width, start // 2, 8)
        stretch = folded[start : start + wanted]
        if len(stretch) < max(wanted / 3, resolution, 8) or (flat and start > 2 * flat[0].start):
            break
        quarters = np.array([part.mean() for part in np.array_split(stretch, 4)])
        spread = np.sqrt(np.mean(np.diff(stretch, 2) ** 2) / 6)
        allowed = FLOOR_FLATNESS * stretch.mean() * len(stretch) / wanted
        if np.ptp(quarters) <= allowed + 3 * spread / np.sqrt(len(stretch) / 4):
            flat.append(slice(start, start + len(stretch)))
            scatter = spread
        elif flat:
            break
    if not flat:
        raise _Hidden(f"no flat noise floor beside the signal: widen the span, unless {FILTERED}")
    floor = flat[-1]
    if folded[floor].min() <= 0 or scatter > 0.1 * folded[floor].mean():
        raise _Hidden(f"the floor is the analyzer's own noise: raise its sensitivity, unless {FILTERED}")
    levels = sides[:, floor].mean(axis=1)
    if levels.max() > from_db(1.5) * levels.min():
        raise _Hidden(f"the noise differs on the two sides: a neighbour is in the way, or {FILTERED}")
    return floor.stop, float(levels.mean())


def _check_single(right: NDArray[np.float64], left: NDArray[np.float64], width: int) -> None:
    """One channel with nothing under it falls from its top to the floor in one step, alike on both sides."""
    level_db = 10 * np.log10((right + left) / 2)
    signal = (right + left) / 2 - 1
    dips, _ = scipy.signal.find_peaks(-level_db, prominence=0.5)
    is_lopsided = np.abs(right - left).sum() > (0.08 + 2 / width) * 2 * signal.sum()
    if is_lopsided or any(signal[dip:].max() > max(from_db(-9) * signal.max(), 0.25) for dip in dips):
        raise _Hidden("the peak seems to be several channels, with no floor between them")


def _check_ledge(signal: NDArray[np.float64], width: int, is_coarse: bool) -> None:
    """A filter leaves the noise in its pass band as a ledge, with a second step down beyond it.

    ``signal`` is what stands above the floor, in units of it. In decibels a band-limited one falls ever faster,
    at any resolution, so a ledge shows as a fall that slackens and then quickens again.
    """
    span = max(width // 12, 1)
    signal_db = 10 * np.log10(np.maximum(signal, 0.2))
    fall_db, height_db = signal_db[:-span] - signal_db[span:], (signal_db[:-span] + signal_db[span:]) / 2
    is_on_skirt = (height_db > 0) & (height_db < signal_db[: width // 2 + 1].max() - 1.5)
    ledges, found = scipy.signal.find_peaks(-fall_db, prominence=0.1)
    ledges = ledges[
        is_on_skirt[ledges] & (found["prominences"] > 0.03 * fall_db[ledges] + 0.01 * fall_db.max())
    ]
    # The main lobe of rectangular pulses is at 0.74 and 0.18 here. A Nyquist channel may droop, but ends sooner.
    inner, outer = np.interp([width / 3, 0.75 * width], np.arange(len(signal)), signal)
    top = signal[: width // 8 + 1].mean()
    if inner < 0.8 * top and outer > 0.135 * top:
        if ledges.size and is_coarse:  # which rounds every top, and merges side lobes into a ledge
            raise _Hidden(
                f"the signal stands on a ledge: set a resolution of 0.1 nm or finer, unless {FILTERED}"
            )
        # A rounded top has side lobes, which look like ledges, but lie 13 dB down and are short.
        length = max(2 * width // 3, 2)
        ripple_db = maximum_filter1d(height_db, length) - minimum_filter1d(height_db, length)
        is_long = np.any((ripple_db < 0.7) & is_on_skirt)
        ledges = ledges[is_long | (signal[ledges + span // 2] > from_db(-11) * signal.max())]
    if ledges.size:
        raise _Hidden(f"the signal stands on a ledge of noise above the floor: it seems that {FILTERED}")
