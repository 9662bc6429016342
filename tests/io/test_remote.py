"""Inputs on a real S3 server."""

import gzip
import io

import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import distrep
from tests.io.logs import RATINGS, as_table, as_text, assert_ranks_as, batches, opened
from tests.io.test_parquet import many_rows
from tests.runtime.conftest import bucket, s3_endpoint  # noqa: F401


def parquet(table, **how):
    pq.write_table(table, data := io.BytesIO(), **how)
    return data.getvalue()


@pytest.fixture
def store(bucket):  # noqa: F811
    return bucket


def test_a_folder_and_a_glob_of_mixed_formats(store):
    store.folder.write("day=1/a", parquet(as_table()[:20]))
    store.folder.write("day=2/b.csv", as_text(RATINGS[20:40]).encode())
    store.folder.write("day=3/c.gz", gzip.compress(as_text(RATINGS[40:]).encode()))
    store.folder.write("_SUCCESS", b"")
    for source in (store.url, f"{store.url}/day=*"):
        assert_ranks_as(source, storage_options=store.options)


def test_a_delta_table(store, tmp_path):
    write_deltalake(tmp_path, as_table()[:5])
    write_deltalake(tmp_path, as_table(), mode="overwrite")
    store.folder.fs.put(f"{tmp_path}/", store.path, recursive=True)
    assert_ranks_as(store.url, storage_options=store.options)


def test_a_task_fetches_only_its_own_range_and_notices_a_change(store, monkeypatch):
    data = parquet(many_rows(600_000), row_group_size=100_000)
    store.folder.write("r.parquet", data)
    source = opened(store.url, store.options).ratings
    fetched = []
    fetch = type(store.folder.fs.open(f"{store.path}/r.parquet"))._fetch_range

    def counting(file, start, end):
        fetched.append(end - start)
        return fetch(file, start, end)

    monkeypatch.setattr("s3fs.S3File._fetch_range", counting)
    [batch] = source.splits(100_000)[2].read(100_000)
    assert len(batch.user) == 100_000
    assert 0 < sum(fetched) < len(data) / 4
    store.folder.write("r.parquet", data[:1000] + b"x" + data[1001:])
    with pytest.raises(distrep.RunFailed, match="changed"):
        list(batches(source, 100_000))
