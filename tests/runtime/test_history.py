"""Which run is current, which came before, and which `--keep` deletes."""

import json
import os

import pytest

from distrep.errors import InputError
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from tests.runtime.jobs import empty_job, latest_id, out_of, publish, run_ids, shift_clock


@pytest.fixture
def disk(tmp_path):
    return {"out": str(tmp_path), "storage_options": {}}


def test_latest_names_the_ranking_and_each_command_has_its_own_current_run(store):
    first_audit = publish(**store, command="audit")
    assert latest_id(store) == first_audit.id
    attack = publish(**store, command="attack")
    assert latest_id(store) == attack.id
    ranking = publish(**store, as_of="2020-01-01", keep=1)
    audit = publish(**store, command="audit", keep=1)
    assert latest_id(store) == ranking.id
    assert {*run_ids(store)} == {ranking.id, attack.id, audit.id}
    for run in (ranking, attack, audit):
        assert Run.current(out_of(store), run.command) == run
    pointer = json.loads(out_of(store).read("latest-audit.json").to_pybytes())
    assert pointer == {"run": f"runs/{audit.id}"}


@pytest.mark.parametrize("next_run", [{"command": "audit"}, {"as_of": "2020-01-01"}])
def test_a_folder_whose_only_pointer_names_an_audit_gets_its_ranking_back(tmp_path, next_run):
    ranking, audit = publish(out=tmp_path), publish(out=tmp_path, command="audit")
    for name in ("latest", "latest.json"):
        os.replace(tmp_path / name.replace("latest", "latest-audit"), tmp_path / name)
    out = Folder.at(str(tmp_path))
    assert (Run.current(out, "rank"), Run.current(out, "audit")) == (ranking, audit)
    publish(out=tmp_path, keep=1, **next_run)
    assert Run.latest(out) == ranking
    assert (tmp_path / "latest").resolve().name == ranking.id


def test_a_backfill_deletes_no_later_run_and_takes_no_nightly_runs_place(disk):
    nights = [publish(**disk, as_of=f"2020-01-0{day}").id for day in (2, 4, 6)]
    older = publish(**disk, as_of="2020-01-03", keep=1).id
    assert {*run_ids(disk)} == {*nights, older}
    newer = publish(**disk, as_of="2020-01-05", keep=1).id
    assert {*run_ids(disk)} == {*nights, newer}
    nights.append(publish(**disk, as_of="2020-01-07", keep=3).id)
    assert {*run_ids(disk)} == {*nights[1:], newer}
    nights.append(publish(**disk, as_of="2020-01-08", keep=2).id)
    assert run_ids(disk) == nights[3:]


@pytest.mark.parametrize("as_of", [None, "2021-01-01"])
def test_a_run_from_a_clock_that_was_ahead_wins_nothing(store, as_of):
    publish(**store, as_of="2020-06-01")
    ahead = shift_clock(publish(**store), days=365)
    publish(**store, as_of="2020-01-01")
    assert latest_id(store) == ahead
    with empty_job(**store, as_of=as_of) as job:
        assert job.previous.id == ahead
    run = publish(**store, as_of=as_of, keep=1)
    assert run_ids(store) == [run.id] == [latest_id(store)]


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"command": "rank"}', b"\xff\x00{"])
@pytest.mark.parametrize("place", [0, 2], ids=["old", "current"])
def test_a_damaged_summary_is_passed_over_with_a_warning(disk, caplog, damage, place):
    runs = [publish(**disk) for _ in range(3)]
    damaged = runs.pop(place)
    damaged.folder.write("summary.json", damage)
    with empty_job(**disk) as job:
        assert (job.previous, job.earlier(5)) == (runs[-1], runs)
    run = publish(**disk, keep=1)
    assert (latest_id(disk), (out_of(disk) / "runs").names()) == (run.id, [damaged.id, run.id])
    assert caplog.text.count(f"Passing over {damaged.folder}") == 1


@pytest.mark.parametrize("damage", [Folder.remove, lambda run, name: run.write(name, b"PAR1")])
def test_a_run_with_damaged_items_is_not_the_previous_one(disk, damage):
    good, damaged = publish(**disk), publish(**disk)
    damage(damaged.folder, "items.parquet")
    with empty_job(**disk) as job:
        assert job.previous == good
    assert publish(**disk).before("items.parquet") == good


def test_earlier_runs_are_the_commands_own_in_the_order_of_their_logs(disk):
    runs = {day: publish(**disk, as_of=f"2020-01-0{day}") for day in (3, 1, 7, 5)}
    publish(**disk, command="audit")
    with empty_job(**disk) as job:
        assert job.earlier(3) == [runs[3], runs[5], runs[7]]
    with empty_job(**disk, as_of="2020-01-04") as job:
        assert job.earlier(3) == [runs[1], runs[3]]
    with empty_job() as job:
        assert (job.previous, job.earlier(3)) == (None, [])


def test_a_file_that_is_no_pointer_stops_the_job_before_its_work(tmp_path):
    (tmp_path / "latest.json").write_text('{"version": 3}')
    with pytest.raises(InputError, match="does not name a run"):
        empty_job(out=tmp_path).__enter__()
