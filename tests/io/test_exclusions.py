"""Every user on an exclusion list is left out, or the run stops."""

import gzip
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import distrep
from distrep.io.side_tables import count_excluded, read_excluded
from tests.io.logs import read, refusal, write

NUMBERS = list(range(1, 13))
NAMES = ["ann", "Reviewer", "user", "id", "NA", "#7", "Bo Li", "a|b", "Zoë", "7.0", "x,y", "o'n"]


def log_of(users):
    return pa.table({"user": users, "item": ["a"] * len(users), "rating": [3] * len(users)})


def left(users, listed):
    return [row[0] for row in read(log_of(users), exclude_users=listed)[0]]


@pytest.mark.parametrize(
    "text",
    [
        "1\n2\nuser_id\n3\n",
        "# erased in March, by user request\n1 # ticket 12\n2\t# 11\n3,\n",
        "user,reason\n1,law\nuser,reason\n2,law\n3,spam\n",
        "user_id\n1.0\n2.000000000\n'3'\n",
        "1\r2\r3\r",
        "Erased users\n\nuser,reason\n1,law\n2,law\n3,spam\n",
        "1\nuser,reason\n2,law\n3,spam\n",
        "1\nuser,reason\n2\n3\n",
        "1\u200b\n2\0\n3\n",
        "001\n002\n003\n",
        '[\n  "1",\n  "2",\n  "3"\n]\n',
    ],
)
def test_the_listed_users_are_out_and_no_other(tmp_path, text):
    result = distrep.rank(log_of(NUMBERS), exclude_users=write(tmp_path / "list", text))
    assert sorted(result.users.user) == NUMBERS[3:]


@pytest.mark.parametrize(
    "text",
    [
        "1 2025-01-01\n",
        "1|law\n",
        "1 2 3\n",
        "[1, 2]",
        "1,law\nuser,reason\n2,law\n",
        "user,reason\n1,law\nreason,user\nlaw,2\n",
        "reason,user\nlaw,1\n2\n",
        "1.23457E+12\n",
        "1.2345678901234568e+17\n",
        "#NAME?\n",
        "1.2E+01\n",
        "+1\n",
        "１\n",
        "1-2\n",
        "user,reason\n,1\n",
        "user,number\nann,1\n",
        "id,account\n99,1\n",
        '{"user": 1}\n{"user_id": 2}\n',
    ],
)
def test_a_list_in_doubt_stops_the_run(tmp_path, text):
    assert "list" in refusal(log_of(NUMBERS), exclude_users=write(tmp_path / "list", text))


def test_a_list_that_lost_its_leading_zeros_stops_the_run(tmp_path):
    padded = ["007", "012", "100"]
    assert "zeros" in refusal(log_of(padded), exclude_users=write(tmp_path / "list", "7\n100\n"))
    assert left(padded, ["007", "100"]) == ["012"]
    assert left(["007", "7"], ["7"]) == ["007"]


def test_a_user_may_be_named_like_a_column(tmp_path):
    assert left(NAMES, write(tmp_path / "list", "\n".join(NAMES[:9]))) == NAMES[9:]


@pytest.mark.parametrize("listed", ["1.001", "1 001", "1'001"])
def test_an_id_with_its_thousands_set_apart_stops_the_run(tmp_path, listed):
    assert "not plain" in refusal(log_of([1001]), exclude_users=write(tmp_path / "list", listed))


@pytest.mark.parametrize("user", ["6f9619ff-8b86-d011-b42d-00c04fc964ff", "ann@example.org"])
def test_uuids_and_addresses_match_in_either_case(user):
    assert left([user, "b"], [user.upper()]) == left([user.upper(), "b"], [user]) == ["b"]


def test_a_cell_under_a_header_is_one_id(tmp_path):
    path = write(tmp_path / "list", "user,reason\nBo Li,law\n")
    assert left(["Bo", "Bo Li"], path) == ["Bo"]
    assert read_excluded(str(path), pa.string(), {}).to_pylist() == ["Bo Li"]
    assert count_excluded(str(path), {}) == 1


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-16"])
def test_a_list_may_share_the_code_page_of_the_log_or_not(tmp_path, encoding):
    log = write(tmp_path / "r.csv", "user,item,rating\nŁoś,a,1\nann,a,2\n".encode("cp1250"))
    listed = write(tmp_path / "list", "Łoś\n".encode(encoding))
    assert read(log, exclude_users=listed, encoding="cp1250")[0] == [("ann", "a", 2)]


