"""What a job expects to need, known before any row is read."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Plan:
    rows: int
    tasks: int
    memory_bytes: int
    """The least that one task must hold, beside the interpreter and its libraries."""
    scratch_bytes: int
    details: dict[str, str] = field(default_factory=dict)


def size_text(size: float) -> str:
    """A number of bytes as `--memory` takes it."""
    return f"{size / 1e9:.1f}GB" if size >= 1e9 else f"{size / 1e6:.0f}MB"
