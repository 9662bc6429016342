"""The result of `distrep erase`, as a terminal shows it."""

from rich.console import Console

from distrep.commands.erase.results import Erasure
from distrep.report.terminal import plain


def show(result: Erasure, console: Console) -> None:
    verb = "Would remove" if result.dry_run else "Removed"
    lines = [
        f"{result.matched:,} of {result.listed:,} listed ids matched. "
        f"Runs searched: {result.runs:,}.",
        f"{verb} rows: {result.rows_removed:,}, in files: {result.files_changed:,}.",
        *(f"Not cleaned: {place.location}. {place.reason}" for place in result.not_cleaned),
        "Give the same list to later runs as --exclude-users, or they will publish these users.",
    ]
    for line in lines:
        console.print(plain(line), soft_wrap=True)
