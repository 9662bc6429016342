"""Odd files that are read, and those whose refusal names the true cause."""

from datetime import UTC, datetime

import openpyxl
import polars as pl
import pytest

import distrep
from tests.io.logs import (
    as_table,
    as_text,
    assert_ranks_as,
    make_ratings,
    means,
    read,
    refusal,
    write,
)
from tests.io.test_formats import CELLS


@pytest.mark.parametrize(
    ("written", "hour"),
    [
        ("Mar 4, 2025, 12:30:00\u202fPM", 12),
        ("Mar 4, 2025, 12:30:00\u202fAM", 0),
        ("4 Mar 2025 12:30 a. m.", 0),
        ("4 Mar 2025 7:30\xa0p.\xa0m.", 19),
        ("2025-03-04 13:30:00 +0100 CET", 12),
        ("2025-03-04 18:00:00 +0530 IST m=+0.25", 12),
        ("2025-03-04T21:30+09:00[Asia/Tokyo]", 12),
    ],
)
def test_times_as_programs_write_them(tmp_path, written, hour):
    path = write(tmp_path / "r.csv", f"user;item;rating;date\n1;a;3;{written}\n")
    moment = datetime(2025, 3, 4, hour, 30, tzinfo=UTC)
    assert len(read(path, since=moment, as_of=moment)[0]) == 1


@pytest.mark.parametrize("item", ["Cléo de 5 à 7", "Amélie", "It’s £5"])
def test_a_few_western_accents_stay_western(tmp_path, item):
    ratings = make_ratings(20, (item, "Heat"))
    assert_ranks_as(
        write(tmp_path / "r.csv", as_text(ratings).encode("cp1252")), ratings, repeats="latest"
    )


@pytest.mark.parametrize(
    ("items", "encoding"), [(("女性", "男性"), "cp932"), (("זכר", "נקבה"), "cp1255")]
)
def test_a_few_words_of_another_script_are_shown_under_each_candidate(tmp_path, items, encoding):
    ratings = make_ratings(20, items)
    path = write(tmp_path / "r.csv", as_text(ratings).encode(encoding))
    assert all(words in refusal(path) for words in (items[0], encoding, "cp1252", "--encoding"))
    assert_ranks_as(path, ratings, encoding=encoding)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("euc_jp", "千と千尋の神隠し 七人の侍 東京物語"),
        ("koi8_r", "Москва слезам Белое солнце Ирония судьбы"),
    ],
    ids=["Japanese", "Russian"],
)
def test_enough_words_tell_the_code_page(tmp_path, encoding, words):
    text = "user,item,rating\n" + "".join(f"1,{word},3\n" for word in words.split())
    rows, _ = read(write(tmp_path / "r.csv", text.encode(encoding)))
    assert [item for _, item, _ in rows] == words.split()


@pytest.mark.parametrize(
    ("row", "advice"), [("1,'a, b',3", "--quote single"), ('1, "a, b", 3', "no space")]
)
def test_quotes_that_protect_no_comma_are_named(tmp_path, row, advice):
    assert advice in refusal(write(tmp_path / "r.csv", f"user,item,rating\n2,c,4\n3,c,4\n{row}"))


@pytest.mark.parametrize("between", [0, 40_000])
@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_file_in_two_encodings_is_refused_or_read_rightly(tmp_path, between, encodings):
    first, last = ("1,Amélie,4\n".encode(encoding) for encoding in encodings)
    path = write(
        tmp_path / "r.csv", b"user,item,rating\n" + first + b"2,plain,3\n" * between + last
    )
    if between:
        assert {row[1] for row in read(path)[0]} == {"Amélie", "plain"}
    else:
        assert "Save it as UTF-8" in refusal(path)


@pytest.mark.parametrize("cell", ['="{}"', '"=""{}"""'])
def test_an_id_loses_the_formula_that_kept_its_zeros(tmp_path, cell):
    rows = (
        f"{cell.format(user)},{cell.format(item)},3"
        for user, item in [("07", "0123"), ("08", ""), ("", "0123")]
    )
    found, tally = read(write(tmp_path / "r.csv", "\n".join(["user,item,rating", *rows])))
    assert (found, tally.skipped) == ([("07", "0123", 3)], {"missing_item": 1, "missing_user": 1})


@pytest.mark.parametrize(
    ("items", "pairs"), [(["i1", "I1", "i2", "I2", "I3"], 2), (["éé", "ÉÉ"], 1), (["a", "B"], 0)]
)
def test_ids_that_differ_only_in_case_are_counted(items, pairs):
    result = distrep.rank(as_table(make_ratings(20, items)))
    assert (result.summary.input.items, result.summary.input.case_twins) == (len(items), pairs)


