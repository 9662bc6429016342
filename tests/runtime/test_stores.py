"""Stores that differ from AWS and from a local disk, through a proxy or a patched system call."""

import errno
import fcntl
import os
import re

import pytest

from distrep.errors import InputError
from distrep.runtime.pointer import Pointers
from tests.runtime.jobs import empty_job, files_in, latest_id, out_of, publish, run_ids
from tests.runtime.s3 import refusal


def like_ceph(request):
    if '"' in request.headers.get("If-Match", ""):
        return refusal(412, "PreconditionFailed")
    return None


def like_backblaze(request):
    if request.command == "PUT" and {"If-Match", "If-None-Match"} & {*request.headers}:
        return refusal(501, "NotImplemented")
    return None


def refuse_bulk_deletes(pattern):
    """Answers 200, with an error for each key."""

    def answer(request):
        if request.command != "POST" or not re.search(pattern, request.body):
            return None
        keys = re.findall(rb"<Key>.*?</Key>", request.body)
        errors = b"".join(b"<Error>%s<Code>AccessDenied</Code></Error>" % key for key in keys)
        return 200, b"<DeleteResult>%s</DeleteResult>" % errors

    return answer


@pytest.fixture(params=["ceph", "backblaze", "lustre"])
def odd_store(request, tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    if request.param == "lustre":
        monkeypatch.setattr(fcntl, "flock", no_locks)
        return {"out": str(tmp_path), "storage_options": {}}
    proxy = request.getfixturevalue("proxy")
    proxy.answer = like_ceph if request.param == "ceph" else like_backblaze
    return proxy.store


def test_publishing_works_and_an_overtaken_run_leaves_the_newer_one_current(odd_store, monkeypatch):
    first = publish(**odd_store)
    assert latest_id(odd_store) == first.id
    choose, overtakers = Pointers._choose_current, []

    def choose_then_be_overtaken(pointers, run):
        monkeypatch.setattr(Pointers, "_choose_current", choose)
        chosen = choose(pointers, run)
        if not overtakers:
            overtakers.append(publish(**odd_store))
        return chosen

    monkeypatch.setattr(Pointers, "_choose_current", choose_then_be_overtaken)
    publish(**odd_store)
    assert latest_id(odd_store) == overtakers[0].id


def test_ceph_still_gets_a_conditional_write(proxy):
    conditions = []

    def record(request):
        if request.command == "PUT" and request.path.endswith("latest.json"):
            conditions.append(request.headers["If-Match"] or request.headers["If-None-Match"])
        return like_ceph(request)

    proxy.answer = record
    publish(**proxy.store)
    publish(**proxy.store)
    assert re.fullmatch(r"\* [0-9a-f]+", " ".join(conditions))


def test_a_store_that_refuses_writes_stops_the_job_before_its_work(proxy):
    proxy.answer = lambda request: request.command == "PUT" and refusal(403, "AccessDenied")
    with pytest.raises(InputError, match=r"Cannot write to s3://.*AccessDenied"):
        empty_job(**proxy.store).__enter__()


def test_files_that_a_bulk_delete_left_are_reported_and_the_next_run_deletes_them(proxy, caplog):
    caplog.set_level("INFO", "distrep")
    old = publish(**proxy.store)
    proxy.answer = refuse_bulk_deletes(old.id.encode())
    new = publish(**proxy.store, keep=1)
    assert old.folder.files() == ["items.parquet", "report.html"]
    assert f"Could not delete run {old.id}" in caplog.text
    assert "kept 2 of the files" in caplog.text
    assert "Deleted run" not in caplog.text

    proxy.answer = lambda request: None
    newest = publish(**proxy.store)
    assert run_ids(proxy.store) == [new.id, newest.id]
    assert not any(old.id in name for name in files_in(out_of(proxy.store)))


def test_working_files_that_a_bulk_delete_left_go_with_the_next_run(proxy, caplog):
    proxy.answer = refuse_bulk_deletes(rb"\.parquet")
    with empty_job(**proxy.store) as failed:
        failed.output.write("users.parquet", b"personal")
    assert "Could not remove the working files" in caplog.text
    assert failed.output.files() == ["users.parquet"]

    proxy.answer = lambda request: None
    publish(**proxy.store)
    assert not any(failed.id in name for name in files_in(out_of(proxy.store)))
