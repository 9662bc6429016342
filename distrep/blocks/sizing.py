"""Sizes the tasks of a ranking from the memory that each may use."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, log
from typing import Self

import numpy as np

from distrep.arrays import Ints
from distrep.runtime.runner import Runner

# Beyond these, larger tasks are no faster.
_MOST_BATCH_ROWS = 2_600_000
_MOST_BUCKET_ROWS = 8_000_000
_MOST_TASK_ROWS = 32_000_000
_BUCKETS_PER_TASK = 12
# Short batches reuse their memory. A long log takes longer ones, since each costs a read later.
# Text that ends exactly with a memory page must be copied, so its batch is no power of two.
_SHORT_BATCH_ROWS, _SHORT_TEXT_BATCH_ROWS = 1 << 20, 525_000
_MOST_SHORT_BATCHES = 400
_FEWEST_BATCH_ROWS = 100_000
# A group is sorted within the processor's cache, and a parcel's groups are all written at once.
_GROUP_ROWS = 320_000
_MOST_FAST_GROUPS = 1024
# Buckets are cut between groups, so they are nearly full only if each holds several.
_GROUPS_PER_BUCKET = 4
# A parcel has tens of megabytes. Reads over a network pay off from about a megabyte, while this
# machine's own disk serves far smaller ones faster than one more step would.
_SHARED_FAN_OUT, _LOCAL_FAN_OUT = 40, 1024
_INDEX_BYTES_PER_READ = 200
"""What the calling process holds for a read while its stage runs."""


@dataclass(frozen=True)
class TaskSizes:
    batch_rows: int
    """Rows that a task reads and routes at once."""
    bucket_rows: int
    """Rows that a task of any later stage holds at once."""
    user_groups: int
    item_groups: int
    buckets: int = 1
    """About how many tasks share the log in a stage."""
    fan_out: int = _LOCAL_FAN_OUT
    """The most tasks that may read from one parcel."""

    def spans(self, groups: int) -> tuple[int, ...]:
        """How to send to this many groups: in the fewest steps that keep within `fan_out`."""
        receivers = min(groups, self.buckets)
        steps = max(ceil(log(receivers, self.fan_out) - 1e-9), 1)
        sections = min(ceil(receivers ** (1 / steps)), self.fan_out)
        narrowest = ceil(groups / sections ** (steps - 1))
        return tuple(narrowest * sections**later for later in reversed(range(steps - 1)))

    @property
    def task_rows(self) -> int:
        """Rows that one task routes. Its batches list each of their items only once."""
        return min(_BUCKETS_PER_TASK * self.bucket_rows, _MOST_TASK_ROWS)

    @property
    def parcel_rows(self) -> int:
        """For a later shuffle. Short parcels are packed within the cache, but take more reads."""
        return self.batch_rows if self.fan_out == _LOCAL_FAN_OUT else self.bucket_rows

    @property
    def listed_items(self) -> int:
        """Distinct items that a task holds beside a batch, before it sends them to be numbered."""
        return max(self.batch_rows, self.bucket_rows // 2)

    def index_bytes(self, rows: int) -> int:
        """What the calling process holds to find the rows in each batch's two parcels."""
        cuts = ceil(self.user_groups / (*self.spans(self.user_groups), 1)[0])
        held = 16 * cuts + _INDEX_BYTES_PER_READ * min(cuts, self.buckets)
        return ceil(rows / self.batch_rows) * 2 * held

    def within(self, rows: int) -> Self:
        """For tasks that can hold no more than this many rows."""
        return replace(self, bucket_rows=max(min(self.bucket_rows, rows), 1))

    @classmethod
    def of(cls, rows: int, id_bytes: int, runner: Runner, is_local: bool) -> Self:
        """`id_bytes` is the size of a user id and an item id together. `is_local` says that
        scratch is on the disk of the one machine that runs all tasks."""
        fitting = max(runner.task_memory // bytes_per_row(id_bytes), 1)
        share = max(ceil(rows / runner.slots), _FEWEST_BATCH_ROWS)
        bucket_rows = min(fitting, _MOST_BUCKET_ROWS)
        needed = max(ceil(_GROUPS_PER_BUCKET * rows / bucket_rows), runner.slots)
        fast = min(ceil(rows / _GROUP_ROWS), _MOST_FAST_GROUPS)
        short = _SHORT_TEXT_BATCH_ROWS if id_bytes > 16 else _SHORT_BATCH_ROWS
        batch_rows = min(fitting, share, max(short, rows // _MOST_SHORT_BATCHES), _MOST_BATCH_ROWS)
        buckets = max(ceil(rows / bucket_rows), min(runner.slots, ceil(rows / batch_rows)), 1)
        groups = max(needed, fast), max(needed, fast // 4)
        fan_out = _LOCAL_FAN_OUT if is_local else _SHARED_FAN_OUT
        return cls(batch_rows, bucket_rows, *groups, buckets, fan_out)


def bytes_per_row(id_bytes: int) -> int:
    """The most that a task holds for each of its rows, in any stage: ten words of columns and
    indices, and its ids as read, as keys, in a table and packed."""
    return 80 + 4 * id_bytes


def bytes_per_item(id_bytes: int) -> int:
    """The most that a task holds for each item of the log: a dozen figures, and its id in the
    order of codes and of ranks."""
    return 100 + 2 * id_bytes


def scratch_bytes_per_row(user_bytes: int, item_bytes: int) -> int:
    """At the peak, while blocks are built: the packed columns and the user. The item is a code,
    but each batch also lists its distinct items."""
    return 12 + user_bytes + item_bytes // 2


def even_runs(sizes: Ints, slots: int, limit: int) -> list[slice]:
    """Cut a sequence into even runs, as many for each slot, of at most `limit` or of one member."""
    total = max(int(sizes.sum()), 1)
    runs = slots * ceil(1.05 * total / (slots * limit))
    even = (np.cumsum(sizes) - sizes / 2) * runs // (total + 0.5)
    cuts, held = [0], 0
    for index, size in enumerate(sizes.tolist()):
        if held and size and (held + size > limit or even[index] != even[cuts[-1]]):
            cuts.append(index)
            held = 0
        held += size
    return [slice(*ends) for ends in pairwise([*cuts, len(sizes)])]
