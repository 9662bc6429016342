import os
import time
from datetime import timedelta

import pytest

from distrep.errors import RunFailed
from distrep.runtime import workspace
from tests.runtime.jobs import empty_job, files_in, finish, latest_id, out_of, publish

pytestmark = pytest.mark.usefixtures("temporary")


def leave_behind(store, machine="0" * 12):
    """What a run that was killed on another machine leaves, under a process id unknown here."""
    run_id = "20200101T000000.000Z-abcdef"
    folder = out_of(store) / f".distrep-{run_id}-{machine}-{2**22 + 1}"
    folder.make()
    folder.write("lease", b"")
    folder.write("ratings", b"personal")
    return folder


def test_another_machines_files_stay_until_its_lease_expires(store, monkeypatch):
    leftovers = leave_behind(store)
    publish(**store)
    assert leftovers.has("ratings")
    monkeypatch.setattr(workspace, "LEASE_TERM", timedelta(0))
    with empty_job(**store, dry_run=True):
        assert leftovers.has("ratings")
    publish(**store)
    assert not any(name.startswith(".distrep") for name in files_in(out_of(store)))


def test_a_run_that_was_taken_for_dead_cannot_publish(store, monkeypatch):
    with empty_job(**store) as stalled:
        monkeypatch.setattr(workspace, "LEASE_TERM", timedelta(0))
        monkeypatch.setattr(workspace, "_machine", lambda: "1" * 12)
        current = publish(**store)
        with pytest.raises(RunFailed, match="were removed"):
            stalled.draft.finish("{}", str, private=())
    assert latest_id(store) == current.id
    assert not any(stalled.id in name for name in files_in(out_of(store)))


def test_a_long_run_renews_its_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "RENEW_SECONDS", 0.02)
    with empty_job(out=tmp_path) as long:
        lease = long.draft.workspace.folder.path_of("lease")
        os.utime(lease, (0, 0))
        give_up = time.monotonic() + 30
        while os.stat(lease).st_mtime == 0 and time.monotonic() < give_up:
            time.sleep(0.01)
        publish(out=tmp_path)
        assert finish(long).stored_summary()["run"]["id"] == long.id


def test_unfinished_uploads_are_aborted_with_their_folder(bucket):
    fs, name, prefix = bucket.folder.fs, *bucket.path.split("/")

    def uploads():
        found = fs.call_s3("list_multipart_uploads", Bucket=name, Prefix=prefix)
        return found.get("Uploads", [])

    with empty_job(scratch=bucket.url, storage_options=bucket.options) as job:
        key = job.scratch.path_of("parcel").removeprefix(f"{name}/")
        fs.call_s3("create_multipart_upload", Bucket=name, Key=key)
        assert len(uploads()) == 1
    assert uploads() == []
