"""What changed since the previous ranking, and the trend over those before it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from math import log

import numpy as np
from pydantic import ValidationError

from distrep.arrays import Ints
from distrep.ranking.previous import ABSENT, Places
from distrep.ranking.published import BASES, Basis, Row, rows_at
from distrep.ranking.results import Changes, EarlierRun, Move, Parts, RankingSummary
from distrep.ranking.scored import Order
from distrep.runtime.run import Run

HISTORY_RUNS = 30
"""A month of nightly runs."""
# As many moves as a reader will go through.
_MOVES = 10
# Further down, a tiny change of score moves an item by hundreds of places.
MOVES_AMONG = 1000
# Added to both ranks of a move, so that a swap of first and second does not outweigh all others.
_RANK_OFFSET = 10
# Ignore moves under 3%, which is about one place at rank 23.
_SLIGHT_MOVE = 0.03
# A rank score that changed by less than this has not changed, apart from rounding.
_UNCHANGED = 1e-9
# Any new rating shifts the prior a little. A shift under this does not explain a move.
_SLIGHT_PULL = 1e-3
# With a half-life of ten days or more, one night changes a weight by less than this factor.
_RECOUNTED = 1.1

_PULL = "the pull towards the mean score changed, which matters most to items with few ratings"
_REASONS = {
    "weights": "the weights of its ratings changed",
    "weighting": "the reputations of its raters changed",
    "cap": "the cap on its incidents changed",
    "harmonization": "harmonization changed",
}


def compare(
    previous: Run, places: Places, order: Order, take: Callable[[Ints], Sequence[Row]], top: int
) -> Changes:
    """`take` gives rows of the new ranking. `top` is how many places churn is measured on."""
    among = max(top, MOVES_AMONG)
    old_rows, new_rows = _watched(places, order, among)
    old_ranks = places.ranks[old_rows]
    new_ranks = np.where(new_rows == ABSENT, 0, order.ranks[new_rows])
    was_top = (old_rows < among) & (old_ranks > 0) & (old_ranks <= top)
    dropped = old_rows[was_top & ((new_ranks == 0) | (new_ranks > top))]

    ends = (np.where(ranks, ranks, among + 1) + _RANK_OFFSET for ranks in (old_ranks, new_ranks))
    sizes = np.array([abs(log(new / old)) for old, new in zip(*ends, strict=True)])
    largest = np.argsort(-sizes, kind="stable")[: min(_MOVES, np.sum(sizes > _SLIGHT_MOVE))]
    old_rows, new_rows = old_rows[largest], new_rows[largest]

    before = rows_at(previous, np.union1d(old_rows[old_rows != ABSENT], dropped[:_MOVES]))
    present = new_rows[new_rows != ABSENT]
    now = dict(zip(present.tolist(), take(present), strict=True))
    named = (before[row] for row in dropped[:_MOVES])
    return Changes(
        against=previous.id,
        top=np.count_nonzero(was_top),
        dropped=len(dropped),
        first_dropped=[row.get("title") or str(row["item"]) for row in named],
        moves=[
            _move(BASES[previous.command], before.get(old), now.get(new))
            for old, new in zip(old_rows, new_rows, strict=True)
        ],
    )


def _watched(places: Places, order: Order, among: int) -> tuple[Ints, Ints]:
    """The old and the new row of each item in the first `among` rows of either ranking.

    They come in the old order, and new items last.
    """
    earlier = places.rows.take(order.codes)
    is_watched = (earlier != ABSENT) & (earlier < among)
    is_watched[:among] = True
    new_rows = np.flatnonzero(is_watched)
    gone = np.setdiff1d(np.arange(min(among, len(places.ranks) - 1)), earlier[new_rows])
    old_rows = np.r_[earlier[new_rows], gone]
    new_rows = np.r_[new_rows, np.full(len(gone), ABSENT)]
    in_order = np.lexsort([old_rows, old_rows == ABSENT])
    return old_rows[in_order], new_rows[in_order]


def _move(basis: Basis, old: Row | None, new: Row | None) -> Move:
    row: Row = new or old or {}
    added = (new[basis.counts] if new else 0) - (old[basis.counts] if old else 0)
    change, reason = None, basis.entered if new else f"it has no {basis.counts} now"
    if old and new:
        change = basis.parts_of(new) - basis.parts_of(old)
        if old["rank"] and new["rank"]:
            reason = _reason(basis, change, added, old, new)
        else:
            reason = f"it {'now' if new['rank'] else 'no longer'} qualifies for a place"
    return Move(
        item=str(row["item"]),
        title=row.get("title"),
        rank=new["rank"] if new else None,
        previous_rank=old["rank"] if old else None,
        new_ratings=added,
        change=change,
        reason=reason,
    )


def _reason(basis: Basis, change: Parts, added: int, old: Row, new: Row) -> str:
    """The part that pushed hardest in the direction of the move."""
    rose = new["rank"] < old["rank"]
    pushes = {name: value if rose else -value for name, value in change}
    total, part = sum(pushes.values()), max(pushes, key=pushes.__getitem__)
    if total < _UNCHANGED or (part == "prior" and not added and total < _SLIGHT_PULL):
        return "other items moved past it" if not rose else "other items fell past it"
    if part in _REASONS:
        return _REASONS[part]
    noun = basis.noun if abs(added) == 1 else basis.counts
    rows = f"{abs(added):,} {'new' if added > 0 else 'fewer'} {noun}"
    if part == "prior":
        surer = "surer" if added > 0 else "less sure"
        return f"{rows} made its score {surer}" if added else _why_pulled(basis, old, new)
    moved = f"{'raised' if rose else 'lowered'} its {basis.plain} by {abs(change.ratings):.2g}"
    capped = ", and the screen took most of that back" * (pushes["cap"] < -pushes[part] / 2)
    return f"{rows if added else basis.changed} {moved}{capped}"


def _why_pulled(basis: Basis, old: Row, new: Row) -> str:
    """A cap on all of an item's ratings leaves its score as it is, and acts through the prior."""
    before, after = (row.get("counted", row[basis.counts]) for row in (old, new))
    if max(before, after) <= _RECOUNTED * min(before, after):
        return _PULL
    how = "more" if after > before else "less"
    return f"its {basis.counts} count for {how}, after a change of cap or of weights"


def history_of(runs: Iterable[Run], kind: type[RankingSummary]) -> list[EarlierRun]:
    history = []
    for run in runs:
        with suppress(ValidationError):  # A damaged run must not fail those after it.
            history.append(kind.model_validate(run.stored_summary()).as_history())
    return history
