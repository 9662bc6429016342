"""Predictions and labels: two values, however they are spelled, of which one is positive."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import Mask, decoded, distinct, from_numpy, mask_of, nulls_of, values_of
from distrep.io.numbers import NO_VALUE, as_text

POSITIVE = frozenset({"1", "yes", "t", "y"})
NEGATIVE = frozenset({"0", "-1", "no", "f", "n"})
_DIGITS = {"true": "1", "false": "0"}
_FEW = 32
_NOTHING = NO_VALUE - {"none", "-"}


@dataclass(frozen=True)
class Outcomes:
    is_positive: Mask
    missing: Mask | None
    seen: frozenset[str]
    """The values met, in canonical spelling."""


@dataclass(frozen=True)
class OutcomeReader:
    role: str
    """`prediction` or `label`."""
    column: str
    positive: str | None
    """In canonical spelling."""

    def __call__(self, cells: pa.Array, file: str) -> Outcomes:
        if (flags := _as_flags(cells)) is not None:
            values = ["0", "1"]
            known = flags[~nulls_of(cells)] if cells.null_count else flags
            seen = values[bool(known.all()) : 1 + bool(known.any())]
            zero, one = map(self._is_positive, values)
            chosen = flags if (zero, one) == (False, True) else np.where(flags, one, zero)
            return Outcomes(chosen, nulls_of(cells) if cells.null_count else None, frozenset(seen))
        raw, places = distinct(cells)
        if len(raw) > 2:  # A dictionary may hold values that no row has.
            used = np.bincount(places + 1, minlength=len(raw) + 1)[1:] > 0
        else:
            used = np.array([(places == place).any() for place in range(len(raw))], bool)
        if used.sum() > _FEW:
            some = raw.take(from_numpy(np.flatnonzero(used)[:_FEW]))
            self.check([canonical(text) for text in as_text(some).to_pylist()], file)
        values = [canonical(text) for text in as_text(raw).to_pylist()]
        seen = [value for value, met in zip(values, used, strict=True) if met and value]
        missing = np.array([*(not value for value in values), True])
        chosen = np.array([*map(self._is_positive, values), False])[places]
        any_missing = cells.null_count or not all(values)
        return Outcomes(chosen, missing[places] if any_missing else None, frozenset(seen))

    def check(self, seen: Collection[str], location: str) -> None:
        """Refuse values that are not two outcomes, of which it is known which is positive."""
        values = {value for value in seen if value}
        if len(values - {self.positive}) <= 1 if self.positive else _are_usual(values):
            return
        listed = ", ".join(repr(value[:40]) for value in sorted(values)[:6])
        where = f"The {self.role} column {self.column!r} of {location} holds {listed}"
        if self.role == "prediction" and all(map(_is_number, values)):
            codes = " If they are codes, give --positive VALUE." * (len(values) <= 2)
            raise InputError(f"{where}, which look like scores. Give --threshold X.{codes}")
        if len(values) > 2:
            raise InputError(f"{where}: over two values. Reduce it to a positive and a negative.")
        if self.positive:
            raise InputError(f"{where}, and never the value of --positive. Check its spelling.")
        raise InputError(f"{where}. Say which value is the positive one with --positive VALUE.")

    def _is_positive(self, value: str) -> bool:
        return value == self.positive if self.positive else value in POSITIVE


def positive_for(positive: str | None, chunks: Iterable[pa.Array]) -> str | None:
    """`positive`, unless it is for another column and this one is plain yes and no, or 1 and 0."""
    if positive is None:
        return None
    values: set[str] = set()
    for cells in chunks:
        values |= {canonical(text) for text in as_text(decoded(cells).unique()[:_FEW]).to_pylist()}
        values -= {""}
        if positive in values or len(values) > 1:
            break
    alone = len(values) == 1 and all(map(_is_number, {positive, *values}))
    return positive if positive in values or alone or not _are_usual(values) else None


def _are_usual(values: set[str]) -> bool:
    return values <= POSITIVE | NEGATIVE and not {"0", "-1"} <= values


def canonical(text: str | None) -> str:
    """One spelling for ` Yes` and `yes`, or `1.0`, `+1` and `true`. Empty for a missing value."""
    text = unicodedata.normalize("NFC", (text or "").strip().casefold())
    number = text.replace("−", "-").replace(",", ".")
    if text in _NOTHING:
        return ""
    return f"{float(number) + 0:.15g}" if _is_number(number) else _DIGITS.get(text, text)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text))


def _as_flags(cells: pa.Array) -> Mask | None:
    """Booleans, and numbers that are all 0 or 1, need no dictionary."""
    if cells.type == pa.bool_():
        return mask_of(cells)
    if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        return None
    values = values_of(cells)
    flags = values == 1
    return flags if np.count_nonzero(flags) + np.count_nonzero(values == 0) == len(flags) else None
