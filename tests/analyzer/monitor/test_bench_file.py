import re
from pathlib import Path

import pytest

from analyzer.errors import InputError
from analyzer.monitor.bench_file import BenchFile, read_options
from analyzer.monitor.limits import Limits
from analyzer.profile import ReceiverProfile
from drivers.attenuator import AttenuatorOptions
from drivers.scope import ScopeOptions
from drivers.yokogawa import OsaOptions


def load(tmp_path, content):
    (path := tmp_path / "bench.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return BenchFile.load(path)


def test_the_example_in_the_docs_as_notepad_saves_it(tmp_path):
    docs = (Path(__file__).parents[3] / "docs" / "bench.md").read_text(encoding="utf-8")
    bench = load(
        tmp_path, "\ufeff" + re.search(r"```toml\n(.*?)```", docs, re.DOTALL)[1].replace("\n", "\r\n")
    )
    scope = read_options(ScopeOptions, bench.setup("scope").options, "[scope]")
    assert scope.sample_rate_hz == 50e9
    assert read_options(ReceiverProfile, scope.receiver, "[receiver]").channel_numbers == [1, 2, 3, 4]
    assert read_options(OsaOptions, bench.setup("osa").options, "[osa]").resolution_nm == 0.02
    assert read_options(AttenuatorOptions, bench.setup("attenuator").options, "[attenuator]").slot == 1
    assert Limits.from_table(bench.limits).ranges["osnr_db"].min == 18
    assert Path(bench.calibration).parent == tmp_path
    assert bench.setup("scope", "sim").address == "sim"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("version = 2", "version 1 only"),
        ("[scoep]", "no setting 'scoep'"),
        ('scope = "x"', "must be a table"),
        ("[scope]\naddress = TCPIP::x", "line 2"),
        ('calibration = "C:\\lab\\cal.json"', "single quotes"),
        ('calibration = "C:\\Users\\cal.json"', "single quotes"),
        ('calibration = "C:\\temp\\new.json"', "single quotes"),
        ("version = 1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, words, tmp_path):
    with pytest.raises(InputError, match=words):
        load(tmp_path, content)


@pytest.mark.parametrize(
    "table", [{"timeout_s": "5"}, {"timeout_s": -1}, {"span_nm": True}, {"analysis": "peak"}]
)
def test_a_wrong_value_is_refused_by_name(table):
    with pytest.raises(InputError, match=next(iter(table))):
        read_options(OsaOptions, table, "[osa]")


def test_a_password_is_in_no_repr_or_message(tmp_path):
    bench = load(tmp_path, '[osa]\naddress = "x"\npassword = 918273')
    with pytest.raises(InputError, match="password") as refusal:
        read_options(OsaOptions, bench.setup("osa").options, "[osa]")
    assert "918273" not in f"{bench} {bench.setup('osa')} {refusal.value}"
