"""From an attribute's raw values to the spellings of its classes."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.errors import InputError
from distrep.readers.arrays import distinct
from distrep.readers.numbers import MISSING, NumberFormat, as_text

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

    def __call__(self, values: pa.Array) -> ClassColumn:
        return self._binned(values) if self.edges else self._spelled(values)

    def _binned(self, values: pa.Array) -> ClassColumn:
        numbers = self.numbers(values, f"the column {self.column!r}").values
        edges = np.array(self.edges, numbers.dtype)
        codes = np.searchsorted(edges, numbers, side="right").astype(np.int32)
        codes[~np.isfinite(numbers)] = -1
        return ClassColumn(codes, bin_labels(self.edges))

    def _spelled(self, values: pa.Array) -> ClassColumn:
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


def bin_labels(edges: tuple[float, ...]) -> list[str]:
    """18, 25 gives `<18`, `18-24`, `25+`. Where an edge is not whole, ranges read `0.5-<1`."""
    whole = all(edge.is_integer() for edge in edges)

    def between(low: float, high: float) -> str:
        if not whole:
            return f"{low:.12g}-<{high:.12g}"
        return f"{low:.12g}" if high == low + 1 else f"{low:.12g}-{high - 1:.12g}"

    ranges = (between(low, high) for low, high in pairwise(edges))
    return [f"<{edges[0]:.12g}", *ranges, f"{edges[-1]:.12g}+"]
