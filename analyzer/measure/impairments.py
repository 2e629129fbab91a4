"""The report's readings of receiver, transmitter and link, and the diagnosis that ranks them."""

import math
from dataclasses import replace

import numpy as np

from analyzer.counting.tracking import Sync
from analyzer.dsp.reception import Reception
from analyzer.dsp.symbols import Symbols
from analyzer.measure import link
from analyzer.measure.diagnosis import Cause, clipping_error, diagnose, iq_causes, pdl_share
from analyzer.measure.iq_faults import (
    KEYS,
    Faults,
    Transmitter,
    ends_are_separable,
    receiver_faults,
    skew_frames,
    transmitters,
)
from analyzer.measure.likelihood import refit
from analyzer.measure.mixture import Fit
from analyzer.modulation import CUSTOM, OBLONG_FORMATS
from analyzer.report import Report
from analyzer.units import format_hz, to_db

_REFIT_SYMBOLS = 32768
_GUIDING_SKEW = 0.04  # symbols
_ONE_LEVEL = ("BPSK", "QPSK", CUSTOM)


def with_impairments(
    report: Report, found: Reception, fit: Fit, sync: Sync | None, is_back_to_back: bool
) -> Report:
    """``is_back_to_back`` says that a profile has taken the receiver's own XY skew and gain out of the capture."""
    assert found.symbols is not None
    causes: list[Cause] = []
    unmeasured = dict(report.unmeasured)
    is_separable = ends_are_separable(found)
    if not is_separable:
        unmeasured["receiver"] = unmeasured["transmitter IQ faults"] = (
            "the frequency offset is too small to tell the receiver's faults from the transmitter's: "
            "detune a laser by a few MHz or more"
        )
    receiver = receiver_faults(found, fit.additive_noise, unmeasured) if is_separable else None
    if receiver is None:
        unmeasured.setdefault("receiver", "it needs I and Q waveforms, with the IQ correction on")
    else:
        for k, values in enumerate(zip(*receiver.values(), strict=True)):
            where = f" on input {'XY'[k]}" if len(receiver["skew_ps"]) == 2 else ""
            causes += iq_causes("receiver", where, *values, found.symbol_rate_hz)  # type: ignore[call-arg]
    transmitter, x_row = _transmitter(found, found.symbols, fit, sync, is_separable, causes, unmeasured)
    readings = _link(found, found.symbols, fit, x_row, is_back_to_back, causes, unmeasured)

    noise = fit.additive_noise
    if found.clipped_share:
        words = f"clipping of {100 * found.clipped_share:.2g} % of the samples"
        causes.append(Cause("clipping", words, min(clipping_error(found.clipped_share), 0.9 * noise)))
    noise -= sum(cause.error for cause in causes if cause.name in ("clipping", "pdl"))
    return replace(
        report,
        receiver=receiver or {key: [None] * len(found.symbols.shown) for key in KEYS},
        transmitter=transmitter,
        link=readings,
        diagnosis=diagnose(causes, max(noise, 0.1 * fit.additive_noise)),
        unmeasured=unmeasured,
    )


