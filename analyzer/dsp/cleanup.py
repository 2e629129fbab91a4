"""Last steps on recovered symbols: far echoes, the transmitter's IQ skew, and gaps between frames."""

import numpy as np
from scipy import ndimage

from analyzer.dsp.arrays import mean_power, power
from analyzer.dsp.equalizer import correlate_stream
from analyzer.dsp.kernel import Complex, kernel
from analyzer.dsp.template import Template

_REACH = 24
_MAX_SYMBOLS = 8192
_SIGNIFICANT = 11.0  # noise passes this once in 60,000 taps
_GAP_BLOCK = 32
_GAP_POWER = 0.33


def cancel_neighbours(turned: Complex, corrected: Complex, template: Template, echoes: bool) -> None:
    """Take out, in place, whatever of nearby symbols clearly shows in the template's errors.

    Echoes belong to the link and leave both sets of symbols. Mirror images are the transmitter's skew, and
    leave only ``corrected``.
    """
    polarizations, length = corrected.shape
    count = min(length, _MAX_SYMBOLS)
    errors = template.errors(corrected[:, :count])
    stream = np.stack([*corrected[:, :count], *corrected[:, :count].conj()], axis=1)
    taps = correlate_stream(stream, errors[:, _REACH : count - _REACH], 2 * _REACH + 1, 1)
    found = power(taps) > _SIGNIFICANT * mean_power(errors)[:, None, None] / count
    found[:, _REACH] = False
    found[:, :, :polarizations] &= echoes
    if not found.any():
        return
    before = corrected.copy()
    for output, tap, source in np.argwhere(found):
        neighbours, is_mirrored = before[source % polarizations, tap:], source >= polarizations
        for target in (corrected,) if is_mirrored else (corrected, turned):
            _add(target[output, _REACH : length - _REACH], neighbours, taps[output, tap, source], is_mirrored)


@kernel
def _add(target: Complex, values: Complex, weight: complex, is_mirrored: bool) -> None:
    for k in range(len(target)):
        target[k] += weight * (values[k].conjugate() if is_mirrored else values[k])


def outside_gaps(symbols: Complex) -> np.ndarray | None:
    """Which symbols to keep where the transmitter went dark at times; ``None`` where it never did."""
    count = symbols.shape[1] // _GAP_BLOCK
    level = mean_power(symbols[:, : count * _GAP_BLOCK].reshape(len(symbols), count, _GAP_BLOCK))
    dark = (level < _GAP_POWER).any(axis=0)
    if not dark.any() or (dark := ndimage.binary_dilation(dark)).mean() > 0.7:
        return None
    return np.pad(np.repeat(~dark, _GAP_BLOCK), (0, symbols.shape[1] % _GAP_BLOCK))
