"""Accounts by number, and their ids in a form that no file format changes."""

import numpy as np
import pyarrow as pa

from distrep.arrays import Ints, starts_of
from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.io.meanings.ids import IdType


def first_accounts(log: Log) -> Ints:
    """Accounts are numbered through the files: each file's first, and then the number of all."""
    return starts_of(np.array([file.users for file in log.files]))


def id_texts(values: pa.Array, id_type: IdType) -> pa.Array:
    """Id 7 is read as a number from Parquet and as text from CSV. Results must not differ."""
    if id_type.is_integer:
        values = id_type.restore(values, integer_like=False)
    return values.cast(pa.large_string())


def id_hashes(values: pa.Array, id_type: IdType, seed: int = 0) -> Ints:
    return ids.hashes(id_texts(values, id_type), seed)
