"""The report's topics on the four-fifths screen: overall, within a control, and over time."""

from collections.abc import Iterator, Mapping, Sequence

from distrep.classes import UNKNOWN
from distrep.commands.audit.results import (
    AuditedAttribute,
    AuditedClass,
    AuditSummary,
    Screened,
    Search,
    Subgroup,
)
from distrep.commands.audit.wording.findings import bound_name
from distrep.commands.audit.wording.gaps import VERDICTS, width_for, written
from distrep.commands.audit.wording.table_findings import HARMS, conditions, earlier_audit
from distrep.fairness.index_panels import no_figures
from distrep.fairness.results import Interval
from distrep.report import charts
from distrep.report.charts import Estimate
from distrep.report.layout import Cell, Panel, Row, Table, Topic, Width
from distrep.report.plot import Axis
from distrep.report.rows import omission
from distrep.report.words import UNDEFINED, clip, decimal, listing, p_value, percent, quoted

COLOURS = ("blue", "red", "green", "orange", "purple", "sky")
"""For lines by class. More could not be told apart."""


def with_interval(value: float | None, interval: Interval | None, digits: int = 3) -> Cell:
    ends = " to ".join(decimal(end, digits) for end in interval or ())
    return Cell(decimal(value, digits), ends, "undefined" if value is None else "")


def screen_table(
    classes: Mapping[str, tuple[int, Screened]], reference: str | None, part: str, rate: str
) -> Table:
    """Each class's size, its favourable rows and rate, and its impact ratio."""
    rows: list[Row] = []
    for name, (size, one) in classes.items():
        reason = one.undefined.get("impact_ratio")
        verdict = Cell("reference" if name == reference else one.verdict, "", VERDICTS[one.verdict])
        cells: list[str | Cell] = [no_figures(reason)]
        if one.is_withheld:
            cells = [*["withheld"] * 4, verdict]
        elif one.favorable_rate is not None:
            selected = "weighted" if one.favorable_rows is None else f"{one.favorable_rows:,}"
            cells = [selected, percent(one.favorable_rate), Cell(f"none: {reason}", style="rest")]
            if one.judged:
                cells[2:] = ["withheld", "withheld", verdict]
        if one.impact_ratio is not None:
            interval = None if name == reference else one.intervals["impact_ratio"]
            p = Cell(_p(one.p), _p(one.p_adjusted) if one.p_adjusted != one.p else "")
            cells[2:] = [with_interval(one.impact_ratio, interval), p, verdict]
        rows.append([clip(name), f"{size:,}", *cells])
    ratio = Cell("Impact ratio", "95% interval")
    adjusted = any(one.p_adjusted != one.p for _, one in classes.values())
    p = Cell("p-value", "adjusted" * adjusted)
    return Table(["Class", "Cases", part, rate, ratio, p, "Verdict"], rows)


def _p(p: float | None) -> str:
    return "" if p is None else p_value(p).removeprefix("p = ").removeprefix("p ")


def impact_topic(
    attribute: AuditedAttribute, drawn: Sequence[AuditedClass], summary: AuditSummary, omitted: str
) -> Topic:
    def estimate(c: AuditedClass) -> Estimate:
        if c.name == attribute.reference:
            return Estimate(c.impact_ratio, None, "ink")
        return Estimate(c.impact_ratio, c.intervals.get("impact_ratio"), VERDICTS[c.verdict])

    ordered = sorted((c for c in drawn if c.name != UNKNOWN), key=lambda c: c.impact_ratio or 0)
    axis = Axis.covering("Impact ratio", [0, 1, *(c.impact_ratio or 0 for c in ordered)])
    chart = charts.estimates({c.name: [estimate(c)] for c in ordered}, axis, rule=summary.min_ratio)
    legend = {f"dot {style}": verdict for verdict, style in VERDICTS.items()}
    legend |= {"dot ink": "reference", "line rule": bound_name(summary)}
    why = "--reference names it"
    if not attribute.reference_chosen:
        why = "it has the highest rate, leaving aside very small classes and non-answers"
    lead = (
        f"Each class’s selection rate is divided by that of {quoted(attribute.reference or '')}, "
        f"which is the reference because {why}."
    )
    panel = Panel("Impact ratio, with its 95% interval", chart, "", "half", legend)
    return Topic("Impact ratios", lead + omitted, [panel])


