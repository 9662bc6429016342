"""What a ranking found, in plain sentences."""

from collections.abc import Iterator

from distrep.commands.rank.lists.report import summary_lines
from distrep.commands.rank.results import RankSummary
from distrep.disparity.findings import class_findings, coverage_line
from distrep.ranking import leader_report
from distrep.ranking.certainty import certainty_findings
from distrep.report.findings import Finding
from distrep.report.words import amount, counted, decimal, item_name
from distrep.screening import report as screening


def find(summary: RankSummary) -> Iterator[Finding]:
    yield from screening.find(summary.screening)
    yield from class_findings(summary.attributes, summary.harmonization)
    if summary.harmonization:
        yield _ranking_moved(summary)
    elif summary.ranking.top:
        yield _first_place(summary)
    yield from leader_report.unplaced(summary)
    yield from certainty_findings(summary.certainty)
    if summary.attributes:
        yield Finding(coverage_line(summary.attributes))
    yield from map(Finding, summary_lines(summary.lists))


def _ranking_moved(summary: RankSummary) -> Finding:
    ranking, tau = summary.ranking, summary.kendall_tau
    return leader_report.harmonized(
        summary,
        f", and the largest change of a score was {amount(ranking.largest_score_change)}. "
        "Agreement with "
        f"plain means (Kendall’s τ, 1 at most) was {decimal(tau.before, 4)} before and is "
        f"{decimal(tau.after, 4)} after",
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
