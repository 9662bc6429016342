"""What `distrep erase` did, and what it could not do."""

from distrep.runtime.records import Record


class NotCleaned(Record):
    """A place that may still hold a listed user."""

    location: str
    reason: str


class Erasure(Record):
    listed: int
    """Distinct ids in the list."""
    matched: int
    """How many of them were found in a table."""
    runs: int
    """Published and rejected runs that were searched."""
    rows_removed: int
    files_changed: int
    not_cleaned: list[NotCleaned]
    dry_run: bool
    """If true, the counts say what would have been removed."""

    @property
    def exit_code(self) -> int:
        """That of the command line, which fails while any place may still hold a listed user."""
        return int(bool(self.not_cleaned))
