import pytest

from analyzer import Report
from analyzer.cli.summary import summary_block, summary_line


@pytest.mark.parametrize(
    ("readings", "words"),
    [
        ({"osnr_basis": "lower_bound", "osnr_low_db": 24.62}, ">= 24.6 dB"),
        ({"osnr_basis": "calibrated", "osnr_low_db": 24.4, "osnr_high_db": 24.9}, " 24.6 dB (24.4 to 24.9)"),
        ({"osnr_basis": "calibrated", "osnr_low_db": 23.0}, " 24.6 dB (23.0 or more)"),
    ],
)
def test_an_osnr_shows_its_basis(readings, words):
    report = Report(format="16QAM", polarizations=2, symbol_rate_hz=32e9, osnr_db=24.62, **readings)
    for text in (summary_line(report), summary_block(report)):
        assert words in text and (">=" in text) == (">=" in words)
    assert summary_line(report).startswith("DP-16QAM 32 GBd")


def test_a_refusal_shows_its_reason_and_no_reading():
    report = Report("a\n.npz", "no_lock", "no clock line", "timing", warnings=["XI is clipped"])
    assert summary_line(report) == "no lock (timing): no clock line  warning: XI is clipped"
    assert [line.split()[0] for line in summary_block(report).splitlines()] == [
        r"a\n.npz",
        "Status",
        "Warning",
    ]
