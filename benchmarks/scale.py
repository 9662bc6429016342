"""Count what a ranking of 100 billion ratings on 100 workers would ask of its store and caller.

The job is a real one on a thousandth of the rows, with every size of a task cut to a thousandth.
So it has as many tasks, parcels and reads as the large one, and each read has a thousandth of the
bytes. A tenth of the shape has a tenth of the ratings, the users and the workers.
"""

import json
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from harness import arguments, conclude, measure

import distrep
from distrep.blocks import log, sizing
from distrep.disparity import compare
from distrep.runtime import job
from distrep.runtime.runner import Runner, Threads
from distrep.runtime.storage import Folder

SHRINK = 1000
RATINGS, USERS, ITEMS, WORKERS = 100 * 10**9, 10**9, 2 * 10**6, 100
THREADS, TASK_MEMORY = 8, 1_460_000_000
"""Of a worker with 16 GB."""
FILE_ROWS, ROW_GROUP_ROWS = 26_000_000, 1_300_000


def write_log(folder: Path, share: float) -> None:
    random, users = np.random.default_rng(0), int(USERS * share / SHRINK)
    user_ids, rows = random.choice(2**40, users, replace=False), FILE_ROWS // SHRINK
    quality, files = random.normal(3.5, 0.6, ITEMS // SHRINK), int(RATINGS * share / FILE_ROWS)
    (folder / "ratings").mkdir(parents=True, exist_ok=True)
    for index in range(files):
        item = random.integers(len(quality), size=rows)
        moments = (index + random.random(rows)) / files * 730 * 86_400_000
        table = {
            "user": random.choice(user_ids, rows),
            "item": item,
            "rating": np.rint(random.normal(quality[item], 0.8)).clip(1, 5),
            "time": pa.array(1_700_000_000_000 + moments.astype(np.int64), pa.timestamp("ms")),
        }
        write(table, folder / "ratings" / f"{index:05}.parquet")
    write({"user": user_ids, "gender": random.choice(["F", "M"], users)}, folder / "users.parquet")


def write(columns: dict, path: Path) -> None:
    pq.write_table(pa.table(columns), path, row_group_size=ROW_GROUP_ROWS // SHRINK)


@contextmanager
def shaped(share: float):
    """The sizes that the large job would choose, shrunk, and its slots on one thread."""
    slots, real = int(WORKERS * share) * THREADS, sizing.TaskSizes.of
    large = real(int((RATINGS + USERS) * share), 16, Runner(slots, TASK_MEMORY, 0), is_local=False)
    sizes = replace(
        large, batch_rows=large.batch_rows // SHRINK, bucket_rows=large.bucket_rows // SHRINK
    )

    @contextmanager
    def open_runner(*_: object):
        with Threads(1) as threads:
            yield Runner(slots, TASK_MEMORY, 3_700_000_000, threads)

    limits = (sizing, "_MOST_TASK_ROWS"), (log, "_SHARE_RATINGS"), (compare, "_FAST_RANGE_USERS")
    with ExitStack() as stack:
        stack.enter_context(patch.object(sizing.TaskSizes, "of", lambda *_: sizes))
        stack.enter_context(patch.object(job, "open_runner", open_runner))
        for module, name in limits:
            stack.enter_context(patch.object(module, name, getattr(module, name) // SHRINK))
        yield sizes


@contextmanager
def counting(counts: Counter):
    """Requests to scratch, and tasks. A worker keeps its own copy of the blocks that it reads."""
    read, create, compute, copied = Folder.read, Folder.create, Threads.compute, set()

    def counted_read(folder: Folder, name: str, *bounds: int):
        content = read(folder, name, *bounds)
        if name not in copied:
            # A vector of fixed size, such as the screen's traffic, was not shrunk.
            size = content.size * (SHRINK if content.size < 10**6 else 1)
            counts.update({"reads": 1, "bytes read": size, f"reads of {name.split('-')[0]}": 1})
        if name.startswith("blocks-"):
            copied.add(name)
        return content

    def counted_create(folder: Folder, name: str):
        counts["writes"] += 1
        return create(folder, name)

    def counted_compute(threads: Threads, graph, report):
        counts["tasks"] += len(graph.nodes)
        return compute(threads, graph, report)

    with (
        patch.object(Folder, "read", counted_read),
        patch.object(Folder, "create", counted_create),
        patch.object(Threads, "compute", counted_compute),
    ):
        yield


def held() -> int:
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def run(folder: Path, share: float) -> None:
    """Tasks are tiny here, so what this process gains is the index, the graphs and the results."""
    inputs = {"users": folder / "users.parquet", "harmonize": "gender", "scale": "1:5"}
    distrep.rank(folder / "ratings/00000.parquet", **inputs, min_coverage=0)  # Loads everything.
    counts, before = Counter(), held()

    def watch() -> None:
        while True:
            counts["memory"] = max(counts["memory"], held() - before)
            time.sleep(0.2)

    threading.Thread(target=watch, daemon=True).start()
    with shaped(share) as sizes, counting(counts):
        distrep.rank(folder / "ratings", **inputs)
    counts["steps"] = len(sizes.spans(sizes.user_groups)) + 1
    print(json.dumps(counts | Counter(requests=counts["reads"] + counts["writes"])))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--share", type=float, help="run only this share of the shape")
    args = parser.parse_args()
    if args.share:
        folder = args.folder / f"shape-{args.share:g}"
        if not (folder / "users.parquet").exists():
            write_log(folder, args.share)
        sys.exit(run(folder, args.share))
    tenth, whole = (
        json.loads(measure(sys.executable, __file__, args.folder, "--share", share).stdout)
        for share in (0.1, 1)
    )
    for name, value in whole.items():
        print(f"{name:22} {tenth.get(name, 0):>20,} {value:>20,}")
    growth = {name: whole[name] / tenth[name] for name in ("requests", "tasks", "memory")}
    mean_read = whole["bytes read"] / whole["reads"] / 1e6
    conclude(
        {
            **{f"{name} grow at most twelvefold ({x:.1f})": x <= 12 for name, x in growth.items()},
            f"reads average 1 MB or more ({mean_read:.2f})": mean_read >= 1,
            f"the caller needs under 4 GB ({whole['memory'] / 1e9:.2f})": whole["memory"] < 3.7e9,
        }
    )
