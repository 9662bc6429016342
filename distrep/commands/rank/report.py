"""The page of `distrep rank`."""

import math
from collections.abc import Iterator, Sequence

from distrep.commands.rank.findings import find
from distrep.commands.rank.lists import report as lists
from distrep.commands.rank.results import ListedItem, RankSummary
from distrep.disparity.findings import unfairness
from distrep.disparity.report import class_sections
from distrep.disparity.results import Pair
from distrep.models.registry import method_named
from distrep.models.results import Convergence
from distrep.ranking import change_report
from distrep.ranking.certainty import certainty_topics
from distrep.ranking.change_report import places
from distrep.report import charts, page
from distrep.report.layout import Answer, Body, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.rows import undrawn
from distrep.report.words import clip, counted, decimal, p_value, quoted
from distrep.screening import report as screening
from distrep.screening.words import item_name

# Rows that a reader takes in at a glance. The tables of the run hold them all.
MOST_ITEMS, BRIEF_ITEMS = 20, 10
MOST_MOVERS = 10
WIDEST_GAPS = 3

_RANKING = "The ranking"
_METHOD = {
    "Reputation": (
        "One rating counts for each rater and item: the latest. With the weighted method, an "
        "item’s score is the mean of its ratings weighted by reputation, and a rater’s reputation "
        "is 1 − λ × their mean distance from the scores, as a share of the scale. The manual "
        "describes the other methods."
    ),
    "Incidents": screening.METHOD,
    "Harmonization": (
        "It maps each class’s reputations onto one distribution, by quantile, or onto one mean and "
        "deviation, by moments, and then scores the items again. After Ramos and Boratto, whose "
        "paper uses moments."
    ),
    "Gaps": (
        "Disparate reputation (DR) is the difference between two classes’ mean reputations, and "
        "“less say” is DR as a share of the higher mean. Two classes are told apart when a "
        "two-sided Mann-Whitney test on all their raters gives p < 0.05 after Holm’s adjustment. "
        "With millions of raters almost any gap passes that test, and with few a wide one may "
        "not, so read the effect first. It is called small from 56%, medium from 64% and large "
        "from 71%, after Vargha and Delaney."
    ),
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
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def draw(summary: RankSummary) -> str:
    return page.render(summary, body(summary))


def body(summary: RankSummary) -> Body:
    read, liked_from = summary.input, summary.ranking.liked_from
    by_attribute = class_sections(summary.attributes, liked_from)
    figures = {"rating": read.used, "rater": read.users, "item": read.items}
    answers = [_on_top(summary), change_report.answer(summary), unfairness(summary.attributes)]
    # New incidents open the page. On a quiet night, the ranking does.
    verdict, incidents = screening.answer(summary.screening), screening.sections(summary.screening)
    is_alert = verdict.tone == "alert"
    return Body(
        "Ranking",
        {noun + "s" * (number != 1): f"{number:,}" for noun, number in figures.items()},
        [
            *(incidents if is_alert else []),
            Section(_RANKING, _items(summary)),
            *change_report.sections(summary),
            *([] if is_alert else incidents),
            *lists.sections(summary.lists),
            *_widest_gaps(summary),
            *by_attribute,
            Section("How the scores were fitted", [*_harmonized(summary), _fit(summary)]),
        ],
        answers=[verdict, *answers] if is_alert else [*answers[:2], verdict, *answers[2:]],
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


def _widest_gaps(summary: RankSummary) -> list[Section]:
    def cells(pair: Pair) -> Iterator[Cell]:
        for gap in filter(None, [pair.before, pair.after]):
            yield Cell(decimal(gap.dr, 4, signed=True), p_value(gap.p_adjusted))

    rows: list[Row] = [
        [clip(name), Cell(f"{clip(pair.a)} vs {clip(pair.b)}", style="words"), *cells(pair)]
        for name, attribute in summary.attributes.items()
        for pair in sorted(attribute.pairs, key=lambda pair: -abs(pair.before.dr))[:WIDEST_GAPS]
    ]
    stages = ["DR before", "DR after"] if summary.harmonization else ["DR"]
    table = Table(["Attribute", Cell("Classes", style="words"), *stages], rows)
    lead = "Disparate reputation (DR) is the mean reputation of one class less that of another."
    note = "p is Mann-Whitney’s, adjusted for the number of pairs."
    topic = Topic("Widest gaps in mean reputation", lead, [Panel("", table, note, brief=len(rows))])
    return [Section("Classes", [topic])] if rows else []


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
