import shutil
import threading
import uuid

import pytest

import distrep
from tests.runtime.ranking import write_log
from tests.runtime.s3 import Bucket, Proxy, s3_server


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`, from conda-forge) is not on PATH")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with s3_server(tmp_path_factory.mktemp("s3")) as endpoint:
            yield endpoint


@pytest.fixture
def bucket(s3_endpoint):
    return Bucket(s3_endpoint, f"test/{uuid.uuid4().hex}")


@pytest.fixture
def proxy(bucket):
    """`proxy.store` holds the options of a job whose requests all go through it."""
    with Proxy(bucket.endpoint) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        options = bucket.options | {"endpoint_url": server.endpoint}
        server.store = {"out": f"{bucket.url}/out", "storage_options": options}
        yield server
        server.shutdown()


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    """With shortened leases, a job would remove other tests' files from the shared folder."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


@pytest.fixture(params=["local", "s3"])
def store(request, tmp_path):
    """The options of a job whose output is on each kind of storage."""
    if request.param == "local":
        return {"out": str(tmp_path / "out"), "storage_options": {}}
    bucket = request.getfixturevalue("bucket")
    return {"out": f"{bucket.url}/out", "storage_options": bucket.options}


@pytest.fixture(scope="session")
def log(tmp_path_factory):
    return write_log(tmp_path_factory.mktemp("log"))


@pytest.fixture(scope="session")
def expected(log):
    """The answer of a run that nothing disturbed."""
    return distrep.rank(**log)
