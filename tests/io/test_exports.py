"""Exports of other programs: read rightly, or refused with advice that can help."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import distrep
from tests.io.logs import (
    RATINGS,
    as_lines,
    as_text,
    assert_ranks_as,
    make_ratings,
    means,
    opened,
    read,
    refusal,
    write,
)

HEADER, *ROWS = as_lines()


def rates(table, attribute, **options):
    result = distrep.audit(table, prediction="p", attribute=attribute, min_class_size=1, **options)
    return {one.name: one.independence for one in result.summary.attributes[attribute].classes}


@pytest.mark.parametrize(
    "extra",
    [{"helpful_votes": [2, 4]}, {"helpful_score": [2, 4]}, {"taste": [2, 4], "age": [8, 9]}],
)
def test_a_column_is_never_the_rating_by_its_values(extra):
    log = pd.DataFrame({"user": ["a", "b"], "item": ["x", "x"], **extra})
    assert "--rating-column" in refusal(log)


def test_votes_on_a_review_are_not_its_rating():
    log = pd.DataFrame({"reviewerID": ["a"], "asin": ["x"], "vote": ["9"], "overall": [2.0]})
    assert means(distrep.rank(log)) == {"x": 2}


@pytest.mark.parametrize(
    ("yes", "no"), [("TRUE", "false"), ("Yes", "no"), ("up", "down"), (True, False)]
)
def test_two_way_ratings_are_one_and_zero(yes, no):
    log = pa.table({"user": [1, 2, 3, 4], "item": list("aaab"), "rating": [yes, no, None, yes]})
    assert means(distrep.rank(log)) == {"a": 0.5, "b": 1}


def test_a_headerless_log_with_the_item_first_is_asked_about(tmp_path):
    path = write(tmp_path / "r.csv", "".join(f"B{n % 2},A{n},4\n" for n in range(11)))
    assert "--header" in refusal(path)
    assert distrep.rank(path, header="item,user,rating").summary.input.items == 2


@pytest.mark.parametrize("rows", [1, 1000])
def test_each_row_of_an_anonymous_user_is_its_own_rater(rows):
    log = pa.table({"user": [0, 0, 0, 5, 5], "item": ["a"] * 5, "rating": [1, 2, 3, 4, 4]})
    users = [row[0] for row in read(log, rows, anonymous_user=0)[0]]
    assert (len(set(users[:3])), users[3:]) == (3, ["5", "5"])
    assert means(distrep.rank(log, anonymous_user="0")) == {"a": 2.5}


@pytest.mark.parametrize("error", ["#NAME?", "#REF!", "#DIV/0!", "#WERT!", "#¿NOMBRE?", "#ИМЯ?"])
def test_a_spreadsheet_s_error_is_no_id(tmp_path, error):
    path = write(tmp_path / "r.csv", f"user,item,rating\nann,{error},5\n{error},a,5\n#1,a,2\n")
    assert error in refusal(path)
    found, tally = read(path)
    assert (found, tally.skipped) == ([("#1", "a", 2)], {"missing_item": 1, "missing_user": 1})


@pytest.mark.parametrize("name", ["r.csv", "r.xlsx"])
def test_a_footer_lacks_an_id_and_a_last_item_may_be_called_mean(tmp_path, name):
    rows = [("ann", "Total", 2), ("bob", "Mean", 4), ("Grand Total", None, 6)]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
    (frame.to_csv if name == "r.csv" else frame.to_excel)(tmp_path / name, index=False)
    found, tally = read(tmp_path / name)
    assert (found, tally.skipped) == (rows[:2], {"missing_item": 1})


@pytest.mark.parametrize("ends", [[""], ["", ",x", ",x,y"]])
def test_rows_may_leave_off_unused_last_cells(tmp_path, ends):
    rows = (row + ends[place % len(ends)] for place, row in enumerate(ROWS))
    path = write(tmp_path / "r.csv", "\n".join([HEADER + ",Approve,Reject", *rows]))
    assert "--short-rows" in refusal(path)
    assert_ranks_as(path, short_rows=True)


def test_rows_that_become_short_later_on_need_an_option(tmp_path):
    rows = (row + ",x" * (place < 40) for place, row in enumerate(ROWS))
    path = write(tmp_path / "r.csv", "\n".join([HEADER + ",note", *rows]))
    assert "--short-rows" in refusal(path)
    assert_ranks_as(path, short_rows=True)


def test_a_first_user_may_begin_with_a_hash(tmp_path):
    assert read(write(tmp_path / "r.csv", "#ann,a,4\nbob,a,3\n"))[0][0] == ("#ann", "a", 4)


@pytest.mark.parametrize("above", ["1,a,3,5\n", "ann,a,3,\n" * 9])
def test_rows_above_a_header_are_no_title(tmp_path, above):
    tally = read(write(tmp_path / "r.csv", above + as_text()))[1]
    assert tally.rows == above.count("\n") + 1 + len(RATINGS)


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_comments_above_a_small_log_with_no_header(tmp_path, separator):
    comments = (
        "# Ratings, exported on 2025-03-04, version 2\n#do not edit\n# 2 rows, 4 columns, 1 note\n"
    )
    text = comments + as_text(RATINGS[:2], separator=separator, header=None)
    assert_ranks_as(write(tmp_path / "r.txt", text), RATINGS[:2])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("7:\n11,3,2005-09-06\n12,5,2005-05-13\n8:\n11,1,2005-01-01\n", "'2005-01-01'"),
        ("{'user': 'p1', 'item': '10', 'rating': 5}\n", "{'xxxx': 'x9'"),
        ('user,item,rating\n1,7,"[{""stars"": 5}]"\n', '[{"stars": 5}]'),
        ('{"data": [{"user": 1, "item": 1, "rating": 5}]}\n', "1 of the 3 columns"),
        ('{"user": {"$oid": "01"}, "item": 1, "rating": 5}\n', "one plain value"),
    ],
)
def test_a_shape_that_no_option_reads_is_shown(tmp_path, text, said):
    message = refusal(write(tmp_path / "r", text))
    assert said in message
    assert " --" not in message


def test_extra_header_rows_are_shown_and_are_not_taken_for_unrated(tmp_path):
    path = write(tmp_path / "r.csv", "\n".join([HEADER, "Who,What,How good?,", "a,b,QID2,", *ROWS]))
    assert "How good?" in (message := refusal(path))
    assert "--unrated" not in message


def test_a_title_column_under_another_name(tmp_path):
    items = write(tmp_path / "i.csv", "item,label,kind\na,First,Drama\n")
    log = pa.table({"user": [1], "item": ["a"], "rating": [5]})
    assert "--title-column" in refusal(log, items=items)
    assert distrep.rank(log, items=items, title_column="label").items.title.tolist() == ["First"]


def test_a_doubtful_code_page_is_asked_about(tmp_path):
    ratings = make_ratings(items=("Příliš žluťoučký kůň", "Dvořák"))
    path = write(tmp_path / "r.csv", as_text(ratings).encode("cp1250"))
    assert all(words in refusal(path) for words in ("Dvořák", "Dvoøák", "cp1250", "--encoding"))
    assert_ranks_as(path, ratings, encoding="cp1250")
    few = as_text(make_ratings(items=("Łódź", "Żywiec"))).encode("cp1250")
    assert "--encoding" in refusal(write(tmp_path / "r.csv", few))
    late = "user,item,rating\n" + "1,plain,3\n" * 40_000 + "2,Москва слезам не верит,4\n"
    assert "--encoding" in refusal(write(tmp_path / "r.csv", late.encode("cp1251")))


@pytest.mark.parametrize("code", [999, 1111, -1])
def test_bins_do_not_cut_a_code_for_unknown(code):
    table = pa.table({"age": [20, 30, 50, 60, code, code], "p": [0, 0, 1, 1, 1, 0]})
    options = {"prediction": "p", "attribute": "age", "bins": "age=40"}
    assert f"--unknown age={code}" in refusal(table, distrep.audit, **options)
    found = rates(table, "age", bins="age=40", unknown=f"age={code}")
    assert found == {"<40": 0, "40+": 1, "(unknown)": 0.5}
    assert len(rates(table, "age", bins="age=0,40,900")) == 3


@pytest.mark.parametrize(
    ("codes", "bins"), [([98, 99], "40"), ([-8, -9], "40"), ([-1], "18,40"), ([999], "40,75")]
)
def test_codes_are_noticed_in_a_run_and_in_a_bin_of_their_own(codes, bins):
    ages = [*range(20, 70), *codes * 3]
    table = pa.table({"age": ages, "p": [age % 2 for age in ages]})
    message = refusal(table, distrep.audit, prediction="p", attribute="age", bins=f"age={bins}")
    assert f"--unknown age={codes[-1]}" in message


def test_two_attributes_that_differ_only_in_case_are_asked_about():
    table = pa.table({"race": ["a", "b"], "RACE": ["c", "c"], "p": [0, 1]})
    assert "'RACE', 'race'" in refusal(
        table, distrep.audit, prediction="p", attribute=["race", "RACE"]
    )


def test_an_outcome_may_end_in_a_full_stop():
    table = pa.table({"g": list("aabb"), "p": [">9", "<9.", ">9.", ">9"]})
    assert rates(table, "g", positive=">9") == {"a": 0.5, "b": 1}


def test_some_outcomes_against_the_rest():
    table = pa.table({"g": list("aabb"), "p": [1, 3, 2, 5]})
    message = refusal(table, distrep.audit, prediction="p", attribute="g", positive=1)
    assert "--rest-negative" in message
    assert "--threshold" not in message
    assert rates(table, "g", positive=1, rest_negative=True) == {"a": 0.5, "b": 0}
    assert rates(table, "g", positive=[1, 2, 5], rest_negative=True) == {"a": 0.5, "b": 1}


def test_a_completed_table_keeps_every_value(tmp_path):
    texts = {
        "icd": "250.10",
        "code": "12E3",
        "phone": "+4477009",
        "long": "-" + "9" * 20,
        "na": "NA",
        "answers": "3,4",
    }
    table = pd.DataFrame(
        {"g": list("aab") * 4, "p": [0, 1] * 6, "x": [0.1 + 0.2, 1e-5] * 6, **texts}
    )
    options = {"prediction": "p", "attribute": "g", "min_class_size": 1}
    path = write(tmp_path / "t.csv", table.to_csv(index=False))
    completed = distrep.complete(path, **options).table("completed").to_pydict()
    assert {name: set(cells) for name, cells in completed.items()} == {
        name: set(table[name]) for name in table
    }
    ids = 2**60 + np.arange(12)
    for other, kept in ((np.nan, {*ids.tolist(), None}), (0.5, {*map(str, ids), "0.5"})):
        parts = [table[["g", "p"]].assign(id=cells) for cells in (ids, other)]
        assert set(distrep.complete(parts, **options).table("completed")["id"].to_pylist()) == kept


def test_saved_examples_hold_no_shifted_id_and_no_class(tmp_path):
    write(
        tmp_path / "log/faith=Many/r.csv",
        as_text() + ",bob@example.org,4,5\n17,4,cy@example.org,5\n",
    )
    write(tmp_path / "log/faith=Lone/r.csv", f"{HEADER}\n9,Dune,4,5\n9,Dune,4.x,5\n")
    result = distrep.rank(tmp_path / "log", attribute="faith", max_invalid=0.1)
    examples = result.table("invalid").to_pylist()
    assert len(examples) == 3
    assert not [word for word in ("bob", "cy@", "Lone") if word in json.dumps(examples)]


@pytest.mark.parametrize("write_as", [pq.write_table, lambda t, path: t.to_pandas().to_csv(path)])
def test_a_batch_is_bounded_by_bytes(tmp_path, write_as):
    for name, width in (("a", 5), ("b", 2000)):
        items = [str(n % 50).ljust(width, "x") for n in range(12_000)]
        table = pa.table({"user": range(12_000), "item": items, "rating": [3] * 12_000})
        write_as(table, tmp_path / name)
    [split] = opened(tmp_path).ratings.splits(40_000)
    sizes = [(len(batch.item), batch.item.nbytes) for batch in split.read(40_000)]
    assert sum(rows for rows, _ in sizes) == 24_000
    assert max(size for _, size in sizes) < 4.5e6


def test_what_a_word_processor_leaves_in_a_table_changes_nothing(tmp_path):
    text = "```csv\nuser,item,rating\n1,Dune II,2\n2,Dune\xa0II,4\n```\n"
    assert means(distrep.rank(write(tmp_path / "r.csv", text))) == {"Dune II": 3}
    path = write(tmp_path / "t.csv", "g,p\nAsian,1\nAsian.,0\nU.S.,0\n")
    assert rates(path, "g") == {"Asian": 0.5, "U.S.": 0}


def test_a_long_review_in_the_first_row_is_not_searched_for_dates(tmp_path):
    path = write(tmp_path / "r.csv", f"user,item,rating,review\n1,a,3,{'x' * 500_000}\n2,a,4,y\n")
    assert read(path)[0] == [("1", "a", 3), ("2", "a", 4)]
