"""Tables that were appended to, joined end to end, or passed through another program."""

import json
from datetime import timedelta

import pandas as pd
import pytest

import distrep
from tests.io.logs import (
    RATINGS,
    as_lines,
    as_text,
    assert_ranks_as,
    epoch,
    make_ratings,
    read,
    refusal,
    write,
)

MANY = make_ratings(3000)
"""More rows than are sampled."""
AUDIT = {"prediction": "p", "label": "y", "attribute": "group"}
CASES = pd.DataFrame(
    {
        "group": ["a", "a", "b"] * 10,
        "age": range(20, 50),
        "p": [1, 0] * 15,
        "y": [1] * 20 + [0] * 10,
    }
)


def counts(table, **options):
    (attribute,) = distrep.audit(table, **AUDIT | options).summary.attributes.values()
    return [one.counts for one in attribute.classes]


@pytest.mark.parametrize(
    "spelling", ["100000.0", "100000.00", "100000,0", "100,000", "1e+05", f"{1e5:.18e}"]
)
@pytest.mark.parametrize("rows_above", [0, 3000])
def test_a_numbered_id_is_one_id_however_it_was_saved(tmp_path, spelling, rows_above):
    text = "user;item;rating\n" + "7;a;3\n" * rows_above + f"{spelling};a;4\n100000;b;5\n"
    assert [row[0] for row in read(write(tmp_path / "r.csv", text))[0][-2:]] == ["100000"] * 2


@pytest.mark.parametrize("gap", ["NA", "None", "nan", "null", "<NA>", "Average", "TOTAL"])
def test_a_gap_among_numbered_ids_is_nobody(tmp_path, gap):
    path = write(tmp_path / "r.csv", as_text(MANY) + f"{gap},Dune,1,1\n")
    result = distrep.rank(path, repeats="latest")
    assert result.summary.input.skipped["missing_user"] == 1
    assert set(result.users.user) == {rating.user for rating in MANY}


def test_ids_that_a_spreadsheet_rounded_are_refused(tmp_path):
    path = write(tmp_path / "r.csv", "user,isbn,rating\n1,9.78031E+12,4\n2,9.78031E+12,2\n")
    assert "rounded" in refusal(path)


def test_a_second_header_in_another_order_is_refused(tmp_path):
    path = write(tmp_path / "r.csv", as_text(MANY) + "Item,User,Rating,Timestamp\nDune,101,4,1\n")
    assert "second header" in refusal(path)


def test_a_piece_cannot_choose_between_two_headers(tmp_path):
    write(tmp_path / "a.csv", "user,item,rating\n1,2,3\n")
    write(tmp_path / "b.csv", "4,5,3\n")
    write(tmp_path / "c.csv", "item,user,rating\n2,6,3\n")
    assert "b.csv has no header" in refusal(tmp_path)


def test_the_keys_of_json_are_no_header_for_a_piece(tmp_path):
    write(tmp_path / "a.json", '{"user": "ann", "item": "Dune", "rating": 3}\n')
    write(tmp_path / "b.csv", "7,1,5\n")
    assert read(tmp_path)[0] == [("ann", "Dune", 3), ("7", "1", 5)]


@pytest.mark.parametrize("place", [0, 1500, 2999])
def test_one_time_may_be_written_unlike_the_rest(tmp_path, place):
    lines = as_lines(MANY, time=lambda time: f"{time:%F %T}")
    lines[1 + place] = as_lines([MANY[place]], header=())[0]
    cut = MANY[place].time
    found = read(write(tmp_path / "r.csv", "\n".join(lines)), as_of=cut)[0]
    assert found == [(str(r.user), r.item, r.rating) for r in MANY if r.time <= cut]


def test_a_byte_order_mark_at_a_seam_is_no_part_of_an_id(tmp_path):
    pieces = (as_text(some, header=()).encode("utf-8-sig") for some in (RATINGS[:9], RATINGS[9:]))
    assert_ranks_as(write(tmp_path / "r.csv", b"".join(pieces)))


@pytest.mark.parametrize(
    "text",
    [
        as_text(header="0123"),
        as_text(separator="\x01", header=()),
        as_text(header=("user", "item", "Rating (1-5)", "timestamp")),
        "".join(f"{i},{line}\n" for i, line in enumerate(as_lines(), -1)).removeprefix("-1,"),
    ],
    ids=["pandas' column numbers", "Hive", "scale in the name", "row numbers from 0"],
)
def test_other_programs_habits(tmp_path, text):
    assert_ranks_as(write(tmp_path / "r.csv", text))


@pytest.mark.parametrize("header", [False, True])
def test_a_row_number_is_not_taken_for_the_user(tmp_path, header):
    frame = pd.DataFrame((n % 7, n % 40, 1 + n % 5) for n in range(100))
    assert "has no column" in refusal(write(tmp_path / "r.csv", frame.to_csv(header=header)))


@pytest.mark.parametrize("untimed", [1500, 15_000])
def test_a_json_key_may_first_appear_late(tmp_path, untimed):
    early = [{"user": 1000 + n, "item": "Dune", "rating": 1} for n in range(untimed)]
    late = [r._asdict() | {"time": epoch(r.time)} for r in RATINGS]
    path = write(tmp_path / "r.json", "\n".join(map(json.dumps, early + late)))
    assert distrep.rank(path).summary.input.sources[0].columns["time"] == "time"


