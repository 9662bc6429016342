"""Files joined end to end may differ in column order. A second header is the only sign of it."""

import numpy as np

from distrep.errors import InputError
from distrep.io.arrow import Mask
from distrep.io.names import key_of
from distrep.io.source import Rows

_SUSPECTS = 200


def header_names(rows: Rows) -> set[str]:
    return {key for key in map(key_of, rows.header) if not key.isdigit()}


def refuse_second_header(rows: Rows, suspects: Mask | None, least: int | None = None) -> None:
    """A header holds a different name in each cell that was read, or in `least` of them."""
    if suspects is None or not suspects.any():
        return
    names = header_names(rows)
    columns = [column for column in rows.table.column_names if column in rows.header]
    for place in np.flatnonzero(suspects)[:_SUSPECTS].tolist():
        cells = ((key_of(str(rows.table[name][place])), key_of(name)) for name in columns)
        found = {cell: name for cell, name in cells if cell in names}
        moved = any(cell != name for cell, name in found.items())
        if moved and len(found) >= max(least or len(columns), 2):
            raise InputError(
                f"{rows.file_of(place)} has a second header, with the columns in another "
                "order. If it was joined from several files, give those files."
            )
