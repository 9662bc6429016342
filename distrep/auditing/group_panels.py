"""Which classes a classifier treats alike."""

from collections.abc import Iterator, Mapping

from distrep.auditing.results import Comparison, Treatment
from distrep.report import charts, heat
from distrep.report.layout import Cell, Panel, Row, Table, Topic
from distrep.report.rows import MOST_ROWS, choose, omission
from distrep.report.words import clip, counted, decimal, listing, percent

MOST_GROUPS = 12


def group_topics(comparison: Comparison, sizes: Mapping[str, int]) -> Iterator[Topic]:
    treatment = comparison.treatment
    if treatment is None or not comparison.groups:
        return
    grouped = {name: sizes[name] for name in treatment.classes}
    groups = {str(k): group for k, group in enumerate(comparison.groups[:MOST_GROUPS], 1)}
    drawn = choose(
        grouped, MOST_ROWS, [max(group, key=sizes.__getitem__) for group in groups.values()]
    )
    note = "Bars count the classes in each group." + omission(len(drawn), len(grouped))
    panels = [
        Panel("UpSet diagram of the groups", charts.upset(drawn, groups), note, "half"),
        Panel(
            "How steady each group is", _steadiness(groups, treatment), _left_out(treatment), "half"
        ),
    ]
    if len(grouped) > 1:
        panels.append(_correlations(treatment, choose(grouped, heat.MOST_CLASSES)))
    lead = (
        "A class’s group is every class whose six indices correlate with its own at "
        f"{treatment.threshold:g} or more. Dropping repeats, and groups inside others, reduces "
        f"{len(treatment.classes)} such groups to {len(comparison.groups)}"
    )
    lead += f", of which {len(groups)} are shown." if len(groups) < len(comparison.groups) else "."
    yield Topic("Treatment groups", lead, panels)


def _steadiness(groups: Mapping[str, list[str]], treatment: Treatment) -> Table:
    most = 8 if len(groups) <= 5 else 3
    members = [listing([clip(name, 60) for name in group], most) for group in groups.values()]
    rows: list[Row] = [
        [number, Cell(names, style="words"), percent(found, 0)]
        for number, names, found in zip(groups, members, treatment.group_stability, strict=False)
    ]
    again = Cell("Found again", f"in {counted(treatment.resamples, 'resample')}")
    return Table(["Group", Cell("Classes", style="words"), again], rows, "items")


def _left_out(treatment: Treatment) -> str:
    reasons = [f"{clip(name, 60)} ({why})" for name, why in treatment.ungrouped.items()]
    return f"Ungrouped: {listing(reasons, 6)}." if reasons else ""


def _correlations(treatment: Treatment, classes: list[str]) -> Panel:
    position = {name: k for k, name in enumerate(treatment.classes)}

    def cell(a: str, b: str) -> Cell:
        r = treatment.correlation[position[a]][position[b]]
        together = treatment.stability[position[a]][position[b]]
        style = "high-4" if r >= treatment.threshold else heat.shade(r, 1.6)
        return Cell(decimal(r), percent(together, 0), style)

    note = (
        "Pearson’s r and, below it, the share of resamples in which the two share a group."
        + omission(len(classes), len(treatment.classes), "")
    )
    legend = {
        "cell high-4": f"{treatment.threshold:g} or more",
        "cell high-2": "positive",
        "cell low-2": "negative",
    }
    return Panel("Correlation matrix", heat.triangle(classes, cell), note, "full", legend)
