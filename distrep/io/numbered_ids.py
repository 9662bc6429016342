"""Ids that are whole numbers, as pandas, R and spreadsheets respell them in a text file."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io.arrow import bytes_of, from_texts, mask_of, null_where
from distrep.io.numbers import NO_VALUE

_ZERO_DECIMALS = r"(0|[1-9]\d*)[.,](?:00?|0{4,})"
"""Three zeros could be thousands."""
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"
_EXPONENT = r"[1-9]e\+(?:0\d|1[0-4])|\d\.\d{18}e\+(?:0\d|1[0-4])"
"""R writes 100000 as 1e+05, and NumPy writes every number with 18 decimals."""
_WHOLE = re.compile(rf"0|[1-9]\d*|{_ZERO_DECIMALS}|{_THOUSANDS}|{_EXPONENT}")
_NO_ID = NO_VALUE | {"total", "totals", "grand total", "subtotal", "sum", "average", "avg", "mean"}
"""Gaps, and the labels of a footer."""
_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+[12]\d")


def are_numbered(sample: Sequence[str]) -> bool:
    """Among numbers `7.0` is 7 and `NA` is a gap. Among other ids, both are names."""
    ids = [text for text in set(sample) if text.lower() not in _NO_ID]
    return bool(ids) and all(map(_WHOLE.fullmatch, ids))


def as_digits(cells: pa.Array) -> pa.Array:
    """Each whole number in its plain spelling, and null for a gap. Other text is left as it is."""
    text = bytes_of(cells)
    if not len(text) or (text.min() >= ord("0") and text.max() <= ord("9")):
        return cells
    cells = null_where(mask_of(pc.is_in(pc.utf8_lower(cells), from_texts(_NO_ID))), cells)
    cells = pc.replace_substring_regex(cells, f"^{_ZERO_DECIMALS}$", r"\1")
    if np.any(text == ord(",")):
        grouped = pc.match_substring_regex(cells, f"^{_THOUSANDS}$")
        cells = pc.if_else(grouped, pc.replace_substring(cells, ",", ""), cells)
    if np.any(text == ord("+")):
        powers = pc.match_substring_regex(cells, f"^(?:{_EXPONENT})$")
        numbers = null_where(~mask_of(powers), cells).cast(pa.float64())
        cells = pc.if_else(powers, numbers.cast(pa.int64(), safe=False).cast(pa.string()), cells)
    return cells


def refuse_rounded(sample: Sequence[str], where: str) -> None:
    """A spreadsheet saves twelve digits or more as 9.78031E+12. A few such ids are only dirt."""
    if 2 * sum(bool(_ROUNDED.fullmatch(text)) for text in sample) > len(sample):
        raise InputError(
            f"Most ids in {where} look like 1.23457E+12. A spreadsheet has rounded them, so "
            "different ids have merged. Export the table again with that column as text."
        )
