"""From the values that people wrote to the classes that a run reports."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from distrep.errors import InputError

OTHER = "(other)"
UNKNOWN = "(unknown)"
# Every pair of classes is compared, so the work grows with the square of their number.
MAX_CLASSES = 256

Cell = tuple[str | None, ...]
"""One value for each column of an attribute; `None` where it is missing."""


def unify_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each spelling to the commonest of those that differ from it only in letter case."""
    commonest: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        commonest.setdefault(spelling.casefold(), spelling)
    return {spelling: commonest[spelling.casefold()] for spelling in counts}


def natural_order(name: str) -> tuple[object, ...]:
    """A sort key that puts `<18` before `18-24`, and `9` before `10`."""
    pieces = re.split(r"((?:(?<![\w.])-)?[0-9]+(?:\.[0-9]+)?)", name.removeprefix("<").casefold())
    pieces[1::2] = map(float, pieces[1::2])
    return (not name.startswith("<"), pieces, name)


@dataclass(frozen=True)
class Classes:
    """The classes of one attribute: the named ones in order, then `(other)`, then `(unknown)`."""

    names: tuple[str, ...]
    sizes: tuple[int, ...]
    index_of: Mapping[Cell, int]
    minimum: int

    @property
    def described(self) -> list[int]:
        """The classes that are large enough to be given a statistic."""
        return [index for index, size in enumerate(self.sizes) if size >= self.minimum]

    @property
    def named(self) -> list[int]:
        """The classes that are neither `(other)` nor `(unknown)`."""
        return [index for index, name in enumerate(self.names) if name not in (OTHER, UNKNOWN)]

    @property
    def compared(self) -> list[int]:
        """The classes that are paired and harmonized. They always come first in `names`."""
        return [index for index in self.described if self.names[index] != UNKNOWN]


def pool(attribute: str, sizes: Mapping[Cell, int], minimum: int) -> Classes:
    """Keep the cells with `minimum` people or more, and pool the rest."""
    large = [cell for cell, size in sizes.items() if size >= minimum and None not in cell]
    if len(large) > MAX_CLASSES:
        raise InputError(
            f"The attribute {attribute!r} has {len(large):,} classes or more, and the limit is "
            f"{MAX_CLASSES}. Cut a number into ranges with --bins, or raise --min-class-size."
        )
    large.sort(key=lambda cell: [natural_order(str(value)) for value in cell])
    named = {cell: "+".join(map(str, cell)) for cell in large}
    name_of = {cell: named.get(cell, UNKNOWN if None in cell else OTHER) for cell in sizes}
    totals: Counter[str] = Counter()
    for cell, size in sizes.items():
        totals[name_of[cell]] += size
    names = [name for name in dict.fromkeys(named.values()) if name not in (OTHER, UNKNOWN)]
    names += [name for name in (OTHER, UNKNOWN) if name in totals]
    position = {name: index for index, name in enumerate(names)}
    index_of = {cell: position[name] for cell, name in name_of.items()}
    return Classes(tuple(names), tuple(totals[name] for name in names), index_of, minimum)
