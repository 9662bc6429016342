"""Ids keep their type and spelling. The engine sees them as int64 or as strings."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.arrow import Mask, as_text, is_bytes, matches, null_where
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns
from distrep.io.meanings.numbers import NO_VALUE
from distrep.io.tally import Tally

MAX_ID_BYTES = 4096
"""Room for any URL. A longer cell is text in the wrong column."""
ROUNDED = r"\d([.,]\d{1,5})?E\+[12]\d|\d([.,]\d+)?[eE]\+(1[6-9]|2\d)"
"""A spreadsheet saves twelve digits or more as 9.78031E+12, and no float holds seventeen."""
_MOST_ROUNDED = 0.01
"""Users paste a few such ids by mistake. More in one batch come from saving the whole table."""
SPREADSHEET_ERROR = r"#[¡¿]?[\p{Lu}/0_]{3,12}[?!]|#N/[AVD]|#NV|#{5,}"
"""Such as #NAME? and #N/A in any language, or the #### of a narrow column."""
_ZERO_DECIMALS = r"(0|-?[1-9]\d*)[.,]0+"
_RESPELLED = r"[1-9]\d{0,2}(?:,\d{3})+|[1-9]e\+(?:0\d|1[0-4])|\d\.\d{18}e\+(?:0\d|1[0-4])"
"""A spreadsheet writes 100,000, R writes 1e+05, and NumPy gives every number 18 decimals."""
USER_IDS, ITEM_IDS = "user ids", "item ids"
_NOBODY = NO_VALUE | {"total", "totals", "grand total", "subtotal", "sum", "average", "avg", "mean"}
"""Among numbered users, these label a footer. An item may have such a name."""


@dataclass(unsafe_hash=True)
class IdType:
    original: pa.DataType
    """The type that outputs give these ids."""
    from_text: bool = False
    """Whether the input left the type open, as a text file does."""
    numbered: bool = field(default=False, compare=False)
    """Whether every id so far is a whole number. Then `7.0` is 7 and `NA` is a gap."""
    role: str = ""
    """The name under which the tally keeps facts about these ids."""
    plain: bool = field(default=False, compare=False)
    """Whether every id so far is text that spells an int64 in the usual way. The engine then gets
    these integers, which it moves faster than text."""

    @classmethod
    def shared_by(cls, kinds: Sequence[pa.DataType | None], role: str) -> "IdType":
        """The type for parts that hold ids as `kinds`, where `None` is untyped text."""
        known = set(kinds) - {pa.null()}
        known = {pa.int64() if kind and pa.types.is_floating(kind) else kind for kind in known}
        typed = [kind for kind in known if kind is not None]
        integers = all(pa.types.is_integer(kind) for kind in typed)
        if len(known) == 1 and typed:
            return cls(typed[0], False, integers or pa.types.is_decimal(typed[0]), role)
        if integers and known and None not in known and pa.uint64() not in known:
            return cls(pa.int64(), False, True, role)
        return cls(pa.string(), integers, integers, role)

    def learn(self, log: Tally, beside: Tally) -> bool:
        """Whether the log's ids turn out to be text, after some were read as numbers."""
        facts = log.facts_of(self.role)
        # Three zeros are decimals only if every id has them. Otherwise they may be thousands.
        self.numbered &= "name" not in facts and not {"7.000", "7"} <= facts
        self.plain &= "text" not in facts
        is_respelled = "respelled" in (log + beside).facts_of(self.role)
        return "text" in facts or (is_respelled and not self.numbered)

    @property
    def is_integer(self) -> bool:
        """Whether the engine's type is int64."""
        return self.plain or pa.types.is_integer(self.original)

    def integer_like(self, ids: pa.Array) -> bool:
        """Whether these ids come from text, and can be integers without losing their spelling."""
        return self.plain or (self.from_text and not _integers(as_text(ids), "int64").null_count)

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
        ids = arrow.decoded(column)
        ids = _exact_integers(ids, file) if pa.types.is_floating(ids.type) else ids
        if self.is_integer:
            unsigned = self.original == pa.uint64()
            if not pa.types.is_integer(ids.type) or unsigned != (ids.type == pa.uint64()):
                ids = _integers(as_text(ids), "uint64" if unsigned else "int64")
            ids = ids.cast(pa.int64(), safe=False)  # The top half of uint64 wraps, and wraps back.
            return ids, arrow.mask_of(ids.is_null()) if ids.null_count else None
        if ids.type == pa.uuid():
            ids = arrow.from_texts(str(value or "") for value in ids.to_pylist())
        elif is_bytes(ids.type) and is_bytes(self.original):
            ids = arrow.from_texts((value or b"").decode("latin-1") for value in ids.to_pylist())
        text, offsets = arrow.bytes_of(ids := as_text(ids))
        if (lengths := np.diff(offsets)).max(initial=0) > MAX_ID_BYTES:
            raise InputError(f"An id in {file} is over the limit of 4,096 bytes. Check the column.")
        missing = (lengths == 0) | arrow.mask_of(ids.is_null()) if ids.null_count else lengths == 0
        if len(text) and text.min() <= ord("#") and (text == ord("#")).any():
            missing |= matches(ids, SPREADSHEET_ERROR)
        return ids, missing if missing.any() else None

    def read_beside(self, cells: pa.Array, file: str) -> tuple[pa.Array, Mask | None]:
        """As `read`, for a table that is opened once the whole log has been read."""
        is_open = self.numbered and arrow.is_text(cells.type)
        return self.read(_as_digits(as_text(cells), NO_VALUE) if is_open else cells, file)

    def readable(self, texts: pa.Array) -> pa.Array:
        """The distinct ids among these texts that can be of this type, in the engine's type."""
        ids, unusable = self.read(texts, "the list")
        return (ids if unusable is None else ids.filter(arrow.from_numpy(~unusable))).unique()


