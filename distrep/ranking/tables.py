"""Writes a ranking's `items.parquet` and `users.parquet`, and sums up what they hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import Floats, Ints
from distrep.blocks.build import Bucket
from distrep.blocks.items import Items
from distrep.blocks.stored import Stored, StoredColumn
from distrep.io.arrow import from_numpy
from distrep.io.ids import IdType
from distrep.ranking.kendall import kendall_taus
from distrep.ranking.order import Prior, rank_order
from distrep.ranking.results import ListedItem
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

LISTED = 20
MOVERS_AMONG = 1000
_ROW_GROUP = 250_000
# Ids and floats seldom repeat, so compressing them costs much and saves little.
_ENCODING = {"use_dictionary": ["ratings"], "compression": {"title": "snappy", "rank": "snappy"}}


@dataclass(frozen=True)
class Scored:
    """Every item's figures, by code."""

    items: Items
    titles: StoredColumn | None
    counts: Stored
    means: Stored
    raw_scores: Stored
    scores: Stored
    raw_prior: Prior
    prior: Prior

    @property
    def is_harmonized(self) -> bool:
        return self.scores != self.raw_scores


@dataclass(frozen=True)
class Listing:
    top: list[ListedItem]
    movers: list[ListedItem]
    moved: int


def write_tables(
    runner: Runner,
    output: Folder,
    scored: Scored,
    buckets: Sequence[Bucket],
    reputations: Sequence[Stored],
    user_type: IdType,
) -> tuple[Listing, list[float | None]]:
    """Returns the items to show, and Kendall's τ before and, if harmonized, after."""
    folder = output / "users.parquet"
    folder.make()
    restore = partial(user_type.restore, integer_like=all(b.integer_like for b in buckets))
    tasks: list[Callable[[], Any]] = [partial(_write_items, output, scored), partial(_taus, scored)]
    for index, (bucket, final) in enumerate(zip(buckets, reputations, strict=True)):
        name = f"part-{index:05}.parquet"
        tasks.append(
            partial(_write_users, folder, name, bucket.users, restore, final, bucket.counts)
        )
    listing, taus, *_ = runner.run("write", tasks)
    return listing, taus


def _write_users(
    folder: Folder,
    name: str,
    users: StoredColumn,
    restore: Callable[[pa.Array], pa.Array],
    reputations: Stored,
    counts: Stored,
) -> None:
    columns = {"reputation": reputations.load(), "ratings": counts.load().astype(np.int64)}
    table = _table({"user": restore(users.load()), **columns})
    with folder.create_lasting(name) as file:
        pq.write_table(table, file, write_statistics=False, **_ENCODING)


def _taus(scored: Scored) -> list[float | None]:
    scores = [scored.raw_scores, scored.scores][: 1 + scored.is_harmonized]
    return kendall_taus(scored.means.load(), (stored.load() for stored in scores))


def _write_items(output: Folder, scored: Scored) -> Listing:
    items, counts = scored.items.as_given(), scored.counts.load()
    scores, raw_scores = scored.scores.load(), scored.raw_scores.load()
    rank_scores = scored.prior.rank_scores(scores, counts)
    order = raw_order = rank_order(rank_scores, items)
    if scored.is_harmonized:
        raw_order = rank_order(scored.raw_prior.rank_scores(raw_scores, counts), items)
    figures = {"rank_score": rank_scores, "score": scores, "score_raw": raw_scores}
    figures["mean"] = scored.means.load()
    titles = scored.titles.load() if scored.titles else None

    def rows(places: Ints) -> pa.Table:
        codes = order[places]
        columns = {"item": items.take(from_numpy(codes)), "rank": places + 1}
        columns |= {name: values.take(codes) for name, values in figures.items()}
        columns["ratings"] = counts.take(codes).astype(np.int64)
        if titles is not None:
            columns["title"] = titles.take(from_numpy(codes)).cast(pa.string())
        return _table(columns)

    schema = rows(np.arange(0)).schema
    with (
        output.create_lasting("items.parquet") as file,
        pq.ParquetWriter(file, schema, **_ENCODING) as writer,
    ):
        for start in range(0, len(order), _ROW_GROUP):
            writer.write_table(rows(np.arange(start, min(start + _ROW_GROUP, len(order)))))
    return _list(rows, order, raw_order)


def _list(rows: Callable[[Ints], pa.Table], order: Ints, raw_order: Ints) -> Listing:
    raw_places = np.empty_like(order)
    raw_places[raw_order] = np.arange(len(order))
    leading = raw_places[order[:MOVERS_AMONG]]
    moves = np.abs(leading - np.arange(len(leading)))
    movers = np.argsort(-moves, kind="stable")[: min(LISTED, np.count_nonzero(moves))]

    def listed(places: Ints) -> list[ListedItem]:
        return [
            ListedItem(**{"title": None, **row, "item": str(row["item"])}, rank_before=before + 1)
            for row, before in zip(rows(places).to_pylist(), leading[places].tolist(), strict=True)
        ]

    top = np.arange(min(LISTED, len(order)))
    return Listing(listed(top), listed(movers), int(np.count_nonzero(order != raw_order)))


def _table(columns: Mapping[str, pa.Array | Floats | Ints]) -> pa.Table:
    arrays = [from_numpy(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))
