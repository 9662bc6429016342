"""Parquet as Spark, Hive, Athena, pandas and Polars write it, and Delta tables."""

import json
import pickle
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import distrep
from tests.io.logs import (
    RATINGS,
    as_table,
    as_text,
    assert_ranks_as,
    batches,
    epoch,
    means,
    opened,
    refusal,
    write,
)

TABLE = as_table()


def save(path, table, **how):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **how)
    return path


def having(table, **columns):
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def test_only_the_real_parts_are_read(tmp_path):
    save(tmp_path / "000000_0", TABLE[:20])
    save(tmp_path / "part-1.snappy.parquet", TABLE[20:], use_deprecated_int96_timestamps=True)
    save(tmp_path / "_temporary/0/day=1/part-2.parquet", TABLE)
    save(tmp_path / ".hive-staging/part-3.parquet", TABLE)
    pq.write_metadata(pa.schema({"stale": pa.int8()}), tmp_path / "_metadata")
    for name in ("_SUCCESS", ".part-1.snappy.parquet.crc", "_committed_1", "day=1_$folder$"):
        write(tmp_path / name, "junk")
    assert_ranks_as(tmp_path)
    assert_ranks_as(tmp_path / "*")


def test_linked_files_and_folders_are_followed(tmp_path):
    (tmp_path / "log").mkdir()
    (tmp_path / "log/a").symlink_to(save(tmp_path / "a.parquet", TABLE[:20]))
    (tmp_path / "log/day=2").symlink_to(save(tmp_path / "b/b.parquet", TABLE[20:]).parent)
    assert_ranks_as(tmp_path / "log")


@pytest.mark.parametrize("name", ["part-1.parquet", "part-1"])
@pytest.mark.parametrize("kept", [4, 500, -1])
def test_a_truncated_part_is_named(tmp_path, name, kept):
    write(tmp_path / name, save(tmp_path / "part-0.parquet", TABLE).read_bytes()[:kept])
    assert f"{name} is truncated" in refusal(tmp_path)


def test_a_part_damaged_in_the_middle_is_named(tmp_path):
    data = save(tmp_path / "part-0.parquet", TABLE).read_bytes()
    write(tmp_path / "part-0.parquet", data[:4] + b"\xff" * 60 + data[64:])
    assert "part-0.parquet is truncated or is not valid" in refusal(tmp_path)


@pytest.mark.parametrize("empty", [TABLE[:0], pa.table({"other": pa.nulls(0)})])
def test_an_empty_part_may_sort_first(tmp_path, empty):
    save(tmp_path / "a.parquet", empty)
    assert str(tmp_path) in refusal(tmp_path)
    save(tmp_path / "b.parquet", TABLE)
    assert_ranks_as(tmp_path)


@pytest.mark.parametrize("kind", [pa.null(), pa.float64(), pa.string(), pa.int32()])
@pytest.mark.parametrize("column", ["rating", "timestamp", "group"])
def test_a_column_may_be_all_null_in_one_part(tmp_path, kind, column):
    table = TABLE.append_column("group", [["F"] * len(TABLE)])
    save(tmp_path / "a.parquet", having(table[:5], **{column: pa.nulls(5, kind)}))
    save(tmp_path / "b.parquet", table)
    options = {"repeats": "latest", "withdrawals": "off"}
    result = distrep.rank(tmp_path, attribute="group", min_class_size=1, **options)
    assert result.items.equals(distrep.rank(TABLE).items)


def test_types_order_units_and_zones_may_drift(tmp_path):
    def part(place, **kinds):
        table = TABLE[place * 10 : place * 10 + 10]
        return having(table, **{name: table[name].cast(kind) for name, kind in kinds.items()})

    millis = [epoch(rating.time) * 1000 for rating in RATINGS[40:50]]
    parts = [
        part(0, user=pa.int32(), rating=pa.float32(), timestamp=pa.timestamp("ns", "Asia/Tokyo")),
        part(1, user=pa.float64(), item=pa.large_string(), timestamp=pa.timestamp("ms")),
        part(2, item=pa.dictionary(pa.int32(), pa.string())).select([3, 2, 1, 0]),
        part(3, user=pa.uint16(), item=pa.binary(), rating=pa.decimal128(30, 1)),
        having(part(4, rating=pa.string()), timestamp=millis).rename_columns({"user": "User_ID"}),
    ]
    for place, table in enumerate(parts):
        save(tmp_path / f"{place}.parquet", table)
    write(tmp_path / "5.csv", as_text(RATINGS[50:]))
    assert_ranks_as(tmp_path)


