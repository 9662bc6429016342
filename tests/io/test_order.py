"""No result depends on the order of rows, or on how they are cut into files."""

import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distrep
from tests.io.logs import means, refusal, write

START = datetime(2025, 1, 1, tzinfo=UTC)
HEADER = ("user", "item", "rating", "time")
TIMES = {
    "epochs": lambda step, draw: (int(START.timestamp()) + step * 3600) * draw.choice([1, 1000]),
    "sequence": lambda step, draw: 59_950 + step + 50_000 * (step > 100),
    "dates": lambda step, draw: draw.choice(
        [
            f"{START + timedelta(hours=step * 6):%F %T}",
            f"{START + timedelta(hours=step * 6):%b %d %Y %I:%M %p}",
            45658 + step / 4,
        ]
    ),
}


class Row(NamedTuple):
    cells: tuple[str, ...]
    meant: tuple[str, str, float, int] | str
    """The user, item, rating and place in time, or else the reason to skip the row."""


def dirty_rows(draw, times, has_names):
    """Each oddity is rare, so that the first rows often lack it."""
    rows = []
    for step in range(150):
        user, item = str(draw.randrange(1, 40)), str(draw.randrange(1, 9))
        rating = draw.choice([1, 2, 2.5, 3, 4, 5])
        cells = [user, item, f"{rating:g}", str(TIMES[times](step, draw))]
        reason = None
        match draw.randrange(40):
            case 0:
                cells[1] += ".0"
                item += ".0" * has_names
            case 1:
                cells[0] += ".0"
            case 2:
                cells[0], reason = draw.choice(["", "NA", "#REF!"]), "missing_user"
            case 3:
                cells[1], reason = "", "missing_item"
            case 4:
                cells[2], reason = draw.choice(["", "n/a", "99"]), "unrated"
            case 5:
                cells[2], reason = "great", "not_a_number"
            case 6:
                cells[2] = f"{rating:.1f}".replace(".", ",")
            case 7:
                cells[2] += "/5"
            case 8:
                cells[3], reason = "soon", "unreadable_time"
            case 9 if times == "dates":
                cells[3], user, step = "1970-01-01", str(1000 + step), -1
                cells[0] = user
        rows.append(Row(tuple(cells), reason or (user, item, rating, step)))
    name = ("1", "Mean", "5", str(TIMES[times](0, draw)))
    return rows + [Row(name, ("1", "Mean", 5, 0))] * has_names


def save(rows, folder, draw):
    cuts = [0, *sorted(draw.sample(range(1, len(rows)), draw.choice([0, 1, 6]))), len(rows)]
    for number in range(len(cuts) - 1):
        cells = [row.cells for row in rows[cuts[number] : cuts[number + 1]]]
        if mark := draw.choice([";", "\t", ""]):
            lines = map(mark.join, [HEADER, *cells])
        else:
            lines = (json.dumps(dict(zip(HEADER, row, strict=True))) for row in cells)
        write(folder / str(number), "\n".join(lines))


@pytest.mark.quick
@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([*TIMES]), st.booleans(), st.booleans())
def test_dirty_rows_count_as_they_were_meant(tmp_path_factory, seed, times, has_names, is_sorted):
    draw, folder = random.Random(seed), tmp_path_factory.mktemp("log")
    rows = dirty_rows(draw, times, has_names)
    if not is_sorted:
        draw.shuffle(rows)
    save(rows, folder, draw)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("distrep.io.inputs.log.SAMPLE_ROWS", 3)
        result = distrep.rank(folder, max_invalid=0.5, unrated=99, withdrawals="off", screen="off")

    skipped = Counter(row.meant for row in rows if isinstance(row.meant, str))
    meant = sorted(
        (row.meant for row in rows if not isinstance(row.meant, str)), key=lambda r: r[3]
    )
    latest = {(user, item): rating for user, item, rating, _ in meant}
    read = result.summary.input
    assert (read.rows, read.used) == (len(rows), len(latest))
    assert +Counter(read.skipped) == skipped + Counter(superseded=len(meant) - len(latest))
    assert set(map(str, result.users.user)) == {user for user, _ in latest}
    by_item = {item: [latest[key] for key in latest if key[1] == item] for _, item in latest}
    expected = {item: sum(ratings) / len(ratings) for item, ratings in by_item.items()}
    assert {str(item): mean for item, mean in means(result).items()} == pytest.approx(expected)


