"""Which step of a run takes say from which class, in words and as a table."""

from collections.abc import Iterator
from math import prod

from distrep.disparity.results import RaterAttribute, Say, Step
from distrep.report.findings import Finding
from distrep.report.layout import Panel, Row, Table, Topic
from distrep.report.rows import MOST_ROWS
from distrep.report.words import clip, counted, decimal, percent, quoted

_CAUSES: dict[Step, str] = {"weights": "the weight column", "age": "the fading of old ratings"}


def worst_loss(attribute: RaterAttribute) -> Say | None:
    """The class that is shown to lose the most to one step before reputation."""
    losses = [(one.steps[one.taken_by], one) for one in attribute.say if one.taken_by]
    return min(losses, key=lambda loss: loss[0])[1] if losses else None


def loss_clause(say: Say) -> str:
    name, step = quoted(say.name), say.taken_by or "caps"
    if step == "caps":
        return f"the screen’s caps take {percent(say.capped_share)} of the say of raters in {name}"
    less = percent(1 - say.steps[step])
    return f"{_CAUSES[step]} gives raters in {name} {less} less say than the others"


def losses(name: str, attribute: RaterAttribute) -> Iterator[Finding]:
    if not (say := worst_loss(attribute)):
        return
    in_all = percent(prod(say.steps.values()))
    detail = f"After every step, one of their ratings weighs {in_all} of another class’s."
    if say.taken_by == "caps":
        detail += (
            " They may be a community with its own taste, or only claim to be of that class. If "
            f"the site verifies it, --screen-within {clip(name, 40)} judges each class by itself."
        )
    if more := sum(one.taken_by is not None for one in attribute.say) - 1:
        detail += f" A step takes say from {counted(more, 'other class')} too."
    yield Finding(f"By {clip(name)}, {loss_clause(say)}.", detail, brief=True)


def step_topics(attribute: RaterAttribute) -> Iterator[Topic]:
    """Left out where reputation is the only step, since the topics on reputation cover that."""
    if not attribute.say or not attribute.say[0].steps.keys() - {"reputation", "harmonization"}:
        return
    least_first = sorted(
        attribute.say, key=lambda one: (not one.taken_by, prod(one.steps.values()))
    )
    rows: list[Row] = [
        [
            clip(one.name),
            *(f"× {decimal(factor)}" for factor in one.steps.values()),
            decimal(prod(one.steps.values())),
            percent(one.capped_share),
        ]
        for one in least_first[:MOST_ROWS]
    ]
    columns = ["Class", *map(str.capitalize, attribute.say[0].steps), "Say", "Weight capped"]
    lead = (
        "A class’s say is the weight of one of its ratings, where the other classes have 1. Each "
        "step of the run multiplies it. Accounts count here in the class that they declare."
    )
    if len(rows) < len(attribute.say):
        lead += f" Of {len(attribute.say)} classes, these are the {len(rows)} that lose most."
    yield Topic("Say, step by step", lead, [Panel("", Table(columns, rows, "tight"))])
