"""Lists agree with a plain oracle under any layout, and give away no small cell."""

from collections import defaultdict
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distrep
from distrep.commands.rank.lists import categories
from distrep.errors import InputError
from distrep.report.words import inert
from tests.disparity import logs
from tests.report.samples import HOSTILE_TITLE, text_of

SIZES = {"a": 25, "b": 14, "c": 9, "d": 2, None: 3}


def category_oracle(genres, items):
    lists = defaultdict(list)
    for row in items.itertuples():
        for genre in set(genres.get(row.item, ())):
            lists[genre].append((row.item, len(lists[genre]) + 1, row.rank_score, row.ratings))
    return dict(lists)


def class_oracle(log, items, minimum, prior):
    def mean(rows):
        return np.average(rows.rating, weights=rows.w * rows.c)

    entries = defaultdict(list)
    for item in items.itertuples():
        rated = log[log.item == item.item]
        cells = {
            kind: rows
            for kind, rows in rated.groupby("kind")
            if len(rows) >= minimum and not kind.startswith("(")
        }
        rest = rated[~rated.kind.isin(cells)]
        for kind, rows in cells.items():
            takes_rest = len(rest) < minimum and kind == min(cells, key=lambda k: len(cells[k]))
            used = pd.concat([rows, rest]) if takes_rest else rows
            own, n = item.score + mean(used) - mean(rated), used.w.sum()
            pulled = (n * own + prior * item.rank_score) / (n + prior)
            pulled = np.clip(pulled, min(1, item.rank_score), max(5, item.rank_score))
            entries[kind].append(
                (item.item, round(pulled + 1e-8, 2), len(rows) // minimum * minimum)
            )
    return {
        kind: [
            (item, rank, score, count)
            for rank, (item, score, count) in enumerate(sorted(found, key=lambda e: -e[1]), 1)
        ]
        for kind, found in entries.items()
    }


def published(result, by):
    rows = result.lists[result.lists.by == by]
    columns = ["item", "rank", "rank_score", "ratings"]
    return {
        name: list(own[columns].itertuples(index=False, name=None))
        for name, own in rows.groupby("list")
    }


def check(seed, layout, **where):
    random = np.random.default_rng(seed)
    minimum, prior = int(random.choice([1, 3, 6])), random.choice([0, 10, None])
    log = logs.generate(SIZES, seed=seed, each=int(random.choice([3, 8])), offsets={"b": 0.6})
    log = logs.with_weights(log, seed) if random.random() < 0.5 else log
    ids = (lambda n: f"item {n}") if random.random() < 0.5 else int
    log["item"] = log.item.map(ids)
    genres = {ids(n): list(random.choice(list("wxyz"), (n + 1) % 4)) for n in range(14)}
    cells = list(genres.values()) if random.random() < 0.5 else list(map("|".join, genres.values()))
    result = logs.rank(
        log,
        layout,
        items=pa.table({"item": list(genres), "title": ["t"] * 14, "genres": cells}),
        lists_by=["genres", "kind"],
        min_class_size=minimum,
        list_prior=prior,
        method=str(random.choice(["weighted", "li"])),
        harmonize="kind" if random.random() < 0.5 else None,
        **where,
    )
    prior = result.summary.lists["kind"].prior if prior is None else prior
    expected = {
        "genres": category_oracle(genres, result.items),
        "kind": class_oracle(logs.as_scored(log, result, minimum), result.items, minimum, prior),
    }
    for by, lists in expected.items():
        assert published(result, by) == lists
        record = result.summary.lists[by]
        assert (record.count, record.rows) == (len(lists), sum(map(len, lists.values())))
        previews = {one.name: [leader.item for leader in one.top] for one in record.longest}
        assert previews == {name: [str(row[0]) for row in rows[:3]] for name, rows in lists.items()}


@settings(max_examples=12)
@given(logs.seeds, logs.layouts, st.integers(1, 3))
def test_on_threads(seed, layout, threads):
    check(seed, layout, threads=threads)


@settings(max_examples=3)
@given(logs.seeds, logs.layouts)
def test_on_a_cluster(cluster, seed, layout):
    check(seed, layout, client=cluster)


@pytest.mark.parametrize(("spread", "priors"), [(0, (100, 100)), (0.15, (17, 31)), (0.7, (1, 2))])
def test_the_pull_is_weaker_where_tastes_differ_more(spread, priors):
    # Noise of variance 0.49 and tastes of variance 0.0225 call for a prior of 22.
    sizes = dict.fromkeys("abcd", 80)
    log = logs.generate(sizes, items=60, each=40, leniency=0, offsets={"a": 0.2}, stars=False)
    tastes = np.random.default_rng(1).normal(0, spread, (60, 4))
    log["rating"] += tastes[log.item, log.user // 80]
    prior = logs.rank(log, lists_by="kind", scale=(-5, 11)).summary.lists["kind"].prior
    assert priors[0] <= prior <= priors[1]
    far = logs.rank(
        log.assign(rating=log["rating"] + 1e8), lists_by="kind", scale=(1e8 - 5, 1e8 + 11)
    )
    assert far.summary.lists["kind"].prior == pytest.approx(prior, abs=1)


def cells(**ratings):
    """A log from `item={class: ratings}`, in which the k-th raters of a class are one person."""
    rows = [
        (f"{kind}{k}", item, rating, kind)
        for item, by_class in ratings.items()
        for kind, given in by_class.items()
        for k, rating in enumerate(given)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "rating", "kind"])


def test_each_class_has_its_own_favourite_first():
    log = cells(x={"a": [5] * 30, "b": [2] * 30}, y={"a": [2] * 30, "b": [5] * 30})
    result = logs.rank(log, lists_by="kind")
    assert {name: rows[0][0] for name, rows in published(result, "kind").items()} == {
        "a": "x",
        "b": "y",
    }
    assert result.summary.attributes == {}


@pytest.mark.parametrize("hidden", [1, 5])
def test_the_items_score_less_its_published_cell_gives_nothing(hidden):
    log = cells(x={"a": [3] * 20, "b": [hidden]}, y={"a": [4] * 23, "b": [2] * 12})
    result = logs.rank(log, lists_by="kind", list_prior=0)
    lists, score = published(result, "kind"), result.items.set_index("item").score
    assert [row[0] for row in lists["b"]] == ["y"]
    assert lists["a"] == [("y", 1, 4.0, 20), ("x", 2, round(score["x"], 2), 20)]


def test_ratings_of_no_weight_do_not_fill_a_cell():
    log = cells(x={"a": [3] * 12, "b": [5] * 12})
    log["w"] = ((log.kind == "a") | (log.user == "b0")).astype(float)
    assert list(published(logs.rank(log, lists_by="kind"), "kind")) == ["a"]


def test_with_no_cell_large_enough_the_table_is_empty(tmp_path):
    log = logs.generate({"a": 12, "b": 12}, items=200, each=2)
    result = logs.rank(log, lists_by="kind", out=tmp_path, csv=True)
    assert list(result.lists) == ["by", "list", "item", "rank", "rank_score", "ratings"]
    assert result.lists.empty
    assert "no class has enough raters" in (tmp_path / "latest/report.html").read_text()


def test_categories_are_trimmed_and_spelled_one_way_and_stay_text(tmp_path):
    genres = [" Drama | <b>x</b>", "drama|Drama|", None, "", "Drama"]
    items = pa.table({"item": range(5), "title": [HOSTILE_TITLE] * 5, "genres": genres})
    log = logs.generate({"a": 12}, items=5, each=4)
    result = logs.rank(log, items=items, lists_by="genres", out=tmp_path)
    assert result.lists.groupby("list").item.agg(set).to_dict() == {
        "Drama": {0, 1, 4},
        "<b>x</b>": {0},
    }
    page = (tmp_path / "latest/report.html").read_text()
    assert "<iframe" not in page
    assert "<b>x</b>" not in page
    assert "Lists by genres" in text_of(page)
    assert inert("<b>x</b>") in text_of(page)


def test_what_cannot_be_listed_is_refused():
    log = logs.generate({"a": 5, "b": 5})
    items = pa.table({"item": range(12), "title": list("abcdefghijkl"), "shelf": [""] * 12})
    with pytest.raises(InputError, match="colour"):
        logs.rank(log, items=items, lists_by="colour")
    with pytest.raises(InputError, match="No rated item has a value"):
        logs.rank(log, items=items, lists_by="shelf")
    with pytest.raises(InputError, match="--min-class-size"):
        logs.rank(log, lists_by="kind")
    with patch.object(categories, "MOST_CATEGORIES", 5), pytest.raises(InputError, match="over 5"):
        logs.rank(log, items=items, lists_by="title")


def test_movielens_by_genre_and_gender(shared_data):
    result = distrep.rank(shared_data / "ml-1m", lists_by=["genres", "gender"], screen="off")
    assert [found.count for found in result.summary.lists.values()] == [18, 2]
    ranks = result.lists.set_index(["list", "item"])["rank"]
    dirty_dancing = 1088
    assert ranks["F", dirty_dancing] < ranks["M", dirty_dancing] / 2
    assert ("Musical", dirty_dancing) in ranks
    assert ("Romance", dirty_dancing) in ranks


def test_the_items_table_needs_no_titles():
    items = pa.table({"item": range(12), "shelf": [1, 2] * 6, "aisle": [3] * 12})
    result = logs.rank(logs.generate({"a": 20}), items=items, lists_by="shelf")
    assert result.lists.groupby("list").size().to_dict() == {"1": 6, "2": 6}
