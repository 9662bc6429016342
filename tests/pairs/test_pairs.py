"""What `distrep pairs` finds, and how it publishes."""

import json
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import distrep
from distrep.cli.main import main
from tests.pairs.logs import backwards, by_item, generated
from tests.ranking.test_memory import PEAK

LOG, TRUTH = generated()


def said(*words, exit_code=0):
    ran = CliRunner().invoke(main, list(map(str, words)))
    assert ran.exit_code == exit_code, ran.output
    return " ".join(ran.output.split())


def wins(*pairs, user=0):
    return pd.DataFrame(pairs, columns=["left", "right"]).assign(user=user, winner="left")


def error(result, truth=TRUTH):
    return np.sqrt(np.mean((by_item(result) - truth) ** 2))


def with_faction(seed, accounts, votes):
    faction, own = generated(seed, raters=accounts, votes=votes)
    winner = np.where(own[faction["left"]] > own[faction["right"]], "left", "right")
    return pd.concat([LOG, faction.assign(user=-1 - faction["user"], winner=winner)])


def test_raters_who_vote_backwards_lose_their_say():
    result = distrep.pairs(log := backwards(LOG, range(18)))
    reputations = result.users.set_index("user")["reputation"].sort_index()
    assert reputations[:18].max() < 0.15
    assert reputations[18:].median() > 0.95
    assert error(result) < error(distrep.pairs(log, method="plain")) / 2


def test_one_account_with_most_of_the_votes_does_not_decide():
    flood = backwards(pd.concat([LOG] * 50).assign(user=-1), [-1])
    result = distrep.pairs(pd.concat([LOG, flood]))
    assert np.corrcoef(by_item(result, "score_plain"), TRUTH)[0, 1] < -0.9
    assert error(result) < 0.2


@pytest.mark.parametrize(("accounts", "votes"), [(1, 1800), (21, 1050), (30, 1800)])
def test_a_faction_in_lockstep_does_not_silence_the_majority(accounts, votes):
    result = distrep.pairs(log := with_faction(1, accounts, votes))
    assert result.users.query("user >= 0")["reputation"].median() > 0.9
    plain = error(distrep.pairs(log, method="plain"))
    assert error(result) < plain * (0.3 if accounts == 1 else 1.001)


def test_a_faction_that_would_silence_the_majority_gets_no_more_than_its_votes():
    result = distrep.pairs(with_faction(2, 45, 2250))
    assert result.summary.random_share is None
    assert result.users.query("user >= 0")["reputation"].median() > 0.9
    assert by_item(result).tolist() == pytest.approx(by_item(result, "score_plain"), abs=0.05)


@pytest.mark.parametrize("items", [2, 10])
def test_the_half_of_a_divided_crowd_that_is_just_ahead_does_not_silence_the_other(items):
    log = generated(items=items, raters=100, votes=2000)[0]
    is_left = (log["left"] < log["right"]) == (log["user"] < 53)
    result = distrep.pairs(log.assign(winner=np.where(is_left, "left", "right")))
    assert result.summary.random_share is None
    assert result.users["reputation"].min() > 0.5
    assert result.summary.certainty.ranks[0] == (1, items)


def test_one_busy_account_does_not_decide_for_a_crowd_too_small_to_judge():
    log, truth = generated(raters=3, votes=600)
    flood = backwards(pd.concat([log] * 20).assign(user=-1), [-1])
    result = distrep.pairs(pd.concat([log, flood]))
    assert result.summary.random_share is None
    assert np.corrcoef(by_item(result), truth)[0, 1] > 0.8


def test_a_few_raters_with_strong_tastes_all_keep_their_say():
    log, truth = generated(items=30, raters=10, taste=1)
    result = distrep.pairs(log)
    assert result.users["reputation"].min() > 0.25
    assert error(result, truth) < 1.05 * error(distrep.pairs(log, method="plain"), truth)


