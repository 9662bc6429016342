"""Work is sized from `--memory`, and what cannot fit is refused with the size that it needs."""

import json
import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import distrep

ROWS = 6_000_000
PEAK = """
import json, sys, threading, time, psutil, distrep
peak, process = 0, psutil.Process()
def watch():
    global peak
    while True:
        memory = process.memory_info()
        peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.005)
threading.Thread(target=watch, daemon=True).start()
summary = distrep.rank(sys.argv[1], out=sys.argv[2], **json.loads(sys.argv[3])).summary
print(json.dumps({"peak": peak, "used": summary.input.used, "top": summary.ranking.top[0].mean}))
"""


def measured(log, **options):
    command = [sys.executable, "-c", PEAK, log, log.parent / "out", json.dumps(options)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_one_row_group_of_which_one_user_has_half_stays_within_the_bound(tmp_path):
    row = np.arange(ROWS)
    user = np.where(row % 2, -1, row // 20)
    rating = np.where(row < ROWS - 2000, 1.0, 5.0)
    log = pa.table({"user": user, "item": row // 2 % 1000, "rating": rating, "time": row})
    pq.write_table(log, tmp_path / "log.parquet", row_group_size=ROWS)
    distrep.rank(log[:100], scale="1:5")  # Compiling takes memory of its own.
    found = measured(tmp_path / "log.parquet", memory="400MB", single_user="-1")
    assert found["used"] == ROWS // 2 + 1000
    assert found["top"] == pytest.approx((2999 + 2 * 5) / 3001, abs=1e-12)
    assert found["peak"] < 400e6


@pytest.mark.parametrize(("count", "length", "mb"), [(300_000, 1000, 500), (1_000_000, 200, 600)])
def test_long_titles_stay_within_the_bound(tmp_path, count, length, mb):
    titles = pc.utf8_rpad(pa.array(np.arange(count)).cast(pa.string()), length, "x")
    items = pa.table({"item": np.arange(len(titles)), "title": titles})
    pq.write_table(items, tmp_path / "items.parquet", row_group_size=20_000)
    pq.write_table(many_items(len(titles)), tmp_path / "log.parquet")
    distrep.rank(many_items(100), items=items[:100])
    found = measured(
        tmp_path / "log.parquet", items=str(tmp_path / "items.parquet"), memory=f"{mb}MB"
    )
    assert found["peak"] < mb * 1e6
    published = pq.read_table(tmp_path / "out/latest/items.parquet").sort_by("item")
    assert published["title"].equals(items["title"])


@pytest.mark.parametrize("column", ["user", "item"])
def test_long_ids_after_short_ones_stay_within_the_bound(tmp_path, column):
    (tmp_path / "log").mkdir()
    for day in range(9):
        row = np.arange(100_000 * day, 100_000 * day + (100_000 if day else 3000))
        log = {"user": row % 30_011, "item": row % 4999}
        log = {name: pa.array(ids).cast(pa.string()) for name, ids in log.items()}
        log[column] = pc.utf8_rpad(log[column], 600 if day else 1, "x")
        pq.write_table(pa.table(log | {"rating": 1 + row % 5}), tmp_path / f"log/{day}.parquet")
    distrep.rank(tmp_path / "log/0.parquet")
    found = measured(tmp_path / "log", memory="500MB")
    assert found["used"] == 803_000
    assert found["peak"] < 500e6


def many_items(count):
    row = np.arange(count)
    return pa.table({"user": row // 10, "item": row, "rating": 1.0 + row % 5})


def test_too_many_items_are_refused_with_a_size_that_is_enough(tmp_path):
    with pytest.raises(distrep.InputError, match="--memory") as refusal:
        distrep.rank(many_items(600_000), memory="360MB", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    enough = re.search(r"--memory (\d+MB)", str(refusal.value))[1]
    assert distrep.rank(many_items(600_000), memory=enough).summary.input.items == 600_000


def test_many_items_take_fewer_threads_before_they_are_refused():
    result = distrep.rank(many_items(2_000_000), memory="750MB", threads=2)
    assert result.summary.input.items == 2_000_000


def test_a_log_too_long_to_keep_track_of_is_refused_before_it_is_read(monkeypatch):
    monkeypatch.setattr("distrep.io.formats.source.Source.estimated_rows", 10**12)
    with pytest.raises(distrep.InputError, match=r"1,000,000,000,000 rows takes .* --memory"):
        distrep.rank(many_items(10), memory="4GB")