@pytest.mark.parametrize(
    "ids",
    [
        pa.array([1, 2], pa.int16()),
        pa.array([1, 2**64 - 1], pa.uint64()),
        pa.array(["1", "2"]),
        pa.array(["007", "7"], pa.large_string()),
        pa.array([Decimal(1), Decimal(10**30)], pa.decimal128(38)),
        pa.array([b"\xff\0", b"ab"], pa.binary(2)),
        pa.array([uuid.UUID(int=1).bytes, uuid.UUID(int=2**127).bytes], pa.uuid()),
    ],
    ids=lambda ids: str(ids.type),
)
def test_ids_keep_their_type(tmp_path, ids):
    log = pa.table({"user": ids, "item": ids, "rating": [5, 1]})
    result = distrep.rank(save(tmp_path / "r.parquet", log))
    assert result.table("items")["item"].combine_chunks().equals(ids)
    assert set(result.table("users")["user"].to_pylist()) == set(ids.to_pylist())


def test_float_ids_that_may_have_merged_are_refused():
    log = pa.table({"user": [2.0**53, 1.0], "item": [1, 1], "rating": [5, 1]})
    assert "floating-point" in refusal(log)


def test_a_nested_column_is_refused_only_if_it_is_needed(tmp_path):
    path = save(tmp_path / "r.parquet", TABLE.append_column("tags", [[["a"]] * len(TABLE)]))
    assert_ranks_as(path)
    for option in ("user_column", "rating_column", "time_column", "attribute"):
        assert "'tags'" in refusal(path, **{option: "tags"})


def test_a_column_may_be_only_a_folder_key(tmp_path):
    root = tmp_path / "user=not-this"
    for key in ("007", "7", "a%2Fb c", "__HIVE_DEFAULT_PARTITION__"):
        for day, rating in (("2025-01-01", 1), ("2025-01-02", len(key))):
            part = pa.table({"userId": [1], "rating": [rating]})
            save(root / f"item={key}/date={day}/0.parquet", part)
    result = distrep.rank(root, max_invalid=0.5)
    assert means(result) == {"007": 3, "7": 1, "a/b c": 7}
    assert result.users.user.tolist() == [1]


def many_rows(count):
    draw = np.random.default_rng(0)
    user, item = (
        np.where(draw.random(count) < 0.5, 0, draw.integers(0, 9**9, count)) for _ in "ui"
    )
    return pa.table({"user": user, "item": item % 5000, "rating": draw.integers(1, 6, count)})


def test_one_giant_row_group_streams_in_bounded_memory(tmp_path):
    path = save(tmp_path / "r.parquet", many_rows(1_500_000), row_group_size=10**7)
    before, rows, peak = pa.total_allocated_bytes(), 0, 0
    for batch in batches(opened(path).ratings, 20_000):
        rows, peak = rows + len(batch.user), max(peak, pa.total_allocated_bytes() - before)
    assert rows == 1_500_000
    assert peak < rows * 24 / 3


def test_any_layout_of_files_gives_the_same_result(tmp_path):
    table = many_rows(20_000)
    for start in range(0, len(table), 20):
        save(tmp_path / f"tiny/{start}.parquet", table[start : start + 20])
    path = save(tmp_path / "groups.parquet", table, row_group_size=700)
    expected = means(distrep.rank(table, single_user=0))
    for source in (tmp_path / "tiny", path):
        assert means(distrep.rank(source, single_user=0)) == pytest.approx(expected)
        ratings = opened(source).ratings
        assert ratings.estimated_rows == len(table)
        assert [len(batch.user) > 4000 for batch in batches(ratings, 5000)][:4] == [True] * 4
    split = opened(tmp_path / "tiny").ratings.splits(100)[0]
    assert len(pickle.dumps(split)) < 5000


