"""Reputation-weighted rankings and fairness audits for logs of any size, on Dask."""

from typing import TYPE_CHECKING

from distrep.errors import DistrepError, InputError, ResultRejected, RunFailed

__version__ = "0.3.0"
__all__ = [
    "DistrepError",
    "InputError",
    "ResultRejected",
    "RunFailed",
    "attack",
    "audit",
    "complete",
    "demo",
    "erase",
    "evaluate",
    "explain",
    "label",
    "pairs",
    "rank",
    "results",
    "suspects",
]

if TYPE_CHECKING:
    from distrep import results
    from distrep.api import (
        attack,
        audit,
        complete,
        demo,
        erase,
        evaluate,
        explain,
        label,
        pairs,
        rank,
        suspects,
    )
else:
    # The rest loads on first use, so that `distrep --help` waits for no library.

    def __getattr__(name: str) -> object:
        if name == "results":
            import distrep.results

            return distrep.results
        if name in __all__:
            import distrep.api

            return getattr(distrep.api, name)
        raise AttributeError(f"module 'distrep' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
