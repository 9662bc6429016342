import errno
import json
import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import distrep
from distrep.errors import InputError, ResultRejected
from distrep.runtime import personal
from distrep.runtime.pointer import Pointers
from distrep.runtime.storage import is_in_ram
from tests.runtime.jobs import empty_job, files_in, finish, latest_id, out_of, publish, run_ids


def test_a_run_is_published_whole_and_nothing_else_is_left(store):
    run = publish(**store)
    files = files_in(out_of(store))
    names = {f"runs/{run.id}/{name}" for name in ("items.parquet", "report.html", "summary.json")}
    assert set(files) - {".lock"} == {"latest.json", *names}
    assert json.loads(files["latest.json"]) == {"run": f"runs/{run.id}"}
    assert run.table("items").to_pydict() == {"item": [run.id]}


def test_the_link_follows_the_pointer_and_survives_a_move(tmp_path):
    runs = [publish(out=tmp_path / "out") for _ in range(2)]
    (tmp_path / "out").rename(tmp_path / "moved")
    assert (tmp_path / "moved/latest").resolve() == tmp_path / "moved/runs" / runs[1].id


def test_a_disk_without_links_still_gets_the_pointer(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EOPNOTSUPP, "Operation not supported")

    monkeypatch.setattr(os, "symlink", refuse)
    store = {"out": str(tmp_path), "storage_options": {}}
    run = publish(**store)
    assert latest_id(store) == run.id


def test_a_failure_leaves_the_output_as_it_was(store):
    def fail():
        with empty_job(**store) as job:
            job.scratch.write("ratings", b"personal")
            job.output.write("items.parquet", b"half")
            raise InputError("Bad.")

    publish(**store)
    before = files_in(out_of(store))
    with pytest.raises(InputError):
        fail()
    assert files_in(out_of(store)) == before


def test_folders_made_for_a_job_that_publishes_nothing_are_removed(tmp_path):
    with empty_job(out=tmp_path / "a/out", scratch=tmp_path / "b/scratch", dry_run=True):
        assert sorted(os.listdir(tmp_path)) == ["a", "b"]
    assert os.listdir(tmp_path) == []


def test_an_output_that_is_a_file_is_bad_input(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="Cannot write to"):
        publish(out=tmp_path / "out")


def test_a_slow_run_does_not_move_latest_back(store):
    with empty_job(**store) as slow:
        quick = publish(**store)
        finish(slow)
    assert run_ids(store) == [slow.id, quick.id]
    assert latest_id(store) == quick.id


def test_a_backfill_does_not_move_latest_back(store):
    march = publish(**store, as_of="2020-03-01")
    january = publish(**store, as_of="2020-01-01T00:00:00+01:00")
    assert latest_id(store) == march.id
    again = publish(**store, as_of="2020-03-01")
    assert latest_id(store) == again.id
    with empty_job(**store, as_of="2020-02-01") as february:
        assert february.previous.id == january.id


def test_a_time_in_the_future_does_not_hold_latest_for_good(store):
    publish(**store, as_of="2999-01-01")
    assert publish(**store).id == latest_id(store)


def test_runs_that_end_at_once_leave_the_newest_current(store):
    together = threading.Barrier(6)

    def run(_):
        with empty_job(**store, threads=1) as job:
            together.wait(60)
            return finish(job)

    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(run, range(6)))
    assert latest_id(store) == max(runs, key=lambda run: run.time).id
    assert all(run.table("items")["item"].to_pylist() == [run.id] for run in runs)


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_on_s3_a_pointer_that_moves_after_it_was_read_is_read_again(
    bucket, monkeypatch, earlier_runs
):
    store = {"out": bucket.url, "storage_options": bucket.options}
    choose, overtakers = Pointers._choose_current, []

    def choose_then_be_overtaken(pointers, run):
        monkeypatch.setattr(Pointers, "_choose_current", choose)
        chosen = choose(pointers, run)
        if not overtakers:
            overtakers.append(publish(**store))
        return chosen

    for _ in range(earlier_runs):
        publish(**store)
    monkeypatch.setattr(Pointers, "_choose_current", choose_then_be_overtaken)
    publish(**store)
    assert latest_id(store) == overtakers[0].id


def test_keep_deletes_only_old_runs_of_the_same_command(store):
    other = publish(**store, command="other")
    runs = [publish(**store).id for _ in range(3)]
    assert run_ids(store) == [other.id, *runs]
    (out_of(store) / "runs/notes").make()
    out_of(store).write("runs/notes/mine.txt", b"mine")
    newest = publish(**store, keep=2)
    assert run_ids(store) == [other.id, runs[2], newest.id]
    folders = {name.split("/")[1] for name in files_in(out_of(store)) if "/" in name}
    assert folders == {*run_ids(store), "notes"}


