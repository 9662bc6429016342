"""What changed since the previous ranking, and the trend over those before it."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from math import log as natural_log

import numpy as np
from pydantic import ValidationError

from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.errors import InputError
from distrep.io.arrow import contiguous, filled, values_of
from distrep.ranking.published import Row, open_items, parts_of, rows_where
from distrep.ranking.results import Changes, EarlierRun, Move, Parts, RankSummary
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder

logger = logging.getLogger(__name__)

HISTORY_RUNS = 30
_MOVES, _MOVES_AMONG = 10, 1000
_SLIGHT_MOVE = 0.03
"""That is one place at rank 23, or 15 at rank 500."""
_PULL = "the pull towards the mean score changed, which matters most to items with few ratings"
_REASONS = {
    "weights": "the weights of its ratings changed",
    "weighting": "the reputations of its raters changed",
    "cap": "the cap on its incidents changed",
    "harmonization": "harmonization changed",
}


def previous_ranks(log: Log, previous: Run | None) -> Stored | None:
    """By item code; 0 for an item that the previous run lacks."""
    if previous is None:
        return None
    try:
        task = partial(_previous_ranks, log.scratch, log.items, Run(previous.folder))
        return log.runner.run("previous ranks", [task])[0]
    except InputError:
        logger.warning("The items of run %s cannot be read, so it is passed over", previous.id)
        return None


def _previous_ranks(scratch: Folder, items: Items, previous: Run) -> Stored:
    with open_items(previous) as file:
        column = contiguous(file.read(["item"], use_threads=False)["item"])
    # One new id such as "x7" turns a text file's integer ids into text.
    earlier, unmatched = items.id_type.read(column, "items.parquet")
    codes = ids.places_among(ids.from_arrow(items.as_read()), ids.from_arrow(earlier))
    found = codes < items.count if unmatched is None else (codes < items.count) & ~unmatched
    ranks = np.zeros(items.count, np.int64)
    ranks[codes[found]] = np.flatnonzero(found) + 1
    return Stored.save(scratch, "ranks", ranks)


def compare_runs(draft: Run, previous: Run, top: int) -> Changes:
    among = max(top, _MOVES_AMONG)
    now = list(rows_where(draft, "rank", lambda ranks: values_of(ranks) <= among))
    fallen = rows_where(draft, "previous_rank", lambda ranks: filled(ranks, among + 1) <= among)
    now += [row for row in fallen if row["rank"] > among]
    by_old_rank = {row["previous_rank"]: row for row in now if row["previous_rank"]}
    wanted = np.array(list(by_old_rank), np.int64)
    before = list(
        rows_where(
            previous, "rank", lambda r: (values_of(r) <= among) | np.isin(values_of(r), wanted)
        )
    )
    pairs: list[tuple[Row | None, Row | None]]
    pairs = [(old, by_old_rank.get(old["rank"])) for old in before]
    dropped = [old for old, new in pairs[:top] if old and (not new or new["rank"] > top)]
    pairs += [(None, row) for row in now if not row["previous_rank"]]

    def size(pair: tuple[Row | None, Row | None]) -> float:
        # Ten more places keep a swap of first and second from outweighing everything else.
        old, new = (10 + (row["rank"] if row else among + 1) for row in pair)
        return abs(natural_log(new / old))

    largest = sorted((p for p in pairs if size(p) > _SLIGHT_MOVE), key=size, reverse=True)[:_MOVES]
    return Changes(
        against=previous.id,
        top=min(top, len(before)),
        dropped=len(dropped),
        first_dropped=[row.get("title") or str(row["item"]) for row in dropped[:_MOVES]],
        moves=[_move(*pair) for pair in largest],
    )


def _move(old: Row | None, new: Row | None) -> Move:
    row: Row = new or old or {}
    added = (new["ratings"] if new else 0) - (old["ratings"] if old else 0)
    change, reason = None, "it is rated for the first time" if new else "it has no ratings now"
    if old and new:
        change = parts_of(new) - parts_of(old)
        reason = _reason(change, added, rose=new["rank"] < old["rank"])
    return Move(
        item=str(row["item"]),
        title=row.get("title"),
        rank=new["rank"] if new else None,
        previous_rank=old["rank"] if old else None,
        new_ratings=added,
        change=change,
        reason=reason,
    )


def _reason(change: Parts, added: int, rose: bool) -> str:
    """The part that pushed hardest in the direction of the move."""
    pushes = {name: value if rose else -value for name, value in change}
    total, part = sum(pushes.values()), max(pushes, key=pushes.__getitem__)
    if total < 1e-9 or (part == "prior" and not added and total < 1e-3):
        return "other items moved past it" if not rose else "other items fell past it"
    if part in _REASONS:
        return _REASONS[part]
    ratings = f"{abs(added):,} {'new' if added > 0 else 'fewer'} rating{'s' * (abs(added) != 1)}"
    if part == "prior":
        surer = "surer" if added > 0 else "less sure"
        return f"{ratings} made its score {surer}" if added else _PULL
    moved = f"{'raised' if rose else 'lowered'} its mean by {abs(change.ratings):.2g}"
    capped = ", and the screen took most of that back" * (pushes["cap"] < -pushes[part] / 2)
    return f"{ratings if added else 'changed ratings'} {moved}{capped}"


def history_of(runs: Iterable[Run]) -> list[EarlierRun]:
    history = []
    for run in runs:
        with suppress(ValidationError):  # A damaged run must not fail those after it.
            history.append(RankSummary.model_validate(run.stored_summary()).as_history())
    return history
