import os
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrep.errors import InputError
from distrep.runtime import copies
from distrep.runtime.copies import read_copy
from distrep.runtime.redaction import without_data, without_secrets
from distrep.runtime.storage import UPLOAD_PART
from tests.runtime.jobs import empty_job, out_of
from tests.runtime.processes import wait_until


@pytest.mark.parametrize("size", [0, 1000, 2 * UPLOAD_PART + 1])
def test_any_range_reads_back_as_written(store, size):
    folder, content = pickle.loads(pickle.dumps(out_of(store))), os.urandom(size)
    folder.make()
    folder.write("file", memoryview(content))
    assert folder.read("file") == content
    for start, stop in [(0, 0), (0, size), (size // 2, size // 2), (size // 3, size // 2)]:
        assert folder.read("file", start, stop) == content[start:stop]
    folder.remove_all()
    assert not folder.has("file")


def test_a_folder_whose_name_looks_like_a_glob_is_removed_alone(store):
    odd, plain = out_of(store) / "run[s]", out_of(store) / "runs"
    for folder in (odd, plain):
        folder.make()
        folder.write("file", b"1")
    odd.remove_all()
    assert (odd.has("file"), plain.has("file")) == (False, True)


def test_a_wrong_secret_is_bad_input(bucket):
    with pytest.raises(InputError, match="Cannot write to s3://"):
        empty_job(out=bucket.url, storage_options=bucket.options | {"secret": "wrong"}).__enter__()


def test_a_remote_file_is_fetched_once_and_its_copy_ends_with_the_job(bucket):
    contents = {name: os.urandom(5000) for name in "ab"}
    with empty_job(scratch=bucket.url, storage_options=bucket.options) as job:
        for name, content in contents.items():
            job.scratch.write(name, content)
            assert read_copy(job.scratch, name) == content
            job.scratch.remove(name)
        assert {name: read_copy(job.scratch, name) for name in contents} == contents
    assert copies._by_scratch == {}


def test_copies_are_bounded_and_dropped_when_idle(bucket, monkeypatch):
    monkeypatch.setattr(copies, "DISK_SHARE", 0)
    monkeypatch.setattr(copies, "IDLE_SECONDS", 0.05)
    bucket.folder.write("a", b"first")
    assert read_copy(bucket.folder, "a") == b"first"
    bucket.folder.write("a", b"second")
    assert read_copy(bucket.folder, "a") == b"second"
    wait_until(lambda: not copies._by_scratch, "the copies are dropped", 30)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("at sftp://me:p@ss@host/log failed", "at sftp://***@host/log failed"),
        ("s3://key:se/cr+et@bucket/log", "s3://***@bucket/log"),
        ("'https://host/log.csv?sig=1&se=2' is gone", "'https://host/log.csv?***' is gone"),
        ("http://host:9000/me@work/part-?.csv", "http://host:9000/me@work/part-?.csv"),
        ("s3://logs/day=2020-01-0?/hour=1", "s3://logs/day=2020-01-0?/hour=1"),
    ],
)
def test_secrets_in_urls_are_masked(text, masked):
    assert without_secrets(text) == masked


@given(st.text() | st.binary())
def test_whatever_a_message_quotes_is_masked(value):
    text = f"The users' table isn't readable at {value!r}, or {[value]}."
    assert without_data(text) == "The users' table isn't readable at '***', or ['***']."


def test_the_values_of_partitions_are_masked():
    text = "See log/user=Ann Lee/faith=Jain/p.csv, and give --bins age=18,25."
    assert without_data(text) == "See log/user=***/faith=***/p.csv, and give --bins age=18,25."