@pytest.mark.parametrize("codes", [[98, 99], ["-1", "Not seen", 0]])
def test_several_values_may_mean_not_rated(tmp_path, codes):
    rows = (f"{n},a,{rating}" for n, rating in enumerate([2, 4, *codes]))
    result = distrep.rank(
        write(tmp_path / "r.csv", "\n".join(["user,item,rating", *rows])), unrated=codes
    )
    assert (means(result), result.summary.input.skipped["unrated"]) == ({"a": 3}, len(codes))


@pytest.mark.parametrize("form", ["{}/5", "{} / 10", "{} out of 5"])
def test_ratings_may_give_one_denominator(tmp_path, form):
    text = as_text(number=form.format)
    assert_ranks_as(write(tmp_path / "r.csv", text))
    assert "out of 20" in refusal(write(tmp_path / "r.csv", text + "1,a,3/20,\n"))


def test_a_fraction_must_fit_the_other_ratings(tmp_path):
    assert "out of 2" in refusal(write(tmp_path / "r.csv", as_text() + "1,a,1/2,\n"))


def test_rows_that_are_left_out_may_hold_other_values(tmp_path):
    text = "user,item,aspect,rating\n1,a,stars,4\n1,a,again,yes\n1,a,food,9/10\n2,a,stars,2/5\n"
    assert means(distrep.rank(write(tmp_path / "r.csv", text), where="aspect=stars")) == {"a": 3}


XML = '<?xml version="1.0"?>\n<Workbook>\n <Row><Cell>user item rating</Cell></Row>\n</Workbook>\n'
LAYOUTS = {
    "XML workbook": (XML, "is XML or HTML. Save it as CSV"),
    "HTML table": ("<html><table><tr><td>1</td></tr></table></html>", "is XML or HTML"),
    "item blocks": (
        "1:\n2,2,2025-05-18\n4,2,2024-02-07\n",
        "cut as ['9', '9', '9999-99-99']. Each row must hold a user, an item",
    ),
    "quoted lines": ('user,item,rating\n"1,a,3"\n"2,a,4"\n', "the whole line is in quotes"),
    "quoted lines, semicolons": ('user;item;rating\n"1;a;3"\n', "the whole line is in quotes"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_that_is_not_read_gets_its_true_cause(tmp_path, layout):
    text, cause = LAYOUTS[layout]
    message = refusal(write(tmp_path / "r", text))
    assert cause in message
    assert not any(option in message for option in ("--delimiter", "-column", "--short-rows"))


@pytest.mark.parametrize("line", ["{} {} {}\t{}", "{}\t{} {} {}"])
def test_spaces_and_tabs_together_are_read_as_the_message_says(tmp_path, line):
    rows = [(str(n), str(n % 3), 1 + n % 5, 1000 + n) for n in range(30)]
    path = write(tmp_path / "r.txt", "\n".join(line.format(*row) for row in rows))
    try:
        found = read(path)[0]
    except distrep.InputError as error:
        assert all(words in str(error) for words in ("was cut as", "--delimiter"))  # noqa: PT017
        found = read(path, delimiter=" ")[0]
    assert found == [row[:3] for row in rows]


@pytest.mark.parametrize("far", ["XFD1048576", "AZ900000"])
def test_a_formatted_empty_cell_does_not_count_against_the_limit(tmp_path, far):
    book = openpyxl.Workbook()
    for row in CELLS:
        book.active.append(row)
    book.active[far].number_format = "0.00"
    book.save(tmp_path / "r.xlsx")
    assert_ranks_as(tmp_path / "r.xlsx")


@pytest.mark.parametrize("lazy", [False, True])
def test_integers_that_arrow_lacks(lazy):
    wide = pl.col("user").cast(pl.Int128)
    frame = pl.from_arrow(as_table()).with_columns(unused=wide, nested=pl.concat_list(wide))
    assert_ranks_as(frame.lazy() if lazy else frame)
    frame = frame.with_columns(wide)
    assert read(frame.lazy() if lazy else frame)[0] == read(as_table())[0]


@pytest.mark.parametrize("name", ["genres", "Genres"])
def test_the_genres_of_movielens_100k(tmp_path, name):
    write(
        tmp_path / "u.data",
        "".join(f"{n}\t{7 + n % 2}\t{1 + n % 5}\t881250949\n" for n in range(9)),
    )
    flags = {7: "|0|1" + "|0" * 16 + "|1", 8: "|0|1" + "|0" * 17}
    write(
        tmp_path / "u.item", "".join(f"{n}|Film|01-Jan-2001||http://x{flags[n]}\n" for n in flags)
    )
    lists = distrep.rank(tmp_path, lists_by=name).lists
    assert sorted(zip(lists.list, lists.item, strict=True)) == [
        ("Action", 7),
        ("Action", 8),
        ("Western", 7),
    ]
