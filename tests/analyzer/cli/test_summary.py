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


@pytest.mark.parametrize(
    ("readings", "words"),
    [
        ({"ber": 1.23e-3, "ber_basis": "estimated"}, "1.2e-03 (estimated)"),
        ({"ber": 1e-80, "ber_basis": "estimated"}, "< 1e-15 (estimated)"),
        ({"ber": 0.0, "ber_high": 3e-5, "bit_errors": 0}, "< 3.0e-05"),
        ({"ber": 1e-3, "ber_low": 8e-4, "ber_high": 1.2e-3, "bit_errors": 100}, "1.00e-03"),
    ],
)
def test_a_ber_shows_its_basis(readings, words):
    report = Report(format="QPSK", bits=100000, **{"ber_basis": "counted", **readings})
    assert summary_line(report).endswith(f"BER {words}") and words in summary_block(report)


def test_faults_the_link_and_what_was_not_measured_are_in_words():
    report = Report(
        format="PS-64QAM",
        entropy_bits=5.2,
        receiver={"skew_ps": [0.5, None]},
        link={"dgd_ps": 5.0, "linewidth_hz": 203e3, "pdl_db": None},
        diagnosis=[{"cause": "ase", "cost_db": 9.0, "text": "noise costs 9 dB"}],
        unmeasured={"link.pdl_db": "one polarization", "link.xy_skew_ps": "one polarization"},
    )
    assert [" ".join(line.split()) for line in summary_block(report).splitlines()[1:]] == [
        "Entropy 5.20 bits",
        "Diagnosis noise costs 9 dB",
        "Receiver skew +0.50 / ? ps",
        "Link DGD 5.00 ps, linewidth 203 kHz",
        "Not measured link PDL, link XY skew: one polarization",
    ]
