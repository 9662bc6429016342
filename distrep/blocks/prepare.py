"""From input files to blocks: the one regrouping of the log that all later passes build on."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np

from distrep.blocks.build import Bucket, BuildPlan, build_bucket, count_distinct, join_numbered
from distrep.blocks.exclusions import Exclusion, read_exclusions
from distrep.blocks.items import Items, number_items
from distrep.blocks.log import Log
from distrep.blocks.placeholders import least_superseded, refuse_placeholders
from distrep.blocks.profiles import Attribute, Cells, Vocabulary
from distrep.blocks.questions import account_for_repeats
from distrep.blocks.regroup import Regrouped, regroup
from distrep.blocks.renumbering import merge_items, without_unused
from distrep.blocks.repeats import Rules
from distrep.blocks.route import Routed, RoutedRatings, nothing_routed, route
from distrep.blocks.shuffle import Parcel, signed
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
from distrep.io.kinds import RATINGS, LogKind
from distrep.io.log import LogInput, open_log
from distrep.io.meanings.classes import MAX_CATEGORIES, too_many_categories
from distrep.io.schema import COLUMNS, ITEM, OTHER_ITEM
from distrep.io.settings import ClassSettings, JudgementSettings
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
        log = open_log(settings, job.settings.storage_options, item_columns, job.scratch, kind)
        runner = job.runner
        _refuse_ids_as_classes(log, settings)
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
        profiles = rated.profiles + listed.profiles
        columns, named = self.settings.attribute_columns, self.settings.attributes
        spellings = [part.spellings for part in profiles]
        vocabularies = {column: Vocabulary.of(column, spellings) for column in columns}
        categories = _categories(rated.ratings)

        # The plan went by a sample of the ids, and later ones may be far longer.
        ratings = [parcel for listed in rated.ratings for parcel in listed.ratings]
        user_bytes = _id_bytes_in(
            [*ratings, *(part.parcel for part in profiles if not log.by_item)]
        )
        item_bytes = _id_bytes_in([listed.item_ids for listed in rated.ratings])
        sizes = sizes.within(runner.task_memory // bytes_per_row(user_bytes + item_bytes))
        user_type, item_type = log.user_type, log.item_type
        if log.by_item:
            user_type, item_type = item_type, user_type
        items, item_codes = number_items(runner, scratch, rated.ratings, item_type, sizes)
        # Per-item arrays must fit in one task, and only reading the log tells their length.
        roomy = self.job.runner_with_room(items.count * bytes_per_item(item_bytes))

        merged = None
        if log.merged_type and log.titles:
            merging = partial(merge_items, scratch, log.titles, items, log.merged_type)
            [(items, merged)] = roomy.run("merge items", [merging])

        routed, tally = rated.ratings[0].columns, rated.tally
        item_columns = [ITEM.name, OTHER_ITEM.name][: len(item_codes) // len(ratings)]
        rows = tally.rows - sum(tally.skipped.values())
        has_blanks = sum(int(parcel.counts.sum()) for parcel in ratings) > rows
        rules = Rules.of(self.settings, log, has_blanks, merged)
        asks_of_ids = rules.repeats == "latest" and not log.by_item
        plan = BuildPlan(
            scratch=scratch,
            most_rows=sizes.bucket_rows,
            user_type=user_type,
            routed=routed,
            item_columns=item_columns,
            kept=[n for n in (*rules.columns(routed), *item_columns[1:]) if n not in unused],
            rules=rules,
            categories=categories,
            ambiguity=log.ambiguity,
            least_superseded=least_superseded(rows) if asks_of_ids else np.inf,
            vocabularies=[vocabulary.without_values() for vocabulary in vocabularies.values()],
            attributes={name: [*map(columns.index, parts)] for name, parts in named.items()},
        )
        regrouped = partial(regroup, runner, scratch, most_rows=sizes.bucket_rows)
        rows_by_user = regrouped(signed(ratings) if categories else ratings)
        width = len(item_columns)
        codes = [regrouped(item_codes[column::width]) for column in range(width)]
        people = regrouped(signed([part.parcel for part in profiles])) if profiles else None
        if log.by_item:
            unjoined = replace(plan, vocabularies=[], attributes={})
            buckets, skipped = _build(runner, unjoined, rows_by_user, codes, None)
        else:
            buckets, skipped = _build(runner, plan, rows_by_user, codes, people)
        kept = sum(bucket.blocks.ratings for bucket in buckets)
        distinct = partial(_count_distinct, runner, plan, rows_by_user, codes)
        dropped = account_for_repeats(self.settings, log, rows, kept, skipped, distinct)
        if has_blanks or dropped.get("merged_with_rival"):
            buckets, items = without_unused(runner, scratch, buckets, items, item_columns)
        if log.by_item:
            cells = _join_numbered(runner, plan, items, people)
        else:
            is_matched = any(bucket.has_profiles for bucket in buckets)
            cells = {n: [bucket.cells[n] for bucket in buckets] for n in named if is_matched}
        if columns and not cells:
            raise log.no_rater_listed()
        for spent in filter(None, (rows_by_user, *codes, people)):
            spent.discard()

        minimum = self.settings.min_class_size
        attributes = {
            name: Attribute.pooled(name, cells[name], [vocabularies[c] for c in parts], minimum)
            for name, parts in named.items()
        }
        record = _account(log, tally, dropped, buckets, items, scale)
        log.check_order(record.users, record.items)
        repeaters = (one for bucket in buckets for one in bucket.repeaters)
        superseded = dropped.get("superseded", 0)
        refuse_placeholders(repeaters, superseded, record.users, log.single_users.to_pylist())
        values = {name: vocabulary.values for name, vocabulary in categories.items()}
        return Log(roomy, scratch, sizes, log, buckets, items, attributes, record, tally, values)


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


def _build(
    runner: Runner,
    plan: BuildPlan,
    ratings: Regrouped,
    item_codes: list[Regrouped],
    profiles: Regrouped | None,
) -> tuple[list[Bucket], Counter[str]]:
    sizes = np.maximum(ratings.sizes, profiles.sizes if profiles else 0)
    tasks = [
        partial(
            build_bucket,
            plan,
            ratings[share],
            [codes[share] for codes in item_codes],
            profiles[share] if profiles else [],
        )
        for share in ratings.shares(runner.slots, plan.most_rows, sizes)
        if ratings.sizes[share].any()
    ]
    buckets, skipped = zip(*runner.run("build", tasks), strict=True)
    return list(filter(None, buckets)), sum(skipped, Counter())


def _count_distinct(
    runner: Runner, plan: BuildPlan, ratings: Regrouped, item_codes: list[Regrouped]
) -> int:
    tasks = [
        partial(count_distinct, plan, ratings[share], [codes[share] for codes in item_codes])
        for share in ratings.shares(runner.slots, plan.most_rows)
        if ratings.sizes[share].any()
    ]
    return sum(runner.run("count repeats", tasks))


def _categories(routed: Sequence[RoutedRatings]) -> dict[str, Vocabulary]:
    spellings = [batch for listed in routed for batch in listed.spellings]
    names = [name for name in routed[0].columns if COLUMNS[name].kind == "category"]
    categories = {name: Vocabulary.of(name, spellings, letters=True) for name in names}
    for name, vocabulary in categories.items():
        if len(vocabulary.values) > MAX_CATEGORIES:
            raise too_many_categories(f"The column of {name}s", len(vocabulary.values))
    return categories


def _join_numbered(
    runner: Runner, plan: BuildPlan, users: Items, profiles: Regrouped | None
) -> dict[str, list[Cells]]:
    """The cells of a log that is grouped by item, as one part by user code, if any user has one."""
    if not profiles:
        return {}
    groups = range(len(profiles.sizes))
    tasks = [
        partial(join_numbered, plan, users, groups[share], len(groups), profiles[share])
        for share in profiles.shares(runner.slots, plan.most_rows)
    ]
    codes, parts, matched = zip(*runner.run("join classes", tasks), strict=True)
    values = np.concatenate(parts, axis=1)[:, np.argsort(np.concatenate(codes))]
    cells = {name: [Cells.save(plan.scratch, values[at])] for name, at in plan.attributes.items()}
    return cells if any(matched) else {}


def _account(
    log: LogInput,
    tally: Tally,
    dropped: dict[str, int],
    buckets: list[Bucket],
    items: Items,
    scale: tuple[float, float],
) -> LogRecord:
    skipped = dropped | dict(sorted(tally.skipped.items()))
    grouped, numbered = sum(bucket.blocks.users for bucket in buckets), items.count
    return LogRecord(
        rows=tally.rows,
        used=tally.rows - sum(skipped.values()),
        skipped=skipped,
        sources=log.records,
        users=numbered if log.by_item else grouped * log.has_users,
        items=grouped if log.by_item else numbered,
        scale=scale,
        case_twins=0 if log.by_item else items.case_twins(),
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
        return 8, 8 * len(log.kind.items[0])
    batch = next(Split(log.ratings.parts[:1], log.ratings.decoders).read(_SAMPLE_ROWS), None)
    if not batch or not len(batch.user):
        return 40, 40
    user, item = batch.user.nbytes, sum(column.nbytes for column in batch.items)
    user, item = (item, user) if log.by_item else (user, item)
    return user // len(batch.user) + 4, item // len(batch.user) + 4


def _id_bytes_in(parcels: Sequence[Parcel]) -> int:
    """The mean size in memory of the ids that some parcels hold."""
    if not parcels[0].contents.has_text:
        return 8
    rows = sum(parcel.counts.sum() for parcel in parcels)
    return int(sum(parcel.contents.text_bytes or 0 for parcel in parcels) // rows) + 4
