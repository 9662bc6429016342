"""Joins users to their classes: by group while blocks are built, then pooled over the whole log."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from distrep.arrays import Codes, Ints, starts_of
from distrep.blocks.kernels import ids
from distrep.blocks.kernels.ids import Ids
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.numbering import number, tally
from distrep.blocks.route import Spellings
from distrep.blocks.shuffle import Delivery
from distrep.blocks.stored import Stored
from distrep.classes import OTHER, UNKNOWN, Cell, Classes, natural_order, pool, unify_spellings
from distrep.errors import InputError
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

MAX_CELLS = 1_000_000
"""The calling process holds each value of an attribute as Python objects."""


@dataclass(frozen=True)
class Vocabulary:
    """The values of a column of classes or categories over the whole log, in natural order."""

    values: list[str]
    translation: Codes
    """Every batch's codes, end to end, as places in `values`."""
    origins: Ints
    """Where each batch's code 0 lies in `translation`. Just before it lies the missing value."""

    @classmethod
    def of(cls, column: str, batches: Sequence[Spellings], letters: bool = False) -> Self:
        """With `letters`, `a` and `A` stay apart, as they must where raters read handwriting."""
        rows: Counter[str] = Counter()
        for batch in batches:
            rows.update(batch[column])
        commonest = unify_spellings(+rows)  # The plus drops spellings that no row has.
        commonest |= {one: one for one in commonest if letters and len(one) == 1}
        values = sorted(set(commonest.values()), key=natural_order)
        place = {value: index for index, value in enumerate(values)}
        code_of = {spelling: place[value] for spelling, value in commonest.items()}
        tables = [[MISSING, *(code_of.get(s, MISSING) for s in batch[column])] for batch in batches]
        translation = np.array([code for table in tables for code in table], np.int32)
        return cls(values, translation, starts_of(np.array([len(t) for t in tables]))[:-1] + 1)

    def without_values(self) -> Self:
        """All that a task needs."""
        return replace(self, values=[])

    def translate(self, codes: Ints, batches: Ints) -> Codes:
        """`batches` tells whose code each is."""
        return self.translation.take(self.origins.take(batches) + codes)


def join_values(
    users: Ids,
    group: int,
    deliveries: Iterable[Delivery],
    vocabularies: Sequence[Vocabulary],
) -> tuple[Codes, bool]:
    """Each user's value in each column, and whether any user has a profile at all."""
    count = ids.size(users)
    values, matched = np.full((len(vocabularies), count), MISSING, np.int32), False
    for delivery in deliveries:
        batches = delivery.senders(group)
        owners = ids.places_among(users, delivery.ids(group))
        matched |= bool(owners.min(initial=count) < count)
        for column, vocabulary in enumerate(vocabularies):
            codes = delivery.integers(1 + column, group)
            assign(owners, vocabulary.translate(codes, batches), values[column])
    return values, matched


@dataclass(frozen=True)
class Cells:
    """The combinations of an attribute's columns that occur among one bucket's users."""

    values: Codes
    """By column and cell."""
    sizes: Ints
    of_users: Stored

    @classmethod
    def save(cls, scratch: Folder, columns: Codes) -> Self:
        codes = np.zeros(columns.shape[1], np.int32)
        for column in columns:
            codes, first_users = number((codes.astype(np.int64) << 32) + column)
        narrow = codes.astype(np.min_scalar_type(len(first_users)))
        sizes = tally(codes, len(first_users))
        return cls(columns[:, first_users], sizes, Stored.save(scratch, "cells", narrow))


@dataclass(frozen=True)
class Members:
    """The class of each user in one bucket."""

    cells: Stored
    class_of_cell: Codes

    def load(self) -> Codes:
        return self.class_of_cell.take(self.cells.load())


@dataclass(frozen=True)
class Attribute:
    classes: Classes
    cell_sizes: Mapping[Cell, int]
    conflicting_users: int
    members: list[Members]
    """By bucket."""

    @classmethod
    def pooled(
        cls, name: str, buckets: Sequence[Cells], columns: Sequence[Vocabulary], minimum: int
    ) -> Self:
        sizes: Counter[Cell] = Counter()
        spelled = []
        for cells in buckets:
            spelled.append([_spell(codes, columns) for codes in cells.values.T.tolist()])
            for cell, size in zip(spelled[-1], cells.sizes.tolist(), strict=True):
                sizes[cell] += size
            if len(sizes) > MAX_CELLS:
                raise InputError(
                    f"The attribute {name!r} has over {MAX_CELLS:,} different values. "
                    "Cut a number into ranges with --bins, or choose a coarser attribute."
                )
        classes = pool(name, sizes, minimum)
        members = [
            Members(cells.of_users, np.array([classes.index_of[c] for c in names], np.int32))
            for cells, names in zip(buckets, spelled, strict=True)
        ]
        conflicts = sum(c.sizes[(c.values == CONFLICTING).any(axis=0)].sum() for c in buckets)
        return cls(classes, sizes, int(conflicts), members)

    def with_unknown(self, runner: Runner, chosen: Sequence[Stored]) -> "Attribute":
        """Move some users to `(unknown)`. `chosen` holds a flag for each user, by bucket.

        A class that falls under the minimum size joins `(other)`.
        """
        old, gone = self.classes, len(self.classes.names)
        pairs = zip(self.members, chosen, strict=True)
        parts = runner.run("reclassify", [partial(_take_out, *pair, gone) for pair in pairs])
        *left, moved = np.sum([sizes for _, sizes in parts], axis=0).tolist()
        if not moved:
            return self
        fates = [
            name if size >= old.minimum or name == UNKNOWN else OTHER
            for name, size in zip(old.names, left, strict=True)
        ] + [UNKNOWN]
        sizes: Counter[str] = Counter()
        for name, size in zip(fates, [*left, moved], strict=True):
            sizes[name] += size
        names = [name for name in fates if name not in (OTHER, UNKNOWN)]
        names += [name for name in (OTHER, UNKNOWN) if sizes[name]]
        # An emptied class has no place of its own, and no user to ask for one.
        places = np.array([names.index(f) if f in names else 0 for f in fates], np.int32)
        classes = replace(
            old,
            names=tuple(names),
            sizes=tuple(sizes[name] for name in names),
            index_of={cell: int(places[index]) for cell, index in old.index_of.items()},
        )
        return replace(self, classes=classes, members=[Members(s, places) for s, _ in parts])


def _take_out(members: Members, chosen: Stored, gone: int) -> tuple[Stored, Ints]:
    classes = np.where(chosen.load(), np.int32(gone), members.load())
    stored = Stored.save(chosen.scratch, "cells", classes.astype(np.min_scalar_type(gone)))
    return stored, tally(classes, gone + 1)


def _spell(codes: Sequence[int], columns: Sequence[Vocabulary]) -> Cell:
    pairs = zip(codes, columns, strict=True)
    return tuple(column.values[code] if code >= 0 else None for code, column in pairs)


MISSING, CONFLICTING = -1, -2


@kernel
def assign(owners: Codes, given: Codes, values: Codes) -> None:
    """Merge each row's value into its owner's. An owner past the end of `values` is no rater."""
    for row in range(len(owners)):
        user = owners[row]
        if user < len(values) and given[row] != MISSING and given[row] != values[user]:
            values[user] = given[row] if values[user] == MISSING else CONFLICTING
