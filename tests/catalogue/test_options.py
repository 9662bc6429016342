"""Each option's questions, errors and promises, in every command that has it."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import distrep
from distrep.blocks import repeats
from distrep.blocks.sizing import TaskSizes
from distrep.cli.main import main
from tests.io.logs import refusal

START = pd.Timestamp("2025-01-01")


def reviews(rows=600, users=400, items=8, seed=0):
    """No user rates an item twice. Item 0 is the worst, and the last the best."""
    random = np.random.default_rng(seed)
    user, item = np.divmod(random.choice(users * items, rows, replace=False), items)
    rating = np.clip(np.rint(random.normal(2.5 + 2 * item / items)), 1, 5)
    time = START + pd.to_timedelta(random.integers(0, 300 * 86400, rows), "s")
    return pd.DataFrame({"user": user, "item": item, "rating": rating, "time": time})


def later(rows, **changes):
    return rows.assign(time=rows.time + pd.Timedelta("1h"), **changes)


def column(result, name):
    return result.items.set_index("item")[name].to_dict()


def means(log):
    return pytest.approx(log.groupby("item").rating.mean().to_dict())


@pytest.mark.parametrize(("blank", "options"), [(np.nan, {}), (0, {"unrated": 0})])
def test_a_later_blank_row_withdraws_a_rating(blank, options):
    log = reviews()
    result = distrep.rank(pd.concat([later(log[:30], rating=blank), log]), **options)
    assert column(result, "mean") == means(log[30:])
    assert result.summary.input.skipped == {"superseded": 0, "withdrawn": 30, "unrated": 30}


def test_blank_rows_after_many_ratings_may_be_views():
    log = reviews()
    viewed = pd.concat([log, later(log[:31], rating=np.nan)])
    assert "--withdrawals on" in refusal(viewed)
    assert column(distrep.rank(viewed, withdrawals="off"), "mean") == means(log)
    assert column(distrep.rank(viewed, withdrawals="on"), "mean") == means(log[31:])
    assert "No rating is left" in refusal(pd.concat([log, later(log, rating=np.nan)]))


def test_a_withdrawal_after_as_of_has_not_happened_yet():
    log = reviews()
    deleted = pd.concat([log, log[:9].assign(rating=np.nan, time=START + pd.Timedelta("400D"))])
    assert column(distrep.rank(deleted, as_of="2026-01-01"), "mean") == means(log)


def trials():
    """Eight workers score 25 clips of each system, and send each system's scores at once."""
    index = pd.MultiIndex.from_product(
        [range(8), range(25), range(3)], names=["user", "clip", "item"]
    )
    log = index.to_frame(index=False)
    rating = np.random.default_rng(0).integers(1, 4, len(log)) + log["item"]
    return log.assign(rating=rating, time=START + pd.to_timedelta(log["clip"] // 5, "h"))


def test_repeated_trials_are_asked_about_and_then_all_count():
    log = trials()
    assert "--repeats all" in refusal(log)
    for exports in (log, pd.concat([log, log[:200]])):
        result = distrep.rank(exports, repeats="all")
        assert (result.summary.input.used, column(result, "mean")) == (600, means(log))
    assert distrep.rank(log, repeats="mean").summary.input.skipped == {"averaged": 576}


def test_copies_of_a_row_are_no_repeats_even_on_every_size_of_a_product():
    log = reviews()
    assert distrep.rank(pd.concat([log] * 4)).summary.input.used == 600
    sizes = pd.concat([log.assign(item=log["item"] * 10 + size + 100) for size in range(4)])
    items = pd.DataFrame({"item": sizes["item"].unique()}).eval("parent = (item - 100) // 10")
    assert column(distrep.rank(sizes, items=items, merge_by="parent"), "mean") == means(log)


def test_copies_are_found_however_a_program_saved_their_other_cells(tmp_path):
    log = reviews().assign(votes=3, verified=True)
    log.to_parquet(tmp_path / "monday.parquet", index=False)
    log.assign(votes=3.0, reply=None).to_csv(tmp_path / "tuesday.csv", index=False)
    files = [tmp_path / "monday.parquet", tmp_path / "tuesday.csv"]
    assert distrep.rank(files, repeats="all").summary.input.skipped == {"duplicate": 600}


def test_the_hashes_of_one_users_many_rows_are_held_a_share_at_a_time(monkeypatch):
    log, held, among = reviews(2000).assign(user=7), [], repeats._Copies.among
    monkeypatch.setattr(TaskSizes, "of", lambda *_: TaskSizes(100, 200, 2, 2))
    monkeypatch.setattr(
        repeats._Copies, "among", lambda own, rows: held.append(len(own._seen)) or among(own, rows)
    )
    twice = pd.concat([log, log[:500]]).sample(frac=1, random_state=0)
    result = distrep.rank(twice, repeats="all")
    assert (result.summary.input.used, column(result, "mean")) == (2000, means(log))
    assert "only 8 of 2,000 distinct" in refusal(twice)
    assert 0 < max(held) <= repeats.HASHES_PER_ROW * 200


def test_a_shared_id_on_one_item_is_asked_about():
    guests = reviews(120, seed=1).assign(user=-1, item=3)
    log = pd.concat([reviews(), guests])
    assert "--anonymous-user -1" in refusal(log)
    assert column(distrep.rank(log, anonymous_user=-1), "mean") == means(log)
    assert distrep.rank(log, repeats="mean").summary.input.used == 601


def test_one_accounts_hundred_rows_are_no_hundred_witnesses():
    log = reviews(6000, users=1500, items=10)
    times = START + pd.Timedelta("200D") + pd.to_timedelta(range(100), "m")
    bomb = pd.DataFrame({"user": range(2000, 2100), "item": 9, "rating": 1.0, "time": times})
    many, one = (
        distrep.rank(pd.concat([log, rows]), repeats="all")
        for rows in (bomb, bomb.assign(user=2000))
    )
    assert (many.summary.screening.incidents, one.summary.screening.incidents) == (1, 0)

    few = reviews(40, items=1).assign(item=99)
    rows = reviews(100, items=1, seed=2).assign(item=99)
    widths = []
    for added in (rows[:0], rows.assign(user=range(2000, 2100)), rows.assign(user=2000)):
        result = distrep.rank(pd.concat([log, few, added]), repeats="all", screen="off")
        widths.append(column(result, "high")[99] - column(result, "low")[99])
    without, by_many, by_one = widths
    assert by_many < 0.7 * without < 0.7 * by_one


@pytest.mark.parametrize(
    ("item", "parents", "expected"),
    [
        (int, ["a"] * 4 + ["b"] * 4, ["a", "b"]),
        (int, ["a"] * 7 + [None], ["7", "a"]),
        (int, [0.0] * 6 + [np.nan] * 2, [0, 6, 7]),
        ("p{}".format, [7] * 4 + [8] * 4, [7, 8]),
    ],
)
@pytest.mark.parametrize("as_csv", [False, True])
def test_merged_ids_keep_their_type(tmp_path, item, parents, expected, as_csv):
    log = reviews().assign(item=lambda rows: rows["item"].map(item))
    items = pd.DataFrame({"item": map(item, range(8)), "seller": parents})
    items.to_csv(tmp_path / "items.csv", index=False)
    given = tmp_path / "items.csv" if as_csv else items
    result = distrep.rank(
        log, items=given, merge_by="seller", repeats="mean", exclude_items=[item(99)]
    )
    assert sorted(result.items["item"]) == expected


def test_a_merged_item_has_its_own_title_and_the_categories_of_its_parts():
    items = pd.DataFrame({"item": range(4), "parent": [None, 0, 3, 2], "title": list("wxyz")})
    items["shelf"] = ["a", "b", "a", "c"]
    result = distrep.rank(reviews(items=4), items=items, merge_by="parent", lists_by="shelf")
    assert result.items.set_index("item").title.dropna().to_dict() == {0: "w"}
    listed = result.table("lists").to_pandas()
    assert set(zip(listed["list"], listed["item"], strict=True)) == {
        ("a", 0),
        ("b", 0),
        ("a", 3),
        ("c", 2),
    }


ITEMS = pd.DataFrame({"item": [0, 1, 1], "parent": [5, 5, 6], "none": [None] * 3})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merge_by": "parent"}, "--items"),
        ({"merge_by": "brand", "items": ITEMS}, "no column 'brand', which --merge-by names"),
        ({"merge_by": "parent", "items": ITEMS}, "the item 1 several values"),
        ({"merge_by": "none", "items": ITEMS}, "merges nothing"),
        ({"where": "country=NL"}, "no column 'country', which --where names"),
        ({"where": "item=99"}, "600 filtered_out"),
        ({"where": "rating>=3"}, "COL=A,B"),
        ({"where": "User!=7"}, "--exclude-users"),
        ({"exclude_users": ["erased.txt", "banned.csv"]}, "names of files"),
        ({"exclude_ratings": pd.DataFrame({"user": [1]})}, "user,item"),
        ({"exclude_ratings": [1, 2]}, "one user and one item"),
        ({"min_ratings": 600}, "Lower --min-ratings"),
        ({"listed_only": True}, "--items"),
        ({"listed_only": True, "items": ITEMS.assign(item=99)}, "leaves no item a place"),
    ],
)
def test_an_option_that_cannot_work_says_why(options, message):
    assert message in refusal(reviews(), **options)


