"""Writes the parts of `lists.parquet`, and keeps the first items of the longest lists."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import Floats, Ints
from distrep.blocks.items import Items
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, StoredColumn
from distrep.blocks.titles import Titles
from distrep.commands.rank.lists.results import ListLeader, ListPreview, Lists
from distrep.io.arrow import Mask, from_numpy, from_texts
from distrep.ranking.scored import Order
from distrep.runtime.storage import Folder

# As many as fill one screen of the report. The table has them all.
PREVIEWED_LISTS = 24
PREVIEWED_ITEMS = 3
# Rows written at a time, which bounds the memory that their ids take.
_ROW_GROUP = 100_000
_ENCODING = {"use_dictionary": ["by", "list", "ratings"], "compression": {"rank": "snappy"}}


@dataclass(frozen=True)
class Overall:
    """Everyone's ranking, by item code, where a task can read it."""

    ids: StoredColumn
    places: Stored
    """From 0."""
    rank_scores: Stored
    ratings: Stored
    placed: int
    """How many items take a place. They come first, and only they are in any list."""

    @classmethod
    def of(cls, log: Log, rank_scores: Floats, counts: Floats, placed: Mask | None) -> Self:
        shared, mask = log.share(rank_scores), None if placed is None else log.share(placed)
        [(ids, places)] = log.runner.run("order items", [partial(_order, log.items, shared, mask)])
        count = log.items.count if placed is None else int(placed.sum())
        return cls(ids, places, shared, log.share(counts.astype(np.int64)), count)


def _order(items: Items, rank_scores: Stored, placed: Stored | None) -> tuple[StoredColumn, Stored]:
    ids, scratch = items.as_given(), rank_scores.scratch
    order = Order.of(rank_scores.load(), ids, None, placed.load() if placed else None)
    places = Stored.save(scratch, "places", order.rows_by_code())
    return StoredColumn.save(scratch, "items", ids), places


class Entries(NamedTuple):
    """Some whole lists, one after the other, each from first to last."""

    names: Sequence[str]
    sizes: Ints
    items: Ints
    rank_scores: Floats
    ratings: Ints


class Head(NamedTuple):
    name: str
    size: int
    items: list[int]
    rank_scores: list[float]


class Written(NamedTuple):
    """What a task tells of the lists that it wrote."""

    lists: int
    rows: int
    longest: list[Head]


@dataclass(frozen=True)
class ListTable:
    """The part of the table that one `--lists-by` fills."""

    folder: Folder
    prefix: str
    by: str
    overall: Overall

    def write(self, part: int, batches: Iterable[Entries]) -> Written:
        ids, lists, rows = self.overall.ids.load(), 0, 0
        longest: list[Head] = []
        text, number = pa.string(), pa.int64()
        schema = pa.schema(
            {"by": text, "list": text, "item": ids.type, "rank": number}
            | {"rank_score": pa.float64(), "ratings": number}
        )
        with (
            self.folder.create_lasting(f"{self.prefix}-{part:05}.parquet") as file,
            pq.ParquetWriter(file, schema, **_ENCODING) as writer,
        ):
            for entries in batches:
                for columns in self._row_groups(entries, ids):
                    writer.write_table(pa.Table.from_arrays(columns, schema=schema))
                lists += int(np.count_nonzero(entries.sizes))
                rows += len(entries.items)
                longest = _longest([*longest, *_heads(entries)])
        return Written(lists, rows, longest)

    def _row_groups(self, entries: Entries, ids: pa.Array) -> Iterable[list[pa.Array]]:
        by, names, ends = from_texts([self.by]), from_texts(entries.names), entries.sizes.cumsum()
        for start in range(0, len(entries.items), _ROW_GROUP):
            rows = np.arange(start, min(start + _ROW_GROUP, len(entries.items)))
            lists = np.searchsorted(ends, rows, side="right")
            ranks = rows + 1 - (ends - entries.sizes)[lists]
            yield [
                by.take(from_numpy(np.zeros_like(rows))),
                names.take(from_numpy(lists)),
                ids.take(from_numpy(entries.items[rows])),
                *map(from_numpy, (ranks, entries.rank_scores[rows], entries.ratings[rows])),
            ]

    def record(
        self, parts: list[Written], titles: Titles | None, prior: float | None = None
    ) -> Lists:
        """Only the lists of classes have a `prior`."""
        ids, places = self.overall.ids.load(), self.overall.places.load()
        texts = titles.load() if titles else None

        def leader(code: int, rank_score: float) -> ListLeader:
            title = None if texts is None else texts[code].as_py()
            item, rank = str(ids[code].as_py()), places[code] + 1
            return ListLeader(item=item, title=title, rank_score=rank_score, overall_rank=rank)

        heads = _longest([head for part in parts for head in part.longest])
        return Lists(
            kind="category" if prior is None else "class",
            prior=prior,
            count=sum(part.lists for part in parts),
            rows=sum(part.rows for part in parts),
            longest=[
                ListPreview(name=name, items=size, top=list(map(leader, items, rank_scores)))
                for name, size, items, rank_scores in heads
            ],
        )


def _heads(entries: Entries) -> Iterable[Head]:
    starts = entries.sizes.cumsum() - entries.sizes
    for index in np.argsort(-entries.sizes, kind="stable")[:PREVIEWED_LISTS].tolist():
        if size := int(entries.sizes[index]):
            top = slice(starts[index], starts[index] + min(size, PREVIEWED_ITEMS))
            items, rank_scores = entries.items[top].tolist(), entries.rank_scores[top].tolist()
            yield Head(entries.names[index], size, items, rank_scores)


def _longest(heads: list[Head]) -> list[Head]:
    """Lists of equal length keep their order."""
    return heapq.nsmallest(PREVIEWED_LISTS, heads, key=lambda head: -head.size)
