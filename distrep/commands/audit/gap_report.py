"""What the report says of errors, and of the other figures that have a bound on their gap."""

from collections.abc import Iterator, Mapping

from distrep.classes import UNKNOWN
from distrep.commands.audit.measures import MEASURES, REGRESSION, measure_name
from distrep.commands.audit.results import AuditedClass, AuditSummary
from distrep.commands.audit.view import (
    VERDICTS,
    View,
    by_size,
    error_rates,
    tabled,
    verdict_cell,
    why_unsure,
)
from distrep.fairness.index_findings import IndexGap, clearest_gap, who
from distrep.fairness.index_panels import no_figures
from distrep.fairness.metrics import METRICS
from distrep.report import charts
from distrep.report.charts import Estimate
from distrep.report.findings import Finding
from distrep.report.layout import Cell, Panel, Row, Table, Topic
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS
from distrep.report.words import clip, listing, percent, points, quoted, short_percent

_CLASSES_ON_TERMINAL = 15
"""More would not fit on one screen with the rest."""
_MOST_COLUMNS = 6
"""Of figures with verdicts. More do not fit the width of a page."""

_Found = Mapping[str, list[str]]
"""The figures that have some verdict, for each class that has any."""


def errors(view: View) -> tuple[str, str] | None:
    """The lead and the detail of a finding on a binary model's clearest gap in errors."""
    known = sum("accuracy" in c.intervals and c.name != UNKNOWN for c in view.classes)
    if view.summary.kind != "binary" or known < 2:
        return None
    if (gap := clearest_gap(view.classes, error_rates())) is None:
        said = "no gap in error rates stands out.", "The classes’ 95% intervals overlap."
        return None if view.flagged else said  # Beside a flag, it would read as a pass.
    detail = f"This {METRICS[gap.index].title.lower()} is the clearest gap in errors."
    if second := clearest_gap(view.classes, [key for key in error_rates() if key != gap.index]):
        detail += f" Next, {_contrast(second)}"
    return _contrast(gap), detail


def _contrast(gap: IndexGap) -> str:
    high, low = (percent(c.rate(gap.index)) for c in (gap.high, gap.low))
    return (
        f"{high} of {METRICS[gap.index].phrase} for {quoted(gap.high.name)}, against {low} for "
        f"{quoted(gap.low.name)}{gap.caveat}."
    )


def bounds_in_words(summary: AuditSummary) -> str:
    measures, phrases = MEASURES[summary.kind], []
    scale = "label" if summary.has_label else "prediction"
    for name, bound in summary.max_gaps.items():
        size = {
            "points": f"{100 * bound:g} points",
            "labels": f"{short_percent(bound)} of the mean {scale}",
            "times": f"a factor of {bound:g}",
        }[measures[name].unit]
        phrases.append(f"{size} in {measures[name].title.lower()}")
    return listing(phrases, len(phrases))


def flags(view: View) -> Iterator[Finding]:
    if found := _having(view, "flagged"):
        first = by_size(view.named[name] for name in found)[0]
        gap = first.gaps[key := found[first.name][0]]
        detail = f"The {_figures(view, {first.name: [key]})} of {quoted(first.name)} is "
        if gap.interval and gap.against:
            ends = " to ".join(_size(view, key, end) for end in gap.interval)
            detail += (
                f"{view.written(key, first.rate(key))}, and that of {quoted(gap.against)} is "
                f"{view.written(key, view.named[gap.against].rate(key))}: a gap of "
                f"{_size(view, key, gap.gap)}, with a 95% interval from {ends}, where "
                f"{_size(view, key, gap.bound)} is allowed."
            )
        else:
            detail += f"worse than that of {quoted(gap.against or '')}."
        yield view.finding(_flagged(view, found), detail)
    if within := _having(view, "flagged", controlled=True):
        yield view.within_control(_flagged(view, within))
    elif found and view.control:
        detail = "That withdraws no flag, since the data cannot say whether it is a fair ground."
        yield view.within_control(f"no class is flagged for {_figures(view, found)}.", detail)
    if unsure := _having(view, "cannot tell"):
        reasons = {view.named[k].gaps[key].reason for k, keys in unsure.items() for key in keys}
        lead = f"the gap in {_figures(view, unsure)} cannot be told for {who(list(unsure))}."
        yield view.finding(lead, why_unsure(reasons), open=True)


def _having(view: View, verdict: str, controlled: bool = False) -> _Found:
    gaps = {c.name: c.controlled_gaps if controlled else c.gaps for c in view.classes}
    keys = {name: [k for k, g in own.items() if g.verdict == verdict] for name, own in gaps.items()}
    return {name: found for name, found in keys.items() if found}


def _figures(view: View, found: _Found) -> str:
    keys = dict.fromkeys(key for own in found.values() for key in own)
    return listing([clip(view.summary.figures[key].in_a_sentence) for key in keys], 3)


