"""Adds an attack's accounts to a prepared log, and measures how far they move its ranking."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from distrep.arrays import Ints
from distrep.attacks.campaigns import Campaign
from distrep.blocks.files import COUNTS, ITEM, BlockFile
from distrep.blocks.items import Items
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.sizing import even_runs
from distrep.blocks.stored import Stored, discard
from distrep.classes import UNKNOWN
from distrep.io.schema import RATING
from distrep.ranking.kendall import kendall_taus
from distrep.ranking.order import Prior, rank_order
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder


@contextmanager
def attacked(log: Log, campaign: Campaign) -> Iterator[Log]:
    """The log with the accounts' blocks after its own, which are shared and left untouched."""
    runner, scratch = log.runner, log.scratch
    sizes = campaign.block_sizes() * campaign.ratings_each
    runs = even_runs(sizes, runner.slots, log.task_sizes.bucket_rows)
    shares = [range(len(sizes))[run] for run in runs]
    made = runner.run("add accounts", [partial(_make, scratch, campaign, s) for s in shares])
    buckets = [replace(log.buckets[0], blocks=file, counts=counts) for file, counts, _ in made]
    cells = [cells for *_, cells in made]
    attributes = {name: _joined(attribute, cells) for name, attribute in log.attributes.items()}
    yield replace(log, buckets=[*log.buckets, *buckets], attributes=attributes)
    spent: list[Any] = [(*file.columns.values(), counts, cells) for file, counts, cells in made]
    discard(scratch, [stored.name for own in spent for stored in own])


def _make(scratch: Folder, campaign: Campaign, blocks: range) -> tuple[BlockFile, Stored, Stored]:
    names = COUNTS, ITEM, RATING.name
    file = BlockFile.write(
        scratch, (dict(zip(names, campaign.block(b), strict=True)) for b in blocks)
    )
    counts = Stored.save(scratch, "counts", np.full(file.users, campaign.ratings_each, np.int32))
    return file, counts, Stored.save(scratch, "cells", np.zeros(file.users, np.uint8))


def _joined(attribute: Attribute, cells: Sequence[Stored]) -> Attribute:
    """The accounts have no profile, so they go in a class of their own that is not harmonized."""
    classes = attribute.classes
    own_class = np.array([len(classes.names)], np.int32)
    return replace(
        attribute,
        classes=replace(classes, names=(*classes.names, UNKNOWN), sizes=(*classes.sizes, 0)),
        members=[*attribute.members, *(Members(stored, own_class) for stored in cells)],
    )


@dataclass(frozen=True)
class Ranked:
    """Every item's score under one way of scoring, with what else its rank depends on."""

    scores: Stored
    counts: Stored
    prior_weight: float


class Shift(NamedTuple):
    score: float
    rank: float
    kendall_tau: float | None


@dataclass(frozen=True)
class Baseline:
    """A ranking before any attack."""

    scores: Stored
    ranks: Stored


def rank_baselines(runner: Runner, items: Items, rankings: Sequence[Ranked]) -> list[Baseline]:
    return runner.run("rank", [partial(_baseline, items, ranked) for ranked in rankings])


def measure_shifts(
    runner: Runner,
    items: Items,
    targets: Ints,
    baselines: Sequence[Baseline],
    rankings: Sequence[Ranked],
) -> list[Shift]:
    pairs = zip(baselines, rankings, strict=True)
    return runner.run("measure", [partial(_shift, items, targets, *pair) for pair in pairs])


def _baseline(items: Items, ranked: Ranked) -> Baseline:
    return Baseline(
        ranked.scores, Stored.save(ranked.scores.scratch, "ranks", _ranks(items, ranked))
    )


def _shift(items: Items, targets: Ints, baseline: Baseline, ranked: Ranked) -> Shift:
    before, after = baseline.scores.load(), ranked.scores.load()
    places = _ranks(items, ranked)[targets] - baseline.ranks.load()[targets]
    return Shift(
        float(np.abs(after[targets] - before[targets]).mean()),
        float(np.abs(places).mean()),
        *kendall_taus(before, [after]),
    )


def _ranks(items: Items, ranked: Ranked) -> Ints:
    """By item code, in the order that `rank` would publish."""
    scores = ranked.scores.load()
    prior = Prior(ranked.prior_weight, float(scores.mean()))
    order = rank_order(prior.rank_scores(scores, ranked.counts.load()), items.as_given())
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks
