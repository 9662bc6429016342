"""From an attribute's raw values to the spellings of its classes."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.errors import InputError
from distrep.io.arrow import distinct
from distrep.io.names import key_of
from distrep.io.numbers import MISSING, NumberFormat, as_text
from distrep.io.seams import header_names, refuse_second_header
from distrep.io.source import Rows

MAX_RAW_VALUES = 100_000
MAX_CLASS_LENGTH = 1000
_PLAIN = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | dict.fromkeys((0x200B, 0xFEFF))
"""Full-width letters become ASCII, and spaces of no width go."""
_WHOLE = re.compile(r"-?\d+(?=[.,]0+$)")


@dataclass(frozen=True)
class ClassColumn:
    """One attribute in one batch: trimmed, binned, and without missing markers."""

    codes: NDArray[np.int32]
    """Indices into `spellings`; -1 where missing. May be a read-only view."""
    spellings: list[str]
    """Distinct, but letter case is not unified, and some may belong to no row."""


@dataclass(frozen=True)
class AttributeReader:
    name: str
    column: str
    edges: tuple[float, ...] = ()
    numbers: NumberFormat = field(default_factory=NumberFormat)
    labels: Mapping[str, str] = field(default_factory=dict)
    """Names for coded values."""

    def binned(self, numbers: np.ndarray) -> ClassColumn:
        edges = np.array(self.edges, numbers.dtype)
        codes = np.searchsorted(edges, numbers, side="right").astype(np.int32)
        codes[~np.isfinite(numbers)] = -1
        return ClassColumn(codes, bin_labels(self.edges))

    def spelled(self, values: pa.Array) -> ClassColumn:
        """Only the distinct values pass through Python."""
        raw, places = distinct(values)
        if len(raw) > MAX_RAW_VALUES:
            raise InputError(
                f"The attribute {self.name!r} has over {MAX_RAW_VALUES:,} different values, which "
                "is the limit. Cut a number into ranges with --bins, or choose a coarser column."
            )
        codes: dict[str, int] = {}
        spellings = map(self._spelling, as_text(raw).to_pylist())
        recoded = [-1 if text is None else codes.setdefault(text, len(codes)) for text in spellings]
        if len(codes) < len(recoded):
            places = np.array([*recoded, -1], np.int32)[places]
        return ClassColumn(places, list(codes))

    def _spelling(self, raw: str | None) -> str | None:
        text = unicodedata.normalize("NFC", " ".join((raw or "").translate(_PLAIN).split()))
        if len(text) > MAX_CLASS_LENGTH:
            raise InputError(
                f"The attribute {self.name!r} has a value of over {MAX_CLASS_LENGTH:,} characters, "
                "which is the limit. Choose a column that holds classes."
            )
        if whole := _WHOLE.match(text):  # A column of codes with a gap is often saved as floats.
            text = text if text.endswith("000") else whole[0]
        return None if text.lower() in MISSING else self.labels.get(text, text)


def read_classes(rows: Rows, readers: Sequence[AttributeReader]) -> dict[str, ClassColumn]:
    """The classes of the rows that are left. It may set rows aside, so take other columns after."""
    numbers = {}
    for reader in (reader for reader in readers if reader.edges):
        found = reader.numbers(rows[reader.column], f"the column {reader.column!r}")
        numbers[reader.name], unreadable = found.values, found.faults()[1]
        refuse_second_header(rows, unreadable)
        rows.skip("unreadable_attribute", unreadable, [reader.column])
    return {
        reader.name: reader.binned(rows.kept(numbers[reader.name]))
        if reader.edges
        else _unless_header(rows, reader.spelled(rows.kept(rows[reader.column])))
        for reader in readers
    }


def _unless_header(rows: Rows, classes: ClassColumn) -> ClassColumn:
    """A class that is spelled like a column may come from a second header."""
    names = header_names(rows)
    if codes := [code for code, text in enumerate(classes.spellings) if key_of(text) in names]:
        suspects = np.zeros(len(rows.table), bool)
        suspects[rows.kept(np.arange(len(suspects)))] = np.isin(classes.codes, codes)
        refuse_second_header(rows, suspects)
    return classes


def bin_labels(edges: tuple[float, ...]) -> list[str]:
    """18, 25 gives `<18`, `18-24`, `25+`. Where an edge is not whole, ranges read `0.5-<1`."""
    whole = all(edge.is_integer() for edge in edges)

    def between(low: float, high: float) -> str:
        if not whole:
            return f"{low:.12g}-<{high:.12g}"
        return f"{low:.12g}" if high == low + 1 else f"{low:.12g}-{high - 1:.12g}"

    ranges = (between(low, high) for low, high in pairwise(edges))
    return [f"<{edges[0]:.12g}", *ranges, f"{edges[-1]:.12g}+"]
