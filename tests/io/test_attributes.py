"""From the values in a users table to classes."""

import pyarrow as pa
import pytest

import distrep
from distrep.io.meanings.classes import MAX_RAW_VALUES, bin_labels
from tests.io.logs import refusal, write


def log_of(users):
    ratings = [1 + place % 5 for place in range(len(users))]
    return pa.table({"user": users, "item": ["a"] * len(users), "rating": ratings})


def sizes(log, attribute="group", **options):
    result = distrep.rank(log, attribute=attribute, min_class_size=1, **options)
    return {found.name: found.users for found in result.summary.attributes[attribute].classes}


@pytest.fixture(params=["users file", "rating rows"])
def classes_of(request, tmp_path):
    def classes_of(cells, **options):
        rows = "".join(f"{user};a;3;{cell}\n" for user, cell in enumerate(cells))
        path = write(tmp_path / "t.csv", "user;item;rating;Group\n" + rows)
        return sizes(path, users=path if request.param == "users file" else None, **options)

    return classes_of


def test_spellings_are_one_class_under_the_commonest(classes_of):
    cells = ["F", "f", " F ", "Ｆ\0", "m", "m", "M", "Métis", "Me\u0301tis", "1", "1.0"]
    assert classes_of(cells) == {"F": 4, "m": 3, "Métis": 2, "1": 2}


def test_missing_markers_are_unknown_but_na_and_none_are_classes(classes_of):
    cells = ["", "NULL", "null", "NaN", "N/A", "?", "\\N", " ", "NA", "none"]
    assert classes_of(cells) == {"NA": 1, "none": 1, "(unknown)": 8}


def test_bins(classes_of):
    cells = ["17", "18", "24,9", "25", "34", "35", "244", "NULL", "Unknown"]
    expected = {"<18": 1, "18-24": 2, "25-34": 2, "35+": 2, "(unknown)": 2}
    assert classes_of(cells, bins="group=18,25,35") == expected
    assert bin_labels((0.5, 1.0)) == ["<0.5", "0.5-<1", "1+"]
    assert bin_labels((1.0, 2.0)) == ["<1", "1", "2+"]


def test_a_cell_that_bins_cannot_cut_is_invalid(classes_of):
    cells = ["17", "90+", "30", "31", ""]
    with pytest.raises(distrep.InputError, match=r"(?s)1 of the 5 rows.*--bins.*90\+"):
        classes_of(cells, bins="group=18")
    found = classes_of(cells, bins="group=18", max_invalid=0.5)
    assert (found["<18"], found["18+"]) == (1, 2)


@pytest.mark.parametrize("raters", [[1, 2], ["1", "2"]])
@pytest.mark.parametrize("second", ["User,Age,Group\n2,30,7", "age,group,user\n30,7,2"])
@pytest.mark.parametrize("bins", [{}, {"group": 5}])
def test_users_joined_in_another_order_are_refused(tmp_path, raters, second, bins):
    users = write(tmp_path / "users.csv", f"user,group,age\n1,4,20\n3,4,20\n{second}\n")
    assert "second header" in refusal(log_of(raters), users=users, attribute="group", bins=bins)


def test_a_class_may_be_spelled_like_a_column(tmp_path):
    users = write(tmp_path / "users.csv", "user,group,male\n1,male,1\n2,female,0\n")
    assert sizes(log_of([1, 2]), users=users) == {"male": 1, "female": 1}


def test_bins_need_a_measured_column_of_numbers():
    log = log_of([1, 2]).append_column("age", [["18-24", "25-34"]])
    assert "not numbers" in refusal(log, attribute="age", bins="age=18")
    assert "--attribute age" in refusal(log, bins="age=18")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.array([1.0, 2.0, None, float("nan")]), {"1": 1, "2": 1, "(unknown)": 2}),
        (pa.array([True, False, True, None]), {"true": 2, "false": 1, "(unknown)": 1}),
        (pa.array(["a", "b", "a", None]).dictionary_encode(), {"a": 2, "b": 1, "(unknown)": 1}),
        (pa.array([b"a", b"\xe9", b"a", None]), {"a": 2, "é": 1, "(unknown)": 1}),
        (pa.array(["a", "b", "a", None], pa.string_view()), {"a": 2, "b": 1, "(unknown)": 1}),
        (pa.nulls(4), {"(unknown)": 4}),
    ],
)
def test_typed_attributes(values, expected):
    assert sizes(log_of([1, 2, 3, 4]).append_column("group", values)) == expected


