import numpy as np
import pytest

from analyzer.errors import InstrumentError
from analyzer.instruments import SetupError
from benchmarks.tagged import tags
from sim_backend.emulators.faults import OTHER_QUIRKS, REPLY_FAULTS, Quirks

WIRED = [("tek70000", "scope"), ("tek70000", "scope_vxi11"), ("mso6", "scope"), ("infiniium", "scope")]
MODELS = ["tek70000", "mso6", "infiniium"]


def error_v(rack, capture):
    truth = rack.source.last.samples[: len(capture.samples), : capture.samples.shape[1]]
    return np.abs((capture.samples - truth).view(np.float32)).max()


@pytest.mark.parametrize(
    ("model", "half_step_v"), [("tek70000", 1.2e-3), ("mso6", 8e-5), ("infiniium", 3e-4)]
)
def test_volts_are_those_at_the_inputs_even_after_the_user_turns_a_knob(
    model, half_step_v, make_rack, open_instrument
):
    rack = make_rack(model)
    scope = open_instrument(rack, "scope")
    capture = scope.acquire()
    assert capture.samples.shape == (2, rack.scope.start_up_length)
    assert capture.sample_rate_hz == pytest.approx(80e9)
    assert error_v(rack, capture) < half_step_v
    rack.scope.settings["CHANnel3:SCALe" if model == "infiniium" else "CH3:SCAle"] = 0.1
    assert error_v(rack, scope.acquire()) < 2 * half_step_v


@pytest.mark.parametrize(("model", "wire"), WIRED)
def test_the_set_up_is_restored_even_across_a_reconnection(model, wire, make_rack, open_instrument):
    rack = make_rack(model)
    before = dict(rack.scope.settings)
    scope = open_instrument(rack, wire, sample_rate_hz="50G", record_length=2000)
    capture = scope.acquire()
    assert (capture.samples.shape[1], capture.sample_rate_hz) == (2000, pytest.approx(50e9))
    rack.scope.faults.inject("closed")
    with pytest.raises(InstrumentError):
        scope.acquire()
    scope.acquire()
    scope.close()
    assert rack.scope.settings == before
    assert rack.scope.is_running
    assert not rack.scope.errors
    assert not any(word in each.upper() for each in rack.scope.received for word in ("*RST", "AUTOS"))


@pytest.mark.parametrize(
    ("model", "setting", "value", "advice"),
    [
        ("tek70000", "SELect:CH3", False, "CH3 is off"),
        ("tek70000", "ACQuire:SAMPlingmode", "IT", "interpolated real time: set it to Real Time"),
        ("tek70000", "ACQuire:SAMPlingmode", "ET", "equivalent time"),
        ("tek70000", "ACQuire:MODe", "AVErage", "AVERAGE: set it to Sample"),
        ("tek70000", "FASTAcq:STATE", True, "FastAcq is on"),
        ("mso6", "HORizontal:FASTframe:STATE", True, "FastFrame is on"),
        ("mso6", "ACQuire:MODe", "HIRes", "set it to Sample"),
        ("infiniium", "CHANnel2:DISPlay", False, "CH2 is off"),
        ("infiniium", "ACQuire:INTerpolate", True, "interpolation is on"),
        ("infiniium", "ACQuire:AVERage", True, "averaging is on"),
        ("infiniium", "ACQuire:MODE", "ETIMe", "set it to Real Time"),
    ],
)
def test_a_setting_that_spoils_the_samples_is_named_at_the_start_and_later(
    model, setting, value, advice, make_rack, open_instrument
):
    rack = make_rack(model)
    good, rack.scope.settings[setting] = rack.scope.settings[setting], value
    before = dict(rack.scope.settings)
    with pytest.raises(SetupError, match=advice):
        open_instrument(rack, "scope")
    assert rack.scope.settings == before
    rack.scope.settings[setting] = good
    scope = open_instrument(rack, "scope")
    rack.scope.settings[setting] = value
    with pytest.raises(SetupError, match=advice):
        scope.acquire()


def test_an_interpolating_time_base_is_refused(make_rack, open_instrument):
    rack = make_rack("mso6")
    rack.scope.interpolation_ratio = 4.0
    with pytest.raises(SetupError, match="interpolating"):
        open_instrument(rack, "scope")


def test_a_sample_rate_that_the_scope_rounds_is_refused(rack, open_instrument):
    with pytest.raises(SetupError, match=r"as 2e\+11"):
        open_instrument(rack, "scope", sample_rate_hz=500e9)


def test_a_channel_that_the_scope_lacks_is_named(rack, open_instrument):
    with pytest.raises(SetupError, match="has no CH7"):
        open_instrument(rack, "scope", receiver={"channels": ["CH1", "CH7"]})


