"""What `--dry-run` prints."""

from rich.console import Console
from rich.table import Table

from distrep.report.terminal import plain
from distrep.runtime.plan import Plan, size_text


def show(plan: Plan, console: Console) -> None:
    lines = {
        "rows, about": f"{plan.rows:,}",
        "splits of the input": f"{plan.tasks:,}",
        "least memory for a task": size_text(plan.memory_bytes),
        "scratch space, about": size_text(plan.scratch_bytes),
        **plan.details,
    }
    table = Table(title="Plan (nothing was run)", title_justify="left", box=None, show_header=False)
    for name, value in lines.items():
        table.add_row(plain(name), plain(value))
    console.print(table)
