"""One pass over the incidents' ratings: when they arrived, and which classes gave them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from distrep.arrays import Codes, Ints, starts_of
from distrep.blocks.build import Bucket
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.block import Packed, integer_at
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.log import Log, add_each
from distrep.blocks.profiles import Members
from distrep.io.meanings.times import DAY, from_ticks
from distrep.screening import marks
from distrep.screening.cohorts import Matcher
from distrep.screening.decisions import ticks_of
from distrep.screening.incidents import Incidents
from distrep.screening.listing import Listing
from distrep.screening.results import Timeline
from distrep.screening.screen import ticks_per_second

# A chart has this many bars, of which this many show what came before the incident.
_PERIODS, _PERIODS_BEFORE = 60, 40
_MOSTLY = 2 / 3  # A bare majority would make "mostly" an overstatement.
_LEAST_EXCESS = 0.25  # Over the class's share of all raters, or the largest class would be named.


class Survey(NamedTuple):
    """By incident."""

    recent: Ints
    """Its ratings that are dated after all those of the last run."""
    recent_of_item: Ints
    """The same, of all its item's ratings."""
    mostly_from: list[str | None]
    """As `country=NZ`."""
    timelines: Mapping[int, Timeline]


@dataclass(frozen=True)
class _Pass:
    matcher: Matcher
    incidents: int
    items: int
    recent: tuple[int, int]
    """The first and the last tick."""
    charts: Ints
    """As `marks.count_periods` takes them."""
    firsts: Ints
    """The classes of all attributes are numbered together. Each attribute's begin here."""

    def __call__(
        self, files: list[BlockFile], buckets: list[Bucket], members: list[list[Members]]
    ) -> tuple[Ints, Codes, Ints, Any]:
        by_incident, by_item = np.zeros(self.incidents, np.int64), np.zeros(self.items, np.int32)
        periods, by_class = np.zeros((len(self.charts), _PERIODS, 2), np.int64), 0
        for file, bucket, own in zip(files, buckets, members, strict=True):
            rows, incidents, start = [], [], 0
            for _, _, time, items, incident in self.matcher.read(file):
                marks.count_periods(time, items, incident, self.charts.copy(), periods)
                _count_recent(time, self.recent, items, incident, by_item, by_incident)
                if own:
                    found = np.flatnonzero(incident >= 0)
                    rows.append(start + found)
                    incidents.append(incident[found])
                start += len(items)
            if rows:
                by_class += self._by_class(bucket, own, np.hstack(rows), np.hstack(incidents))
        return by_incident, by_item, periods, by_class

    def _by_class(self, bucket: Bucket, members: list[Members], rows: Ints, incidents: Ints) -> Any:
        """A sparse matrix, since most incidents meet few of the classes."""
        from scipy.sparse import csr_array

        users = np.searchsorted(starts_of(bucket.counts.load()), rows, side="right") - 1
        classes = [
            first + one.load()[users] for first, one in zip(self.firsts, members, strict=False)
        ]
        cells = np.tile(incidents, len(members)), np.hstack(classes)
        return csr_array((np.ones(len(cells[0])), cells), (self.incidents, self.firsts[-1]))


def survey(
    incidents: Incidents, charted: list[int], since: datetime | None, newest: datetime | None
) -> Survey:
    """`since` and `newest` are the times of the newest rating in the last run and in this one."""
    log, found, matcher = incidents.log, incidents.screened.cohorts, incidents.screened.matcher
    per_second, listing = ticks_per_second(log), Listing.of(incidents.table)
    if not matcher or not (per_second or log.attributes):
        return Survey(
            np.zeros_like(found.sizes), np.zeros_like(found.sizes), [None] * len(found), {}
        )
    axes = {row: _axis(listing, row) for row in charted if listing.starts[row]}
    per_day = DAY * per_second
    charts = [
        (found.items[row], row, first * per_day, days * per_day)
        for row, (first, days) in axes.items()
    ]
    recent = 1, 0
    if since and newest and per_second:
        recent = ticks_of(None, since, per_second)[1] + 1, ticks_of(None, newest, per_second)[1]
    attributes = log.attributes.values()
    firsts = starts_of(np.array([len(one.classes.names) for one in attributes], np.int64))
    visit = _Pass(
        matcher,
        len(found),
        log.items.count,
        recent,
        np.array(charts, np.int64).reshape(-1, 4),
        firsts,
    )
    members = [[one.members[index] for one in attributes] for index in range(len(log.buckets))]
    by_incident, by_item, periods, by_class = log.sweep(
        "survey incidents", visit, add_each, log.buckets, members
    )
    timelines = {row: _timeline(*axes[row], own) for row, own in zip(axes, periods, strict=True)}
    return Survey(
        by_incident, by_item[found.items], _mostly_from(log, found.sizes, by_class), timelines
    )


def _mostly_from(log: Log, sizes: Ints, by_class: Any) -> list[str | None]:
    """A class is named only for as many raters as the smallest class that a run may describe."""
    named: list[str | None] = [None] * len(sizes)
    if not log.attributes:
        return named
    labels, usual, fewest = [], [], []
    for name, attribute in log.attributes.items():
        classes, raters = attribute.classes, sum(attribute.classes.sizes)
        labels += [f"{name}={one}" for one in classes.names]
        usual += [size / raters for size in classes.sizes]
        fewest += [
            classes.minimum if i in classes.named else np.inf for i in range(len(classes.names))
        ]
    cells = by_class.tocoo()
    shares = cells.data / sizes[cells.row]
    excess = shares - np.take(usual, cells.col)
    told = (
        (shares >= _MOSTLY) & (excess >= _LEAST_EXCESS) & (cells.data >= np.take(fewest, cells.col))
    )
    order = np.lexsort((cells.col, excess))
    for cell in order[told[order]].tolist():  # The class that stands out most comes last.
        named[cells.row[cell]] = labels[cells.col[cell]]
    return named


def _axis(listing: Listing, row: int) -> tuple[int, int]:
    """The first day and the days in a period, so that the incident takes a sixth at most."""
    first, last = (int(t[row]) // (DAY * 10**6) for t in (listing.starts, listing.ends))
    days = max(ceil((min(last, marks.PLACES) + 1 - first) * 6 / _PERIODS), 1)
    return max(min(first, marks.PLACES) - _PERIODS_BEFORE * days, 1), days


def _timeline(first: int, days: int, counts: Ints) -> Timeline:
    """From the item's first rating in view to its last."""
    used = np.flatnonzero(counts.any(axis=1))
    start, stop = (int(used[0]), int(used[-1]) + 1) if len(used) else (0, 1)
    others, in_incident = counts[start:stop].T.tolist()
    time = from_ticks((first + start * days) * DAY, 1)
    return Timeline(start=time, period_days=days, others=others, in_incident=in_incident)


@kernel
def _count_recent(
    time: Packed,
    recent: tuple[int, int],
    items: Codes,
    incident: Ints,
    by_item: Codes,
    by_incident: Ints,
) -> None:
    for row in range(len(items)):
        if recent[0] <= integer_at(time, row) <= recent[1]:
            by_item[items[row]] += 1
            if incident[row] >= 0:
                by_incident[incident[row]] += 1
