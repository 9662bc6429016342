"""Reputation-weighted rankings and fairness audits for logs of any size, on Dask."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from distrep.errors import DistrepError, InputError, ResultRejected, RunFailed

if TYPE_CHECKING:
    from distrep.attacks.command import attack
    from distrep.auditing.command import audit
    from distrep.completion.command import complete
    from distrep.explanation.command import explain
    from distrep.ranking.command import rank
    from distrep.ranking.demo import demo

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
_MODULES = {
    "attack": "distrep.attacks.command",
    "audit": "distrep.auditing.command",
    "complete": "distrep.completion.command",
    "demo": "distrep.ranking.demo",
    "explain": "distrep.explanation.command",
    "rank": "distrep.ranking.command",
}


def __getattr__(name: str) -> Any:
    # Commands load on first use, so that `distrep --help` does not wait for Dask and Numba.
    if name in __all__:
        return getattr(import_module(_MODULES[name]), name)
    raise AttributeError(f"module 'distrep' has no attribute {name!r}")
