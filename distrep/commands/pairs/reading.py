"""What the columns of a log of votes mean."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Floats
from distrep.commands.pairs.settings import PairsSettings
from distrep.io import arrow
from distrep.io.arrow import Mask
from distrep.io.formats.headers import key_of
from distrep.io.formats.source import Rows
from distrep.io.inputs.kinds import LogKind, ValueReader
from distrep.io.meanings.columns import Columns
from distrep.io.schema import RATING

# An outcome is the left item's share of the win. Words match in any case and punctuation.
_TIE = 0.5
_TIES = dict.fromkeys(["tie", "draw", "equal", "tiebothbad", "bothbad", "winnerdraw"], _TIE)
_SIDES = {
    **dict.fromkeys(["left", "a", "modela", "x", "winnerx", "first"], 1.0),
    **dict.fromkeys(["right", "b", "modelb", "y", "winnery", "second"], 0.0),
}
_PUNCTUATION, _MARGINS = r"[^\pL\pN]", r"^\s+|\s+$"
# Enough to tell whether the winners are sides or ids.
_SAMPLE_ROWS = 2000


class VoteReader(ValueReader):
    """A winner is a side, a tie or an item's id. With only `winner` and `loser`, the left won."""

    def __init__(self, columns: Columns, found: Mapping[str, str], settings: PairsSettings) -> None:
        self.winner = found["winner"]
        self.sides = [found["left"], found["right"]] if {"left", "right"} <= found.keys() else []
        if not self.sides:
            return
        columns.require(self.winner, "outcomes")
        if settings.outcomes:
            left, right, *ties = map(str.lower, settings.outcomes)
            self.words = {left: 1.0, right: 0.0} | dict.fromkeys(ties, _TIE)
            self.ignored, self.has_ids = _MARGINS, False
        else:
            self.words = _TIES | _SIDES | {key_of(found["left"]): 1.0, key_of(found["right"]): 0.0}
            self.ignored = _PUNCTUATION
            self._choose_reading(columns)
        self.coded = () if self.has_ids else (self.winner,)

    def _choose_reading(self, columns: Columns) -> None:
        """Items may be called "a" and "b", so the column holds sides or ids, and never both.

        It holds whichever explains more of the first rows. A wrong choice makes rows invalid.
        """
        by_id = by_side = 0
        if rows := next(columns.scan(self.winner, *self.sides, rows=_SAMPLE_ROWS), None):
            by_id = int(np.logical_or(*self._named(rows)).sum())
            by_side = int(np.isin(self._spelled(rows), [0, 1]).sum())
        self.has_ids = by_id >= by_side
        if self.has_ids and by_id:
            self.words = _TIES

    def __call__(self, rows: Rows, user: pa.Array, items: Sequence[pa.Array]) -> dict[str, Any]:
        rows.skip("self_comparison", _equal(*items), (self.sides or [self.winner])[0])
        if not self.sides:
            return {RATING.name: np.ones(len(user))}
        outcomes = self._spelled(rows)
        if self.has_ids:
            left_won, right_won = self._named(rows)
            outcomes[left_won], outcomes[right_won] = 1, 0
        rows.skip("unknown_outcome", np.isnan(outcomes), self.winner)
        return {RATING.name: outcomes}

    def _spelled(self, rows: Rows) -> Floats:
        """The outcomes that are words, and NaN for any other."""
        if isinstance(rows[self.winner].type, pa.BaseExtensionType):  # Such as UUIDs.
            return np.full(len(rows.table), np.nan)
        values, codes = arrow.distinct(rows[self.winner])
        # Matched in Arrow, since a column of ids has too many values for a loop.
        keys = pc.replace_substring_regex(pc.utf8_lower(arrow.as_text(values)), self.ignored, "")
        places = arrow.filled(pc.index_in(keys, arrow.from_texts(self.words)), -1)
        return np.append(np.array([*self.words.values(), np.nan])[places], np.nan)[codes]

    def _named(self, rows: Rows) -> list[Mask]:
        """Where the winner is the id of the left item, and where of the right."""
        winners, *sides = (arrow.decoded(rows[name]) for name in (self.winner, *self.sides))
        named = [_equal(winners, side) for side in sides]
        if arrow.is_text(winners.type) and pc.any(pc.ends_with(winners, ".0")).as_py():
            # pandas writes whole numbers in this way once their column has a gap.
            whole = pc.replace_substring_regex(winners, r"^(\d+)\.0$", r"\1")
            unnamed = ~np.logical_or(*named)
            named = [own | unnamed & _equal(whole, s) for own, s in zip(named, sides, strict=True)]
        return named


def _equal(first: pa.Array, second: pa.Array) -> Mask:
    first, second = (getattr(ids, "storage", ids) for ids in (first, second))
    if first.type != second.type:
        first, second = arrow.as_text(first), arrow.as_text(second)
    return arrow.mask_of(pc.equal(first, second))


VOTES = LogKind(
    "vote",
    ("user", "left", "right", "winner", "loser"),
    VoteReader,
    optional={"user", "left", "right", "loser"},
    items=(("left", "right"), ("winner", "loser")),
    key=(),
)
