"""The state of a lock on a run of symbols: carrier, the transmitter's static faults, and the template."""

import numpy as np

from analyzer.dsp.arrays import mean_power, power, tone
from analyzer.dsp.carrier import Line, coarse_phase, smooth_phase
from analyzer.dsp.equalizer import filter_stream
from analyzer.dsp.kernel import Complex, Real, Scalar, kernel
from analyzer.dsp.symbols import PHASE_STEP, Traces
from analyzer.dsp.template import Template, learn

MIRROR_REACH = 8
#: A template with less noise than this has its clusters well apart.
SHARP_NOISE = 0.03
_SKEW_SHOWS = 40.0  # noise alone gives 16, for as many taps
_TRACE_SYMBOLS = 1 << 15


class Lock:
    """Starts from the coarse phase of ``equalized``, of shape ``(polarizations, n)``, and `refine` improves it.

    Attributes
    ----------
    frequency, phase_rad
        The carrier: in cycles a symbol, and what each symbol has on top of that.
    turned
        The symbols with the carrier taken out.
    corrected
        The same, less the transmitter's bias, IQ imbalance and, where it ``has_skew``, skew, times
        ``scale`` for unit power.
    """

    def __init__(self, equalized: Complex, line: Line, earlier: "Lock | None" = None) -> None:
        # Windows that were chosen for an easy lock need not be chosen again.
        sharp = earlier if earlier and earlier.is_easy else None
        self._decays: list[Scalar] | None = sharp._decays if sharp else None
        self._coarse_decays: list[Scalar]
        self.frequency, self.phase_rad, self._coarse_decays = coarse_phase(
            equalized, line, sharp._coarse_decays if sharp else None
        )
        self._coarse_rad = self.phase_rad[:, ::PHASE_STEP].copy()
        self._spin = tone(-self.frequency, equalized.shape[1])
        self._rotation, self.turned, self.corrected = (np.empty_like(equalized) for _ in range(3))
        self._turn(equalized)
        self._bias = self.turned.mean(axis=1)
        variance = mean_power(self.turned) - np.abs(self._bias) ** 2
        improper = (_mean_product(self.turned, self.turned) - self._bias**2) / variance
        # An oblong constellation is not a faulty round one, and must stay as it is.
        self._fold = line.fold
        self._is_round = (np.abs(improper) < 0.6) & (line.fold == 4)
        improper *= self._is_round
        self._image = improper / (1 + np.sqrt(1 - np.abs(improper) ** 2))
        self._mirror = np.zeros((len(equalized), 2 * MIRROR_REACH + 1), np.complex64)
        self._correct()
        self.template: Template = earlier.template if earlier else learn(self.corrected, line.fold)
        self._may_find_skew = earlier is None and line.fold == 4
        self.has_skew: bool = earlier is not None and earlier.has_skew

    @property
    def is_easy(self) -> bool:
        """Whether clusters are well apart, and the coarse phase left the symbols well within their own."""
        moved_rad = float((self.phase_rad[:, ::PHASE_STEP] - self._coarse_rad).std())
        return self.template.noise < SHARP_NOISE and moved_rad < 0.4 * self.template.blur

    def apply(self, equalized: Complex) -> None:
        """Take out the carrier and the faults, as now known."""
        self._turn(equalized)
        self._correct()

    def relearn(self) -> None:
        self.template = learn(self.corrected, self._fold, self.template)

    def refine(self) -> Complex:
        """Improve the phase and the faults, for the next `apply`. Returns the errors that the equalizer sees."""
        symbols, template = self.corrected, self.template
        errors = template.errors(symbols)
        # Where noise blurs the clusters, the symbols' moments tell more than the template does.
        trust = np.float32(1 / (1 + template.noise))
        self._bias += (1 - trust) * symbols.mean(axis=1) - trust * errors.mean(axis=1)
        skewed = (1 - trust) * _mean_product(symbols, symbols) / 2 - trust * _mean_product(errors, symbols)
        self._image += skewed * self._is_round

        if self.has_skew or self._may_find_skew:
            change = _mirrored_part(errors, symbols)
            noise = float(mean_power(errors).mean())
            chance = _SKEW_SHOWS * noise / symbols.shape[1] + 0.02 * min(noise, 0.05)
            self.has_skew = self.has_skew or bool(power(change).sum(axis=1).max() > chance)
            self._mirror -= change * self.has_skew

        along = np.vecdot(symbols, errors) / symbols.shape[1]
        for k, phase_rad in enumerate(self.phase_rad):
            _split(
                symbols[k], errors[k], self._rotation[k], along[k], np.float32(template.stiffness), phase_rad
            )
        self.phase_rad, decays = smooth_phase(self.phase_rad, self._decays)
        self._decays = decays if self.is_easy else None
        return errors

    def equalizer_errors(self, count: int) -> Complex:
        return self.template.errors(self.corrected[:, :count]) * self._rotation[:, :count].conj()

    def traces(self, cancelled: Complex) -> Traces:
        """``cancelled`` is the part of `Traces.mirror` that has been taken out of the symbols."""
        count = min(self.corrected.shape[1], _TRACE_SYMBOLS) // PHASE_STEP * PHASE_STEP
        symbols = self.corrected[:, :count]
        errors = self.template.errors(symbols)
        mirror = self._mirror + cancelled - _mirrored_part(errors, symbols)
        mirror[:, MIRROR_REACH] = self._image
        readings, turns = (
            self.phase_rad[:, :count].copy(),
            errors.imag * symbols.real - errors.real * symbols.imag,
        )
        turns /= np.float32(self.template.stiffness)
        readings -= turns
        by_step = readings.reshape(len(readings), -1, PHASE_STEP) @ np.full(
            PHASE_STEP, 1 / PHASE_STEP, np.float32
        )
        return Traces(
            self._bias * self.scale[:, 0], mirror, by_step, float(mean_power(turns).mean()) / PHASE_STEP
        )

    def refill_notch(self, frequency: float) -> None:
        """Taking out the scope's offsets took the signal's own share of 0 Hz too: one part in n of its power."""
        shape = self._rotation * tone(frequency, self._rotation.shape[1])
        missing = np.vecdot(shape, self.template.errors(self.corrected)) / (1 + self.template.noise)
        shape *= (missing / shape.shape[1]).astype(np.complex64)[:, None]
        self.corrected += shape
        self.turned += shape / self.scale

    def _turn(self, equalized: Complex) -> None:
        for k, row in enumerate(equalized):
            _turn(row, self.phase_rad[k], self._spin, self._rotation[k], self.turned[k])

    def _correct(self) -> None:
        for k, row in enumerate(self.turned):
            _correct(row, self._bias[k], self._image[k], self.corrected[k])
            if self._mirror.any():
                conjugates = np.conj(row - self._bias[k])[:, None]
                inner = self.corrected[k, MIRROR_REACH:-MIRROR_REACH]
                inner -= filter_stream(conjugates, self._mirror[k, None], 1, len(inner))[0]
        self.scale = 1 / np.sqrt(mean_power(self.corrected))[:, None]
        self.corrected.view(np.float32)[:] *= self.scale


