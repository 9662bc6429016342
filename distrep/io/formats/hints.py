"""What is known about a file before it is opened."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hints:
    known_names: frozenset[str] = frozenset()
    """Keys of the column names that a header is likely to hold."""
    header: tuple[str, ...] | None = None
    header_option: str = "--header"
    delimiter: str | None = None
    quote: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    lines: bool = False
    """Whether a text file with no header is a list, with one value on every line."""
