"""Every user on an exclusion list is left out, or the run stops."""

import gzip
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import distrep
from tests.io.logs import refusal, write

NUMBERS = list(range(1, 13))
NAMES = ["ann", "Reviewer", "user", "id", "NA", "#7", "Bo Li", "a|b", "Zoë", "7.0", "x,y", "o'n"]


def log_of(users):
    return pa.table({"user": users, "item": ["a"] * len(users), "rating": [3] * len(users)})


def left(users, listed, **options):
    """The users that are published, in the order given."""
    users = users if isinstance(users, pa.Array) else pa.array(users)
    result = distrep.rank(log_of(users), exclude_users=listed, screen="off", scale="1:5", **options)
    published = result.table("users")["user"].to_pylist()
    return [user for user in users.to_pylist() if user in published]


@pytest.mark.parametrize(
    "text",
    [
        "1\n2\nuser_id\n3\n",
        "# erased in March, by user request\n1 # ticket 12\n2\t# 11\n3,\n",
        "user,reason\n1,law\nuser,reason\n2,law\n3,spam\n",
        'User ID\n1.0\n2.000000000\n="3"\n',
        "1\r2\r3\r",
        "Erased users\n\nuser,reason\n1,law\n2,law\n3,spam\n",
        "1\nuser,reason\n2,law\n3,spam\n",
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
        "'3'\n",
        "user\n1e+01\n",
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
    assert left(NAMES, write(tmp_path / "list", "User\nBo Li\nGone Already")) == [
        name for name in NAMES if name != "Bo Li"
    ]


@pytest.mark.parametrize("listed", ["1.001", "1 001", "1'001"])
def test_an_id_with_its_thousands_set_apart_stops_the_run(tmp_path, listed):
    assert "matches nothing" in refusal(
        log_of([1001]), exclude_users=write(tmp_path / "list", listed)
    )


@pytest.mark.parametrize("user", ["6f9619ff-8b86-d011-b42d-00c04fc964ff", "ann@example.org"])
def test_uuids_and_addresses_match_in_either_case(user):
    assert left([user, "b"], [user.upper()]) == left([user.upper(), "b"], [user]) == ["b"]


def test_a_cell_under_a_header_is_one_id(tmp_path):
    path = write(tmp_path / "list", "user,reason\nBo Li,law\n")
    assert left(["Bo", "Bo Li"], path) == ["Bo"]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-16"])
def test_a_list_may_share_the_code_page_of_the_log_or_not(tmp_path, encoding):
    log = write(tmp_path / "r.csv", "user,item,rating\nŁoś,a,1\nann,a,2\n".encode("cp1250"))
    listed = write(tmp_path / "list", "Łoś\n".encode(encoding))
    assert list(distrep.rank(log, exclude_users=listed, encoding="cp1250").users.user) == ["ann"]


@pytest.mark.parametrize("zeros", ["0", "000", "000000000"])
def test_decimal_ids_in_text_are_the_numbers_that_they_spell(tmp_path, zeros):
    log = write(tmp_path / "r.csv", f"user,item,rating\n7.{zeros},a,1\n-1.{zeros},a,2\n")
    assert distrep.rank(log, exclude_users=[7]).items["mean"].tolist() == [2]


def test_every_sheet_of_a_workbook_counts(tmp_path):
    with pd.ExcelWriter(tmp_path / "list.xlsx") as book:
        pd.DataFrame({"user": [1, 2]}).to_excel(book, sheet_name="May", index=False)
        pd.DataFrame([3]).to_excel(book, sheet_name="June", index=False, header=False)
    assert left(NUMBERS[:4], tmp_path / "list.xlsx") == [4]


def test_the_summary_says_how_many_ids_matched(tmp_path):
    listed = write(tmp_path / "list", "# March\nuser\n1\n2 # again\n99\n")
    sources = distrep.rank(log_of(NUMBERS * 2), exclude_users=listed).summary.input.sources
    assert [(one.listed, one.matched) for one in sources] == [(None, None), (3, 2)]


@pytest.mark.parametrize("scale", [0, 3, 9])
def test_decimal_ids_are_the_numbers_that_they_spell(tmp_path, scale):
    ids = pa.array(map(Decimal, (0, 10, 200)), pa.decimal128(38, scale))
    for listed in ([0, 10], ids[:2].to_pylist(), pa.table({"id": ids[:2]})):
        assert left(ids, listed) == left([0, 10, 200], listed) == [200]
    users = write(tmp_path / "users.csv", "user,group\n0,F\n10,F\n200,M\n")
    result = distrep.rank(log_of(ids), users=users, attribute="group", min_class_size=1)
    assert [one.users for one in result.summary.attributes["group"].classes] == [2, 1]


@pytest.mark.parametrize("kind", [pa.int16(), pa.uint64(), pa.decimal128(38, 9)])
def test_ids_that_the_log_cannot_hold_match_nothing(kind):
    assert left(pa.array([7, 0]).cast(kind), ["x", "7", "9" * 35]) == [0]


UUID = uuid.UUID("6f9619ff-8b86-d011-b42d-00c04fc964ff")


@pytest.mark.parametrize(
    ("user", "listed"),
    [
        ("Ann.Lee5@Example.com", "ann.lee5@example.COM"),
        ("Σοφός@example.gr", "Σοφός@EXAMPLE.gr"),
        ("u5        ", "u5"),
        ("u5", "\tu5 "),
        ("Zoe\u0308", "Zo\u00eb"),
        ("7.0", "7"),
        (UUID.bytes, str(UUID)),
        (UUID.bytes, "\\x" + UUID.hex),
        (str(UUID).upper(), UUID.bytes),
        (UUID.hex, f"{{{UUID}}}"),
        (b"sixteen letters!", str(uuid.UUID(bytes=b"sixteen letters!"))),
        (b"u5\0\0\0", "u5"),
        ("Zoë".encode(), "Zoë"),
        ("Zoë".encode("latin-1"), "Zoë"),
    ],
)
def test_other_spellings_of_one_id_match_in_a_run_and_in_an_erasure(tmp_path, user, listed):
    other = b"other" if isinstance(user, bytes) else "other"
    assert left([user, other], [listed]) == [other]
    run = distrep.rank(log_of([user, other]), out=tmp_path, screen="off", scale="1:5")
    assert distrep.erase(tmp_path, exclude_users=[listed]).matched == 1
    assert run.table("users")["user"].to_pylist() == [other]


@pytest.mark.parametrize(
    ("user", "listed"),
    [("Ann", "ann"), ("007", "7"), ("7", "007"), ("ÖZ", "öz"), ("ann", "“ann”"), ("+4477", "4477")],
)
def test_a_near_miss_stops_both_until_the_list_is_declared_exact(tmp_path, user, listed):
    users = [user, "admin"]
    assert "--exact-ids" in refusal(log_of(users), exclude_users=[listed])
    assert left(users, [listed], exact_ids=True) == users
    assert left([*users, listed], [listed]) == users
    distrep.rank(log_of(users), out=tmp_path, screen="off", scale="1:5")
    assert "--exact-ids" in refusal(tmp_path, distrep.erase, exclude_users=[listed])
    assert distrep.erase(tmp_path, exclude_users=[listed], exact_ids=True).matched == 0


def test_ids_that_differ_in_more_are_different_users():
    users = ["1_23", "a.b", "70", "x7"]
    assert left(users, ["12_3", "ab", "7"]) == users


def test_binary_numbers_are_not_trimmed_as_text_is():
    users = [number.to_bytes(8) for number in (9, 10, 32)]
    assert left(users, users[:1]) == users[1:]


@pytest.mark.parametrize("stray", ["", "admin"])
@pytest.mark.parametrize("place", [0, 3000])
def test_one_odd_id_anywhere_does_not_hide_lost_zeros(tmp_path, stray, place):
    lines = [f"{number % 200 + 1:03},i{number // 200},3" for number in range(3000)]
    lines.insert(place, f"{stray},i1,3")
    log = write(tmp_path / "r.csv", "\n".join(["user,item,rating", *lines]))
    assert "zeros" in refusal(log, exclude_users=["7"])


@pytest.mark.parametrize(("name", "encoding"), [("Иван_Ли", "cp1251"), ("Αθηνά", "cp1253")])
def test_a_list_in_a_code_page_needs_its_name(tmp_path, name, encoding):
    listed = write(tmp_path / "list", name.encode(encoding))
    assert "--encoding" in refusal(log_of([name, "b"]), exclude_users=listed)
    run = distrep.rank(log_of([name, "b"]), out=tmp_path / "out", scale="1:5")
    assert "--encoding" in refusal(tmp_path / "out", distrep.erase, exclude_users=listed)
    distrep.erase(tmp_path / "out", exclude_users=listed, encoding=encoding)
    assert run.table("users")["user"].to_pylist() == ["b"]


@pytest.mark.parametrize(
    "table",
    [
        lambda: pa.table({"user": [5, 7]}).to_reader(),
        lambda: duckdb.sql("select unnest([5, 7]) as user"),
        lambda: pd.Series([5.0, 7.0]),
        lambda: (number for number in (5, 7)),
    ],
)
def test_any_table_is_a_list_even_if_it_can_be_read_only_once(tmp_path, table):
    assert left([5, 6, 7], table()) == [6]
    run = distrep.rank(log_of([5, 6, 7]), out=tmp_path, screen="off", scale="1:5")
    assert distrep.erase(tmp_path, exclude_users=table()).matched == 2
    assert run.table("users")["user"].to_pylist() == [6]


def test_a_list_that_cannot_fit_is_refused():
    listed = pa.array(range(2_000_000))
    assert "--memory" in refusal(log_of(NUMBERS), exclude_users=listed, memory="500MB")


FORMS = ["{}", " {} ", '"{}"', "{},", "{} # ticket 12", "{};law", "{} 2025-01-01", "law\t{}"]
FORMS += ["“{}”", "{}\u200b", "May;{};law"]
NOISE = ["", "user_id", "# March", "user,reason", "Erased users", "reason;user"]


@settings(max_examples=60, deadline=None, derandomize=True)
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
        found = left(
            [*users, type(users[0])(99)], write(tmp_path_factory.mktemp("list") / "list", content)
        )
    except distrep.InputError:
        assert noise or lines != list(map(str, listed)) or users == NAMES
    else:
        assert not set(found) & set(listed)
