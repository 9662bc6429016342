"""Tables with a column for each item, against pandas' melt."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distrep
from tests.io.logs import means, read, refusal, write

DISHES = ["Pie", "Flan", "Tart", "Time"]


def grid(seed, rows=30, columns=DISHES):
    draw = np.random.default_rng(seed)
    cells = draw.integers(1, 6, (rows, len(columns))).astype(float)
    cells[draw.random(cells.shape) < 0.3] = np.nan
    return pd.DataFrame(cells, columns=columns)


def save(table, path, form):
    if form == "frame":
        return table
    writers = {
        "csv": lambda: table.to_csv(path, index=False),
        "parquet": lambda: table.to_parquet(path, index=False, row_group_size=4),
        "jsonl": lambda: table.to_json(path, orient="records", lines=True),
        "xlsx": lambda: table.to_excel(path, index=False, engine="openpyxl"),
    }
    writers[form]()
    return path


@pytest.mark.quick
@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    down=st.sampled_from(["user", "item"]),
    heads=st.sampled_from([DISHES, ["101", "7", "33"], ["a,b", "Crème"]]),
    forms=st.lists(
        st.sampled_from(["csv", "parquet", "jsonl", "xlsx", "frame"]), min_size=1, max_size=3
    ),
    batch=st.sampled_from([5, 1000]),
    timed=st.booleans(),
)
def test_a_wide_table_is_its_melt(tmp_path_factory, seed, down, heads, forms, batch, timed):
    folder, draw = tmp_path_factory.mktemp("wide"), np.random.default_rng(seed)
    table = grid(seed, columns=heads).assign(**{down: [f"k{n}" for n in range(30)]})
    if timed:
        table["submitted"] = [f"2025-03-{1 + n % 28:02} 10:00:00" for n in range(30)]
    table = table.sample(frac=1, random_state=seed)
    pieces = (table[draw.permutation(table.columns)][n :: len(forms)] for n in range(len(forms)))
    source = [save(one, folder / f"{n}.{forms[n]}", forms[n]) for n, one in enumerate(pieces)]
    across = "item" if down == "user" else "user"
    melted = table.melt(table.columns.difference(heads), heads, across, "rating")
    options = {"wide": f"{down}s", "withdrawals": "off"}
    found, tally = read(source, batch, **options)
    expected = melted.dropna()[["user", "item", "rating"]].itertuples(index=False, name=None)
    assert sorted(found) == sorted(expected)
    assert (tally.rows, tally.skipped) == (len(melted), {"unrated": melted.rating.isna().sum()})


@pytest.mark.parametrize("command", [distrep.rank, distrep.evaluate, distrep.suspects])
def test_a_form_gives_what_its_melt_gives(tmp_path, command):
    form = grid(1, 60).assign(
        user=np.arange(60) % 50, gender=list("FM") * 30, w=1 + np.arange(60) % 3
    )
    form.insert(0, "Timestamp", pd.date_range("2025-01-01", periods=60, freq="7h"))
    long = form.melt(["Timestamp", "user", "gender", "w"], var_name="item", value_name="rating")
    options = {"attribute": "gender", "weight_column": "w", "withdrawals": "on"}
    wide = command(save(form, tmp_path / "form.csv", "csv"), wide=True, **options)
    expected = command(long, **options)
    assert wide.summary.input.skipped == expected.summary.input.skipped
    assert wide.summary.input.used == expected.summary.input.used
    if command is distrep.rank:
        pd.testing.assert_frame_equal(wide.items, expected.items)


def test_with_no_user_column_each_row_of_each_file_is_a_rater(tmp_path):
    table = grid(2).dropna(how="all")
    files = [
        save(one, tmp_path / f"{n}.csv", "csv") for n, one in enumerate((table[:9], table[9:]))
    ]
    result = distrep.rank(files, wide=True)
    assert means(result) == pytest.approx(table.mean().to_dict())
    assert result.summary.input.users == len(table)
    assert len({row[0] for row in read(table, 5, wide=True)[0]}) == len(table)


@pytest.mark.parametrize("name", ["Taster", "", "id", "RespondentID"])
@pytest.mark.parametrize("heads", [DISHES, [101, 102, 103]])
def test_the_column_of_users_is_found_or_asked_for(tmp_path, name, heads):
    table = grid(3, columns=heads).dropna(how="all").rename(index="u{}".format)
    path = write(tmp_path / "t.csv", table.to_csv(index_label=name))
    options = {}
    if name == "Taster" and heads != DISHES:  # The first line could be a row of ratings.
        assert "--user-column" in refusal(path, wide=True)
        options = {"user_column": name}
    result = distrep.rank(path, wide=True, **options)
    assert means(result) == pytest.approx(table.mean().to_dict())
    assert set(result.users.user) == set(table.index)


def test_a_column_that_is_no_item_is_named():
    table = grid(4)
    numbered = table.reset_index(names="No")
    assert "'No'" in refusal(numbered, wide=True)
    assert set(means(distrep.rank(numbered, wide=True, user_column="No"))) == set(DISHES)
    commented = table.assign(Comment="too sweet")
    assert "--exclude-items" in refusal(commented, wide=True)
    assert set(means(distrep.rank(commented, wide=True, exclude_items=["Comment"]))) == set(DISHES)


def test_an_index_beside_the_users_is_no_item_and_a_long_table_is_not_wide(tmp_path):
    table = grid(6).assign(user=[f"u{n}" for n in range(30)])
    assert set(means(distrep.rank(write(tmp_path / "t.csv", table.to_csv()), wide=True))) == set(
        DISHES
    )
    long = pd.DataFrame({"user": [1, 2], "item": [1, 2], "rating": [3, 4]})
    assert "Leave out --wide" in refusal(long, wide=True)


def test_labels_with_a_column_for_each_rater():
    draw = np.random.default_rng(5)
    table = pd.DataFrame(draw.choice(["cat", "dog"], (40, 3)), columns=["ann", "bob", "cy"])
    table.insert(0, "item", range(40))
    long = table.melt("item", var_name="user", value_name="label")
    found, expected = distrep.label(table, wide="items"), distrep.label(long)
    pd.testing.assert_frame_equal(
        *(r.items.sort_values("item", ignore_index=True) for r in (found, expected))
    )


SURVEY = "RespondentID,Do you cook?,Score each dish,,,Region\n1,Yes,3,,4,South\n2,No,5,1,2,North\n"
WITHOUT_THE_OPTION = {
    "small": ("Taster,Pie,Flan,Tart\nu0,3,NA,5\nu1,3,3,4\n", "Give --wide."),
    "two items": ("user,Pie,Flan\nu0,3,5\nu1,3,4\n", "Give --wide."),
    "survey": (SURVEY, "Give --wide."),
    "form": ("Timestamp,Pie,Flan\n2025-01-01,3,5\n2025-01-02,3,4\n", "Give --wide."),
    "transposed": ("movie,ann,bob\nDune,3,5\nHeat,3,4\n", "Give --wide items."),
    "no header": ("3,99,-4.5,2,1\n3,1.5,99,2,7\n", "--header, and give --wide"),
    "four columns": (
        "".join(f"{n},{1 + n % 5},{1 + n % 3},{1 + n % 4}\n" for n in range(20)),
        "--header, and give --wide",
    ),
}


@pytest.mark.parametrize("form", WITHOUT_THE_OPTION)
def test_a_wide_table_is_told_of_the_option(tmp_path, form):
    text, advice = WITHOUT_THE_OPTION[form]
    message = refusal(write(tmp_path / "t.csv", text))
    assert advice in message
    assert "-column" not in message


def test_a_column_of_ages_is_not_ranked_first():
    table = grid(0).assign(Age=np.arange(30) % 7 + 40)
    assert "'Age'" in refusal(table, wide=True)
    for remedy in ({"attribute": "Age"}, {"exclude_items": ["Age"]}):
        assert set(distrep.rank(table, wide=True, **remedy).items["item"]) == set(DISHES)
    assert distrep.rank(table, wide=True, scale=(0, 100)).items["item"][0] == "Age"


def test_a_few_numbered_raters_are_not_taken_for_an_item(tmp_path):
    rows = (f"{number},{1 + number % 5},4" for number in range(1, 9))
    path = write(tmp_path / "t.csv", "\n".join(["Taster,pie,cake", *rows]))
    assert "--user-column" in refusal(path, wide=True)
    assert set(distrep.rank(path, wide=True, user_column="Taster").items.item) == {"pie", "cake"}
