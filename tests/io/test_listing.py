"""Every data file of a folder or a glob is read once, and nothing else is."""

import gzip
import io
import json
import os
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distrep
from tests.io.logs import RATINGS, as_table, as_text, assert_ranks_as, epoch, read, refusal, write
from tests.io.test_formats import zipped


def test_data_is_never_passed_over_by_its_name_and_the_rest_is_listed(tmp_path):
    names = ["desktop.csv", "thumbs.csv", "license.csv", "manifest-2.csv", "readme-reviews.csv"]
    names += ["cargo_manifest.json", "alone.part"]
    for place, name in enumerate(names):
        write(tmp_path / name, as_text(RATINGS[place :: len(names)]))
    others = ["README.txt", "Thumbs.db", "a.csv._COPYING_", "desktop.ini", "unload_manifest"]
    others = sorted([*others, "SHA256SUMS", "thumbs.csv.md5", "thumbs.csv.bak", "thumbs.csv~"])
    for name in others:
        write(tmp_path / name, as_text())
    assert assert_ranks_as(tmp_path).summary.input.sources[0].passed_over == others


@pytest.mark.parametrize("pattern", ["", "*", "*/*.csv", "**/*.csv"])
def test_a_linked_folder_named_like_its_parent_is_read(tmp_path, pattern):
    write(tmp_path / "stars/a.csv", as_text(RATINGS[:20]))
    write(tmp_path / "stars_all/new/b.csv", as_text(RATINGS[20:]))
    (tmp_path / "stars_all/old").symlink_to("../stars")
    assert_ranks_as(tmp_path / "stars_all" / pattern)


def test_copies_and_links_beside_a_partition_add_no_rows(tmp_path):
    for folder in ("_day=2", "._day=2.tmp"):
        write(tmp_path / folder / "a.csv", as_text())
    (tmp_path / "Current").symlink_to("_day=2")
    (tmp_path / "_day=2/up").symlink_to("..")
    result = assert_ranks_as(tmp_path, attribute="_day", min_class_size=1)
    assert [one.name for one in result.summary.attributes["_day"].classes] == ["2"]
    write(tmp_path / "_old_day=2/a.csv", as_text())
    assert "side by side" in refusal(tmp_path)


def test_a_broken_link_is_named(tmp_path):
    write(tmp_path / "a.csv", as_text())
    (tmp_path / "b.csv").symlink_to("gone.csv")
    assert "b.csv does not exist" in refusal(tmp_path)


@pytest.mark.parametrize("pattern", ["", "**/*.parquet", "**/*"])
def test_a_job_never_reads_its_own_output(tmp_path, pattern):
    pq.write_table(as_table(), tmp_path / "log.parquet")
    for _ in range(2):
        assert_ranks_as(tmp_path / pattern, out=tmp_path / "out")


def test_a_file_name_in_latin_1(tmp_path):
    path = write(tmp_path / "log" / os.fsdecode(b"r\xe9sum\xe9.csv"), as_text() + "1,a,x,5\n")
    result = distrep.rank(path.parent, max_invalid=0.1, out=tmp_path / "out")
    assert result.summary.input.rows == len(RATINGS) + 1


@pytest.mark.parametrize("zeros", [20, 300_000, 9 << 20])
def test_a_half_written_file_is_refused(tmp_path, zeros):
    path = write(tmp_path / "r.csv", (as_text() * 100).encode() + bytes(zeros))
    assert "half written" in refusal(path, max_invalid=1)
    assert "half written" in refusal(write(path, bytes(zeros)))


