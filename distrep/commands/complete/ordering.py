"""Gives each row of a table its place in one seeded order, whatever order the files have it in.

Rows are ordered by combination, then by a hash of their values. Only these keys are shuffled, and
the rows stay where they are. Rows that share a key are as good as always identical, so it does not
matter which of them comes first.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints, starts_of
from distrep.blocks.kernels import ids
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send_grouped
from distrep.classes import Cell
from distrep.errors import RunFailed
from distrep.fairness.cases.coding import TABLE_CHANGED, look_up
from distrep.fairness.cases.counting import WEIGHT
from distrep.io.formats.source import Split
from distrep.io.inputs.predictions import CaseBatch
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

SCRATCH_BYTES_PER_ROW = 24
"""A key, its count and its place."""
_HASH_BITS = 44
"""The rest of a key numbers the combination."""
_RANGE_KEYS = 1 << 23
"""Sorting more keys than this in one task would leave the other workers waiting."""
_BYTES_TO_SORT_A_KEY = 96
"""The key, its count, its order and its place, with NumPy's temporary copies."""


@dataclass(frozen=True)
class Combinations:
    """Numbers each row's combination: 2i + outcome for cell i."""

    columns: tuple[str, ...]
    position: Mapping[Cell, int]
    outcome: str
    no_outcome: int
    """The last combination, which holds the rows that have no outcome."""

    def of(self, batch: CaseBatch) -> Ints:
        cells = look_up(batch, self.columns, self.position).astype(np.int64)
        combinations = 2 * cells + getattr(batch, self.outcome)
        if self.outcome == "label" and batch.labelled is not None:
            combinations[~batch.labelled] = self.no_outcome
        return combinations

    def weights(self, batches: Iterator[CaseBatch]) -> Floats:
        """The sum of the weights in each."""
        sums = np.zeros(self.no_outcome + 1)
        for batch in batches:
            sums += np.bincount(self.of(batch), batch.numbers[WEIGHT], len(sums))
        return sums


@dataclass(frozen=True)
class Keys:
    """Turns rows into sort keys."""

    combinations: Combinations
    seed: int
    batch_rows: int
    row_bytes: int

    def read(self, split: Split[CaseBatch]) -> Iterator[tuple[CaseBatch, Ints]]:
        batches = split.read(self.batch_rows, self.row_bytes)
        return ((batch, self._of(batch)) for batch in batches if batch.rows)

    def _of(self, batch: CaseBatch) -> Ints:
        hashes = _hash_rows(batch.rows, self.seed) >> np.uint64(64 - _HASH_BITS)
        return self.combinations.of(batch) << _HASH_BITS | hashes.view(np.int64)


@dataclass(frozen=True)
class OrderedSplit:
    split: Split[CaseBatch]
    keys: Keys
    scratch: Folder
    checksums: Sequence[int]
    """Of each batch's keys."""
    places: Sequence[Parcel]
    """From each range of keys, with a group for each batch: the first place of each key's rows."""

    def read(self) -> Iterator[tuple[CaseBatch, Ints]]:
        """Batches of rows, each with the rows' places in the whole table."""
        checksums = iter(self.checksums)
        for batch, (rows, keys) in enumerate(self.keys.read(self.split)):
            if keys.sum() != next(checksums, None):
                raise RunFailed(TABLE_CHANGED)
            order = np.argsort(keys)
            _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
            first_places = Delivery(self.scratch, addressed(self.places, batch)).integers(0)
            places = np.empty_like(keys)
            places[order] = np.repeat(first_places - firsts, counts) + np.arange(len(keys))
            yield rows, places
        if next(checksums, None) is not None:
            raise RunFailed(TABLE_CHANGED)


