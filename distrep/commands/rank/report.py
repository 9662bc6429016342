"""What `distrep rank` says, on its page and on the terminal."""

from collections.abc import Iterator

from distrep.commands.rank.lists import report as lists
from distrep.commands.rank.results import ListedItem, RankSummary
from distrep.disparity.findings import class_findings, coverage_line, unfairness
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
from distrep.ranking.certainty import certainty_findings, certainty_topics
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Body, Cell, Panel, Row, Section, Topic
from distrep.report.rows import undrawn
from distrep.report.words import amount, counted, decimal, item_name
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
        as_of=summary.run.as_of,
        note=undrawn(summary.attributes),
        method=_METHOD,
        findings=list(_find(summary)),
    )


def _find(summary: RankSummary) -> Iterator[Finding]:
    yield from screening.find(summary.screening)
    yield from class_findings(summary.attributes, summary.harmonization)
    if summary.harmonization:
        yield _ranking_moved(summary)
    else:
        yield _first_place(summary)
    yield from leader_report.unplaced(summary)
    yield from certainty_findings(summary.certainty)
    if summary.attributes:
        yield Finding(coverage_line(summary.attributes))
    yield from map(Finding, lists.summary_lines(summary.lists))


def _ranking_moved(summary: RankSummary) -> Finding:
    ranking, tau = summary.ranking, summary.kendall_tau
    return leader_report.harmonized(
        summary,
        f", and the largest change of a score was {amount(ranking.largest_score_change)}. "
        f"Agreement with plain means (Kendall’s τ, 1 at most) was {decimal(tau.before, 4)} before "
        f"and is {decimal(tau.after, 4)} after",
    )


def _first_place(summary: RankSummary) -> Finding:
    first = summary.ranking.top[0]
    name = item_name(first.item, first.title)
    return Finding(
        f"{name} ranks first of {counted(summary.input.items - summary.ranking.unplaced, 'item')}.",
        f"It scores {decimal(first.score, 2)} from {counted(first.ratings, 'rating')}, whose plain "
        f"mean is {decimal(first.mean, 2)}. Over all items, agreement with plain means "
        f"(Kendall’s τ, 1 at most) is {decimal(summary.kendall_tau.before, 4)}.",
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
    convergence, tau = summary.convergence, summary.kendall_tau
    facts = {
        "Method": summary.method,
        "Iterations": f"{convergence.iterations:,}",
        "Kendall’s τ with plain means": decimal(tau.before, 5),
    }
    if summary.harmonization:
        facts["τ after harmonization"] = decimal(tau.after, 5)
        facts |= harmonization_facts(summary.harmonization)
    rounds = counted(convergence.iterations, "iteration")
    lead = method_named(summary.method).account.format(rounds)
    return Topic(
        "Convergence",
        lead,
        [*convergence_panels(convergence, "reputation"), Panel("The fit", facts, "", "half")],
    )
