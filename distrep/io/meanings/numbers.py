"""Numbers, however a column holds them: typed, or as text with decimal points or commas."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats.headers import SAMPLE_ROWS
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns
from distrep.io.schema import COLUMNS

MISSING = frozenset({"", "null", "nan", "n/a", "#n/a", "?", "\\n", "<na>"})
"""In lower case. `NA` and `none` are not here, since they can be classes."""
NO_VALUE = MISSING | {"na", "none", "nat", "-", "."}
"""Where a number, a time or a label is expected, these too mean that there is none."""
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_YES = ("true", "yes", "up", "like", "liked", "upvote", "thumbs up", "t", "y")
_NO = ("false", "no", "down", "dislike", "disliked", "downvote", "thumbs down", "f", "n")
_GROUPED = r"[-+]?[1-9]\d{0,2}([%s]\d{3})+([%s]\d*)?"
_DOUBTFUL = r"[-+]?[1-9]\d{0,2}[%s]\d{3}"
"""A number whose one mark could set apart decimals or thousands."""
_OUT_OF = r"^(?P<number>[\d.,]+) ?(?:/|out of) ?(?P<top>\d+)$"


def parse_numbers(
    cells: pa.Array, mark: str | None, missing: Iterable[str] = NO_VALUE
) -> np.ndarray:
    """Floats of the column's own precision: NaN where missing, and infinite where no number.

    `mark` is the decimal mark. Without it, the one mark of 1.250 or 1,250 is taken for decimals.
    """
    cells = cells if mark == "," else arrow.parsed(cells, pa.float64())
    if pa.types.is_primitive(kind := arrow.value_type(cells.type)):
        is_short = kind == pa.float32() or (pa.types.is_integer(kind) and kind.bit_width <= 16)
        floats = arrow.decoded(cells).cast(pa.float32() if is_short else pa.float64(), safe=False)
        return arrow.filled(floats, np.nan)
    values, places = arrow.distinct(cells)
    text = _plain(values)
    is_missing = arrow.among(text, missing) | arrow.mask_of(text.is_null())
    for thousands, decimals in (",", "."), (".", ","):
        grouped = arrow.matches(text, _GROUPED % (thousands, decimals)) & (mark != thousands)
        grouped &= bool(mark) | ~arrow.matches(text, _DOUBTFUL % thousands)
        bare = pc.replace_substring(text, thousands, "")
        text = pc.if_else(arrow.from_numpy(grouped), bare, text)
    text = pc.replace_substring(text, ",", ".")
    floats = arrow.null_where(~arrow.matches(text, NUMBER), text).cast(pa.float64())
    return np.append(np.where(is_missing, np.nan, arrow.filled(floats, np.inf)), np.nan)[places]


def _plain(values: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(arrow.as_text(values), "NFKC"))
    return pc.replace_substring(pc.utf8_lower(text), "−", "-")


def _marks(cells: pa.Array) -> dict[str, object]:
    """Which marks some numbers in text have, for `Tally.check` to judge over the whole column."""
    data, offsets = arrow.bytes_of(cells)
    facts: dict[str, object] = {"point": (data == ord(".")).any()}
    if facts["point"] and np.diff(offsets).max() >= len("1.250"):
        facts["1.250"] = arrow.matches(cells, _DOUBTFUL % ".").any()
    if (data == ord(",")).any():
        is_doubtful = arrow.matches(values := cells.unique(), _DOUBTFUL % ",")
        facts["1,250"] = is_doubtful.any()
        is_decimal = arrow.matches(values, r"[-+−]?[\d.]*,\d+")
        facts["comma"] = (is_decimal & ~is_doubtful).any()
    return facts


def refuse_doubtful_marks(where: str, facts: set[str]) -> None:
    """The mark of 1.250 or 1,250 is read as a decimal mark, which other values must bear out."""
    has_comma, has_point = "comma" in facts, "point" in facts
    if ("1.250" in facts and has_comma) or ("1,250" in facts and (has_point or not has_comma)):
        raise InputError(
            f"{where} has numbers like {'1,250' if '1,250' in facts else '1.250'}, whose mark "
            "could set apart decimals or thousands. Give --decimal comma or --decimal point."
        )


class NumberReader:
    def __init__(
        self, columns: Columns, column: str, decimal: str | None, codes: Iterable[str] = ()
    ) -> None:
        """`codes` are further numbers or words that mean that there is no value."""
        self.kind = columns.require(column, "numbers", "time", "date", "duration")
        self.column, self.where = column, columns.where(column)
        self.mark = {"comma": ",", "point": ".", None: None}[decimal]
        self.missing = NO_VALUE | {code.strip().lower() for code in codes}
        self.codes = [float(code) for code in self.missing if re.fullmatch(NUMBER, code)]

    def __call__(self, rows: Rows) -> np.ndarray:
        cells = rows[self.column]
        if arrow.is_text(self.kind) and rows.dropped is not None:
            # Rows that are left out, as by --where, have no say in how the column is written.
            cells = arrow.null_where(rows.dropped, arrow.as_text(cells))
        if arrow.is_text(self.kind) and not self.mark:
            rows.note(self.column, _marks(arrow.as_text(cells)))
        numbers = self.parse(cells, rows)
        if self.codes:
            return np.where(np.isin(numbers, np.array(self.codes, numbers.dtype)), np.nan, numbers)
        return numbers

    def parse(self, cells: pa.Array, rows: Rows) -> np.ndarray:
        return parse_numbers(cells, self.mark, self.missing)

    def words(self, columns: Columns) -> tuple[list[str], float]:
        """The texts of the sample that are no numbers, and their share of its distinct values."""
        first = next(columns.scan(self.column, rows=SAMPLE_ROWS), None)
        if first is None or not arrow.is_text(self.kind):
            return [], 0
        texts = arrow.as_text(first[self.column]).unique()
        numbers = self.parse(texts, first)
        words = texts.filter(arrow.from_numpy(np.isinf(numbers))).to_pylist()
        return sorted(word[:80] for word in words), len(words) / max((~np.isnan(numbers)).sum(), 1)


class GradeReader(NumberReader):
    """Also reads yes and no as 1 and 0, and 4/5 as 4."""

    def parse(self, cells: pa.Array, rows: Rows) -> np.ndarray:
        numbers = super().parse(cells, rows)
        if self.kind == pa.bool_():
            rows.note(self.column, {"yes": True})
        if not arrow.is_text(self.kind) or not np.isinf(numbers).any():
            return numbers
        values, places = arrow.distinct(cells)
        text = _plain(values)
        above, below = pc.extract_regex(text, _OUT_OF).flatten()
        is_yes, is_no = arrow.among(text, _YES), arrow.among(text, _NO)
        others = np.select([is_yes, is_no], [1, 0], parse_numbers(above, self.mark))
        others = np.append(np.where(np.isnan(others), np.inf, others), np.inf)[places]
        tops = {f"out of {top}": True for top in below.drop_null().unique().to_pylist()}
        is_vote = (is_yes | is_no) & ~arrow.among(text, self.missing)
        rows.note(self.column, tops | {"yes": is_vote.any()})
        return np.where(np.isinf(numbers), others, numbers)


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
        self.numbers = GradeReader(columns, self.column, decimal)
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
            numbers = self.numbers(rows).astype(np.float64, copy=False)
        too_low = ~(numbers >= COLUMNS[self.name].lowest) if self.name in COLUMNS else False
        rows.skip("unusable_number", np.isinf(numbers) | too_low, self.column)
        return numbers


def read_numbers(cells: pa.Array) -> np.ndarray:
    """A whole column as `parse_numbers` gives it."""
    if pa.types.is_nested(cells.type) or pa.types.is_temporal(cells.type):
        return np.full(len(cells), np.inf)
    marks = _marks(arrow.as_text(cells)) if arrow.is_text(arrow.value_type(cells.type)) else {}
    refuse_doubtful_marks("A column", set(filter(marks.get, marks)))
    return parse_numbers(cells, None).astype(np.float64)
