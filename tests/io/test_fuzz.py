"""The parsing that is our own, against the standard library and against noise."""

import csv
import io
import random
from contextlib import suppress
from datetime import datetime
from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distrep.errors import InputError
from distrep.io.meanings.ids import IdType
from distrep.io.meanings.numbers import parse_numbers
from distrep.io.meanings.scale import Levels
from distrep.io.meanings.times import TimeFormat
from tests.io.logs import batches, opened, read, write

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


@settings(max_examples=600)
@given(st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES), max_size=25))
def test_noise_is_read_or_refused_and_every_row_is_accounted_for(path, start, pieces):
    with suppress(InputError):
        for batch in batches(opened(write(path, start + b"".join(pieces))).ratings, 3):
            assert batch.tally.rows == len(batch.user) + sum(batch.tally.skipped.values())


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
        pa.array([moment.strftime(form) for moment, form in written]), set()
    )
    expected = [moment.replace(microsecond=0) for moment, _ in written]
    assert ticks.astype("datetime64[s]").tolist() == expected


@settings(max_examples=300)
@given(st.lists(st.text("0129/-:.+ TZeMay", max_size=24), max_size=4))
def test_any_text_is_a_time_or_is_marked(texts):
    assert len(TimeFormat(10**9, "mdy")(pa.array(texts, pa.string()), set())) == len(texts)


@given(st.lists(st.lists(st.integers(-200, 200)), min_size=1))
def test_levels_do_not_depend_on_the_batches(parts):
    values = [value for part in parts for value in part]
    merged = reduce(add, (Levels.of(np.array(part, float)) for part in parts))
    assert merged.counts == {value: values.count(value) for value in values}
