"""What incidents do to a ranking: writes `incidents.parquet`, and sums it up."""

from datetime import timedelta
from functools import partial
from math import ceil
from operator import add
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import Floats, Ints
from distrep.blocks.files import BlockFile
from distrep.io.arrow import from_numpy
from distrep.runtime.storage import Folder
from distrep.screening import marks
from distrep.screening.cleared import EPOCH
from distrep.screening.cohorts import Matcher
from distrep.screening.incidents import Incidents
from distrep.screening.results import TABLE, Incident, Row, Screening, Timeline, has_grown
from distrep.screening.screen import SECONDS_A_DAY, ticks_per_second

LISTED, CHARTED = 20, 4
_PERIODS, _PERIODS_BEFORE = 60, 40


class ItemScores(NamedTuple):
    """By item code."""

    scores: Floats
    rank_scores: Floats


class Outcomes(NamedTuple):
    """A ranking with and without the caps. One of the two is the one that is published."""

    capped: ItemScores
    uncapped: ItemScores
    counts: Floats
    means: Floats
    """These and `counts` are plain."""
    titles: pa.Array | None


def publish_incidents(
    incidents: Incidents, outcomes: Outcomes, mode: Literal["cap", "report"], output: Folder
) -> Screening:
    screened = incidents.screened
    items, sizes = screened.cohorts.items, screened.cohorts.sizes
    baselines, effects = _effects(incidents, outcomes)
    table = incidents.table
    table = table.append_column("baseline", _with_nulls(baselines))
    table = table.append_column("score_effect", from_numpy(effects))
    if outcomes.titles is not None:
        titles = outcomes.titles.take(from_numpy(np.ascontiguousarray(items)))
        table = table.append_column("title", titles.cast(pa.string()))

    moves = np.abs(outcomes.uncapped.rank_scores[items] - outcomes.capped.rank_scores[items])
    growing = [
        not row["is_new"] and has_grown(row["ratings"], row["ratings"] - row["added"])
        for row in incidents.rows
    ]
    ranked = [
        (not row["is_new"], not grew, -move, -row["ratings"], row["incident"])
        for row, grew, move in zip(incidents.rows, growing, moves.round(9).tolist(), strict=True)
    ]
    order = np.array(sorted(range(len(ranked)), key=ranked.__getitem__), np.int64)
    table = table.take(from_numpy(order))
    with output.create(f"{TABLE}.parquet") as file:
        pq.write_table(table, file)

    # Only the new and growing ones are charted, so that old ones do not crowd them.
    new = sum(row["is_new"] for row in incidents.rows)
    timelines = _timelines(incidents, order[: min(new + sum(growing), CHARTED) or 1].tolist())
    published = (outcomes.capped if mode == "cap" else outcomes.uncapped).rank_scores
    listed = [
        Incident(
            **{"title": None, **row, "item": str(row["item"])},
            score_capped=outcomes.capped.scores[items[index]],
            score_uncapped=outcomes.uncapped.scores[items[index]],
            rank_capped=_rank(published, items[index], outcomes.capped),
            rank_uncapped=_rank(published, items[index], outcomes.uncapped),
            timeline=timelines.get(index),
        )
        for index, row in zip(order.tolist(), table.slice(0, LISTED).to_pylist(), strict=False)
    ]
    return Screening(
        mode=mode,
        timed=bool(ticks_per_second(screened.log)),
        incidents=len(items),
        new=new,
        growing=sum(growing),
        items=len(set(items.tolist())),
        ratings=sizes.sum(),
        listed=listed,
        cleared=incidents.cleared,
    )


def _effects(incidents: Incidents, outcomes: Outcomes) -> tuple[Floats, Floats]:
    """Each incident's baseline, and its part of what the caps do to its item's score.

    An item's incidents share that in line with how far each pulls its plain mean.
    """
    cohorts, sums = incidents.screened.cohorts, incidents.screened.totals.ratings[:, 0]
    items, sizes = cohorts.items, cohorts.sizes
    _, group = np.unique(items, return_inverse=True)

    def of_item(values: Floats | Ints) -> Floats:
        return np.bincount(group, values)[group].astype(np.float64)

    counts, means = outcomes.counts[items], outcomes.means[items]
    others = counts - of_item(sizes)
    baselines = np.where(others > 0, counts * means - of_item(sums), np.nan) / np.maximum(others, 1)
    capped = outcomes.capped.scores[items]
    pulls = (1 - cohorts.caps) * (sums - sizes * capped) / counts
    shares = (np.abs(pulls) + 1e-12) / of_item(np.abs(pulls) + 1e-12)
    return baselines, pulls + shares * (outcomes.uncapped.scores[items] - capped - of_item(pulls))


def _with_nulls(values: Floats) -> pa.Array:
    return pa.array(values, mask=np.isnan(values)) if len(values) else from_numpy(values)


def _rank(published: Floats, item: int, outcome: ItemScores) -> int:
    """The item's place among the other items as they are published."""
    own = outcome.rank_scores[item] + 1e-12
    return int(1 + np.count_nonzero(published > own) - (published[item] > own))


def _timelines(incidents: Incidents, chosen: list[int]) -> dict[int, Timeline]:
    screened = incidents.screened
    log, chosen = screened.log, [index for index in chosen if incidents.rows[index]["start"]]
    if not chosen or not screened.matcher:
        return {}
    per_day = SECONDS_A_DAY * ticks_per_second(log)
    axes = [_axis(incidents.rows[index]) for index in chosen]
    charts = [
        (screened.cohorts.items[index], index, first * per_day, days * per_day)
        for index, (first, days) in zip(chosen, axes, strict=True)
    ]
    counts = log.sweep("chart incidents", partial(_count, screened.matcher, np.array(charts)), add)
    timelines = {}
    for index, (first, days), own in zip(chosen, axes, counts, strict=True):
        # The chart runs from the item's first rating in view to its last.
        used = np.flatnonzero(own.any(axis=1))
        start, stop = (int(used[0]), int(used[-1]) + 1) if len(used) else (0, 1)
        others, in_incident = own[start:stop].T.tolist()
        time = EPOCH + timedelta(days=first + start * days)
        timelines[index] = Timeline(
            start=time, period_days=days, others=others, in_incident=in_incident
        )
    return timelines


def _axis(row: Row) -> tuple[int, int]:
    """The first day and the days in a period, so that the incident takes a sixth at most."""
    first, last = ((row[name] - EPOCH).days for name in ("start", "end"))
    days = ceil((min(last, marks.PLACES) + 1 - first) * 6 / _PERIODS)
    return max(first - _PERIODS_BEFORE * days, 1), max(days, 1)


def _count(matcher: Matcher, charts: Ints, files: list[BlockFile]) -> Ints:
    counts = np.zeros((len(charts), _PERIODS, 2), np.int64)
    for file in files:
        for marked in matcher.read(file):
            marks.count_periods(marked.time, marked.items, marked.marks, charts.copy(), counts)
    return counts
