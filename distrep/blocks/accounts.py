"""Accounts by number, and their ids in a form that no file format changes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from distrep.arrays import Ints, starts_of
from distrep.blocks.build import Bucket
from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.io.meanings.ids import IdType


def first_accounts(log: Log) -> Ints:
    """Accounts are numbered through the files: each file's first, and then the number of all."""
    return starts_of(np.array([file.users for file in log.files]))


def with_accounts(log: Log, buckets: Sequence[Bucket], items: Items) -> Log:
    """A log for an experiment, whose record counts what it now holds."""
    log = replace(log, buckets=list(buckets), items=items)
    sizes = {"used": log.size, "users": int(first_accounts(log)[-1]), "items": items.count}
    return replace(log, record=log.record.model_copy(update=sizes))


def id_texts(values: pa.Array, id_type: IdType) -> pa.Array:
    """Id 7 is read as a number from Parquet and as text from CSV. Results must not differ."""
    if id_type.is_integer:
        values = id_type.restore(values, integer_like=False)
    return values.cast(pa.large_string())


def id_hashes(values: pa.Array, id_type: IdType, seed: int = 0) -> Ints:
    return ids.hashes(id_texts(values, id_type), seed)
