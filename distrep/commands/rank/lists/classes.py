"""A list for each class of raters. The ratings are regrouped by class, and summed by item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, pooled
from distrep.blocks.files import COUNTS, ITEM, BlockFile
from distrep.blocks.kernels.packing import Column
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send
from distrep.blocks.sizing import even_runs
from distrep.blocks.stored import Stored, discard
from distrep.commands.rank.lists import cells
from distrep.commands.rank.lists.table import Entries, ListTable, Written
from distrep.disparity.disclosure import coarse_decimals, to_steps
from distrep.disparity.kernels import NEGLIGIBLE
from distrep.io.schema import RATING, WEIGHT
from distrep.ranking.scoring import Scoring
from distrep.runtime.storage import Folder

_ROUND_RATINGS = 500_000
"""A task sums about so many ratings at a time, which take 16 MB unpacked."""


class _Cells(NamedTuple):
    """The cells of one class that may be published."""

    member_of: int
    items: Stored
    sums: Stored


class _Summed(NamedTuple):
    ledger: Floats
    classes: list[_Cells]

    def merge(self, other: "_Summed") -> "_Summed":
        return _Summed(cells.merge_ledgers(self.ledger, other.ledger), self.classes + other.classes)


@dataclass(frozen=True)
class _Scorer:
    """What turns a class's cells into its list."""

    table: ListTable
    ledger: Stored
    scores: Stored
    prior: float
    minimum: int
    scale: tuple[float, float]


def write_class_lists(
    log: Log, attribute: Attribute, scoring: Scoring, prior: float | None, table: ListTable
) -> tuple[list[Written], float]:
    """Also returns the prior, which is estimated unless it is given."""
    classes = attribute.classes
    ledger, summed = _sum_classes(log, attribute, scoring.reputations)
    sizes = np.array([one.items.shape[0] for one in summed], np.int64)
    parts = even_runs(sizes, log.runner.slots, log.record.used)
    if prior is None:
        terms = [partial(_scatter, summed[part], ledger, table.overall.ratings) for part in parts]
        scatter = log.runner.reduce("fit lists", terms, add)
        # From the capped ratings, since a bomb must not pass for noise.
        prior = cells.estimate_prior(scatter, scoring.capped.within_variance)
    scores = log.share(scoring.scores.values)
    scorer = _Scorer(table, ledger, scores, prior, classes.minimum, log.scale)
    named = [(classes.names[one.member_of], one) for one in summed]
    tasks = [partial(_write, scorer, index, named[part]) for index, part in enumerate(parts)]
    written = log.runner.run("write lists", tasks)
    spent = [ledger, scores, *(stored for one in summed for stored in (one.items, one.sums))]
    discard(log.scratch, [stored.name for stored in spent])
    return written, prior


def _scatter(classes: list[_Cells], stored: Stored, counts: Stored) -> Floats:
    ledger, ratings, total = stored.load(), counts.load(), np.zeros(3)
    for found in classes:
        items = found.items.load()
        total += cells.scatter(found.sums.load(), ledger[items], ratings[items])
    return total


def _sum_classes(
    log: Log, attribute: Attribute, reputations: list[Stored]
) -> tuple[Stored, list[_Cells]]:
    classes = attribute.classes
    columns = [ITEM, RATING.name, *([WEIGHT.name] if log.has(WEIGHT.name) else [])]
    buckets = zip(log.files, attribute.members, reputations, strict=True)
    sends = [partial(_send, *bucket, columns, len(classes.names)) for bucket in buckets]
    raters, ratings = zip(*log.runner.run("group by class", sends), strict=True)
    sizes = np.sum([parcel.counts for parcel in ratings], axis=0)
    task = partial(_sum, log.scratch, log.items.count, classes.minimum, classes.named)
    tasks = [
        partial(task, share.start, addressed(raters, share), addressed(ratings, share))
        for share in even_runs(sizes, log.runner.slots, log.record.used)
    ]
    summed = log.runner.reduce("sum classes", tasks, _Summed.merge)
    discard(log.scratch, [parcel.name for parcel in (*raters, *ratings)])
    return log.share(summed.ledger), summed.classes


