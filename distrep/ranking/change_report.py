"""What changed since earlier runs, as the report tells it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from distrep.ranking.results import EarlierRun, Move, RankingSummary
from distrep.report import charts
from distrep.report.layout import Answer, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, item_name, moment

TITLE = "What changed"
_QUESTION = "What changed?"
_LISTED = (
    "These are the largest moves, where a move counts for more the nearer it is to the top. The "
    "command distrep explain tells any item’s in full."
)


def answer(summary: RankingSummary) -> Answer:
    changes = summary.changes
    if changes is None:
        return Answer(_QUESTION, "There is no earlier ranking here to compare with.", "unknown")
    if not changes.moves:
        return Answer(_QUESTION, "Nothing moved far since the last run.", "calm", TITLE)
    top = summary.ranking.top[:10]
    entered = sum(not item.previous_rank or item.previous_rank > len(top) for item in top)
    if entered:
        opening = f"{entered} of the top {len(top)} {'is' if entered == 1 else 'are'} new there."
    elif any(item.previous_rank != item.rank for item in top):
        opening = f"The top {len(top)} holds the same items, in another order."
    else:
        opening = f"The top {len(top)} is unchanged."
    return Answer(_QUESTION, f"{opening} The largest move: {told(changes.moves[0])}", "calm", TITLE)


def told(move: Move) -> str:
    name = item_name(move.item, move.title)
    if move.rank is None:
        return f"{name} left rank {move.previous_rank:,}, as {move.reason}."
    if move.previous_rank is None:
        return f"{name} entered at rank {move.rank:,}, as {move.reason}."
    verb = "rose" if move.rank < move.previous_rank else "fell"
    return f"{name} {verb} from rank {move.previous_rank:,} to {move.rank:,}, as {move.reason}."


def places(rank: int, before: int | None) -> str:
    if before is None:
        return "new"
    return f"{'▲' if before > rank else '▼'} {abs(before - rank):,}" if before != rank else ""


def sections(summary: RankingSummary) -> list[Section]:
    topics = []
    if changes := summary.changes:
        last = next((run for run in summary.history if run.run == changes.against), None)
        dated = f", that of {moment(last.time)}," if last else ""
        lead = (
            f"Of the first {changes.top:,} items in the last run{dated} "
            f"{changes.dropped or 'none'} dropped out. "
        ) + (_LISTED if changes.moves else "No item moved far.")
        moves = [Panel("", _moves(changes.moves))] if changes.moves else []
        topics.append(Topic("Since the last run", lead, moves))
    if panels := list(_trends([*summary.history, summary.as_history()])):
        lead = "Each point is a run in this folder, and the last is this one."
        topics.append(Topic("Over the earlier runs", lead, panels))
    return [Section(TITLE, topics)] if topics else []


def _moves(moves: list[Move]) -> Table:
    rows: list[Row] = [
        [
            Cell(clip(move.title or move.item), style="words"),
            Cell(f"{move.rank:,}", places(move.rank, move.previous_rank)) if move.rank else "gone",
            Cell(move.reason[0].upper() + move.reason[1:], style="words"),
        ]
        for move in moves
    ]
    return Table([Cell("Item", style="words"), "Rank", Cell("Why", style="words")], rows, "stories")


def _trends(runs: list[EarlierRun]) -> Iterator[Panel]:
    # To a folder's first run every incident is new, however old. It has no churn either.
    incidents = [None if run.churn is None else run.new_incidents for run in runs]
    churn = [None if run.churn is None else 100 * run.churn for run in runs]
    # Each axis reaches a size that matters, so that noise does not fill its chart.
    figures: dict[str, tuple[Sequence[float | None], Axis]] = {
        "New incidents": (incidents, Axis.counts("Incidents", [2])),
        "Share of the top that dropped out": (churn, Axis("Churn, in %", 0, 10)),
        "Widest gap in say between classes": ([run.dr for run in runs], Axis("DR", 0, 0.01)),
    }
    for title, (values, axis) in figures.items():
        measured = [value for value in values if value is not None]
        if len(measured) > 1:
            points = [(run.time, value) for run, value in zip(runs, values, strict=True)]
            chart = charts.timeline({"blue": points}, replace(axis, high=max(axis.high, *measured)))
            yield Panel(title, chart, "", "half")
