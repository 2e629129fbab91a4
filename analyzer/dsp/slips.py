"""A cycle slip, which turns a transmitter's mirror image over, so that no one correction suits all the record."""

import numpy as np

from analyzer.dsp.arrays import power
from analyzer.dsp.fir import filter_stream
from analyzer.dsp.kernel import Complex
from analyzer.dsp.template import Template

_BLOCK = 16
_SIGNIFICANT = 4.5


def find_slip(turned: Complex, template: Template, mirror: Complex) -> tuple[int, int]:
    """Where one polarization's image, ``mirror``, changes sign, and the quarter turns that it slipped: 0 for none."""
    reach, bias = len(mirror) // 2, turned.mean()
    count = (len(turned) - 2 * reach) // _BLOCK * _BLOCK
    centred = turned - bias
    image = filter_stream(centred.conj()[:, None], mirror[None], 1, count)[0]
    trials = centred[reach : reach + count] + np.array([[1], [-1]], np.float32) * image
    trials /= np.sqrt(np.vdot(trials, trials).real / trials.size)
    plus, minus = power(template.errors(trials))
    leads = (plus - minus).reshape(-1, _BLOCK).sum(axis=1)
    before = np.cumsum(leads)[:-1]
    after, lengths = leads.sum() - before, np.arange(1, len(leads))
    split, scatter = int(np.abs(before - after).argmax()), np.diff(leads).std() / np.sqrt(2)
    least = min(
        abs(before[split]) / np.sqrt(lengths[split]), abs(after[split]) / np.sqrt(lengths[-1 - split])
    )
    if before[split] * after[split] > 0 or least <= _SIGNIFICANT * scatter:
        return 0, 0
    at = reach + _BLOCK * (split + 1)
    # The image cannot tell which way it slipped, but the bias can.
    return at, 1 if np.vdot(turned[:at].sum(), turned[at:].sum()).imag > 0 else -1
