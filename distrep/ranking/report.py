"""The page of `distrep rank`."""

import math
from collections.abc import Sequence

from distrep.disparity.report import class_sections
from distrep.ranking.findings import find
from distrep.ranking.methods.registry import method_named
from distrep.ranking.results import Convergence, ListedItem, RankSummary
from distrep.report import charts, page
from distrep.report.layout import Body, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, counted, decimal

MOST_ITEMS = 20
MOST_MOVERS = 10

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def draw(summary: RankSummary) -> str:
    return page.render(summary, body, find)


def body(summary: RankSummary) -> Body:
    read, liked_from = summary.input, summary.ranking.liked_from
    by_attribute = class_sections(summary.attributes, liked_from)
    figures = {"rating": read.used, "rater": read.users, "item": read.items}
    return Body(
        "Ranking",
        {noun + "s" * (number != 1): f"{number:,}" for noun, number in figures.items()},
        [*by_attribute, Section("The ranking", [*_items(summary), _fit(summary)])],
    )


def _items(summary: RankSummary) -> list[Topic]:
    ranking, harmonized = summary.ranking, summary.harmonization is not None
    lead = (
        "A score is the mean of an item’s ratings, weighted by reputation. Items are ordered by "
        f"rank score, which pulls each score towards {decimal(ranking.prior_mean, 2)} with the "
        f"force of {decimal(ranking.prior, 1)} ratings, so that a few raters cannot put an item "
        "first." + (" Arrows show the places gained or lost by harmonization." * harmonized)
    )
    topics = [Topic("Top items", lead, [Panel("", _top(ranking.top[:MOST_ITEMS]))])]
    if ranking.movers:
        lead = "Of the first thousand items, those that harmonization moved furthest."
        panel = Panel("", _movers(ranking.movers[:MOST_MOVERS]))
        topics.append(Topic("Biggest movers", lead, [panel]))
    return topics


def _name(item: ListedItem) -> Cell:
    return Cell(
        clip(item.title or item.item), f"id {clip(item.item)}" if item.title else "", "words"
    )


def _move(item: ListedItem) -> str:
    gained = item.rank_before - item.rank
    return f"{'▲' if gained > 0 else '▼'} {abs(gained):,}" if gained else ""


def _top(items: Sequence[ListedItem]) -> Table:
    rows: list[Row] = [
        [
            Cell(f"{item.rank:,}", _move(item)),
            _name(item),
            *map(decimal, (item.rank_score, item.score, item.mean)),
            f"{item.ratings:,}",
        ]
        for item in items
    ]
    columns: Row = [
        "Rank",
        Cell("Item", style="words"),
        "Rank score",
        "Score",
        "Plain mean",
        "Ratings",
    ]
    return Table(columns, rows, "items")


def _movers(items: Sequence[ListedItem]) -> Table:
    rows: list[Row] = [
        [
            _move(item),
            _name(item),
            Cell(f"{item.rank:,}", f"was {item.rank_before:,}"),
            Cell(decimal(item.score, 4), f"was {decimal(item.score_raw, 4)}"),
            f"{item.ratings:,}",
        ]
        for item in items
    ]
    return Table(["Move", Cell("Item", style="words"), "Rank", "Score", "Ratings"], rows, "items")


def _fit(summary: RankSummary) -> Topic:
    convergence, tau, harmonization = (
        summary.convergence,
        summary.kendall_tau,
        summary.harmonization,
    )
    facts = {
        "Method": summary.method,
        "Iterations": f"{convergence.iterations:,}",
        "Kendall’s τ with plain means": decimal(tau.before, 5),
    }
    if harmonization:
        facts["τ after harmonization"] = decimal(tau.after, 5)
        facts["Harmonized"] = f"{clip(harmonization.attribute)}, by {harmonization.by}"
        facts["Reputations clipped"] = f"{harmonization.clipped:,}"
        if harmonization.std_set_by:
            facts["Deviation taken from"] = clip(harmonization.std_set_by)
    rounds = counted(convergence.iterations, "iteration")
    lead = method_named(summary.method).account.format(rounds)
    return Topic("Convergence", lead, [*_changes(convergence), Panel("The fit", facts, "", "half")])


def _changes(convergence: Convergence) -> list[Panel]:
    points = [(k, math.log10(change)) for k, change in enumerate(convergence.changes, 1) if change]
    if not points:
        return []
    x = Axis.covering("Iteration", [0, max(5, len(convergence.changes))])
    y = Axis.logarithmic("Largest move", [0, *(power for _, power in points)], _power_of_ten)
    note = "The scale is logarithmic" + (
        ", and so leaves out a move of 0." if 0 in convergence.changes else "."
    )
    chart = charts.curves({"blue": points}, x, y, 220)
    return [Panel("Largest move of any reputation", chart, note, "half")]


def _power_of_ten(power: int) -> str:
    return "10" + str(power).translate(_RAISED) if power else "1"