@pytest.mark.parametrize(
    ("names", "asked"),
    [
        (["group", "age", "2014", "2015"], ["group", "2014", "2015"]),
        (["0", "1", "2", "3"], ["0", "2", "3"]),
        (["ge\u0301nero", "age", "p", "y"], ["género", "p", "y"]),
    ],
)
def test_unusual_column_names(tmp_path, names, asked):
    path = write(tmp_path / "t.csv", CASES.set_axis(names, axis=1).to_csv(index=False))
    options = dict(zip(("attribute", "prediction", "label"), asked, strict=True))
    assert counts(path, **options) == counts(CASES)


def test_intervals_and_periods_are_classes():
    for classes, names in [
        (pd.cut(CASES.age, [0, 34, 99]), ["(0, 34]", "(34, 99]"]),
        (pd.PeriodIndex(["2025-01", "2025-02"] * 15, freq="M"), ["2025-01", "2025-02"]),
    ]:
        result = distrep.audit(CASES.assign(group=classes), **AUDIT)
        assert [one.name for one in result.summary.attributes["group"].classes] == names


@pytest.mark.parametrize("positive", [0, False])
def test_true_and_false_are_one_and_zero(positive):
    flipped = CASES.assign(p=CASES.p == 0, y=1 - CASES.y)
    assert counts(flipped, positive=positive) == counts(CASES)


def test_a_constant_prediction_in_other_words_is_not_taken_for_negative():
    worded = CASES.assign(y=CASES.y.map({1: "good", 0: "bad"}))
    message = refusal(worded.assign(p="approve"), distrep.audit, positive="good", **AUDIT)
    assert "'approve'" in message
    assert counts(worded.assign(p="bad"), positive="good") == counts(CASES.assign(p=0))


def test_parts_that_spell_a_name_differently_complete_one_column(tmp_path):
    write(tmp_path / "a.csv", CASES[:15].to_csv(index=False))
    write(tmp_path / "b.csv", CASES[15:].rename(columns=str.upper).to_csv(index=False))
    completed = distrep.complete(tmp_path, **AUDIT).completed
    assert list(completed) == list(CASES)
    assert set(completed.age) == set(CASES.age)


def test_a_name_that_looks_like_a_gap_can_be_excluded(tmp_path):
    log = write(tmp_path / "r.csv", "user,item,rating\nNA,a,1\n2,a,2\nann,a,3\n")
    result = distrep.rank(log, exclude_users=write(tmp_path / "x.txt", "NA\n2\n"))
    assert list(result.users.user) == ["ann"]


def test_rows_that_run_on_in_another_sheet_are_not_dropped(tmp_path):
    frame = pd.DataFrame({"user": range(20), "item": "a", "rating": 3})
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        frame[:10].to_excel(book, sheet_name="first", index=False)
        frame[10:].to_excel(book, sheet_name="rest", index=False, header=False)
    assert "'first', 'rest'" in refusal(tmp_path / "r.xlsx")


def test_two_stray_quotes_do_not_swallow_the_rows_between(tmp_path):
    text = 'user\titem\trating\treview\n1\ta\t4\t"Great\n2\ta\t2\tdull\n3\ta\t5\tat 12"\n'
    path = write(tmp_path / "r.tsv", text)
    assert "--quote none" in refusal(path)
    assert len(read(path, quote="none")[0]) == 3


def test_an_index_of_times_needs_no_name():
    assert_ranks_as(pd.DataFrame(RATINGS).set_index("time").rename_axis(None))


def test_dates_that_lost_their_format_keep_their_place(tmp_path):
    def spelled(time):
        return epoch(time) / 86400 + 25569 if time.second % 2 else f"{time:%F %T}"

    assert_ranks_as(write(tmp_path / "r.csv", as_text(time=spelled)))


@pytest.mark.parametrize("clock", ["%T", "%I:%M:%S %p", "%T.000", None])
def test_a_date_and_a_time_column_are_read_together(tmp_path, clock):
    frame = pd.DataFrame(RATINGS)
    times = frame.time.dt
    frame = frame.assign(date=times.date, time=times.strftime(clock) if clock else times.time)
    source = write(tmp_path / "r.csv", frame.to_csv(index=False)) if clock else frame
    assert_ranks_as(source)
    moments = sorted(rating.time for rating in RATINGS)
    for kept in range(1, len(moments), 7):
        for cut, used in [(moments[kept], kept + 1), (moments[kept] - timedelta(seconds=1), kept)]:
            assert len(read(source, as_of=cut)[0]) == used


def test_another_table_in_the_folder_is_pointed_out(tmp_path):
    write(tmp_path / "scores.csv", as_text())
    write(tmp_path / "people.csv", "user,gender\n101,F\n")
    assert "holds no ratings" in refusal(tmp_path)


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_cases_joined_in_another_order_are_refused(tmp_path, threshold):
    text = CASES.to_csv(index=False) + CASES[["age", "group", "p", "y"]].to_csv(index=False)
    options = {"prediction": "p", "attribute": "group", "threshold": threshold, "favorable": 1}
    assert "second header" in refusal(write(tmp_path / "c.csv", text), distrep.audit, **options)


def test_unquoted_decimal_commas_are_no_fourth_column(tmp_path):
    path = write(tmp_path / "r.csv", "1,2,3,5\n1,3,4,0\n2,2,1,5\n")
    assert "--header" in refusal(path)
    assert len(read(path, header="user,item,rating,time")[0]) == 3
