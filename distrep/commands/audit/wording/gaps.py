"""Sentences and tables on the figures that have a bound on their gap, such as error rates."""

from collections.abc import Iterator, Mapping, Sequence
from math import floor, log10

from distrep.commands.audit.measures import REGRESSION, measure_name, measures_of
from distrep.commands.audit.results import AuditedAttribute, AuditedClass, AuditSummary, JudgedGap
from distrep.fairness.index_findings import who
from distrep.fairness.index_panels import no_figures
from distrep.fairness.metrics import METRICS
from distrep.report import charts
from distrep.report.charts import Estimate
from distrep.report.findings import Finding
from distrep.report.layout import Cell, Panel, Row, Table, Topic, Width
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS
from distrep.report.words import clip, decimal, listing, percent, quoted, short_percent

VERDICTS = {"flagged": "red", "cannot tell": "grey hollow", "not flagged": "blue"}
"""The style of each."""
CLASSES_ON_TERMINAL = 15
"""More would not fit on one screen with the rest."""
_MOST_COLUMNS = 6
"""Of figures with verdicts. More do not fit the width of a page."""


def width_for(rows: int) -> Width:
    return "full" if rows <= MOST_ROWS else "folded"


def written(key: str, value: float | None) -> str:
    """A rate as a percentage, and an amount to four digits."""
    if value is None or key not in REGRESSION:
        return percent(value)
    if key == "relative_bias":
        return f"{decimal(100 * value, 1, signed=True)}%"
    digits = min(max(3 - floor(log10(abs(value) or 1)), 0), 12)
    return decimal(value, digits, signed=key == "bias")


def heading(key: str) -> str:
    """Short enough for a list in a narrow column."""
    if key in ("tpr", "fpr", "ppv", "npv"):
        return METRICS[key].heading
    return key.upper() if key in ("mae", "rmse") else clip(key.replace("_", " "), 30)


def _title(summary: AuditSummary, key: str) -> str:
    title = clip(summary.figures[key].title)
    return title[0].lower() + title[1:]


def bounds_in_words(summary: AuditSummary) -> str:
    measures, phrases = measures_of(summary.kind), []
    scale = "label" if summary.has_label else "prediction"
    for name, bound in summary.max_gaps.items():
        size = {
            "points": f"{100 * bound:g} points",
            "labels": f"{short_percent(bound)} of the mean {scale}",
            "times": f"a factor of {bound:g}",
        }[measures[name].unit]
        phrases.append(f"{size} in {measures[name].title.lower()}")
    return listing(phrases, len(phrases))


def flags(name: str, attribute: AuditedAttribute, summary: AuditSummary) -> Iterator[Finding]:
    by_name = {c.name: c for c in attribute.classes}
    found = _having(attribute, "flagged", controlled=False)
    if found:
        first, key = next((c, keys[0]) for c, keys in _by_size(found, by_name))
        gap = first.gaps[key]
        detail = f"The {_title(summary, key)} of {quoted(first.name)} is "
        if gap.interval and gap.against:
            ends = " to ".join(_size(key, end) for end in gap.interval)
            detail += (
                f"{written(key, first.rate(key))}, and that of {quoted(gap.against)} is "
                f"{written(key, by_name[gap.against].rate(key))}: a gap of {_size(key, gap.gap)}, "
                f"with a 95% interval from {ends}, where {_size(key, gap.bound)} is allowed."
            )
        else:
            detail += f"worse than that of {quoted(gap.against or '')}."
        yield Finding(f"By {name}, {_flagged(found, summary)}.", detail)
    lead = f"By {name}, comparing only cases with the same {clip(summary.control or '')},"
    if within := _having(attribute, "flagged", controlled=True):
        yield Finding(f"{lead} {_flagged(within, summary)}.")
    elif found and summary.control:
        detail = "That withdraws no flag, since the data cannot say whether it is a fair ground."
        yield Finding(f"{lead} no class is flagged for {_figures(found, summary)}.", detail)
    if unsure := _having(attribute, "cannot tell", controlled=False):
        reasons = {by_name[k].gaps[key].reason for k, keys in unsure.items() for key in keys}
        yield Finding(
            f"By {name}, the gap in {_figures(unsure, summary)} cannot be told for "
            f"{who(list(unsure))}.",
            why_unsure(reasons),
            open=True,
        )


def why_unsure(reasons: set[str | None]) -> str:
    said = ", or ".join(sorted(filter(None, reasons)))
    return said and f"{said[0].upper()}{said[1:]}."


def _having(attribute: AuditedAttribute, verdict: str, controlled: bool) -> dict[str, list[str]]:
    """The figures with this verdict, for each class that has any."""
    gaps = {c.name: c.controlled_gaps if controlled else c.gaps for c in attribute.classes}
    keys = {name: [k for k, g in own.items() if g.verdict == verdict] for name, own in gaps.items()}
    return {name: found for name, found in keys.items() if found}


def _by_size(
    found: Mapping[str, list[str]], by_name: Mapping[str, AuditedClass]
) -> list[tuple[AuditedClass, list[str]]]:
    return sorted(((by_name[k], keys) for k, keys in found.items()), key=lambda one: -one[0].rows)


def _figures(found: Mapping[str, list[str]], summary: AuditSummary) -> str:
    keys = dict.fromkeys(key for own in found.values() for key in own)
    return listing([_title(summary, key) for key in keys], 3)


