"""One pass that tells whose taste a ranking serves, for every attribute at once."""

from collections.abc import Mapping
from functools import partial
from operator import add

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.stored import Stored
from distrep.disparity import ranking_audit_kernels as taste


def count_tastes(
    log: Log,
    attributes: Mapping[str, Attribute],
    scores: tuple[Floats, Floats],
    liked_from: float,
) -> dict[str, tuple[Ints, Ints]]:
    """For each attribute, ratings by [class, liked, good] under each of two sets of scores."""
    if not attributes:
        return {}
    good = Stored.save(log.scratch, "good", taste.good_items(*scores, liked_from))
    sizes = [len(attribute.classes.names) for attribute in attributes.values()]
    members = list(zip(*(attribute.members for attribute in attributes.values()), strict=True))
    totals = log.sweep("audit ranking", partial(_count, good, liked_from, sizes), add, members)
    tables = (taste.tables_of(total[:size]) for total, size in zip(totals, sizes, strict=True))
    return dict(zip(attributes, tables, strict=True))


def _count(
    good: Stored,
    liked_from: float,
    sizes: list[int],
    files: list[BlockFile],
    members: list[tuple[Members, ...]],
) -> Ints:
    totals, verdicts = np.zeros((len(sizes), max(sizes), taste.TOTALS), np.int64), good.load()
    for file, of_file in zip(files, members, strict=True):
        classes = np.column_stack([attribute.load() for attribute in of_file])
        for block, users in file:
            taste.count_tastes(block, verdicts, liked_from, classes[users], totals)
    return totals
