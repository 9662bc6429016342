"""By class of rater: whose labels are overruled, and which items divide the classes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import ndtr

from distrep.arrays import Codes, Floats
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log, add_each
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.stored import StoredColumn
from distrep.commands.label.consensus import Agreed
from distrep.commands.label.results import DividedItem, LabelAttribute, Overruled
from distrep.disparity import disclosure
from distrep.disparity.describe import MOST_DIVISIVE
from distrep.disparity.results import RaterAttribute
from distrep.fairness.rates import t_quantile
from distrep.io.arrow import from_numpy
from distrep.io.schema import LABEL
from distrep.models.labels.census import Census, chunks
from distrep.models.labels.kernels import TIE, Labels, count_votes, top_two

# A difference between classes on one item is published no finer, so that it counts nobody's vote.
_DIFFERENCE_STEP = 0.05


def describe_labels(
    log: Log, name: str, reputations: RaterAttribute, census: Census, agreed: Agreed
) -> LabelAttribute:
    attribute, names = log.attributes[name], log.categories[LABEL.name]
    classes, is_harmonized = attribute.classes, any(one.after for one in reputations.classes)
    sizes = max(len(classes.compared), 1), max(classes.minimum, 2)
    search = _Search(attribute.members[0], *sizes, census.preference, log.restore_ids)
    found = log.sweep("compare classes", search, _Divisions.merge, [b.users for b in log.buckets])
    return LabelAttribute(
        **dict(reputations),
        overruled=list(_overruled(attribute, census, agreed, is_harmonized)),
        searched=found.items,
        divisive_count=found.divided,
        divisive=[
            DividedItem(
                item=item,
                name=classes.names[member_of],
                label=names[label],
                others_label=names[others_label],
                difference=round(difference / _DIFFERENCE_STEP + TIE) * _DIFFERENCE_STEP,
                p_adjusted=float(f"{min(2 * ndtr(minus_z) * found.tests, 1):.2g}"),
            )
            for minus_z, item, member_of, label, others_label, difference in found.first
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


class _Divisions(NamedTuple):
    items: int = 0
    tests: int = 0
    divided: int = 0
    first: tuple[tuple[Any, ...], ...] = ()
    """−z, so that the clearest sorts first; the item; the class; both labels; the difference."""

    def merge(self, other: "_Divisions") -> "_Divisions":
        *counts, first = add_each(self, other)
        return _Divisions._make([*counts, tuple(sorted(first)[:MOST_DIVISIVE])])


@dataclass(frozen=True)
class _Search:
    """Only the compared classes take part, so no figure holds the labels of a small pool."""

    members: Members
    classes: int
    minimum: int
    preference: Floats
    restore: Callable[[pa.Array], pa.Array]

    def __call__(self, files: list[BlockFile], items: list[StoredColumn]) -> _Divisions:
        found, members = _Divisions(), self.members.load()
        for file, stored in zip(files, items, strict=True):
            ids = self.restore(stored.load())
            for labels, own in chunks(file, len(self.preference), None):
                if np.diff(labels.starts).max() >= 2 * self.minimum:
                    found = found.merge(self._compare(labels, members[labels.rater], ids[own]))
        return found

    def _compare(self, labels: Labels, member_of: Codes, ids: pa.Array) -> _Divisions:
        """Compare each class that has enough raters on an item with the others on that item."""
        size, item = len(self.preference), np.arange(len(ids)).repeat(np.diff(labels.starts))
        is_compared = member_of < self.classes
        cell, weight = item * self.classes + member_of * is_compared, labels.weight * is_compared
        cells, cell = np.unique(cell, return_inverse=True)
        items, of_class = np.divmod(cells, self.classes)
        # A rater whose labels tie has several rows in a row, and is one person.
        is_new = np.diff(item << 32 | labels.rater, prepend=-1) != 0
        people = np.bincount(cell, is_new & is_compared)
        others = np.bincount(items, people)[items] - people
        is_tested = np.minimum(people, others) >= self.minimum
        tested, place = np.flatnonzero(is_tested), (is_tested.cumsum() * is_tested)[cell]
        items, of_class = items[tested], of_class[tested]

        own = np.bincount(place * size + labels.label, weight, (1 + len(tested)) * size)
        own = own.reshape(-1, size)[1:]  # Place 0 holds all the cells that are not tested.
        rest = count_votes(labels._replace(weight=weight), size)[0][items] - own
        own, rest = (votes / votes.sum(axis=1, keepdims=True) for votes in (own, rest))
        (said, _), (others_said, _) = (top_two(votes, self.preference) for votes in (own, rest))
        rows = np.arange(len(tested))
        share, others_share = own[rows, said], rest[rows, said]
        leads = share - own[rows, others_said], rest[rows, others_said] - others_share
        z = _z(share, people[tested], others_share, others[tested]).round(9)

        # Of an item's classes the clearest stands for it or, if they tie, the smaller.
        order = np.lexsort((people[tested], -z, items))
        order = order[np.minimum(*leads)[order] > TIE]
        order = order[np.diff(items[order], prepend=-1) != 0]
        best = order[z[order] >= np.sort(z[order])[-MOST_DIVISIVE:].min(initial=np.inf)]
        texts = map(str, ids.take(from_numpy(items[best])).to_pylist())
        fields = (one[best].tolist() for one in (of_class, said, others_said, share - others_share))
        first = tuple(zip(-z[best], texts, *fields, strict=True))
        return _Divisions(len(np.unique(items)), len(tested), len(order), first)


def _z(share: Floats, people: NDArray, others_share: Floats, others: NDArray) -> Floats:
    """The test of two proportions, corrected for continuity."""
    pooled = (share * people + others_share * others) / (people + others)
    spread = 1 / people + 1 / others
    excess = np.maximum(share - others_share - spread / 2, 0)
    return excess / np.sqrt(np.maximum(pooled * (1 - pooled), TIE) * spread)