def _flagged(found: Mapping[str, list[str]], summary: AuditSummary) -> str:
    if len(found) > 3:
        return f"{who(list(found))} are flagged for {_figures(found, summary)}"
    parts = [(quoted(name), _figures({name: keys}, summary)) for name, keys in found.items()]
    return "; ".join(f"{name} is flagged for its {figures}" for name, figures in parts)


def _size(key: str, gap: float | None) -> str:
    if key in REGRESSION and key != "relative_bias":
        return written("mae", gap)
    return f"{decimal(None if gap is None else 100 * gap, 1)} points"


def verdict_cell(text: str, verdict: str | None) -> Cell:
    return Cell(text, verdict or "", VERDICTS.get(verdict or "", ""))


def judged_keys(attribute: AuditedAttribute) -> list[str]:
    """The figures that have verdicts, and of many, those with the most flags."""
    keys = list(dict.fromkeys(key for c in attribute.classes for key in c.gaps))
    flagged = [k for c in attribute.classes for k, g in c.gaps.items() if g.verdict == "flagged"]
    chosen = sorted(keys, key=lambda key: -flagged.count(key))[:_MOST_COLUMNS]
    return [key for key in keys if key in chosen]


def gap_topics(
    name: str, attribute: AuditedAttribute, drawn: Sequence[AuditedClass], summary: AuditSummary
) -> Iterator[Topic]:
    if not (keys := judged_keys(attribute)):
        return
    classes, panels = [c for c in attribute.classes if c.gaps], []
    for key in keys[:2] if summary.kind != "binary" else []:
        panels += figure_panels(summary, key, drawn)
    heads = ["Class", *(summary.figures[key].title for key in keys)]
    rows: list[Row] = [[clip(c.name), *(figure_cell(c, key) for key in keys)] for c in classes]
    brief = CLASSES_ON_TERMINAL * (summary.kind == "binary" or summary.has_selection)
    title = f"Errors by {clip(name)}"
    panels.append(
        Panel(title, Table(heads, rows, "verdicts"), "", width_for(len(rows)), brief=brief)
    )
    if summary.control:
        rows = [
            [clip(c.name), *(_gap_cell(k, c.controlled_gaps.get(k)) for k in keys)] for c in classes
        ]
        title = f"Gaps to a better class among cases with the same {clip(summary.control)}"
        panels.append(Panel(title, Table(heads, rows, "verdicts"), "", width_for(len(rows))))
    lead = f"A class is flagged if it is worse than a large one by over {bounds_in_words(summary)}."
    yield Topic("Gaps between classes", lead, panels)


def figure_cell(c: AuditedClass, key: str) -> Cell:
    is_withheld = c.undefined.get(key, "").startswith("withheld")
    text = "withheld" if is_withheld else written(key, c.rate(key))
    return verdict_cell(text, c.gaps[key].verdict if key in c.gaps else None)


def _gap_cell(key: str, gap: JudgedGap | None) -> Cell:
    size = "" if gap is None or gap.gap is None else _size(key, gap.gap)
    return verdict_cell(size, gap.verdict if gap else None)


def figure_panels(summary: AuditSummary, key: str, drawn: Sequence[AuditedClass]) -> list[Panel]:
    def estimate(c: AuditedClass) -> Estimate:
        style = VERDICTS[c.gaps[key].verdict] if key in c.gaps else "blue"
        return Estimate(c.rate(key), c.intervals.get(key), style)

    ends = [end for c in drawn for end in c.intervals.get(key, ())]
    if not ends:
        return []
    title = clip(summary.figures[key].title, 50)
    axis = Axis.covering(title, [0, *ends]) if key in REGRESSION else Axis.shares(title)
    chart = charts.estimates({c.name: [estimate(c)] for c in drawn}, axis)
    return [Panel(f"{title}, with its 95% interval", chart, "", "half")]


def figure_topic(attribute: AuditedAttribute, summary: AuditSummary) -> Topic:
    """Every figure of a multi-class or a regression model."""

    def cell(c: AuditedClass, key: str) -> Cell:
        ends = " to ".join(written(key, end) for end in c.intervals.get(key, ()))
        return Cell(figure_cell(c, key).text, ends, "" if ends else "undefined")

    groups: dict[str, list[str]] = {}
    for key in summary.figures:
        groups.setdefault(measure_name(key) if "[" in key else "", []).append(key)
    panels = []
    for own in groups.values():
        for keys in (own[k : k + _MOST_COLUMNS] for k in range(0, len(own), _MOST_COLUMNS)):
            rows: list[Row] = [
                [clip(c.name), f"{c.rows:,}", *(cell(c, key) for key in keys)]
                if c.counts
                else [clip(c.name), no_figures(c.undefined.get(keys[0]))]
                for c in attribute.classes
            ]
            heads = ["Class", "Cases", *(clip(summary.figures[key].title, 50) for key in keys)]
            panels.append(Panel("", Table(heads, rows)))
    largest = sorted((c for c in attribute.classes if c.confusion), key=lambda c: -c.rows)
    for c in largest[: MOST_ROWS // 2]:
        rows = [[clip(k, 30), *(f"{n:,}" for n in row.values())] for k, row in c.confusion.items()]
        table = Table(["Label", *(clip(name, 30) for name in c.confusion)], rows)
        panels.append(
            Panel(f"Cases of {quoted(c.name)} by label and prediction", table, "", "folded")
        )
    lead = "Bias is the mean of the prediction less the label. Under 0, predictions are too low."
    if summary.kind == "multiclass":
        lead = (
            "An outcome’s rate is how often it is predicted. Its recall is how often it is "
            "predicted when it is true, and its precision how often it is true when predicted."
        )
    return Topic("Every figure, with its 95% interval", lead, panels)
