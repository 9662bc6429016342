"""Dates in words or in a local order, read by pandas and dateutil."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from distrep.io.time_text import DAY_AND_MONTH, parse_moment

_NO_TIME = np.iinfo(np.int64).min
_MAX_GUESSES = 20


def parse_dates(texts: Sequence[str], day_first: bool) -> NDArray[np.int64]:
    """Microseconds since 1970 in UTC, and the least int64 where a text is no date.

    dateutil decides what a text means. Texts in a format that pandas reads to the same effect
    are handed to pandas together, which is many times faster.
    """
    micros = np.full(len(texts), _NO_TIME)
    cells, waiting = np.array(texts, object), np.ones(len(texts), bool)
    tried: set[str | None] = {None}
    guesses = 0
    for place, text in enumerate(texts):
        if not waiting[place] or (moment := parse_moment(text, day_first)) is None:
            continue
        micros[place] = np.datetime64(moment.replace(tzinfo=None), "us").view(np.int64)
        waiting[place] = False
        guesses += 1
        if guesses <= _MAX_GUESSES and (pattern := _guess(text, day_first)) not in tried:
            tried.add(pattern)
            if _parse_all(cells[place : place + 1], pattern)[0] == micros[place]:
                micros[waiting] = _parse_all(cells[waiting], pattern)
                waiting &= micros == _NO_TIME
    return micros


def _guess(text: str, day_first: bool) -> str | None:
    with warnings.catch_warnings(action="ignore"):
        pattern = guess_datetime_format(text, day_first and bool(re.search(DAY_AND_MONTH, text)))
    # dateutil alone knows the century of a short year, and the offset of a named zone.
    return None if pattern is None or "%y" in pattern or "%Z" in pattern else pattern


def _parse_all(cells: np.ndarray, pattern: str | None) -> NDArray[np.int64]:
    moments = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True, cache=False)
    return moments.as_unit("us").asi8
