"""Which rows count, and on what scale."""

import gzip
import json

import pyarrow as pa
import pytest

import distrep
from tests.io.logs import (
    RATINGS,
    as_table,
    as_text,
    assert_ranks_as,
    latest_means,
    means,
    refusal,
    write,
)


def log_of(values):
    return pa.table({"user": range(len(values)), "item": ["a"] * len(values), "rating": values})


@pytest.mark.parametrize(("cell", "unrated"), [("0", 0), ("-1.0", "-1"), ("Not seen", "not seen")])
def test_empty_and_unrated_ratings_are_skipped_and_counted(tmp_path, cell, unrated):
    text = as_text() + f"1,x,,5\n1,x,NULL,5\n1,x,NA,5\n1,x,{cell},5\n"
    result = distrep.rank(write(tmp_path / "r.csv", text), unrated=unrated)
    assert means(result) == pytest.approx(latest_means(RATINGS))
    assert result.summary.input.skipped["unrated"] == 4


INVALID = {
    "missing_user": ",Dune,3,5",
    "missing_item": "secret,,3,5",
    "not_a_number": "secret,Dune,good,5",
    "outside_scale": "secret,Dune,55,5",
    "ragged_row": "secret,Dune,3,5,6",
}


def test_invalid_rows_are_counted_and_saved_without_their_users(tmp_path):
    path = write(tmp_path / "r.csv", as_text() + "\n".join(INVALID.values()))
    result = distrep.rank(path, scale="1:5", max_invalid=0.1, out=tmp_path / "out")
    read = result.summary.input
    assert means(result) == pytest.approx(latest_means(RATINGS))
    assert read.skipped.items() >= dict.fromkeys(INVALID, 1).items()
    assert read.rows == read.used + sum(read.skipped.values()) == 65
    examples = result.table("invalid").to_pylist()
    assert sorted(row["reason"] for row in examples) == sorted(INVALID)
    assert {row["file"] for row in examples} == {str(path)}
    assert "good" in str(examples)
    assert "secret" not in str(examples) + json.dumps(result.stored_summary())


@pytest.mark.parametrize("reason", INVALID)
def test_too_many_invalid_rows_stop_the_run(tmp_path, reason):
    message = refusal(write(tmp_path / "bad.csv", as_text() + INVALID[reason]), scale="1:5")
    assert all(words in message for words in ("1 of the 61 rows", "bad.csv", "--max-invalid"))
    assert "secret" not in message


def test_the_allowed_share_is_inclusive():
    values = ["3"] * 999 + ["bad"]
    assert distrep.rank(log_of(values)).summary.input.used == 999
    assert "--max-invalid" in refusal(log_of(values[1:]))


def test_a_zero_needs_an_option():
    log = log_of([0, 1, 2, 2])
    assert all(option in refusal(log) for option in ("--unrated 0", "--scale 0:2"))
    assert means(distrep.rank(log, unrated=0)) == pytest.approx({"a": 5 / 3})
    assert means(distrep.rank(log, scale="0:2")) == {"a": 1.25}


STARS = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("values", "stray"),
    [
        ([*STARS, 55], 55),
        ([4, 5, 99], 99),
        (STARS * 20 + [99] * 500, 99),
        (STARS * 20 + [55, 99], 99),
        (STARS * 20 + [10], 10),
        (STARS * 20 + [9] * 30, 9),
        (STARS * 100 + [7], 7),
        ([*STARS, -1], -1),
        ([*STARS, -999], -999),
        ([step / 100 for step in range(-995, 1000, 7)] + [99] * 400, 99),
        ([*range(1, 101), 999], 999),
        ([*STARS, 1e300], 1e300),
    ],
)
def test_a_stray_value_never_rescales_the_run(values, stray):
    message = refusal(log_of([float(value) for value in values]))
    assert f"--unrated {stray:g}" in message


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 5],
        [1, 10],
        [1, 2, 3, 10],
        [1, 2, 3] * 50 + [5],
        [20, 40, 60, 80, 100] * 20,
        [-1, 1] * 40,
        [-1, 0, 1] * 40,
        [-2, -1, 0, 1, 2] * 20,
        [1] + [8, 9, 10] * 40,
        [1, 5] * 40,
        [4, 4],
    ],
)
def test_an_ordinary_scale_is_read_from_the_data(values):
    assert distrep.rank(log_of(values)).summary.input.scale == (min(values), max(values))


