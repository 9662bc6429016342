"""Delimited text, as people and programs save it."""

import codecs

import pytest

import distrep
from distrep.io.formats.text import MAX_RECORD
from tests.io.logs import (
    NAMES,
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

CLEAN = as_text()
HEADER, *ROWS = as_lines()


def commas(number):
    return str(number).replace(".", ",")


def lines(*parts):
    return "\n".join(parts) + "\n"


ORDINARY = {
    "clean": CLEAN,
    **{f"separator {mark!r}": as_text(separator=mark) for mark in (";", "\t", "|", " ", "::")},
    **{f"{mark!r} no header": as_text(separator=mark, header=None) for mark in (",", " ", "::")},
    "aligned columns": as_text(separator=" ", cell=lambda cell: f"{cell!s:>12}"),
    "decimal commas": as_text(separator=";", number=commas),
    "decimal commas, no header": as_text(separator=";", number=commas, header=None),
    "decimal commas and spaces": as_text(separator=" ", number=commas),
    "quoted decimal commas": as_text(number=lambda number: f'"{commas(number)}"'),
    "all quoted": as_text(cell=lambda cell: f'"{cell}"'),
    "single quotes": as_text(cell=lambda cell: f"'{cell}'"),
    "spaces before quotes": as_text(separator=", ", cell=lambda cell: f'"{cell}"'),
    "spaces round cells": as_text(cell=lambda cell: f" {cell} "),
    "no-break spaces": as_text(cell=lambda cell: f"{cell}\xa0"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR, and LF in a cell": "\r".join([HEADER + ",text", *(row + ',"a\nb"' for row in ROWS)]),
    "years above the header": "2024,2024,2025,\n" + CLEAN,
    "no last line break": CLEAN.rstrip(),
    "BOM": codecs.BOM_UTF8 + CLEAN.encode(),
    "BOM, no header": codecs.BOM_UTF8 + as_text(header=None).encode(),
    **{name: CLEAN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "Latin-1": CLEAN.encode("latin-1"),
    "Excel's Unicode text": as_text(separator="\t").replace("\n", "\r\n").encode("utf-16"),
    "sep line": "sep=;\n" + as_text(separator=";"),
    "title": "Ratings export, March 2025\n\n" + as_text(separator=";"),
    "padded title": "Rating,,,\nDate:,2025-03-04,,\n,,,\n" + CLEAN,
    "title, no header": "All our ratings\n" + as_text(header=None),
    "comments": "# made by a script; do not edit\n# rows: 60\n" + CLEAN,
    "blank rows": lines(HEADER, "", *ROWS[:9], ",,,", "  ", '"","","",""', *ROWS[9:], ",,,", ""),
    "repeated header": lines(HEADER, *ROWS[:9], HEADER, *ROWS[9:]),
    "header case": as_text(header=("USER ID", "Item-Id", " Rating ", "TimeStamp")),
    "Amazon's names": as_text(header=("reviewerID", "asin", "overall", "unixReviewTime")),
    "unused columns": lines(HEADER + ",note,note,", *(row + ",a,b,c" for row in ROWS)),
    "pandas index": lines("," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "R row names": lines(HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))),
    "rows end in a separator": lines(HEADER, *(row + "," for row in ROWS)),
    "header ends in a separator": lines(HEADER + ",", *ROWS),
    "quoted line breaks": lines(HEADER + ",text", *(row + ',"a,\n""b""\n1,2"' for row in ROWS)),
    "backslash escapes": lines(HEADER + ",text", *(row + r',"say \"a\", b\\"' for row in ROWS)),
    "unquoted TSV": as_text(separator="\t")
    .replace("\n", '\t"so good\n')
    .replace('"so good', "x", 1),
    "inches": lines(HEADER + ",text", *(row + ',a 5" disk' for row in ROWS)),
    "ids saved as floats": lines(HEADER, *(row.replace(",", ".0,", 1) for row in ROWS)),
    "one long last row": lines(HEADER + ",t", *(r + ",x" for r in ROWS))[:-1] + "x" * 3_000_000,
}


@pytest.mark.parametrize("form", ORDINARY)
def test_an_ordinary_file_gives_the_clean_result(tmp_path, form):
    result = assert_ranks_as(write(tmp_path / "ratings.csv", ORDINARY[form]))
    assert set(result.summary.input.skipped) == {"superseded"}


def test_the_run_says_what_it_took(tmp_path):
    text = as_text(separator=";", number=commas, header=("userId", "ISBN", "stars", "date"))
    path = write(tmp_path / "r.csv", text.encode("latin-1"))
    [source] = distrep.rank(path).summary.input.sources
    assert source.columns == {"user": "userId", "item": "ISBN", "rating": "stars", "time": "date"}
    taken = {"delimiter": ";", "decimal": ",", "encoding": "cp1252"}
    assert source.dialect.items() >= taken.items()


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        ("cp1251", ("Москва слезам не верит", "Белое солнце пустыни", "Ирония судьбы")),
        ("shift_jis", ("千と千尋の神隠し", "となりのトトロ", "七人の侍たちの物語")),
        ("cp1252", ("Œuvre", "São Paulo", "Überraschung für €5")),
    ],
)
def test_other_alphabets_are_detected(tmp_path, encoding, items):
    ratings = make_ratings(items=items)
    assert_ranks_as(write(tmp_path / "r.csv", as_text(ratings).encode(encoding)), ratings)