@pytest.mark.parametrize(("accounts", "ranks"), [(570, range(1, 4)), (30, range(18, 21))])
def test_rigging_one_item_takes_many_accounts_and_spares_the_order_of_the_others(accounts, ranks):
    last = TRUTH.argmin()
    fans = wins(*[(last, n) for n in range(20) if n != last] * 30)
    result = distrep.pairs(pd.concat([LOG, fans.assign(user=100 + fans.index % accounts)]), side=0)
    assert by_item(result, "rank")[last] in ranks
    assert np.corrcoef(by_item(result).drop(last), np.delete(TRUTH, last))[0, 1] > 0.95


def test_a_side_bias_is_recovered_and_removed():
    log, truth = generated(side=0.6, votes=30_000)
    # The even items are mostly on the left.
    log = log[(log["right"] % 2 == 1) | (log.index % 5 == 0)]
    result = distrep.pairs(log)
    low, high = result.summary.side.interval
    assert 0.5 < low < 0.6 < high < 0.7
    assert error(result, truth) < error(distrep.pairs(log, side=0), truth) / 2


def test_a_baseline_that_is_always_on_the_left_keeps_its_strength():
    best = TRUTH.argmax()
    result = distrep.pairs(generated(votes=30_000)[0].query(f"left == {best}"))
    assert result.summary.side.interval is None
    assert by_item(result)[best] == pytest.approx(TRUTH[best], abs=0.2)


def with_on_left(log, is_left):
    """Swaps the sides of the other votes."""
    turned = backwards(log, log["user"]).rename(columns={"left": "right", "right": "left"})
    return pd.concat([log[is_left], turned[~is_left]])


@pytest.mark.parametrize("side", ["stronger", "winner"])
def test_sides_that_follow_from_strength_are_no_bias(side):
    log, truth = generated(items=300, votes=2000)
    is_left = truth[log["left"]] > truth[log["right"]]
    if side == "winner":
        is_left = (log["winner"] == "left") != (log.index % 20 == 0)
    result = distrep.pairs(with_on_left(log, is_left))
    assert result.summary.side.interval is None
    assert by_item(result).tolist() == pytest.approx(by_item(distrep.pairs(log, side=0)), abs=1e-4)


@pytest.mark.parametrize(("side", "is_sorted"), [(2.5, False), (0.5, True)])
def test_a_true_bias_is_found_however_large_and_with_sorted_sides(side, is_sorted):
    log, truth = generated(side=side, votes=20_000)
    log = log[truth[log["left"]] > truth[log["right"]]] if is_sorted else log
    low, high = distrep.pairs(log).summary.side.interval
    assert side - 0.2 < low < side < high < side + 0.2


@pytest.mark.parametrize("crowd", [{"ties": 0.3}, {"busy": 0.8, "taste": 0.4, "votes": 10_000}])
def test_intervals_hold_the_truth(crowd):
    held = []
    for log, truth in (generated(seed, items=60, **crowd) for seed in range(100, 110)):
        result = distrep.pairs(log)
        held += list((by_item(result, "low") < truth) & (truth < by_item(result, "high")))
    assert 0.92 < np.mean(held) < 0.98


def test_intervals_hold_where_a_few_busy_raters_judge_a_few_items():
    held = []
    for seed in range(100, 160):
        log, truth = generated(seed, items=5, raters=300, votes=2000, busy=0.8, taste=0.4)
        result = distrep.pairs(log, threads=1)
        held += list((by_item(result, "low") < truth) & (truth < by_item(result, "high")))
    assert 0.92 < np.mean(held) < 0.99


def test_the_same_votes_again_make_nothing_surer():
    once, often = (distrep.pairs(pd.concat([LOG] * n), method="plain").items for n in (1, 20))
    assert (often["high"] - often["low"]).mean() > 0.85 * (once["high"] - once["low"]).mean()


def test_an_item_that_never_lost_has_a_finite_score_and_needs_votes_to_lead():
    few, many = (distrep.pairs(pd.concat([LOG, wins(*[(99, 3)] * n)])) for n in (2, 500))
    assert by_item(few, "rank")[99] > 1
    assert by_item(many, "rank")[99] == 1
    assert by_item(many, "high")[99] < 30


