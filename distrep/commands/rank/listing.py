"""Tells what each `--lists-by` names, and writes `lists.parquet`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.blocks.titles import Titles
from distrep.commands.rank.lists.categories import Categories, read_categories, write_category_lists
from distrep.commands.rank.lists.classes import write_class_lists
from distrep.commands.rank.lists.results import Lists
from distrep.commands.rank.lists.table import ListTable, Overall
from distrep.commands.rank.settings import RankSettings
from distrep.errors import InputError
from distrep.io.arrow import Mask
from distrep.io.inputs.log import find_item_columns
from distrep.io.settings import columns_of
from distrep.ranking.scoring import Scoring
from distrep.runtime.storage import Folder


@dataclass(frozen=True)
class ListPlan:
    names: list[str]
    item_columns: list[str]
    """The names that are columns of the items table. The others are attributes of raters."""
    settings: RankSettings
    """The run's settings, with those attributes added so that the log is read with them."""

    @classmethod
    def of(cls, settings: RankSettings) -> Self:
        names = list({_key(name): name for name in settings.lists_by}.values())
        columns = find_item_columns(settings, settings.storage_options, names) if names else []
        attributes = (*settings.attribute, *(name for name in names if name not in columns))
        return cls(names, columns, settings.model_copy(update={"attribute": attributes}))

    def read(self, log: Log) -> "ListWriter":
        """Call this before scoring, so that a list that cannot be made stops the run early."""
        spelled = {name.casefold(): name for name in log.attributes}
        sources: dict[str, Categories | str] = {}
        for name in self.names:
            if name in self.item_columns:
                sources[name] = read_categories(log, name)
                continue
            sources[name] = attribute = spelled[_key(name)]
            if not (classes := log.attributes[attribute].classes).named:
                raise InputError(
                    f"No class of {name!r} has {classes.minimum} raters, so --lists-by has no list "
                    "to make. Lower --min-class-size, or join classes with --bins."
                )
        return ListWriter(sources, self.settings.list_prior)


def _key(name: str) -> str:
    return "+".join(columns_of(name)).casefold()


@dataclass(frozen=True)
class ListWriter:
    sources: Mapping[str, Categories | str]
    """For each `--lists-by`, the categories of items or the name of an attribute."""
    prior: float | None

    def write(
        self,
        log: Log,
        scoring: Scoring,
        counts: Floats,
        placed: Mask | None,
        titles: Titles | None,
        output: Folder,
    ) -> dict[str, Lists]:
        if not self.sources:
            return {}
        folder, records = output / "lists.parquet", {}
        folder.make()
        overall = Overall.of(log, scoring.rank_scores, counts, placed)
        for index, (name, source) in enumerate(self.sources.items()):
            table = ListTable(folder, f"part-{index:03}", name, overall)
            if isinstance(source, Categories):
                parts = write_category_lists(log, source, table)
                records[name] = table.record(parts, titles)
            else:
                attribute = log.attributes[source]
                parts, prior = write_class_lists(log, attribute, scoring, self.prior, table)
                records[name] = table.record(parts, titles, prior)
        return records
