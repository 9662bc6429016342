"""The page to sign: the rates and verdicts, the data and the rule, on one sheet of A4 or Letter."""

from collections.abc import Iterator, Sequence

from distrep.classes import UNKNOWN
from distrep.commands.audit.gap_report import bounds_in_words
from distrep.commands.audit.measures import measure_name
from distrep.commands.audit.results import AuditedClass, AuditSummary, Screened
from distrep.commands.audit.view import View, ratio_digits, verdict_cell
from distrep.fairness.index_panels import no_figures
from distrep.report.layout import Cell, Panel, Row, Section, Table, Topic
from distrep.report.rows import choose
from distrep.report.words import clip, counted, decimal, listing, percent

_LINES = 39
"""Of tables, each with two for its headings. Three sexes by seven races need all of them."""
_MOST_ATTRIBUTES = 6
"""More would leave too few lines for each."""
_NAME_LENGTH = 48
"""Fits "Female+Native Hawaiian or Pacific Islander" on one line."""


def sheet(summary: AuditSummary, views: Sequence[View]) -> Section:
    kept = sorted(views, key=lambda view: not view.flagged)[:_MOST_ATTRIBUTES]
    kept = [view for view in views if view in kept]
    panels = [*_tables(kept), Panel("The data", _data(summary, kept))]
    rule = _rule(summary)
    if more := len(views) - len(kept):
        rule += f" There is no room here for {counted(more, 'more attribute')}."
    panels.append(Panel("", dict.fromkeys(["Auditor", "Signature", "Date"], ""), rule, "signed"))
    return Section("Summary", [Topic("", "", panels)], place="sheet")