def test_a_file_s_own_times_beat_a_folder_s(tmp_path):
    names = ("user", "item", "rating", "left_on")
    text = as_text(header=names, time=lambda time: f"{time:%a %b %d %T %z %Y}")
    path = write(tmp_path / "date=2025-12-31/log/r.csv", text)
    for source in (tmp_path, path.parent, path):
        assert_ranks_as(source)
    write(path, as_text(header=names))
    assert "--time-column" in refusal(path)


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("created_utc", epoch),
        ("posted_at", epoch),
        ("published_at", lambda time: time.isoformat()),
        ("left_on", lambda time: f"{time:%d-%b-%y %T}"),
    ],
)
@pytest.mark.parametrize("folder", ["log", "date=2025-12-31"])
def test_times_under_other_names_count(tmp_path, name, time, folder):
    write(tmp_path / folder / "r.csv", as_text(header=("user", "item", "rating", name), time=time))
    assert_ranks_as(tmp_path)


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), data := io.BytesIO())
    return data.getvalue()


def as_csv(rows):
    lines = [",".join(str(cell or "") for cell in row.values()) for row in rows]
    return "\n".join(["user,item,rating", *lines]).encode()


FORMATS = [
    as_parquet,
    as_csv,
    lambda rows: as_csv(rows).decode().replace(",", ";").encode("utf-16"),
    lambda rows: gzip.compress(as_csv(rows)),
    lambda rows: zipped({"in/desktop.csv": as_csv(rows), "README": "Hello"}),
    lambda rows: "\n".join(map(json.dumps, rows)).encode(),
]
FOLDERS = ["log", "log_all", "day=1", "day=2", "_day=1", "runs", "latest", "a b", "[x]", "é"]
NAMES = ["desktop.csv", "thumbs", "part-0", "manifest.csv", "latest.json", "r.txt", "x=1.csv"]
PATHS = st.tuples(st.lists(st.sampled_from(FOLDERS), max_size=3), st.sampled_from(NAMES))


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    paths=st.lists(
        PATHS.map(lambda p: "/".join([*p[0], p[1]])), min_size=1, max_size=6, unique=True
    ),
    pattern=st.sampled_from(["", "*", "**/*"]),
    batch_rows=st.integers(1, 9),
    data=st.data(),
)
def test_every_row_is_used_once_or_counted(tmp_path_factory, paths, pattern, batch_rows, data):
    top = tmp_path_factory.mktemp("layout")
    root, expected = top / "log_all", []
    for number, name in enumerate(paths):
        stars = data.draw(st.lists(st.sampled_from([1, 4, None]), min_size=1, max_size=5))
        rows = [{"user": f"u{number}", "item": f"i{n}", "rating": r} for n, r in enumerate(stars)]
        content, path = data.draw(st.sampled_from(FORMATS))(rows), root / name
        expected += [tuple(row.values()) for row in rows]
        way = data.draw(st.sampled_from(["plain", "outside", "linked too", "hidden copy"]))
        write(path, content)
        if way == "outside":
            path.unlink()
            path.symlink_to(write(top / "log" / str(number), content))
        elif way == "linked too":
            (root / f"Link{number}").symlink_to(data.draw(st.sampled_from([path, path.parent])))
        elif way == "hidden copy":
            hidden = data.draw(st.sampled_from([".day=1.tmp/a", "_temporary/a", "a._COPYING_"]))
            write(path.parent / hidden, content)
    try:
        found, tally = read(root / pattern, batch_rows)
    except distrep.InputError as error:
        found, tally = str(error), None
    if tally is None:
        assert "side by side" in found
        assert "_day=" in "".join(paths)
    else:
        assert Counter(found) == Counter(row for row in expected if row[2])
        assert tally.rows == len(expected) == len(found) + sum(tally.skipped.values())


def test_rows_below_many_blank_lines_are_read_or_refused(tmp_path):
    write(tmp_path / "a.csv", as_text(RATINGS[:30]))
    write(tmp_path / "b.csv", as_text(RATINGS[30:]).replace("\n", "\n" * 40, 1))
    assert_ranks_as(tmp_path)
    write(tmp_path / "c.csv", "\n" * 200 + as_text())
    assert "c.csv has no row within the limit" in refusal(tmp_path)