@pytest.mark.parametrize("zeros", ["0", "000", "000000000"])
def test_decimal_ids_in_text_are_the_numbers_that_they_spell(tmp_path, zeros):
    log = write(tmp_path / "r.csv", f"user,item,rating\n7.{zeros},a,1\n-1.{zeros},a,2\n")
    assert read(log, exclude_users=[7])[0] == [("-1", "a", 2)]


def test_every_sheet_of_a_workbook_counts(tmp_path):
    with pd.ExcelWriter(tmp_path / "list.xlsx") as book:
        pd.DataFrame({"user": [1, 2]}).to_excel(book, sheet_name="May", index=False)
        pd.DataFrame([3]).to_excel(book, sheet_name="June", index=False, header=False)
    assert left(NUMBERS[:4], tmp_path / "list.xlsx") == ["4"]


def test_the_summary_says_how_many_ids_matched(tmp_path):
    listed = write(tmp_path / "list", "# March\nuser\n1\n2 # again\n99\n")
    sources = distrep.rank(log_of(NUMBERS * 2), exclude_users=listed).summary.input.sources
    assert [(one.listed, one.matched) for one in sources] == [(None, None), (3, 2)]


@pytest.mark.parametrize("scale", [0, 3, 9])
def test_decimal_ids_are_the_numbers_that_they_spell(tmp_path, scale):
    ids = pa.array(map(Decimal, (0, 10, 200)), pa.decimal128(38, scale))
    for listed in ([0, 10], ids[:2].to_pylist(), pa.table({"id": ids[:2]})):
        assert left(ids, listed) == left([0, 10, 200], listed) == ["200"]
    users = write(tmp_path / "users.csv", "user,group\n0,F\n10,F\n200,M\n")
    result = distrep.rank(log_of(ids), users=users, attribute="group", min_class_size=1)
    assert [one.users for one in result.summary.attributes["group"].classes] == [2, 1]


@pytest.mark.parametrize("kind", [pa.int16(), pa.decimal128(38, 9)])
def test_ids_that_a_published_table_cannot_hold_are_dropped(kind):
    assert read_excluded(["x", "7", "9" * 35], kind, {}).to_pylist() == [7]


FORMS = ["{}", " {} ", '"{}"', "{},", "{} # ticket 12", "{};law", "{} 2025-01-01", "law\t{}"]
FORMS += ["“{}”", "{}\u200b", "May;{};law"]
NOISE = ["", "user_id", "# March", "user,reason", "Erased users", "reason;user"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(users=st.sampled_from([NUMBERS, NAMES]), data=st.data())
def test_no_listed_user_is_ever_read(tmp_path_factory, users, data):
    listed = data.draw(st.lists(st.sampled_from(users), min_size=1, max_size=5))
    lines = [
        data.draw(st.sampled_from(FORMS[: data.draw(st.sampled_from([1, 5, 11]))])) for _ in listed
    ]
    lines = [form.format(user) for form, user in zip(lines, listed, strict=True)]
    noise = data.draw(st.lists(st.sampled_from(NOISE), max_size=2))
    # Under this header, such a line lists the user `law`.
    assume("reason;user" not in noise or not any(line.endswith(";law") for line in lines))
    text = data.draw(st.sampled_from(["\n", "\r\n"])).join(
        data.draw(st.permutations(lines + noise))
    )
    encoding = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    content = text.encode(encoding, "ignore")
    content = gzip.compress(content) if data.draw(st.booleans()) else content
    try:
        found = left(users, write(tmp_path_factory.mktemp("list") / "list", content))
    except distrep.InputError:
        assert noise or lines != list(map(str, listed)) or users == NAMES
    else:
        assert not set(found) & set(map(str, listed))
