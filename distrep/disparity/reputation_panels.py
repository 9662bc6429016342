"""How much say each class of raters has, before and after harmonization."""

from collections.abc import Collection, Sequence

from distrep.disparity.results import RaterAttribute, RaterClass
from distrep.report import charts
from distrep.report.layout import TOO_FEW, Cell, Panel, Row, Table, Topic
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, choose, omission
from distrep.report.words import clip, decimal, percent


def reputation_topic(attribute: RaterAttribute, named: Collection[str]) -> Topic:
    """`named` are the classes that must be drawn, however many there are."""
    described = {group.name: group for group in attribute.classes if group.before}
    sizes = {name: group.users for name, group in described.items()}
    drawn = [described[name] for name in choose(sizes, MOST_ROWS, named)]
    panels = _boxes(drawn) if drawn else []
    table = _classes(attribute.classes)
    if len(drawn) < len(described):
        panels.append(Panel(f"All {len(attribute.classes)} classes", table, "", "folded"))
    else:
        panels.append(Panel("Each class’s say", table, "", "half" if len(panels) == 1 else "full"))
    lead = (
        "A rater’s reputation is the weight that their ratings carry. Each box holds the middle "
        "half of a class, with a line at the median and a ring at the mean. Whiskers end at the "
        "5th and 95th percentiles."
    )
    return Topic("Reputation", lead + omission(len(drawn), len(described)), panels)


def _boxes(classes: Sequence[RaterClass]) -> list[Panel]:
    before = {group.name: group.before for group in classes if group.before}
    after = {group.name: group.after for group in classes if group.after}
    spreads = [*before.values(), *after.values()]
    x = Axis.covering("Reputation", [v for s in spreads for v in (s.mean, *s.percentiles.values())])
    if not after:
        return [Panel("Reputation by class", charts.boxes(before, x, "blue"), "", "half")]
    return [
        Panel("Before harmonization", charts.boxes(before, x, "grey"), "", "half"),
        Panel("After harmonization", charts.boxes(after, x, "blue"), "", "half"),
    ]


def _classes(classes: Sequence[RaterClass]) -> Table:
    columns = ["Class", "Raters", "Share of ratings", "Share of weight", "Mean reputation"]
    return Table(columns, [_class_row(group) for group in classes], "tight")


def _class_row(group: RaterClass) -> Row:
    if group.before is None:
        return [clip(group.name), TOO_FEW]
    weight, mean = Cell(percent(group.before.weight_share, 2)), Cell(decimal(group.before.mean, 4))
    if group.after:
        weight = Cell(weight.text, f"after {percent(group.after.weight_share, 2)}")
        mean = Cell(mean.text, f"after {decimal(group.after.mean, 4)}")
    return [clip(group.name), f"{group.users:,}", percent(group.rating_share, 2), weight, mean]
