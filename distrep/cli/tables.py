"""The look of a table on the terminal."""

from rich import box
from rich.table import Column, Table


def titled_table(title: str, *columns: Column | str) -> Table:
    return Table(
        *columns,
        title=title,
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
