"""The public data sets as they stand, against pandas told exactly how to read them."""

import pandas as pd
import pytest

import distrep
from tests.io.logs import means, refusal


def sizes(result, attribute):
    return {entry.name: entry.users for entry in result.summary.attributes[attribute].classes}


def test_book_crossing(shared_data):
    ratings, users = (shared_data / f"book-crossing/BX-{n}.csv" for n in ("Book-Ratings", "Users"))
    assert "--unrated 0" in refusal(ratings)
    result = distrep.rank(ratings, users=users, unrated=0, attribute="age", bins="age=18,25,35")
    rows = pd.read_csv(ratings, sep=";", encoding="latin-1", dtype={"ISBN": str})
    rows = rows[rows["Book-Rating"] > 0].assign(ISBN=rows.ISBN.str.strip())
    pairs = rows.groupby(["ISBN", "User-ID"])["Book-Rating"].mean()
    assert means(result) == pytest.approx(pairs.groupby("ISBN").mean().to_dict())
    people = pd.read_csv(users, sep=";", encoding="latin-1")
    ages = people.Age[people["User-ID"].isin(rows["User-ID"])]
    assert sizes(result, "age")["18-24"] == ages.between(18, 24).sum()


def test_restaurants(shared_data):
    ratings, users = (shared_data / f"restaurant/{n}.csv" for n in ("rating_final", "userprofile"))
    assert "--scale 0:2" in refusal(ratings)
    result = distrep.rank(ratings, users=users, scale="0:2", attribute="budget", min_class_size=1)
    expected = pd.read_csv(ratings).groupby("placeID").rating.mean()
    assert means(result) == pytest.approx(expected.to_dict())
    budgets = pd.read_csv(users).budget.replace("?", "(unknown)")
    assert sizes(result, "budget") == budgets.value_counts().to_dict()


def test_popquorn(shared_data):
    path = shared_data / "popquorn/offensiveness.csv"
    assert "--rating-column" in refusal(path)
    result = distrep.rank(path, attribute=["gender", "race"], rating_column="offensiveness")
    raters = pd.read_csv(path).drop_duplicates("user_id")
    assert (result.summary.input.rows, result.summary.input.users) == (13_036, 262)
    assert sizes(result, "gender")["Woman"] == (raters.gender == "Woman").sum()
    assert sizes(result, "race")["(other)"] == 6 + 5 + 1


@pytest.mark.parametrize(
    ("name", "rows", "item", "title"),
    [
        ("ml-1m", 1_000_209, 73, "Misérables, Les (1995)"),
        ("ml-latest-small", 100_836, 11, "American President, The (1995)"),
    ],
)
def test_movielens(shared_data, name, rows, item, title):
    result = distrep.rank(shared_data / name)
    assert result.summary.input.used == rows
    assert result.items.set_index("item").title[item] == title