def order_rows(
    runner: Runner, scratch: Folder, splits: Sequence[Split[CaseBatch]], keys: Keys, sizes: Ints
) -> list[OrderedSplit]:
    """`sizes` holds the rows of each combination, which come one after another in the order."""
    most = max(1, min(runner.task_memory // _BYTES_TO_SORT_A_KEY, _RANGE_KEYS))
    cuts = _even_cuts(sizes, -(-int(sizes.sum()) // most))
    send = partial(_send_keys, scratch, keys, cuts)
    sent, checksums, rows = zip(
        *runner.run("hash rows", [partial(send, split) for split in splits]), strict=True
    )
    bases = starts_of(np.sum(rows, axis=0))
    if bases[-1] != sizes.sum():
        raise RunFailed(TABLE_CHANGED)
    parcels = [parcel for batches in sent for parcel in batches]
    tasks = [partial(_place, scratch, addressed(parcels, k), at) for k, at in enumerate(bases[:-1])]
    places = runner.run("order rows", tasks)
    firsts = starts_of(np.array([len(batches) for batches in sent])).tolist()
    return [
        OrderedSplit(split, keys, scratch, sums, addressed(places, slice(first, first + len(sums))))
        for split, sums, first in zip(splits, checksums, firsts, strict=False)
        if sums
    ]


def _even_cuts(sizes: Ints, ranges: int) -> Ints:
    """Keys that cut the order into ranges of about equal length, since hashes spread evenly."""
    starts = starts_of(sizes)
    places = starts[-1] * np.arange(1, ranges) // ranges
    combinations = np.searchsorted(starts, places, side="right") - 1
    within = (places - starts[combinations]) / sizes[combinations]
    return (combinations << _HASH_BITS) + (within * 2**_HASH_BITS).astype(np.int64)


def _send_keys(
    scratch: Folder, keys: Keys, cuts: Ints, split: Split[CaseBatch]
) -> tuple[list[Parcel], list[int], Ints]:
    """A parcel and a checksum for each batch, and the rows in each range of keys."""
    parcels, checksums, rows = [], [], np.zeros(len(cuts) + 1, np.int64)
    for _, found in keys.read(split):
        # Folding repeats keeps a range small even when one row makes up half the table.
        distinct, counts = np.unique(found, return_counts=True)
        bounds = np.r_[0, np.searchsorted(distinct, cuts), len(distinct)]
        parcels.append(send_grouped(scratch, "keys", [distinct, counts], np.diff(bounds)))
        checksums.append(int(found.sum()))
        rows += np.diff(starts_of(counts)[bounds])
    return parcels, checksums, rows


def _place(scratch: Folder, parcels: Sequence[Parcel], base: int) -> Parcel:
    """Answer each key that a batch sent to one range with the place of its first row."""
    delivery = Delivery(scratch, parcels)
    order = np.argsort(delivery.integers(0), kind="stable")
    places = np.empty_like(order)
    places[order] = base + starts_of(delivery.integers(1)[order])[:-1]
    return send_grouped(scratch, "places", [places], delivery.counts[0])


def _hash_rows(rows: pa.Table, seed: int) -> NDArray[np.uint64]:
    state = np.full(len(rows), seed, dtype=np.uint64)
    flat = rows.flatten()
    for _, column in sorted(zip(flat.column_names, flat.columns, strict=True), key=lambda c: c[0]):
        with suppress(pa.ArrowNotImplementedError):  # Lists and maps have no say in the order.
            state ^= _as_words(column.combine_chunks())
        for _ in range(2):
            state *= np.uint64(0x9E3779B97F4A7C15)
            state ^= state >> np.uint64(32)
    return state


def _as_words(column: pa.Array) -> NDArray[np.uint64]:
    """Equal values give equal words, whatever else is in the batch."""
    if pa.types.is_timestamp(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.int64(), safe=False).fill_null(-(2**63)).to_numpy().view(np.uint64)
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64()).fill_null(np.nan).to_numpy().view(np.uint64)
    return ids.hashes(column.cast(pa.large_string(), safe=False).fill_null("\0")).view(np.uint64)
