"""Whether the format can be named, and if not, why."""

from analyzer.dsp.refusal import Refusal
from analyzer.inference import UNKNOWN
from analyzer.measure.likelihood import Fit
from analyzer.modulation import FORMATS, RECOGNITION_SNR_DB
from analyzer.units import to_db

_GRACE_DB = 3.0
_SURE = 0.99
_DOUBT_NATS = 4.0


def name_format(probabilities: dict[str, float], fits: dict[str, Fit], given: str | None) -> str:
    """The CNN's answer, unless it hesitates or the likelihood fit contradicts it."""
    named, second = sorted(probabilities, key=probabilities.__getitem__, reverse=True)[:2]
    likeliest = max(fits, key=lambda name: fits[name].log_likelihood)

    def lead_nats(name: str) -> float:
        return fits[name].log_likelihood - max(
            fit.log_likelihood for fit in fits.values() if fit.format != name
        )

    if given is not None:
        if (
            named == likeliest != given
            and probabilities[named] > _SURE
            and lead_nats(named) > 5 * _DOUBT_NATS
        ):
            raise _unknown(f"the signal looks like {named}, not the {given} that was given")
        return given
    if named == UNKNOWN:
        raise _unknown(f"the constellation is none of {', '.join(FORMATS)}, or is too distorted to tell")
    if second == UNKNOWN and probabilities[second] > 0.2:
        raise _unknown(
            f"the constellation is too distorted to be sure that it is {named}: if it is, give the format"
        )
    if lead_nats(named) < (-_DOUBT_NATS if probabilities[named] > _SURE else 1.0):
        rival = likeliest if likeliest != named else second
        raise _unknown(
            f"cannot tell {named} from {rival} at this SNR: record more symbols, or give the format"
        )
    # Far enough down, any blurred square of points could be any other.
    if -to_db(fits[named].additive_noise) < RECOGNITION_SNR_DB[named] - _GRACE_DB:
        raise _unknown(f"too noisy to be sure that it is {named}: if it is, give the format")
    return named


def _unknown(reason: str) -> Refusal:
    return Refusal("unknown_format", "format", reason)
