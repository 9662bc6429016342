"""Panels on the rates, treatment groups and completeness of classifiers and rankings alike."""

from collections.abc import Iterator, Mapping, Sequence

from distrep.fairness.assessment import TOO_SMALL
from distrep.fairness.metrics import METRICS
from distrep.fairness.results import ClassIndices, Completeness, Differences, Remedy, Treatment
from distrep.report import charts, heat
from distrep.report.layout import TOO_FEW, Cell, Panel, Row, Table, Topic
from distrep.report.rows import MOST_ROWS, choose, omission
from distrep.report.words import UNDEFINED, clip, counted, decimal, listing, percent

MOST_GROUPS = 12
"""More columns do not fit the UpSet diagram."""
_DARKEST_GAP = 0.6
"""Real gaps between rates seldom pass this, so the shades are spread below it."""
_DARKEST_R = 1.6
"""Out of reach, which keeps the darkest shade for the pairs that share a group."""

METHOD = {
    "Indices": (
        "With class A, prediction R and label Y: the positive rate is P(R=1 | A); the true and "
        "false positive rates are P(R=1 | Y=1, A) and P(R=1 | Y=0, A); the predictive values are "
        "P(Y=1 | R=1, A) and P(Y=0 | R=0, A); accuracy is P(R=Y | A). A rate with no case to count "
        "is undefined."
    ),
    "Synthetic indices": (
        "MaxMin is the highest class’s value less the lowest’s. Pairwise is the mean difference "
        "over pairs of classes. K-means and DBSCAN cluster the values first, and compare the "
        "clusters’ means. Mutual information is I(A;R) for independence, I(A;R | Y) for "
        "separation, I(A;Y | R) for sufficiency and I(A;[R=Y]) for accuracy."
    ),
    "Completeness": (
        "With K possible combinations, N rows and M rows in the fullest, C_MAX is N / (K × M), and "
        "C_MIN is the share of combinations that have a row. After Simonetta, Nakajima, Paoletti "
        "and Venticinque; the formulas are reconstructed from their prose."
    ),
}
"""Paragraphs for the end of a page."""

COSTS = (
    "The impact ratio here is the lowest class’s selection rate over the highest’s: 1 is equal. "
    "The equalized-odds gap is the widest difference between classes in how often positive cases, "
    "or negative ones, are predicted positive: 0 is equal. Closing one often widens the other."
)

_METHODS = {"maxmin": "MaxMin", "pairwise": "Pairwise", "kmeans": "K-means", "dbscan": "DBSCAN"}


def index_table(classes: Sequence[ClassIndices], size: str, indices: Sequence[str] = ()) -> Table:
    indices = indices or list(METRICS)
    rows: list[Row] = [
        [clip(c.name), Cell(f"{c.rows:,}"), *(_index(c, index) for index in indices)]
        if c.counts
        else [clip(c.name), no_figures(c.undefined.get("independence"))]
        for c in classes
    ]
    return Table(["Class", size, *(METRICS[index].title for index in indices)], rows)


def no_figures(reason: str | None) -> Cell:
    """Fills the rest of the row of a class that has none."""
    return TOO_FEW if reason in (None, TOO_SMALL) else Cell(str(reason), style="rest")


def _index(c: ClassIndices, index: str) -> Cell:
    if index not in c.intervals:
        return Cell(UNDEFINED, c.undefined.get(index, ""), "undefined")
    low, high = c.intervals[index]
    return Cell(percent(c.rate(index)), f"{100 * low:.1f} to {100 * high:.1f}")


def synthetic_table(differences: Differences, indices: Sequence[str] = ()) -> Table:
    """The four distances between classes, side by side for each index."""
    rows: list[Row] = [
        [METRICS[index].title, *(_distance(differences, method, index) for method in _METHODS)]
        for index in indices or METRICS
    ]
    return Table(["Index", *_METHODS.values()], rows, "heat")


def _distance(differences: Differences, method: str, index: str) -> Cell:
    value = getattr(differences.indices, method).get(index)
    if value is None:
        return Cell(UNDEFINED, differences.undefined.get(f"{method}.{index}", ""), "undefined")
    return Cell(decimal(value), style=heat.shade(value, _DARKEST_GAP))


def information_table(differences: Differences) -> Table:
    normalized = differences.indices.normalized_mutual_information
    rows: list[Row] = [
        [criterion.capitalize(), decimal(bits, 6), decimal(normalized.get(criterion), 6)]
        for criterion, bits in differences.indices.mutual_information.items()
    ]
    return Table(["Criterion", "Bits", "Normalized"], rows)


def completeness_facts(completeness: Completeness, people: str) -> Mapping[str, str]:
    balance = completeness.balance
    return {
        "Maximum completeness, C_MAX": decimal(completeness.max),
        "Minimum completeness, C_MIN": decimal(completeness.min),
        "Combinations occupied": f"{completeness.occupied:,} of {completeness.combinations:,}",
        f"{people} counted": f"{completeness.people:,}",
        "Gini balance": decimal(balance.gini),
        "Shannon balance": decimal(balance.shannon),
        "Simpson balance": decimal(balance.simpson),
        "Imbalance ratio": decimal(balance.imbalance_ratio, 4),
    }


def cost_table(remedies: Sequence[Remedy]) -> Table:
    rows: list[Row] = [
        [
            one.name.capitalize(),
            decimal(one.impact_ratio, 2),
            decimal(one.equalized_odds_gap),
            percent(one.accuracy),
        ]
        for one in remedies
    ]
    return Table(["Way to decide", "Impact ratio", "Equalized-odds gap", "Accuracy"], rows)


def group_topics(differences: Differences, sizes: Mapping[str, int]) -> Iterator[Topic]:
    treatment = differences.treatment
    if treatment is None or not differences.groups:
        return
    grouped = {name: sizes[name] for name in treatment.classes}
    groups = {str(k): group for k, group in enumerate(differences.groups[:MOST_GROUPS], 1)}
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
        f"{len(treatment.classes)} such groups to {len(differences.groups)}"
    )
    lead += f", of which {len(groups)} are shown." if len(groups) < len(differences.groups) else "."
    lead += (
        " Correlation compares the pattern of the indices and not their level, so classes in one "
        "group may still be treated very differently."
    )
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
        style = "high-4" if r >= treatment.threshold else heat.shade(r, _DARKEST_R)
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
