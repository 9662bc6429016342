"""A list for each category of items: everyone's ranking, cut down to the category's items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Codes, Ints
from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send
from distrep.blocks.sizing import even_runs
from distrep.blocks.stored import Stored, discard
from distrep.classes import natural_order, unify_spellings
from distrep.commands.rank.lists.table import Entries, ListTable, Written
from distrep.errors import InputError
from distrep.io.arrow import distinct, filled, from_numpy, values_of
from distrep.io.formats.source import Split
from distrep.io.inputs.side_tables import TitleBatch
from distrep.runtime.storage import Folder

# A column with more values than this holds ids or free text, and not categories.
MOST_CATEGORIES = 100_000
SEPARATOR = "|"
# A cell can hold many categories, and a title can be long, so few items are read at once.
_SLICE_ITEMS = 50_000
# A task sorts its part in memory, in some 100 MB.
_PART_ROWS = 2_000_000


@dataclass(frozen=True)
class _Memberships:
    """Which rated items are in which categories, for one split of the items table."""

    spellings: list[str]
    sizes: Ints
    """By spelling."""
    slices: list[Stored]
    """Each has two rows: places in `spellings`, and item codes."""


@dataclass(frozen=True)
class Categories:
    """The categories in one column of the items table, in order."""

    names: list[str]
    sizes: Ints
    memberships: list[tuple[_Memberships, Codes]]
    """Each with its spellings' places in `names`."""


def read_categories(log: Log, column: str) -> Categories:
    splits = log.input.titles.splits(log.task_sizes.batch_rows) if log.input.titles else []
    tasks = [partial(_read, log.scratch, split, column, log.items) for split in splits]
    found = log.runner.run("read categories", tasks)
    counts: Counter[str] = Counter()
    for part in found:
        counts.update(dict(zip(part.spellings, part.sizes.tolist(), strict=True)))
        _require_few(column, len(counts))
    if not counts:
        raise InputError(
            f"No rated item has a value in the column {column!r} of the items table. Check --items "
            "and --lists-by."
        )
    commonest = unify_spellings(counts)
    names = sorted(set(commonest.values()), key=natural_order)
    place = {name: index for index, name in enumerate(names)}
    sizes = np.zeros(len(names), np.int64)
    np.add.at(sizes, [place[commonest[spelling]] for spelling in counts], list(counts.values()))
    places = [np.array([place[commonest[s]] for s in part.spellings], np.int32) for part in found]
    return Categories(names, sizes, list(zip(found, places, strict=True)))


def _require_few(column: str, count: int) -> None:
    if count > MOST_CATEGORIES:
        raise InputError(
            f"The column {column!r} of the items table has over {MOST_CATEGORIES:,} categories, "
            "which is the limit. Give --lists-by a coarser column."
        )


def _read(scratch: Folder, split: Split[TitleBatch], column: str, items: Items) -> _Memberships:
    rated, slices = items.dictionary(), []
    place: dict[str, int] = {}
    sizes = np.zeros(MOST_CATEGORIES, np.int64)
    for batch in split.read(_SLICE_ITEMS):
        codes = rated.encode(ids.from_arrow(batch.item))
        if len(taken := np.flatnonzero(codes < items.count)):
            owners, values = _split_cells(batch.columns[column].take(from_numpy(taken)))
            texts, own = distinct(values)
            places = np.array([place.setdefault(text, len(place)) for text in texts.to_pylist()])
            _require_few(column, len(place))
            pairs = np.array([places[own], codes[taken[owners]]], np.int32)
            sizes += np.bincount(pairs[0], minlength=len(sizes))
            slices.append(Stored.save(scratch, "categories", pairs))
    return _Memberships(list(place), sizes[: len(place)].copy(), slices)


def _split_cells(cells: pa.Array) -> tuple[Ints, pa.Array]:
    """Each category in the cells, which are lists or text, with the place of its cell."""
    lists = cells if pa.types.is_list(cells.type) else pc.split_pattern(cells, SEPARATOR)
    values = pc.utf8_trim_whitespace(pc.list_flatten(lists))
    given = filled(pc.binary_length(values), 0) > 0
    return values_of(pc.list_parent_indices(lists))[given], values.filter(from_numpy(given))


def write_category_lists(log: Log, categories: Categories, table: ListTable) -> list[Written]:
    parts = even_runs(
        categories.sizes, log.runner.slots, min(_PART_ROWS, log.task_sizes.bucket_rows)
    )
    part_of = np.repeat(np.arange(len(parts), dtype=np.int32), [p.stop - p.start for p in parts])
    sends = [partial(_send, *found, part_of) for found in categories.memberships]
    parcels = [parcel for sent in log.runner.run("group categories", sends) for parcel in sent]
    tasks = [
        partial(_write, table, index, addressed(parcels, index), categories.names[part], part.start)
        for index, part in enumerate(parts)
    ]
    written = log.runner.run("write lists", tasks)
    discard(log.scratch, [parcel.name for parcel in parcels])
    return written


def _send(found: _Memberships, places: Codes, part_of: Codes) -> list[Parcel]:
    parcels = []
    for stored in found.slices:
        spellings, items = stored.load()
        lists, parts = places[spellings], int(part_of[-1]) + 1
        parcels.append(send(stored.scratch, "listed", [lists, items], part_of[lists], parts))
    return parcels


def _write(
    table: ListTable, part: int, parcels: Sequence[Parcel], names: Sequence[str], first: int
) -> Written:
    overall = table.overall
    delivery, places = Delivery(overall.places.scratch, parcels), overall.places.load()
    keys = (delivery.integers(0) - first) << 32 | places[delivery.integers(1)]
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) > 0]  # An item may name a category twice.
    keys = keys[keys & 0xFFFFFFFF < overall.placed]
    by_place = np.empty_like(places)
    by_place[places] = np.arange(len(places))
    items, sizes = by_place[keys & 0xFFFFFFFF], np.bincount(keys >> 32, minlength=len(names))
    figures = overall.rank_scores.load()[items], overall.ratings.load()[items]
    return table.write(part, [Entries(names, sizes, items, *figures)])
