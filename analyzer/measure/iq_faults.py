"""IQ faults of the receiver and of the transmitter. Each is that of Q against I: stronger, later, further."""

import math
from dataclasses import dataclass

import numpy as np

from analyzer.dsp.arrays import phasor, power
from analyzer.dsp.folding import FREQUENCIES, Folding
from analyzer.dsp.lock import MIRROR_REACH
from analyzer.dsp.reception import Reception
from analyzer.dsp.symbols import PHASE_STEP, Traces
from analyzer.units import to_db

Faults = dict[str, list[float | None]]
#: The recovered symbols are the sent ones, conjugated if so, and then turned by this many radians.
Frame = tuple[float, bool]
KEYS = ("skew_ps", "quadrature_deg", "gain_imbalance_db")
_WAVES = np.exp(2j * np.pi * np.arange(-MIRROR_REACH, MIRROR_REACH + 1)[:, None] * FREQUENCIES)
_LITTLE_SKEW = 0.02  # symbols
_MOST_COHERENCE = 0.25
_SEPARATING_SPREAD = 8.0  # symbols
_MOST_SCATTER = 0.02  # symbols
_MOST_OFFSET = 0.5  # symbol rates
_LEAST_SNR = 8.0


@dataclass(frozen=True)
class Transmitter:
    """One polarization's faults, with the error power of each."""

    image: complex
    bias: complex
    skew_symbols: float
    skew_power: float

    @property
    def q_against_i(self) -> complex:
        return (1 - self.image) / (1 + self.image)


def ends_are_separable(found: Reception) -> bool:
    """The two ends' mirror images turn opposite ways with the carrier, and disperse differently."""
    symbols = found.symbols
    if symbols is None or found.frequency_offset_hz is None or found.symbol_rate_hz is None:
        return True
    cycles = found.frequency_offset_hz / found.symbol_rate_hz
    if abs(found.spread_symbols) > _SEPARATING_SPREAD or abs(cycles) > 0.25 / PHASE_STEP:
        return True
    phase_rad = symbols.phase_rad[0, :2048]
    turning = phasor(2 * phase_rad + 4 * np.pi * cycles * PHASE_STEP * np.arange(len(phase_rad)))
    return bool(abs(turning.mean()) < _MOST_COHERENCE)


def receiver_faults(found: Reception, noise: float, unmeasured: dict[str, str]) -> Faults | None:
    """By input, with ``None`` for what is then explained in ``unmeasured``."""
    front, rate_hz = found.front_end, found.symbol_rate_hz
    if front is None or rate_hz is None or found.response is None:
        return None
    shares = power(found.response).sum(axis=(0, 1)) * len(found.response) / power(found.response).sum()
    is_one_sided = abs(found.frequency_offset_hz or 0) > _MOST_OFFSET * rate_hz
    if is_one_sided:
        unmeasured["receiver quadrature"] = "the frequency offset must be under half the symbol rate"
    faults: Faults = {key: [] for key in KEYS}
    for k, (matrix, skew_ps) in enumerate(zip(front.matrices, front.skew_ps, strict=True)):
        i, q = np.linalg.inv(matrix) @ [1, 1j]  # what each rail measures, as a direction in the plane
        # Noise hides an input's image, and its scatter does not show that.
        is_lit = (
            shares[k] > min(_LEAST_SNR * noise, 0.8)
            and front.skew_scatter_ps[k] * 1e-12 * rate_hz < _MOST_SCATTER
        )
        if not is_lit:
            unmeasured[f"receiver {'XY'[found.inputs[k]]}"] = "this input carries too little of the signal"
        values = (
            skew_ps,
            None if is_one_sided else math.degrees(np.angle(q / i / 1j)),
            2 * to_db(abs(q / i)),
        )
        for key, value in zip(KEYS, values, strict=True):
            faults[key].append(float(value) if is_lit and value is not None else None)
    return faults


def skew_frames(traces: Traces) -> list[Frame]:
    """8PSK looks the same whichever of its axes are the modulator's. Skew lies between those, and so shows them."""
    slopes = traces.mirror[:, MIRROR_REACH - 1] - traces.mirror[:, MIRROR_REACH + 1]
    return [(np.pi / 8 * round(float(np.angle(each)) / (np.pi / 4)), False) for each in slopes]


def transmitters(
    traces: Traces, frames: list[Frame], folding: Folding | None, noise: float, signal_rms: float
) -> list[Transmitter]:
    turns_rad, is_conjugated = map(np.array, zip(*frames, strict=True))
    mirror, biases = traces.mirror * np.exp(-2j * turns_rad)[:, None], traces.bias * np.exp(-1j * turns_rad)
    mirror.imag[is_conjugated] *= -1
    biases.imag[is_conjugated] *= -1
    reach, found = MIRROR_REACH, []
    # Taking the flat image out mirrors the noise too, so the least error lies a little short of all of it.
    mirror[:, reach] *= 1 + 2 * min(noise, 0.1)
    folding = folding or Folding(np.ones(len(FREQUENCIES)), FREQUENCIES)
    spectra, window, frequencies = mirror @ _WAVES, folding.window, folding.mean_frequencies
    middle = window @ frequencies / window.sum()
    levers = window * (frequencies - middle)
    for taps, spectrum, bias in zip(mirror, spectra, biases, strict=True):
        skew_power = float(power(taps).sum() - power(taps[reach]))
        # The image is (1 - q) / (1 + q), where q is Q's response against I's: a gain, a turn and a delay.
        ratio = np.log((1 - spectrum) / (1 + spectrum))
        skew_symbols = (
            -float(levers @ ratio.imag / (levers @ frequencies)) / (2 * np.pi) * folding.shows_delay
        )
        q = np.exp(window @ ratio / window.sum() + 2j * np.pi * middle * skew_symbols)
        # Without skew, the one tap has less noise than the spectrum.
        image = (1 - q) / (1 + q) if abs(skew_symbols) > _LITTLE_SKEW else taps[reach]
        found.append(Transmitter(complex(image), complex(bias) / signal_rms, skew_symbols, skew_power))
    return found
