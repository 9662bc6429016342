"""Reaches a cluster, and makes sure that it can run the job."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, rejoin, secede

from distrep.errors import InputError, RunFailed
from distrep.runtime.cluster import Cluster, explained_losses
from distrep.runtime.settings import RunSettings

SHARED_PACKAGES = ("distrep", "dask", "distributed", "numba", "numpy", "pyarrow")


@contextmanager
def open_cluster(settings: RunSettings, client: Any) -> Iterator[Cluster]:
    """Use the caller's client and leave it open, or connect to an address."""
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(client, settings.worker_timeout))
        elif not isinstance(client, Client) or client.asynchronous or client.status != "running":
            raise InputError("`client` must be a running, synchronous distributed.Client.")
        has_seceded = stack.enter_context(_outside_worker_pool())
        on_main_thread = threading.current_thread() is threading.main_thread()
        cluster = Cluster(client, settings.worker_timeout, not has_seceded and not on_main_thread)
        cluster.workers(settings.min_workers)
        with explained_losses(client):
            _require_same_versions(client)
        yield cluster


@contextmanager
def _outside_worker_pool() -> Iterator[bool]:
    """A job that is itself a Dask task gives up its thread, which its own tasks may need."""
    try:
        secede()
    except (ValueError, AttributeError, KeyError):  # No worker, no task, or seceded already.
        has_seceded = False
    else:
        has_seceded = True
    try:
        yield has_seceded
    finally:
        if has_seceded:
            rejoin()


class _ClosingClient(Client):
    """A client that failed to start and was left open would stall the exit for half a minute."""

    def start(self, **options: Any) -> None:
        try:
            super().start(**options)
        except Exception:
            self.close()
            raise


def _connect(address: str, timeout: float) -> Client:
    try:
        return _ClosingClient(address, timeout=timeout, set_as_default=False, name="distrep")
    except OSError as error:
        raise RunFailed(
            f"Cannot reach a scheduler at {address}: {error.__cause__ or error}. Check that it is "
            "running, and that the address starts with tls:// if it uses TLS."
        ) from None
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot connect to {address}: {error}. Write the address as tcp://HOST:PORT. For "
            "tls://, set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ..._TLS__CLIENT__CERT and "
            "..._TLS__CLIENT__KEY."
        ) from None


def _require_same_versions(client: Client) -> None:
    """Tasks travel as pickles, which the scheduler opens too."""
    found: Any = client.get_versions(packages=SHARED_PACKAGES)
    ours = _versions(found["client"])
    workers = {f"The worker at {address}": its for address, its in found["workers"].items()}
    for name, its in ({"The scheduler": found["scheduler"]} | workers).items():
        differences = [
            f"{package} {version or 'missing'} (here {ours[package]})"
            for package, version in _versions(its).items()
            if version != ours[package]
        ]
        if differences:
            raise InputError(
                f"{name} has other versions than this process: {', '.join(differences)}. "
                "Run the job, the scheduler and the workers from one image or environment."
            )


def _versions(found: dict[str, Any]) -> dict[str, str | None]:
    python = ".".join(found["packages"]["python"].split(".")[:2])
    return {"python": python} | {name: found["packages"].get(name) for name in SHARED_PACKAGES}
