"""From input files to blocks: the one regrouping of the log that all later passes build on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from distrep.blocks.build import Bucket, Recipe, build_bucket
from distrep.blocks.files import BlockFile
from distrep.blocks.items import Items, number_items
from distrep.blocks.kernels import ids
from distrep.blocks.profiles import Attribute, Vocabulary
from distrep.blocks.route import Routed, nothing_routed, route
from distrep.blocks.shuffle import Delivery, Parcel, addressed
from distrep.blocks.sizing import Layout, deal
from distrep.blocks.stored import discard
from distrep.errors import InputError
from distrep.io.class_settings import ClassSettings
from distrep.io.log import Log
from distrep.io.source import Split
from distrep.io.tally import Tally
from distrep.runtime.records import LogRecord
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder


@dataclass(frozen=True)
class Prepared:
    buckets: list[Bucket]
    items: Items
    attributes: dict[str, Attribute]
    record: LogRecord
    tally: Tally

    @property
    def blocks(self) -> list[BlockFile]:
        return [bucket.blocks for bucket in self.buckets]


def prepare(
    runner: Runner,
    scratch: Folder,
    log: Log,
    settings: ClassSettings,
    layout: Layout,
    admit_items: Callable[[int], None],
) -> Prepared:
    regroup = partial(_regroup, runner, scratch, settings, layout, admit_items)
    prepared = regroup(log)
    if log.other_reading:
        other = regroup(log.other_reading)
        if _digests(runner, prepared) != _digests(runner, other):
            raise InputError(log.ambiguity)
    return prepared


def _regroup(
    runner: Runner,
    scratch: Folder,
    settings: ClassSettings,
    layout: Layout,
    admit_items: Callable[[int], None],
    log: Log,
) -> Prepared:
    rated, listed = _read(runner, scratch, log, layout)
    scale = log.settle_scale(rated.tally)
    log.check_profiles(listed.tally)
    profiles = rated.profiles + listed.profiles
    columns = settings.attribute_columns
    vocabularies = {column: Vocabulary.of(column, profiles) for column in columns}
    items, item_codes = number_items(runner, scratch, rated.ratings, log.item_type, layout)
    admit_items(items.count)

    recipe = Recipe(
        scratch,
        layout.bucket_rows,
        log.user_type,
        [(vocabulary.translation, vocabulary.origins) for vocabulary in vocabularies.values()],
        {name: [*map(columns.index, parts)] for name, parts in settings.attributes.items()},
    )
    ratings = [parcel for listed in rated.ratings for parcel in listed.ratings]
    parcels = ratings, item_codes, [p.parcel for p in profiles]
    buckets = _build(runner, recipe, *parcels)
    if columns and not any(bucket.has_profiles for bucket in buckets):
        raise _no_match(scratch, buckets[0], parcels[2])
    discard(scratch, [parcel.name for kind in parcels for parcel in kind])

    attributes = {
        name: Attribute.pooled(
            name,
            [bucket.cells[name] for bucket in buckets],
            [vocabularies[column] for column in parts],
            settings.min_class_size,
        )
        for name, parts in settings.attributes.items()
    }
    record = _account(log, rated.tally, buckets, items, scale)
    return Prepared(buckets, items, attributes, record, rated.tally)


def _read(runner: Runner, scratch: Folder, log: Log, layout: Layout) -> tuple[Routed, Routed]:
    ratings = log.ratings.splits(layout.batch_rows)
    profiles = log.profiles.splits(layout.batch_rows) if log.profiles else []
    sizes = np.array([sum(part.rows for part in split.parts) for split in ratings])
    shares = [ratings[share] for share in deal(sizes, runner.slots, layout.task_rows)]
    work: list[Sequence[Split[Any]]] = [*shares, *([split] for split in profiles)]
    routed = runner.run("read", [partial(route, scratch, splits, layout) for splits in work])
    cut = len(shares)
    return sum(routed[:cut], nothing_routed()), sum(routed[cut:], nothing_routed())


def _build(
    runner: Runner,
    recipe: Recipe,
    ratings: list[Parcel],
    item_codes: list[Parcel],
    profiles: list[Parcel],
) -> list[Bucket]:
    rated = np.sum([parcel.counts for parcel in ratings], axis=0)
    sizes = np.maximum(rated, np.sum([parcel.counts for parcel in profiles], axis=0, dtype=int))
    tasks = [
        partial(
            build_bucket, recipe, *(addressed(p, share) for p in (ratings, item_codes, profiles))
        )
        for share in deal(sizes, runner.slots, recipe.most_rows)
        if rated[share].any()
    ]
    return runner.run("build", tasks)


def _account(
    log: Log, tally: Tally, buckets: list[Bucket], items: Items, scale: tuple[float, float]
) -> LogRecord:
    used = sum(bucket.blocks.ratings for bucket in buckets)
    superseded = tally.rows - sum(tally.skipped.values()) - used
    return LogRecord(
        rows=tally.rows,
        used=used,
        skipped={"superseded": superseded, **dict(sorted(tally.skipped.items()))},
        sources=log.records,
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


def _digests(runner: Runner, prepared: Prepared) -> list[bytes]:
    return runner.run("compare readings", [partial(_digest, file) for file in prepared.blocks])


def _digest(file: BlockFile) -> bytes:
    digest = sha256(repr(file.blocks).encode())
    digest.update(file.scratch.read(file.name))
    return digest.digest()