def test_what_matches_nothing_is_counted(caplog):
    result = distrep.rank(
        reviews(), where="item!=99", exclude_items=[98], exclude_ratings=[(1, 97)]
    )
    assert "0 rows have item=99" in caplog.text
    assert [(one.listed, one.matched) for one in result.summary.input.sources[1:]] == [(1, 0)] * 2


def test_where_takes_values_however_they_were_saved(tmp_path):
    log = reviews().assign(verified=[True, False, None] * 200, place=["Paris, TX", "Oslo"] * 300)
    log.to_csv(tmp_path / "log.csv", index=False)
    for source in (log, tmp_path / "log.csv"):
        where = ["verified=TRUE,", 'place="paris, tx"', "rating!=1"]
        kept = log[(log.verified != False) & (log.place != "Oslo") & (log.rating > 1)]  # noqa: E712
        assert column(distrep.rank(source, where=where), "mean") == means(kept)


def test_items_with_no_place_are_in_no_list_and_explain_says_why(tmp_path):
    log = pd.concat([reviews(), reviews(3, items=1).assign(item=8, rating=5.0)])
    items = pd.DataFrame({"item": [*range(7), 8], "shelf": "all"})
    users = pd.DataFrame({"user": range(400), "group": "a"})
    options = {"out": tmp_path, "items": items, "users": users, "lists_by": ["shelf", "group"]}
    distrep.rank(log, **options)
    result = distrep.rank(log, **options, min_ratings=10, listed_only=True, csv=True)
    assert set(result.items["item"][7:]) == {7, 8}
    assert set(result.table("lists")["item"].to_pylist()) == set(range(7))
    assert [int(one.item) for one in result.summary.ranking.top] == list(result.items["item"][:7])
    assert "no longer qualifies" in {m.item: m.reason for m in result.summary.changes.moves}["7"]
    for item, cause in [(7, "--listed-only"), (8, "--min-ratings")]:
        ran = CliRunner().invoke(main, ["explain", str(tmp_path), f"--item={item}"])
        assert "but no rank" in ran.stdout
        assert cause in ran.stdout
    best = distrep.explain(tmp_path, item=result.items["item"][0])
    assert (best.now.items, best.change.own_places) == (7, 0)
    again = distrep.rank(log, **options)
    assert "now qualifies" in {m.item: m.reason for m in again.summary.changes.moves}["7"]


