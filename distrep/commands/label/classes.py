"""By class of rater: whose labels are overruled, and which items divide the classes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from distrep.arrays import Codes, Floats
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log, add_each
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.stored import StoredColumn
from distrep.commands.label.consensus import Agreed
from distrep.commands.label.kernels import TIE, top_two
from distrep.commands.label.results import DividedItem, LabelAttribute, Overruled
from distrep.disparity import disclosure
from distrep.disparity.describe import MOST_DIVISIVE
from distrep.disparity.results import RaterAttribute
from distrep.fairness.rates import t_quantile
from distrep.io.schema import LABEL
from distrep.models.label_kernels import count_votes
from distrep.models.labels import Census, Chunk, chunks

# A difference between classes on one item is published no finer, so that it counts nobody's vote.
_DIFFERENCE_STEP = 0.05


def describe_labels(
    log: Log, name: str, reputations: RaterAttribute, census: Census, agreed: Agreed
) -> LabelAttribute:
    attribute, names = log.attributes[name], log.categories[LABEL.name]
    is_harmonized = any(one.after for one in reputations.classes)
    found = _divisions(log, attribute, census.preference)
    return LabelAttribute(
        **dict(reputations),
        overruled=list(_overruled(attribute, census, agreed, is_harmonized)),
        searched=found.items,
        divisive_count=found.divided,
        divisive=[
            DividedItem(
                item=one.item,
                name=attribute.classes.names[one.member_of],
                label=names[one.label],
                others_label=names[one.others_label],
                difference=round(one.difference / _DIFFERENCE_STEP + TIE) * _DIFFERENCE_STEP,
                p_adjusted=float(f"{min(2 * ndtr(one.minus_z) * found.tests, 1):.2g}"),
            )
            for one in found.first
        ],
    )


def _overruled(
    attribute: Attribute, census: Census, agreed: Agreed, is_harmonized: bool
) -> Iterator[Overruled]:
    classes, members = attribute.classes, attribute.members[0].load()
    by_class = partial(np.bincount, members, minlength=len(classes.names))
    labels = census.given.sum(axis=1)
    lost = [labels - kept for kept in (agreed.unharmonized, agreed.majority, agreed.published)]
    totals, raters = np.column_stack([*map(by_class, [labels, *lost])]), by_class(labels > 0)
    exact = totals[:, 1] / np.maximum(totals[:, 0], TIE)
    squares = by_class((lost[0] - exact[members] * labels) ** 2)
    whole = totals[:, 0]  # A view, which is blurred with the rest.
    if disclosure.hides_a_few(attribute):
        for column in totals.T:
            column[:] = disclosure.to_one_rater(column, np.array(classes.sizes))
    for index in classes.described:
        if raters[index] < classes.minimum:
            continue
        share, by_majority, after = (totals[index, 1:] / whole[index]).clip(0, 1)
        interval, freedom = None, raters[index] - 1
        if freedom:
            error = np.sqrt(squares[index] * raters[index] / freedom) / whole[index]
            margin = t_quantile(freedom) * error
            interval = max(share - margin, 0), min(share + margin, 1)
        yield Overruled(
            name=classes.names[index],
            share=share,
            interval=interval,
            by_majority=by_majority,
            after=after if is_harmonized else None,
        )


class _Division(NamedTuple):
    """The clearest sorts first."""

    minus_z: float
    item: str
    member_of: int
    label: int
    others_label: int
    difference: float


class _Divisions(NamedTuple):
    items: int = 0
    tests: int = 0
    divided: int = 0
    first: Sequence[_Division] = ()

    def merge(self, other: "_Divisions") -> "_Divisions":
        first = sorted([*self.first, *other.first])[:MOST_DIVISIVE]
        items, tests, divided = add_each(self[:3], other[:3])
        return _Divisions(items, tests, divided, first)


def _divisions(log: Log, attribute: Attribute, preference: Floats) -> _Divisions:
    """Only the compared classes take part, so no figure holds the labels of a small pool."""
    classes = attribute.classes
    search = _Search(len(classes.compared), max(classes.minimum, 2), preference)
    visit = partial(_search_files, search, attribute.members[0], log.restore_ids)
    return log.sweep("compare classes", visit, _Divisions.merge, [b.users for b in log.buckets])


class _Search(NamedTuple):
    classes: int
    minimum: int
    preference: Floats

    def __call__(self, chunk: Chunk, members: Codes, ids: pa.Array) -> _Divisions:
        """Compare each class that has enough raters on an item with the others on that item."""
        size, counts = len(self.preference), np.diff(chunk.labels.starts)
        if counts.max() < 2 * self.minimum:
            return _Divisions()
        _, rater, label, weight = chunk.labels
        item, member_of = chunk.by_label(np.arange(len(counts))), members[rater]
        is_compared = member_of < self.classes
        # A rater whose labels tie has several rows in a row, and is one person.
        is_new = np.diff(item << 32 | rater, prepend=-1) != 0
        cells, cell = np.unique(
            item * (self.classes + 1) + member_of.clip(max=self.classes), return_inverse=True
        )
        items, of_class = np.divmod(cells, self.classes + 1)
        people = np.bincount(cell, is_new & is_compared).astype(np.float64)
        others = np.bincount(items, people)[items] - people
        tested = np.flatnonzero((people >= self.minimum) & (others >= self.minimum))

        place = np.full(len(cells), len(tested))
        place[tested] = np.arange(len(tested))
        own = np.bincount(place[cell] * size + label, weight, (len(tested) + 1) * size)
        own, items = own.reshape(-1, size)[:-1], items[tested]
        everyone = count_votes(chunk.labels._replace(weight=weight * is_compared), size)
        rest = everyone[items] - own
        own, rest = (votes / votes.sum(axis=1, keepdims=True) for votes in (own, rest))
        (said, _), (others_said, _) = (top_two(votes, self.preference) for votes in (own, rest))
        rows = np.arange(len(tested))
        share, others_share = own[rows, said], rest[rows, said]
        is_divided = (share > own[rows, others_said] + TIE) & (
            rest[rows, others_said] > others_share + TIE
        )
        z = _z(share, people[tested], others_share, others[tested]).round(9)

        # Of an item's classes the clearest stands for it or, if they tie, the smaller.
        order = np.lexsort((people[tested], -z, items))
        order = order[is_divided[order]]
        order = order[np.diff(items[order], prepend=-1) != 0]
        least = np.sort(z[order])[-MOST_DIVISIVE:].min(initial=np.inf)
        first = [
            _Division(
                -z[row],
                str(ids[chunk.items[items[row]]].as_py()),
                of_class[tested[row]],
                said[row],
                others_said[row],
                share[row] - others_share[row],
            )
            for row in order[z[order] >= least].tolist()
        ]
        return _Divisions(len(np.unique(items)), len(tested), len(order), first)


def _z(share: Floats, people: Floats, others_share: Floats, others: Floats) -> Floats:
    """The test of two proportions, corrected for continuity."""
    pooled = (share * people + others_share * others) / (people + others)
    spread = 1 / people + 1 / others
    excess = np.maximum(share - others_share - spread / 2, 0)
    return excess / np.sqrt(np.maximum(pooled * (1 - pooled), TIE) * spread)


def _search_files(
    search: _Search,
    members: Members,
    restore: Callable[[pa.Array], pa.Array],
    files: list[BlockFile],
    items: list[StoredColumn],
) -> _Divisions:
    found, classes = _Divisions(), members.load()
    for file, stored in zip(files, items, strict=True):
        ids = restore(stored.load())
        for chunk in chunks(file, len(search.preference)):
            found = found.merge(search(chunk, classes, ids))
    return found
