"""The quick form of `python -m benchmarks.fuzz`."""

import warnings
from collections import Counter

import pytest

from analyzer.errors import InputError
from benchmarks.fuzz import attempt, fuzz


def test_damaged_input_gives_only_our_own_errors():
    outcomes = list(fuzz(range(12)))
    assert [each for each in outcomes if each.is_failure] == []
    kinds = Counter(each.kind for each in outcomes)
    assert min(kinds["accepted"], kinds["refused"]) > len(outcomes) / 5


def out_of_memory():
    try:
        raise MemoryError
    except MemoryError:
        raise InputError("too large") from None


def in_two_lines():
    error = InputError("")
    error.args = ("one\ntwo",)
    raise error


@pytest.mark.parametrize(
    ("parse", "kind"),
    [
        (lambda: {}["key"], "KeyError"),
        (lambda: warnings.warn("overflow", RuntimeWarning, stacklevel=1), "RuntimeWarning"),
        (out_of_memory, "a huge allocation"),
        (in_two_lines, "a message that is not one short line"),
    ],
)
def test_the_fuzzer_sees_each_kind_of_failure(parse, kind):
    assert attempt(lambda _: parse(), 0).startswith(kind)
