"""Regroups rows in as many steps as keep every read large.

In one step each receiver reads from every sender, so the reads grow with the square of the log.
In more, a sender cuts its rows into a few sections, each a span of groups. A relay task then takes
one section from some parcels, and sends it on in narrower sections, or at last in groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from math import ceil

import numpy as np

from distrep.arrays import Ints
from distrep.blocks.shuffle import Delivery, Parcel, Parcels, addressed, send
from distrep.blocks.sizing import even_runs
from distrep.blocks.stored import discard
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder


@dataclass(frozen=True)
class Regrouped:
    """Parcels that are ready to be received. After one step, one section holds all groups."""

    scratch: Folder
    sections: list[list[Parcel]]

    @cached_property
    def sizes(self) -> Ints:
        """The rows of each group."""
        return np.concatenate([sum(p.counts for p in parcels) for parcels in self.sections])

    @property
    def _span(self) -> int:
        return len(self.sections[0][0].counts)

    def shares(
        self, slots: int, limit: int, sizes: Ints | None = None, among: range | None = None
    ) -> list[slice]:
        """Even runs of all groups, or of those `among`, for tasks to receive."""
        sizes = self.sizes if sizes is None else sizes
        among = among or range(len(sizes))
        inner = range((among.start // self._span + 1) * self._span, among.stop, self._span)
        slots = ceil(slots / (len(inner) + 1))
        return [
            slice(first + run.start, first + run.stop)
            for first, end in pairwise([among.start, *inner, among.stop])
            for run in even_runs(sizes[first:end], slots, limit)
        ]

    def __getitem__(self, groups: slice | int) -> Parcels:
        """What the task for one group, or for one of the shares, reads."""
        if isinstance(groups, int):
            groups = slice(groups, groups + 1)
        section, first = divmod(groups.start, self._span)
        return addressed(self.sections[section], slice(first, first + groups.stop - groups.start))

    def discard(self) -> None:
        discard(self.scratch, [parcel.name for parcels in self.sections for parcel in parcels])


def regroup(
    runner: Runner, scratch: Folder, parcels: Sequence[Parcel], most_rows: int
) -> Regrouped:
    """Take the steps that the parcels were sent for, and discard each step's parcels once spent.

    Rows keep their order, and the cuts follow from the counts alone. So two lists of parcels that
    were row for row stay so.
    """
    regrouped = Regrouped(scratch, [list(parcels)])
    for span in parcels[0].contents.spans:
        slots = ceil(runner.slots / len(regrouped.sizes))
        tasks = []
        for earlier in regrouped.sections:
            groups = earlier[0].contents.groups
            for place, sizes in enumerate(np.array([parcel.counts for parcel in earlier]).T):
                relay = partial(_relay, scratch, min(span, groups - place * span))
                runs = even_runs(sizes, slots, most_rows)
                tasks.append([partial(relay, addressed(earlier[run], place)) for run in runs])
        relayed = iter(runner.run("regroup", [task for section in tasks for task in section]))
        regrouped.discard()
        regrouped = Regrouped(scratch, [[next(relayed) for _ in section] for section in tasks])
    return regrouped


def _relay(scratch: Folder, group_count: int, parcels: Parcels) -> Parcel:
    delivery, contents = Delivery(scratch, parcels), parcels[0].contents
    columns = [delivery.ids(0), *map(delivery.integers, range(1, contents.columns))]
    groups = delivery.integers(contents.columns).astype(np.int32)
    del delivery
    return send(scratch, "relayed", columns, groups, group_count, contents.spans[1:])