def test_a_scale_below_zero():
    [item] = distrep.rank(log_of([0, 10]), scale="-10:10").table("items").to_pylist()
    assert (item["score"], item["ratings"]) == (pytest.approx(5), 2)


def test_a_float32_rating_may_lie_on_the_scale_s_end():
    log = log_of(pa.array([0.1, 0.3, 0.2], pa.float32()))
    assert distrep.rank(log, scale="0.1:0.3", unrated=0.2).summary.input.used == 2


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_rating_counts_in_either_file_order(tmp_path, order):
    early = write(tmp_path / "b.csv", "1,a,1,2025-03-01\n")
    late = write(tmp_path / "a.csv", "1,a,5,2025-03-02\n")
    [item] = distrep.rank([early, late][::order]).table("items").to_pylist()
    assert (item["score"], item["ratings"]) == (5, 1)


def test_a_file_named_twice_is_read_once(tmp_path):
    path = write(tmp_path / "r.csv", as_text())
    assert_ranks_as([path, tmp_path, tmp_path / "*.csv"])


@pytest.mark.parametrize("text", ["", "\n \n", "user,item,rating\n", "user,item,rating\n1,a,\n"])
def test_nothing_is_published_without_a_usable_row(tmp_path, text):
    assert "no usable row" in refusal(write(tmp_path / "r.csv", text), out=tmp_path / "out")
    assert not list(tmp_path.glob("out/latest*"))


def test_left_out_rows_have_no_say_in_the_scale_or_the_invalid_share(tmp_path):
    text = as_text() + "666,Dune,99,5\n666,Dune,bad,5\n101,Dune,0,1900000000\n101,,1,1900000000\n"
    excluded = write(tmp_path / "gone.txt", "666\n")
    result = distrep.rank(
        write(tmp_path / "r.csv", text), exclude_users=excluded, as_of="2026-01-01"
    )
    assert result.items.equals(distrep.rank(as_table()).items)
    assert result.summary.input.skipped.items() >= {"excluded_user": 2, "after_as_of": 2}.items()


@pytest.mark.parametrize(
    "listed",
    [
        "101\n102\nnobody at all\n",
        "\ufeff 101 \r\n\r\n102",
        "user_id\n101\n102\n",
        '"101",\n"102",\n',
        "reason;User ID\nerasure;101\nspam;102\n",
        "101\n102\n".encode("utf-16"),
        pytest.param(gzip.compress(b"101\n102\n"), id="gzip"),  # Its bytes hold the time.
        [101, "102"],
        pa.table({"id": [101, 102]}),
    ],
)
@pytest.mark.parametrize("typed", [False, True])
def test_excluded_users_however_they_are_listed(tmp_path, listed, typed):
    log = as_table() if typed else write(tmp_path / "r.csv", as_text())
    given = write(tmp_path / "gone", listed) if isinstance(listed, str | bytes) else listed
    result = distrep.rank(log, exclude_users=given)
    assert means(result) == pytest.approx(latest_means([r for r in RATINGS if r.user > 102]))
    assert "102" not in str(result.stored_summary()["run"]["settings"]).replace(str(tmp_path), "")


def test_an_empty_exclusion_list_is_fine_and_a_doubtful_one_is_not(tmp_path):
    assert_ranks_as(as_table(), exclude_users=write(tmp_path / "none", ""))
    assert "one id a line" in refusal(
        as_table(), exclude_users=write(tmp_path / "row", "101,102\n")
    )
