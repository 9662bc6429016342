"""Numbers, however a column holds them: typed, or as text with decimal points or commas."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns
from distrep.io.schema import COLUMNS

MISSING = frozenset({"", "null", "nan", "n/a", "#n/a", "?", "\\n", "<na>"})
"""In lower case. `NA` and `none` are not here, since they can be classes."""
NO_VALUE = MISSING | {"na", "none", "nat", "-", "."}
"""Where a number, a time or a label is expected, these too mean that there is none."""
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
UNSEEN = {0: None, 0x200B: None, 0xFEFF: None, 0xA0: 0x20}
"""Takes out characters of no width, and makes a no-break space a plain one."""
_YES = ("true", "yes", "up", "like", "liked", "upvote", "thumbs up", "t", "y")
_NO = ("false", "no", "down", "dislike", "disliked", "downvote", "thumbs down", "f", "n")
_GROUPED = r"[-+]?[1-9]\d{0,2}(%s\d{3})+"


def parse_numbers(
    cells: pa.Array, mark: str | None, missing: Iterable[str] = NO_VALUE
) -> np.ndarray:
    """Floats of the column's own precision: NaN where missing, and infinite where no number.

    `mark` is the decimal mark, or `None` if nothing has shown it.
    """
    cells = cells if mark == "," else arrow.parsed(cells, pa.float64())
    if pa.types.is_primitive(kind := arrow.value_type(cells.type)):
        is_short = kind == pa.float32() or (pa.types.is_integer(kind) and kind.bit_width <= 16)
        floats = arrow.decoded(cells).cast(pa.float32() if is_short else pa.float64(), safe=False)
        return arrow.filled(floats, np.nan)
    values, places = arrow.distinct(cells)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(arrow.as_text(values), "NFKC")))
    is_missing = arrow.among(text, missing) | arrow.mask_of(text.is_null())
    thousands, decimals = (r"\.", r"(,\d*)?") if mark == "," else (",", r"(\.\d*)?")
    if (grouped := arrow.matches(text, _GROUPED % thousands + decimals)).any():
        if mark is None:
            raise InputError(
                f"The comma of {text[int(grouped.argmax())].as_py()!r} could mark decimals or "
                "thousands. Give --decimal comma or --decimal point."
            )
        bare = pc.replace_substring_regex(text, thousands, "")
        text = pc.if_else(arrow.from_numpy(grouped), bare, text)
    text = pc.replace_substring(pc.replace_substring(text, "−", "-"), ",", ".")
    floats = arrow.null_where(~arrow.matches(text, NUMBER), text).cast(pa.float64())
    return np.append(np.where(is_missing, np.nan, arrow.filled(floats, np.inf)), np.nan)[places]


class NumberReader:
    def __init__(
        self, columns: Columns, column: str, decimal: str | None, codes: Iterable[str] = ()
    ) -> None:
        """`codes` are further numbers or words that mean that there is no value."""
        kind = columns.require(column, "numbers", "time", "date", "duration")
        texts = {text.lower() for text in columns.texts(column)} if arrow.is_text(kind) else set()
        self.column, self.where = column, columns.where(column)
        self.mark = {"comma": ",", "point": ".", None: _decimal_mark(texts)}[decimal]
        self.missing = NO_VALUE | {code.strip().lower() for code in codes}
        self.codes = [float(code) for code in self.missing if re.fullmatch(NUMBER, code)]
        texts -= self.missing
        self.is_yes_or_no = kind == pa.bool_() or (bool(texts) and texts <= {*_YES, *_NO})
        self.words = sorted(
            text[:80] for text in texts if not re.fullmatch(r"[-+−]?[\d.,]+(e[-+]?\d+)?", text)
        )
        self.share_of_words = len(self.words) / max(len(texts), 1)

    def __call__(self, cells: pa.Array) -> np.ndarray:
        try:
            numbers = parse_numbers(cells, self.mark, self.missing)
        except InputError as error:
            raise InputError(f"{self.where} is in doubt. {error}") from None
        if self.is_yes_or_no:
            text = pc.utf8_lower(arrow.as_text(cells))
            numbers = np.select([arrow.among(text, _YES), arrow.among(text, _NO)], [1, 0], numbers)
        if self.codes:
            return np.where(np.isin(numbers, np.array(self.codes, numbers.dtype)), np.nan, numbers)
        return numbers


class OptionalColumn:
    """A further column of numbers, or of values that each stand for a number."""

    def __init__(
        self,
        columns: Columns,
        name: str,
        given: str,
        decimal: str | None,
        values: Mapping[str, float],
    ) -> None:
        option = f"--{name}-column" if name in COLUMNS else "an option"
        self.name, self.column = name, columns.named(given, option)
        self.numbers = NumberReader(columns, self.column, decimal)
        self.values = {text.strip().casefold(): number for text, number in values.items()}

    def __call__(self, rows: Rows) -> np.ndarray:
        """Sets aside the rows that it cannot use. Only a column of `schema` must have a value."""
        if self.values:
            raw, places = arrow.distinct(arrow.decoded(rows[self.column]))
            texts = [text.strip().casefold() for text in arrow.as_text(raw).to_pylist()]
            if others := sorted(set(texts) - self.values.keys() - MISSING):
                found = f"{self.numbers.where} holds {others[0][:80]!r}, which has no {self.name}."
                raise InputError(f"{found} Add it to --{self.name}s.")
            numbers = np.array([self.values.get(text, np.nan) for text in [*texts, ""]])[places]
        else:
            numbers = self.numbers(rows[self.column]).astype(np.float64, copy=False)
        too_low = ~(numbers >= COLUMNS[self.name].lowest) if self.name in COLUMNS else False
        rows.skip("unusable_number", np.isinf(numbers) | too_low, self.column)
        return numbers


def read_numbers(cells: pa.Array) -> np.ndarray:
    """A whole column as `parse_numbers` gives it, under the decimal mark that it shows."""
    if pa.types.is_nested(cells.type) or pa.types.is_temporal(cells.type):
        return np.full(len(cells), np.inf)
    texts = arrow.as_text(cells.drop_null()).unique()[:2000].to_pylist()
    return parse_numbers(cells, _decimal_mark(set(texts))).astype(np.float64)


def _decimal_mark(texts: set[str]) -> str | None:
    """The mark that some value proves: one that cannot be a mark of thousands."""
    for mark in ",.":
        decimals = (text for text in texts if re.fullmatch(rf"[-+−]?[\d.,]*[{mark}]\d+", text))
        if any(not re.fullmatch(_GROUPED % f"[{mark}]", text) for text in decimals):
            return mark
    return None
