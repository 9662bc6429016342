"""From an attribute's raw values to the spellings of its classes."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.errors import InputError
from distrep.io.arrow import as_text, distinct
from distrep.io.formats.headers import key_of
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns
from distrep.io.meanings.numbers import MISSING, NumberReader
from distrep.io.settings import JudgementSettings, TableSettings
from distrep.io.tally import Levels, Tally

MAX_RAW_VALUES, MAX_CLASS_LENGTH = 100_000, 1000
"""Each distinct value passes through Python. More or longer ones are free text, not classes."""
MAX_CATEGORIES = 256
"""Of labels, so that a code fits in one byte."""
_PLAIN: dict[int, int | None] = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN |= {0: None, 0x200B: None, 0xFEFF: None, 0xA0: 0x20}
"""Full-width letters become ASCII, and characters of no width go."""
_NO_ANSWER = ["unknown", "(unknown)", "missing", "not stated", "refused", "prefer not to say"]


@dataclass(frozen=True)
class ClassColumn:
    """One attribute in one batch: trimmed, binned, and without missing markers."""

    codes: NDArray[np.int32]
    """Indices into `spellings`; -1 where missing. May be a read-only view."""
    spellings: list[str]
    """Distinct, but letter case is not unified, and some may belong to no row."""


class ClassReader:
    def __init__(self, columns: Columns, name: str, settings: TableSettings) -> None:
        may_join = isinstance(settings, JudgementSettings)
        remedy = "If it is in a table of users, give that with --users." if may_join else ""
        self.name, self.column = name, columns.named(name, "--attribute", remedy)
        asked = {part.strip() for one in settings.named_attributes() for part in one.split("+")}
        alike = {columns.find(one) or "" for one in asked if one.casefold() == name.casefold()}
        columns.single(sorted(alike | {self.column}), repr(name), "--attribute, or rename one")
        columns.require(self.column, "classes", "extension")
        edges = (edges for key, edges in settings.bins.items() if key_of(key) == key_of(name))
        codes = (entry.partition("=") for entry in settings.unknown)
        unknown = [code.lower() for key, _, code in codes if key_of(key) == key_of(name)]
        self.edges, self.missing = next(edges, ()), MISSING.union(unknown)
        self.labels: Mapping[str, str] = {}
        """Names for coded values."""
        if self.edges:
            words = unknown + _NO_ANSWER
            self.numbers = NumberReader(columns, self.column, settings.decimal, words)
            if self.numbers.words(columns)[1] > 0.5:
                where = self.numbers.where
                raise InputError(f"{where} holds classes, not numbers. Leave out --bins.")

    def binned(self, numbers: np.ndarray, rows: Rows) -> ClassColumn:
        codes = np.searchsorted(np.array(self.edges, numbers.dtype), numbers, side="right")
        known = np.isfinite(numbers)
        rows.tally += Tally(binned={(self.name, self.edges): Levels.of(numbers[known])})
        return ClassColumn(np.where(known, codes, -1).astype(np.int32), bin_labels(self.edges))

    def spelled(self, cells: pa.Array) -> ClassColumn:
        """Only the distinct values pass through Python."""
        raw, places = distinct(cells)
        texts = as_text(raw[: MAX_RAW_VALUES + 1]).to_pylist()
        if len(raw) > MAX_RAW_VALUES or any(len(text or "") > MAX_CLASS_LENGTH for text in texts):
            raise InputError(
                f"The attribute {self.name!r} is over the limit of {MAX_RAW_VALUES:,} values of "
                f"{MAX_CLASS_LENGTH:,} characters. Cut numbers with --bins, or choose another."
            )
        codes: dict[str, int] = {}
        spellings = map(self._spelling, texts)
        recoded = [-1 if text is None else codes.setdefault(text, len(codes)) for text in spellings]
        if len(codes) < len(recoded):
            places = np.array([*recoded, -1], np.int32)[places]
        return ClassColumn(places, list(codes))

    def _spelling(self, raw: str | None) -> str | None:
        text = unicodedata.normalize("NFC", " ".join((raw or "").translate(_PLAIN).split()))
        # Codes with a gap are saved as floats, and some exports end each value with a full stop.
        text = re.sub(r"^(-?\d+)[.,]00?$|^([^.]+)\.$", r"\1\2", text)
        return None if text.lower() in self.missing else self.labels.get(text, text)


def too_many_categories(where: str, count: int) -> InputError:
    return InputError(
        f"{where} has {count:,} different values or more, and the limit is {MAX_CATEGORIES} "
        "categories. Free text, ids and measurements are not categories: choose another column "
        "with --label-column, or group the values. For numbers on a scale, use `distrep rank`."
    )


def check_named(settings: TableSettings, names: Sequence[str]) -> None:
    for name in (*settings.bins, *(entry.partition("=")[0] for entry in settings.unknown)):
        if key_of(name) not in map(key_of, names):
            raise InputError(f"--bins or --unknown names no attribute. Add --attribute {name}.")


def read_classes(rows: Rows, readers: Sequence[ClassReader]) -> dict[str, ClassColumn]:
    """The classes of the rows that are left. It may set rows aside, so take other columns after."""
    numbers = {one: one.numbers(rows) for one in readers if one.edges}
    for one, values in numbers.items():
        rows.skip("unreadable_attribute", np.isinf(values), one.column)
    return {
        one.name: one.binned(rows.kept(numbers[one]), rows)
        if one.edges
        else one.spelled(rows.kept(rows[one.column]))
        for one in readers
    }


def bin_labels(edges: tuple[float, ...]) -> list[str]:
    """18, 25 gives `<18`, `18-24`, `25+`. Where an edge is not whole, ranges read `0.5-<1`."""
    ranges = [f"{low:.12g}-<{high:.12g}" for low, high in pairwise(edges)]
    if all(edge.is_integer() for edge in edges):
        ranges = [f"{a:.12g}" + f"-{b - 1:.12g}" * (b > a + 1) for a, b in pairwise(edges)]
    return [f"<{edges[0]:.12g}", *ranges, f"{edges[-1]:.12g}+"]