def _send(
    file: BlockFile, members: Members, reputations: Stored, columns: list[str], class_count: int
) -> tuple[Parcel, Parcel]:
    """The raters' figures and their ratings go apart, which stores a reputation only once."""
    classes = members.load()
    counts = np.concatenate([block[COUNTS] for block in file.arrays(COUNTS)])
    values = [_whole_column(file, name) for name in columns]
    raters = send(file.scratch, "raters", [counts, reputations.load()], classes, class_count)
    return raters, send(file.scratch, "ratings", values, classes.repeat(counts), class_count)


def _whole_column(file: BlockFile, name: str) -> Column:
    blocks = [block[name] for block in file.arrays(name)]
    return np.concatenate(blocks, out=pooled(file.ratings, blocks[0].dtype))


def _sum(
    scratch: Folder,
    item_count: int,
    minimum: int,
    named: list[int],
    first: int,
    raters: Sequence[Parcel],
    ratings: Sequence[Parcel],
) -> _Summed:
    sums, rated = np.zeros((item_count, cells.SUMS)), np.empty(item_count + 1, np.int32)
    ledger, found = cells.new_ledger(item_count), []
    for group in range(len(ratings[0].counts)):
        member_of, count, total = first + group, 0, 0
        for batch in _receive(scratch, addressed(raters, group), addressed(ratings, group)):
            count = cells.add_ratings(batch, sums, rated, count, NEGLIGIBLE)
            total += len(batch.item)
        least = float(minimum) if member_of in named else np.inf
        large = np.empty((min(count, total // minimum), cells.SUMS))
        if kept := cells.collect_cells(sums, rated[:count], member_of, least, ledger, large):
            saved = (Stored.save(scratch, "cells", column[:kept]) for column in (rated, large))
            found.append(_Cells(member_of, *saved))
    return _Summed(ledger, found)


def _receive(
    scratch: Folder, raters: Sequence[Parcel], ratings: Sequence[Parcel]
) -> Iterator[cells.Ratings]:
    sizes = np.array([parcel.counts[0] for parcel in ratings])
    for share in even_runs(sizes, 1, _ROUND_RATINGS):
        who, what = Delivery(scratch, raters[share]), Delivery(scratch, ratings[share])
        item, weighted = what.integers(0), ratings[0].contents.columns > 2
        weight = what.floats(2) if weighted else np.ones(len(item))
        yield cells.Ratings(item, what.floats(1), weight, who.floats(1).repeat(who.integers(0)))


def _write(scorer: _Scorer, part: int, classes: list[tuple[str, _Cells]]) -> Written:
    return scorer.table.write(part, _lists(scorer, classes))


def _lists(scorer: _Scorer, classes: list[tuple[str, _Cells]]) -> Iterator[Entries]:
    overall, minimum, decimals = scorer.table.overall, scorer.minimum, coarse_decimals(scorer.scale)
    ledger, scores = scorer.ledger.load(), scorer.scores.load()
    places, rank_scores = overall.places.load(), overall.rank_scores.load()
    for name, found in classes:
        items, sums = found.items.load().astype(np.int64), found.sums.load()
        rows, everyone = ledger[items], rank_scores[items]
        merged = cells.with_remainders(sums, rows, found.member_of, minimum)
        pulled = cells.pulled_scores(merged, rows, scores[items], everyone, scorer.prior)
        # Scores stay on the scale, unless the method itself puts everyone's outside it.
        low, high = np.minimum(scorer.scale[0], everyone), np.maximum(scorer.scale[1], everyone)
        # Neither figure is exact, and ties go by everyone's order, so that ranks tell no more.
        rounded = to_steps(pulled.clip(low, high), 10.0**-decimals).round(decimals)
        counts = sums[:, cells.RATERS].astype(np.int64) // minimum * minimum
        order = np.lexsort((places[items], -rounded))
        order = order[places[items[order]] < overall.placed]
        yield Entries([name], np.array([len(order)]), items[order], rounded[order], counts[order])
