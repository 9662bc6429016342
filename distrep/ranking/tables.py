"""Writes a ranking's `items.parquet`, and picks from it what the summary shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import Ints
from distrep.blocks.items import Items
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.blocks.titles import CHUNK_BYTES, Titles
from distrep.io.arrow import from_numpy, null_where
from distrep.ranking.changes import MOVES_AMONG, compare
from distrep.ranking.previous import Places, Previous
from distrep.ranking.results import Changes
from distrep.ranking.scored import Order, ScoredItems
from distrep.runtime.storage import Folder

# As many items as a report's table shows.
_LISTED = 20
# `explain` reads one row group for an item, and this many rows take it milliseconds.
_ROW_GROUP = 250_000


class Written(NamedTuple):
    leaders: dict[str, Any]
    """The fields of `Leaders`, in which each item has all the columns of its row."""
    changes: Changes | None


@dataclass(frozen=True)
class ItemsWriter:
    """A task, which can run beside those that write other tables."""

    output: Folder
    items: Items
    columns: Mapping[str, Stored]
    raw_rank_scores: Stored | None
    components: Stored | None
    placed: Stored | None
    titles: Titles | None
    previous: Previous | None
    churn_top: int

    @classmethod
    def of(
        cls,
        log: Log,
        output: Folder,
        scored: ScoredItems,
        titles: Titles | None,
        previous: Previous | None,
        churn_top: int,
    ) -> Self:
        columns = {"rank_score": scored.rank_scores, **scored.columns}
        # One array often serves under two names, as `score` and `score_raw` do. Store it once.
        arrays = (*columns.values(), scored.raw_rank_scores, scored.components)
        distinct = {id(array): array for array in arrays if array is not None}
        shared = {key: log.share(array) for key, array in distinct.items()}
        stored = {name: shared[id(array)] for name, array in columns.items()}
        raw, components = shared.get(id(scored.raw_rank_scores)), shared.get(id(scored.components))
        placed = None if scored.placed is None else log.share(scored.placed)
        return cls(output, log.items, stored, raw, components, placed, titles, previous, churn_top)

    def __call__(self) -> Written:
        ids = self.items.as_given()
        values = {name: stored.load() for name, stored in self.columns.items()}
        components = self.components.load() if self.components else None
        placed = self.placed.load() if self.placed else None
        order = raw_order = Order.of(values["rank_score"], ids, components, placed)
        if self.raw_rank_scores:
            raw_order = Order.of(self.raw_rank_scores.load(), ids, components, placed)
        titles = self.titles.load() if self.titles else None
        places = self.previous.load() if self.previous else None
        table = _Table(order, ids, values, titles, places)
        table.write(self.output)
        changes = None
        if self.previous and places:
            changes = compare(self.previous.run, places, order, table.rows, self.churn_top)
        return Written(_leaders(table, raw_order), changes)


@dataclass(frozen=True)
class _Table:
    """The columns stay by item code, and only the rows that are asked for are put in order."""

    order: Order
    ids: pa.Array
    values: Mapping[str, np.ndarray]
    titles: pa.Array | None
    previous: Places | None

    def take(self, rows: Ints | slice) -> pa.Table:
        codes = self.order.codes[rows]
        columns = {"item": self.ids.take(from_numpy(codes))}
        columns["rank"] = _null_at_zero(self.order.ranks[rows])
        columns |= {name: from_numpy(column.take(codes)) for name, column in self.values.items()}
        columns["previous_rank"] = pa.nulls(len(codes), pa.int64())
        if self.previous:
            ranks = self.previous.ranks.take(self.previous.rows.take(codes))
            columns["previous_rank"] = _null_at_zero(ranks)
        if self.titles is not None:
            columns["title"] = self.titles.take(from_numpy(codes)).cast(pa.string())
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def rows(self, rows: Ints) -> list[dict[str, Any]]:
        return self.take(rows).to_pylist()

    def write(self, output: Folder) -> None:
        title_bytes = 0 if self.titles is None else self.titles.nbytes // len(self.titles)
        group_rows = min(_ROW_GROUP, CHUNK_BYTES // (title_bytes + 1) + 1)
        # Ids and floats seldom repeat, so compressing them costs much and saves little. Statistics
        # let a reader skip row groups only in the columns that the rows are sorted by.
        encoding = {
            "use_dictionary": [name for name, one in self.values.items() if one.dtype.kind == "i"],
            "compression": {"title": "snappy", "rank": "snappy"},
            "write_statistics": ["rank", "rank_score", "component"],
        }
        with (
            output.create_lasting("items.parquet") as file,
            pq.ParquetWriter(file, self.take(slice(0)).schema, **encoding) as writer,
        ):
            for start in range(0, len(self.ids), group_rows):
                writer.write_table(self.take(slice(start, start + group_rows)))


def _null_at_zero(ranks: Ints) -> pa.Array:
    return null_where(ranks == 0, from_numpy(ranks))


def _leaders(table: _Table, raw_order: Order) -> dict[str, Any]:
    order = table.order
    ranks, codes = order.ranks[:MOVES_AMONG], order.codes[:MOVES_AMONG]
    raw_ranks = ranks if raw_order is order else raw_order.ranks[raw_order.rows_by_code()[codes]]
    moves = np.abs(raw_ranks - ranks)
    movers = np.argsort(-moves, kind="stable")[: min(_LISTED, np.count_nonzero(moves))]
    # Ranks follow the rows only in the first component, and the top is taken from that alone.
    top = np.flatnonzero(ranks == np.arange(1, len(ranks) + 1))[:_LISTED]

    def listed(rows: Ints) -> list[dict[str, Any]]:
        return [
            {"title": None, **row, "item": str(row["item"]), "rank_before": before}
            for row, before in zip(table.rows(rows), raw_ranks[rows].tolist(), strict=True)
        ]

    moved = int(np.count_nonzero((order.codes != raw_order.codes) & (order.ranks > 0)))
    unplaced = int(np.count_nonzero(order.ranks == 0))
    return {
        "top": listed(top),
        "movers": listed(movers),
        "items_moved": moved,
        "unplaced": unplaced,
    }