def evidence_topic(attribute: AuditedAttribute, summary: AuditSummary) -> Topic:
    classes = {c.name: (c.rows, c) for c in attribute.classes}
    table = screen_table(classes, attribute.reference, "Favourable", "Selection rate")
    lead = (
        f"A class’s selection rate is how often it gets the favourable {summary.subject} "
        f"({clip(summary.favorable_name)}). The p-value is how often two classes with the same "
        "true rate would differ this much. The adjusted one allows for all the audit’s tests."
    )
    if summary.weight_column:
        lead += f" Rates are weighted by {clip(summary.weight_column)}, and counts are not."
    return Topic("Selection rates", lead, [Panel("", table, "", width_for(len(classes)))])


def control_topic(attribute: AuditedAttribute, control: str) -> Topic:
    compared = [c for c in attribute.classes if c.controlled_verdict]
    rows: list[Row] = [
        [
            clip(c.name),
            with_interval(c.impact_ratio, c.intervals.get("impact_ratio")),
            with_interval(c.controlled_ratio, c.intervals.get("controlled_ratio")),
            _controlled_verdict(c),
        ]
        for c in compared
        if c.name != attribute.reference or c.controlled_against
    ]
    table = Table(["Class", "Ratio overall", f"Ratio within {clip(control)}", "Verdict"], rows)
    panels = [Panel("The impact ratio, before and after", table, "", width_for(len(rows)))]
    if strata := sorted({value for c in compared for value in c.strata}):
        by_stratum: list[Row] = [[clip(v), *(_stratum(c, v) for c in compared)] for v in strata]
        table = Table([clip(control), *(clip(c.name, 40) for c in compared)], by_stratum)
        width: Width = "full" if len(compared) <= 6 else "folded"
        panels.append(Panel(f"Selection rates for each {clip(control)}", table, "", width))
    lead = (
        f"Classes may differ in {clip(control)}, and that alone can open or hide a gap. Here each "
        f"class is compared with {quoted(attribute.reference or '')} only among cases with the "
        "same value, and the comparisons are pooled. Whether that is a fair comparison depends on "
        f"whether {clip(control)} is a legitimate ground, which the data cannot say."
    )
    return Topic("Comparing like with like", lead, panels)


def _controlled_verdict(c: AuditedClass) -> Cell:
    against = f"against {clip(c.controlled_against, 40)}" if c.controlled_against else ""
    return Cell(str(c.controlled_verdict), against, VERDICTS[str(c.controlled_verdict)])


def _stratum(c: AuditedClass, value: str) -> Cell:
    if (found := c.strata.get(value)) is None:
        return Cell("not shown", style="undefined")
    return Cell(percent(found.favorable_rate), f"of {found.rows:,}")


def change_topics(attribute: AuditedAttribute, summary: AuditSummary) -> Iterator[Topic]:
    rows: list[Row] = [
        [
            clip(c.name),
            Cell(percent(then.favorable_rate), f"of {then.rows:,}"),
            Cell(percent(c.favorable_rate), f"of {c.rows:,}"),
            with_interval(100 * then.change, (100 * low, 100 * high), 1),
            Cell(decimal(then.impact_ratio), then.verdict),
            Cell(decimal(c.impact_ratio), c.verdict),
        ]
        for c in attribute.classes
        if (then := c.previous)
        for low, high in [then.change_interval]
    ]
    if not rows or summary.previous is None:
        return
    change = Cell("Change in points", "95% interval")
    table = Table(["Class", "Rate then", "Rate now", change, "Ratio then", "Ratio now"], rows)
    lead = f"Against {earlier_audit(summary.previous)}. "
    lead += "The intervals take the two tables to hold different cases."
    if attribute.previous_reference != attribute.reference:
        lead += f" The reference then was {quoted(attribute.previous_reference or UNDEFINED)}."
    yield Topic("Since the previous audit", lead, [Panel("", table, "", width_for(len(rows)))])