def _transmitter(
    found: Reception,
    symbols: Symbols,
    fit: Fit,
    sync: Sync | None,
    is_separable: bool,
    causes: list[Cause],
    unmeasured: dict[str, str],
) -> tuple[Faults, int | None]:
    """The faults by polarization, and which recovered polarization is X, where a reference tells."""
    matches = [match for match in (sync.matches if sync else ()) if match is not None]
    has_own_axes = fit.format != "8PSK"
    frames = [
        (math.radians(each.turn_deg), each.conjugated)
        for each in matches
        if each.turn_deg is not None
        and each.conjugated is not None
        and not (has_own_axes and each.turn_deg % 90)
    ]
    if not (is_signed := len(frames) == len(symbols.shown)):
        frames = [(0.0, False)] * len(symbols.shown) if has_own_axes else skew_frames(symbols.traces)
    sent = transmitters(
        symbols.traces, frames, found.folding, fit.additive_noise, math.sqrt(fit.signal_power)
    )
    labels = [match.polarization for match in matches]
    is_labelled = is_signed and sorted(map(str, labels)) == [str(k) for k in range(len(sent))]
    # Without labels, the worse polarization comes first, which holds from capture to capture.
    order = sorted(range(len(sent)), key=lambda k: labels[k] or 0 if is_labelled else -_total_error(sent[k]))

    has_iq = is_separable and fit.format not in (*OBLONG_FORMATS, CUSTOM)
    if is_separable and not has_iq:
        unmeasured["transmitter IQ faults"] = "they need a format that a quarter turn leaves as it was"
    if not (has_skew := found.folding is not None and found.folding.shows_delay):
        reason = "pulses as short as these hide it" if found.folding else "it needs the waveform"
        unmeasured["transmitter skew"] = reason
    if fit.format in _ONE_LEVEL:
        unmeasured["transmitter compression"] = "it needs a known format with more than one level a rail"
    rows = []
    for place, k in enumerate(order):
        each, where = sent[k], ""
        if len(sent) == 2:
            where = (
                f" on {'XY'[place]}" if is_labelled else f" on the {('first', 'second')[place]} polarization"
            )
        skew_ps = (
            each.skew_symbols / found.symbol_rate_hz * 1e12 if found.symbol_rate_hz and has_skew else None
        )
        signed = (skew_ps, math.degrees(np.angle(each.q_against_i)), 2 * to_db(abs(each.q_against_i)))
        skew_ps, quadrature_deg, gain_db = (
            None if value is None or not has_iq else value if is_signed else abs(value) for value in signed
        )
        if has_iq and not (is_signed or has_own_axes or abs(each.skew_symbols) > _GUIDING_SKEW):
            quadrature_deg = gain_db = None
            unmeasured["transmitter quadrature and gain"] = (
                "on 8PSK, an eighth of a turn swaps them, so they need a reference of sent symbols"
            )
            words = f"transmitter quadrature error or gain imbalance{where}"
            causes.append(Cause("transmitter_quadrature_or_gain", words, abs(each.image) ** 2))
        causes += iq_causes("transmitter", where, skew_ps, quadrature_deg, gain_db, found.symbol_rate_hz)
        bias_percent, compression_db = 100 * abs(each.bias), None
        causes.append(
            Cause("transmitter_bias", f"transmitter bias of {bias_percent:.2g} %{where}", abs(each.bias) ** 2)
        )
        if fit.format not in _ONE_LEVEL:
            own = refit(symbols.corrected[k, :_REFIT_SYMBOLS], fit)
            compression_db = own.compression_db
            words = f"transmitter compression of {compression_db:.2g} dB{where}"
            causes.append(
                Cause("transmitter_compression", words, own.distortion if fit.distortion > 1e-9 else 0.0)
            )
        rails = (100 * each.bias.real, 100 * each.bias.imag) if is_signed else (None, None)
        rows.append((skew_ps, quadrature_deg, gain_db, compression_db, bias_percent, *rails))
    if not is_signed:
        unmeasured["transmitter signs"] = (
            "a quarter turn flips them, so they need a reference of sent symbols: these are magnitudes"
        )
    keys = (*KEYS, "compression_db", "bias_percent", "bias_i_percent", "bias_q_percent")
    faults = {key: list(values) for key, values in zip(keys, zip(*rows, strict=True), strict=True)}
    return faults, order[0] if is_labelled or len(sent) == 1 else None


def _total_error(each: Transmitter) -> float:
    return abs(each.image) ** 2 + abs(each.bias) ** 2 + each.skew_power


def _link(
    found: Reception,
    symbols: Symbols,
    fit: Fit,
    x_row: int | None,
    is_back_to_back: bool,
    causes: list[Cause],
    unmeasured: dict[str, str],
) -> dict[str, float | None]:
    delay_key, loss_key = (
        ("dgd_ps", "pdl_db") if is_back_to_back else ("dgd_and_xy_skew_ps", "pdl_and_imbalance_db")
    )
    readings: dict[str, float | None] = dict.fromkeys((delay_key, loss_key, "linewidth_hz", "s1", "s2", "s3"))
    rate_hz = found.symbol_rate_hz
    walk_rad2 = link.phase_walk_rad2(symbols.traces, found.spread_symbols)
    words = "phase noise"
    if walk_rad2 is None or rate_hz is None:
        unmeasured["linewidth"] = (
            "it is too narrow for this record and SNR" if rate_hz else "it needs the symbol rate"
        )
    else:
        readings["linewidth_hz"] = linewidth_hz = walk_rad2 * rate_hz / (2 * math.pi)
        words += f" from a combined linewidth of {format_hz(linewidth_hz, digits=3)}"
    causes.append(Cause("phase_noise", words, fit.phase_noise))

    if found.response is None or found.response.shape[2] == 1 or rate_hz is None:
        unmeasured["DGD, PDL and state of polarization"] = "they need the waveforms of all four channels"
        return readings
    matrices = link.channel(found.response)
    stokes = link.arrival(matrices, x_row or 0)
    # Unlabelled, the two polarizations arrive at opposite points, and the one nearer to the receiver's X is given.
    stokes *= -1 if x_row is None and stokes[0] < 0 else 1
    readings |= dict(zip(("s1", "s2", "s3"), stokes.tolist(), strict=True))
    if len(found.response) == 1:
        unmeasured["DGD and PDL"] = "they need a signal on both polarizations"
        return readings
    readings[delay_key] = float(np.linalg.norm(link.delay_vector_symbols(matrices))) / rate_hz * 1e12
    readings[loss_key] = pdl_db = max(
        map(float, np.linalg.norm(link.loss_vectors_db(matrices, fit.additive_noise), axis=1))
    )
    words = f"PDL{'' if is_back_to_back else ' or power imbalance'} of {pdl_db:.2g} dB"
    causes.append(Cause("pdl", words, pdl_share(pdl_db) * fit.additive_noise))
    return readings
