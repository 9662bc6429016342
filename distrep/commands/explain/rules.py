"""Puts into words what the catalogue options did in a run."""

from collections.abc import Iterator

from distrep.commands.explain.results import Standing
from distrep.ranking.published import BASES
from distrep.runtime.run import Run

_REPEATS = {
    "mean": "A user's ratings of it count once, as their mean (--repeats mean).",
    "all": "Each of a user's ratings of it counts (--repeats all).",
}
_REMOVALS = {
    "excluded_user": "--exclude-users",
    "excluded_item": "--exclude-items",
    "excluded_rating": "--exclude-ratings",
    "filtered_out": "--where",
    "withdrawn": "withdrawals",
}
"""Reasons to skip a row that can take all of an item's, and the cause of each."""


def rules_of(run: Run, standing: Standing) -> Iterator[str]:
    settings, counts = run.stored_summary()["run"]["settings"], BASES[run.command].counts
    if standing.rank is None and standing.ratings < settings["min_ratings"]:
        yield f"It has fewer than the {settings['min_ratings']:,} {counts} of --min-ratings."
    elif standing.rank is None:
        yield "It is not in --items, and --listed-only gives it no place."
    if column := settings.get("merge_by"):
        yield f"It has the {counts} of all items whose {column} it is (--merge-by)."
    if conditions := settings.get("where"):
        yield f"Only rows with {' and '.join(conditions)} count (--where)."
    if settings.get("repeats") in _REPEATS:
        yield _REPEATS[settings["repeats"]]
    if removals := _removals(run):
        yield f"Over all items, rows were left out: {removals}."


def why_absent(run: Run) -> str:
    """The options that may have taken an item away, as sentences that each follow a space."""
    column, removals = run.stored_summary()["run"]["settings"].get("merge_by"), _removals(run)
    merged = f" Items are ranked under their {column} (--merge-by)." if column else ""
    return merged + (f" Its rows may be among those left out: {removals}." if removals else "")


def _removals(run: Run) -> str:
    skipped = run.stored_summary()["input"]["skipped"]
    return ", ".join(f"{skipped[why]:,} by {by}" for why, by in _REMOVALS.items() if why in skipped)
