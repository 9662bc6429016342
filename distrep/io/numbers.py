"""Numbers, however a column holds them: typed, or as text with decimal points or commas."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io.arrow import (
    Mask,
    decoded,
    distinct,
    filled,
    from_texts,
    is_bytes,
    is_text,
    mask_of,
    null_where,
    value_type,
)
from distrep.io.schema import COLUMNS

MISSING = frozenset({"", "null", "nan", "n/a", "#n/a", "?", "\\n", "<na>"})
"""In lower case. `NA` and `none` are not here, since they can be classes."""
NO_VALUE = MISSING | {"na", "none", "nat", "-", "."}
"""Where a number, a time or a label is expected, these too mean that there is none."""

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"[-+]?[1-9]\d{0,2}(%s\d{3})+"


class Numbers(NamedTuple):
    values: np.ndarray
    """Floats of the column's own precision: NaN where missing, infinite where not a number."""

    def faults(self) -> tuple[Mask | None, Mask | None]:
        """Where values are missing, and where they are no numbers. `None` for nowhere."""
        finite = np.isfinite(self.values)
        return (None, None) if finite.all() else (np.isnan(self.values), np.isinf(self.values))


@dataclass(frozen=True)
class NumberFormat:
    decimal: str | None = None
    """`None` if nothing has shown which mark the file uses."""
    missing: frozenset[str] = NO_VALUE

    def __call__(self, column: pa.Array, where: str) -> Numbers:
        kind = value_type(column.type)
        if is_text(kind) or is_bytes(kind) or pa.types.is_decimal(kind):
            return Numbers(self._parse(column, where))
        column = decoded(column)
        exact = kind == pa.float32() or (pa.types.is_integer(kind) and kind.bit_width <= 16)
        floats = column.cast(pa.float32() if exact else pa.float64(), safe=False)
        return Numbers(filled(floats, np.nan))

    def _parse(self, column: pa.Array, where: str) -> np.ndarray:
        values, places = distinct(column)
        text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(values), "NFKC")))
        missing = mask_of(pc.is_in(text, from_texts(self.missing))) | mask_of(text.is_null())
        text = self._with_points(pc.replace_substring(text, "−", "-"), where)
        text = null_where(~mask_of(pc.match_substring_regex(text, _NUMBER)), text)
        numbers = np.where(missing, np.nan, filled(text.cast(pa.float64()), np.inf))
        return np.append(numbers, np.nan)[places]

    def _with_points(self, text: pa.Array, where: str) -> pa.Array:
        grouping = r"\." if self.decimal == "," else ","
        rest = r"(,\d*)?" if self.decimal == "," else r"(\.\d*)?"
        grouped = pc.match_substring_regex(text, f"^{_GROUPED % grouping}{rest}$")
        if mask_of(grouped).any():
            if self.decimal is None:
                raise InputError(
                    f"In {where}, the comma of {text.filter(grouped)[0]} could mark decimals or "
                    "thousands. Give --decimal comma or --decimal point."
                )
            text = pc.if_else(grouped, pc.replace_substring_regex(text, grouping, ""), text)
        return pc.replace_substring(text, ",", ".")


@dataclass(frozen=True)
class NumberColumn:
    """An optional column of numbers, or of values that each stand for a number."""

    name: str
    column: str
    format: NumberFormat
    values: Mapping[str, float]

    def __call__(self, cells: pa.Array, file: str) -> tuple[np.ndarray, Mask]:
        """The numbers, and where there is none that can be used."""
        if self.values:
            raw, places = distinct(decoded(cells))
            given = {key.strip().casefold(): number for key, number in self.values.items()}
            texts = [text.strip().casefold() for text in as_text(raw).to_pylist()]
            if others := [text for text in texts if text not in given and text not in MISSING]:
                raise InputError(
                    f"The column {self.column!r} of {file} holds {others[0]!r}, which has no "
                    f"{self.name}. Add it to --{self.name}s."
                )
            numbers = np.array([*(given.get(text, np.nan) for text in texts), np.nan])[places]
        else:
            numbers = self.format(cells, file).values.astype(np.float64)
        lowest = COLUMNS[self.name].lowest if self.name in COLUMNS else -np.inf
        return numbers, ~(np.isfinite(numbers) & (numbers >= lowest))


def find_decimal(sample: pa.Array) -> str | None:
    """The decimal mark that some value proves: one that cannot be a mark of thousands."""
    if not is_text(value_type(sample.type)):
        return None
    texts = [text.strip() for text in decoded(sample).unique().to_pylist()]
    for mark in ",.":
        sign = re.escape(mark)
        decimals = (text for text in texts if re.fullmatch(rf"[-+−]?[\d.,]*{sign}\d+", text))
        if any(not re.fullmatch(_GROUPED % sign, text) for text in decimals):
            return mark
    return None


def can_be_numbers(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind := value_type(kind)) or pa.types.is_temporal(kind))


def as_text(values: pa.Array) -> pa.Array:
    """Whole floats lose their `.0`. Bytes that are not UTF-8 are read as Latin-1."""
    values = decoded(values)
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        texts = from_texts((value or b"").decode("latin-1") for value in values.to_pylist())
        return null_where(mask_of(values.is_null()), texts)
