"""Adds an attack's accounts to a prepared log, and measures how far they move its ranking."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from distrep.arrays import Ints
from distrep.attacks.campaigns import Campaign
from distrep.blocks.files import BlockFile
from distrep.blocks.items import Items
from distrep.blocks.profiles import Members
from distrep.blocks.sizing import deal
from distrep.blocks.stored import Stored, discard
from distrep.disparity.compare import Population
from distrep.ranking.kendall import kendall_taus
from distrep.ranking.order import Prior, rank_order
from distrep.ranking.passes import Ratings
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder


@dataclass(frozen=True)
class Raters:
    """A log's ratings and, if an attribute is harmonized, its users' classes."""

    ratings: Ratings
    population: Population | None


class _Accounts(NamedTuple):
    """A share of an attack, in the form of one of the log's own buckets."""

    blocks: BlockFile
    counts: Stored
    cells: Stored


@contextmanager
def attacked(raters: Raters, campaign: Campaign, most_rows: int) -> Iterator[Raters]:
    """The log with the accounts' blocks after its own, which are shared and left untouched."""
    ratings, population = raters.ratings, raters.population
    runner, scratch = ratings.runner, ratings.scratch
    sizes = campaign.block_sizes() * campaign.ratings_each
    shares = [range(len(sizes))[share] for share in deal(sizes, runner.slots, most_rows)]
    made = runner.run("add accounts", [partial(_make, scratch, campaign, s) for s in shares])
    yield Raters(
        replace(ratings, files=[*ratings.files, *(accounts.blocks for accounts in made)]),
        _joined(population, made) if population else None,
    )
    discard(scratch, [stored.name for accounts in made for stored in accounts])


def _make(scratch: Folder, campaign: Campaign, blocks: range) -> _Accounts:
    file = BlockFile.write(scratch, map(campaign.block, blocks))
    counts = Stored.save(scratch, "counts", np.full(file.users, campaign.ratings_each, np.int32))
    return _Accounts(file, counts, Stored.save(scratch, "cells", np.zeros(file.users, np.uint8)))


def _joined(population: Population, made: Sequence[_Accounts]) -> Population:
    """The accounts have no profile, so they go in a class of their own that is not harmonized."""
    own_class = np.array([population.class_count], np.int32)
    return replace(
        population,
        members=[*population.members, *(Members(accounts.cells, own_class) for accounts in made)],
        counts=[*population.counts, *(accounts.counts for accounts in made)],
        class_count=population.class_count + 1,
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