def _tables(views: Sequence[View]) -> Iterator[Panel]:
    """Small attributes are shown whole, and the larger ones share the lines that are left."""
    known = {v: {c.name: c.rows for c in v.classes if c.name != UNKNOWN} for v in views}
    lines = _LINES - 2 * len(views)
    room: dict[View, int] = {}
    for view in sorted(views, key=lambda view: len(known[view])):
        room[view] = min(len(known[view]), lines // (len(views) - len(room)))
        lines -= room[view]
    for view in views:
        shown = choose(known[view], room[view], {*view.flagged, view.reference})
        title = f"By {clip(view.key, 60)}"
        if len(shown) < len(known[view]):
            title += f": {len(shown)} of {len(known[view])} classes, the flagged and the largest"
        if rows := [_row(view.named[name], view) for name in shown]:
            yield Panel(title, Table(_headings(view.summary), rows, "verdicts"), brief=_LINES)


def _heading(key: str) -> str:
    """Short enough for a list in a narrow column."""
    is_short = key in ("tpr", "fpr", "ppv", "npv", "mae", "rmse")
    return key.upper() if is_short else clip(key.replace("_", " "), 30)


def _own_figures(summary: AuditSummary) -> list[str]:
    """What a model without selection rates shows in their place."""
    if summary.has_selection:
        return []
    keys = [key for key in summary.figures if not key.startswith(("precision", "relative"))]
    return [key for key in keys if not (summary.has_label and key.startswith("rate"))][:4]


def _has_other_flags(summary: AuditSummary) -> bool:
    shown = set(_own_figures(summary))
    judged = {key for key in summary.figures if measure_name(key) in summary.max_gaps}
    return bool(judged - shown or summary.control or len(summary.scores) > 1)


def _headings(summary: AuditSummary) -> Row:
    heads = ["Class", "Cases", *(_heading(key) for key in _own_figures(summary))]
    heads = [head[0].upper() + head[1:] for head in heads]
    heads += ["Selected", "Rate", "Impact ratio"] * summary.has_selection
    heads += ["Scoring rate", "Scoring ratio"] * bool(summary.scores)
    return heads + ["Other flags"] * _has_other_flags(summary)


def _row(c: AuditedClass, view: View) -> Row:
    summary = view.summary
    cells: list[str | Cell] = [clip(c.name, _NAME_LENGTH), f"{c.rows:,}"]
    if c.rows < summary.min_class_size:
        return [*cells, no_figures(None)]
    own = _own_figures(summary)
    cells += [view.cell(c, key) for key in own]
    if summary.has_selection:
        selected = "" if c.favorable_rows is None else f"{c.favorable_rows:,}"
        cells += [selected, *_rate_and_ratio(c, c.name == view.reference, summary)]
    for column in list(summary.scores)[:1]:
        is_reference = c.name == view.attribute.scores[column].reference
        cells += _rate_and_ratio(c.scores[column], is_reference, summary)
    if _has_other_flags(summary):
        flagged = (key for key, gap in c.gaps.items() if gap.verdict == "flagged")
        flags = [_heading(key) for key in flagged if key not in own]
        within = [c.controlled_verdict, *(gap.verdict for gap in c.controlled_gaps.values())]
        flags += ["controlled"] * ("flagged" in within)
        flags += [clip(k, 12) for k, s in list(c.scores.items())[1:] if s.verdict == "flagged"]
        text = ", ".join(flags)
        text = text if len(text) <= _NAME_LENGTH // 2 else counted(len(flags), "flag")
        cells.append(Cell(text or "none", style="red" if flags else ""))
    return cells


def _rate_and_ratio(one: Screened, is_reference: bool, summary: AuditSummary) -> list[str | Cell]:
    rate = "withheld" if one.withholds("impact_ratio") else percent(one.favorable_rate)
    ratio = decimal(one.impact_ratio, ratio_digits([one.impact_ratio], summary.min_ratio, 3))
    if one.impact_ratio is None and one.judged:
        ratio = "withheld"
    return [rate, Cell(ratio, "reference") if is_reference else verdict_cell(ratio, one.judged)]


def _data(summary: AuditSummary, views: Sequence[View]) -> dict[str, str]:
    source, started = summary.input.sources[0], summary.run.started
    unknown = {v.key: sum(c.rows for c in v.classes if c.name == UNKNOWN) for v in views}
    roles = {"prediction": "prediction", "label": "label", "weight_column": "weight"}
    given = summary.run.settings
    columns = (f"{role} {clip(str(given[k]), 14)}" for k, role in roles.items() if given.get(k))
    used = f"{summary.input.used:,} of {counted(summary.input.rows, 'row')}"
    facts = {
        "Date of the audit": f"{started.day} {started:%B %Y}",
        "Period of the data": summary.period or "not given",
        "Source": clip(source.location, 48),
        "Fingerprint": source.fingerprint if source.files else "none, as it is no file",
        "Columns": "; ".join(columns) or "scores alone",
        "Cases assessed": used + f"; {summary.protected:,} in no rate" * bool(summary.protected),
        "Of unknown class": clip("; ".join(f"{k} {n:,}" for k, n in unknown.items()), 90) or "none",
    }
    for column, score in list(summary.scores.items())[:1]:
        side = "above" if summary.favorable else "below"
        facts["Scoring rate"] = f"{clip(column, 20)} {side} its median, {score.median:.4g}"
    return facts


def _rule(summary: AuditSummary) -> str:
    what = "its figure" if summary.rule == "four-fifths" else "its whole 95% interval"
    bounds = []
    if summary.has_selection or summary.scores:
        bounds.append(f"an impact ratio of {summary.min_ratio:g} to the reference class")
    if summary.max_gaps:
        bounds.append(f"a gap to a better class of {bounds_in_words(summary)}")
    if not (bounds and summary.attributes):
        return "No bound applies, so no class can be flagged."
    return (
        f"The rule: a class is flagged if {what} is past a bound, and the difference is "
        "significant at 5% after allowing for the number of tests. The bounds are "
        f"{listing(bounds)}. Classes under 2% of the cases are judged, but are not picked as a "
        "reference. A flag does not prove discrimination, and its absence proves nothing."
    )