def test_two_channels_need_only_those_two_on(rack, open_instrument):
    rack.scope.settings.update({"SELect:CH1": False, "SELect:CH2": False})
    capture = open_instrument(
        rack, "scope", receiver={"channels": ["CH4", "CH3"], "polarity": [-1, 1]}
    ).acquire()
    swapped = 1j * rack.source.last.samples[1, : capture.samples.shape[1]]
    np.testing.assert_allclose(capture.samples, [swapped], atol=2e-3)


def test_the_users_own_trigger_is_waited_for_and_never_forced(rack, open_instrument):
    rack.scope.settings["TRIGger:A:MODe"] = "NORMal"
    scope = open_instrument(rack, "scope", trigger_timeout_s=0.1)
    with pytest.raises(InstrumentError, match="no trigger"):
        scope.acquire()
    rack.scope.has_trigger = True
    assert tags(scope.acquire()) == {rack.source.count}
    assert "TRIGger FORCe" not in rack.scope.received


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("lag_s", [0.004, 0.15])
def test_a_scope_that_arms_late_never_yields_an_old_or_mixed_capture(
    model, lag_s, make_rack, open_instrument
):
    rack = make_rack(model, Quirks(arming_lag_s=lag_s, auto_ends_sequence=True))
    scope = open_instrument(rack, "scope")
    for _ in range(2):
        old = rack.source.count
        (tag,) = tags(scope.acquire())
        assert tag > old


@pytest.mark.parametrize("press", ["run", "single"])
def test_a_key_pressed_between_two_channels_yields_no_mixed_capture(press, rack, open_instrument):
    scope = open_instrument(rack, "scope")
    scope.acquire()
    execute, presses = rack.scope.execute, [press]

    def meddle(message):
        if "SOUrce CH3" in message and presses:
            getattr(rack.scope, presses.pop())()
            rack.scope.force()
        return execute(message)

    rack.scope.execute = meddle
    assert tags(scope.acquire()) == {rack.source.count}
    assert not presses


def good_capture(scope):
    """On a busy machine a short time-out can strike by itself, so more than one try may fail."""
    for _ in range(2000):
        try:
            return scope.acquire()
        except InstrumentError as error:
            last = error
    raise last


@pytest.mark.parametrize(("model", "wire"), WIRED)
@pytest.mark.parametrize("fault", ["no_trigger", *REPLY_FAULTS])
def test_a_fault_is_an_error_and_the_next_capture_is_new_and_whole(
    model, wire, fault, make_rack, open_instrument
):
    rack = make_rack(model, OTHER_QUIRKS if fault == "restart" else None)
    scope = open_instrument(rack, wire)
    scope.acquire()
    object.__setattr__(scope.options, "timeout_s", 0.15)
    object.__setattr__(scope.options, "trigger_timeout_s", 0.1)
    rack.scope.faults.late_s = 60
    rack.scope.faults.inject(fault, after_replies=6)
    while not rack.scope.faults.counts:
        with pytest.raises(InstrumentError):
            scope.acquire()
    object.__setattr__(scope.options, "timeout_s", 5)
    object.__setattr__(scope.options, "trigger_timeout_s", 5)
    old = rack.source.count
    capture = good_capture(scope)
    assert tags(capture) == {rack.source.count}
    assert rack.source.count > old
    assert error_v(rack, capture) < 1.2e-3


@pytest.mark.parametrize("model", ["tek70000", "infiniium"])
def test_no_garbled_reply_gets_into_a_capture(model, make_rack, open_instrument):
    rack = make_rack(model)
    scope = open_instrument(rack, "scope")
    rack.scope.faults.garble = lambda reply: reply[:1] + b"\xb7" + reply[1:]
    for position in range(10):
        scope.acquire()
        rack.scope.faults.inject("garbled", position)
        with pytest.raises(InstrumentError, match="garbled"):
            scope.acquire()


def test_another_scope_at_the_same_address_is_refused_and_left_alone(rack, open_instrument):
    scope = open_instrument(rack, "scope")
    rack.scope.identity = rack.scope.identity.replace("EMU0001", "B999")
    rack.scope.faults.restart_s = 0
    rack.scope.restart()
    with pytest.raises(InstrumentError):
        scope.acquire()
    with pytest.raises(SetupError, match="is now TEKTRONIX,MSO73304DX,B999"):
        scope.acquire()
    with pytest.raises(InstrumentError, match="not restored"):
        scope.close()


def test_clipping_is_counted_before_skew_is_taken_out(rack, open_instrument):
    rack.scope.settings["CH2:SCAle"] = 0.02  # the rails are 2.03 standard deviations out
    scope = open_instrument(rack, "scope", receiver={"skew_ps": [0, 5, 0, 0]})
    assert scope.acquire().metadata["clipped_fraction"] == pytest.approx(0.045, abs=0.015)


def test_only_the_start_of_a_very_long_record_is_fetched(make_rack, open_instrument, monkeypatch):
    monkeypatch.setattr("drivers.scope.MAX_SAMPLES", 1500)
    for model in ("tek70000", "infiniium"):
        assert open_instrument(make_rack(model), "scope").acquire().samples.shape == (2, 1500)
