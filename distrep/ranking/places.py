"""Which items take a place in a ranking. The others are scored, and have no rank."""

from functools import partial
from operator import or_

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.blocks.titles import BATCH_ROWS
from distrep.errors import InputError
from distrep.io.arrow import Mask
from distrep.io.formats.source import Split
from distrep.io.inputs.side_tables import TitleBatch
from distrep.ranking.settings import PlaceSettings


def find_placed(log: Log, counts: Floats, settings: PlaceSettings) -> Mask | None:
    """By item code, or `None` if every item is. `counts` are the items' ratings or votes."""
    placed, titles = counts >= settings.min_ratings, log.input.titles
    if not placed.any():
        raise InputError(
            f"No item has {settings.min_ratings:,} {log.input.kind.plural}: the most is "
            f"{int(counts.max()):,}. Lower --min-ratings."
        )
    if settings.listed_only:
        if not titles:
            raise InputError("--listed-only needs the list. Give a table of items with --items.")
        splits = titles.splits(log.task_sizes.bucket_rows)
        tasks = [partial(_listed, split, log.items) for split in splits]
        placed &= log.runner.reduce("find listed items", tasks, or_)
        if not placed.any():
            raise InputError(
                "--listed-only leaves no item a place. Check that --items has the log's ids."
            )
    return None if placed.all() else placed


def _listed(split: Split[TitleBatch], items: Items) -> Mask:
    rated, listed = items.dictionary(), np.zeros(items.count, bool)
    for batch in split.read(BATCH_ROWS):
        codes = rated.encode(ids.from_arrow(batch.item))
        listed[codes[codes < items.count]] = True
    return listed
