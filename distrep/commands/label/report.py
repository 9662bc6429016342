"""The page of `distrep label`."""

from collections.abc import Iterator

from distrep.commands.label.findings import CONSENSUS, answers, find
from distrep.commands.label.results import Consensus, LabelAttribute, LabelSummary, Overruled
from distrep.disparity.findings import section_title
from distrep.disparity.report import reputation_topics
from distrep.outputs.sections import CLASS_METHOD, sizes, widest_gaps
from distrep.report import charts, heat
from distrep.report.charts import Estimate
from distrep.report.layout import Body, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, choose, drawable, omission, undrawn
from distrep.report.words import clip, p_value, percent, short_percent

# Rows that a terminal shows.
_BRIEF = 10
_METHOD = {
    "The consensus": (
        "Each rater has a matrix of which label they give to items of each category, after Dawid "
        "and Skene. Items are clear or contested, and each kind has its own matrix, so that errors "
        "which go together are not mistaken for the truth. A rater with few labels is taken to "
        "resemble the crowd. By default, only a rater’s latest label of an item counts."
    ),
    "Reputation": (
        "It is the share of the doubt about an item that one of the rater’s labels removes: 0 for "
        "a rater who guesses or always gives one answer, and 1 for one who is never wrong."
    ),
    "Gaps": CLASS_METHOD["Gaps"],
    "Overruled": (
        "A label is overruled when it differs from the consensus. That is no proof that it is "
        "wrong: a class may see something that the others miss. Items with a single label are "
        "left out."
    ),
    "Harmonization": (
        "It maps each class’s reputations onto one distribution, scales each rater’s evidence by "
        "their new reputation over their old, and decides the items again."
    ),
}


def body(summary: LabelSummary) -> Body:
    read, consensus = summary.input, summary.consensus
    by_attribute = [
        Section(section_title(name), list(_class_topics(attribute)))
        for name, attribute in drawable(summary.attributes).items()
    ]
    return Body(
        "Consensus",
        sizes(label=read.used, rater=read.users, item=read.items),
        [
            Section(
                CONSENSUS, [_categories(summary), _confusion(consensus), *_doubtful(consensus)]
            ),
            *widest_gaps(summary.attributes, summary.harmonization is not None),
            *by_attribute,
        ],
        answers=answers(summary),
        note=undrawn(summary.attributes),
        method=_METHOD,
        findings=list(find(summary)),
    )


def _words(text: str) -> Cell:
    return Cell(clip(text), style="words")


def _categories(summary: LabelSummary) -> Topic:
    consensus, items = summary.consensus, summary.input.items
    categories = sorted(consensus.categories, key=lambda one: -one.items)
    labels = sum(one.labels for one in categories)
    rows: list[Row] = [
        [clip(one.name), f"{one.items:,}", percent(one.items / items), percent(one.labels / labels)]
        for one in categories[:MOST_ROWS]
    ]
    table = Table(["Category", "Items", "Share of items", "Share of labels"], rows, "tight")
    tenths = list(enumerate(consensus.by_confidence))[::-1]
    spread: list[Row] = [
        [f"{10 * tenth}% to {10 * tenth + 10}%", f"{count:,}", percent(count / items)]
        for tenth, count in tenths
        if count
    ]
    panels = [
        Panel("By category", table, "", "half", brief=_BRIEF),
        Panel(
            "By confidence", Table(["Confidence", "Items", "Share"], spread, "tight"), "", "half"
        ),
    ]
    lead = "Each item has the category that is likeliest, and its confidence is that probability."
    if len(categories) > MOST_ROWS:
        lead += f" Only the largest {MOST_ROWS} of the {len(categories)} categories are listed."
    return Topic("Items", lead, panels)


