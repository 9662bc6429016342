"""The page of `distrep rank`."""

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
    sizes,
    widest_gaps,
)
from distrep.ranking import change_report, leader_report
from distrep.ranking.certainty import certainty_topics
from distrep.report.layout import Answer, Body, Cell, Panel, Row, Section, Topic
from distrep.report.rows import undrawn
from distrep.report.words import counted, decimal
from distrep.screening import report as screening

_METHOD = {
    "Reputation": (
        "By default, only a rater’s latest rating of an item counts. With the weighted method, an "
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


def body(summary: RankSummary) -> Body:
    read, liked_from = summary.input, summary.ranking.liked_from
    by_attribute = class_sections(summary.attributes, liked_from)
    answers = [_on_top(summary), change_report.answer(summary)]
    answers += [unfairness(summary.attributes)] if summary.attributes else []
    verdict, incidents = screening.answer(summary.screening), screening.sections(summary.screening)
    is_due = screening.opens_the_page(summary.screening)
    movers = leader_report.movers(summary, ["Score", "Ratings"], _moved)
    return Body(
        "Ranking",
        sizes(rating=read.used, rater=read.users, item=read.items),
        [
            *(incidents if is_due else []),
            Section(leader_report.TITLE, _items(summary)),
            *change_report.sections(summary),
            *([] if is_due else incidents),
            *lists.sections(summary.lists),
            *widest_gaps(summary.attributes, bool(summary.harmonization)),
            *by_attribute,
            Section("How the scores were fitted", [*movers, _fit(summary)]),
        ],
        answers=[verdict, *answers] if is_due else [*answers[:2], verdict, *answers[2:]],
        as_of=summary.as_of,
        note=undrawn(summary.attributes),
        method=_METHOD,
        findings=list(find(summary)),
    )


def _on_top(summary: RankSummary) -> Answer:
    first = summary.ranking.top[0]
    how = f", scoring {decimal(first.score, 2)} from {counted(first.ratings, 'rating')}"
    return leader_report.on_top(summary, how)


def _items(summary: RankSummary) -> list[Topic]:
    ranking = summary.ranking
    method = method_named(summary.method)
    towards = method.prior_mean.format(decimal(ranking.prior_mean, 2))
    lead = (
        f"{method.score} Items are ordered by rank score, which pulls each score towards {towards} "
        f"with the force of {decimal(ranking.prior, 1)} ratings, so that a few raters cannot put "
        "an item first."
    )
    top = leader_report.top(
        summary, lead, ["Rank score", "Score", "Plain mean", "Ratings"], _figures
    )
    return [top, *certainty_topics(summary.certainty, ranking.top)]


def _figures(item: ListedItem) -> Row:
    return [*map(decimal, (item.rank_score, item.score, item.mean)), f"{item.ratings:,}"]


def _moved(item: ListedItem) -> Row:
    return [Cell(decimal(item.score, 4), f"was {decimal(item.score_raw, 4)}"), f"{item.ratings:,}"]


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
