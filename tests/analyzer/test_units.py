import pytest

from analyzer import Analyzer, InputError
from analyzer.units import parse_hz


@pytest.mark.parametrize(
    "text", ["32e9", "32G", "32 GBd", "32gbaud", "32000 MHz", " 32 GS/s ", "32GSa/s", 32e9]
)
def test_rates_as_people_type_them(text):
    assert parse_hz(text) == 32e9


@pytest.mark.parametrize("text", ["", "fast", "12,5G", "nan", "32 Gb/s"])
def test_what_is_no_rate_is_refused(text):
    with pytest.raises(InputError, match="write it like"):
        parse_hz(text)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="symbol_rat"):
        Analyzer(symbol_rat=1e9)