class IdReader:
    def __init__(self, columns: Columns, column: str, id_type: IdType) -> None:
        columns.require(column, "ids")
        self.column, self.type = column, id_type
        self.is_open = column in columns.layout.names and columns.layout.type_of(column) is None

    def __call__(self, rows: Rows) -> tuple[pa.Array, Mask | None]:
        cells = rows[self.column]
        text = arrow.bytes_of(cells)[0] if self.is_open else np.zeros(0, np.int8)
        if (lowest := text.min(initial=127)) <= 0:  # Bytes beyond ASCII count as negative.
            cells = pc.utf8_rtrim(pc.replace_substring(cells, "\xa0", " "), "\0")
        has_plus = lowest <= ord("+") and (text == ord("+")).any()
        if has_plus and matches(cells, ROUNDED).mean() > _MOST_ROUNDED:
            raise InputError(
                f"The column {self.column!r} of {rows.files[-1]} has ids like 1.23457E+12. A "
                "program rounded them, so different ids have merged. Export it again as text."
            )
        if self.is_open and self.type.numbered:
            cells = self._as_numbers(cells, rows)
        ids, unusable = self.type.read(cells, rows.files[0])
        if self.type.plain and unusable is not None:
            _, missing = IdType(pa.string()).read(arrow.where(unusable, cells), rows.files[0])
            rows.note(self.type.role, {"text": missing is None or not missing.all()})
        return ids, unusable

    def _as_numbers(self, cells: pa.Array, rows: Rows) -> pa.Array:
        """Notes what `IdType.learn` needs in order to confirm this reading."""
        digits = _as_digits(cells, _NOBODY if self.type.role == USER_IDS else NO_VALUE)
        facts = {"7": digits.null_count < len(digits)}
        if digits is not cells:
            is_number = matches(digits, rf"-?\d+|{SPREADSHEET_ERROR}")
            is_scaled = matches(cells, r"-?\d+\.000")
            facts = {"7": (is_number & ~is_scaled).any(), "7.000": is_scaled.any()}
            facts["name"] = is_number.sum() + digits.null_count < len(digits)
            facts["respelled"] = not digits.equals(cells)
        rows.note(self.type.role, facts)
        return digits


def _as_digits(cells: pa.Array, gaps: frozenset[str]) -> pa.Array:
    """Each whole number in its plain spelling, and null for a gap. Other text is left as it is."""
    text = arrow.bytes_of(cells)[0]
    if not len(text) or (text.min() >= ord("0") and text.max() <= ord("9")):
        return cells
    cells = null_where(arrow.among(pc.utf8_lower(cells), gaps), cells)
    if (respelled := matches(cells, _RESPELLED)).any():
        bare = pc.replace_substring(null_where(~respelled, cells), ",", "")
        cells = pc.coalesce(as_text(bare.cast(pa.decimal256(70, 20))), cells)
    return pc.replace_substring_regex(cells, f"^{_ZERO_DECIMALS}$", r"\1")


def _integers(text: pa.Array, kind: str) -> pa.Array:
    """Null for all but the one spelling of each integer, so that `007` is not 7."""
    with suppress(pa.ArrowInvalid, IndexError):
        # The cast also takes 007 and 0x7, so ids that begin with a zero or a sign are checked.
        numbers, (data, offsets) = text.cast(kind), arrow.bytes_of(text)
        odd = data.take(offsets[:-1] - offsets[0], mode="clip") <= ord("0")
        if arrow.where(odd, text).equals(as_text(arrow.where(odd, numbers))):
            return numbers
    wide = null_where(~matches(text, r"0|-?[1-9]\d{0,19}"), text).cast(pa.decimal128(21))
    low, high = arrow.from_texts(map(str, (np.iinfo(kind).min, np.iinfo(kind).max))).cast(wide.type)
    is_outside = arrow.mask_of(pc.or_(pc.less(wide, low), pc.greater(wide, high)))
    return null_where(is_outside, wide).cast(kind)


def _exact_integers(floats: pa.Array, file: str) -> pa.Array:
    missing = ~np.isfinite(values := arrow.filled(floats, np.nan))
    values = np.where(missing, 0, values)
    if ((values != np.rint(values)) | (np.abs(values) >= 2 / np.finfo(values.dtype).eps)).any():
        raise InputError(
            f"Ids in {file} are floating-point numbers that have fractions or are too large to "
            "be exact, so different ids may have merged. Store them as integers or as text."
        )
    return null_where(missing, arrow.from_numpy(values.astype(np.int64)))
