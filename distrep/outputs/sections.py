"""Parts of a report that are the same for ratings, labels and votes."""

import math
from collections.abc import Iterator, Mapping

from distrep.disparity.results import Harmonization, Pair, RaterAttribute
from distrep.models.results import Convergence
from distrep.report import charts
from distrep.report.layout import Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, decimal, p_value

CLASS_METHOD = {
    "Harmonization": (
        "It maps each class’s reputations onto one distribution, by quantile, or onto one mean and "
        "deviation, by moments, and then scores the items again. After Ramos and Boratto, whose "
        "paper uses moments."
    ),
    "Gaps": (
        "Disparate reputation (DR) is the difference between two classes’ mean reputations, and "
        "“less say” is DR as a share of the higher mean. Two classes are told apart when a "
        "two-sided Mann-Whitney test on all their raters gives p < 0.05 after Holm’s adjustment. "
        "With millions of raters almost any gap passes that test, and with few a wide one may "
        "not, so read the effect first. It is called small from 56%, medium from 64% and large "
        "from 71%, after Vargha and Delaney."
    ),
}
"""For `Body.method`."""
# Of each attribute, so that the table stays short enough for a terminal.
_WIDEST_GAPS = 3
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def sizes(**counts: int) -> dict[str, str]:
    """`Body.figures`, from counts under their nouns in the singular."""
    return {noun + "s" * (count != 1): f"{count:,}" for noun, count in counts.items() if count}


def how_well(alpha: float) -> str:
    """How raters agree. Krippendorff relies on data from 0.8, and tentatively from 0.667."""
    if alpha <= 0:
        return "no more than by chance"
    return "well" if alpha >= 0.8 else "fairly well" if alpha >= 0.667 else "weakly"


def widest_gaps(attributes: Mapping[str, RaterAttribute], harmonized: bool) -> list[Section]:
    def cells(pair: Pair) -> Iterator[Cell]:
        for gap in filter(None, [pair.before, pair.after]):
            yield Cell(decimal(gap.dr, 4, signed=True), p_value(gap.p_adjusted))

    rows: list[Row] = [
        [clip(name), Cell(f"{clip(pair.a)} vs {clip(pair.b)}", style="words"), *cells(pair)]
        for name, attribute in attributes.items()
        for pair in sorted(attribute.pairs, key=lambda pair: -abs(pair.before.dr))[:_WIDEST_GAPS]
    ]
    stages = ["DR before", "DR after"] if harmonized else ["DR"]
    table = Table(["Attribute", Cell("Classes", style="words"), *stages], rows)
    lead = "Disparate reputation (DR) is the mean reputation of one class less that of another."
    note = "p is Mann-Whitney’s, adjusted for the number of pairs."
    topic = Topic("Widest gaps in mean reputation", lead, [Panel("", table, note, brief=len(rows))])
    return [Section("Classes", [topic])] if rows else []


def harmonization_facts(harmonization: Harmonization) -> dict[str, str]:
    facts = {
        "Harmonized": f"{clip(harmonization.attribute)}, by {harmonization.by}",
        "Reputations clipped": f"{harmonization.clipped:,}",
    }
    if harmonization.std_set_by:
        facts["Deviation taken from"] = clip(harmonization.std_set_by)
    return facts


def convergence_panels(convergence: Convergence, noun: str) -> list[Panel]:
    """`noun` is what the fit measures the moves of."""
    points = [(k, math.log10(change)) for k, change in enumerate(convergence.changes, 1) if change]
    if not points:
        return []
    x = Axis.covering("Iteration", [0, max(5, len(convergence.changes))])
    y = Axis.logarithmic("Largest move", [0, *(power for _, power in points)], _power_of_ten)
    note = "The scale is logarithmic" + (
        ", and so leaves out a move of 0." if 0 in convergence.changes else "."
    )
    chart = charts.curves({"blue": points}, x, y, 220)
    return [Panel(f"Largest move of any {noun}", chart, note, "half")]


def _power_of_ten(power: int) -> str:
    return "10" + str(power).translate(_RAISED) if power else "1"
