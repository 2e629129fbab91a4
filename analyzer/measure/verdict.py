"""Whether the format can be named, and if not, why."""

import math

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import power
from analyzer.dsp.kernel import Complex
from analyzer.dsp.refusal import Refusal
from analyzer.inference import UNKNOWN
from analyzer.measure.mixture import Fit
from analyzer.modulation import COMMON_FORMATS, RECOGNITION_SNR_DB, SHAPED_FORMATS, entropy_bits
from analyzer.units import to_db

SHORT_PATTERN = "the data repeat too soon to equalize this signal blindly: use PRBS11 or a longer pattern"
_UNRESOLVED = "the points of this grid are not resolved: record more symbols, or give the format"
_BLURRED = 0.02
_CLEAR_GRID_NOISE = 0.006
_GRACE_DB = 2.5
_LONGEST_SHORT = 1100
_ONE_INPUT_GRACE_DB = 1.2
_SURE = 0.99
_DOUBT_NATS = 4.0
_LEAST_SHAPING_BITS = 0.06
_MISFIT_NATS, _UNLIKE_NATS = 0.004, 0.02  # a symbol
_LOPSIDED = 4.0  # of two noise powers
_SPINNING_RAD2 = 0.04


def without_false_shaping(fits: dict[str, Fit], given: str | None = None) -> dict[str, Fit]:
    """A trace of shaping is only the uniform format, with its outer points a little off."""

    def is_shaped(fit: Fit) -> bool:
        return math.log2(len(fit.points)) - entropy_bits(fit.probabilities) > _LEAST_SHAPING_BITS

    return {
        name: fit
        for name, fit in fits.items()
        if name not in SHAPED_FORMATS or name == given or is_shaped(fit)
    }


def name_format(
    probabilities: dict[str, float], fits: dict[str, Fit], symbol_count: int, given: str | None
) -> tuple[str, float]:
    """The CNN's answer and confidence, unless it hesitates or the likelihood fit contradicts it.

    The CNN picks the grid, and the fit, which measures the entropy, says whether that grid is shaped. Strong
    shaping puts the outer points off the CNN's picture, so between shaped grids the fit decides too.
    """
    shaped = [name for name in fits if name in SHAPED_FORMATS]
    if shaped and max(probabilities, key=probabilities.__getitem__) in SHAPED_FORMATS:
        together = sum(probabilities[name] for name in SHAPED_FORMATS)
        probabilities = probabilities | dict.fromkeys(SHAPED_FORMATS, 0.0) | {shaped[-1]: together}
    grids = dict.fromkeys(map(_grid, probabilities), 0.0)
    for name, probability in probabilities.items():
        grids[_grid(name)] += probability
    grid, second = sorted(grids, key=grids.__getitem__, reverse=True)[:2]
    own = [fit for fit in fits.values() if _grid(fit.format) == grid]
    fit = max(own, key=lambda each: each.log_likelihood, default=None)
    rival, lead_nats = _rival(fit, fits, symbol_count)

    if given is not None:
        if fit and grid != _grid(given) and grids[grid] > _SURE and lead_nats > 5 * _DOUBT_NATS:
            raise _unknown(f"the signal looks like {fit.format}, not the {given} that was given")
        return given, grids.get(_grid(given), 0.0)
    if grid == UNKNOWN:
        raise _unknown("the constellation is none of the known formats, or is too distorted to tell")
    if second == UNKNOWN and grids[second] > 0.2:
        raise _unknown(
            f"the constellation is too distorted to be sure that it is {grid}: if it is, give the format"
        )
    # Under a format's threshold, denser ones look the same to the CNN, so its sureness counts for nothing.
    least_nats = _DOUBT_NATS if fit and _margin_db(fit) < -1 else -_DOUBT_NATS if grids[grid] > _SURE else 1.0
    if fit is None or lead_nats < least_nats:
        raise _unknown(
            f"cannot tell {grid} from {rival} at this SNR: record more symbols, or give the format"
        )
    # Far enough down, any blurred square of points could be any other.
    if _margin_db(fit) < -_GRACE_DB:
        raise _unknown(f"too noisy to be sure that it is {fit.format}: if it is, give the format")
    return fit.format, grids[grid]


