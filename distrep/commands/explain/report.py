"""What `distrep explain` says. It has no page."""

import json
from collections.abc import Iterator
from functools import partial

from distrep.arrays import DECIMALS
from distrep.commands.explain.results import Change, Explanation, Standing
from distrep.ranking.published import BASES, Basis
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Body, Panel, Section, Table, Topic
from distrep.report.words import clip

# Neighbours in a long ranking often differ only in the fourth decimal.
_DIGITS = 4


def body(result: Explanation) -> Body:
    now, table = result.now, _table(result)
    name = f"{result.title} (item {result.item})" if result.title else f"Item {result.item}"
    within = f" in component {now.component:,}" if now.component else ""
    place = f"rank {now.rank:,} of {now.items:,}{within}" if now.rank else "a score, but no rank"
    standing = f"{clip(name, 300)} has {place}."
    topic = Topic("How the rank score is made up", "", [Panel("", table, brief=len(table.rows))])
    return Body(
        "Explanation",
        {},
        [Section("Rank score", [topic])],
        [Answer("Where does the item stand?", standing)],
        findings=list(map(Finding, _findings(result))),
    )


def _table(result: Explanation) -> Table:
    cells_of = partial(_cells, BASES[result.command])
    columns = {"Now": cells_of(result.now)}
    if result.before and result.change:
        columns = {"Before": cells_of(result.before), **columns, "Change": cells_of(result.change)}
    runs = [standing.parts for standing in (result.now, result.before) if standing]
    unused = {
        "+ weights and age": not any(round(parts.weights, DECIMALS) for parts in runs),
        "+ cap on incidents": not any(parts.cap for parts in runs),
        # Where the prior is a part of the fit, the score is the rank score.
        **dict.fromkeys(["= score", "+ prior"], BASES[result.command].score_column == "rank_score"),
    }
    labels = [label for label in columns["Now"] if not unused.get(label)]
    rows = [[label, *(cells[label] for cells in columns.values())] for label in labels]
    return Table(["", *columns], rows)


def _cells(basis: Basis, figures: Standing | Change) -> dict[str, str]:
    sign = "+" if isinstance(figures, Change) else ""
    parts = figures.parts
    return {
        f"Plain {basis.plain}": f"{parts.ratings:{sign}z.{_DIGITS}f}",
        "+ weights and age": f"{parts.weights:+z.{_DIGITS}f}",
        "+ weighting": f"{parts.weighting:+z.{_DIGITS}f}",
        "+ cap on incidents": f"{parts.cap:+z.{_DIGITS}f}",
        "+ harmonization": f"{parts.harmonization:+z.{_DIGITS}f}",
        "= score": f"{figures.score:{sign}z.{_DIGITS}f}",
        "+ prior": f"{parts.prior:+z.{_DIGITS}f}",
        "= rank score": f"{figures.rank_score:{sign}z.{_DIGITS}f}",
        basis.counts.capitalize(): f"{figures.ratings:{sign},}",
        "Rank": "none" if figures.rank is None else f"{figures.rank:{sign},}",
    }


def _findings(result: Explanation) -> Iterator[str]:
    basis = BASES[result.command]
    yield from result.rules
    if result.incidents:
        yield f"Its incidents, as in incidents.parquet: {', '.join(result.incidents)}."
    if result.change:
        yield from _moves(basis, result.change)
    elif result.against:
        yield f"The item is new: the other run has no {basis.noun} of it."
    else:
        yield "There is no earlier run to compare with."
    for name, (before, now) in result.changed_settings.items():
        values = (json.dumps(value, ensure_ascii=False) for value in (before, now))
        yield "Changed between the runs: {} from {} to {}.".format(name.replace("_", "-"), *values)
    for name, change in result.changed_lists.items():
        yield f"Between the runs, the list of {name} {change}."
    yield f"Run {result.now.run}" + (f", against {result.against}." if result.against else ".")


def _moves(basis: Basis, change: Change) -> Iterator[str]:
    rank = "" if change.rank is None else f", and its rank {_places(change.rank)}"
    yield f"Its score {_shift(change.score)}{rank}."
    if change.others_places:
        yield (
            f"It {_places(change.others_places)} as other items moved, and "
            f"{_places(change.own_places)} by its own rank score."
        )
    parts = change.parts
    if round(parts.ratings, _DIGITS):
        # In points, since a share of a move that is near zero can be thousands of percent.
        points = parts.weights + parts.weighting + parts.cap
        effect = f"{'raised' if points > 0 else 'lowered'} the score by {abs(points):.{_DIGITS}f}"
        cause = "weighting and the cap" if round(parts.cap, 2) else "weighting"
        yield f"Its plain {basis.plain} {_shift(parts.ratings)}, and {cause} {effect}."


def _shift(value: float) -> str:
    if not round(value, _DIGITS):
        return "held"
    return f"{'rose' if value > 0 else 'fell'} by {abs(value):.{_DIGITS}f}"


def _places(places: int | None) -> str:
    if not places:
        return "held"
    return f"{'fell' if places > 0 else 'rose'} {abs(places):,} place{'s' * (abs(places) > 1)}"