def _flagged(view: View, found: _Found) -> str:
    if len(found) > 3 or (len(found) > 1 and len(set(map(tuple, found.values()))) == 1):
        return f"{who(list(found))} are flagged for {_figures(view, found)}."
    parts = (f"{quoted(k)} is flagged for its {_figures(view, {k: found[k]})}" for k in found)
    return "; ".join(parts) + "."


def _size(view: View, key: str, gap: float | None) -> str:
    if key in REGRESSION and key != "relative_bias":
        return view.written("mae", gap)
    return f"{points(gap)} points"


def gap_topics(view: View) -> Iterator[Topic]:
    """The figures that have verdicts, and of many, those with the most flags."""
    summary, classes = view.summary, [c for c in view.classes if c.gaps]
    judged = list(dict.fromkeys(key for c in classes for key in c.gaps))
    flagged = [key for keys in _having(view, "flagged").values() for key in keys]
    chosen = sorted(judged, key=lambda key: -flagged.count(key))[:_MOST_COLUMNS]
    if not (keys := [key for key in judged if key in chosen]):
        return
    panels = [panel for key in keys[:2] if summary.kind != "binary" for panel in _chart(view, key)]
    heads = ["Class", *(summary.figures[key].title for key in keys)]
    rows: list[Row] = [[clip(c.name), *(view.cell(c, key) for key in keys)] for c in classes]
    brief = _CLASSES_ON_TERMINAL * summary.has_selection
    panels.append(tabled(f"Errors by {view.name}", heads, rows, "", "verdicts", brief))
    if view.control:
        rows = [[clip(c.name), *(_gap_cell(view, key, c) for key in keys)] for c in classes]
        title = f"Gaps to a better class among cases with the same {view.control}"
        panels.append(tabled(title, heads, rows, "", "verdicts"))
    lead = f"A class is flagged if it is worse than a large one by over {bounds_in_words(summary)}."
    yield Topic("Gaps between classes", lead, panels)


def _gap_cell(view: View, key: str, c: AuditedClass) -> Cell:
    if (gap := c.controlled_gaps.get(key)) is None:
        return Cell("")
    return verdict_cell("" if gap.gap is None else _size(view, key, gap.gap), gap.verdict)


def _chart(view: View, key: str) -> Iterator[Panel]:
    def estimate(c: AuditedClass) -> Estimate:
        style = VERDICTS[c.gaps[key].verdict] if key in c.gaps else "blue"
        return Estimate(c.rate(key), c.intervals.get(key), style)

    if ends := [end for c in view.drawn for end in c.intervals.get(key, ())]:
        title = clip(view.summary.figures[key].title, 50)
        axis = Axis.covering(title, [0, *ends]) if key in REGRESSION else Axis.shares(title)
        chart = charts.estimates({c.name: [estimate(c)] for c in view.drawn}, axis)
        yield Panel(f"{title}, with its 95% interval", chart, "", "half")


def figure_topic(view: View) -> Topic:
    """Every figure of a multi-class or a regression model."""

    def cell(c: AuditedClass, key: str) -> Cell:
        ends = " to ".join(view.written(key, end) for end in c.intervals.get(key, ()))
        return Cell(view.cell(c, key).text, ends, "" if ends else "undefined")

    groups: dict[str, list[str]] = {}
    for key in view.summary.figures:
        groups.setdefault(measure_name(key) if "[" in key else "", []).append(key)
    panels = []
    for own in groups.values():
        for keys in (own[k : k + _MOST_COLUMNS] for k in range(0, len(own), _MOST_COLUMNS)):
            rows: list[Row] = [
                [clip(c.name), f"{c.rows:,}", *(cell(c, key) for key in keys)]
                if c.counts
                else [clip(c.name), no_figures(c.undefined.get(keys[0]))]
                for c in view.classes
            ]
            titles = (clip(view.summary.figures[key].title, 50) for key in keys)
            panels.append(Panel("", Table(["Class", "Cases", *titles], rows)))
    for c in by_size(c for c in view.classes if c.confusion)[: MOST_ROWS // 2]:
        rows = [[clip(k, 30), *(f"{n:,}" for n in row.values())] for k, row in c.confusion.items()]
        table = Table(["Label", *(clip(name, 30) for name in c.confusion)], rows)
        title = f"Cases of {quoted(c.name)} by label and prediction"
        panels.append(Panel(title, table, "", "folded"))
    lead = "Bias is the mean of the prediction less the label. Under 0, predictions are too low."
    if view.summary.kind == "multiclass":
        lead = (
            "An outcome’s rate is how often it is predicted. Its recall is how often it is "
            "predicted when it is true, and its precision how often it is true when predicted."
        )
    return Topic("Every figure, with its 95% interval", lead, panels)
