"""Writes a ranking's `items.parquet` and `users.parquet`, and sums up what they hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import Floats, Ints
from distrep.blocks.items import Items
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, StoredColumn
from distrep.blocks.titles import CHUNK_BYTES, Titles
from distrep.io.arrow import from_numpy, null_where
from distrep.models.order import rank_order
from distrep.models.passes import Means
from distrep.ranking.kendall import kendall_taus
from distrep.ranking.results import ListedItem
from distrep.ranking.scoring import Scoring
from distrep.runtime.storage import Folder

LISTED = 20
MOVERS_AMONG = 1000
_ROW_GROUP = 250_000
# Ids and floats seldom repeat, so compressing them costs much and saves little.
_ENCODING = {"use_dictionary": ["ratings"], "compression": {"title": "snappy", "rank": "snappy"}}


@dataclass(frozen=True)
class Leaders:
    """What the summary shows of the order of items."""

    top: list[ListedItem]
    movers: list[ListedItem]
    moved: int


@dataclass(frozen=True)
class ItemColumns:
    """What `items.parquet` holds beside the scores, by item code."""

    plain: Means
    titles: Titles | None
    previous_ranks: Stored | None
    """0 for an item that the previous run lacks."""
    more: Mapping[str, Floats]


@dataclass(frozen=True)
class _ItemFigures:
    """Every item's figures, by code, where a task can read them."""

    items: Items
    titles: Titles | None
    previous_ranks: Stored | None
    columns: Mapping[str, Stored]
    raw_rank_scores: Stored | None
    """Those before harmonization, if there was any."""


def write_tables(
    log: Log, output: Folder, raw: Scoring, final: Scoring, beside: ItemColumns
) -> tuple[Leaders, list[float | None]]:
    """Returns the items to show, and Kendall's τ before and, if harmonized, after."""
    more = {"counted": final.scores.counted, **final.item_columns, **beside.more}
    columns = {
        "rank_score": log.share(final.rank_scores),
        "score": (scores := log.share(final.scores.values)),
        "score_raw": log.share(raw.scores.values) if final.harmonized else scores,
        "mean": log.share(beside.plain.means),
        "ratings": log.share(beside.plain.counts.astype(np.int64)),
        **{name: log.share(values) for name, values in more.items()},
    }
    raw_rank_scores = log.share(raw.rank_scores) if final.harmonized else None
    figures = _ItemFigures(
        log.items, beside.titles, beside.previous_ranks, columns, raw_rank_scores
    )
    compared = [columns["score_raw"], scores][: 2 if final.harmonized else 1]
    tasks: list[Callable[[], Any]] = [
        partial(_write_items, output, figures),
        partial(_taus, columns["mean"], compared),
        *_user_tasks(log, output / "users.parquet", final),
    ]
    leaders, taus, *_ = log.runner.run("write", tasks)
    return leaders, taus


def _user_tasks(log: Log, folder: Folder, final: Scoring) -> Iterator[Callable[[], None]]:
    folder.make()
    restore = partial(log.input.user_type.restore, integer_like=log.users_are_integer_like)
    for index, bucket in enumerate(log.buckets):
        columns = {"reputation": final.reputations[index], "ratings": bucket.counts}
        columns |= {name: parts[index] for name, parts in final.fit.user_columns.items()}
        name = f"part-{index:05}.parquet"
        yield partial(_write_users, folder, name, bucket.users, restore, columns)


def _write_users(
    folder: Folder,
    name: str,
    users: StoredColumn,
    restore: Callable[[pa.Array], pa.Array],
    stored: Mapping[str, Stored],
) -> None:
    columns = {column: values.load() for column, values in stored.items()}
    columns["ratings"] = columns["ratings"].astype(np.int64)
    table = _table({"user": restore(users.load()), **columns})
    with folder.create_lasting(name) as file:
        pq.write_table(table, file, write_statistics=False, **_ENCODING)


def _taus(means: Stored, scores: Sequence[Stored]) -> list[float | None]:
    return kendall_taus(means.load(), (stored.load() for stored in scores))


def _write_items(output: Folder, figures: _ItemFigures) -> Leaders:
    items = figures.items.as_given()
    values = {name: stored.load() for name, stored in figures.columns.items()}
    order = raw_order = rank_order(values["rank_score"], items)
    if figures.raw_rank_scores:
        raw_order = rank_order(figures.raw_rank_scores.load(), items)
    titles = figures.titles.load() if figures.titles else None

    previous = figures.previous_ranks.load() if figures.previous_ranks else None
    title_bytes = 0 if titles is None else titles.nbytes // len(titles)
    group_rows = min(_ROW_GROUP, CHUNK_BYTES // (title_bytes + 1) + 1)

    def rows(places: Ints) -> pa.Table:
        codes = order[places]
        columns = {"item": items.take(from_numpy(codes)), "rank": places + 1}
        columns |= {name: column.take(codes) for name, column in values.items()}
        columns["previous_rank"] = pa.nulls(len(codes), pa.int64())
        if previous is not None:
            ranks = previous.take(codes)
            columns["previous_rank"] = null_where(ranks == 0, from_numpy(ranks))
        if titles is not None:
            columns["title"] = titles.take(from_numpy(codes)).cast(pa.string())
        return _table(columns)

    schema = rows(np.arange(0)).schema
    with (
        output.create_lasting("items.parquet") as file,
        pq.ParquetWriter(file, schema, **_ENCODING) as writer,
    ):
        for start in range(0, len(order), group_rows):
            writer.write_table(rows(np.arange(start, min(start + group_rows, len(order)))))
    return _list(rows, order, raw_order)


def _list(rows: Callable[[Ints], pa.Table], order: Ints, raw_order: Ints) -> Leaders:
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
    return Leaders(listed(top), listed(movers), int(np.count_nonzero(order != raw_order)))


def _table(columns: Mapping[str, pa.Array | Floats | Ints]) -> pa.Table:
    arrays = [from_numpy(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))
