"""Finds the titles of the rated items."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Ints
from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.io.arrow import from_numpy
from distrep.io.lookups import TitleBatch
from distrep.io.source import Source, Split
from distrep.runtime.runner import Runner


def find_titles(runner: Runner, source: Source[TitleBatch], items: Items, rows: int) -> pa.Array:
    """By item code; null where there is none. Of several titles, the first in order is taken."""
    tasks = [partial(_match, split, items, rows) for split in source.splits(rows)]
    matches = [match for found in runner.run("titles", tasks) for match in found]
    codes = np.concatenate([np.zeros(0, np.int64), *(codes for codes, _ in matches)])
    titles = pa.concat_arrays([pa.nulls(0, pa.large_string()), *(titles for _, titles in matches)])
    falling = ids.from_arrow(pc.array_sort_indices(titles, "descending", null_placement="at_start"))
    rows_by_code = np.full(items.count, len(titles))
    rows_by_code[codes[falling]] = falling  # The last assignment to a code stands.
    return pa.concat_arrays([titles, pa.nulls(1, titles.type)]).take(from_numpy(rows_by_code))


def _match(split: Split[TitleBatch], items: Items, rows: int) -> list[tuple[Ints, pa.Array]]:
    rated, matches = ids.from_arrow(items.as_read()), []
    for batch in split.read(rows):
        codes = ids.places_among(rated, ids.from_arrow(batch.item))
        found = np.flatnonzero(codes < items.count)
        titles = batch.title.take(from_numpy(found)).cast(pa.large_string())
        matches.append((codes[found].astype(np.int64), titles))
    return matches
