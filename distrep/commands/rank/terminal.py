"""The result of `distrep rank`, as a terminal shows it."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from distrep.disparity.findings import coverage_line
from distrep.disparity.results import Gap
from distrep.ranking import change_report
from distrep.ranking.lists.report import summary_lines
from distrep.ranking.results import RankResult, RankSummary
from distrep.report.terminal import plain, show_ending, titled_table
from distrep.report.words import clip, inert
from distrep.screening.results import Screening
from distrep.screening.words import NO_TIMES, consequence, event, headline, status

_TOP_ITEMS = 10
_WIDEST_GAPS = 3
_INCIDENTS = 5


def show(result: RankResult, console: Console) -> None:
    summary = result.summary
    if summary.screening:
        console.print(*_incidents(summary.screening), "", sep="\n")
    console.print(_top_items(summary), "")
    if summary.changes:
        console.print(plain(change_report.answer(summary).answer + "\n"))
    if any(attribute.pairs for attribute in summary.attributes.values()):
        console.print(_widest_gaps(summary), "")
    if summary.attributes:
        console.print(plain(coverage_line(summary.attributes)))
    read = summary.input
    console.print(
        f"Ranked {read.items:,} items from {read.used:,} ratings by {read.users:,} users, "
        f"on a scale of {read.scale[0]:g} to {read.scale[1]:g}."
    )
    for line in summary_lines(summary.lists):
        console.print(plain(line))
    show_ending(summary.input, result, console)


def _incidents(screening: Screening) -> Iterator[Text]:
    yield Text(headline(screening), style="bold" if screening.new + screening.growing else "")
    for one in screening.listed[:_INCIDENTS]:
        label = f"{one.incident} ({status(one)})" if status(one) else one.incident
        yield plain(f"  {label}: {event(one)} {consequence(one, screening.mode)}")
    if (more := screening.incidents - _INCIDENTS) > 0:
        yield Text(f"  incidents.parquet lists {more:,} more.")
    if not screening.timed:
        yield Text(NO_TIMES)


def _top_items(summary: RankSummary) -> Table:
    names = ("Rank score", "Score", "Mean", "Ratings")
    figures = (Column(name, justify="right") for name in names)
    table = titled_table("Top items", Column("Rank", justify="right"), "Item", *figures)
    for item in summary.ranking.top[:_TOP_ITEMS]:
        scores = (f"{value:.3f}" for value in (item.rank_score, item.score, item.mean))
        name = plain(inert(clip(item.title or item.item)))
        table.add_row(str(item.rank), name, *scores, f"{item.ratings:,}")
    return table


def _widest_gaps(summary: RankSummary) -> Table:
    stages = ["before", "after"] if summary.harmonization else [""]
    names = (f"{figure} {stage}".strip() for stage in stages for figure in ("DR", "p"))
    figures = (Column(name, justify="right") for name in names)
    table = titled_table("Widest gaps in mean reputation (DR)", "Attribute", "Classes", *figures)
    table.caption = "p: Mann-Whitney, adjusted for the number of pairs"
    for name, attribute in summary.attributes.items():
        for pair in sorted(attribute.pairs, key=lambda pair: -abs(pair.before.dr))[:_WIDEST_GAPS]:
            cells = _cells(pair.before) + (_cells(pair.after) if pair.after else [])
            table.add_row(plain(name), plain(f"{pair.a} vs {pair.b}"), *cells)
    return table


def _cells(gap: Gap) -> list[str]:
    return [f"{gap.dr:+z.4f}", "<0.001" if gap.p_adjusted < 0.001 else f"{gap.p_adjusted:.3f}"]
