"""Ids keep their type and spelling. The engine sees them as int64 or as strings."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io.arrow import (
    Mask,
    decoded,
    filled,
    from_numpy,
    from_texts,
    is_bytes,
    is_text,
    mask_of,
    null_where,
    nulls_of,
    offsets_of,
    value_type,
)
from distrep.io.numbers import as_text

MAX_ID_BYTES = 4096
_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,18})$"


@dataclass(frozen=True)
class IdType:
    original: pa.DataType
    """The type that outputs give these ids."""
    from_text: bool = False
    """Whether the input left the type open, as a text file does."""

    @classmethod
    def shared_by(cls, kinds: Sequence[pa.DataType | None]) -> "IdType":
        """The type for parts that hold ids as `kinds`, where `None` is untyped text."""
        known = {kind and value_type(kind) for kind in kinds} - {pa.null()}
        known = {pa.int64() if kind and pa.types.is_floating(kind) else kind for kind in known}
        typed = [kind for kind in known if kind is not None]
        if len(known) == 1 and typed:
            return cls(pa.string() if typed[0] == pa.string_view() else typed[0])
        integers = all(pa.types.is_integer(kind) for kind in typed)
        if integers and known and None not in known and pa.uint64() not in known:
            return cls(pa.int64())
        return cls(pa.string(), from_text=integers)

    @property
    def is_integer(self) -> bool:
        return pa.types.is_integer(self.original)

    def integer_like(self, ids: pa.Array) -> bool:
        """Whether these ids come from text, and can be integers without losing their spelling."""
        return self.from_text and not _integers(ids, pa.int64()).null_count

    def restore(self, ids: pa.Array, integer_like: bool) -> pa.Array:
        """From the engine's type back to the input's."""
        if self.from_text:
            return ids.cast(pa.int64() if integer_like else pa.string())
        if self.original == pa.uuid():
            values = [uuid.UUID(text).bytes for text in ids.to_pylist()]
            return pa.ExtensionArray.from_storage(pa.uuid(), pa.array(values, pa.binary(16)))
        if is_bytes(self.original):
            return pa.array([text.encode("latin-1") for text in ids.to_pylist()], self.original)
        return ids.cast(self.original, safe=self.original != pa.uint64())

    def read(self, column: pa.Array, file: str) -> tuple[pa.Array, Mask | None]:
        """The ids in the engine's type, and where there is none; `None` for nowhere."""
        column = decoded(column)
        if pa.types.is_floating(column.type):
            column = _exact_integers(column, file)
        ids = self._as_integers(column) if self.is_integer else self._as_strings(column)
        missing = nulls_of(ids) if ids.null_count else None
        if not self.is_integer and len(ids):
            lengths = np.diff(offsets_of(ids))
            if lengths.max() > MAX_ID_BYTES:
                raise InputError(
                    f"An id in {file} is longer than {MAX_ID_BYTES:,} bytes, which is the limit. "
                    "Check --user-column and --item-column."
                )
            if not lengths.min():
                missing = lengths == 0 if missing is None else missing | (lengths == 0)
        return ids, missing

    def _as_integers(self, column: pa.Array) -> pa.Array:
        unsigned = self.original == pa.uint64()
        if not pa.types.is_integer(column.type) or unsigned != (column.type == pa.uint64()):
            column = _integers(as_text(column), pa.uint64() if unsigned else pa.int64())
        return column.cast(pa.int64(), safe=False)  # The top half of uint64 wraps, and wraps back.

    def _as_strings(self, column: pa.Array) -> pa.Array:
        if column.type == pa.uuid():
            texts = (str(value) for value in column.to_pylist())
        elif is_bytes(column.type) and is_bytes(self.original):
            texts = ((value or b"").decode("latin-1") for value in column.to_pylist())
        else:
            return as_text(column)
        return null_where(nulls_of(column), from_texts(texts))


def can_be_ids(kind: pa.DataType) -> bool:
    kind = value_type(kind)
    plain = pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind)
    return plain or is_text(kind) or is_bytes(kind) or kind == pa.uuid()


def _integers(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Null for all but the one spelling of each integer, so that `007` is not 7."""
    pattern = r"^(0|[1-9]\d{0,19})$" if kind == pa.uint64() else _PLAIN_INTEGER
    text = null_where(~mask_of(pc.match_substring_regex(text, pattern)), text)
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        wide, limits = text.cast(pa.decimal128(21)), np.iinfo(str(kind))
        low, high = from_texts(map(str, (limits.min, limits.max))).cast(wide.type)
        outside = pc.or_(pc.less(wide, low), pc.greater(wide, high))
        return null_where(mask_of(outside), text).cast(kind)


def _exact_integers(floats: pa.Array, file: str) -> pa.Array:
    values = filled(floats, np.nan)
    missing = ~np.isfinite(values)
    values = np.where(missing, 0, values)
    if (values != np.rint(values)).any() or (
        np.abs(values) >= 2 / np.finfo(values.dtype).eps
    ).any():
        raise InputError(
            f"Ids in {file} are floating-point numbers that have fractions or are too large to "
            "be exact, so different ids may have merged. Store them as integers or as text."
        )
    return null_where(missing, from_numpy(values.astype(np.int64)))
