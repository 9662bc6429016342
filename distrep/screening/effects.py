"""What incidents do to a ranking: writes `incidents.parquet` as a queue, and sums it up."""

from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import DECIMALS, Floats, Ints
from distrep.io.arrow import (
    Mask,
    contiguous,
    from_numpy,
    from_texts,
    mask_of,
    null_where,
    values_of,
)
from distrep.runtime.storage import Folder
from distrep.screening.incidents import Incidents
from distrep.screening.news import LastRun, arrivals, ended
from distrep.screening.results import TABLE, Incident, Screening, has_grown
from distrep.screening.screen import ticks_per_second
from distrep.screening.survey import survey

# As many as a page shows without burying the rest of it.
LISTED, CHARTED, NEWS = 20, 4, 5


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
    newest: datetime | None
    """The time of the log's newest rating."""
    ratings: Floats
    """As published. Under `--repeats all` these count rows, and `counts` raters."""
    placed: Mask | None


def open_incidents(incidents: Incidents) -> Ints:
    """By item code."""
    found = incidents.screened.cohorts
    return np.bincount(found.items[~found.is_confirmed], minlength=incidents.log.items.count)


def publish_incidents(
    incidents: Incidents,
    outcomes: Outcomes,
    last: LastRun | None,
    mode: Literal["cap", "report"],
    output: Folder,
) -> Screening:
    found, table = incidents.screened.cohorts, incidents.table
    items, sizes = found.items, found.sizes
    published = (outcomes.capped if mode == "cap" else outcomes.uncapped).rank_scores
    if outcomes.placed is not None:
        published = np.where(outcomes.placed, published, -np.inf)
    both = [one.rank_scores[items] for one in (outcomes.capped, outcomes.uncapped)]
    ranks = [_ranks(published, items, rank_scores) for rank_scores in both]
    order = _queue(incidents, ranks, np.abs(both[0] - both[1]))

    is_new, added = mask_of(contiguous(table["is_new"])), values_of(contiguous(table["added"]))
    # Only the new and the larger ones are charted, so that old ones do not crowd them.
    larger = order[(is_new | has_grown(sizes, sizes - added))[order]]
    charted = larger[:CHARTED] if len(larger) else order[:1]
    seen = survey(incidents, charted.tolist(), last and last.newest, outcomes.newest)
    if last:
        added = arrivals(added, seen, outcomes.ratings[items] - last.counts()[items])
    growing = ~is_new & has_grown(sizes, sizes - added)

    baselines, effects = _effects(incidents, outcomes)
    unnamed = np.array([name is None for name in seen.mostly_from], bool)
    columns = {
        "added": from_numpy(added),
        "baseline": null_where(np.isnan(baselines), from_numpy(baselines)),
        "score_effect": from_numpy(effects),
        "mostly_from": null_where(unnamed, from_texts(name or "" for name in seen.mostly_from)),
    }
    if outcomes.titles is not None:
        columns["title"] = outcomes.titles.take(from_numpy(items)).cast(pa.string())
    table = table.drop_columns("added")
    for name, column in columns.items():
        table = table.append_column(name, column)
    with output.create(f"{TABLE}.parquet") as file:
        pq.write_table(table.take(from_numpy(order)), file)

    news = order[(is_new | growing)[order]][:NEWS]
    shown = order[np.isin(order, np.r_[order[:LISTED], news, charted])]
    listed = [
        Incident(
            **{"title": None, **row, "item": str(row["item"])},
            score_capped=outcomes.capped.scores[items[index]],
            score_uncapped=outcomes.uncapped.scores[items[index]],
            rank_capped=ranks[0][index],
            rank_uncapped=ranks[1][index],
            age_days=(outcomes.newest - row["end"]).days
            if outcomes.newest and row["end"]
            else None,
            timeline=seen.timelines.get(index),
        )
        for index, row in zip(
            shown.tolist(), table.take(from_numpy(shown)).to_pylist(), strict=True
        )
    ]
    gone, ended_count = ended(incidents, last, outcomes.ratings) if last else ([], 0)
    return Screening(
        mode=mode,
        timed=bool(ticks_per_second(incidents.log)),
        incidents=len(items),
        open=np.count_nonzero(~found.is_confirmed),
        new=np.count_nonzero(is_new),
        growing=np.count_nonzero(growing),
        items=len(np.unique(items)),
        ratings=sizes.sum(),
        listed=listed,
        ended=gone,
        ended_count=ended_count,
        **dict(incidents.decided),
    )


def _queue(incidents: Incidents, ranks: list[Ints], moves: Floats) -> Ints:
    """Open incidents first, by their effect on the top: a rank r is worth 1 / log₂(1 + r)."""
    found, ids = incidents.screened.cohorts, incidents.table["incident"].to_pylist()
    effects = np.abs(1 / np.log2(1 + ranks[0]) - 1 / np.log2(1 + ranks[1]))
    return np.lexsort((np.array(ids), -found.sizes, -moves.round(9), -effects, found.is_confirmed))


def _ranks(published: Floats, items: Ints, rank_scores: Floats) -> Ints:
    """The place that each of these rank scores gives its item, among the others as published."""
    if not len(items):
        return items
    own = rank_scores + 10.0**-DECIMALS
    levels = np.unique(own)
    # Sorting the few incidents is much quicker than sorting all items.
    passed = np.bincount(np.searchsorted(levels, published), minlength=len(levels) + 1)
    above = len(published) - passed.cumsum()[np.searchsorted(levels, own)]
    return 1 + above - (published[items] > own)


def _effects(incidents: Incidents, outcomes: Outcomes) -> tuple[Floats, Floats]:
    """Each incident's baseline, and its part of what the caps do to its item's score.

    An item's incidents share that in line with how far each pulls its plain mean.
    """
    cohorts, sums = incidents.screened.cohorts, incidents.screened.totals.ratings[:, 0]
    items, sizes, of_item = cohorts.items, cohorts.sizes, cohorts.of_item
    counts, means = outcomes.counts[items], outcomes.means[items]
    others = counts - of_item(sizes)
    baselines = np.where(others > 0, counts * means - of_item(sums), np.nan) / np.maximum(others, 1)
    capped = outcomes.capped.scores[items]
    pulls = (1 - cohorts.caps) * (sums - sizes * capped) / counts
    shares = (np.abs(pulls) + 1e-12) / of_item(np.abs(pulls) + 1e-12)
    return baselines, pulls + shares * (outcomes.uncapped.scores[items] - capped - of_item(pulls))