def test_absent_and_twice_listed_users():
    users = pa.table({"user": [1, 1, 2, 2, 3, 99], "group": ["F", "f", "F", "M", "M", "M"]})
    result = distrep.rank(log_of([1, 2, 3, 4]), users=users, attribute="group", min_class_size=1)
    group = result.summary.attributes["group"]
    assert {c.name: c.users for c in group.classes} == {"F": 1, "M": 1, "(unknown)": 2}
    assert group.conflicting_users == 1
    assert result.items.ratings.tolist() == [4]


@pytest.mark.parametrize(
    ("raters", "listed"),
    [([7, 8], ["7", "08"]), (["7", "8"], [7, 9]), ([7, 8], [7.0, None]), ([7.0, 8.0], ["7", "x"])],
)
def test_numbers_match_the_same_digits_as_text(raters, listed):
    users = pa.table({"id": listed, "group": ["F", "M"]})
    assert sizes(log_of(raters), users=users) == {"F": 1, "(unknown)": 1}


@pytest.mark.parametrize(("rater", "listed"), [(4711, "U1"), ("U1", 4711), (4711, 815)])
def test_no_match_shows_an_id_from_each_side(rater, listed):
    users = pa.table({"user": [listed], "group": ["F"]})
    with pytest.raises(distrep.InputError, match=f"{rater}.*{listed}") as raised:
        distrep.rank(log_of([rater]), users=users, attribute="group")
    assert {text.strip("'") for text in raised.value.user_ids} == {str(rater), str(listed)}


def test_a_users_file_without_a_header(tmp_path):
    users = write(tmp_path / "users.txt", "ann|F|unknown\nbob|M|25\ncy|M|31\n")
    log = log_of(["ann", "bob"])
    assert sizes(log, users=users, users_header="user,group,age") == {"F": 1, "M": 1}
    message = refusal(log, users=write(users, "ann|F\nbob|M\n"), attribute="group")
    assert "--users-header" in message
    assert "ann" not in message.replace(str(tmp_path), "")


def test_the_users_table_may_name_its_ids_otherwise():
    users = pa.table({"panelist": [1, 2], "group": ["F", "M"]})
    assert "--users-id-column" in refusal(log_of([1, 2]), users=users, attribute="group")
    assert sizes(log_of([1, 2]), users=users, users_id_column="panelist") == {"F": 1, "M": 1}


def test_ragged_users_are_not_dropped_in_silence(tmp_path):
    users = write(tmp_path / "users.csv", "user,group\n1,F\n2,Asian, other\n3,M\n")
    assert "--max-invalid" in refusal(log_of([1, 2, 3]), users=users, attribute="group")


@pytest.mark.parametrize("count", [257, MAX_RAW_VALUES + 1])
def test_too_many_classes_are_refused(count):
    log = log_of(range(count)).append_column("group", [range(count)])
    assert "--bins" in refusal(log, attribute="group", min_class_size=1)


def test_a_missing_attribute_lists_the_columns():
    message = refusal(log_of([1, 2]), attribute="gender")
    assert all(words in message for words in ("'gender'", "'rating'", "--users"))


@pytest.mark.parametrize("header", ["", "movieId,Title\n", "code,libellé\n"])
def test_titles(tmp_path, header):
    items = write(tmp_path / "items.csv", header + '7,"Good, Bad"\n8,Unrated\n')
    log = pa.table({"user": [1, 1], "item": [7, 9], "rating": [5, 1]})
    assert distrep.rank(log, items=items).table("items")["title"].to_pylist() == ["Good, Bad", None]


def test_hostile_classes_and_titles_stay_text(tmp_path, with_report):
    hostile = ["<script>alert(1)</script>", "=1+1"]
    log = log_of([1, 2, 3, 4]).append_column("group", [hostile * 2])
    items = pa.table({"item": ["a"], "title": hostile[:1]})
    result = distrep.rank(log, items=items, attribute="group", min_class_size=1, out=tmp_path)
    assert sorted(c.name for c in result.summary.attributes["group"].classes) == hostile
    assert result.items.title.tolist() == hostile[:1]
    page = (tmp_path / "latest/report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert hostile[0] not in page


def test_an_attribute_named_in_two_cases_is_reported_once():
    log = log_of([1, 2]).append_column("gender", [["F", "M"]])
    result = distrep.rank(log, attribute=["gender", "Gender", "gender+GENDER"])
    assert list(result.summary.attributes) == ["gender"]