@pytest.mark.parametrize("change", ["rewritten", "truncated", "removed"])
@pytest.mark.parametrize("batches_before", [0, 1])
def test_a_file_that_changes_is_a_retryable_failure(tmp_path, change, batches_before):
    path = save(tmp_path / "r.parquet", TABLE)
    [split] = opened(path).ratings.splits(100)
    reading = split.read(10)
    for _ in range(batches_before):
        next(reading)
    if change == "removed":
        path.unlink()
    else:
        write(path, path.read_bytes()[: 100 if change == "truncated" else None])
    for step in (lambda: list(reading), split.probe):
        with pytest.raises(distrep.RunFailed, match=r"r\.parquet"):
            step()


def test_a_text_file_that_grows_is_a_retryable_failure(tmp_path):
    source = opened(path := write(tmp_path / "r.csv", as_text())).ratings
    write(path, as_text() + "1,a,3,5\n")
    with pytest.raises(distrep.RunFailed, match="changed"):
        list(batches(source))


@pytest.mark.parametrize("partition_by", [None, ["item"], ["user"], ["timestamp"]])
def test_rows_deleted_from_a_delta_table_stay_deleted(tmp_path, partition_by):
    table = having(TABLE, item=[f"{rating.item} 100%" for rating in RATINGS])
    write_deltalake(tmp_path, table[:30], partition_by=partition_by)
    write_deltalake(tmp_path, table[30:], mode="append")
    DeltaTable(tmp_path).delete("rating = 1")
    left = [r._replace(item=f"{r.item} 100%") for r in RATINGS if r.rating != 1]
    assert_ranks_as(tmp_path, left)
    assert "deleted rows" in refusal(tmp_path / "**/*.parquet")


def test_a_column_added_to_a_delta_table_is_null_in_older_files(tmp_path):
    write_deltalake(tmp_path, pa.table({"user": [1], "item": [1], "rating": [5]}))
    later = pa.table({"user": [2], "item": [1], "rating": [3], "group": ["F"]})
    write_deltalake(tmp_path, later, mode="append", schema_mode="merge")
    found = distrep.rank(tmp_path, attribute="group", min_class_size=1).summary.attributes["group"]
    assert [entry.name for entry in found.classes] == ["F", "(unknown)"]


def test_deletion_vectors_are_refused_where_they_are_used(tmp_path):
    write_deltalake(tmp_path, TABLE, configuration={"delta.enableDeletionVectors": "true"})
    assert_ranks_as(tmp_path)
    actions = map(json.loads, (tmp_path / f"_delta_log/{0:020}.json").read_text().splitlines())
    added = next(action["add"] for action in actions if "add" in action)
    vector = {"storageType": "i", "sizeInBytes": 44, "cardinality": 6}
    vector["pathOrInlineDv"] = "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    removed = {"path": added["path"], "dataChange": True, "deletionTimestamp": 1}
    commit = [{"remove": removed}, {"add": added | {"deletionVector": vector}}]
    write(tmp_path / f"_delta_log/{1:020}.json", "\n".join(map(json.dumps, commit)))
    assert "deletion vectors" in refusal(tmp_path)


def test_column_mapping_is_refused(tmp_path):
    write_deltalake(tmp_path, TABLE, configuration={"delta.columnMapping.mode": "name"})
    assert "column mapping" in refusal(tmp_path)


def test_iceberg_is_refused(tmp_path):
    save(tmp_path / "data/0.parquet", TABLE)
    write(tmp_path / "metadata/v1.metadata.json", "{}")
    for source in (tmp_path, tmp_path / "data", tmp_path / "data/*.parquet"):
        assert "Iceberg" in refusal(source)


def test_a_needed_column_that_is_there_twice_is_refused(tmp_path):
    table = TABLE.append_column("rating", TABLE["rating"])
    assert "twice" in refusal(save(tmp_path / "r.parquet", table))
