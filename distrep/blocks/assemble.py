"""From routed rows to buckets of blocks: numbers the items, builds, and joins the classes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from distrep.arrays import Ints
from distrep.blocks.build import Bucket, BuildPlan, build_bucket, count_distinct, join_numbered
from distrep.blocks.items import Items, number_items
from distrep.blocks.placeholders import least_superseded
from distrep.blocks.profiles import Attribute, Cells, Vocabulary
from distrep.blocks.questions import account_for_repeats
from distrep.blocks.regroup import Regrouped, regroup
from distrep.blocks.renumbering import merge_items, without_unused
from distrep.blocks.repeats import Rules
from distrep.blocks.route import Routed, RoutedProfiles, RoutedRatings
from distrep.blocks.shuffle import Parcel, Parcels, signed
from distrep.blocks.sizing import (
    TaskSizes,
    bytes_per_item,
    bytes_per_row,
)
from distrep.io.inputs.log import LogInput
from distrep.io.meanings.classes import MAX_CATEGORIES, too_many_categories
from distrep.io.schema import COLUMNS, ITEM, OTHER_ITEM
from distrep.io.settings import JudgementSettings
from distrep.runtime.job import Job
from distrep.runtime.runner import Runner


class Assembled(NamedTuple):
    runner: Runner
    """With room for a vector of all items."""
    task_sizes: TaskSizes
    buckets: list[Bucket]
    items: Items
    attributes: dict[str, Attribute]
    categories: dict[str, list[str]]
    dropped: dict[str, int]
    """The rows that the rules on repeats and withdrawals left out, by reason."""


class _Rows(NamedTuple):
    """Parcels that are row for row."""

    ratings: Regrouped
    item_codes: list[Regrouped]
    """By item column."""

    def shares(self, runner: Runner, most_rows: int, sizes: Ints | None = None) -> list[slice]:
        shares = self.ratings.shares(runner.slots, most_rows, sizes)
        return [share for share in shares if self.ratings.sizes[share].any()]

    def parcels(self, share: slice) -> tuple[Parcels, list[Parcels]]:
        return self.ratings[share], [codes[share] for codes in self.item_codes]


def assemble(
    job: Job,
    settings: JudgementSettings,
    log: LogInput,
    planned: TaskSizes,
    rated: Routed,
    listed: list[RoutedProfiles],
    unused: Collection[str],
) -> Assembled:
    """`listed` are the rows of a users table. Columns in `unused` are left out of the blocks."""
    runner, scratch, profiles = job.runner, job.scratch, rated.profiles + listed
    ratings = [parcel for listing in rated.ratings for parcel in listing.ratings]
    # The plan went by a sample of the ids, and later ones may be far longer.
    user_bytes = _id_bytes_in([*ratings, *(part.parcel for part in profiles if not log.by_item)])
    item_bytes = _id_bytes_in([listing.item_ids for listing in rated.ratings])
    sizes = planned.within(runner.task_memory // bytes_per_row(user_bytes + item_bytes))
    numbered_type = log.user_type if log.by_item else log.item_type
    items, item_codes = number_items(runner, scratch, rated.ratings, numbered_type, sizes)
    # Per-item arrays must fit in one task, and only reading the log tells their length.
    roomy, merged = job.runner_with_room(items.count * bytes_per_item(item_bytes)), None
    if log.merged_type and log.titles:
        merging = partial(merge_items, scratch, log.titles, items, log.merged_type)
        [(items, merged)] = roomy.run("merge items", [merging])

    valid = rated.tally.rows - sum(rated.tally.skipped.values())
    has_blanks = sum(int(parcel.counts.sum()) for parcel in ratings) > valid
    rules, width = Rules.of(settings, log, has_blanks, merged), len(item_codes) // len(ratings)
    columns, named = settings.attribute_columns, settings.attributes
    spellings = [part.spellings for part in profiles]
    vocabularies = {column: Vocabulary.of(column, spellings) for column in columns}
    routed, item_columns = rated.ratings[0].columns, [ITEM.name, OTHER_ITEM.name][:width]
    asks_of_ids = rules.repeats == "latest" and not log.by_item
    plan = BuildPlan(
        scratch=scratch,
        most_rows=sizes.bucket_rows,
        user_type=log.item_type if log.by_item else log.user_type,
        routed=routed,
        item_columns=item_columns,
        kept=[n for n in (*rules.columns(routed), *item_columns[1:]) if n not in unused],
        rules=rules,
        categories=_categories(rated.ratings),
        ambiguity=log.ambiguity,
        least_superseded=least_superseded(valid) if asks_of_ids else np.inf,
        vocabularies=[vocabulary.without_values() for vocabulary in vocabularies.values()],
        attributes={name: [*map(columns.index, parts)] for name, parts in named.items()},
    )

    regrouped = partial(regroup, runner, scratch, most_rows=sizes.bucket_rows)
    rows = _Rows(
        regrouped(signed(ratings) if plan.categories else ratings),
        [regrouped(item_codes[column::width]) for column in range(width)],
    )
    people = regrouped(signed([part.parcel for part in profiles])) if profiles else None
    buckets, skipped = _build(runner, plan, rows, None if log.by_item else people)
    kept = sum(bucket.blocks.ratings for bucket in buckets)
    distinct = partial(_count_distinct, runner, plan, rows)
    dropped = account_for_repeats(settings, log, valid, kept, skipped, distinct)
    if has_blanks or dropped.get("merged_with_rival"):
        buckets, items = without_unused(runner, scratch, buckets, items, item_columns)
    cells = _join_numbered(runner, plan, items, people) if log.by_item else _joined(buckets)
    if columns and not cells:
        raise log.no_rater_listed()
    for spent in filter(None, (rows.ratings, *rows.item_codes, people)):
        spent.discard()

    minimum = settings.min_class_size
    attributes = {
        name: Attribute.pooled(name, cells[name], [vocabularies[c] for c in parts], minimum)
        for name, parts in named.items()
    }
    categories = {name: vocabulary.values for name, vocabulary in plan.categories.items()}
    return Assembled(roomy, sizes, buckets, items, attributes, categories, dropped)


def _build(
    runner: Runner, plan: BuildPlan, rows: _Rows, profiles: Regrouped | None
) -> tuple[list[Bucket], Counter[str]]:
    plan = plan if profiles else replace(plan, vocabularies=[], attributes={})
    sizes = np.maximum(rows.ratings.sizes, profiles.sizes if profiles else 0)
    tasks = [
        partial(build_bucket, plan, *rows.parcels(share), profiles[share] if profiles else [])
        for share in rows.shares(runner, plan.most_rows, sizes)
    ]
    buckets, skipped = zip(*runner.run("build", tasks), strict=True)
    return list(filter(None, buckets)), sum(skipped, Counter())


def _count_distinct(runner: Runner, plan: BuildPlan, rows: _Rows) -> int:
    shares = rows.shares(runner, plan.most_rows)
    tasks = [partial(count_distinct, plan, *rows.parcels(share)) for share in shares]
    return sum(runner.run("count repeats", tasks))


def _categories(routed: Sequence[RoutedRatings]) -> dict[str, Vocabulary]:
    spellings = [batch for listed in routed for batch in listed.spellings]
    names = [name for name in routed[0].columns if COLUMNS[name].kind == "category"]
    categories = {name: Vocabulary.of(name, spellings, letters=True) for name in names}
    for name, vocabulary in categories.items():
        if len(vocabulary.values) > MAX_CATEGORIES:
            raise too_many_categories(f"The column of {name}s", len(vocabulary.values))
    return categories


def _joined(buckets: list[Bucket]) -> dict[str, list[Cells]]:
    """The cells of a log that is grouped by user, by bucket, if any user has one."""
    if not any(bucket.has_profiles for bucket in buckets):
        return {}
    return {name: [bucket.cells[name] for bucket in buckets] for name in buckets[0].cells}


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


def _id_bytes_in(parcels: Sequence[Parcel]) -> int:
    """The mean size in memory of the ids that some parcels hold."""
    if not parcels[0].contents.has_text:
        return 8
    rows = sum(parcel.counts.sum() for parcel in parcels)
    return int(sum(parcel.contents.text_bytes or 0 for parcel in parcels) // rows) + 4