def test_votes_without_any_noise_converge():
    log = generated(items=60, votes=200_000)[0]
    log["winner"] = np.where(log["left"] < log["right"], "left", "right")
    assert distrep.pairs(log).items["item"].tolist() == list(range(60))


@pytest.mark.parametrize("items", [300, 1200])
@pytest.mark.parametrize("sides", ["winner on the left", "stronger on the left"])
def test_a_long_ladder_keeps_its_gaps_and_their_errors_add_up(items, sides):
    rungs = np.random.default_rng(0).permutation(items)
    down = wins(*pairwise(rungs)).assign(count=200)
    up = down.assign(winner="right", count=100)
    up = with_on_left(up, np.full(len(up), sides == "stronger on the left"))
    result = distrep.pairs(pd.concat([down, up]).drop(columns="user"), weight_column="count")
    assert np.diff(by_item(result)[rungs]) == pytest.approx(-np.log(2), abs=0.001)
    # The end of a random walk varies round the walk's mean by a third of the steps' variances.
    margin = result.items["high"][0] - result.items["rank_score"][0]
    assert margin == pytest.approx(1.96 * np.sqrt(items / 3 / (300 * 2 / 9)), rel=0.15)


def test_a_newcomer_on_a_ladder_is_placed_by_its_opponent():
    rungs = wins(*[(n, n + 1) for n in range(60)] * 20, *[(n + 1, n) for n in range(60)] * 10)
    assert by_item(distrep.pairs(pd.concat([rungs, wins((99, 50))])), "rank")[99] == 51


def test_a_knockout_is_no_ladder():
    matches = [(n, n + 2**stage) for stage in range(8) for n in range(0, 256, 2 ** (stage + 1))]
    items = distrep.pairs(wins(*matches)).items
    assert items["rank_score"].corr(items["wins"]) > 0.95


def test_one_win_over_the_leader_does_not_put_a_newcomer_first():
    result = distrep.pairs(pd.concat([LOG, wins((99, TRUTH.argmax()))]))
    assert by_item(result, "rank")[99] > 2


def test_many_small_components_and_votes_that_weigh_nothing():
    log = wins(*[(n, n + 1) for n in range(1800)]).assign(count=lambda log: log.index % 3)
    items = distrep.pairs(log, weight_column="count").items.set_index("item").sort_index()
    assert items["component"].tolist() == [601, *np.repeat(range(1, 601), 3)]
    assert items["rank"].tolist() == [1] + [1, 2, 3] * 600


def test_components_are_ranked_apart_and_explained_within(tmp_path):
    def night(*pairs, **options):
        fixed = [("a", "b"), ("b", "c"), ("c", "d"), ("y", "z")]
        return distrep.pairs(wins(*fixed, *pairs), out=tmp_path, **options)

    night(("x", "y"))
    second = night(*[("y", "x")] * 9)
    rows = second.items[["item", "component", "rank", "previous_rank"]].values.tolist()
    assert rows[4:] == [["y", 2, 1, 2], ["z", 2, 2, 3], ["x", 2, 3, 1]]
    assert [move.item for move in second.summary.changes.moves] == ["x", "y", "z"]
    assert [item.item for item in second.summary.ranking.top] == list("abcd")
    assert max(worst for _, worst in second.summary.certainty.ranks) == 4
    change = distrep.explain(tmp_path, item="x").change
    assert (change.rank, change.own_places, change.others_places, change.ratings) == (2, 1, 1, 8)
    assert "rank 3 of 3 in component 2" in said("explain", tmp_path, "--item", "x")
    with pytest.raises(distrep.ResultRejected, match="1 of the first 2 items"):
        night(("x", "y"), churn_top=1, max_churn=0)

    summary = night(*[("y", "x")] * 9, min_ratings=5).summary
    assert [(one.number, one.first) for one in summary.components] == [(2, "y")]
    assert summary.certainty.ranks == [(1, 1), (2, 2)]


