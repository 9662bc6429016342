"""From input files to blocks: the one regrouping of the log that all later passes build on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np

from distrep.blocks.build import Bucket, BuildPlan, build_bucket
from distrep.blocks.items import Items, number_items
from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.blocks.placeholders import least_superseded, refuse_placeholders
from distrep.blocks.profiles import Attribute, Vocabulary
from distrep.blocks.route import Routed, nothing_routed, route
from distrep.blocks.shuffle import Delivery, Parcel, addressed
from distrep.blocks.sizing import (
    TaskSizes,
    bytes_per_item,
    bytes_per_row,
    even_runs,
    scratch_bytes_per_row,
)
from distrep.blocks.stored import discard
from distrep.errors import InputError
from distrep.io.formats.source import Split
from distrep.io.log import LogInput, open_log
from distrep.io.schema import OTHER_TIME
from distrep.io.settings import ClassSettings, LogSettings
from distrep.io.tally import Tally
from distrep.runtime.job import Job
from distrep.runtime.plan import Plan, size_text
from distrep.runtime.records import LogRecord
from distrep.runtime.resources import memory_to_ask_for
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

_FEWEST_TASK_ROWS = 50_000
_SAMPLE_ROWS = 2000
# Scores that agree to 12 decimals tie, and sums of squares must not overflow.
_NARROWEST_SCALE, _WIDEST_SCALE = 1e-6, 1e100


@dataclass(frozen=True)
class Preparation:
    """A log that has been opened and planned, but not yet read."""

    job: Job
    settings: LogSettings
    input: LogInput
    task_sizes: TaskSizes
    plan: Plan
    id_bytes: int
    """Of a user id and an item id together, judged by the first rows."""

    @classmethod
    def of(cls, job: Job, settings: LogSettings, item_columns: Sequence[str] = ()) -> Self:
        """Reads no more than headers and samples, and refuses a job that cannot run."""
        log = open_log(settings, job.settings.storage_options, item_columns, job.scratch)
        runner = job.runner
        _refuse_ids_as_classes(log, settings)
        rows = log.ratings.estimated_rows + (log.profiles.estimated_rows if log.profiles else 0)
        user_bytes, item_bytes = _id_bytes(log)
        excluded = len(log.excluded.ids) if log.excluded else 0
        sizes = TaskSizes.of(rows, user_bytes + item_bytes, runner, excluded)
        if (index := sizes.index_bytes(rows)) > runner.driver_memory:
            raise InputError(
                f"Keeping track of {rows:,} rows takes {size_text(index)} in this process, which "
                f"has {size_text(runner.driver_memory)} for it. Give --memory "
                f"{memory_to_ask_for(index)} or more."
            )
        room = runner.with_room_for(runner.driver_memory).task_memory
        splits = log.ratings.splits(sizes.batch_rows)
        plan = Plan(
            rows=log.ratings.estimated_rows,
            tasks=len(splits),
            memory_bytes=min(rows, _FEWEST_TASK_ROWS) * bytes_per_row(user_bytes + item_bytes),
            scratch_bytes=rows * scratch_bytes_per_row(user_bytes, item_bytes),
            details={
                "rows read at once": f"{sizes.batch_rows:,}",
                "rows in a bucket": f"at most {sizes.bucket_rows:,}",
                "groups of users": f"{sizes.user_groups:,}",
                "room for items": f"{room // bytes_per_item(item_bytes):,}",
            },
        )
        job.require(plan, probes=[split.probe for split in splits])
        return cls(job, settings, log, sizes, plan, user_bytes + item_bytes)

    def run(self, unused: Collection[str] = ()) -> Log:
        """Read and regroup the log. Columns named in `unused` are left out of the blocks."""
        runner, scratch, log, sizes = self.job.runner, self.job.scratch, self.input, self.task_sizes
        rated, listed = _read(runner, scratch, log, sizes, self.id_bytes)
        scale = log.settle_scale(rated.tally)
        _require_workable(scale)
        log.check_profiles(listed.tally)
        profiles = rated.profiles + listed.profiles
        columns, named = self.settings.attribute_columns, self.settings.attributes
        vocabularies = {column: Vocabulary.of(column, profiles) for column in columns}

        # The plan went by a sample of the ids, and later ones may be far longer.
        ratings = [parcel for listed in rated.ratings for parcel in listed.ratings]
        user_bytes = _id_bytes_in([*ratings, *(part.parcel for part in profiles)])
        item_bytes = _id_bytes_in([listed.item_ids for listed in rated.ratings])
        sizes = sizes.within(runner.task_memory // bytes_per_row(user_bytes + item_bytes))
        items, item_codes = number_items(runner, scratch, rated.ratings, log.item_type, sizes)
        # Per-item arrays must fit in one task, and only reading the log tells their length.
        needed = items.count * bytes_per_item(item_bytes)
        self.job.require(replace(self.plan, memory_bytes=needed, scratch_bytes=0))

        routed = rated.ratings[0].columns
        plan = BuildPlan(
            scratch,
            sizes.bucket_rows,
            log.user_type,
            routed,
            [name for name in routed if name not in (OTHER_TIME.name, *unused)],
            log.ambiguity,
            least_superseded(sum(int(parcel.counts.sum()) for parcel in ratings)),
            [(vocabulary.translation, vocabulary.origins) for vocabulary in vocabularies.values()],
            {name: [*map(columns.index, parts)] for name, parts in named.items()},
        )
        parcels = ratings, item_codes, [p.parcel for p in profiles]
        buckets = _build(runner, plan, *parcels)
        if columns and not any(bucket.has_profiles for bucket in buckets):
            raise _no_match(scratch, buckets[0], parcels[2])
        discard(scratch, [parcel.name for kind in parcels for parcel in kind])

        attributes = {
            name: Attribute.pooled(
                name,
                [bucket.cells[name] for bucket in buckets],
                [vocabularies[column] for column in parts],
                self.settings.min_class_size,
            )
            for name, parts in named.items()
        }
        record = _account(log, rated.tally, buckets, items, scale)
        log.check_order(record.users, record.items)
        repeaters = (one for bucket in buckets for one in bucket.repeaters)
        superseded = record.skipped["superseded"]
        refuse_placeholders(repeaters, superseded, record.users, log.single_users.to_pylist())
        roomy = runner.with_room_for(needed)
        return Log(roomy, scratch, sizes, log, buckets, items, attributes, record, rated.tally)


def _read(
    runner: Runner, scratch: Folder, log: LogInput, task_sizes: TaskSizes, id_bytes: int
) -> tuple[Routed, Routed]:
    ratings = log.ratings.splits(task_sizes.batch_rows)
    profiles = log.profiles.splits(task_sizes.batch_rows) if log.profiles else []
    sizes = np.array([sum(part.rows for part in split.parts) for split in ratings])
    shares = [ratings[share] for share in even_runs(sizes, runner.slots, task_sizes.task_rows)]
    work: list[Sequence[Split[Any]]] = [*shares, *([split] for split in profiles)]
    routed = runner.run(
        "read", [partial(route, scratch, splits, task_sizes, id_bytes) for splits in work]
    )
    cut = len(shares)
    return sum(routed[:cut], nothing_routed()), sum(routed[cut:], nothing_routed())


def _build(
    runner: Runner,
    plan: BuildPlan,
    ratings: list[Parcel],
    item_codes: list[Parcel],
    profiles: list[Parcel],
) -> list[Bucket]:
    rated = np.sum([parcel.counts for parcel in ratings], axis=0)
    sizes = np.maximum(rated, np.sum([parcel.counts for parcel in profiles], axis=0, dtype=int))
    tasks = [
        partial(build_bucket, plan, *(addressed(p, share) for p in (ratings, item_codes, profiles)))
        for share in even_runs(sizes, runner.slots, plan.most_rows)
        if rated[share].any()
    ]
    return runner.run("build", tasks)


def _account(
    log: LogInput, tally: Tally, buckets: list[Bucket], items: Items, scale: tuple[float, float]
) -> LogRecord:
    used = sum(bucket.blocks.ratings for bucket in buckets)
    superseded = tally.rows - sum(tally.skipped.values()) - used
    return LogRecord(
        rows=tally.rows,
        used=used,
        skipped={"superseded": superseded, **dict(sorted(tally.skipped.items()))},
        sources=log.account(tally),
        users=sum(bucket.blocks.users for bucket in buckets),
        items=items.count,
        scale=scale,
    )


def _no_match(scratch: Folder, bucket: Bucket, profiles: list[Parcel]) -> InputError:
    if not profiles:
        return InputError("The users table has no row with a user id. Check --users.")
    group = int(np.flatnonzero(profiles[0].counts)[0])
    listed = ids.to_arrow(Delivery(scratch, addressed(profiles[:1], group)).ids(0))[0]
    rater, other = repr(bucket.users.load()[0].as_py()), repr(listed.as_py())
    return InputError(
        f"No rater is in the users table: the ratings have ids such as {rater}, and the users "
        f"table such as {other}. Check --users and --user-column.",
        user_ids=(rater, other),
    )


def _refuse_ids_as_classes(log: LogInput, settings: ClassSettings) -> None:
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


def _id_bytes(log: LogInput) -> tuple[int, int]:
    """The mean size in memory of a user id and of an item id, judged by the first rows."""
    if log.user_type.is_integer and log.item_type.is_integer:
        return 8, 8
    batch = next(Split(log.ratings.parts[:1], log.ratings.decoders).read(_SAMPLE_ROWS), None)
    if not batch or not len(batch.user):
        return 40, 40
    return batch.user.nbytes // len(batch.user) + 4, batch.item.nbytes // len(batch.item) + 4


def _id_bytes_in(parcels: Sequence[Parcel]) -> int:
    """The mean size in memory of the ids that some parcels hold."""
    if not parcels[0].has_text:
        return 8
    rows = sum(parcel.counts.sum() for parcel in parcels)
    return int(sum(parcel.text_bytes for parcel in parcels) // rows) + 4