def _confusion(consensus: Consensus) -> Topic:
    by_name = {one.name: (code, one) for code, one in enumerate(consensus.categories)}
    drawn = choose({name: one.items for name, (_, one) in by_name.items()}, heat.MOST_CLASSES)

    def cells(name: str) -> Iterator[Cell]:
        counts = by_name[name][1].confusion
        for other in drawn:
            share = counts[by_name[other][0]] / sum(counts) if any(counts) else None
            # A third of an item's labels going to one other category is as bad as it gets.
            level = heat.shade(share or 0, 1) if other == name else heat.shade(-(share or 0), 1 / 3)
            yield Cell("" if share is None else percent(share, 0), style=level)

    rows: list[Row] = [[clip(name, 24), *cells(name)] for name in drawn]
    table = Table(["", *(clip(name, 16) for name in drawn)], rows, "heat triangle")
    lead = (
        "Each row holds the items with one consensus, and shows the labels that raters gave them. "
        "A dark cell off the diagonal is a distinction that the guidelines may need to explain."
    )
    if len(drawn) < len(by_name):
        lead += f" Only the largest {len(drawn)} categories are drawn; summary.json has all."
    legend = {"cell high-3": "agrees with the consensus", "cell low-3": "differs"}
    return Topic("Which categories are confused", lead, [Panel("", table)], legend)


def _doubtful(consensus: Consensus) -> Iterator[Topic]:
    rows: list[Row] = [
        [
            clip(one.item),
            _words(one.label),
            _words(one.runner_up),
            percent(one.confidence),
            f"{one.labels:,}",
        ]
        for one in consensus.worth_another_label
    ]
    columns: Row = ["Item", _words("Label"), _words("Runner-up"), "Confidence", "Labels"]
    lead = "These have the most doubt for each label that they have had."
    if rows:
        yield Topic("Items most worth another label", lead, [Panel("", Table(columns, rows))])


def _class_topics(attribute: LabelAttribute) -> Iterator[Topic]:
    if attribute.overruled:
        yield _overruled(attribute)
    yield from reputation_topics(attribute, "label")
    if attribute.divisive:
        yield _divisive(attribute)


def _overruled(attribute: LabelAttribute) -> Topic:
    by_name = {one.name: one for one in attribute.overruled}
    users = {one.name: one.users for one in attribute.classes if one.name in by_name}
    extremes = [pick(by_name, key=lambda name: by_name[name].share) for pick in (min, max)]
    drawn = [by_name[name] for name in choose(users, MOST_ROWS, extremes)]
    is_harmonized = drawn[0].after is not None

    def shares(one: Overruled) -> list[float]:
        return [one.share, one.by_majority, *([] if one.after is None else [one.after])]

    styles = {"Model": "blue", "Majority vote": "grey hollow"}
    styles |= {"Harmonized": "orange"} if is_harmonized else {}
    estimates = {
        one.name: [
            Estimate(share, one.interval if style == "blue" else None, style)
            for share, style in zip(shares(one), styles.values(), strict=True)
        ]
        for one in drawn
    }
    ends = [0, *(end for one in drawn for end in (*shares(one), *(one.interval or ())))]
    chart = charts.estimates(estimates, Axis.covering("Labels overruled", ends, short_percent))
    rows: list[Row] = [[clip(one.name), *map(percent, shares(one))] for one in drawn]
    panels = [
        Panel("Share of each class’s labels", chart, "", "half"),
        Panel(
            "Labels overruled", Table(["Class", *styles], rows, "tight"), "", "half", brief=_BRIEF
        ),
    ]
    lead = (
        "The share of a class’s labels that differ from the consensus, and from a plain majority "
        "vote. Lines are 95% intervals, which count raters and not labels."
    )
    legend = {f"dot {style}": name.lower() for name, style in styles.items()}
    return Topic(
        "Whose labels are overruled", lead + omission(len(drawn), len(users)), panels, legend
    )


def _divisive(attribute: LabelAttribute) -> Topic:
    rows: list[Row] = [
        [
            clip(one.item),
            *map(_words, (one.name, one.label, one.others_label)),
            Cell(percent(one.difference, 0), p_value(one.p_adjusted)),
        ]
        for one in attribute.divisive
    ]
    columns: Row = ["Item", *map(_words, ("Class", "Says", "The others say")), "Difference"]
    lead = (
        f"On {attribute.divisive_count:,} of the {attribute.searched:,} items with enough raters, "
        "most of one class chose another category than most of the others. The difference is in "
        "the share who chose the class’s category, and p allows for the number of tests."
    )
    return Topic("Items that divide the classes", lead, [Panel("", Table(columns, rows))])
