"""The parsing that is our own, against the standard library and against noise."""

import csv
import io
import random
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from distrep.errors import InputError
from distrep.io.meanings.ids import IdType
from distrep.io.meanings.numbers import parse_numbers
from distrep.io.meanings.times import UNREADABLE, TimeFormat
from distrep.io.schema import NO_TIME
from distrep.io.tally import Levels
from tests.io.logs import read, write

NASTY = st.text("a1,;\"\n \\'|", max_size=12)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "log"


@pytest.mark.parametrize("share", [0.02, 0.5, 1])
def test_records_that_span_lines_survive_every_block_and_cut(path, share):
    draw = random.Random(share)
    spanning = ['so,so,so\nand "so",on,on,on', "\n\n", '9,z,1,"\n9,z,1,x\n']
    notes = (draw.choice(spanning) if draw.random() < share else "fine" for _ in range(20_000))
    table = [(f"u{n}", "a", 1 + n % 5, note) for n, note in enumerate(notes)]
    csv.writer(text := io.StringIO()).writerows([("user", "item", "rating", "note"), *table])
    found, tally = read(write(path, text.getvalue()), 700)
    assert found == [row[:3] for row in table]
    assert tally.rows == len(table)


@settings(max_examples=200)
@given(
    notes=st.lists(st.tuples(NASTY, NASTY), min_size=1, max_size=15),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    rows=st.integers(1, 20),
)
@example(
    notes=[("", "||"), ("1\n1", "")], delimiter="|", quoting=csv.QUOTE_ALL, ending="\n", rows=20
)
def test_what_the_csv_module_writes_is_read_back(path, notes, delimiter, quoting, ending, rows):
    table = [(a, f"u{n}", f"<{b}>", 1 + n % 5, b) for n, (a, b) in enumerate(notes)]
    writer = csv.writer(
        text := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator=ending
    )
    writer.writerows([("note", "user", "item", "rating", "more"), *table])
    found, tally = read(write(path, text.getvalue()), rows)
    assert found == [row[1:4] for row in table]
    assert tally.rows == len(table)


PIECES = [
    *(b"user", b"item", b"rating", b"time", b"1", b"2.5", b"03/04/2025", b"x", b"\xe9", b"\0"),
    *(b",", b",", b";", b"::", b" ", b"\t", b'"', b"'", b"\\", b"\n", b"\n", b"\r", b"\xff\xfe"),
    *(b'{"user":', b',"item":', b',"rating":', b"}", b"[", b"null", b"1,2,3\n", b"sep=;\n"),
]
STARTS = [
    b"",
    b"user,item,rating,time\n",
    b'{"user":1,"item":1,"rating":1}\n',
    b"\x1f\x8b",
    b"PAR1",
]


@settings(max_examples=400)
@given(st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES), max_size=25))
@example(b"", [b'\t,"item":,x\t \0'])
@example(b"", [b"\r;\n ;,2.51"])
def test_noise_is_read_or_refused(path, start, pieces):
    with suppress(InputError):
        found, tally = read(write(path, start + b"".join(pieces)), 3)
        assert tally.rows == len(found) + sum(tally.skipped.values())


CELLS = ["1", "2.5", "x", "é", " ", "'", "\\", "::", ";", "NULL", "03/04/2025", "{", "#", ""]


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=12))
def test_every_line_of_the_file_is_used_or_skipped(path, rows):
    lines = ["user,item,rating", *["7,a,3"] * 15, *map(",".join, rows)]
    filled = [row for row in rows if "".join(row).strip()]
    found, tally = read(write(path, "\n".join(lines)), 3)
    assert tally.rows == 15 + len(filled)
    assert tally.skipped.get("ragged_row", 0) == sum(len(row) != 3 for row in filled)
    whole = ([cell.strip() for cell in row] for row in filled if len(row) == 3)
    usable = [row for row in whole if row[2] in ("1", "2.5") and not {"", "NULL"} & set(row)]
    assert found[15:] == [(user, item, float(rating)) for user, item, rating in usable]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from(".,"))
def test_numbers_are_read_exactly(values, mark):
    text = pa.array([repr(value).replace(".", mark) for value in values], pa.string())
    assert parse_numbers(text, mark).tolist() == values


@given(st.text("0123456789-+ .e", min_size=1, max_size=21) | st.integers(-(2**64), 2**64).map(str))
def test_an_id_is_an_integer_only_if_that_keeps_its_spelling(text):
    expected = False
    with suppress(ValueError):
        expected = str(int(text)) == text and -(2**63) <= int(text) < 2**63
    assert IdType(pa.string(), from_text=True).integer_like(pa.array([text])) == expected


DATES = ["%d/%m/%Y %H:%M:%S", "%d-%m-%y %H:%M:%S", "%Y-%m-%d %H:%M:%S", "%d %b %Y %I:%M:%S %p"]
MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1))


@given(st.lists(st.tuples(MOMENTS, st.sampled_from(DATES)), min_size=1, max_size=6))
def test_dates_are_read_back(written):
    ticks = TimeFormat(1, "dmy")(
        pa.array([moment.strftime(form) for moment, form in written]), Counter()
    )
    expected = [moment.replace(microsecond=0) for moment, _ in written]
    assert ticks.astype("datetime64[s]").tolist() == expected


@settings(max_examples=300)
@given(st.lists(st.text("0129/-:.+ TZeMay", max_size=24), max_size=4), MOMENTS)
def test_a_time_is_read_alike_whatever_stands_beside_it(texts, moment):
    def ticks(cells):
        return TimeFormat(10**6, "mdy")(pa.array(cells, pa.string()), Counter()).tolist()

    *noise, last = ticks([*texts, moment.isoformat()])
    assert last == (moment - datetime(1970, 1, 1)) // timedelta(microseconds=1)
    assert noise == pytest.approx([ticks([text])[0] for text in texts], rel=1e-15)
    for text, tick in zip(texts, noise, strict=True):
        assert tick in (NO_TIME, UNREADABLE) or any(map(str.isdigit, text))


@given(st.lists(st.lists(st.integers(-200, 200)), min_size=1))
def test_levels_do_not_depend_on_the_batches(parts):
    values = [value for part in parts for value in part]
    merged = reduce(add, (Levels.of(np.array(part, float)) for part in parts))
    assert merged.counts == {value: values.count(value) for value in values}
