"""Incidents in words, for the terminal and the report, and their section of the page."""

from collections.abc import Iterator
from datetime import timedelta

from distrep.report import charts
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, counted, decimal
from distrep.screening.results import Incident, Screening, Timeline
from distrep.screening.words import NO_TIMES, consequence, event, headline, when

TITLE = "Incidents"
METHOD = (
    "An incident is a group of one item’s ratings that is both too large and too one-sided beside "
    "the item’s other ratings: a burst within a few days or weeks, or a crowd of accounts that "
    "have little history or first appeared together. Under the cap, its ratings together weigh "
    "what the expected number of such ratings would."
)
_QUESTION = "Was anything attacked?"
_TOLD = 3


def answer(screening: Screening | None) -> Answer:
    if screening is None:
        return Answer(_QUESTION, "Nobody looked: the screen was off.", "unknown")
    if not screening.incidents:
        caveat = "" if screening.timed else f" {NO_TIMES}"
        return Answer(_QUESTION, headline(screening) + caveat, "calm" if not caveat else "unknown")
    if not screening.new:
        return Answer(_QUESTION, headline(screening), "calm", TITLE)
    first = screening.listed[0]
    text = f"{headline(screening)} {event(first)} {consequence(first, screening.mode)}"
    return Answer(_QUESTION, text, "alert", TITLE)


def find(screening: Screening | None) -> Iterator[Finding]:
    if screening is None:
        return
    for incident in screening.listed[:_TOLD]:
        if incident.is_new:
            yield Finding(event(incident), consequence(incident, screening.mode))
    if not screening.timed:
        yield Finding(NO_TIMES, "It looked only for crowds of throwaway accounts.", open=True)


def sections(screening: Screening | None) -> list[Section]:
    if screening is None or not screening.incidents:
        return []
    fate = "are capped, and not deleted" if screening.mode == "cap" else "count in full in this run"
    lead = (
        f"These ratings came too thick and too one-sided to be ordinary, and {fate}. A real bad "
        "update looks the same: if an incident is genuine, give its id to --cleared."
    )
    more = screening.incidents - len(screening.listed)
    note = f"incidents.parquet lists {more:,} more." if more else ""
    charted = [_chart(one, one.timeline) for one in screening.listed if one.timeline]
    table = Panel("", _table(screening), note)
    return [Section(TITLE, [Topic("Coordinated ratings", lead, [*charted, table])])]


def _table(screening: Screening) -> Table:
    rows: list[Row] = [
        [
            Cell(clip(one.title or one.item), one.incident + ", new" * one.is_new, "words"),
            Cell(when(one) or "no dates", one.kind, "words"),
            Cell(f"{one.ratings:,}", f"mean {decimal(one.mean, 1)}"),
            Cell(decimal(one.score_capped, 2), f"rank {one.rank_capped:,}"),
            Cell(decimal(one.score_uncapped, 2), f"rank {one.rank_uncapped:,}"),
        ]
        for one in screening.listed
    ]
    words = [Cell(name, style="words") for name in ("Item", "When")]
    return Table([*words, "Ratings", "Score with cap", "Without"], rows, "items")


def _chart(incident: Incident, timeline: Timeline) -> Panel:
    period = timedelta(days=timeline.period_days)
    times = [timeline.start + index * period for index in range(len(timeline.others))]
    series = {"blue": timeline.others, "red": timeline.in_incident}
    totals = [sum(counts) for counts in zip(*series.values(), strict=True)]
    unit = "a day" if timeline.period_days == 1 else f"in {counted(timeline.period_days, 'day')}"
    chart = charts.daily_bars(
        {style: list(zip(times, counts, strict=True)) for style, counts in series.items()},
        Axis.counts(f"Ratings {unit}", totals),
        width=period,
    )
    legend = {"dot red": "In the incident", "dot blue": "Other ratings"}
    return Panel(clip(incident.title or incident.item), chart, "", "half", legend)
