"""Reputation-weighted rankings and fairness audits for logs of any size, on Dask."""

from distrep.api import attack, audit, complete, demo, explain, rank
from distrep.errors import DistrepError, InputError, ResultRejected, RunFailed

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
