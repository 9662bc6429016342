"""Accounts for the rows that building left out, and asks where a default would drop too many."""

from collections import Counter
from collections.abc import Callable

from distrep.errors import InputError
from distrep.io.inputs.log import LogInput
from distrep.io.settings import JudgementSettings

_MOST_WITHDRAWN = 0.05
"""Few reviews are ever deleted. Where more have a later blank row, those may be mere views."""


def account_for_repeats(
    settings: JudgementSettings,
    log: LogInput,
    rows: int,
    kept: int,
    skipped: Counter[str],
    count_distinct: Callable[[], int],
) -> dict[str, int]:
    """`skipped` with the repeats added, given that `rows` became `kept` rows of blocks."""
    noun = log.kind.noun
    if not kept:
        raise InputError(
            f"No {noun} is left: each was withdrawn by a later row with no {noun}, or compares "
            "two items that are merged. Check --withdrawals and --merge-by."
        )
    if not settings.withdrawals and skipped["withdrawn"] > _MOST_WITHDRAWN * rows:
        raise InputError(
            f"{skipped['withdrawn']:,} of the {rows:,} {noun}s are followed by a row of the same "
            f"user and item with no {noun}. If such a row deletes the {noun}, give --withdrawals "
            "on. If it is a mere view, give --withdrawals off."
        )
    if settings.repeats == "all":
        return dict(skipped)
    repeated = rows - skipped.total() - kept
    # Without times the repeats are averaged, so none is lost.
    may_lose_half = repeated > kept and not settings.repeats and log.times.is_timed
    if may_lose_half and (distinct := count_distinct()) > 2 * kept:
        raise InputError(
            f"Users come back to the same items so often that only {kept:,} of {distinct:,} "
            f"distinct rows are a latest {noun}. Give --repeats all to count every row, as for "
            "repeated trials, --repeats mean to give each user one vote on an item, or --repeats "
            f"latest if a new {noun} replaces the old one."
        )
    return {"averaged" if settings.repeats == "mean" else "superseded": repeated, **skipped}
