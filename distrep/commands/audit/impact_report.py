"""What the report says of the four-fifths screen, overall and within a control."""

from collections.abc import Iterator, Mapping

from distrep.classes import UNKNOWN
from distrep.commands.audit.results import AuditedClass, Screened
from distrep.commands.audit.view import (
    VERDICTS,
    View,
    bound_name,
    by_size,
    lowest,
    tabled,
    who_do,
    with_interval,
)
from distrep.fairness.index_findings import who
from distrep.fairness.index_panels import no_figures
from distrep.report import charts
from distrep.report.charts import Estimate
from distrep.report.findings import Finding
from distrep.report.layout import Cell, Panel, Row, Table, Topic, Width
from distrep.report.plot import Axis
from distrep.report.words import clip, decimal, names, p_value, percent, quoted

_MOST_OPEN_COLUMNS = 6
"""A table with more classes across is wider than the page, so it is folded."""


def impact(view: View) -> Finding:
    summary, shown, detail = view.summary, view.example, ""
    flagged, bound = [c.name for c in view.screened("flagged")], bound_name(summary)
    if not (view.reference and view.screened()):
        reasons = (c.undefined.get("impact_ratio") for c in view.classes)
        reason = next(filter(None, reasons), "fewer than two classes can be compared")
        return view.finding("there is no impact ratio:", f"{reason}.", open=True)
    reference = quoted(view.reference)
    if shown and (shown.verdict == "flagged" or not flagged):
        detail = (
            f"{quoted(shown.name)} gets the favourable {summary.subject} "
            f"({summary.favorable_name}) in {_rate(shown)} cases, and {reference} in "
            f"{_rate(view.named[view.reference])}: a ratio of {view.ratio(shown)}"
            f"{'' if shown.p is None else f' ({p_value(shown.p)}{_against(shown)})'}."
        )
        detail += " These rates are weighted." * bool(summary.weight_column)
    if flagged:
        gets = f"{who_do(flagged, 'get')} the favourable {summary.subject}"
        against = names(sorted({view.named[name].against or view.reference for name in flagged}))
        return view.finding(f"{gets} less than {bound} as often as {against}.", detail)
    if view.flagged:
        return view.finding("the overall rates alone do not show the gap below.", detail)
    if any(c.clearly_favored for c in view.classes):
        lead = f"no class is shown to fall under {bound} of {reference}"
        return view.finding(f"{lead}, but another does far better than it.", detail)
    outcome = "is inconclusive" if view.screened("cannot tell") else "flags no class"
    return view.finding(f"the {bound} screen {outcome}.", detail and f"At the lowest, {detail}")


def _against(one: Screened) -> str:
    return f" against {quoted(one.against)}" if one.against else ""


def _rate(c: AuditedClass) -> str:
    return f"{percent(c.favorable_rate)} of {sum(c.counts.values()):,}"


def favored(view: View) -> Iterator[Finding]:
    if ahead := [c for c in view.screened() if c.clearly_favored]:
        yield view.finding(
            f"{who([c.name for c in ahead])} {'is' if len(ahead) == 1 else 'are'} clearly favoured "
            f"over {quoted(view.reference)}.",
            f"{quoted(ahead[0].name)} gets the favourable {view.summary.subject} in "
            f"{_rate(ahead[0])} cases: a ratio of {view.ratio(ahead[0])}. --reference sets the "
            "other classes against it.",
        )


def controlled(view: View) -> Iterator[Finding]:
    if not (view.control and view.reference):
        return
    known, detail = [c for c in view.screened() if c.controlled_ratio is not None], ""
    flagged = by_size(c for c in view.classes if c.controlled_verdict == "flagged")
    if shown := next((c for c in flagged if c in known), lowest(known)):
        detail = (
            f"Against {quoted(view.reference)}, the ratio of {quoted(shown.name)} goes from "
            f"{decimal(shown.impact_ratio, 2)} overall to {view.ratio(shown, 'controlled_ratio')}."
        )
    if flagged:
        against = names(sorted({c.controlled_against or view.reference for c in flagged}))
        fall = who_do([c.name for c in flagged], "fall")
        yield view.within_control(f"{fall} under {bound_name(view.summary)} of {against}.", detail)
    elif shown:
        yield view.within_control(
            f"the ratio of {quoted(shown.name)} is {decimal(shown.controlled_ratio, 2)}.",
            f"{detail} That explains a gap only if {view.control} is a legitimate ground for the "
            "decision, and it withdraws no flag.",
        )
    elif all(c.controlled_verdict != "not flagged" for c in view.screened()):
        detail = "They share too few of its values. Cut a number into ranges with --bins."
        lead = f"the classes could not be compared within {view.control}."
        yield view.finding(lead, detail, open=True)


