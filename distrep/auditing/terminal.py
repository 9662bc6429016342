"""The closing words of `distrep audit`."""

from rich.console import Console
from rich.table import Column, Table

from distrep.auditing.results import AuditedAttribute, AuditedClass, AuditResult
from distrep.report.terminal import plain, show_ending

_CLASSES_SHOWN = 15
_GROUPS_SHOWN = 5
_HEADINGS = {
    "independence": "R=1",
    "tpr": "TPR",
    "fpr": "FPR",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Acc.",
}


def show(result: AuditResult, console: Console) -> None:
    summary = result.summary
    console.print(f"The favourable prediction is {summary.favorable} (see --favorable).")
    rates = list(_HEADINGS) if summary.has_label else ["independence"]
    for name, attribute in summary.attributes.items():
        console.print()
        console.print(plain(name), style="bold")
        console.print(_table(attribute, rates))
        for line in _findings(attribute, summary.has_label):
            console.print(plain(line))
    console.print("\nA dash is an undefined figure; the report gives each reason and interval.")
    show_ending(summary.input, result, console)


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _narrow(value: float | None) -> str:
    """Four characters, so that ten columns fit a terminal."""
    return figure(value).removeprefix("0")[:4]


def _table(attribute: AuditedAttribute, rates: list[str]) -> Table:
    headings = ["Rows", *(_HEADINGS[rate] for rate in rates), "Impact"]
    table = Table(
        Column("Class", overflow="fold"),
        *(Column(heading, justify="right", no_wrap=True) for heading in headings),
        Column("Four-fifths", no_wrap=True),
        box=None,
        padding=(0, 0, 0, 1),
    )
    for one in _most_telling(attribute):
        figures = [_narrow(getattr(one, key)) for key in (*rates, "impact_ratio")]
        table.add_row(plain(one.name), f"{one.rows:,}", *figures, one.verdict)
    gaps = [_narrow(attribute.indices.maxmin[rate]) for rate in rates]
    table.add_row("widest gap", "", *gaps, style="italic")
    return table


def _most_telling(attribute: AuditedAttribute) -> list[AuditedClass]:
    """The reference, the flagged classes and then the largest, shown in their own order."""
    ranked = sorted(
        attribute.classes,
        key=lambda one: (one.name != attribute.reference, one.verdict != "flagged", -one.rows),
    )
    shown = {one.name for one in ranked[:_CLASSES_SHOWN]}
    return [one for one in attribute.classes if one.name in shown]


def _findings(attribute: AuditedAttribute, has_label: bool) -> list[str]:
    lines = []
    if (hidden := len(attribute.classes) - _CLASSES_SHOWN) > 0:
        lines.append(f"{hidden} more classes are in the report.")
    if attribute.reference is None:
        lines.append(f"Impact: cannot tell ({attribute.classes[0].undefined['impact_ratio']}).")
    else:
        lines.append(f"Impact ratios are against {attribute.reference}.")
    if has_label:
        lines.append(f"Treatment groups: {_groups(attribute)}.")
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