def test_an_encoding_can_be_named(tmp_path):
    ratings = make_ratings(items=("Łódź", "Żywiec"))
    path = write(tmp_path / "r.csv", as_text(ratings).encode("cp1250"))
    assert_ranks_as(path, ratings, encoding="cp1250")


def test_the_first_accent_may_be_in_the_last_row(tmp_path):
    text = "user,item,rating\n" + "1,plain,3\n" * 40_000 + "2,Amélie,4\n"
    assert read(write(tmp_path / "r.csv", text.encode("latin-1")))[0][-1] == ("2", "Amélie", 4)


def test_ids_are_spelled_as_given(tmp_path):
    ids = ["007", "07", "7", "7.0", "12X", "1E5", "#1", "NA", "null", "+7"]
    rows = (f"{name},{name},{1 + place % 5}" for place, name in enumerate(ids))
    result = distrep.rank(write(tmp_path / "r.csv", lines("user,item,rating", *rows)))
    assert sorted(means(result)) == sorted(result.users.user) == sorted(ids)


def test_large_ids_stay_apart_beside_a_missing_one(tmp_path):
    text = lines("user,item,rating", f"{2**53},a,1", f"{2**53 + 1},a,5", ",a,3")
    path = write(tmp_path / "r.csv", text)
    result = distrep.rank(path, max_invalid=0.5)
    assert sorted(result.table("users")["user"].to_pylist()) == [2**53, 2**53 + 1]
    assert result.summary.input.skipped["missing_user"] == 1
    assert "--max-invalid" in refusal(path)


def test_digits_too_many_for_an_integer_stay_text(tmp_path):
    result = distrep.rank(write(tmp_path / "r.csv", f"1,{2**63},4\n2,5,3\n"))
    assert means(result) == {str(2**63): 4, "5": 3}


def test_files_may_differ_in_every_habit(tmp_path):
    write(tmp_path / "a.csv", as_text(RATINGS[:15]))
    write(tmp_path / "b.csv", as_text(RATINGS[15:30], time=lambda time: f"{time:%d.%m.%Y %T}"))
    write(tmp_path / "c.csv", lines(HEADER, *(row.replace(",", ".0,", 1) for row in ROWS[30:45])))
    header = ("userId", "movieId", "stars", "time")
    write(tmp_path / "d.txt", as_text(RATINGS[45:], separator=";", number=commas, header=header))
    write(tmp_path / "empty.csv", "")
    write(tmp_path / "header.csv", HEADER)
    write(tmp_path / "README.md", "# Our ratings")
    assert_ranks_as(tmp_path)


def test_pieces_of_a_file_share_its_header(tmp_path):
    write(tmp_path / "xaa", "rating,item,user\n4,a,1\n")
    write(tmp_path / "xab", "2,a,9\n")
    assert read(tmp_path)[0] == [("1", "a", 4), ("9", "a", 2)]


@pytest.mark.parametrize("first", ["", "rating,item,user\n"])
def test_a_header_can_be_given(tmp_path, first):
    path = write(tmp_path / "r.csv", first + "4,a,1\n2,a,9\n")
    assert read(path, header="rating,item,user")[0] == [("1", "a", 4), ("9", "a", 2)]
    assert "--header gives 2 names" in refusal(path, header="a,b")


