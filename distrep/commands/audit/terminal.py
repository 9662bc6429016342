"""The closing words of `distrep audit`."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Column, Table

from distrep.commands.audit.results import AuditedAttribute, AuditedClass, AuditResult
from distrep.commands.audit.wording import findings, table_findings
from distrep.fairness.metrics import METRICS
from distrep.report.findings import Finding
from distrep.report.terminal import plain, show_ending

_CLASSES_SHOWN = 15
_GROUPS_SHOWN = 5


def show(result: AuditResult, console: Console) -> None:
    summary = result.summary
    favorable = summary.favorable_name
    console.print(f"The favourable {summary.subject} is {favorable} (see --favorable).")
    has_errors = summary.has_label and summary.has_prediction
    rates = [key for key, metric in METRICS.items() if has_errors or not metric.needs_label]
    for name, attribute in summary.attributes.items():
        console.print()
        console.print(plain(name), style="bold")
        if summary.has_prediction or summary.has_label:
            console.print(_table(attribute, rates, summary.has_prediction))
            _print(console, _remarks(attribute, has_errors))
            _print(console, _leads(findings.favored(name, attribute, summary.subject)))
            _print(console, _leads(findings.controlled(name, attribute, summary.control)))
        for column in attribute.scores:
            console.print(_score_table(attribute, column))
    console.print()
    _print(console, _leads(table_findings.subgroups(summary)))
    _print(console, _leads(table_findings.changes(summary)))
    _print(console, [f"{f.lead} {f.detail}" for f in table_findings.rows_left_out(summary)])
    console.print("A dash is an undefined figure; the report gives each reason and interval.")
    show_ending(summary.input, result, console)


def _print(console: Console, lines: list[str]) -> None:
    for line in lines:
        console.print(plain(line))


def _leads(found: Iterable[Finding]) -> list[str]:
    return [finding.lead for finding in found]


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _narrow(value: float | None) -> str:
    """Four characters, so that ten columns fit a terminal."""
    if value is None or value < 0.9995:
        return figure(value).removeprefix("0")
    return f"{value:.2f}" if value < 9.995 else f"{value:.0f}"


def _columns(first: str, headings: list[str]) -> Table:
    return Table(
        Column(plain(first), overflow="fold"),
        *(Column(heading, justify="right", no_wrap=True) for heading in headings),
        Column("Four-fifths", no_wrap=True),
        box=None,
        padding=(0, 0, 0, 1),
    )


def _table(attribute: AuditedAttribute, rates: list[str], has_prediction: bool) -> Table:
    headings = [METRICS[rate].heading for rate in rates] if has_prediction else ["Y=1"]
    table = _columns("Class", ["Rows", *headings, "Impact"])
    for one in _most_telling(attribute):
        figures = map(_narrow, [*map(one.rate, rates), one.impact_ratio])
        table.add_row(plain(one.name), f"{one.rows:,}", *figures, one.verdict)
    gaps = [_narrow(attribute.indices.maxmin.get(rate)) for rate in rates]
    table.add_row("widest gap", "", *gaps, style="italic")
    return table


def _score_table(attribute: AuditedAttribute, column: str) -> Table:
    table = _columns(f"Score {column}", ["Rows", "AUC", "Scoring rate", "Impact"])
    for one in _most_telling(attribute):
        score = one.scores[column]
        figures = map(_narrow, (score.auc, score.favorable_rate, score.impact_ratio))
        table.add_row(plain(one.name), f"{score.rows:,}", *figures, score.verdict)
    return table


def _most_telling(attribute: AuditedAttribute) -> list[AuditedClass]:
    """The reference, the flagged classes and then the largest, shown in their own order."""
    ranked = sorted(
        attribute.classes,
        key=lambda one: (one.name != attribute.reference, one.verdict != "flagged", -one.rows),
    )
    shown = {one.name for one in ranked[:_CLASSES_SHOWN]}
    return [one for one in attribute.classes if one.name in shown]


def _remarks(attribute: AuditedAttribute, has_errors: bool) -> list[str]:
    lines = []
    if (hidden := len(attribute.classes) - _CLASSES_SHOWN) > 0:
        lines.append(f"{hidden} more classes are in the report.")
    if attribute.reference is None:
        lines.append(f"Impact: cannot tell ({attribute.classes[0].undefined['impact_ratio']}).")
    else:
        lines.append(f"Impact ratios are against {attribute.reference}.")
    if has_errors and len(attribute.groups) != 1:
        lines.append(f"Treatment groups, by pattern and not level: {_groups(attribute)}.")
    completeness = attribute.completeness
    lines.append(
        f"Completeness: C_MIN {figure(completeness.min)}, C_MAX {figure(completeness.max)}."
    )
    return lines


def _groups(attribute: AuditedAttribute) -> str:
    if not attribute.groups:
        return f"cannot tell, as {attribute.undefined['groups']}"
    if len(attribute.groups) > _GROUPS_SHOWN or sum(map(len, attribute.groups)) > _CLASSES_SHOWN:
        return f"{len(attribute.groups)}, listed in the report"
    return ", ".join("{" + ", ".join(group) + "}" for group in attribute.groups)
