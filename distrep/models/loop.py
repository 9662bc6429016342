"""The one fit loop: pass over the log, add up what the tasks found, update the estimate, repeat.

The loop does not know what a bucket's rows are grouped by, nor what the arrays mean. For ratings,
a bucket holds whole users: item vectors travel to the tasks, and reputations stay with the bucket.
For labels it is the other way round. No task changes any state, so any task can be repeated.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log, add_each
from distrep.blocks.stored import Stored, discard
from distrep.models.results import Convergence

TOLERANCE = 1e-9
"""A fit has settled when nothing moves by this much, which is far below any published digit."""

REPUTATION = "reputation"
HARMONIZED = "harmonized"
"""The column that holds the new reputations, in the pass of `Fitted.harmonized`."""

Sums = tuple[Any, ...]
"""Arrays or numbers of any shape. Those of all tasks are added place by place."""

Columns = Mapping[str, Sequence[Stored]]
"""Arrays that stay with their buckets, by name and then by bucket."""


class Part:
    """One bucket, as a pass sees it."""

    def __init__(self, file: BlockFile, own: Mapping[str, Stored], wanted: Collection[str] | None):
        self.file, self._own, self._wanted = file, own, wanted
        self.kept: dict[str, Stored] = {}
        self.moved = 0.0
        """The largest move of anything that stays with this bucket. A pass may raise it."""

    def load(self, name: str) -> NDArray[Any] | None:
        """A column that was given to the loop, or carried over from the pass before."""
        return self._own[name].load() if name in self._own else None

    def wants(self, name: str) -> bool:
        return self._wanted is None or name in self._wanted

    def keep(self, **columns: NDArray[Any]) -> None:
        """Offer columns. The last pass stores all of them, and others only those carried over."""
        for name in filter(self.wants, columns):
            self.kept[name] = Stored.save(self.file.scratch, name, columns[name])

    def keep_reputations(self, reputations: NDArray[Any]) -> None:
        """Also measure how far they moved. They must be carried over, and start at 1."""
        earlier = self.load(REPUTATION)
        moves = np.abs(reputations - (1 if earlier is None else earlier))
        self.moved = max(self.moved, float(moves.max(initial=0)))
        self.keep(reputation=reputations)


class Pass(NamedTuple):
    visit: Callable[..., Sums]
    """Each task calls `visit(parts, *arrays)`. It is pickled, so bind only small values to it."""
    arrays: Sequence[NDArray[Any]] = ()
    """They reach the tasks through scratch, read-only. One that the next pass also uses is
    stored once, so never change one in place."""


class Estimate(Protocol):
    """Where a fit stands between two passes. It lives in the calling process."""

    def next_pass(self) -> Pass: ...

    def updated(self, sums: Sums, /) -> Self:
        """The next estimate. This one must stay as it is."""


E = TypeVar("E", bound=Estimate)


@dataclass(frozen=True)
class Fitted(Generic[E]):
    log: Log
    estimate: E
    before: E
    """The estimate that the last pass read."""
    sums: Sums
    """What the last pass added up."""
    columns: Mapping[str, list[Stored]]
    """What the last pass kept, and what was given to the loop."""
    convergence: Convergence

    def harmonized(self, reputations: Sequence[Stored]) -> Sums:
        """The last pass again, which now finds these in each part's `HARMONIZED` column."""
        columns = {**self.columns, HARMONIZED: reputations}
        return sweep(self.log, "rescore", self.before.next_pass(), columns).sums