def test_keep_spares_the_current_run_and_runs_at_work(store):
    with empty_job(**store) as slow:
        slow.output.write("users.parquet", b"so far")
        current = publish(**store)
        backfill = publish(**store, keep=1, as_of="2020-01-01")
        assert finish(slow).folder.read("users.parquet") == b"so far"
    assert run_ids(store) == [backfill.id, slow.id, current.id]


def test_scratch_is_private_whatever_the_umask(tmp_path):
    umask = os.umask(0)
    try:
        with empty_job(out=tmp_path / "out", scratch=tmp_path / "scratch") as job:
            for folder in (job.scratch, job.output):
                assert stat.S_IMODE(Path(folder.path).parent.stat().st_mode) == 0o700
            run = finish(job)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(os.stat(run.folder.path).st_mode) == 0o777


@pytest.mark.skipif(not os.path.isdir("/dev/shm"), reason="no RAM-backed folder to try")
def test_scratch_is_never_in_ram_by_default(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "/dev/shm")
    assert is_in_ram("/dev/shm/out")
    for options in ({}, {"out": f"/dev/shm/distrep-test-{os.getpid()}"}):
        with empty_job(**options) as job:
            assert not job.scratch.path.startswith("/dev/shm")


def test_stored_settings_hold_no_secret_and_no_data(tmp_path):
    run = publish(
        out=tmp_path,
        ratings=["s3://me:hun/ter2@bucket/log", pd.DataFrame({"user": ["hunter2"]})],
        users="https://example.invalid/users.csv?X-Amz-Signature=hunter2",
        exclude_users=["hunter2"],
        storage_options=["secret=hunter2", 'client_kwargs={"token": "hunter2"}'],
    )
    settings = run.stored_summary()["run"]["settings"]
    assert "ter2" not in json.dumps(settings)
    assert settings["ratings"] == ["s3://***@bucket/log", "<DataFrame>"]


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path(folder.path).rglob("*")}


@pytest.mark.parametrize("shared", [False, True])
def test_tables_with_a_row_per_person_are_their_owners_unless_shared(tmp_path, shared):
    umask = os.umask(0o022)
    try:
        with empty_job(out=tmp_path, share_personal_tables=shared) as job:
            personal.declare(job.output, "users.parquet").make()
            personal.declare(job.output, "suspects.parquet")
            personal.declare(job.output, "completed.parquet")
            for name in ("users.parquet/part", "suspects.parquet", "completed.parquet"):
                job.output.write(name, b"")
            found = modes(finish(job).folder)
    finally:
        os.umask(umask)
    folder, file = (0o755, 0o644) if shared else (0o700, 0o600)
    assert found == {
        "users.parquet": folder,
        **dict.fromkeys(["part", "suspects.parquet", "completed.parquet"], file),
        **dict.fromkeys(["items.parquet", "report.html", "summary.json"], 0o644),
    }


def reject(**options):
    with empty_job(**options) as job:
        personal.declare(job.output, "raters.parquet")
        job.output.write("raters.parquet", b"personal")
        with pytest.raises(ResultRejected) as raised:
            finish(job, ["The gate failed."])
    return job.id, str(raised.value)


def test_a_rejected_run_is_kept_apart_without_its_personal_tables(store):
    current = publish(**store)
    before = files_in(out_of(store))
    run_id, message = reject(**store)
    assert message.startswith("The gate failed.")
    assert message.endswith(f"{out_of(store)}/rejected/{run_id}/report.html")
    kept = {
        f"rejected/{run_id}/{name}" for name in ("items.parquet", "report.html", "summary.json")
    }
    assert files_in(out_of(store)).keys() == before.keys() | kept
    with empty_job(**store) as job:
        assert job.previous == current


def test_only_a_few_rejected_runs_of_each_command_are_kept(tmp_path):
    audit, _ = reject(out=tmp_path, command="audit")
    ids = [reject(out=tmp_path)[0] for _ in range(7)]
    assert sorted(os.listdir(tmp_path / "rejected")) == [audit, *ids[2:]]


def test_a_user_that_an_option_names_is_in_no_summary_or_report():
    log = pa.table(
        {"user": ["ann@example.org", "bob@example.org"], "item": [1, 1], "rating": [3, 4]}
    )
    run = distrep.rank(log, single_user="ann@example.org", anonymous_user="bob@example.org")
    for name in ("summary.json", "report.html"):
        assert b"@example.org" not in run.folder.read(name).to_pybytes()
