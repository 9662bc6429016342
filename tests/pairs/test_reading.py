"""Each way in which tools and people spell a log of votes."""

import uuid

import numpy as np
import pandas as pd
import pytest

import distrep
from tests.pairs.logs import by_item, generated

LOG = generated(items=4, raters=8, votes=200, ties=0.2, side=0.2)[0]
# Two of the names are also words for a side.
NAMES = {0: "a", 1: "b", 2: "GPT 4", 3: "1.0"}
NAMED = LOG.assign(left=LOG["left"].map(NAMES), right=LOG["right"].map(NAMES))


def spelled(log, left, right, tie):
    return log.assign(winner=log["winner"].map({"left": left, "right": right, "tie": tie}))


def by_id(log):
    winner = log["left"].where(log["winner"] == "left", log["right"])
    return log.assign(winner=winner.astype(object).where(log["winner"] != "tie", "tie"))


def arena(tie):
    names = {"user": "judge", "left": "model_a", "right": "model_b"}
    return spelled(NAMED, "model_a", "model_b", tie).rename(columns=names)


SPELLINGS = {
    "evalica": (spelled(NAMED, "Left", "RIGHT", "tie"), {}),
    "evalica's numbers": (spelled(NAMED, 1, 2, 0), {"outcomes": "1,2,0"}),
    "signs": (spelled(NAMED, -1, 1, 0), {"outcomes": "-1,1,0"}),
    "Crowd-Kit": (by_id(NAMED).rename(columns={"user": "worker", "winner": "label"}), {}),
    "Arena": (arena("tie (bothbad)"), {}),
    "Arena, later": (arena("both_bad"), {}),
    "letters": (spelled(NAMED, "a", "b", "draw"), {}),
    "column names": (
        spelled(NAMED, "home", "away", "draw").rename(columns={"left": "home", "right": "away"}),
        {"left_column": "home", "right_column": "away"},
    ),
}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_ranking(tmp_path, name, suffix):
    (log, options), path = SPELLINGS[name], tmp_path / f"votes.{suffix}"
    getattr(log, f"to_{suffix}")(path, index=False)
    expected = by_item(distrep.pairs(LOG)).rename(NAMES).to_dict()
    assert by_item(distrep.pairs(path, **options)).to_dict() == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("names", [["winner", "loser"], ["chosen", "rejected"]])
def test_winners_and_losers_have_no_sides(names):
    log = LOG[LOG["winner"] != "tie"]
    is_left = log[["winner"]] == "left"
    sides = np.where(is_left, log[["left", "right"]], log[["right", "left"]])
    result = distrep.pairs(pd.DataFrame(sides, columns=names).assign(user=log["user"].to_numpy()))
    assert by_item(result).tolist() == pytest.approx(by_item(distrep.pairs(log, side=0)), abs=2e-6)
    assert (result.summary.side.value, result.summary.side.interval) == (0, None)


@pytest.mark.parametrize("convert", [int, lambda n: uuid.UUID(int=n)])
def test_a_winner_s_id_has_the_type_of_the_items(convert):
    log = LOG[LOG["winner"] != "tie"]
    typed = by_id(log.assign(left=log["left"].map(convert), right=log["right"].map(convert)))
    expected = by_item(distrep.pairs(log)).rename(convert).to_dict()
    assert by_item(distrep.pairs(typed)).to_dict() == pytest.approx(expected, abs=2e-6)


def test_whole_numbers_that_pandas_saved_with_decimals(tmp_path):
    log = by_id(LOG[LOG["winner"] != "tie"]).astype({"winner": float})
    log.iloc[0, 3] = None
    log.to_csv(tmp_path / "votes.csv", index=False)
    read = distrep.pairs(tmp_path / "votes.csv", max_invalid=0.1).summary.input
    assert (read.used, read.skipped["unknown_outcome"]) == (len(log) - 1, 1)


def test_self_comparisons_and_unknown_outcomes_are_invalid_and_never_ties():
    bad = [(0, 1, 1, "left"), (0, 1, 2, "skip"), (0, 1, 2, None), (0, 1, 9, "")]
    log = pd.concat([LOG, pd.DataFrame(bad, columns=LOG.columns)])
    with pytest.raises(distrep.InputError, match=r"(?s)with itself.*3 have a winner.*--outcomes"):
        distrep.pairs(log)
    result = distrep.pairs(log, max_invalid=0.1)
    assert result.items.equals(distrep.pairs(LOG).items)
    assert set(result.table("invalid")["reason"].to_pylist()) == {
        "self_comparison",
        "unknown_outcome",
    }


def test_numbers_are_not_guessed_at():
    with pytest.raises(distrep.InputError, match="--outcomes"):
        distrep.pairs(spelled(LOG, 1, 0, 2))


def test_a_count_stands_for_that_many_rows():
    counted = LOG.groupby(list(LOG.columns)).size().reset_index(name="n")
    result = distrep.pairs(counted, weight_column="n")
    for column in ("rank_score", "low"):
        expected = by_item(distrep.pairs(LOG), column)
        assert by_item(result, column).tolist() == pytest.approx(expected, abs=2e-6)
    record = ["item", "votes", "wins", "ties", "losses"]
    assert result.items[record].equals(distrep.pairs(LOG).items[record])
    assert result.summary.votes == len(LOG) > len(counted)


def test_without_raters_it_is_plain_and_writes_no_users():
    result = distrep.pairs(LOG.drop(columns="user"))
    assert by_item(result).equals(by_item(distrep.pairs(LOG, method="plain")))
    assert (result.summary.method, result.summary.input.users) == ("plain", 0)
    assert "users.parquet" not in result.folder.names()
    with pytest.raises(distrep.InputError, match="--user-column"):
        distrep.pairs(LOG.drop(columns="user").assign(team="a"), attribute="team")


@pytest.mark.parametrize("log", [LOG, arena("tie"), by_id(LOG).astype(str)], ids=range(3))
def test_rank_names_this_command(log):
    with pytest.raises(distrep.InputError, match="distrep pairs"):
        distrep.rank(log)
