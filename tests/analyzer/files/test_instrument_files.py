"""Files that real instruments saved, against the values in expected.json."""

import json
import shutil

import numpy as np
import pytest

import analyzer
from analyzer.files.describe import describe
from analyzer.files.kinds import open_file
from analyzer.files.yokogawa import read_traces

REFUSED = {
    "tek_wfm/digital.wfm": "logic trace",
    "tek_isf/rf_spectrum_float.isf": "spectrum",
    "vsa_mat/spectrum_trace.mat": "spectrum",
}
KINDS = ["tek_wfm", "tek_isf", "tek_csv", "tek_mat", "tek_h5", "vsa_mat", "lecroy_trc"]
KINDS += ["keysight_bin", "keysight_h5", "keysight_csv", "keysight_mat_v73"]


@pytest.fixture(scope="module")
def files(shared_data):
    return shared_data / "files"


@pytest.fixture(scope="module")
def expected(files):
    return json.loads((files / "expected.json").read_text())


def of_kind(expected, kind):
    found = {
        name: truth for name, truth in expected.items() if name.startswith(f"{kind}/") and name not in REFUSED
    }
    assert found
    return found.items()


def pairs(volts):
    return np.c_[volts.real, volts.imag] if np.iscomplexobj(volts) else volts


def test_every_kind_is_covered(expected):
    assert {name.partition("/")[0] for name in expected} == {*KINDS, "osa_yokogawa"}


@pytest.mark.parametrize("kind", KINDS)
def test_waveforms_agree_with_expected(files, expected, kind):
    for name, truth in of_kind(expected, kind):
        shown, channels = describe(files / name), open_file(files / name).channels
        interval_s = truth["sample_interval"]
        assert shown["sample_rate_hz"] == (interval_s and pytest.approx(1 / interval_s, rel=1e-7)), name
        assert shown["frames"] == truth["frames"], name
        for listed, channel, wanted in zip(shown["channels"], channels, truth["channels"], strict=True):
            assert (listed["samples"], listed["complex"]) == (wanted["samples"], wanted["complex"]), name
            close = {"rtol": 1e-7, "atol": 1e-9, "err_msg": name}
            np.testing.assert_allclose(
                [listed["min"], listed["max"]], [wanted["min"], wanted["max"]], **close
            )
            np.testing.assert_allclose(pairs(channel.volts(0, 0, 3)), wanted["first3"], **close)
            last = channel.volts(truth["frames"] - 1, 0, 3)
            np.testing.assert_allclose(
                pairs(last), wanted.get("last_frame_first3", wanted["first3"]), **close
            )
            if interval_s:
                assert listed["start_s"] == pytest.approx(truth["t0"], abs=interval_s / 100), name


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_what_is_no_waveform_is_refused(files, name, cause):
    for reader in (analyzer.read, describe):
        with pytest.raises(analyzer.InputError, match=cause):
            reader(files / name)


def test_osa_traces_agree_with_expected(files, expected):
    for name, truth in of_kind(expected, "osa_yokogawa"):
        shown = describe(files / name)["traces"]
        for listed, trace, wanted in zip(shown, read_traces(files / name), truth["traces"], strict=True):
            for key in ("points", "start_nm", "stop_nm", "peak_nm"):
                assert listed[key] == pytest.approx(wanted[key], abs=1e-9), name
            assert listed["resolution_nm"] == wanted["rbw_nm"]
            assert listed["osnr_db"] is not None or listed["reason"]
            level_dbm = 10 * np.log10(trace.power_mw)
            np.testing.assert_allclose(level_dbm[:3], wanted["first3"])
            assert level_dbm.max() == pytest.approx(wanted["peak_level"])
        with pytest.raises(analyzer.InputError, match="optical spectrum"):
            analyzer.read(files / name)


@pytest.mark.parametrize("kind", [*KINDS, "osa_yokogawa"])
def test_a_cut_file_is_refused(files, expected, kind, tmp_path):
    for name, _ in of_kind(expected, kind):
        whole = (files / name).read_bytes()
        cut = tmp_path / f"cut{(files / name).suffix}"
        # A re-saved number has no fixed length, so a cut within the very last one cannot show.
        for size in (
            5,
            100,
            len(whole) // 3,
            len(whole) * 9 // 10,
            len(whole) - (20 if "resaved" in name else 5),
        ):
            if name.endswith("_xy.csv") and size < 1000:
                continue  # a bare table cut this short is just a short table
            cut.write_bytes(whole[:size])
            with pytest.raises(analyzer.InputError) as refusal:
                describe(cut)
                pytest.fail(f"{name} was read from {size} of its {len(whole)} bytes")
            assert "\n" not in str(refusal.value)


def test_iq_without_its_closing_metadata_is_not_taken_as_real(files, tmp_path):
    whole = (files / "tek_wfm/mso64_iq.wfm").read_bytes()
    (tmp_path / "iq.wfm").write_bytes(whole[: whole.index(b"tekmeta!")])
    with pytest.raises(analyzer.InputError):
        analyzer.read(tmp_path / "iq.wfm")


def test_one_acquisition_reads_alike_in_three_formats(files):
    for stem in ("mso64_analog", "mso64_iq"):
        first, *others = (
            analyzer.read(files / f"tek_{kind}/{stem}.{kind}") for kind in ("wfm", "csv", "mat")
        )
        for other in others:
            np.testing.assert_allclose(other.samples, first.samples, atol=1e-7)
            assert other.sample_rate_hz == pytest.approx(first.sample_rate_hz)


def test_two_isf_files_are_i_and_q(files):
    capture = analyzer.read(files / "tek_isf/mdo4104c_ch2.isf")
    np.testing.assert_allclose(capture.samples[0, :2], [4.96 + 4.92j, 5.12 + 5.08j], rtol=1e-6)


def test_logic_and_envelope_columns_stay_out_of_a_capture(files):
    for name, kept in (
        ("keysight_bin/dsox1102g_analog_digital.bin", "1"),
        ("tek_csv/dpo2024b_sidecols_2.csv", "Sample CH1"),
    ):
        assert analyzer.read(files / name).metadata["channels"] == [kept]


def test_lecroy_sequences_of_two_channels_are_successive_captures(files, tmp_path):
    for channel in (1, 2):
        shutil.copyfile(files / "lecroy_trc/pulse_sequence.trc", tmp_path / f"C{channel}00017.trc")
    captures = list(analyzer.files.open_record(tmp_path / "C100017.trc").captures())
    assert [capture.samples.shape for capture in captures] == [(1, 502)] * 20
    assert captures[-1].samples[0, 0] == pytest.approx(0.0400383994 * (1 + 1j))
