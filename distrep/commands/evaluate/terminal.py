"""The result of `distrep evaluate`, as a terminal shows it."""

from rich.console import Console
from rich.table import Column, Table

from distrep.commands.evaluate.findings import verdict
from distrep.commands.evaluate.report import agreement_table, error_table
from distrep.commands.evaluate.results import EvaluateResult
from distrep.report import layout
from distrep.report.terminal import plain, show_ending, titled_table


def show(result: EvaluateResult, console: Console) -> None:
    summary = result.summary
    if summary.holdout:
        table = _table("Held-out users", agreement_table(summary.methods, summary.holdout))
        table.caption = (
            "Worth: how many times the raters a Bayesian average needs to agree as often"
        )
        console.print(table, "")
    if summary.known_items:
        console.print(_table("Known values", error_table(summary.methods)), "")
    console.print(plain(verdict(summary)), soft_wrap=True)
    show_ending(summary.input, result, console)


def _table(title: str, content: layout.Table) -> Table:
    first, *figures = map(str, content.columns)
    table = titled_table(title, first, *(Column(name, justify="right") for name in figures))
    for row in content.rows:
        table.add_row(*map(str, row))
    return table
