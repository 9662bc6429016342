"""The first items of a ranking, and those that harmonization moved, as the report tells of them."""

from collections.abc import Callable, Iterator
from typing import Any

from distrep.ranking.change_report import places
from distrep.ranking.results import PlacedItem, RankingSummary
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Cell, Panel, Row, Table, Topic
from distrep.report.words import clip, counted, item_name, quoted

TITLE = "The ranking"
# Rows that a reader takes in at a glance. The tables of the run hold them all.
_AT_A_GLANCE = 10

Figures = Callable[[Any], Row]
"""Gives an item's cells under the columns that are the command's own."""


def on_top(summary: RankingSummary, how: str) -> Answer:
    """`how` follows the words "is first"."""
    first, *rest = summary.ranking.top[:3]
    text = f"{item_name(first.item, first.title)} is first{how}."
    if rest:
        text += f" Then {' and '.join(quoted(item.title or item.item) for item in rest)}."
    return Answer("What is on top?", text, "calm", TITLE)


def top(summary: RankingSummary, lead: str, columns: Row, figures: Figures) -> Topic:
    compared = summary.changes is not None
    rows: list[Row] = [
        [
            Cell(f"{item.rank:,}", places(item.rank, item.previous_rank) if compared else ""),
            _name(item),
            *figures(item),
        ]
        for item in summary.ranking.top
    ]
    table = Table(["Rank", Cell("Item", style="words"), *columns], rows, "items")
    lead += " Arrows show the places gained or lost since the last run." * compared
    return Topic("Top items", lead, [Panel("", table, brief=_AT_A_GLANCE)])


def movers(summary: RankingSummary, columns: Row, figures: Figures) -> list[Topic]:
    rows: list[Row] = [
        [
            places(item.rank, item.rank_before),
            _name(item),
            Cell(f"{item.rank:,}", f"was {item.rank_before:,}"),
            *figures(item),
        ]
        for item in summary.ranking.movers[:_AT_A_GLANCE]
    ]
    table = Table(["Move", Cell("Item", style="words"), "Rank", *columns], rows, "items")
    lead = "Of the first thousand items, those that harmonization moved furthest."
    return [Topic("Moved by harmonization", lead, [Panel("", table)])] if rows else []


def harmonized(summary: RankingSummary, more: str) -> Finding:
    """`more` goes on from the sentence that counts the items that changed rank."""
    first = summary.ranking.top[:_AT_A_GLANCE]
    entered = sum(item.rank_before > len(first) for item in first)
    if entered:
        lead = f"Harmonization brought {counted(entered, 'new item')} into the top {len(first)}."
    elif any(item.rank != item.rank_before for item in first):
        lead = f"Harmonization kept the same top {len(first)}, in another order."
    else:
        lead = f"Harmonization left the top {len(first)} as it was."
    moved = f"{summary.ranking.items_moved:,} of {counted(summary.input.items, 'item')}"
    return Finding(lead, f"{moved} changed rank{more}.")


def _name(item: PlacedItem) -> Cell:
    note = f"id {clip(item.item)}" if item.title else ""
    return Cell(clip(item.title or item.item), note, "words")


def unplaced(summary: RankingSummary) -> Iterator[Finding]:
    if count := summary.ranking.unplaced:
        yield Finding(
            f"No rank is given to {counted(count, 'item')}.",
            "Items that fail --min-ratings or --listed-only are scored, and come last in "
            "items.parquet.",
        )
