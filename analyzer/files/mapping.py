"""Which of a file's channels make the capture, and in what order."""

from collections.abc import Sequence

from analyzer.errors import InputError
from analyzer.files.channel import Channel
from analyzer.files.naming import role
from analyzer.units import format_hz

MIN_SIGNAL_SAMPLES = 500  # shorter arrays beside a record are its settings, taps or symbol maps

_LAYOUTS = (("XI", "XQ", "YI", "YQ"), ("XI", "XQ"), ("YI", "YQ"), ("I", "Q"), ("X", "Y"))
_LISTED = 12


def usable(channels: Sequence[Channel]) -> list[Channel]:
    """The waveforms among these channels; if there is none, the error says what they are instead."""
    waveforms = [channel for channel in channels if not channel.unusable]
    if not channels:
        raise InputError("it holds no array of samples")
    if not waveforms:
        first = channels[0]
        raise InputError(
            "the record is empty" if first.unusable == "empty" else f"{first.name} is {first.unusable}"
        )
    return waveforms


def choose(channels: Sequence[Channel], variable: str | None = None) -> list[Channel]:
    """One or two complex channels, or one, two or four real ones, in the order XI, XQ, YI, YQ."""
    chosen = _named(channels, variable) if variable else _evident(channels)
    names = ", ".join(channel.name for channel in chosen[:_LISTED])
    kinds = {channel.is_complex for channel in chosen}
    if len(kinds) > 1 or len(chosen) not in ((1, 2) if True in kinds else (1, 2, 4)):
        raise InputError(
            f"wrong shape: {len(chosen)} channels ({names}), where a capture has 1 or 2 complex ones, "
            f"or real I, Q or XI, XQ, YI, YQ; pick them, such as --variable {chosen[0].name},{chosen[1].name}"
        )
    for what, values in (
        ("length", [channel.length for channel in chosen]),
        ("numbers of frames", [channel.frames for channel in chosen]),
    ):
        if len(set(values)) > 1:
            raise InputError(
                f"the channels are of unequal {what}: {names} have {', '.join(map(str, values))}"
            )
    rates = [channel.sample_rate_hz or 0.0 for channel in chosen]
    if max(rates) > min(rates) * (1 + 1e-6):
        shown = ", ".join(format_hz(rate, "S/s", 8) if rate else "none" for rate in rates)
        raise InputError(f"the channels are of unequal sample rate: {names} have {shown}")
    return chosen


def _named(channels: Sequence[Channel], variable: str) -> list[Channel]:
    chosen: list[Channel] = []
    for name in map(str.strip, variable.split(",")):
        for matches in (
            [each for each in channels if name in (each.name, each.variable, f"{each.name}:1")],
            [
                each
                for each in channels
                if name.lower() in (each.name.lower(), (each.variable or "\0").lower())
            ],
            [each for each in channels if role(name) and role(each.name) == role(name)],
        ):
            if matches:
                chosen += [usable([each])[0] for each in matches]
                break
        else:
            listed = ", ".join(channel.name for channel in channels[: 2 * _LISTED])
            counting = " (columns count from 1)" if ":" in name else ""
            raise InputError(f"there is no variable {name!r}{counting}: choose from {listed}")
    if len(set(map(id, chosen))) < len(chosen):
        raise InputError(f"--variable {variable} names a channel twice")
    return chosen


def _evident(channels: Sequence[Channel]) -> list[Channel]:
    own = [channel for channel in channels if channel.variable == "samples"]
    candidates = usable(own or channels)
    # A short array with a channel's name is a channel cut short, and must be refused as one.
    candidates = [
        each for each in candidates if each.length >= MIN_SIGNAL_SAMPLES or role(each.name)
    ] or candidates
    if len(candidates) == 1:
        return candidates
    by_role = _by_role(candidates)
    if by_role:
        return by_role
    variables = {channel.variable or channel.name: channel for channel in candidates}
    if len(variables) == 1:
        return candidates
    listed = ", ".join(
        f"{name} ({each.length} {'complex' if each.is_complex else 'real'})"
        for name, each in list(variables.items())[:_LISTED]
    )
    raise InputError(
        f"several variables could be the capture: {listed}; pick with --variable NAME, "
        "or name several in the order XI,XQ,YI,YQ"
    )


def _by_role(candidates: Sequence[Channel]) -> list[Channel] | None:
    """The channels that their names mark out, unless something else could as well be the capture."""
    named = {role(channel.name): channel for channel in candidates}
    roles = sorted(filter(None, named))
    others = [channel for channel in candidates if role(channel.name) is None]
    if len(roles) < 2 or len(roles) + len(others) < len(candidates):
        return None
    if any(other.is_complex and other.length >= named[roles[0]].length for other in others):
        return None
    if all(name.startswith("CH") for name in roles):
        return [named[name] for name in roles]
    for layout in _LAYOUTS:
        # Real X and Y may be anything: two axes of a plot, or two polarizations' intensities.
        if set(layout) == set(roles) and (layout == ("X", "Y")) == named[layout[0]].is_complex:
            return [named[name] for name in layout]
    return None