def check_one_input(fit: Fit, confidence: float) -> None:
    """One input mixes a signal's two polarizations, and the mixture can pass for a denser format in noise."""
    if len(fit.points) > 8 and (_margin_db(fit) < -_ONE_INPUT_GRACE_DB or confidence < _SURE):
        raise _unknown(f"too blurred to be sure that it is {fit.format}: if it is, give the format")


def check_alike(by_row: list[dict[str, Fit]], name: str, symbol_count: int) -> None:
    """Of each polarization's own fits: both must show the format that they show together."""
    least, most = sorted(fits[name].additive_noise + fits[name].phase_noise for fits in by_row)
    is_spinning = max(fits[name].phase_noise for fits in by_row) > _SPINNING_RAD2
    is_lost = most > _LOPSIDED * least and (
        is_spinning or -to_db(most) < RECOGNITION_SNR_DB[name] - _GRACE_DB
    )
    lead_nats = min(_rival(fits[name], fits, symbol_count)[1] for fits in by_row)
    if is_lost or lead_nats < -5 * _DOUBT_NATS - _UNLIKE_NATS * symbol_count:
        raise _unknown(
            f"only one polarization looks like {name}: the other has another format, or is far more distorted"
        )


def check_grid(symbols: Complex, fit: Fit) -> None:
    """Any filled square has a dense format's outline, so the symbols themselves must show their grid."""
    if len(fit.points) > 64 or (len(fit.points) == 64 and fit.additive_noise > _CLEAR_GRID_NOISE):
        half_step = float(np.abs(fit.points.real).min() * math.sqrt(fit.signal_power))
        rails = np.ascontiguousarray(symbols[:, :32768]).view(np.float32)
        is_inner = np.abs(rails) < 6 * half_step  # which compression leaves in place
        if -(np.cos(math.pi / half_step * rails) * is_inner).sum() < 4 * math.sqrt(
            np.count_nonzero(is_inner) / 2
        ):
            raise _unknown(_UNRESOLVED)


def check_pattern(symbols: Complex, fit: Fit, is_comb: bool) -> None:
    """A blind equalizer can bend a short pattern's few symbols into any shape. Noise would not repeat."""
    error = fit.additive_noise + fit.phase_noise
    if error < _BLURRED and not is_comb:
        return
    head = symbols[:, :4096]
    count, lags = head.shape[1], np.arange(16, min(_LONGEST_SHORT, head.shape[1] // 2))
    repeats = np.abs(fft.ifft(power(fft.fft(head, 2 * count)))[:, lags]).mean(axis=0) / (count - lags)
    noise = 1 / repeats.max() - 1
    is_bent = noise < 1 and error > 1.4 * noise + _BLURRED
    if is_bent or (is_comb and len(fit.points) > 4 and error > min(_BLURRED, 1.2 * noise + 0.001)):
        raise Refusal("no_lock", "equalizer", SHORT_PATTERN)


def _rival(fit: Fit | None, fits: dict[str, Fit], symbol_count: int) -> tuple[str, float]:
    """The likeliest format on another grid, and how far ``fit`` leads it."""
    if fit is None:
        return list(fits)[-1], -math.inf
    # A denser or shaped grid has the freedom to absorb a real transmitter's unevenness.
    is_clear = fit.format in COMMON_FORMATS and _margin_db(fit) > -1
    handicap_nats = _DOUBT_NATS + _MISFIT_NATS * symbol_count if is_clear else 0.0
    leads = {
        name: fit.log_likelihood - other.log_likelihood + handicap_nats * (name not in COMMON_FORMATS)
        for name, other in fits.items()
        if _grid(name) != _grid(fit.format)
    }
    return min(leads.items(), key=lambda pair: pair[1], default=(UNKNOWN, math.inf))


def _margin_db(fit: Fit) -> float:
    return -to_db(fit.additive_noise) - RECOGNITION_SNR_DB[fit.format]


def _grid(name: str) -> str:
    return SHAPED_FORMATS.get(name, name)


def _unknown(reason: str) -> Refusal:
    return Refusal("unknown_format", "format", reason)