@pytest.fixture(params=["first", "last", "in a file of their own"])
def log_with(request, tmp_path):
    """Some odd rows beside more usual ones than a sample holds."""

    def log_with(odd, usual, header="user;item;rating;time"):
        rows = [usual(number) for number in range(2100)]
        files = {"first": [odd + rows], "last": [rows + odd]}.get(request.param, [rows, odd])
        for number, lines in enumerate(files):
            write(tmp_path / f"log/{number}.csv", "\n".join([header, *lines]))
        return tmp_path / "log"

    return log_with


@pytest.mark.parametrize("spelled", ["2.0", "2,000", "None"])
def test_among_names_an_id_keeps_its_spelling(log_with, spelled):
    path = log_with([f"1;{spelled};5;", "2;beta;3;"], lambda n: f"{n};2;1;")
    assert means(distrep.rank(path)) == {"2": 1, spelled: 5, "beta": 3}


@pytest.mark.parametrize("odd", ["07", "0x7", "+7", "-0", "seven", str(2**63)])
def test_one_id_that_is_no_plain_integer_makes_them_all_text(log_with, tmp_path, odd):
    path = log_with([f"{odd};{odd};5;", "8;7;3;"], lambda n: f"{n + 9};7;1;")
    items = write(tmp_path / "items.csv", f"item,title\n7,Plain\n{odd},Odd\n")
    result = distrep.rank(path, items=items, exclude_users=[8])
    assert result.items[["item", "mean", "title"]].values.tolist() == [
        [odd, 5, "Odd"],
        ["7", 1, "Plain"],
    ]
    assert odd in set(result.users.user)


def test_a_users_table_follows_the_ids_of_the_whole_log(log_with, tmp_path):
    path = log_with(["admin;a;5;"], lambda n: f"{n}.0;a;1;")
    users = write(tmp_path / "users.csv", "user,sex\n7.0,F\n8,M\n")
    sex = distrep.rank(path, users=users, attribute="sex", min_class_size=1).summary.attributes[
        "sex"
    ]
    assert {one.name: one.users for one in sex.classes} == {"F": 1, "(unknown)": 2100}


def test_three_zeros_are_decimals_only_if_every_id_has_them(log_with):
    assert means(distrep.rank(log_with(["1;7;5;"], lambda n: f"{n};7.000;1;"))) == {
        "7": 5,
        "7.000": 1,
    }


@pytest.mark.parametrize(
    ("start", "earlier", "later"), [(40_000, 59_000, 100_500), (20_250_101, 20_250_228, 20_250_299)]
)
def test_a_column_of_times_has_one_unit(log_with, start, earlier, later):
    path = log_with([f"a;X;1;{earlier}", f"a;X;5;{later}"], lambda n: f"{n};Y;3;{start + n % 20}")
    assert means(distrep.rank(path))["X"] == 5


def test_rounded_ids_are_refused_wherever_they_begin(log_with):
    path = log_with(["a;9.78031E+12;1;"] * 50, lambda n: f"{n};{n % 9};3;")
    assert "rounded" in refusal(path)


def test_a_count_among_dates_is_no_time(log_with):
    path = log_with(["a;X;1;2024"], lambda n: f"{n};Y;{1 + n % 5};2025-01-01")
    assert distrep.rank(path).summary.input.skipped["unreadable_time"] == 1


def test_one_date_in_the_other_order_is_asked_about(log_with):
    assert "--date-order" in refusal(
        log_with(["a;X;1;01/25/2025"], lambda n: f"{n};Y;3;25/01/2025")
    )


@pytest.mark.parametrize("name", ["when", "posted"])
def test_a_column_of_dates_may_begin_empty(log_with, name):
    odd = ["a;X;5;2025-01-02", "a;X;1;2025-01-01"]
    path = log_with(odd, lambda n: f"{n};Y;3;", f"user;item;rating;{name}")
    assert means(distrep.rank(path))["X"] == 5


