"""The part of a ranking's page, and the lines on a terminal, that tell of its lists."""

from collections.abc import Iterator, Mapping

from distrep.ranking.lists.results import ListLeader, Lists
from distrep.report.layout import Cell, Panel, Row, Section, Table, Topic
from distrep.report.words import clip, counted, decimal

MOST_TOPICS = 8

_LEADS = {
    "category": "Each list is the ranking, cut down to the items of one category.",
    "class": (
        "Each list ranks items by one class’s own ratings, pulled towards everyone’s. It holds "
        "only the items that enough raters of the class rated to keep each of them anonymous."
    ),
}


def sections(lists: Mapping[str, Lists]) -> list[Section]:
    topics = [_topic(*named) for named in list(lists.items())[:MOST_TOPICS]]
    return [Section("Lists", topics)] if topics else []


def summary_lines(lists: Mapping[str, Lists]) -> Iterator[str]:
    for name, found in lists.items():
        yield f"By {clip(name)}, {_size(found)}"


def _size(lists: Lists) -> str:
    if not lists.count:
        return "no class has enough raters on any item for a list."
    return f"lists.parquet has {counted(lists.count, 'list')} in {counted(lists.rows, 'row')}."


def _topic(name: str, lists: Lists) -> Topic:
    lead = f"{_LEADS[lists.kind]} In this run, {_size(lists)}"
    if lists.count > len(lists.longest):
        lead += f" These are the {len(lists.longest)} longest."
    places = ["First", "Second", "Third"]
    rows: list[Row] = [
        [
            Cell(clip(one.name), counted(one.items, "item"), "words"),
            *map(_leader, one.top),
            *[""] * (len(places) - len(one.top)),
        ]
        for one in lists.longest
    ]
    table = Table([Cell(title, style="words") for title in ("List", *places)], rows)
    return Topic(f"Lists by {clip(name)}", lead, [Panel("", table)] if rows else [])


def _leader(leader: ListLeader) -> Cell:
    note = f"{decimal(leader.rank_score, 2)}, no. {leader.overall_rank:,} overall"
    return Cell(clip(leader.title or leader.item, 60), note, "words")
