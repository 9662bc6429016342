"""The result of `distrep attack`, as a terminal shows it."""

from rich.console import Console
from rich.table import Column, Table

from distrep.attacks.results import AttackResult, AttackSummary
from distrep.report.terminal import show_ending, titled_table


def show(result: AttackResult, console: Console) -> None:
    summary = result.summary
    console.print(_damage(summary), "")
    console.print(
        f"Damage is the shift of the targets' scores over the shift of their plain means: 0 stops "
        f"everything, and 1 stops nothing. Each figure is a geometric mean over four attacks, "
        f"bombing and boosting {len(summary.targets)} items."
    )
    show_ending(summary.input, result, console)


def _damage(summary: AttackSummary) -> Table:
    sizes = (f"+{point.size * 100:g}% raters" for point in summary.methods[0].by_size)
    columns = (Column(name, justify="right") for name in sizes)
    table = titled_table("Damage (and its worst)", "Method", *columns)
    for method in summary.methods:
        cells = (
            "-" if point.worst is None else f"{point.geometric_mean:.3f} ({point.worst:.2f})"
            for point in method.by_size
        )
        table.add_row(method.method + ", harmonized" * method.harmonized, *cells)
    return table