def screen_table(
    classes: Mapping[str, tuple[int, Screened]], reference: str | None, part: str, rate: str
) -> tuple[Row, list[Row]]:
    """Each class's size, its favourable rows and rate, and its impact ratio."""
    rows: list[Row] = []
    for name, (size, one) in classes.items():
        reason = one.undefined.get("impact_ratio")
        said = "reference" if name == reference else one.verdict
        verdict = Cell(said, _against(one).strip(), VERDICTS[one.verdict])
        cells: list[str | Cell] = [no_figures(reason)]
        if one.withholds("impact_ratio"):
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
    return ["Class", "Cases", part, rate, ratio, p, "Verdict"], rows


def _p(p: float | None) -> str:
    return "" if p is None else p_value(p).removeprefix("p = ").removeprefix("p ")


def impact_topic(view: View) -> Topic:
    def estimate(c: AuditedClass) -> Estimate:
        if c.name == view.reference:
            return Estimate(c.impact_ratio, None, "ink")
        return Estimate(c.impact_ratio, c.intervals.get("impact_ratio"), VERDICTS[c.verdict])

    known = sorted((c for c in view.drawn if c.name != UNKNOWN), key=lambda c: c.impact_ratio or 0)
    rows, axis = {c.name: [estimate(c)] for c in known}, Axis("Impact ratio", 0, 1)
    chart = charts.estimates(rows, axis, rule=view.summary.min_ratio)
    legend = {f"dot {style}": verdict for verdict, style in VERDICTS.items()}
    legend |= {"dot ink": "reference", "line rule": bound_name(view.summary)}
    why = "it has the highest rate, leaving aside very small classes and non-answers"
    lead = (
        f"Each class’s selection rate is divided by that of {quoted(view.reference)}, which is the "
        f"reference because {'--reference names it' if view.attribute.reference_chosen else why}."
    )
    panel = Panel("Impact ratio, with its 95% interval", chart, "", "half", legend)
    return Topic("Impact ratios", lead + view.omitted, [panel])


def evidence_topic(view: View) -> Topic:
    classes, summary = {c.name: (c.rows, c) for c in view.classes}, view.summary
    table = screen_table(classes, view.reference, "Favourable", "Selection rate")
    lead = (
        f"A class’s selection rate is how often it gets the favourable {summary.subject} "
        f"({clip(summary.favorable_name)}). The p-value is how often two classes with the same "
        "true rate would differ this much. The adjusted one allows for all the audit’s tests."
    )
    if summary.weight_column:
        lead += f" Rates are weighted by {clip(summary.weight_column)}, and counts are not."
    return Topic("Selection rates", lead, [tabled("", *table)])


def control_topic(view: View) -> Topic:
    compared, control = [c for c in view.classes if c.controlled_verdict], view.control
    heads = ["Class", "Ratio overall", f"Ratio within {control}", "Verdict"]
    judged = (c for c in compared if c.name != view.reference or c.controlled_against)
    panels = [tabled("The impact ratio, before and after", heads, map(_before_and_after, judged))]
    if strata := sorted({value for c in compared for value in c.strata}):
        rows: list[Row] = [[clip(v), *(_stratum(c, v) for c in compared)] for v in strata]
        table = Table([control, *(clip(c.name, 40) for c in compared)], rows)
        width: Width = "full" if len(compared) <= _MOST_OPEN_COLUMNS else "folded"
        panels.append(Panel(f"Selection rates for each {control}", table, "", width))
    lead = (
        f"Classes may differ in {control}, and that alone can open or hide a gap. Here each class "
        f"is compared with {quoted(view.reference)} only among cases with the same value, and the "
        f"comparisons are pooled. Whether that is a fair comparison depends on whether {control} "
        "is a legitimate ground, which the data cannot say. A ratio that rests on rates which are "
        "not shown is rounded to its margin of error."
    )
    return Topic("Comparing like with like", lead, panels)


def _before_and_after(c: AuditedClass) -> Row:
    keys, verdict = ("impact_ratio", "controlled_ratio"), str(c.controlled_verdict)
    against = f"against {clip(c.controlled_against, 40)}" if c.controlled_against else ""
    ratios = (with_interval(c.rate(key), c.intervals.get(key)) for key in keys)
    return [clip(c.name), *ratios, Cell(verdict, against, VERDICTS[verdict])]


def _stratum(c: AuditedClass, value: str) -> Cell:
    if (found := c.strata.get(value)) is None:
        return Cell("not shown", style="undefined")
    return Cell(percent(found.favorable_rate), f"of {found.rows:,}")
