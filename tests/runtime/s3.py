"""A real S3 server, SeaweedFS, on loopback and with made-up credentials."""

import json
import socket
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from distrep.runtime.storage import Folder
from tests.runtime.processes import free_ports, started, wait_until

KEY, SECRET = "dummy-key", "dummy-secret-4711"


@dataclass(frozen=True)
class Bucket:
    endpoint: str
    path: str

    @property
    def url(self):
        return f"s3://{self.path}"

    @property
    def options(self):
        return {"key": KEY, "secret": SECRET, "endpoint_url": self.endpoint}

    @property
    def folder(self):
        return Folder.at(self.url, self.options)

    def objects(self):
        self.folder.fs.invalidate_cache()
        return [path.removeprefix(f"{self.path}/") for path in self.folder.fs.find(self.path)]


@contextmanager
def s3_server(folder):
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    command = [
        *("weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."),
        *("-s3.config=s3.json", "-s3.port.iceberg=0", "-master.peers=none"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=32"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *(f"-{flag}={port}" for flag, port in ports.items()),
    ]
    with open(folder / "log", "w") as log, started(command, stdout=log, stderr=log, cwd=folder):
        wait_until(lambda: _listens(ports["s3.port"]), f"SeaweedFS listens; see {log.name}")
        bucket = Bucket(f"http://127.0.0.1:{ports['s3.port']}", "test")
        bucket.folder.fs.mkdir("test")
        bucket.folder.write("ready", b"yes")
        yield bucket.endpoint
    for port in ports.values():  # No flag moves these sockets.
        for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            path.unlink()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
