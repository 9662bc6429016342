"""From input files to blocks: the one regrouping of the log that all later passes build on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np

from distrep.blocks.assemble import Assembled, assemble
from distrep.blocks.exclusions import Exclusion, read_exclusions
from distrep.blocks.log import Log
from distrep.blocks.placeholders import refuse_placeholders
from distrep.blocks.route import Routed, nothing_routed, route
from distrep.blocks.sizing import (
    TaskSizes,
    bytes_per_item,
    bytes_per_row,
    even_runs,
    scratch_bytes_per_row,
)
from distrep.blocks.stored import discard
from distrep.errors import InputError
from distrep.io.formats.headers import key_of
from distrep.io.formats.source import Split
from distrep.io.inputs.kinds import RATINGS, LogKind
from distrep.io.inputs.log import LogInput
from distrep.io.inputs.table import Store
from distrep.io.settings import JudgementSettings
from distrep.io.tally import Tally
from distrep.runtime.job import Job
from distrep.runtime.plan import Plan, size_text
from distrep.runtime.records import LogRecord
from distrep.runtime.resources import memory_to_ask_for
from distrep.runtime.runner import Runner, Threads
from distrep.runtime.storage import Folder

# A task that cannot hold this many rows would spend its time on overhead.
_FEWEST_TASK_ROWS = 50_000
# Enough to judge the mean length of an id.
_SAMPLE_ROWS = 2000
# Text has an offset beside it. Where no row can be sampled, an id is taken for a UUID.
_OFFSET_BYTES, _UUID_BYTES = 4, 36
# Scores that agree to 12 decimals tie, and sums of squares must not overflow.
_NARROWEST_SCALE, _WIDEST_SCALE = 1e-6, 1e100


@dataclass(frozen=True)
class Preparation:
    """A log that has been opened and planned, but not yet read."""

    job: Job
    settings: JudgementSettings
    input: LogInput
    task_sizes: TaskSizes
    plan: Plan
    id_bytes: int
    """Of a user id and an item id together, judged by the first rows."""
    exclusions: list[Exclusion]

    @classmethod
    def of(
        cls,
        job: Job,
        settings: JudgementSettings,
        item_columns: Sequence[str] = (),
        kind: LogKind = RATINGS,
    ) -> Self:
        """Reads no more than headers and samples, and refuses a job that cannot run."""
        store, runner = Store(job.settings.storage_options, job.scratch), job.runner
        log = LogInput(settings, store, item_columns, kind)
        _refuse_ids_in_summary(log, settings)
        rows = log.ratings.estimated_rows + (log.profiles.estimated_rows if log.profiles else 0)
        user_bytes, item_bytes = _id_bytes(log)
        is_local = job.scratch.is_local and isinstance(runner.scheduler, Threads)
        sizes = TaskSizes.of(rows, user_bytes + item_bytes, runner, is_local)
        if (index := sizes.index_bytes(rows)) > runner.driver_memory:
            raise InputError(
                f"Keeping track of {rows:,} rows takes {size_text(index)} in this process, which "
                f"has {size_text(runner.driver_memory)} for it. Give --memory "
                f"{memory_to_ask_for(index)} or more."
            )
        room = runner.with_room_for(runner.driver_memory).task_memory
        splits = log.ratings.splits(sizes.batch_rows)
        numbered = "users" if log.by_item else "items"
        plan = Plan(
            rows=log.ratings.estimated_rows,
            tasks=len(splits),
            memory_bytes=min(rows, _FEWEST_TASK_ROWS) * bytes_per_row(user_bytes + item_bytes),
            scratch_bytes=rows * scratch_bytes_per_row(user_bytes, item_bytes),
            details={
                "rows read at once": f"{sizes.batch_rows:,}",
                "rows in a bucket": f"at most {sizes.bucket_rows:,}",
                f"groups of {kind.grouped_by}s": f"{sizes.user_groups:,}",
                f"room for {numbered}": f"{room // bytes_per_item(item_bytes):,}",
            },
        )
        job.require(plan, probes=[split.probe for split in splits])
        exclusions = read_exclusions(job, settings, log)
        log.filters += exclusions
        return cls(job, settings, log, sizes, plan, user_bytes + item_bytes, exclusions)

    def run(self, unused: Collection[str] = ()) -> Log:
        """Read and regroup the log. Columns named in `unused` are left out of the blocks."""
        runner, scratch, log, sizes = self.job.runner, self.job.scratch, self.input, self.task_sizes
        rated, listed = _read(runner, scratch, log, sizes, self.id_bytes)
        while log.learn(rated.tally, listed.tally):  # Later rows have refuted the first ones.
            _discard(scratch, rated + listed)
            rated, listed = _read(runner, scratch, log, sizes, self.id_bytes)
        log.records += [one.settle(rated.tally, self.settings.exact_ids) for one in self.exclusions]
        scale = log.settle_scale(rated.tally)
        _require_workable(scale)
        log.check_profiles(listed.tally)
        built = assemble(self.job, self.settings, log, sizes, rated, listed.profiles, unused)
        twins = built.runner.run("compare ids", [] if log.by_item else [built.items.case_twins])
        record = _account(log, rated.tally, built, scale, sum(twins))
        log.check_order(record.users, record.items)
        repeaters = (one for bucket in built.buckets for one in bucket.repeaters)
        superseded = built.dropped.get("superseded", 0)
        refuse_placeholders(repeaters, superseded, record.users, log.single_users.to_pylist())
        return Log(
            built.runner,
            scratch,
            built.task_sizes,
            log,
            built.buckets,
            built.items,
            built.attributes,
            record,
            rated.tally,
            built.categories,
        )


def _read(
    runner: Runner, scratch: Folder, log: LogInput, task_sizes: TaskSizes, id_bytes: int
) -> tuple[Routed, Routed]:
    ratings = log.ratings.splits(task_sizes.batch_rows)
    profiles = log.profiles.splits(task_sizes.batch_rows) if log.profiles else []
    sizes = np.array([sum(part.rows for part in split.parts) for split in ratings])
    shares = [ratings[share] for share in even_runs(sizes, runner.slots, task_sizes.task_rows)]
    work: list[Sequence[Split[Any]]] = [*shares, *([split] for split in profiles)]
    routed = runner.run(
        "read", [partial(route, scratch, some, task_sizes, id_bytes, log.by_item) for some in work]
    )
    cut = len(shares)
    return sum(routed[:cut], nothing_routed()), sum(routed[cut:], nothing_routed())


def _discard(scratch: Folder, routed: Routed) -> None:
    rows = (p for one in routed.ratings for p in (*one.ratings, *one.item_codes, one.item_ids))
    discard(scratch, [parcel.name for parcel in (*rows, *(p.parcel for p in routed.profiles))])


def _account(
    log: LogInput, tally: Tally, built: Assembled, scale: tuple[float, float], case_twins: int
) -> LogRecord:
    skipped = built.dropped | dict(sorted(tally.skipped.items()))
    grouped, numbered = sum(bucket.blocks.users for bucket in built.buckets), built.items.count
    return LogRecord(
        rows=tally.rows,
        used=tally.rows - sum(skipped.values()),
        skipped=skipped,
        sources=log.records,
        users=numbered if log.by_item else grouped * log.has_users,
        items=grouped if log.by_item else numbered,
        scale=scale,
        case_twins=case_twins,
    )


def _refuse_ids_in_summary(log: LogInput, settings: JudgementSettings) -> None:
    """A summary names classes and the values of --where, and `erase` cannot clean it."""
    users = key_of(log.records[0].columns.get("user", ""))
    if users and any(key_of(one.column) == users for one in settings.conditions):
        raise InputError(
            "--where would put user ids in the summary, from which they could not be erased. "
            "List those to leave out in a file for --exclude-users."
        )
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
        return 8, 8 * len(log.kind.items[0])
    batch = next(Split(log.ratings.parts[:1], log.ratings.decoders).read(_SAMPLE_ROWS), None)
    if not batch or not len(batch.user):
        return _UUID_BYTES + _OFFSET_BYTES, _UUID_BYTES + _OFFSET_BYTES
    user, item = batch.user.nbytes, sum(column.nbytes for column in batch.items)
    user, item = (item, user) if log.by_item else (user, item)
    return user // len(batch.user) + _OFFSET_BYTES, item // len(batch.user) + _OFFSET_BYTES
