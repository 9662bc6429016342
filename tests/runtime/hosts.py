"""Test hosts: network namespaces on one bridge, with links that can be delayed and cut."""

import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.runtime.processes import started, wait_until

NAMES = ("store", "caller", "scheduler", "worker0", "worker1", "worker2", "worker3")


def why_unavailable():
    if missing := [t for t in ("ip", "vde_switch", "wirefilter", "weed") if not shutil.which(t)]:
        return f"{missing[0]} is not on PATH"
    trial = ["unshare", "--net", "--mount", "ip", "tuntap", "add", "trial", "mode", "tap"]
    if subprocess.run(trial, capture_output=True).returncode:
        return "this user may not make network namespaces with tap devices"
    return None


@dataclass(frozen=True)
class Network:
    prefix: str

    @staticmethod
    def address(host):
        return f"10.77.0.{NAMES.index(host) + 1}"

    def inside(self, host):
        return ["ip", "netns", "exec", f"{self.prefix}-{host}"]

    def ip(self, host, *commands):
        batch = ["ip", "-netns", f"{self.prefix}-{host}", "-batch", "-"]
        subprocess.run(batch, input="\n".join(commands), text=True, check=True)

    def link(self, host, is_up):
        """A cut link drops packets in silence, as a failed switch does."""
        self.ip("switch", f"link set dev {host}-far {'master hub' if is_up else 'nomaster'}")


@contextmanager
def network(folder, delay_ms):
    """Every link but the store's delays each packet, in both directions."""
    net = Network(f"distrep-{uuid.uuid4().hex[:8]}")
    with ExitStack() as stack:
        for name in ("switch", *NAMES):
            subprocess.run(["ip", "netns", "add", f"{net.prefix}-{name}"], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", f"{net.prefix}-{name}"])
        net.ip("switch", "link add name hub up type bridge")
        for host in NAMES:
            net.ip(
                "switch", f"link add name {host} up type veth peer eth0 netns {net.prefix}-{host}"
            )
            own = f"address add {net.address(host)}/24 dev eth0"
            net.ip(host, own, "link set eth0 up", "link set lo up")
            if host == "store":
                net.ip("switch", "link set dev store master hub")
            else:
                stack.enter_context(_delayed(net, host, folder / host, delay_ms))
        yield net


@contextmanager
def _delayed(net, host, socket, delay_ms):
    """Through VDE's wirefilter between two taps, which needs no netem in the kernel."""
    near, far, bridge = f"{host}-near", f"{host}-far", f"{host}-own"
    net.ip(
        "switch",
        *(f"tuntap add {tap} mode tap" for tap in (near, far)),
        f"link add name {bridge} up type bridge",
        *(f"link set dev {port} up master {bridge}" for port in (host, near)),
        f"link set dev {far} up master hub",
    )
    # Both programs run for as long as their standard input is open.
    quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    hub = ["vde_switch", "--hub", "--tap", near, "--sock", socket]
    with started([*net.inside("switch"), *hub], **quiet):
        wait_until((socket / "ctl").exists, f"the hub of {host} is up")
        wire = ["wirefilter", "-v", f"{socket}:tap://{far}", "-d", delay_ms]
        with started([*net.inside("switch"), *wire], **quiet):
            yield
