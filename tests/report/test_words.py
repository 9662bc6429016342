import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrep.report import words
from distrep.report.rows import choose


@given(st.floats(0, 1), st.integers(0, 2))
def test_only_none_is_written_as_none_and_only_all_as_all(share, digits):
    written = words.percent(share, digits)
    assert (written == f"{0:.{digits}%}") == (share == 0)
    assert (written == f"{1:.{digits}%}") == (share == 1)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (words.decimal(None), "undefined"),
        (words.percent(None), "undefined"),
        (words.decimal(-2e-16, 4, signed=True), "0.0000"),
        (words.decimal(-0.00266, 4, signed=True), "−0.0027"),
        (words.amount(2e-6), "under 0.0001"),
        (words.listing(["a", "b", "c"]), "a, b and c"),
        (words.listing(list("abcdef")), "a, b, c and 3 more"),
        (words.counted(1200, "class"), "1,200 classes"),
        (words.clip("abcdefghij", 5), "ab…ij"),
    ],
)
def test_phrases(written, expected):
    assert written == expected


def test_a_class_that_the_findings_name_is_drawn_before_larger_ones():
    assert choose({"a": 10, "b": 500, "c": 90, "d": 700}, 3, named={"a"}) == ["a", "b", "d"]
