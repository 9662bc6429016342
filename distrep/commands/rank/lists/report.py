"""The part of a ranking's page, and the lines on a terminal, that tell of its lists."""

from collections.abc import Iterator, Mapping

from distrep.classes import natural_order
from distrep.commands.rank.lists.results import ListPreview, Lists
from distrep.report.layout import Cell, Panel, Row, Section, Table, Topic
from distrep.report.words import clip, counted, decimal, names

# More tables of lists than this would crowd out the rest of the page.
MOST_TOPICS = 8

_LEADS = {
    "category": "Each list is the ranking, cut down to the items of one category.",
    "class": (
        "Each list ranks items by one class’s own ratings, pulled towards everyone’s. It holds "
        "only the items that enough raters of the class rated, since a few could be recognized."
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
    rows = [_row(one) for one in sorted(lists.longest, key=lambda one: natural_order(one.name))]
    table = Table(["List", Cell("First item", style="words"), "Rank score", "Overall rank"], rows)
    return Topic(f"Lists by {clip(name)}", lead, [Panel("", table)] if rows else [])


def _row(preview: ListPreview) -> Row:
    first, *rest = (leader.title or leader.item for leader in preview.top)
    return [
        Cell(clip(preview.name), counted(preview.items, "item")),
        Cell(clip(first), f"then {names(rest)}" if rest else "", "words"),
        decimal(preview.top[0].rank_score, 2),
        f"{preview.top[0].overall_rank:,}",
    ]
