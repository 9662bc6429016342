"""Incidents in words, for the terminal and the report, and their section of the page."""

from collections.abc import Iterator
from datetime import timedelta

from distrep.report import charts
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, counted, decimal, quoted
from distrep.screening.results import Incident, Screening, Timeline
from distrep.screening.words import NO_TIMES, consequence, event, headline, status, when

TITLE = "Incidents"
METHOD = (
    "An incident is a group of one item’s ratings that is both too large and too one-sided beside "
    "the item’s other ratings: a burst within a few days or weeks, or a crowd of accounts that "
    "have little history or first appeared together. Under the cap, its ratings together weigh "
    "what the expected number of such ratings would. Accounts that did little else count as "
    "(unknown) in every attribute."
)
_QUESTION = "Was anything attacked?"
# How many incidents get a finding, and how many a row on the terminal. More would bury the rest.
_TOLD, _BRIEF = 3, 5


def answer(screening: Screening | None) -> Answer:
    if screening is None:
        return Answer(_QUESTION, "Nobody looked: the screen was off.", "unknown")
    if not screening.incidents:
        caveat = "" if screening.timed else f" {NO_TIMES}"
        return Answer(_QUESTION, headline(screening) + caveat, "calm" if not caveat else "unknown")
    first = screening.listed[0]
    if not status(first):
        which = "It is" if screening.incidents == 1 else "The one that matters most is"
        name = quoted(first.title) if first.title else f"item {quoted(first.item)}"
        dated = f", from {when(first)}" if first.start else ""
        return Answer(_QUESTION, f"{headline(screening)} {which} on {name}{dated}.", "calm", TITLE)
    text = f"{headline(screening)} {event(first)} {consequence(first, screening.mode)}"
    return Answer(_QUESTION, text, "alert", TITLE)


def find(screening: Screening | None) -> Iterator[Finding]:
    if screening is None:
        return
    for incident in screening.listed[:_TOLD]:
        if status(incident):
            yield Finding(event(incident), consequence(incident, screening.mode))
    if not screening.timed:
        yield Finding(NO_TIMES, "It looked only for crowds of throwaway accounts.", open=True)


def sections(screening: Screening | None) -> list[Section]:
    if screening is None or not screening.incidents:
        return []
    fate = "now weigh less" if screening.mode == "cap" else "count in full in this run"
    lead = (
        f"These ratings were too many and too one-sided to be ordinary, and {fate}. A real bad "
        "update looks the same: if an incident is genuine, give its id to --cleared."
    )
    more = screening.incidents - len(screening.listed)
    note = f"incidents.parquet lists {more:,} more." if more else ""
    charted = [_chart(one, one.timeline) for one in screening.listed if one.timeline]
    table = Panel("", _table(screening), note, brief=_BRIEF)
    return [Section(TITLE, [Topic("Coordinated ratings", lead, [*charted, table])])]


def _table(screening: Screening) -> Table:
    rows: list[Row] = [
        [
            Cell(clip(one.title or one.item), _label(one), "words"),
            Cell(_ratings(one), when(one) or "no dates", "words"),
            Cell(decimal(one.score_capped, 2), f"rank {one.rank_capped:,}"),
            Cell(decimal(one.score_uncapped, 2), f"rank {one.rank_uncapped:,}"),
        ]
        for one in screening.listed
    ]
    words = [Cell(name, style="words") for name in ("Item", "What happened")]
    return Table([*words, "Score with cap", "Without"], rows, "stories")


def _label(incident: Incident) -> str:
    return ", ".join(filter(None, [incident.incident, status(incident)]))


def _ratings(incident: Incident) -> str:
    side = "low" if incident.direction == "down" else "high"
    mean = decimal(incident.mean, 1)
    return f"A {incident.kind} of {incident.ratings:,} {side} ratings, with a mean of {mean}"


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