def test_a_second_night_is_compared_gated_explained_and_erased(tmp_path):
    LOG.assign(time=pd.Timestamp("2024-01-01")).to_csv(path := tmp_path / "log.csv", index=False)
    out = tmp_path / "out"
    assert "is first, winning" in said("pairs", path, "--out", out, "--csv")
    first = pd.read_csv(out / "latest-pairs/items.csv")
    last = int(first["item"].iloc[-1])
    fans = [wins(*[(last, n) for n in range(20) if n != last], user=u) for u in range(30)]
    risen = pd.concat([LOG, *fans])
    with pytest.raises(distrep.ResultRejected, match="churned"):
        distrep.pairs(risen, out=out, churn_top=10, max_churn=0)
    assert "votes in run" in said(
        "pairs", path, "--out", out, "--max-shrink", 0, "--where", "winner=left", exit_code=3
    )
    assert "newest vote" in said("pairs", path, "--out", out, "--max-age", "2d", exit_code=3)

    second = distrep.pairs(risen, out=out)
    move = second.summary.changes.moves[0]
    assert (move.item, move.previous_rank) == (str(last), 20)
    assert move.reason.startswith("570 new votes raised its score by")
    found = distrep.explain(out, item=last, against=second.summary.history[0].run)
    assert sum(dict(found.change.parts).values()) == pytest.approx(found.change.rank_score)
    assert found.now.rank_score == by_item(second)[last]

    distrep.erase(out, exclude_users=[7])
    tables = [pd.read_parquet(table) for table in out.glob("runs/*/users.parquet")]
    assert [7 in set(table["user"]) for table in tables] == [False, False]


def test_a_fit_that_does_not_converge_exits_with_3(tmp_path):
    LOG.to_parquet(path := tmp_path / "log.parquet")
    text = said("pairs", path, "--out", tmp_path / "out", "--max-iterations", 3, exit_code=3)
    assert "did not settle in 3 passes" in text
    assert not list(tmp_path.glob("out/runs/*"))


def test_the_order_of_rows_and_a_cluster_change_nothing(tmp_path, cluster):
    log = generated(items=700, raters=900, votes=250_000)[0]
    log = pd.concat([backwards(log, range(200)), wins((1000, 1001), (1003, 1002))])
    log["team"] = log["user"] // 300
    log.sample(frac=1, random_state=0).to_parquet(tmp_path / "log.parquet", row_group_size=50_000)
    expected = distrep.pairs(log, harmonize="team", threads=1)
    found = distrep.pairs(
        tmp_path / "log.parquet", harmonize="team", out=tmp_path / "out", client=cluster
    )
    pd.testing.assert_frame_equal(found.items, expected.items, atol=2e-6)


def test_a_log_beyond_memory(tmp_path):
    table = pa.Table.from_pandas(generated(items=200, raters=5000, votes=500_000)[0])
    (tmp_path / "log").mkdir()
    pq.write_table(table, tmp_path / "log/0.parquet")
    for copy in range(1, 30):
        (tmp_path / f"log/{copy}.parquet").hardlink_to(tmp_path / "log/0.parquet")
    assert 30 * table.nbytes > 400e6
    script = PEAK.replace("distrep.rank", "distrep.pairs").replace(".mean", ".item")
    best = distrep.pairs(table).summary.ranking.top[0].item  # Compiling takes memory of its own.
    command = [
        sys.executable,
        "-c",
        script,
        tmp_path / "log",
        tmp_path / "out",
        '{"memory": "400MB"}',
    ]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (found["used"], found["top"]) == (15_000_000, best)
    assert found["peak"] < 400e6


def test_light_field_has_its_fourteen_scenes(shared_data, tmp_path):
    text = said("pairs", shared_data / "pairs/light-field/comparisons.csv.gz", "--out", tmp_path)
    assert "14 components" in text
    items = pd.read_parquet(tmp_path / "latest-pairs/items.parquet")
    scenes = items["item"].str.split("/").str[0]
    assert scenes.groupby(items["component"]).nunique().tolist() == [1] * 14
    assert scenes.nunique() == (items["rank"] == 1).sum() == 14