def test_explain_names_the_options_that_shaped_an_item_or_took_it_away(tmp_path):
    items = pd.DataFrame({"item": [0, 1], "brand": [50, 50]})
    options = {"items": items, "merge_by": "brand", "exclude_items": [2], "where": "item!=3"}
    distrep.rank(reviews(), out=tmp_path, repeats="all", **options)
    found = distrep.explain(tmp_path, item=50)
    assert sum(value for _, value in found.now.parts) == pytest.approx(found.now.rank_score)
    for flag in ("--merge-by", "--exclude-items", "--where"):
        assert flag in " ".join(found.rules)
        assert flag in refusal(tmp_path, distrep.explain, item=2)
    assert "--repeats all" in " ".join(found.rules)


@pytest.mark.parametrize(
    ("command", "more"),
    [
        (distrep.evaluate, {}),
        (distrep.suspects, {}),
        (
            distrep.attack,
            {"attack": "brigade", "direction": "bomb", "size": 0.3, "method": "weighted"},
        ),
    ],
)
def test_the_other_commands_read_the_same_rows(command, more):
    log = reviews(5000, users=700, items=30)
    log = pd.concat([log, later(log[:50], rating=np.nan), later(log[50:500])]).assign(trust=2)
    items = pd.DataFrame({"item": [0, 1], "parent": [2, 2]})
    options = {"items": items, "merge_by": "parent", "where": "item!=5", "exclude_items": [6]}
    options |= {"repeats": "all", "weight_column": "trust"}
    read = command(log, **options, **more).summary.input
    assert read == distrep.rank(log, **options).summary.input


