"""The page of `distrep rank`."""

from collections.abc import Sequence

from distrep.commands.rank.findings import find
from distrep.commands.rank.lists import report as lists
from distrep.commands.rank.results import ListedItem, RankSummary
from distrep.disparity.findings import unfairness
from distrep.disparity.report import class_sections
from distrep.models.registry import method_named
from distrep.outputs.sections import (
    CLASS_METHOD,
    convergence_panels,
    harmonization_facts,
    widest_gaps,
)
from distrep.ranking import change_report
from distrep.ranking.certainty import certainty_topics
from distrep.ranking.change_report import places
from distrep.report import page
from distrep.report.layout import Answer, Body, Cell, Panel, Row, Section, Table, Topic
from distrep.report.rows import undrawn
from distrep.report.words import clip, counted, decimal, quoted
from distrep.screening import report as screening
from distrep.screening.words import item_name

# Rows that a reader takes in at a glance. The tables of the run hold them all.
MOST_ITEMS, BRIEF_ITEMS = 20, 10
MOST_MOVERS = 10

_RANKING = "The ranking"
_METHOD = {
    "Reputation": (
        "One rating counts for each rater and item: the latest. With the weighted method, an "
        "item’s score is the mean of its ratings weighted by reputation, and a rater’s reputation "
        "is 1 − λ × their mean distance from the scores, as a share of the scale. The manual "
        "describes the other methods."
    ),
    "Incidents": screening.METHOD,
    **CLASS_METHOD,
    "Order": (
        "Rank score = (n × score + m × g) / (n + m), where n is the weight of an item’s ratings, g "
        "is the mean of all scores and m is the prior. Kendall’s τ-b compares scores with plain "
        "means."
    ),
    "The clearest gap": (
        "In an index, it is between the two classes whose 95% intervals lie furthest apart. It "
        "“could be chance” if it fails Bonferroni’s bound over all pairs and indices."
    ),
}


def draw(summary: RankSummary) -> str:
    return page.render(summary, body(summary))


def body(summary: RankSummary) -> Body:
    read, liked_from = summary.input, summary.ranking.liked_from
    by_attribute = class_sections(summary.attributes, liked_from)
    figures = {"rating": read.used, "rater": read.users, "item": read.items}
    answers = [_on_top(summary), change_report.answer(summary), unfairness(summary.attributes)]
    verdict, incidents = screening.answer(summary.screening), screening.sections(summary.screening)
    is_due = screening.opens_the_page(summary.screening)
    return Body(
        "Ranking",
        {noun + "s" * (number != 1): f"{number:,}" for noun, number in figures.items()},
        [
            *(incidents if is_due else []),
            Section(_RANKING, _items(summary)),
            *change_report.sections(summary),
            *([] if is_due else incidents),
            *lists.sections(summary.lists),
            *widest_gaps(summary.attributes, bool(summary.harmonization)),
            *by_attribute,
            Section("How the scores were fitted", [*_harmonized(summary), _fit(summary)]),
        ],
        answers=[verdict, *answers] if is_due else [*answers[:2], verdict, *answers[2:]],
        as_of=summary.as_of,
        note=undrawn(summary.attributes),
        method=_METHOD,
        findings=list(find(summary)),
    )


def _on_top(summary: RankSummary) -> Answer:
    first, *rest = summary.ranking.top[:3]
    text = (
        f"{item_name(first.item, first.title)} is first, scoring {decimal(first.score, 2)} from "
        f"{counted(first.ratings, 'rating')}."
    )
    if rest:
        text += f" Then {' and '.join(quoted(item.title or item.item) for item in rest)}."
    return Answer("What is on top?", text, "calm", _RANKING)


def _items(summary: RankSummary) -> list[Topic]:
    ranking, compared = summary.ranking, summary.changes is not None
    method = method_named(summary.method)
    towards = method.prior_mean.format(decimal(ranking.prior_mean, 2))
    lead = (
        f"{method.score} Items are ordered by rank score, which pulls each score towards {towards} "
        f"with the force of {decimal(ranking.prior, 1)} ratings, so that a few raters cannot put "
        "an item first." + " Arrows show the places gained or lost since the last run." * compared
    )
    table = _top(ranking.top[:MOST_ITEMS], compared)
    top = Topic("Top items", lead, [Panel("", table, brief=BRIEF_ITEMS)])
    return [top, *certainty_topics(summary.certainty, ranking.top)]


def _harmonized(summary: RankSummary) -> list[Topic]:
    movers = summary.ranking.movers[:MOST_MOVERS]
    lead = "Of the first thousand items, those that harmonization moved furthest."
    return [Topic("Moved by harmonization", lead, [Panel("", _movers(movers))])] if movers else []


def _name(item: ListedItem) -> Cell:
    return Cell(
        clip(item.title or item.item), f"id {clip(item.item)}" if item.title else "", "words"
    )


def _top(items: Sequence[ListedItem], compared: bool) -> Table:
    rows: list[Row] = [
        [
            Cell(f"{item.rank:,}", places(item.rank, item.previous_rank) if compared else ""),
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
            places(item.rank, item.rank_before),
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
        facts |= harmonization_facts(harmonization)
    rounds = counted(convergence.iterations, "iteration")
    lead = method_named(summary.method).account.format(rounds)
    return Topic(
        "Convergence",
        lead,
        [*convergence_panels(convergence, "reputation"), Panel("The fit", facts, "", "half")],
    )
