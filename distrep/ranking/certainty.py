"""How far the top of a ranking can be trusted: its record, findings and part of the page."""

from collections.abc import Iterator, Sequence

import numpy as np

from distrep.models.intervals import place_ranges
from distrep.outputs.sections import how_well
from distrep.ranking.results import Certainty, PlacedItem
from distrep.ranking.scored import ScoredItems
from distrep.report import charts
from distrep.report.findings import Finding
from distrep.report.layout import Cell, Panel, Row, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, counted, decimal

# As many items as one chart shows legibly.
_PLACES = 10


def measure_certainty(
    scored: ScoredItems, top: Sequence[PlacedItem], alpha: float | None
) -> Certainty:
    """The top items belong to the first component, and only its items are their rivals."""
    rank_scores = np.array([item.rank_score for item in top])
    ends = np.array([(item.low, item.high) for item in top], np.float64)
    # The end of the scale may have cut one side of an interval short.
    margins = np.abs(ends - rank_scores[:, None]).max(axis=1)
    rivals = np.ones(len(scored.margins), bool) if scored.placed is None else scored.placed
    if scored.components is not None:
        rivals = rivals & (scored.components == scored.components[rivals].min())
    chosen = np.c_[rank_scores, margins]
    ranges = place_ranges(scored.rank_scores[rivals], scored.margins[rivals], chosen)
    return Certainty(alpha=alpha, ranks=ranges)


def certainty_findings(certainty: Certainty | None, has_alpha: bool = True) -> Iterator[Finding]:
    """Without `has_alpha`, nothing is said of how far raters agree."""
    if certainty is None:
        return
    ranks = certainty.ranks[:_PLACES]
    rivals = ranks[0][1] - 1
    lead = (
        f"First place is too close to call: {counted(rivals, 'other item')} could hold it."
        if rivals
        else "First place is clear."
    )
    settled = sum(best == worst for best, worst in ranks)
    staying = sum(worst <= len(ranks) for _, worst in ranks)
    detail = (
        f"Of the top {len(ranks)}, {_are(staying)} sure to belong there, and "
        f"{_are(settled)} sure of the exact place."
    ) * (len(ranks) > 1)
    yield Finding(lead, f"{detail} {_agreement(certainty.alpha) * has_alpha}".strip())


def certainty_topics(
    certainty: Certainty | None, top: Sequence[PlacedItem], has_alpha: bool = True
) -> list[Topic]:
    """A run from before intervals were published has none."""
    if certainty is None:
        return []
    shown = top[:_PLACES]
    intervals = [(item.low or 0.0, item.high or 0.0) for item in shown]
    ranks = certainty.ranks[:_PLACES]
    estimates, rows = {}, list[Row]()
    for item, (low, high), (best, worst) in zip(shown, intervals, ranks, strict=True):
        name = clip(item.title or item.item)
        style = "blue" if best == worst else "grey"
        estimates[f"{item.rank}. {name}"] = [charts.Estimate(item.rank_score, (low, high), style)]
        could_be = f"{best:,}" if best == worst else f"{best:,} to {worst:,}"
        interval = f"{decimal(low)} to {decimal(high)}"
        rows.append([f"{item.rank:,}", Cell(name, style="words"), interval, could_be])
    x = Axis.covering("Rank score", [end for interval in intervals for end in interval])
    columns: Row = ["Rank", Cell("Item", style="words"), "95% interval", "Could rank"]
    lead = (
        "Other raters would give other scores. Each line is a 95% interval round a rank score. Two "
        "items are too close to call if the gap between them is within the error of the two."
    ) + f" {_agreement(certainty.alpha)}" * has_alpha
    panels = [
        Panel("Rank scores", charts.estimates(estimates, x), "", "half"),
        Panel("Places", Table(columns, rows, "items"), "", "half"),
    ]
    legend = {"dot blue": "sure of its place", "dot grey": "too close to call"}
    return [Topic("How sure the order is", lead, panels, legend)]


def _are(number: int) -> str:
    return {0: "none is", 1: "1 is"}.get(number, f"{number} are")


def _agreement(alpha: float | None) -> str:
    if alpha is None:
        return "How far raters agree cannot be measured on this log."
    return (
        f"Raters agree {how_well(alpha)} with each other: Krippendorff’s alpha is "
        f"{decimal(alpha, 2)}, where 1 is full agreement and 0 is chance."
    )