def trend_topics(name: str, summary: AuditSummary) -> Iterator[Topic]:
    key, periods = summary.headline, summary.trend
    by_period = [{k.casefold(): v for k, v in p.values.get(name, {}).items()} for p in periods]
    flagged = {one for by, one, _ in summary.flags() if by == name}
    lines = {
        c.name: [values.get(c.name.casefold()) for values in by_period]
        for c in sorted(
            summary.attributes[name].classes, key=lambda c: (c.name not in flagged, -c.rows)
        )
    }
    lines = {k: values for k, values in lines.items() if any(v is not None for v in values[:-1])}
    if not lines:
        return
    is_ratio = key == "impact_ratio"
    title = "Impact ratio" if is_ratio else clip(summary.figures[key].title, 50)
    series = {
        colour: list(enumerate(values))
        for colour, values in zip(COLOURS, lines.values(), strict=False)
    }
    legend = {f"line {colour}": clip(k, 40) for colour, k in zip(COLOURS, lines, strict=False)}
    rejected = [k for k, period in enumerate(periods) if period.rejected]
    legend |= {"line rule": bound_name(summary)} if is_ratio else {}
    legend |= {"cell shaded": "rejected"} if rejected else {}
    y = Axis.covering(title, [0, 1 if is_ratio else 0])
    labels = [period.label for period in periods]
    chart = charts.periods(series, labels, y, rejected, summary.min_ratio if is_ratio else None)
    heads = [Cell(p.label, "rejected" * p.rejected) for p in periods]
    rows: list[Row] = [
        [
            clip(k),
            *("" if v is None else decimal(v, 2) if is_ratio else written(key, v) for v in values),
        ]
        for k, values in lines.items()
    ]
    note = omission(len(series), len(lines), " and the flagged").strip()
    panels = [
        Panel("", chart, note, "half", legend),
        Panel("The figures", Table(["Class", *heads], rows), "", "folded"),
    ]
    yield Topic(f"{title} over time", "", panels)


def _subgroup_figures(found: Subgroup) -> list[str | Cell]:
    if found.interval is None:
        return [Cell("withheld", style="rest")]
    own: list[str | Cell] = [f"{found.rows:,}"]
    own.append(Cell(percent(found.rate), " to ".join(map(percent, found.interval))))
    if found.p_adjusted is None:
        return [*own, Cell("withheld", style="rest")]
    return [*own, percent(found.rate_of_rest), p_value(found.p_adjusted)]


def search_topic(search: Search, subject: str) -> Topic:
    panels = []
    for harm, phrase in HARMS.items():
        rows: list[Row] = [
            [
                Cell(conditions(found), style="words"),
                *_subgroup_figures(found),
            ]
            for found in search.subgroups
            if found.harm == harm
        ]
        if rows:
            table = Table(["Cases where", "Cases", "Their rate", "The others’", "Adjusted"], rows)
            panels.append(Panel(f"Who is most likely to {phrase.format(subject)}", table))
    facts = {
        "Columns searched": listing([clip(column, 40) for column in search.columns], 20),
        "Tests made": f"{search.tested:,}",
        "Subgroups found": str(len(search.subgroups)),
    }
    lead = (
        "Every combination of values in up to three of the columns was compared with all other "
        "cases. A subgroup is listed only if its gap is beyond chance after allowing for all those "
        "tests. Each line leaves out the cases of the lines above it. The search counts each row "
        "once, whatever its weight, and a gap that it finds may have a legitimate cause."
    )
    return Topic("The worst-treated subgroups", lead, [*panels, Panel("The search", facts)])
