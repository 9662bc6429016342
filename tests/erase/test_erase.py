import io
import ntpath
import os
import shutil
import signal
import stat
import sys
import uuid
from decimal import Decimal
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

import distrep
from distrep.cli.main import main
from distrep.commands.erase import command, tables
from distrep.commands.erase.report import body
from distrep.errors import InputError, RunFailed
from distrep.report.terminal import show
from distrep.runtime import personal
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from tests.runtime import faults
from tests.runtime.jobs import empty_job, files_in, finish, out_of
from tests.runtime.ranking import USER_PREFIX, small_tasks, write_log
from tests.runtime.s3 import Bucket, refusal


def erase(exclude_users, **options):
    return distrep.erase(exclude_users=exclude_users, **options)


def people(users):
    return pa.table({"user": users, "reputation": pa.array(range(len(users)), pa.float64())})


def publish_with(store, files, **writing):
    with empty_job(**store) as job:
        for name, table in files.items():
            personal.declare(job.output, name.partition("/")[0])
            (job.output / name).parent.make()
            with job.output.create(name) as file:
                pq.write_table(table, file, **writing)
        return finish(job)


def users_of(run, table="users"):
    return run.table(table)["user"].to_pylist()


TABLES = {
    "users.parquet/part-0.parquet": people(["ann", "bob"]),
    "users.parquet/part-1.parquet": people(["cy", "di"]),
    "users.parquet/part-2.parquet": people(["ed"]),
    "suspects.parquet": people(["bob", "di"]),
}


def test_users_leave_every_table_of_every_run_and_nothing_else_changes(store, tmp_path):
    out = out_of(store)
    runs = [publish_with(store, TABLES | {"new.parquet": people(["ed", "di"])}) for _ in range(2)]
    rejected = Run(out / "rejected" / "20200101T000000.000Z-abcdef")
    rejected.folder.make()
    rejected.folder.write("summary.json", b"damaged")
    rejected.folder.write("suspects.parquet", runs[0].folder.read("suspects.parquet"))
    (tmp_path / "ids.txt").write_text("bob\ned\nnobody\n")
    before = files_in(out)

    counted = erase(tmp_path / "ids.txt", **store, dry_run=True)
    assert files_in(out) == before
    result = erase(tmp_path / "ids.txt", **store)
    assert result == counted.model_copy(update={"dry_run": False})
    assert (result.listed, result.matched, result.runs, result.rows_removed) == (3, 2, 3, 9)
    assert result.not_cleaned == []
    for run in runs:
        assert run.table("users").to_pydict() == {
            "user": ["ann", "cy", "di"],
            "reputation": [0, 0, 1],
        }
        assert users_of(run, "suspects") == users_of(run, "new") == ["di"]
    assert users_of(rejected, "suspects") == ["di"]
    after = files_in(out)
    changed = {name for name in before if before[name] != after[name]}
    assert after.keys() == before.keys()
    assert len(changed) == result.files_changed == 9
    assert erase(tmp_path / "ids.txt", **store).matched == 0
    assert files_in(out) == after


def test_a_real_ranking_loses_only_its_listed_users(tmp_path):
    with small_tasks():
        run = distrep.rank(**write_log(tmp_path, rows=8000), out=tmp_path / "out")
    before, listed = run.table("users"), [f"{USER_PREFIX}{number}" for number in (3, 500, 999)]
    modes = {path: path.stat().st_mode for path in (tmp_path / "out/runs").rglob("*")}
    assert erase(listed, out=tmp_path / "out").matched == 3
    assert run.table("users").schema == before.schema
    assert run.table("users").to_pylist() == [
        row for row in before.to_pylist() if row["user"] not in listed
    ]
    assert {path: path.stat().st_mode for path in modes} == modes


