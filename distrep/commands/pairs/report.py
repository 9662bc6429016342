"""What `distrep pairs` says, on its page and on the terminal."""

from collections.abc import Iterator
from math import exp

from distrep.commands.pairs.results import PairsSummary, VotedItem
from distrep.disparity.findings import class_findings, coverage_line, section_title, unfairness
from distrep.disparity.report import reputation_topics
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
from distrep.report.layout import Answer, Body, Cell, Panel, Row, Section, Table, Topic
from distrep.report.rows import drawable, undrawn
from distrep.report.words import clip, counted, decimal, percent

_METHOD = {
    "Scores": (
        "The left item wins with the chance σ(its score − the other’s + side), where σ is the "
        "logistic function, as in Bradley and Terry’s model. A tie is half a win."
    ),
    "Reputation": (
        "The weight of each of a rater’s votes. It falls if they seem to vote at random, or repeat "
        "a view of their own. It measures agreement with the crowd, which honest raters may lack."
    ),
}


def body(summary: PairsSummary) -> Body:
    read, attributes = summary.input, summary.attributes
    by_attribute = [
        Section(section_title(name), list(reputation_topics(attribute, "vote")))
        for name, attribute in drawable(attributes).items()
    ]
    movers = leader_report.movers(summary, ["Score"], _moved)
    return Body(
        "Pairwise ranking",
        sizes(vote=summary.votes, rater=read.users, item=read.items),
        [
            Section(leader_report.TITLE, list(_ranking(summary))),
            *change_report.sections(summary),
            *widest_gaps(attributes, bool(summary.harmonization)),
            *by_attribute,
            Section("How the scores were fitted", [*movers, _fit(summary)]),
        ],
        answers=[
            _on_top(summary),
            change_report.answer(summary),
            *([unfairness(attributes)] if attributes else []),
        ],
        as_of=summary.run.as_of,
        note=undrawn(attributes),
        method=_METHOD | (CLASS_METHOD if attributes else {}),
        findings=list(find(summary)),
    )


def _on_top(summary: PairsSummary) -> Answer:
    first = summary.ranking.top[0]
    where = " in the largest component" * (summary.component_count > 1)
    votes = counted(first.wins + first.ties + first.losses, "vote")
    return leader_report.on_top(summary, f"{where}, winning {first.wins:,} of {votes}")


def find(summary: PairsSummary) -> Iterator[Finding]:
    if summary.component_count > 1:
        yield Finding(
            f"The items fall into {summary.component_count:,} components that no vote joins.",
            "Each is ranked on its own. Scores and ranks cannot be compared between them.",
            brief=True,
        )
    if summary.attributes:
        yield from class_findings(summary.attributes, summary.harmonization)
    if summary.harmonization:
        yield leader_report.harmonized(summary, "")
    yield from leader_report.unplaced(summary)
    yield from certainty_findings(summary.certainty, has_alpha=False)
    yield _raters(summary)
    yield from _side(summary)
    if summary.attributes:
        yield Finding(coverage_line(summary.attributes))


def _raters(summary: PairsSummary) -> Finding:
    if summary.random_share is not None:
        share = percent(summary.random_share, 0)
        return Finding(
            f"By the fit’s estimate, {share} of raters agree with the scores only by chance.",
            "They lose say as their votes show it. With few votes a rater, this share is too low.",
        )
    if summary.method == "weighted":
        return Finding(
            "Raters are too few or too divided to be judged, so only the busiest lose say.",
            "Either they have no clear common view, or a faction would draw the scores to itself.",
            open=True,
        )
    if summary.input.users > 1:
        return Finding("Every vote counts alike, whoever cast it.")
    return Finding(
        "The log does not tell raters apart, so the intervals count votes.",
        "They are too narrow if a few people cast many of the votes. Name the column of raters "
        "with --user-column.",
        open=True,
    )


def _side(summary: PairsSummary) -> Iterator[Finding]:
    side = summary.side
    if side.interval is None:
        if summary.run.settings["side"] is None:
            yield Finding(
                "A bias towards one side cannot be measured on this log.",
                "The items or the outcomes mostly decide the sides, so it is taken as 0.",
                open=True,
            )
        return
    low, high = side.interval
    chance = f"{_chance(side.value)} of the time (95% interval {_chance(low)} to {_chance(high)})"
    detail = f"Of two equal items, the left one wins {chance}."
    lead = "Raters show no clear bias towards either side."
    if low > 0 or high < 0:
        lead = f"Raters favour the {'left' if low > 0 else 'right'}, and the scores allow for that."
    yield Finding(lead, detail, brief=low > 0 or high < 0)


def _chance(log_odds: float) -> str:
    return percent(1 / (1 + exp(-log_odds)))


def _ranking(summary: PairsSummary) -> Iterator[Topic]:
    lead = (
        "Scores are log-odds, with a mean of 0: an item that is ahead by 1 wins "
        f"{_chance(1)} of votes. A new item is pulled towards its rivals with the force of "
        f"{summary.ranking.prior:g} votes, so that a vote or two cannot put it first."
    ) + " These are the items of the largest component." * (summary.component_count > 1)
    columns = ["Rank score", "Plain score", "Wins", "Ties", "Losses"]
    yield leader_report.top(summary, lead, columns, _figures)
    yield from certainty_topics(summary.certainty, summary.ranking.top, has_alpha=False)
    if summary.component_count > 1:
        rows: list[Row] = [
            [str(one.number), Cell(clip(one.first), style="words"), f"{one.items:,}"]
            for one in summary.components
        ]
        table = Table(["Component", Cell("First item", style="words"), "Items"], rows, "items")
        lead = (
            f"The largest {len(rows)} of {summary.component_count:,}. items.parquet has them all."
        )
        yield Topic("Components", lead, [Panel("", table)])


def _figures(item: VotedItem) -> Row:
    record = (f"{count:,}" for count in (item.wins, item.ties, item.losses))
    return [decimal(item.rank_score), decimal(item.score_plain), *record]


def _moved(item: VotedItem) -> Row:
    return [Cell(decimal(item.rank_score, 4), f"was {decimal(item.score_raw, 4)}")]


def _fit(summary: PairsSummary) -> Topic:
    convergence = summary.convergence
    facts = {
        "Method": summary.method,
        "Iterations": f"{convergence.iterations:,}",
        "Ties": percent(summary.ties / max(summary.votes, 1)),
        "Bias to the left, in log-odds": decimal(summary.side.value, signed=True),
    }
    if summary.harmonization:
        facts |= harmonization_facts(summary.harmonization)
    lead = f"The scores settled after {counted(convergence.iterations, 'iteration')}."
    panels = [*convergence_panels(convergence, "score"), Panel("The fit", facts, "", "half")]
    return Topic("Convergence", lead, panels)
