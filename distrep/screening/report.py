"""Incidents in words, for the terminal and the report, and their section of the page."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from distrep.report import charts
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, counted, decimal, quoted
from distrep.screening import words
from distrep.screening.results import Incident, Screening, Timeline
from distrep.screening.words import NO_TIMES, consequence, event, headline, news, when

TITLE = "Incidents"
METHOD = (
    "An incident is a group of one item’s ratings that is both too large and too one-sided beside "
    "the item’s other ratings: a burst within a few days or weeks, or a crowd of accounts that "
    "have little history or first appeared together. Its cap removes as much of its excess weight "
    "as the item’s other ratings can vouch for. It is open until later raters return to the "
    "earlier level, or a moderator confirms it. Accounts that did little else count as (unknown) "
    "in every attribute."
)
_QUESTION = "Is there anything to review?"
# How many incidents get a finding, and how many a row on the terminal. More would bury the rest.
_TOLD, _BRIEF = 3, 5
_ENDED_ROWS = 20


def opens_the_page(screening: Screening | None) -> bool:
    """Whether anything waits for a moderator. On other nights, the ranking comes first."""
    return bool(screening and (screening.open or screening.new or screening.growing))


def answer(screening: Screening | None) -> Answer:
    if screening is None:
        return Answer(_QUESTION, "Nobody looked: the screen was off.", "unknown")
    if not screening.incidents:
        caveat = "" if screening.timed else f" {NO_TIMES}"
        return Answer(_QUESTION, headline(screening) + caveat, "calm" if not caveat else "unknown")
    opening = headline(screening) + words.waiting(screening)
    for one in filter(news, screening.listed):
        text = f"{opening} {event(one)} {consequence(one, screening.mode)} {words.origin(one)}"
        return Answer(_QUESTION, text.strip(), "alert", TITLE)
    first = screening.listed[0]
    which = "It is" if screening.incidents == 1 else "The one that matters most is"
    name = quoted(first.title) if first.title else f"item {quoted(first.item)}"
    dated = f", from {when(first)}" if first.start else ""
    text = f"{opening} {which} on {name}{dated}."
    return Answer(_QUESTION, text, "unknown" if screening.open else "calm", TITLE)


def find(screening: Screening | None) -> Iterator[Finding]:
    if screening is None:
        return
    for one in islice(filter(news, screening.listed), _TOLD):
        yield Finding(event(one), f"{consequence(one, screening.mode)} {words.origin(one)}".strip())
    if screening.ended:
        yield Finding(*words.endings(screening), brief=True)
    if not screening.timed:
        yield Finding(NO_TIMES, "It looked only for crowds of throwaway accounts.", open=True)


def sections(screening: Screening | None) -> list[Section]:
    topics = list(_topics(screening)) if screening else []
    return [Section(TITLE, topics)] if topics else []


def _topics(screening: Screening) -> Iterator[Topic]:
    fate = "weigh less" if screening.mode == "cap" else "count in full in this run"
    leads = {
        "open": (
            f"These ratings were too many and too one-sided to be ordinary, and {fate}. A real "
            "complaint looks the same, so a person should decide: give an incident’s id to "
            "--cleared if it is genuine, or to --confirmed if not. The weightiest come first."
        ),
        "confirmed": (
            f"Later raters or a moderator have confirmed these as attacks, and they {fate}."
        ),
    }
    waiting = screening.incidents if screening.open is None else screening.open
    totals = {"open": waiting, "confirmed": screening.incidents - waiting}
    for status, lead in leads.items():
        listed = [one for one in screening.listed if one.status == status]
        more = totals[status] - len(listed)
        note = f"incidents.parquet lists {more:,} more." if more else ""
        charted = [_chart(one, one.timeline) for one in listed if one.timeline]
        if listed:
            table = Panel("", _table(listed), note, brief=_BRIEF * (status == "open"))
            yield Topic(f"{status.capitalize()} incidents", lead, [table, *charted])
    if screening.ended:
        rows: list[Row] = [
            [
                Cell(clip(one.title or one.item), one.incident, "words"),
                f"{one.ratings:,}",
                words.ending(one.why),
            ]
            for one in screening.ended[:_ENDED_ROWS]
        ]
        table = Panel("", Table([Cell("Item", style="words"), "Ratings", "Why"], rows))
        yield Topic("Ended incidents", " ".join(words.endings(screening)), [table])


def _table(listed: list[Incident]) -> Table:
    rows: list[Row] = [
        [
            Cell(clip(one.title or one.item), _label(one), "words"),
            Cell(" ".join([_ratings(one), *words.grounds(one)]), style="words"),
            Cell(" ".join(words.doubts(one)), style="words"),
            Cell(
                f"{one.rank_capped:,} / {one.rank_uncapped:,}",
                f"{decimal(one.score_capped, 2)} / {decimal(one.score_uncapped, 2)}",
            ),
        ]
        for one in listed
    ]
    heads = [Cell(name, style="words") for name in ("Item", "For the cap", "Against it")]
    return Table([*heads, Cell("Rank, score", "capped / in full")], rows, "queue")


def _label(incident: Incident) -> str:
    return ", ".join(filter(None, [incident.incident, news(incident)]))


def _ratings(incident: Incident) -> str:
    side = "low" if incident.direction == "down" else "high"
    mean = decimal(incident.mean, 1)
    dated = f", {when(incident)}" if incident.start else ""
    return f"A {incident.kind} of {incident.ratings:,} {side} ratings with a mean of {mean}{dated}."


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
