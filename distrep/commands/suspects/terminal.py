"""The result of `distrep suspects`, as a terminal shows it."""

from itertools import islice
from typing import Any

import pyarrow.parquet as pq
from rich.console import Console
from rich.table import Column, Table

from distrep.commands.suspects.findings import headline, limits
from distrep.commands.suspects.results import CAUTION, TABLE, SuspectsResult
from distrep.report.terminal import plain, show_ending, titled_table

_WORST = 10


def show(result: SuspectsResult, console: Console) -> None:
    summary = result.summary
    if summary.suspects.accounts:
        console.print(_worst(result), "")
    lines = [headline(summary), *(f"{gap.lead} {gap.detail}" for gap in limits(summary))]
    if summary.suspects.accounts:
        lines += [CAUTION, f"The whole list: {result.folder / f'{TABLE}.parquet'}"]
    for line in lines:
        console.print(plain(line), soft_wrap=True)
    show_ending(summary.input, result, console)


def _worst(result: SuspectsResult) -> Table:
    user, figure = Column("User", overflow="fold"), Column("Suspicion", justify="right")
    table = titled_table("Accounts to check first", user, figure, "Reason")
    for row in _first_rows(result):
        table.add_row(plain(row["user"]), f"{row['suspicion']:.2f}", plain(row["reason"]))
    return table


def _first_rows(result: SuspectsResult) -> list[dict[str, Any]]:
    path = result.folder.path_of(f"{TABLE}.parquet")
    with pq.ParquetFile(path, filesystem=result.folder.fs) as file:
        return [row for batch in islice(file.iter_batches(_WORST), 1) for row in batch.to_pylist()]
