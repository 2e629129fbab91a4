"""The state of a lock on a run of symbols: carrier, the transmitter's static faults, and the template."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from analyzer.dsp.arrays import add_scaled, mean_power, power, tone
from analyzer.dsp.carrier import Line, coarse_carrier, smooth_phase
from analyzer.dsp.fir import correlate_stream, filter_stream
from analyzer.dsp.framing import data_symbols
from analyzer.dsp.kernel import Complex, Real, Scalar, kernel
from analyzer.dsp.rings import learned_weights
from analyzer.dsp.slips import find_slip
from analyzer.dsp.symbols import PHASE_STEP, Traces
from analyzer.dsp.template import Template, learn

MIRROR_REACH = 8
_SHARP_NOISE = 0.03
_SHARP_STRENGTH = 0.4  # only a few clusters give such a line, and they are apart under more noise
_SKEW_SHOWS = 40.0  # noise alone gives 16, for as many taps
_WEIGHED_SYMBOLS = 8192
_GLANCE = 67
_TRACE_SYMBOLS = 1 << 15


class Lock:
    """Starts from the coarse phase of ``equalized``, of shape ``(polarizations, n)``, and `refine` improves it.

    Attributes
    ----------
    carrier, phase_rad
        As it was found, and each symbol's phase on top of its frequency as now known.
    is_data
        Where there are gaps or headers: which symbols lie outside them. The others are turned to zero.
    turned
        The symbols with the carrier taken out.
    corrected
        The same, less the transmitter's bias, IQ imbalance and, where it ``has_skew``, skew, times
        ``scale`` for unit power.
    """

    def __init__(self, equalized: Complex, line: Line, earlier: Lock | None = None) -> None:
        if earlier is not None and earlier.is_sharp:
            line = replace(line, weights=earlier._weights)
        self._line = line
        self.is_data = data_symbols(equalized, 2 * line.frequency if line.order == 2 else None)
        self.carrier = coarse_carrier(equalized if self.is_data is None else equalized * self.is_data, line)
        self.phase_rad, self._spin, self._moved_rad = self.carrier.phase_rad, self.carrier.spin(), np.inf
        self._data_share = 1.0
        if self.is_data is not None:
            self._spin *= self.is_data
            self._data_share = float(self.is_data.mean())
        self._decays: list[Scalar] | None = None
        self._slips = [(0, 0)] * len(equalized)
        self._rotation, self.turned, self.corrected = (np.empty_like(equalized) for _ in range(3))
        self._turn(equalized)
        if earlier is not None and earlier._has_strong_image:
            self._slips = [
                find_slip(row, earlier.template, each)
                for row, each in zip(self.turned, earlier.mirror, strict=True)
            ]
            self._turn(equalized)
        self._bias, square, _, mean_square = _moments(self.turned, self.turned)
        improper = (square - self._bias**2) / (mean_square.real - np.abs(self._bias) ** 2)
        # An oblong constellation is not a faulty round one, and must stay as it is.
        self._is_round = (np.abs(improper) < 0.6) & (line.fold == 4)
        improper *= self._is_round
        self._image = improper / (1 + np.sqrt(1 - np.abs(improper) ** 2))
        self._mirror = np.zeros((len(equalized), 2 * MIRROR_REACH + 1), np.complex64)
        if earlier is not None and earlier.has_skew:
            self._inherit_skew(earlier)
        self._correct()
        self.template: Template = earlier.template if earlier else learn(self._data(), line.fold)
        self._may_find_skew = earlier is None and line.fold == 4
        self.has_skew: bool = earlier is not None and earlier.has_skew

    @property
    def is_sharp(self) -> bool:
        """Whether clusters are well apart."""
        return self.template.noise < _SHARP_NOISE or self._line.strength > _SHARP_STRENGTH

    @property
    def is_settled(self) -> bool:
        """Whether the last `refine` found the symbols well within their own clusters."""
        return self.is_sharp and self._moved_rad < 0.4 * self.template.blur

    @property
    def mirror(self) -> Complex:
        """The weights of each symbol's conjugate, in the middle, and of its neighbours' conjugates."""
        mirror = self._mirror.copy()
        mirror[:, MIRROR_REACH] = self._image
        return mirror

    @cached_property
    def _weights(self) -> Complex:
        """A dense constellation's line is many times stronger with these than with the first, blind ones."""
        return learned_weights(self.turned[:, :_WEIGHED_SYMBOLS], self._line.order)

    @property
    def _has_strong_image(self) -> bool:
        return bool(power(self.mirror).sum(axis=1).max() > 0.08 * min(self.template.noise, 0.05))

    def apply(self, equalized: Complex) -> None:
        """Take out the carrier and the faults, as now known."""
        self._turn(equalized)
        self._correct()

    def assume_skew(self, mirror: Complex) -> None:
        """For the next `apply`."""
        self._mirror[:], self.has_skew = mirror, bool(mirror.any())

    def relearn(self) -> None:
        self.template = learn(self._data(), self._line.fold, self.template)

    def refine(self) -> None:
        """Improve the phase and the faults, for the next `apply`."""
        symbols, template = self.corrected, self.template
        self._errors = errors = template.errors(symbols)
        self._along, bias_step, image_step = self._steps(symbols, errors)
        self._bias += bias_step
        self._image += image_step

        if self.has_skew or self._may_find_skew:
            change = _mirrored_part(errors, symbols)
            noise = float(mean_power(errors).mean())
            chance = _SKEW_SHOWS * noise / symbols.shape[1] + 0.02 * min(noise, 0.05)
            self.has_skew = self.has_skew or bool(power(change).sum(axis=1).max() > chance)
            self._mirror -= change * self.has_skew

        before = self.phase_rad
        self.phase_rad = self._readings(errors)
        decays = smooth_phase(self.phase_rad, self._decays)
        moved_rad = self.phase_rad[0, ::_GLANCE] - before[0, ::_GLANCE]
        self._moved_rad = math.sqrt(np.var(moved_rad))
        # Windows that were chosen on nearly right decisions need not be chosen again.
        self._decays = decays if self.is_sharp and self._moved_rad < template.blur else None

    def refined_errors(self) -> Complex:
        """Those of the last `refine` as the equalizer sees them, less a common gain and turn. Once, before `apply`."""
        _turn_back(self._errors, self.corrected, self._along, self._rotation)
        return self._errors

    def equalizer_errors(self, count: int) -> Complex:
        errors = self.template.errors(self.corrected[:, :count])
        _turn_back(errors, self.corrected, np.zeros(len(errors), np.complex64), self._rotation)
        return errors

    @cached_property
    def error_power(self) -> float:
        """Of a lock that is no longer being refined."""
        return float(mean_power(self.template.errors(self._data())).sum())

    def error_powers(self, count: int) -> Real:
        """Of four runs of ``count`` symbols, from the first to the last."""
        data = self._data()
        starts = (int(share * max(data.shape[1] - count, 0)) for share in (0, 0.38, 0.71, 1))
        return np.array([mean_power(self.template.errors(data[:, at : at + count])).sum() for at in starts])

    def phase_steps_rad(self) -> Real:
        """On top of the carrier's frequency, at every `PHASE_STEP`-th symbol."""
        phase_rad = self.phase_rad[:, ::PHASE_STEP].astype(float)
        if self.carrier.hop is not None:
            phase_rad += 2 * np.pi * self.carrier.hop.cycles(PHASE_STEP * np.arange(phase_rad.shape[1]))
        for row, (at, quarters) in zip(phase_rad, self._slips, strict=True):
            row[at // PHASE_STEP :] += np.pi / 2 * quarters
        return phase_rad

    def traces(self, cancelled: Complex) -> Traces:
        """``cancelled`` is the part of `Traces.mirror` that has been taken out of the symbols."""
        count = min(self.corrected.shape[1], _TRACE_SYMBOLS) // PHASE_STEP * PHASE_STEP
        symbols = self.corrected[:, :count]
        errors = self.template.errors(symbols)
        mirror = self.mirror + cancelled - _mirrored_part(errors, symbols)
        if self.has_skew:  # the image settles only after the taps around it have
            mirror[:, MIRROR_REACH] += self._steps(np.ascontiguousarray(symbols), errors)[2]
        readings = self._readings(errors)
        turns = readings[:, :4096] - self.phase_rad[:, : min(count, 4096)]
        by_step = readings.reshape(len(readings), -1, PHASE_STEP) @ np.full(
            PHASE_STEP, 1 / PHASE_STEP, np.float32
        )
        return Traces(
            self._bias * self.scale[:, 0], mirror, by_step, float(mean_power(turns).mean()) / PHASE_STEP
        )

    def refill_notch(self, frequency: float) -> None:
        """Taking out the scope's offsets took the signal's own share of 0 Hz too: one part in n of its power."""
        wave = tone(frequency, self._rotation.shape[1])
        for k, errors in enumerate(self.template.errors(self.corrected)):
            shape = self._rotation[k] * wave
            missing = np.vdot(shape, errors) / (len(wave) * (1 + self.template.noise))
            add_scaled(self.corrected[k], shape, np.complex64(missing), False)
            add_scaled(self.turned[k], shape, np.complex64(missing / self.scale[k, 0]), False)

    def _inherit_skew(self, earlier: Lock) -> None:
        """A dense grid's template has no pull under it. A quarter turn between the two locks changes its sign."""
        powers = []
        for sign in (1, -1):
            self._mirror = sign * earlier._mirror
            self._correct()
            powers.append(mean_power(earlier.template.errors(self.corrected[:, :_WEIGHED_SYMBOLS])))
        self._mirror[powers[0] < powers[1]] *= -1

    def _steps(self, symbols: Complex, errors: Complex) -> tuple[Complex, Complex, Complex]:
        """The errors' part along the symbols, and what the bias and the flat image still lack."""
        mean_error, error_square, along, _ = _moments(errors, symbols)
        mean, square, _, _ = _moments(symbols, symbols)
        # Where noise blurs the clusters, the symbols' moments tell more than the template does.
        trust = 1 / (1 + self.template.noise)
        image, (even, odd) = (1 - trust) * square - trust * error_square, self.template.against_image
        even, odd = 2 * (1 - trust) + trust * max(even, 0.7), trust * odd
        odd *= min(1, 0.7 * even / (abs(odd) + 1e-30))
        image = (even * image - odd * image.conj()) / (even**2 - abs(odd) ** 2) * self._is_round
        return along, (1 - trust) * mean - trust * mean_error, image

    def _readings(self, errors: Complex) -> Real:
        """The carrier's phase as each symbol alone gives it."""
        result = np.empty(errors.shape, np.float32)
        _read_phases(self.corrected, errors, self.phase_rad, np.float32(self.template.stiffness), result)
        return result

    def _data(self) -> Complex:
        return self.corrected if self.is_data is None else self.corrected.compress(self.is_data, axis=1)

    def _turn(self, equalized: Complex) -> None:
        for k, row in enumerate(equalized):
            _turn(row, self.phase_rad[k], self._spin, self._rotation[k], self.turned[k])
            at, quarters = self._slips[k]
            if quarters:  # kept out of the phase, where smoothing would smear it
                self._rotation[k, at:] *= -1j * quarters
                self.turned[k, at:] *= -1j * quarters

    def _correct(self) -> None:
        for k, row in enumerate(self.turned):
            _correct(row, self._bias[k], self._image[k], self.corrected[k])
            if self._mirror.any():
                conjugates = np.conj(row - self._bias[k])[:, None]
                inner = self.corrected[k, MIRROR_REACH:-MIRROR_REACH]
                inner -= filter_stream(conjugates, self._mirror[k, None], 1, len(inner))[0]
        self.scale = np.sqrt(self._data_share / mean_power(self.corrected))[:, None]
        self.corrected.view(np.float32)[:] *= self.scale


def _mirrored_part(errors: Complex, symbols: Complex) -> Complex:
    """How much of the neighbours' conjugates the errors hold."""
    inner, length = errors[:, None, MIRROR_REACH:-MIRROR_REACH].conj(), 2 * MIRROR_REACH + 1
    found = np.array(
        [
            correlate_stream(row[:, None], each, length, 1)[0, :, 0]
            for row, each in zip(symbols, inner, strict=True)
        ]
    )
    found[:, MIRROR_REACH] = 0
    return found.conj()


@kernel
def _turn(equalized: Complex, phase_rad: Real, spin: Complex, rotation: Complex, turned: Complex) -> None:
    f = np.float32
    for k in range(len(equalized)):
        # Short series for a quarter of the angle, squared twice: unlike libm's, this loop vectorizes.
        cycles = phase_rad[k] * f(-0.5 / np.pi)
        x = (cycles - np.floor(cycles + f(0.5))) * f(np.pi / 2)
        xx = x * x
        cosine = f(1) + xx * (f(-1 / 2) + xx * (f(1 / 24) + xx * (f(-1 / 720) + xx * f(1 / 40320))))
        sine = x * (f(1) + xx * (f(-1 / 6) + xx * (f(1 / 120) + xx * f(-1 / 5040))))
        quarter = np.complex64(complex(cosine, sine))
        half = quarter * quarter
        rotation[k] = half * half * spin[k]
    for k in range(len(equalized)):
        turned[k] = equalized[k] * rotation[k]


@kernel
def _correct(turned: Complex, bias: complex, image: complex, corrected: Complex) -> None:
    for k in range(len(turned)):
        centred = turned[k] - bias
        corrected[k] = centred - image * centred.conjugate()


def _moments(first: Complex, second: Complex) -> Complex:
    """The means of ``first``'s rows: alone, times ``second``, times its conjugate, and times their own."""
    result = np.empty((4, len(first)), np.complex64)
    _sum_products(first, second, result)
    return result / first.shape[1]


@kernel
def _sum_products(first: Complex, second: Complex, result: Complex) -> None:
    for row in range(len(first)):
        i = q = ii = iq = qi = qq = own = np.float32(0)
        for k in range(first.shape[1]):
            ar, ai, br, bi = first[row, k].real, first[row, k].imag, second[row, k].real, second[row, k].imag
            i, q, own = i + ar, q + ai, own + ar * ar + ai * ai
            ii, iq, qi, qq = ii + ar * br, iq + ar * bi, qi + ai * br, qq + ai * bi
        result[0, row], result[1, row] = complex(i, q), complex(ii - qq, qi + iq)
        result[2, row], result[3, row] = complex(ii + qq, qi - iq), own


@kernel
def _read_phases(symbols: Complex, errors: Complex, phase_rad: Real, stiffness: Scalar, result: Real) -> None:
    for row in range(len(errors)):
        for k in range(errors.shape[1]):
            turn = errors[row, k].imag * symbols[row, k].real - errors[row, k].real * symbols[row, k].imag
            result[row, k] = phase_rad[row, k] - turn / stiffness


@kernel
def _turn_back(errors: Complex, symbols: Complex, along: Complex, rotation: Complex) -> None:
    for row in range(len(errors)):
        common = along[row]
        for k in range(errors.shape[1]):
            errors[row, k] = (errors[row, k] - common * symbols[row, k]) * rotation[row, k].conjugate()
