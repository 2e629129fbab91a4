import numpy as np
import pytest

import analyzer
from analyzer.errors import InputError
from analyzer.profile import ReceiverProfile

RATE_HZ = 80e9


def tones(time_s):
    return np.cos(2 * np.pi * 7.3e9 * time_s) + np.sin(2 * np.pi * 17.1e9 * time_s)


def test_polarity_gain_skew_and_the_scopes_own_start_times_are_taken_out():
    time_s, start_s = np.arange(4000) / RATE_HZ, np.array([0, 0, 4e-12, -3e-12])
    skew_ps, gain_db, polarity = [0, 3.5, -40.0, 0], [0, 1.0, -2.0, 0], [1, -1, 1, -1]
    volts = [
        sign * 10 ** (gain / 20) * tones(time_s + start - 1e-12 * skew)
        for sign, gain, skew, start in zip(polarity, gain_db, skew_ps, start_s, strict=True)
    ]
    profile = ReceiverProfile(polarity=polarity, gain_db=gain_db, skew_ps=skew_ps)
    rails = profile.correct(np.float32(volts), start_s, RATE_HZ)
    assert rails.shape[1] > 3900
    assert np.std(rails - rails[0], axis=1).max() < 3e-3


@pytest.mark.parametrize(
    "values",
    [
        {"channels": ["CH1", "CH1"]},
        {"channels": ["CH1", "CH2", "CH3"]},
        {"channels": ["CH1", "CH2;*RST"]},
        {"polarity": [1, 0, 1, 1]},
        {"skew_ps": [1.0]},
    ],
)
def test_a_profile_that_cannot_be_right_is_refused(values):
    with pytest.raises(InputError, match="receiver"):
        ReceiverProfile(**values)


def test_an_exported_capture_remembers_the_profile_that_was_taken_out(tmp_path):
    from analyzer.gui.engine.exports import save_capture

    metadata = {"instrument": "SCOPE,1", "receiver": {"channels": ["CH1", "CH2"], "skew_ps": [0.0, 2.0]}}
    save_capture(analyzer.Capture(np.arange(64) * 1j, 1e9, metadata=metadata), str(tmp_path / "shot.npz"))
    assert metadata.items() <= analyzer.read(tmp_path / "shot.npz").metadata.items()
