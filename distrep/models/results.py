"""What a summary records of a fit."""

from distrep.runtime.records import Record


class Convergence(Record):
    iterations: int
    converged: bool
    """Whether the last change was negligible. A fixed number of rounds seldom gets that far."""
    changes: list[float]
    """The largest move of any reputation, in each iteration."""
