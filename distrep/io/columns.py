"""Decides which column means what, and asks where the names leave a doubt."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from distrep.errors import InputError
from distrep.io.names import USUAL_NAMES, key_of
from distrep.io.parts import Layout

_LISTED = 40
_LIKE_A_RATING = re.compile(r"(rating|stars|score)((outof)?\d+(to\d+)?)?$")
"""Such as `Book-Rating`, `Rating (1-5)` or `stars out of 5`."""


@dataclass(frozen=True)
class Columns:
    """The columns of one layout, and a file that has it, for messages."""

    layout: Layout
    file: str
    header_option: str = "--header"

    def find(self, name: str) -> str | None:
        """The column of this name: as spelled, or else in any case and punctuation."""
        for names in (self.layout.names, self.layout.keys):
            if name in names:
                return name
            if found := [column for column in names if key_of(column) == key_of(name)]:
                return self.single(found, repr(name), "Spell the name exactly.")
        return None

    def named(self, name: str, option: str, remedy: str = "") -> str:
        if (found := self.find(name)) is None:
            raise self.missing(f"{name!r}, which {option} names", remedy)
        return found

    def usual(self, meaning: str, option: str, taken: Collection[str] = ()) -> str | None:
        """The column with the plainest of the usual names. Folder keys come last."""
        for names in (self.layout.names, self.layout.keys):
            keys = {name: key_of(name) for name in names if name not in taken}
            for rank, usual in enumerate(USUAL_NAMES[meaning]):
                found = [name for name, key in keys.items() if key in usual.split()]
                if meaning == "rating" and rank:
                    found += [n for n in keys if _LIKE_A_RATING.search(keys[n]) and n not in found]
                if found:
                    return self.single(found, f"the {meaning}", f"Choose one with {option}.")
        return None

    def required(self, meaning: str, given: str | None, taken: Collection[str] = ()) -> str:
        option = f"--{meaning}-column"
        found = self.named(given, option) if given else self.usual(meaning, option, taken)
        if found is None:
            raise self.missing(f"with a usual name for the {meaning}", f"Name it with {option}.")
        return found

    def missing(self, what: str, remedy: str) -> InputError:
        if not self.layout.named:  # The first row is data, and may hold a user's id.
            return InputError(
                f"{self.file} has no column {what}: no header was found. Name its "
                f"{len(self.layout.names)} columns with {self.header_option} A,B,C."
            )
        columns = _listed([*self.layout.names, *self.layout.keys])
        message = f"{self.file} has no column {what}. Its columns are {columns}. {remedy}"
        return InputError(message.strip())

    def single(self, found: Sequence[str], what: str, remedy: str) -> str:
        if len(found) > 1:
            raise InputError(f"In {self.file}, any of {_listed(found)} could be {what}. {remedy}")
        return found[0]


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:_LISTED])
    return shown + f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
