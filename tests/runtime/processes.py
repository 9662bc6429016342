"""Real processes for tests: started on loopback, awaited, and ended by their ids."""

import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def wait_until(condition, what, seconds=120):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"Gave up waiting until {what}")
        time.sleep(0.02)
    return found


def free_ports(count):
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


@contextmanager
def started(command, **options):
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()
