"""The start that `rank` and `attack` share: plan the work on a log, then prepare it."""

import logging
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from distrep.blocks.prepare import Prepared, prepare
from distrep.blocks.sizing import Layout, bytes_per_item, bytes_per_row, scratch_bytes_per_row
from distrep.disparity.compare import Population
from distrep.errors import InputError
from distrep.io.log import Log, open_log
from distrep.io.source import Split
from distrep.ranking.passes import Ratings
from distrep.ranking.settings import ScoringSettings
from distrep.runtime.job import Job
from distrep.runtime.plan import Plan, size_text
from distrep.runtime.resources import memory_to_ask_for
from distrep.runtime.runner import Runner

logger = logging.getLogger(__name__)

_FEWEST_TASK_ROWS = 50_000
_SAMPLE_ROWS = 2000
# Scores that agree to 12 decimals tie, and sums of squares must not overflow.
_NARROWEST_SCALE, _WIDEST_SCALE = 1e-6, 1e100


@dataclass(frozen=True)
class PlannedLog:
    job: Job
    settings: ScoringSettings
    log: Log
    layout: Layout
    plan: Plan
    item_bytes: int

    @classmethod
    def open(cls, job: Job, settings: ScoringSettings) -> Self:
        """Reads no more than headers and samples, and refuses a job that cannot run."""
        if "harmonize_by" in settings.model_fields_set and not settings.harmonize:
            logger.warning("--harmonize-by has no effect without --harmonize NAME")
        log = open_log(settings, job.settings.storage_options)
        _refuse_ids_as_classes(log, settings)
        rows = log.ratings.estimated_rows + (log.profiles.estimated_rows if log.profiles else 0)
        user_bytes, item_bytes = _id_bytes(log)
        layout = Layout.of(rows, user_bytes + item_bytes, job.runner)
        if (index := layout.index_bytes(rows)) > job.runner.driver_memory:
            raise InputError(
                f"Keeping track of {rows:,} rows takes {size_text(index)} in this process, which "
                f"has {size_text(job.runner.driver_memory)} for it. Give --memory "
                f"{memory_to_ask_for(index)} or more."
            )
        room = job.runner.with_room_for(job.runner.driver_memory).task_memory
        splits = log.ratings.splits(layout.batch_rows)
        plan = Plan(
            rows=log.ratings.estimated_rows,
            tasks=len(splits),
            memory_bytes=min(rows, _FEWEST_TASK_ROWS) * bytes_per_row(user_bytes + item_bytes),
            scratch_bytes=rows * scratch_bytes_per_row(user_bytes, item_bytes),
            details={
                "rows read at once": f"{layout.batch_rows:,}",
                "rows in a bucket": f"at most {layout.bucket_rows:,}",
                "groups of users": f"{layout.user_groups:,}",
                "room for items": f"{room // bytes_per_item(item_bytes):,}",
            },
        )
        job.require(plan, probes=[split.probe for split in splits])
        return cls(job, settings, log, layout, plan, item_bytes)

    def prepare(self) -> Prepared:
        job, settings = self.job, self.settings
        prepared = prepare(job.runner, job.scratch, self.log, settings, self.layout, self._admit)
        _require_workable(prepared.record.scale)
        name = settings.harmonized
        if name and len(prepared.attributes[name].classes.compared) < 2:
            raise InputError(
                f"Harmonizing {name!r} needs two classes of at least {settings.min_class_size} "
                "raters, and there are fewer. Lower --min-class-size, or join classes with --bins."
            )
        return prepared

    def runner(self, prepared: Prepared) -> Runner:
        """For the stages after `prepare`, whose tasks hold arrays as long as the list of items."""
        return self.job.runner.with_room_for(prepared.items.count * bytes_per_item(self.item_bytes))

    def ratings(self, prepared: Prepared) -> Ratings:
        items, scale = prepared.items.count, prepared.record.scale
        return Ratings(self.runner(prepared), self.job.scratch, prepared.blocks, items, scale)

    def population(self, prepared: Prepared, name: str) -> Population:
        attribute = prepared.attributes[name]
        return Population(
            self.runner(prepared),
            self.job.scratch,
            attribute.members,
            [bucket.counts for bucket in prepared.buckets],
            len(attribute.classes.names),
            self.layout.bucket_rows,
        )

    def _admit(self, items: int) -> None:
        """Per-item arrays must fit in one task, and only reading the log tells their length."""
        needed = items * bytes_per_item(self.item_bytes)
        self.job.require(replace(self.plan, memory_bytes=needed, scratch_bytes=0))


def _refuse_ids_as_classes(log: Log, settings: ScoringSettings) -> None:
    """With --min-class-size 1, each user would be a class, named in the summary by their id."""
    for source, name in product(log.records, settings.attribute_columns):
        if name in source.columns and source.columns[name] == source.columns.get("user"):
            raise InputError(
                f"{name!r} is the column of user ids, which a summary never holds. Name a column "
                "of classes with --attribute or --harmonize."
            )


def _require_workable(scale: tuple[float, float]) -> None:
    low, high = scale
    if not _NARROWEST_SCALE <= high - min(low, 0) <= _WIDEST_SCALE:
        raise InputError(
            f"The scale of {low:g} to {high:g} is too wide or too narrow to compute with: from "
            f"zero, it must span {_NARROWEST_SCALE:g} to {_WIDEST_SCALE:g}. Rescale the ratings."
        )


def _id_bytes(log: Log) -> tuple[int, int]:
    """The mean size in memory of a user id and of an item id, judged by the first rows."""
    if log.user_type.is_integer and log.item_type.is_integer:
        return 8, 8
    batch = next(Split(log.ratings.parts[:1], log.ratings.decoders).read(_SAMPLE_ROWS), None)
    if not batch or not len(batch.user):
        return 40, 40
    return batch.user.nbytes // len(batch.user) + 4, batch.item.nbytes // len(batch.item) + 4
