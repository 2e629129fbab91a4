"""The state of a lock on a run of symbols: carrier, the transmitter's static faults, and the template."""

import numpy as np

from analyzer.dsp.arrays import mean_power, phasor, tone
from analyzer.dsp.carrier import Line, coarse_phase, smooth_phase
from analyzer.dsp.kernel import Complex, Real, kernel
from analyzer.dsp.template import Template, learn


class Lock:
    """Starts from the coarse phase of ``equalized``, of shape ``(polarizations, n)``, and `refine` improves it.

    Attributes
    ----------
    frequency
        The carrier's, in cycles a symbol.
    turned
        The symbols with the carrier taken out.
    corrected
        The same, less the transmitter's bias and IQ imbalance, at unit power.
    """

    def __init__(self, equalized: Complex, line: Line, template: Template | None = None) -> None:
        self.frequency, self._phase = coarse_phase(equalized, line)
        self._spin = tone(-self.frequency, equalized.shape[1])
        self._rotation = phasor(-self._phase) * self._spin
        turned = equalized * self._rotation
        self._bias = turned.mean(axis=1)
        variance = mean_power(turned) - np.abs(self._bias) ** 2
        improper = (_mean_product(turned, turned) - self._bias**2) / variance
        # A constellation that lies along a line is not a faulty round one, and must stay as it is.
        improper[np.abs(improper) > 0.5] = 0
        self._image = improper / (1 + np.sqrt(1 - np.abs(improper) ** 2))
        self.turned, self.corrected = np.empty_like(turned), np.empty_like(turned)
        self.apply(equalized)
        self.template = learn(self.corrected, template)

    def apply(self, equalized: Complex) -> None:
        """Take out the carrier and the faults, as now known."""
        for k, row in enumerate(equalized):
            _correct(row, self._rotation[k], self._bias[k], self._image[k], self.turned[k], self.corrected[k])
        self.scale = 1 / np.sqrt(mean_power(self.corrected))[:, None]
        self.corrected *= self.scale

    def refill_notch(self, frequency: float) -> None:
        """Taking out the scope's offsets took the signal's own share of 0 Hz too: one part in n of its power."""
        shape = self._rotation * tone(frequency, self._rotation.shape[1])
        missing = np.vecdot(shape, self.template.errors(self.corrected)) / (1 + self.template.noise)
        shape *= (missing / shape.shape[1]).astype(np.complex64)[:, None]
        self.corrected += shape
        self.turned += shape / self.scale

    def relearn(self) -> None:
        self.template = learn(self.corrected, self.template)

    def refine(self) -> Complex:
        """Improve the phase and the faults. Returns the errors that are left, as the equalizer sees them."""
        symbols, template = self.corrected, self.template
        errors = template.errors(symbols)
        # Where noise blurs the clusters, the symbols' moments tell more than the template does.
        trust = np.float32(1 / (1 + template.noise))
        self._bias += (1 - trust) * symbols.mean(axis=1) - trust * errors.mean(axis=1)
        if self._image.all():
            self._image += (1 - trust) * _mean_product(symbols, symbols) / 2 - trust * _mean_product(
                errors, symbols
            )

        along = np.vecdot(symbols, errors) / symbols.shape[1]
        measured = self._phase
        for k in range(len(symbols)):
            _split(
                symbols[k],
                errors[k],
                self._rotation[k],
                along[k],
                np.float32(template.stiffness),
                measured[k],
            )
        self._phase = smooth_phase(measured)
        self._rotation = phasor(-self._phase)
        self._rotation *= self._spin
        return errors


def _mean_product(first: Complex, second: Complex) -> Complex:
    return np.array([a @ b for a, b in zip(first, second, strict=True)]) / first.shape[1]


@kernel
def _correct(
    equalized: Complex, rotation: Complex, bias: complex, image: complex, turned: Complex, corrected: Complex
) -> None:
    for k in range(len(equalized)):
        turned[k] = equalized[k] * rotation[k]
        centred = turned[k] - bias
        corrected[k] = centred - image * centred.conjugate()


@kernel
def _split(
    symbols: Complex, errors: Complex, rotation: Complex, along: complex, stiffness: float, phase: Real
) -> None:
    """Each error's turn goes to the phase; the error, less a common gain and turn, goes back to the equalizer."""
    for k in range(len(symbols)):
        phase[k] -= (errors[k] * symbols[k].conjugate()).imag / stiffness
        errors[k] = (errors[k] - along * symbols[k]) * rotation[k].conjugate()
