"""A job with nothing in it, for tests of what is round every job."""

import json
import os
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

from distrep.commands.rank.settings import RankSettings
from distrep.runtime.job import open_job
from distrep.runtime.layout import new_run_id
from distrep.runtime.records import InputRecord, Summary
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder


def empty_job(client=None, command="rank", **options):
    return open_job(command, RankSettings.parse(options), client, ["items.parquet"])


def finish(job, failures=()):
    with job.output.create("items.parquet") as file:
        pq.write_table(pa.table({"item": [job.id]}), file)
    rows = InputRecord(rows=12, used=10, skipped={"invalid": 2}, sources=[])
    summary = Summary(command=job.command, run=job.record(), input=rows)
    return job.publish(summary, lambda _: "<html></html>", failures)


def publish(**options):
    with empty_job(**options) as job:
        return finish(job)


def shift_clock(run, days):
    """Make a run look as if its machine's clock had been wrong, and return its new id."""
    summary = run.stored_summary()
    started = datetime.fromisoformat(summary["run"]["started"]) + timedelta(days=days)
    summary["run"] |= {"id": new_run_id(started), "started": started.isoformat()}
    moved = run.folder.parent / summary["run"]["id"]
    moved.make()
    for name in run.folder.files():
        moved.write(name, run.folder.read(name).to_pybytes())
    moved.write("summary.json", json.dumps(summary).encode())
    run.folder.remove_all()
    pointer = json.dumps({"run": f"runs/{moved.name}"}).encode()
    moved.parent.parent.write("latest.json", pointer)
    return moved.name


def run_ids(store):
    return [run.id for run in Run.history(out_of(store))]


def out_of(store):
    return Folder.at(store["out"], store["storage_options"])


def latest_id(store):
    return Run.latest(out_of(store)).id


def files_in(folder):
    """Each file with its content."""
    folder.fs.invalidate_cache()
    paths = [path for path in folder.fs.find(folder.path) if not os.path.islink(path)]
    return {path.removeprefix(f"{folder.path}/"): folder.fs.cat_file(path) for path in paths}