@pytest.mark.parametrize(
    ("name", "early", "late"),
    [("when", "", "2025-01-0{}"), ("when", "tbd", "{} Jan 2025"), ("posted", "0", "170000000{}")],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_times_that_begin_after_the_sample_are_asked_about(tmp_path, name, early, late, suffix):
    above = 2100 if early else 210_000
    log = pd.DataFrame({"user": range(above), "item": "Y", "rating": 3, name: early or None})
    rerated = [(0, "X", 5, late.format(2)), (0, "X", 1, late.format(1))]
    log = pd.concat([log, pd.DataFrame(rerated, columns=log.columns)])
    getattr(log, f"to_{suffix}")(path := tmp_path / "log", index=False)
    assert f"--time-column {name}" in refusal(path)
    assert means(distrep.rank(path, time_column=name, max_invalid=1))["X"] == 5


@pytest.mark.parametrize("header", [["user,item,rating,time"], []])
def test_a_file_of_only_short_rows_is_as_ragged_as_they_are_elsewhere(tmp_path, header):
    full, short = [f"{n},Y,3,2025-01-01" for n in range(2100)], ["a,X,5", "b,X,4"]
    for name, lines in {"cut/1": full, "cut/2": short, "joined": full + short}.items():
        write(tmp_path / name, "\n".join(header + lines))
    for path in (tmp_path / "cut", tmp_path / "joined"):
        assert means(distrep.rank(path, short_rows=True)) == {"X": 4.5, "Y": 3}
        if header or path.is_file():
            assert distrep.rank(path).summary.input.skipped["ragged_row"] == 2
        else:
            assert "--short-rows" in refusal(path)


@pytest.mark.parametrize("order", [1, -1])
def test_a_code_page_is_judged_by_the_whole_file(tmp_path, order):
    """Alone, the first line would read as Western."""
    titles = ["Иван", "Москва слезам не верит", "Белое солнце пустыни", "Ирония судьбы"]
    items = ["Class я", *["plain"] * 20_000, *titles][::order]
    text = "user,item,rating\n" + "".join(f"{n},{item},3\n" for n, item in enumerate(items))
    assert set(means(distrep.rank(write(tmp_path / "r.csv", text.encode("cp1251"))))) == {*items}


def test_files_that_read_as_two_code_pages_are_asked_about(tmp_path):
    for name, item in enumerate(["Class я", "Москва слезам не верит"]):
        write(tmp_path / str(name), f"user,item,rating\n1,{item},3\n".encode("cp1251"))
    assert "--encoding" in refusal(tmp_path)


@pytest.mark.parametrize(("odd", "usual"), [("0,5", "1.250"), ("0.5", "1,250"), ("1.250", "2,5")])
def test_two_decimal_marks_are_asked_about(log_with, odd, usual):
    path = log_with([f"a;X;1;{odd}"], lambda n: f"{n};Y;3;{usual}", "user;item;rating;w")
    assert "--decimal" in refusal(path, weight_column="w")


def test_one_value_anywhere_settles_the_decimal_comma(log_with):
    assert means(distrep.rank(log_with(["a;X;2,5;"], lambda n: f"{n};Y;3,125;"))) == {
        "X": 2.5,
        "Y": 3.125,
    }


@pytest.mark.parametrize(("odd", "usual"), [("yes", "3"), ("3", "yes")])
def test_votes_among_stars_are_asked_about(log_with, odd, usual):
    assert "--unrated" in refusal(log_with([f"a;X;{odd};"], lambda n: f"{n};Y;{usual};"))


@pytest.mark.parametrize(
    "unknown",
    ["1970-01-01T00:00:00Z", "0", "1969-12-31 19:00", "0001-01-01", "1900-01-01", "9999-12-31"],
)
def test_a_placeholder_date_is_no_time(log_with, unknown):
    odd = [f"u{n};X;5;{unknown}" for n in range(3)]
    path = log_with(odd, lambda n: f"{n};Y;3;2025-01-{1 + n % 28:02}")
    assert distrep.rank(path, since="2020-01-01").summary.input.used == 2103
    assert "age of 3 ratings" in refusal(path, half_life="30d")


def test_in_a_log_of_that_age_1970_is_a_date(log_with):
    path = log_with(["a;X;5;1969-06-01"], lambda n: f"{n};Y;3;{1970 + 30 * (n % 2)}-01-01")
    assert distrep.rank(path, since="1990-01-01").summary.input.skipped["before_since"] == 1051


@pytest.mark.parametrize("strays", [1, 30])
def test_stray_recent_rows_do_not_fade_the_log(log_with, strays):
    path = log_with(
        [f"u{n};X;5;2025-01-01" for n in range(strays)], lambda n: f"{n};Y;3;2015-01-01"
    )
    assert "--as-of" in refusal(path, half_life="30d")
    assert distrep.rank(path, half_life="30d", as_of="2015-02-01").summary.input.used == 2100


def test_a_short_row_is_ragged_wherever_it_stands(log_with):
    path = log_with(["a;X;5", "b;X;4"], lambda n: f"{n};Y;3;2025-01-01")
    assert distrep.rank(path).summary.input.skipped["ragged_row"] == 2


def test_backslash_escapes_may_begin_anywhere(log_with):
    path = log_with([r'a;"say \"a\"; b";5;\N'], lambda n: f"{n};Y;3;")
    assert means(distrep.rank(path)) == {'say "a"; b': 5, "Y": 3}


def test_a_quoted_id_is_not_read_in_two_ways_in_two_files(tmp_path):
    rows = ['1\t"Giliap"\t5', '2\t"Weird" Al\t3', '3\t"Giliap"\t1', "4\tplain\t2"]
    for name, some in {"a": rows[:2], "b": rows[2:3], "c": rows[3:]}.items():
        write(tmp_path / f"{name}.tsv", "\n".join(["user\titem\trating", *some]))
    with pytest.raises(distrep.InputError, match=r"b.tsv has cells in quotes.*--quote none"):
        distrep.rank(tmp_path)
    assert distrep.rank(tmp_path, quote="none").summary.input.items == 3
    (tmp_path / "b.tsv").unlink()
    assert means(distrep.rank(tmp_path)) == {'"Giliap"': 5, '"Weird" Al': 3, "plain": 2}


def test_an_escaped_quote_takes_no_backslash_from_other_rows(log_with):
    odd = [r'CORP\ann;X;5;"say \"a\" twice"', r"CORP\bob;X;4;\N"]
    path = log_with(odd, lambda n: r"CORP\ann;Y;3;", "user;item;rating;note")
    assert set(distrep.rank(path).users.user) == {r"CORP\ann", r"CORP\bob"}


@pytest.mark.parametrize("between", [0, 40_000])
@pytest.mark.parametrize("stray", ["é".encode("cp1252"), "é".encode()[:1]])
def test_cp1252_keeps_the_lines_in_utf8_wherever_they_stand(tmp_path, between, stray):
    lines = ["user,item,rating,note", "1,Amélie,4,", *["2,plain,3,"] * between, "3,plain,3,caf"]
    path = write(tmp_path / "r.csv", "\n".join(lines).encode() + stray)
    assert means(distrep.rank(path, encoding="cp1252")) == {"Amélie": 4, "plain": 3}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_a_list_is_unicode_or_not_wherever_its_accents_stand(tmp_path, order, encoding):
    log = write(tmp_path / "r.csv", "user,item,rating\nИван,a,1\nann,a,2\n".encode("cp1251"))
    ids = [*(f"gone{n}" for n in range(20_000)), "Иван"][::order]
    listed = write(tmp_path / "erased.txt", "\n".join(ids).encode(encoding))
    assert list(distrep.rank(log, exclude_users=listed, encoding="cp1251").users.user) == ["ann"]


def test_cells_are_trimmed_and_empty_alike_in_csv_and_json(tmp_path):
    rows = [("ann", " X ", "5"), ("bob", "X", "3"), ("NULL", "X", "1")]
    write(tmp_path / "csv", "\n".join(map(",".join, [HEADER[:3], *rows])))
    write(tmp_path / "json", json.dumps([dict(zip(HEADER, row, strict=False)) for row in rows]))
    for path in tmp_path.iterdir():
        assert means(distrep.rank(path, max_invalid=0.5)) == {"X": 4}


def test_gold_may_spell_whole_numbers_as_the_log_may(tmp_path):
    rows = (f"{user},{item},{'ab'[item % 2]}" for user in range(3) for item in range(6))
    log = write(tmp_path / "log.csv", "\n".join(["user,item,label", *rows]))
    gold = write(tmp_path / "gold.csv", "item,truth\n1,b\n2.0,b\n")
    assert distrep.label(log, gold=gold).items.set_index("item").label[2] == "b"


@pytest.mark.parametrize(("top", "other"), [(5, 10), (10, 100)])
def test_files_on_two_scales_are_refused(tmp_path, top, other):
    for name, end in (("a", top), ("b", other)):
        rows = (f"{name}{n},{n % 7},{1 + n % end}" for n in range(200))
        write(tmp_path / f"{name}.csv", "\n".join(["user,item,rating", *rows]))
    assert all(words in refusal(tmp_path) for words in ("a.csv", "b.csv", "--scale"))
    assert distrep.rank(tmp_path, scale=(1, other)).summary.input.used == 400


def test_a_log_that_is_sorted_by_rating_has_one_scale(tmp_path):
    rows = [f"{n},{n % 7},{1 + n // 40}" for n in range(400)]
    for number, some in enumerate((rows[:190], rows[190:])):
        write(tmp_path / f"{number}.csv", "\n".join(["user,item,rating", *some]))
    assert distrep.rank(tmp_path).summary.input.scale == (1, 10)