def test_a_first_row_without_a_rating_is_not_taken_for_a_header(tmp_path):
    found, tally = read(write(tmp_path / "r.csv", "ann,dune,\nbob,dune,4\ncy,dune,2\n"))
    assert (len(found), tally.skipped) == (2, {"unrated": 1})


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("user,item,food_rating,service_rating", ["'food_rating'", "'service_rating'"]),
        ("user,item,overall,stars", ["'overall'", "'stars'"]),
        ("user,item,rating,rating", ["'rating'", "'rating (2)'"]),
        ("user,item,price,weight", ["'price'", "'weight'"]),
    ],
)
def test_a_doubtful_rating_column_is_asked_about(tmp_path, header, words):
    path = write(tmp_path / "doubt.csv", f"{header}\n1,a,4,2\n")
    message = refusal(path)
    assert all(word in message for word in ["doubt.csv", "--rating-column", *words])
    assert read(path, rating_column=words[1].strip("'"))[0] == [("1", "a", 2)]


def test_the_plain_name_settles_it(tmp_path):
    path = write(tmp_path / "r.csv", "user,item,food_rating,Rating\n1,a,4,2\n")
    assert read(path)[0] == [("1", "a", 2)]


def test_many_columns_need_names_and_the_message_shows_no_id(tmp_path):
    message = refusal(write(tmp_path / "r.csv", "secret,2,3,4,5,6\n" * 3))
    assert "--header" in message
    assert "secret" not in message


def test_a_comma_that_may_mark_thousands_is_asked_about(tmp_path):
    path = write(tmp_path / "r.csv", "user;item;rating\n1;a;1,234\n2;a;2\n")
    assert "--decimal" in refusal(path)
    assert read(path, decimal="comma")[0][0][2] == 1.234
    assert read(path, decimal="point")[0][0][2] == 1234


def test_unquoted_decimal_commas_are_not_misread(tmp_path):
    assert "--max-invalid" in refusal(write(tmp_path / "r.csv", as_text(number=lambda r: "3,5")))


@pytest.mark.parametrize("closing", ["", '9,b,"fine",3\n'])
def test_a_stray_quote_never_swallows_rows(tmp_path, closing):
    text = 'user,item,text,rating\n1,a,"so good,5\n2,a,bad,1\n' + closing
    path = write(tmp_path / "r.csv", text)
    assert "--quote none" in refusal(path)
    assert len(read(path, quote="none")[0]) == text.count("\n") - 1


@pytest.mark.parametrize("before", [0, 50_000])
def test_a_line_over_the_limit_is_refused(tmp_path, before):
    text = ",".join(NAMES) + "\n" + "1,a,3,5\n" * before + "1," + "x" * (MAX_RECORD + 400_000)
    assert "limit" in refusal(write(tmp_path / "r.csv", text))


def test_an_id_over_the_limit_is_refused(tmp_path):
    assert "4,096 bytes" in refusal(write(tmp_path / "r.csv", f"1,{'x' * 5000},3\n"))


def test_a_large_file_is_cut_into_even_tasks(tmp_path):
    ratings = make_ratings(20_000)
    source = opened(write(tmp_path / "r.csv", as_text(ratings))).ratings
    sizes = [sum(len(b.user) for b in split.read(3000)) for split in source.splits(3000)]
    assert sum(sizes) == len(ratings) <= source.estimated_rows
    assert 2000 < min(sizes) <= max(sizes) <= 3000


@pytest.mark.parametrize("content", [bytes(range(256)) * 9, b"%PDF-1.7\n1 0 obj\n"])
def test_what_is_no_table_is_refused(tmp_path, content):
    assert "is not a table" in refusal(write(tmp_path / "r.csv", content))


def test_a_wrong_path_is_named(tmp_path):
    assert "nowhere*.csv does not exist" in refusal(tmp_path / "nowhere*.csv")
    assert "holds no files" in refusal(tmp_path)


def test_a_ragged_row_is_shown_by_its_line_and_its_shape(tmp_path):
    text = "Title\r\nuser;item;rating\r\n1;a;3\r\n\r\nann7;a\r\n2;a;4\r\n"
    assert "line 5 has 2 cells, not 3: xxx9;x" in refusal(write(tmp_path / "r.csv", text))
