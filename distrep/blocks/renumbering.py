"""Changes the set of numbered items: merges them for `--merge-by`, or drops those with no row."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import or_

import numpy as np

from distrep.blocks.build import Bucket
from distrep.blocks.files import BlockFile
from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.blocks.stored import Stored, StoredColumn
from distrep.blocks.titles import BATCH_ROWS
from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.arrow import Mask
from distrep.io.formats.source import Source
from distrep.io.inputs.side_tables import TitleBatch, as_merged
from distrep.io.meanings.ids import IdType
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder


def merge_items(
    scratch: Folder, source: Source[TitleBatch], items: Items, id_type: IdType
) -> tuple[Items, Stored]:
    """The merged items, and the new code of each old one. It is one task."""
    own, rated, merged = items.as_read(), items.dictionary(), ids.Dictionary()
    new_codes = np.full(items.count, -1, np.int32)
    for batch in (one for split in source.splits(BATCH_ROWS) for one in split.read(BATCH_ROWS)):
        codes = rated.encode(ids.from_arrow(batch.variant))
        moves = (codes < items.count) & batch.is_merged
        codes, new = codes[moves], merged.encode(ids.from_arrow(arrow.where(moves, batch.item)))
        before, new_codes[codes] = new_codes[codes], new
        if len(torn := codes[(new_codes[codes] != new) | ((before >= 0) & (before != new))]):
            raise InputError(
                f"The items table gives the item {own[torn[0]].as_py()!r} several values in the "
                "column that --merge-by names. Leave it one."
            )
    if (stays := new_codes < 0).all():
        raise InputError(
            "--merge-by merges nothing: no rated item has a value in its column. Check that the "
            "items table has the log's ids."
        )
    staying = as_merged(arrow.where(stays, own), items.id_type, id_type)
    new_codes[stays] = merged.encode(ids.from_arrow(staying))
    return _stored(scratch, merged.distinct, id_type), Stored.save(scratch, "merged", new_codes)


def without_unused(
    runner: Runner, scratch: Folder, buckets: list[Bucket], items: Items, columns: Sequence[str]
) -> tuple[list[Bucket], Items]:
    """An item whose rows are all gone was never in the log. `columns` are those of item codes."""
    tasks = [partial(_used, bucket.blocks, columns, items.count) for bucket in buckets]
    used = runner.reduce("find unrated items", tasks, or_)
    if used.all():
        return buckets, items
    new_codes = Stored.save(scratch, "renumbered", np.cumsum(used, dtype=np.int32) - 1)
    files = runner.run(
        "renumber", [partial(_recode, b.blocks, columns, new_codes) for b in buckets]
    )
    left = ids.from_arrow(arrow.where(used, items.as_read()))
    renumbered = [replace(bucket, blocks=file) for bucket, file in zip(buckets, files, strict=True)]
    return renumbered, _stored(scratch, left, items.id_type)


def _used(file: BlockFile, columns: Sequence[str], count: int) -> Mask:
    used = np.zeros(count, bool)
    for block in file.arrays(*columns):
        for codes in block.values():
            used[codes] = True
        if used.all():
            break
    return used


def _recode(file: BlockFile, columns: Sequence[str], new_codes: Stored) -> BlockFile:
    table, blocks = new_codes.load(), file.arrays(*columns)
    return file.with_columns({name: table.take(b[name]) for name in columns} for b in blocks)


def _stored(scratch: Folder, distinct: ids.Ids, id_type: IdType) -> Items:
    column = ids.to_arrow(distinct)
    part = StoredColumn.save(scratch, "items", column)
    return Items([part], len(column), id_type, id_type.integer_like(column))
