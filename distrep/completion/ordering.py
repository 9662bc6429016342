"""Gives each row of a table its place in one seeded order, whatever order the files have it in.

Rows are ordered by combination, then by a hash of their values. Only these keys are sorted, through
scratch, and the rows stay where they are. Rows that share a key are as good as always identical, so
it does not matter which of them comes first.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.arrays import Ints, starts_of
from distrep.auditing.counting import number_cells
from distrep.auditing.crosstab import spell
from distrep.blocks.kernels import ids
from distrep.blocks.kernels.text import Text
from distrep.classes import Cell
from distrep.errors import RunFailed
from distrep.io.predictions import CaseBatch
from distrep.io.source import Split
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

SCRATCH_BYTES_PER_ROW = 24
_HASH_BITS = 44
_RANGE_KEYS = 1 << 23
_BYTES_TO_SORT_A_KEY = 96
TABLE_CHANGED = "The table changed between two passes over it. Run again once it has settled."


@dataclass(frozen=True)
class Keys:
    """Turns rows into sort keys. Combination 2i + outcome belongs to cell i."""

    columns: tuple[str, ...]
    position: Mapping[Cell, int]
    outcome: str
    seed: int

    def of(self, batch: CaseBatch) -> Ints:
        columns = [batch.attributes[name] for name in self.columns]
        numbers, meanings = number_cells(columns)
        cells = spell(meanings, [column.spellings for column in columns])
        positions = np.array([self.position.get(cell, -1) for cell in cells])[numbers]
        if (positions < 0).any():
            raise RunFailed(TABLE_CHANGED)
        combinations = 2 * positions + getattr(batch, self.outcome)
        hashes = _hash_rows(batch.rows, self.seed) >> np.uint64(64 - _HASH_BITS)
        return combinations << _HASH_BITS | hashes.view(np.int64)


@dataclass(frozen=True)
class _Sent:
    """One batch's distinct keys and their counts, in scratch."""

    name: str
    checksum: int
    bounds: Ints
    """Where each range of keys begins among them."""
    rows: Ints
    """By range."""


@dataclass(frozen=True)
class OrderedSplit:
    split: Split[CaseBatch]
    batch_rows: int
    keys: Keys
    scratch: Folder
    sent: Sequence[_Sent]
    offsets: Ints
    """By batch and range: where the batch's places begin in that range's file."""

    def read(self) -> Iterator[tuple[pa.Table, Ints]]:
        """Batches of rows, each with the rows' places in the whole table."""
        checksums = (sent.checksum for sent in self.sent)
        for index, (rows, keys) in enumerate(_keyed(self.split, self.batch_rows, self.keys)):
            if keys.sum() != next(checksums, None):
                raise RunFailed(TABLE_CHANGED)
            order = np.argsort(keys)
            _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
            places = np.empty_like(keys)
            places[order] = np.repeat(self._first_places(index) - firsts, counts)
            places[order] += np.arange(len(keys))
            yield rows, places
        if next(checksums, None) is not None:
            raise RunFailed(TABLE_CHANGED)

    def _first_places(self, batch: int) -> Ints:
        spans = zip(self.offsets[batch], np.diff(self.sent[batch].bounds), strict=True)
        return np.concatenate(
            [_load(self.scratch, f"places-{i}", at, at + n) for i, (at, n) in enumerate(spans)]
        )


def order_rows(
    runner: Runner,
    scratch: Folder,
    splits: Sequence[Split[CaseBatch]],
    batch_rows: int,
    keys: Keys,
    sizes: Ints,
) -> list[OrderedSplit]:
    """`sizes` holds the rows of each combination, which come one after another in the order."""
    most = max(1, min(runner.task_memory // _BYTES_TO_SORT_A_KEY, _RANGE_KEYS))
    cuts = _even_cuts(sizes, -(-int(sizes.sum()) // most))
    send = partial(_send_keys, scratch, batch_rows, keys, cuts)
    by_split = runner.run("hash rows", [partial(send, *split) for split in enumerate(splits)])
    sent = [batch for batches in by_split for batch in batches]
    bases = starts_of(np.sum([batch.rows for batch in sent], axis=0))
    if bases[-1] != sizes.sum():
        raise RunFailed(TABLE_CHANGED)
    names, bounds = [batch.name for batch in sent], np.array([batch.bounds for batch in sent])
    place = partial(_place_range, scratch, names)
    ranges = range(len(cuts) + 1)
    runner.run("order rows", [partial(place, i, bounds[:, i : i + 2], bases[i]) for i in ranges])
    lengths = np.diff(bounds)
    offsets = np.split(lengths.cumsum(axis=0) - lengths, np.cumsum([len(s) for s in by_split[:-1]]))
    return [
        OrderedSplit(split, batch_rows, keys, scratch, batches, its_offsets)
        for split, batches, its_offsets in zip(splits, by_split, offsets, strict=True)
        if batches
    ]


def _even_cuts(sizes: Ints, ranges: int) -> Ints:
    """Keys that cut the order into ranges of about equal length, since hashes spread evenly."""
    starts = starts_of(sizes)
    places = starts[-1] * np.arange(1, ranges) // ranges
    combinations = np.searchsorted(starts, places, side="right") - 1
    within = (places - starts[combinations]) / sizes[combinations]
    return (combinations << _HASH_BITS) + (within * 2**_HASH_BITS).astype(np.int64)


def _keyed(split: Split[CaseBatch], batch_rows: int, keys: Keys) -> Iterator[tuple[pa.Table, Ints]]:
    return ((batch.rows, keys.of(batch)) for batch in split.read(batch_rows) if batch.rows)


def _send_keys(
    scratch: Folder, batch_rows: int, keys: Keys, cuts: Ints, index: int, split: Split[CaseBatch]
) -> list[_Sent]:
    sent: list[_Sent] = []
    for _, found in _keyed(split, batch_rows, keys):
        # Folding repeats keeps a range small even when one row makes up half the table.
        distinct, counts = np.unique(found, return_counts=True)
        name = f"keys-{index}-{len(sent)}"
        scratch.write(name, np.column_stack([distinct, counts]).tobytes())
        bounds = np.r_[0, np.searchsorted(distinct, cuts), len(distinct)]
        sent.append(_Sent(name, int(found.sum()), bounds, np.diff(starts_of(counts)[bounds])))
    return sent


def _place_range(scratch: Folder, names: list[str], index: int, spans: Ints, base: int) -> None:
    """For each key that each batch sent to one range, save the place of its first row."""
    pieces = [_load(scratch, name, *2 * span) for name, span in zip(names, spans, strict=True)]
    keys, counts = np.concatenate(pieces).reshape(-1, 2).T
    order = np.argsort(keys, kind="stable")
    places = np.empty_like(order)
    places[order] = base + starts_of(counts[order])[:-1]
    scratch.write(f"places-{index}", places.tobytes())


def _load(scratch: Folder, name: str, start: int, stop: int) -> Ints:
    return np.frombuffer(scratch.read(name, 8 * int(start), 8 * int(stop)), np.int64)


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
    text = ids.from_arrow(column.cast(pa.large_string(), safe=False).fill_null("\0"))
    return cast(Text, text).hashes().view(np.uint64)
