"""A real S3 server, SeaweedFS, on loopback and with made-up credentials."""

import json
import socket
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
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
def s3_server(folder, host="127.0.0.1", inside=(), more=()):
    """`inside` is a command that runs the server on another test host. `more` are flags."""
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
        *inside,
        *("weed", "server", "-s3", f"-ip={host}", f"-ip.bind={host}", "-dir=.", *more),
        *("-s3.config=s3.json", "-s3.port.iceberg=0", "-master.peers=none"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=32"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *(f"-{flag}={port}" for flag, port in ports.items()),
    ]
    with open(folder / "log", "w") as log, started(command, stdout=log, stderr=log, cwd=folder):
        wait_until(lambda: _listens(host, ports["s3.port"]), f"SeaweedFS listens; see {log.name}")
        bucket = Bucket(f"http://{host}:{ports['s3.port']}", "test")
        bucket.folder.fs.mkdir("test")
        bucket.folder.write("ready", b"yes")
        yield bucket.endpoint
    for port in ports.values():  # No flag moves these sockets.
        for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            path.unlink()


def _listens(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Proxy(ThreadingHTTPServer):
    """Stands in front of the server, records requests, and answers some as other stores do."""

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.upstream = endpoint.removeprefix("http://")
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda request: None
        """Returns a status and a body for a request that the server is not to see."""


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        if answer := self.server.answer(self):
            status, content = answer
            headers = [("Content-Length", len(content))]
        else:
            with closing(HTTPConnection(self.server.upstream)) as upstream:
                upstream.request(self.command, self.path, self.body, dict(self.headers))
                reply = upstream.getresponse()
                status, headers, content = reply.status, reply.getheaders(), reply.read()
            if reply.getheader("Transfer-Encoding"):
                headers = [("Content-Length", len(content))]
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward


def refusal(status, code):
    return status, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
