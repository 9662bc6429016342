"""Reputation-weighted rankings and fairness audits for logs of any size, on Dask."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from distrep.errors import DistrepError, InputError, ResultRejected, RunFailed

if TYPE_CHECKING:
    from distrep.pipelines.attack import attack
    from distrep.pipelines.audit import audit
    from distrep.pipelines.complete import complete
    from distrep.pipelines.demo import demo
    from distrep.pipelines.explain import explain
    from distrep.pipelines.rank import rank

__version__ = "0.1.0"
__all__ = [
    "DistrepError",
    "InputError",
    "ResultRejected",
    "RunFailed",
    "attack",
    "audit",
    "complete",
    "demo",
    "explain",
    "rank",
]


def __getattr__(name: str) -> Any:
    # Commands load on first use, so that `distrep --help` does not wait for Dask and Numba.
    if name in __all__:
        return getattr(import_module(f"distrep.pipelines.{name}"), name)
    raise AttributeError(f"module 'distrep' has no attribute {name!r}")