def iterate(
    log: Log,
    start: E,
    rounds: int,
    tolerance: float | None = None,
    carried: Collection[str] | None = (),
    given: Columns | None = None,
    distance: Callable[[E, E], float] | None = None,
) -> Fitted[E]:
    """Make `rounds` passes or, with a `tolerance`, stop once a pass changes less than that.

    A pass's change is the largest of its parts' `moved` and of `distance(before, after)`. Every
    pass can load the `given` columns, and those that the pass before kept under a `carried` name.
    With `None`, all are carried, so the last pass never has to be repeated to store its columns.
    If the rounds run out, `convergence` says so, and the caller must decide what follows.
    """
    fixed = {name: list(parts) for name, parts in (given or {}).items()}
    shelf, estimate = _Shelf(log), start
    earlier: Columns = {}
    changes: list[float] = []
    while True:
        number, before = len(changes) + 1, estimate
        run = partial(_sweep, shelf, f"iteration {number}", before.next_pass(), fixed | {**earlier})
        keeps_all = carried is None or number == rounds or _may_be_last(changes, tolerance)
        found = run(None if keeps_all else carried)
        estimate = before.updated(found.sums)
        changes.append(max(found.moved, distance(before, estimate) if distance else 0.0))
        is_last = number == rounds or changes[-1] < (tolerance or 0)
        if is_last and not keeps_all:
            _discard(log, found.columns)
            found = run(None)
        _discard(log, earlier)
        if is_last:
            break
        earlier = found.columns
        del found  # Its sums would take up memory all through the next pass.
    shelf.put(())
    converged = changes[-1] < (tolerance or TOLERANCE)
    convergence = Convergence(iterations=number, converged=converged, changes=changes)
    return Fitted(log, estimate, before, found.sums, fixed | found.columns, convergence)


class Found(NamedTuple):
    """What a pass found. A tuple, since Dask would count a dataclass as a few bytes."""

    sums: Sums
    moved: float
    columns: dict[str, list[Stored]]

    def merge(self, other: "Found") -> "Found":
        columns = {name: parts + other.columns[name] for name, parts in self.columns.items()}
        return Found(add_each(self.sums, other.sums), max(self.moved, other.moved), columns)


def sweep(
    log: Log, stage: str, step: Pass, given: Columns | None = None, keep: Collection[str] = ()
) -> Found:
    """One pass outside the loop. Of the columns that it offers, those in `keep` are stored."""
    shelf = _Shelf(log)
    found = _sweep(shelf, stage, step, given or {}, keep)
    shelf.put(())
    return found


def _may_be_last(changes: list[float], tolerance: float | None) -> bool:
    """Changes shrink by a steady factor. Foreseeing the end saves a pass to store the columns."""
    if not tolerance or len(changes) < 2:
        return False
    # A wrong guess costs a little writing and a missed end costs a pass, so halve the factor.
    return changes[-1] * min(changes[-1] / changes[-2] / 2, 1) < tolerance


class _Shelf:
    """The arrays that tasks can read just now."""

    def __init__(self, log: Log) -> None:
        self.log = log
        # Holding an array keeps its id from being used again.
        self._held: dict[int, tuple[NDArray[Any], Stored]] = {}

    def put(self, arrays: Sequence[NDArray[Any]]) -> list[Stored]:
        """Store those that are new, and discard all others."""
        for array in arrays:
            if id(array) not in self._held:
                self._held[id(array)] = array, self.log.share(array)
        spent = self._held.keys() - set(map(id, arrays))
        discard(self.log.scratch, [self._held.pop(key)[1].name for key in spent])
        return [self._held[id(array)][1] for array in arrays]


def _sweep(
    shelf: _Shelf, stage: str, step: Pass, columns: Columns, wanted: Collection[str] | None
) -> Found:
    buckets = range(len(shelf.log.buckets))
    own = [{name: parts[bucket] for name, parts in columns.items()} for bucket in buckets]
    task = partial(_visit, step.visit, shelf.put(step.arrays), wanted)
    return shelf.log.sweep(stage, task, Found.merge, own)


def _visit(
    visit: Callable[..., Sums],
    arrays: Iterable[Stored],
    wanted: Collection[str] | None,
    files: list[BlockFile],
    own: list[dict[str, Stored]],
) -> Found:
    parts = [Part(file, columns, wanted) for file, columns in zip(files, own, strict=True)]
    sums = visit(parts, *(stored.load() for stored in arrays))
    columns = {name: [part.kept[name] for part in parts] for name in parts[0].kept}
    return Found(sums, max(part.moved for part in parts), columns)


def _discard(log: Log, columns: Columns) -> None:
    discard(log.scratch, [stored.name for parts in columns.values() for stored in parts])
