"""What a job expects to need, known before any row is read."""

from dataclasses import dataclass, field
from math import ceil


@dataclass(frozen=True)
class Plan:
    rows: int
    tasks: int
    memory_bytes: int
    """The most that one task holds, beside the interpreter and its libraries."""
    scratch_bytes: int
    details: dict[str, str] = field(default_factory=dict)


def size_text(size: float) -> str:
    """A number of bytes as `--memory` takes it, rounded up so that it is enough."""
    return f"{ceil(size / 1e8) / 10}GB" if size >= 1e9 else f"{ceil(size / 1e6)}MB"