def _mean_product(first: Complex, second: Complex) -> Complex:
    return np.array([a @ b for a, b in zip(first, second, strict=True)]) / first.shape[1]


def _mirrored_part(errors: Complex, symbols: Complex) -> Complex:
    """How much of the neighbours' conjugates the errors hold."""
    found = np.zeros((len(symbols), 2 * MIRROR_REACH + 1), np.complex64)
    for row, error, result in zip(symbols, errors, found, strict=True):
        _mirror_sums(error.real.copy(), error.imag.copy(), row.real.copy(), row.imag.copy(), result)
    return found / (symbols.shape[1] - 2 * MIRROR_REACH)


@kernel
def _mirror_sums(error_i: Real, error_q: Real, i: Real, q: Real, sums: Complex) -> None:
    count = len(i) - 2 * MIRROR_REACH
    ei, eq = error_i[MIRROR_REACH:], error_q[MIRROR_REACH:]
    for tap in range(len(sums)):
        near_i, near_q = i[tap:], q[tap:]
        real = imag = np.float32(0)
        for k in range(count * (tap != MIRROR_REACH)):
            real += ei[k] * near_i[k] - eq[k] * near_q[k]
            imag += ei[k] * near_q[k] + eq[k] * near_i[k]
        sums[tap] = complex(real, imag)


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


@kernel
def _split(
    symbols: Complex, errors: Complex, rotation: Complex, along: complex, stiffness: Scalar, phase: Real
) -> None:
    """Each error's turn goes to the phase; the error, less a common gain and turn, goes to the equalizer."""
    for k in range(len(symbols)):
        phase[k] -= (errors[k] * symbols[k].conjugate()).imag / stiffness
    for k in range(len(symbols)):
        errors[k] = (errors[k] - along * symbols[k]) * rotation[k].conjugate()
