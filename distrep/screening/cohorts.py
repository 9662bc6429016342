"""Reads a log's blocks as marks, and tells which ratings are in which incident."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from distrep.arrays import Codes, Ints, frozen, pooled, starts_of
from distrep.blocks.files import COUNTS, BlockFile
from distrep.blocks.kernels.block import Block, Packed
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.stored import Stored
from distrep.io.arrow import Mask
from distrep.io.schema import TIME
from distrep.screening import marks


class ByItem(NamedTuple):
    """A table whose rows are sorted by item, where tasks can read it."""

    starts: Stored
    """By item code, the item's first row."""
    rows: Stored

    @classmethod
    def share(cls, log: Log, items: Ints, rows: Ints) -> "ByItem":
        starts = starts_of(np.bincount(items, minlength=log.items.count)).astype(np.int32)
        return cls(log.share(starts), log.share(rows))

    def load(self) -> tuple[Codes, Ints]:
        return self.starts.load(), self.rows.load()


class Marked(NamedTuple):
    """One block, valid only during the loop that gives it."""

    block: Block
    users: slice
    time: Packed
    items: Codes
    marks: Ints


@dataclass(frozen=True)
class Marker:
    scale: tuple[float, float]
    ticks_per_day: int
    """0 if the log's ratings cannot be placed on a calendar."""
    decided: Mapping[int, ByItem]
    """By flag, the spans of ratings that a moderator has decided on."""
    classes: int = 1
    """How many are screened apart."""
    members: Mapping[str, Members] = field(default_factory=dict)
    """By the name of a file's column of counts, which stays as other columns are added."""

    def within(self, log: Log, attribute: Attribute) -> Self:
        """Raters of no named class join the largest. Alone, their attacks would look usual."""
        named, sizes = attribute.classes.named, attribute.classes.sizes
        places = np.full(len(sizes), max(named, key=sizes.__getitem__, default=0), np.int32)
        places[named] = named
        members = {
            file.columns[COUNTS].name: replace(part, class_of_cell=places[part.class_of_cell])
            for file, part in zip(log.files, attribute.members, strict=True)
        }
        return replace(self, classes=max(len(named), 1), members=members)

    def read(self, file: BlockFile) -> Iterator[Marked]:
        decided = {bit: spans.load() for bit, spans in self.decided.items()}
        classes = self.members[file.columns[COUNTS].name].load() if self.members else None
        for (block, users), time in zip(file, file.packed(TIME.name), strict=True):
            items, found = pooled(block.ratings, np.int32), pooled(block.ratings, np.int64)
            marks.mark_ratings(block, time, self.ticks_per_day, self.scale, items, found)
            for bit, spans in decided.items():
                marks.flag(block, time, items, found, bit, *spans)
            if classes is not None:
                marks.add_classes(block, classes[users], found)
            yield Marked(block, users, time, items, found)


@dataclass(frozen=True)
class Matcher:
    """Tells a task which ratings are in which incident."""

    marker: Marker
    cohorts: ByItem

    def read(self, file: BlockFile) -> Iterator[Marked]:
        """In place of its mark, each rating has the number of its incident, or −1."""
        starts, table = self.cohorts.load()
        for marked in self.marker.read(file):
            marks.match(marked.items, marked.marks, starts, table)
            yield marked

    def windows(self, file: BlockFile) -> Iterator[tuple[Mask, Mask, Mask]]:
        """By block and rating: whether its item has an incident, whether it lies in a window of
        one and is not cleared, and whether it is a first-timer's."""
        starts, table = self.cohorts.load()
        table = table.copy()
        table[:, [marks.LOWEST_LEVEL, marks.HIGHEST_LEVEL]] = 0, marks.LEVELS - 1
        table[table[:, marks.INCIDENT] < 0, marks.CLASS] = -1  # No rating fits these now.
        has_incident = np.diff(starts) > 0
        for *_, items, found in self.marker.read(file):
            first_timers = found & marks.FIRST_TIMER != 0
            marks.match(items, found, starts, frozen(table))
            yield has_incident[items], found >= 0, first_timers
