"""Archives, JSON, workbooks, MovieLens folders, and tables in Python."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sys
import zipfile

import dask.dataframe as dd
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import distrep
from tests.io.logs import (
    NAMES,
    RATINGS,
    as_table,
    as_text,
    assert_ranks_as,
    epoch,
    make_ratings,
    means,
    opened,
    read,
    refusal,
    write,
)

TEXT = as_text().encode()


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


PACKED = {
    "gzip": gzip.compress(TEXT),
    "joined gzip": gzip.compress(TEXT[:500]) + gzip.compress(TEXT[500:]),
    "gzip of UTF-16": gzip.compress(as_text().encode("utf-16")),
    "bz2": bz2.compress(TEXT, 1),
    "xz": lzma.compress(TEXT),
    "zstd": pa.compress(TEXT, "zstd", asbytes=True),
    "zip": zipped({"r.csv": TEXT, "__MACOSX/._r.csv": b"\0\5", "README.txt": "Hello"}),
    "zip of parts": zipped({"a/1.csv": as_text(RATINGS[:9]), "a/2.csv": as_text(RATINGS[9:])}),
}


@pytest.mark.parametrize("kind", PACKED)
def test_archives_are_read_and_truncated_ones_are_refused(tmp_path, kind):
    assert_ranks_as(write(tmp_path / "log", PACKED[kind]))
    assert "truncated" in refusal(write(tmp_path / "log", PACKED[kind][:-30]))


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"r.csv": data})])
def test_an_archive_over_the_limit_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr("distrep.io.formats.text.FREE_EXPANSION", 1 << 20)
    assert "limit" in refusal(write(tmp_path / "log", pack(b"1,2,3\n" * 10**6)))


def test_the_rows_of_an_archive_are_not_underestimated(tmp_path):
    text = as_text(make_ratings(30_000)).encode()
    for data in (gzip.compress(text), zipped({"r.csv": text})):
        assert 30_000 <= opened(write(tmp_path / "log", data)).ratings.estimated_rows < 60_000


RECORDS = [dict(zip(NAMES, (*r[:3], epoch(r.time)), strict=True)) for r in RATINGS]


def json_lines(records, **how):
    return "".join(json.dumps(record, **how) + "\n" for record in records)


JSON = {
    "plain": json_lines(RECORDS),
    "gzip": gzip.compress(json_lines(RECORDS, ensure_ascii=False).encode()),
    "BOM and CRLF": "\ufeff" + json_lines(RECORDS).replace("\n", "\r\n\r\n"),
    "all strings": json_lines({key: str(value) for key, value in r.items()} for r in RECORDS),
    "drifting types": json_lines(
        {key: str(value) if place % 3 else value for key, value in record.items()}
        for place, record in enumerate(RECORDS)
    ),
    "float ids": json_lines(record | {"user": float(record["user"])} for record in RECORDS),
    "unused nests": json_lines(r | {"style": [{"a": 1}, "b", [2]][r["user"] % 3]} for r in RECORDS),
    "another name": json_lines(
        dict(zip((*NAMES[:3], "when"), map(str, rating), strict=True)) for rating in RATINGS
    ),
    "NaN and half an emoji": json_lines(r | {"x": float("nan"), "y": "\ud83d"} for r in RECORDS),
    "one list": json.dumps(RECORDS, indent=2),
}


@pytest.mark.parametrize("form", JSON)
def test_json(tmp_path, form):
    assert_ranks_as(write(tmp_path / "log", JSON[form]))


@pytest.mark.parametrize(("rest", "said"), [("", "complete list"), ("\0" * 50, "half written")])
def test_a_truncated_json_list_is_refused(tmp_path, rest, said):
    assert said in refusal(write(tmp_path / "log", JSON["one list"][:-40] + rest))


@pytest.mark.parametrize("key", ["timestamp", "when"])
def test_a_key_that_comes_late_in_a_compressed_file_is_asked_about(tmp_path, key):
    late = [dict(zip((*NAMES[:3], key), map(str, rating), strict=True)) for rating in RATINGS]
    early = [{"user": 1000 + n, "item": "Dune", "rating": 1} for n in range(2100)]
    path = write(tmp_path / "log", gzip.compress(json_lines(early + late).encode()))
    assert f"--header {key}" in refusal(path)
    assert opened(path, header=key).records[0].columns["time"] == key


def test_folders_in_a_zip_are_columns(tmp_path):
    members = {f"item={item}/r.csv": "user,rating\n1,3\n" for item in "ab"}
    assert read(write(tmp_path / "r.zip", zipped(members)))[0] == [("1", "a", 3), ("1", "b", 3)]


def test_large_json_ids_stay_apart(tmp_path):
    users = [1.0, 2**53, 2**53 + 1, 2**70]
    path = write(tmp_path / "log", json_lines({"user": u, "item": 1, "rating": 3} for u in users))
    assert [row[0] for row in read(path)[0]] == ["1", *map(str, users[1:])]


@pytest.mark.parametrize(
    "line", ['{"user": "secret", "it', "null", "[1]", "{}, {}", "# note", "[" * 10**5]
)
def test_a_broken_json_line_is_invalid(tmp_path, line):
    found, tally = read(write(tmp_path / "log", f"{JSON['plain']}{line}\n{JSON['plain']}"))
    assert (len(found), tally.skipped) == (120, {"ragged_row": 1})
    assert "secret" not in str(tally.examples)


CELLS = [NAMES, *((*r[:3], r.time.replace(tzinfo=None)) for r in RATINGS)]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": CELLS},
        {"data": CELLS[1:]},
        {"data": [(*NAMES[:3], "when"), *CELLS[1:]]},
        {
            "data": [
                ["Our ratings"],
                [],
                *([None, *row] for row in CELLS[:9]),
                [],
                *([None, *row] for row in CELLS[9:]),
            ]
        },
        {"data": [[f" {cell} " for cell in row] for row in CELLS]},
        {"notes": [["made by", "us"], ["rows", 60]], "data": CELLS},
    ],
)
def test_workbooks(tmp_path, sheets):
    assert_ranks_as(workbook(tmp_path / "r.xlsx", **sheets))


def test_cells_of_a_workbook_keep_their_tabs_quotes_and_line_breaks(tmp_path):
    ratings = make_ratings(items=('a 5" disk', '"Heat"', "one\ttwo", "one\ntwo", 'c:\\"x'))
    rows = [NAMES, *((*r[:3], epoch(r.time)) for r in ratings)]
    assert_ranks_as(workbook(tmp_path / "r.xlsx", data=rows), ratings)


def test_one_workbook_may_hold_ratings_and_users(tmp_path):
    path = workbook(tmp_path / "r.xlsx", people=[("user", "sex"), (101, "F")], data=CELLS)
    result = assert_ranks_as(path, users=path, attribute="sex", min_class_size=1)
    assert result.summary.attributes["sex"].classes[0].name == "F"


def test_ids_too_long_for_a_workbook_are_refused(tmp_path):
    rows = [NAMES[:3], *((10**17 + n, "a", 3) for n in range(2))]
    assert "rounded" in refusal(workbook(tmp_path / "r.xlsx", data=rows))


def test_two_likely_sheets_are_asked_about(tmp_path):
    path = workbook(tmp_path / "r.xlsx", old=CELLS[:5], new=CELLS)
    assert all(word in refusal(path) for word in ("'old'", "'new'", "--sheet"))
    assert_ranks_as(path, sheet="new")


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "r.xlsx")
    assert "limit" in refusal(tmp_path / "r.xlsx")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    for module in ("python_calamine", "deltalake"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "distrep[excel]" in refusal(workbook(tmp_path / "r.xlsx", data=CELLS))
    assert "distrep[delta]" in refusal(write(tmp_path / "t/_delta_log/0.json", "{}").parents[1])


TITLE = 'Amélie: "Fabuleux", Le (2001)'
MOVIELENS = {
    "100K": {
        "u.data": "1\t7\t5\t881250949\n2\t7\t3\t881250950\n",
        "u.user": "1|24|M|technician|85711\n2|53|F|other|94043\n",
        "u.item": f"7|{TITLE}|01-Jan-2001||http://x{'|0' * 19}\n".encode("latin-1"),
        "u1.base": "9\t7\t1\t881250949\n",
    },
    "1M": {
        "ratings.dat": "1::7::5::978300760\n2::7::3::978300761\n",
        "users.dat": "1::M::1::10::48067\n2::F::56::16::70072\n",
        "movies.dat": f"7::{TITLE}::Comedy|Romance\n".encode("latin-1"),
        "README": "About",
    },
    "10M": {
        "ratings.dat": "1::7::4.5::978300760\n2::7::3.5::978300761\n",
        "movies.dat": f"7::{TITLE}::Comedy|Romance\n",
        "tags.dat": "1::7::funny::978300760\n",
        "allbut.pl": "#!perl",
    },
    "latest": {
        "ratings.csv": "userId,movieId,rating,timestamp\r\n1,7,4.5,9\r\n2,7,3.5,9\r\n",
        "movies.csv": 'movieId,title,genres\r\n7,"Amélie: ""Fabuleux"", Le (2001)",Comedy\r\n',
        "links.csv": "movieId,imdbId,tmdbId\r\n7,0211915,194\r\n",
    },
}


@pytest.mark.parametrize("edition", MOVIELENS)
@pytest.mark.parametrize("packed", [False, True])
def test_movielens_as_it_is_downloaded(tmp_path, edition, packed):
    files = {f"ml/{name}": content for name, content in MOVIELENS[edition].items()}
    for name, content in files.items():
        write(tmp_path / name, content)
    source = write(tmp_path / "ml.zip", zipped(files)) if packed else tmp_path / "ml"
    ages = {"100K": ["24", "53"], "1M": ["<18", "56+"]}.get(edition)
    result = distrep.rank(source, attribute=ages and "age", min_class_size=1)
    assert result.items[["item", "mean", "title"]].values.tolist() == [[7, 4, TITLE]]
    if ages:
        assert [entry.name for entry in result.summary.attributes["age"].classes] == ages


def test_a_second_file_of_ratings_is_never_passed_over(tmp_path):
    write(tmp_path / "ratings.csv", as_text(RATINGS[:9]))
    write(tmp_path / "ratings-2.csv", as_text(RATINGS[9:]))
    assert_ranks_as(tmp_path)


FRAME = as_table().to_pandas()
TABLES = {
    "pandas": lambda: FRAME,
    "index": lambda: FRAME.set_index(["user", "item"]),
    "no names": lambda: FRAME.set_axis(range(4), axis="columns"),
    "objects": lambda: FRAME.astype(object),
    "nullable": lambda: FRAME.convert_dtypes(),
    "Arrow-backed": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda: FRAME.astype("category"),
    "unused objects": lambda: FRAME.assign(extra=[{1}, "a", 2j] * 20, z=1j),
    "Arrow": lambda: pa.concat_tables([as_table()[:7], as_table()[7:]]),
    "Arrow stream": lambda: as_table().to_reader(7),
    "several": lambda: [FRAME[:7], as_table()[7:]],
    "Dask": lambda: dd.from_pandas(FRAME, npartitions=3),
    "Dask, shuffled": lambda: dd.from_pandas(FRAME, npartitions=3).shuffle("item"),
    "Dask, first part empty": lambda: dd.from_map(lambda rows: FRAME[:rows], [0, 60]),
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables_in_python(kind):
    assert_ranks_as(TABLES[kind]())


def test_objects_of_mixed_types_are_text():
    frame = pd.DataFrame({"user": [1, "1", "b"], "item": [7, 7, "x"], "rating": ["4", 2, 3.5]})
    assert means(distrep.rank(frame)) == {"7": 3, "x": 3.5}


def test_what_is_no_table_is_refused():
    assert "dict cannot be read" in refusal({"user": [1]})


@pytest.mark.parametrize(
    "make", [pa.table, pd.DataFrame, lambda c: dd.from_dict(c, npartitions=50)]
)
def test_a_task_carries_only_its_own_rows(make):
    table = make({name: list(range(1, 50_001)) for name in NAMES[:3]})
    assert len(pickle.dumps(opened(table).ratings.splits(1000)[7])) < 40_000


@pytest.mark.parametrize("form", ["lazy", "persisted", "shuffled"])
def test_a_dask_table_on_a_cluster(cluster, form):
    frame = dd.from_pandas(FRAME, npartitions=4).map_partitions(lambda rows: rows[::-1])
    if form == "shuffled":
        with cluster.as_current():
            assert_ranks_as(frame.shuffle("item"), client=cluster)
    else:
        assert_ranks_as(cluster.persist(frame) if form == "persisted" else frame, client=cluster)


def test_parquet_and_a_workbook_in_a_zip(tmp_path):
    pq.write_table(as_table(RATINGS[:30]), parquet := io.BytesIO())
    pd.DataFrame(RECORDS[30:]).to_excel(book := io.BytesIO(), index=False)
    members = {"a.parquet": parquet.getvalue(), "b.xlsx": book.getvalue()}
    assert_ranks_as(path := write(tmp_path / "r.zip", zipped(members)))
    assert "Unpack" in refusal(write(path, zipped(members | {"_delta_log/0.json": "{}"})))
