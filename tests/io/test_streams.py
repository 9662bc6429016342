"""Polars, DuckDB and other Arrow streams, and files behind HTTP."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import distrep
from distrep.io.inputs.log import LogInput
from distrep.io.inputs.table import Store
from distrep.io.settings import LogSettings
from distrep.runtime.storage import Folder
from tests.io.logs import (
    as_table,
    as_text,
    assert_ranks_as,
    batches,
    make_ratings,
    read,
    refusal,
    write,
)

TABLE = as_table().append_column("group", [["F", "M"] * 30]).append_column("note", [["x"] * 60])
TABLES = {
    "Polars": lambda: pl.from_arrow(TABLE),
    "categories": lambda: pl.from_arrow(TABLE).cast(
        {"item": pl.Categorical, "group": pl.Categorical}
    ),
    "lazy Polars": lambda: pl.from_arrow(TABLE).lazy().filter(pl.col("rating") > 0),
    "DuckDB": lambda: duckdb.connect().from_arrow(TABLE).order("item"),
    "record batch": lambda: TABLE.to_batches()[0],
}


@pytest.mark.parametrize("kind", TABLES)
def test_arrow_tables_of_other_libraries(kind):
    assert_ranks_as(TABLES[kind](), attribute="group", min_class_size=1)
    options = {"where": "rating!=3", "attribute": "group"}
    assert sorted(read(TABLES[kind](), 7, **options)[0]) == sorted(read(TABLE, **options)[0])


def test_a_stream_on_a_cluster(cluster):
    assert_ranks_as(TABLES["DuckDB"](), client=cluster)


def test_a_stream_is_not_held(tmp_path):
    names, peaks, before = ["user", "item", "rating"], [], pa.total_allocated_bytes()

    def produce():
        for _ in range(60):
            peaks.append(pa.total_allocated_bytes() - before)
            yield pa.record_batch([pa.repeat(3, 100_000) for _ in names], names)

    stream = pa.RecordBatchReader.from_batches(
        pa.schema(dict.fromkeys(names, pa.int64())), produce()
    )
    log = LogInput(LogSettings.parse({"ratings": stream}), Store({}, Folder.at(str(tmp_path))))
    assert sum(len(batch.user) for batch in batches(log.ratings, 10**6)) == 6_000_000
    assert max(peaks) < 6_000_000 * 24 / 3


SMALL, LARGE = as_text().encode(), as_text(make_ratings(60_000)).encode()


class Server(BaseHTTPRequestHandler):
    """The path says how to misbehave."""

    def do_GET(self):
        _, fault, size = self.path.split("/")
        body = stated = LARGE if size == "large" else SMALL
        status = int(fault) if fault.isdigit() else 200
        if fault == "good" and (wanted := self.headers["Range"]):
            start, end = map(int, wanted.removeprefix("bytes=").split("-"))
            body = stated = body[start : end + 1]
            status = 206
        if fault == "unpacks" and self.command == "HEAD":
            stated = gzip.compress(body, 0)[: len(body) * 3 // 4]
        self.send_response(status)
        if fault != "no-length":
            self.send_header("Content-Length", str(len(stated)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("path", ["good/large", "good/small", "no-ranges/small", "unpacks/small"])
def test_the_whole_file_is_read_over_http(url, path):
    assert read(f"{url}/{path}", 25_000)[1].rows == (60_000 if "large" in path else 60)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("no-ranges/large", "Download it"),
        ("unpacks/large", "Download it"),
        ("no-length/small", "no known size"),
        ("401/small", "may not be read"),
        ("404/small", "does not exist"),
    ],
)
def test_what_a_retry_cannot_mend_is_bad_input(url, path, said):
    assert said in refusal(f"{url}/{path}")


def test_a_failing_server_is_worth_a_retry(url):
    with pytest.raises(distrep.RunFailed, match="503"):
        distrep.rank(f"{url}/503/small")


def test_a_delta_table_is_opened_by_the_url_that_was_given(tmp_path, monkeypatch):
    """The file system's own spelling of a path can lack the account of an Azure URL."""
    asked = []

    def refuse(location, **_):
        asked.append(location)
        raise distrep.InputError("Opened.")

    monkeypatch.setattr("deltalake.DeltaTable", refuse)
    write(tmp_path / "_delta_log/0.json", "{}")
    refusal(f"file://{tmp_path}")
    assert asked == [f"file://{tmp_path}"]
