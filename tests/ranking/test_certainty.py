"""The summary and the report say which places are too close to call, and how far raters agree."""

import pytest

import distrep
from tests.ranking.test_intervals import log_of


def ranked(by_item, out):
    result = distrep.rank(log_of(by_item), scale=(1, 5), screen="off", out=out)
    return result.summary.certainty, (out / "latest/report.html").read_text()


def test_a_clear_winner_above_a_close_pair(tmp_path):
    close = [2, 3, 4] * 20
    by_item = {"best": [5, 4] * 30, "a": [*close, 4], "b": [*close, 3], "worst": [1, 2] * 30}
    certainty, page = ranked(by_item, tmp_path)
    assert certainty.ranks == [(1, 1), (2, 3), (2, 3), (4, 4)]
    assert "First place is clear." in page
    assert "2 are sure of the exact place" in page
    assert f"alpha is {certainty.alpha:.2f}" in page


def test_an_item_far_below_the_listed_ones_can_still_be_a_rival(tmp_path):
    certainty, page = ranked({f"item {k}": [2, 4, 3 + k / 100] for k in range(40)}, tmp_path)
    assert certainty.ranks[0] == (1, 40)
    assert "too close to call: 39 other items could hold it" in page
    assert "no more than by chance" in page


@pytest.mark.parametrize("by_item", [{"only": [3]}, {"<b>": [5], "c": [1]}])
def test_agreement_needs_two_ratings_of_an_item(tmp_path, by_item):
    certainty, page = ranked(by_item, tmp_path)
    assert certainty.alpha is None
    assert "cannot be measured" in page
    assert "1. <b>" not in page
