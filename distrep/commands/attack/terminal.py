"""The result of `distrep attack`, as a terminal shows it."""

from rich.console import Console
from rich.table import Column, Table

from distrep.commands.attack.findings import describe, name_of, worst_case, worst_finding
from distrep.commands.attack.results import AttackResult, AttackSummary, Damage
from distrep.report.terminal import plain, show_ending, titled_table
from distrep.report.words import counted


def show(result: AttackResult, console: Console) -> None:
    summary = result.summary
    worst = worst_finding(summary)
    console.print(plain(f"{worst.lead} {worst.detail}\n"))
    console.print(_damage(summary), "")
    console.print(
        "Damage is the shift of the targets' scores over the shift of their plain means: 0 stops "
        "everything, and 1 stops nothing. Each figure is a geometric mean over "
        f"{counted(len(summary.trials), 'attack')}, which the report lists one by one."
    )
    show_ending(summary.input, result, console)


def _damage(summary: AttackSummary) -> Table:
    heads = ["No screen", "Screened"][: 1 if summary.screen == "off" else 2]
    columns = (Column(head, justify="right", no_wrap=True) for head in heads)
    table = titled_table("Damage (and its worst)", "Method", *columns, "Worst attack")
    for method in summary.methods[1:]:
        cells = map(_figures, filter(None, [method, method.screened]))
        worst = "-" if method.worst is None else describe(worst_case(summary, method).trial)
        table.add_row(name_of(method), *cells, worst)
    return table


def _figures(damage: Damage) -> str:
    return "-" if damage.worst is None else f"{damage.geometric_mean:.3f} ({damage.worst:.2f})"
