"""Leaves the listed users, items and ratings out of a log while it is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pyarrow as pa

from distrep.blocks.kernels.sketches import KeyIndex
from distrep.blocks.matching import IdList, Matcher
from distrep.blocks.stored import Stored, StoredColumn
from distrep.errors import InputError
from distrep.io.formats.headers import Hints
from distrep.io.formats.source import Rows
from distrep.io.inputs.lists import read_list
from distrep.io.inputs.log import LogInput
from distrep.io.inputs.table import Store
from distrep.io.meanings.ids import IdType
from distrep.io.settings import JudgementSettings
from distrep.io.tally import Tally
from distrep.runtime.job import Job
from distrep.runtime.records import SourceRecord

_LISTS = {"user": ("user",), "item": ("item",), "rating": ("user", "item")}
"""What an `--exclude-…` option can list, and the columns of its list."""


@dataclass(frozen=True)
class Exclusion:
    """One list. It lies in scratch, so that tasks do not carry it and threads share it."""

    noun: str
    record: SourceRecord
    types: Sequence[IdType]
    index: list[Stored]
    ids: list[StoredColumn]
    listed: list[StoredColumn]
    flags: list[Stored]

    @classmethod
    def of(cls, job: Job, settings: JudgementSettings, log: LogInput, noun: str) -> Self:
        meanings, taken, scratch = _LISTS[noun], log.records[0].columns, job.scratch
        if "user" in meanings and not log.has_users:
            raise InputError(f"--exclude-{noun}s needs users. Name them with --user-column.")
        entries, record = read_list(
            getattr(settings, f"exclude_{noun}s"),
            f"excluded {noun}s",
            {meaning: taken.get(meaning, meaning) for meaning in meanings},
            Hints.beside(settings, frozenset()),
            Store(job.settings.storage_options, scratch),
        )
        listed = IdList.of(entries, record.location, len(meanings), job.runner.driver_memory)
        types = [log.user_type if meaning == "user" else log.item_type for meaning in meanings]
        matcher = Matcher.of(listed, types)
        return cls(
            noun,
            record,
            types,
            [Stored.save(scratch, "list", part) for part in (*matcher.keys, matcher.entries)],
            [StoredColumn.save(scratch, "list", ids) for ids in matcher.ids],
            [StoredColumn.save(scratch, "list", ids) for ids in listed.ids],
            [Stored.save(scratch, "list", mask) for mask in (listed.optional, listed.crowded)],
        )

    @cached_property
    def _matcher(self) -> Matcher:
        *keys, entries = (part.load() for part in self.index)
        return Matcher(self.types, KeyIndex(*keys), entries, [ids.load() for ids in self.ids])

    def __call__(self, rows: Rows, user: pa.Array, items: Sequence[pa.Array]) -> None:
        """A vote is left out if either of its items is listed."""
        choices = [{"user": user, "item": item} for item in items]
        for ids in [{"user": user}] if self.noun == "user" else choices:
            found, met = self._matcher.find([ids[meaning] for meaning in _LISTS[self.noun]])
            rows.tally += Tally(met={self.record.role: met})
            rows.skip(f"excluded_{self.noun}", found)

    def settle(self, tally: Tally, exact: bool) -> SourceRecord:
        """Judge the list against the whole log."""
        ids, masks = [ids.load() for ids in self.listed], (mask.load() for mask in self.flags)
        listed, met = IdList(self.record.location, ids, *masks), tally.met.get(self.record.role, 0)
        if not exact:
            listed.require_no_near_miss(met)
            listed.require_plain(met, [id_type.numbered for id_type in self.types])
        count, matched = listed.count(met)
        return self.record.model_copy(update={"listed": count, "matched": matched})


def read_exclusions(job: Job, settings: JudgementSettings, log: LogInput) -> list[Exclusion]:
    given = [noun for noun in _LISTS if getattr(settings, f"exclude_{noun}s") is not None]
    return [Exclusion.of(job, settings, log, noun) for noun in given]