@pytest.mark.parametrize(
    ("repeats", "winner"), [("latest", "dog"), ("mean", "cat"), ("all", "cat")]
)
def test_labels_follow_repeats_and_withdrawals(repeats, winner):
    agreed = [(user, item, ["cat", "dog"][item % 2], 0) for user in "abc" for item in range(1, 21)]
    changed = [("a", 0, "cat", 1), ("a", 0, "cat", 2), ("a", 0, "cat", 3), ("a", 0, "dog", 4)]
    withdrawn = [("b", 0, "dog", 1), ("gone", 0, "dog", 1), ("b", 0, None, 2), ("gone", 0, None, 2)]
    log = pd.DataFrame(agreed + changed + withdrawn, columns=["user", "item", "label", "time"])
    result = distrep.label(log, repeats=repeats, where="item!=20")
    assert column(result, "majority")[0] == winner
    assert sorted(result.users.user) == ["a", "b", "c"]
    assert result.summary.input.skipped.items() >= {"withdrawn": 2, "filtered_out": 3}.items()


def test_votes_are_merged_excluded_and_placed():
    random = np.random.default_rng(0)
    left, step = random.integers(0, 6, 900), random.integers(1, 6, 900)
    log = pd.DataFrame(
        {"user": random.integers(0, 30, 900), "winner": left, "loser": (left + step) % 6}
    )
    log.loc[len(log)] = [0, 9, 0]
    items = pd.DataFrame({"item": [1], "family": [0]})
    result = distrep.pairs(log, items=items, merge_by="family", exclude_items=[5], min_ratings=2)
    cleaned = log.query("winner != 5 and loser != 5").replace({"winner": {1: 0}, "loser": {1: 0}})
    expected = distrep.pairs(cleaned.query("winner != loser"))
    assert column(result, "rank_score") == pytest.approx(column(expected, "rank_score"), abs=1e-3)
    assert result.items["item"][result.items["rank"].isna()].tolist() == [9]
    assert result.items["rank"][:4].tolist() == [1, 2, 3, 4]