def test_a_run_of_the_first_release_is_cleaned(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/rank", tmp_path / "out")
    run = Run.latest(Folder.at(str(tmp_path / "out")))
    first, *others = users_of(run)
    assert erase([first], out=tmp_path / "out").rows_removed == 1
    assert users_of(run) == others


@pytest.mark.parametrize(
    ("users", "listed"),
    [
        (pa.array([7, 8], pa.int16()), ["7", "x", "70000"]),
        (pa.array([2**64 - 1, 8], pa.uint64()), [str(2**64 - 1)]),
        (pa.array(["007", "7"], pa.large_string()), ["007"]),
        (pa.array([b"a1", b"b2"]), ["a1"]),
        (pa.array([uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes], pa.uuid()), [uuid.UUID(int=1)]),
        (pa.array([Decimal(7), Decimal(8)], pa.decimal128(38, 9)), ["7", "x"]),
        (pa.array(["gone-for-good", "stays"]).dictionary_encode(), ["gone-for-good"]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_ids_of_any_type_match_and_leave_no_trace(tmp_path, users, listed):
    store = {"out": tmp_path / "out"}
    run = publish_with(store, {"users.parquet": people(users)}, compression="none")
    (tmp_path / "ids.txt").write_text("\n".join(map(str, listed)))
    assert erase(tmp_path / "ids.txt", **store).matched == 1
    assert run.table("users").schema == people(users).schema
    assert users_of(run) == users.to_pylist()[1:]
    assert b"gone-for-good" not in run.folder.read("users.parquet").to_pybytes()


@settings(max_examples=25)
@given(
    parts=st.lists(st.lists(st.integers(0, 30), max_size=25), min_size=1, max_size=3),
    listed=st.sets(st.integers(0, 40), min_size=1),
    group_rows=st.integers(1, 30),
    batch_rows=st.integers(1, 30),
)
def test_any_layout_loses_exactly_the_listed_rows(
    tmp_path_factory, parts, listed, group_rows, batch_rows
):
    store = {"out": tmp_path_factory.mktemp("out")}
    files = {
        f"users.parquet/part-{index}.parquet": people(pa.array(part, pa.int64()))
        for index, part in enumerate(parts)
    }
    run = publish_with(store, files, row_group_size=group_rows)
    rows = run.table("users").to_pylist()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "MOST_BATCH_ROWS", batch_rows)
        result = erase(listed, **store)
    assert run.table("users").to_pylist() == [row for row in rows if row["user"] not in listed]
    assert result.matched == len(listed & {row["user"] for row in rows})


def assert_old_or_new(run):
    """Each file is whole, and holds either all that it did or all but `bob` and `ed`."""
    states = set()
    for name, table in TABLES.items():
        found = pq.read_table(io.BytesIO(run.folder.read(name))).to_pylist()
        cleaned = [row for row in table.to_pylist() if row["user"] not in ("bob", "ed")]
        assert found in (table.to_pylist(), cleaned)
        states.add(found == cleaned)
    assert {"ann", "cy", "di"} <= {*users_of(run)}
    return states


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals")
def test_a_kill_at_any_step_leaves_the_run_readable_and_a_rerun_finishes(tmp_path):
    rows_left = set()
    for step in count():
        store = {"out": str(tmp_path / str(step)), "storage_options": {}}
        run = publish_with(store, TABLES)
        names = files_in(out_of(store)).keys()
        work = partial(erase, ["bob", "ed"], **store, threads=1)
        code = faults.in_new_process(faults.work_until_killed, work, step)
        assert_old_or_new(run)
        rows_left.add(work().rows_removed)
        assert assert_old_or_new(run) == {True}
        assert files_in(out_of(store)).keys() == names
        if code == 0:
            break
        assert code == -signal.SIGKILL
    assert rows_left == {3, 2, 1, 0}


def test_on_s3_a_store_that_fails_after_any_write_leaves_the_run_readable(proxy):
    """From the cue on, no write arrives, so the store is left as a kill would leave it."""
    rows_left = set()
    for step in count():
        store = proxy.store | {"out": f"{proxy.store['out']}/{step}"}
        run, writes = publish_with(store, TABLES), count()
        names = files_in(out_of(store)).keys()
        proxy.answer = lambda request, writes=writes, step=step: (
            request.command not in ("GET", "HEAD")
            and next(writes) >= step
            and refusal(403, "AccessDenied")
        )
        work = partial(erase, ["bob", "ed"], **store, threads=1)
        try:
            finished = work()
        except distrep.DistrepError:
            finished = None
        proxy.answer = lambda request: None
        assert_old_or_new(run)
        rows_left.add(work().rows_removed)
        assert assert_old_or_new(run) == {True}
        assert files_in(out_of(store)).keys() == names
        if finished:
            break
    assert rows_left == {3, 2, 1, 0}


def test_what_cannot_be_cleaned_is_named(tmp_path):
    store = {"out": tmp_path}
    examples = pa.table({"text": ["4,bob,oops"]})
    files = {"completed.parquet/part-0.parquet": people(["bob"]), "invalid.parquet": examples}
    run = publish_with(store, files)
    with empty_job(**store) as at_work:
        result = erase(["bob"], **store)
    assert [place.location for place in result.not_cleaned] == [
        str(run.folder / "completed.parquet"),
        str(run.folder / "invalid.parquet"),
        str(at_work.draft.workspace.folder),
    ]
    assert users_of(run, "completed") == ["bob"]
    console = Console(file=io.StringIO())
    show(body(result), console)
    assert console.file.getvalue().count("Not cleaned") == 3
    assert "0 of 1 listed ids matched" in console.file.getvalue()


def test_the_command_fails_while_a_place_is_not_cleaned(tmp_path):
    publish_with({"out": tmp_path / "out"}, TABLES)
    (tmp_path / "ids.txt").write_text("bob\n")
    words = ["erase", str(tmp_path / "out"), f"--exclude-users={tmp_path / 'ids.txt'}"]
    with empty_job(out=tmp_path / "out"):
        ran = CliRunner().invoke(main, words)
    assert (ran.exit_code, "Not cleaned" in ran.stdout) == (1, True)
    assert CliRunner().invoke(main, words).exit_code == 0


def _die_with_scratch(out, scratch):
    with empty_job(out=out, scratch=scratch) as job:
        job.scratch.write("parcel", b"bob")
        os._exit(0)


@pytest.mark.parametrize("is_default", [True, False])
def test_a_killed_runs_scratch_elsewhere_is_removed(tmp_path, monkeypatch, is_default):
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    publish_with({"out": out}, TABLES)
    faults.in_new_process(_die_with_scratch, out, scratch)
    assert len(list(scratch.rglob("parcel"))) == 1
    if is_default:
        monkeypatch.setattr(command, "temporary_folder", lambda: str(scratch))
    assert erase(["bob"], out=out, scratch=None if is_default else scratch).not_cleaned == []
    assert list(scratch.rglob("parcel")) == []


def test_the_rows_of_an_anonymous_user_are_erased(tmp_path):
    log = pa.table({"user": ["kiosk"] * 3 + ["kiosk #2"], "item": [1] * 4, "rating": [1, 2, 3, 4]})
    run = distrep.rank(log, out=tmp_path, anonymous_user="kiosk")
    assert erase(["kiosk"], out=tmp_path).rows_removed == 3
    assert users_of(run) == ["kiosk #2"]


def test_a_list_of_several_columns_is_read_by_the_runs_column_of_users(tmp_path):
    log = pa.table({"email": ["ann@x.org", "bob@x.org"], "item": [1, 1], "rating": [1, 2]})
    run = distrep.rank(log, out=tmp_path, user_column="email")
    erase(pa.table({"user_id": [77], "email": ["ann@x.org"]}), out=tmp_path)
    assert users_of(run) == ["bob@x.org"]


def test_a_near_miss_in_one_run_stops_the_erasure_though_another_run_matches(tmp_path):
    runs = [publish_with({"out": tmp_path}, {"users.parquet": people([n])}) for n in (7, "007")]
    with pytest.raises(InputError, match="zeros"):
        erase([7], out=tmp_path)
    assert list(map(users_of, runs)) == [[7], ["007"]]


def test_no_file_is_replaced_by_a_copy_within_the_store(store, monkeypatch):
    """Azure only starts such a copy, and returns."""
    run = publish_with(store, TABLES)
    monkeypatch.setattr(type(run.folder.fs), "cp_file", lambda *_, **__: None)
    erase(["bob"], **store)
    assert users_of(Run(Folder.at(str(run.folder), store["storage_options"])), "suspects") == ["di"]


def test_a_table_in_parts_is_found_whatever_separator_the_system_joins_with(tmp_path, monkeypatch):
    run = publish_with({"out": tmp_path}, TABLES)
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "join", ntpath.join)
        assert set(TABLES) <= set(run.folder.files())


def test_a_buckets_old_versions_are_named(s3_endpoint):
    versioned = Bucket(s3_endpoint, uuid.uuid4().hex)
    versioned.folder.fs.mkdir(versioned.path)
    versioned.folder.fs.make_bucket_versioned(versioned.path)
    store = {"out": f"{versioned.url}/out", "storage_options": versioned.options}
    run = publish_with(store, TABLES)
    (place,) = erase(["bob"], **store).not_cleaned
    assert "The bucket keeps old versions" in place.reason
    assert users_of(run, "suspects") == ["di"]


def test_a_damaged_table_fails_the_erasure_after_the_others_are_cleaned(tmp_path):
    damaged, good = (publish_with({"out": tmp_path}, TABLES) for _ in range(2))
    damaged.folder.write("suspects.parquet", b"bob")
    with pytest.raises(RunFailed, match=f"{damaged.id}/suspects.parquet"):
        erase(["bob"], out=tmp_path)
    assert "bob" not in users_of(good) + users_of(good, "suspects") + users_of(damaged)


def test_two_erasures_do_not_work_at_once(tmp_path, monkeypatch):
    run, refusals = publish_with({"out": tmp_path}, {"users.parquet": people(["a", "b"])}), []

    def start_another(*_):
        with pytest.raises(RunFailed, match="Another erasure") as raised:
            erase(["b"], out=tmp_path)
        refusals.append(raised.value)

    monkeypatch.setattr(tables.TableFile, "remove", start_another)
    erase(["a"], out=tmp_path)
    assert (len(refusals), users_of(run)) == (1, ["a", "b"])


def test_a_shared_table_stays_shared_with_the_same_owner(tmp_path):
    run = publish_with({"out": tmp_path}, TABLES)
    path = run.folder.path_of("suspects.parquet")
    os.chmod(path, 0o640)
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    before = os.stat(path)
    erase(["bob"], out=tmp_path)
    after = os.stat(path)
    assert (stat.S_IMODE(after.st_mode), after.st_uid, after.st_gid) == (0o640, *before[4:6])


def test_a_list_that_lost_its_leading_zeros_erases_nothing(tmp_path):
    run = publish_with({"out": tmp_path}, {"users.parquet": people(["007", "012", "100"])})
    with pytest.raises(InputError, match="zeros"):
        erase(["7", "100"], out=tmp_path)
    assert users_of(run) == ["007", "012", "100"]


def test_a_wrong_folder_or_list_is_refused(tmp_path):
    publish_with({"out": tmp_path / "out"}, TABLES)
    for place in ("missing", "out/latest"):
        with pytest.raises(InputError, match="There are no runs"):
            erase(["bob"], out=tmp_path / place)
    with pytest.raises(InputError, match=r"ids\.txt"):
        erase(tmp_path / "ids.txt", out=tmp_path / "out")
    with pytest.raises(InputError, match="--exclude-users"):
        erase(None, out=tmp_path / "out")


def test_a_table_that_may_not_be_listed_is_a_failure_and_not_a_miss(tmp_path, monkeypatch):
    publish_with({"out": tmp_path}, TABLES)
    scandir = os.scandir

    def refuse_users(path):
        if str(path).endswith("users.parquet"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse_users)
    with pytest.raises(RunFailed, match=r"Permission denied.*users\.parquet"):
        erase(["ann"], out=tmp_path)


def test_the_command_counts_an_id_once_across_types_and_names_no_user(tmp_path):
    for users in ([424242, 8], ["424242", "x"]):
        publish_with({"out": tmp_path / "out"}, {"users.parquet": people(users)})
    (tmp_path / "ids.txt").write_text("424242\n9\n")
    flags = [f"--exclude-users={tmp_path / 'ids.txt'}", "--log-format=json"]
    ran = CliRunner().invoke(main, ["erase", str(tmp_path / "out"), *flags])
    assert ran.exit_code == 0
    assert "1 of 2 listed ids matched" in ran.stdout
    assert "424242" not in ran.output
