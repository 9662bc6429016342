"""Lists of ids, or of pairs of ids, that a run is to be without or that are to be erased."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.arrow import Mask
from distrep.io.formats.headers import Hints
from distrep.io.inputs.table import InputTable, Store
from distrep.io.meanings.columns import Columns, vocabulary
from distrep.io.meanings.ids import ROUNDED, SPREADSHEET_ERROR, IdType
from distrep.runtime.records import SourceRecord

_COMMENT_OR_LAST_COMMA = r"^#\s.*|[\s,;]+#\s.*|[\s,;]+$"
_FILE_NAME = r"(?i).*\.(txt|csv|tsv|jsonl?|parquet|xlsx?)(\.gz)?"
_QUOTED = r'=?"((?:[^"]|"")*)"'


@dataclass(frozen=True)
class Entries:
    """Some rows of a list."""

    ids: list[pa.Array]
    """As text, one column for each meaning."""
    optional: Mask
    """Those that count only if they match, such as a line that is probably a header."""
    crowded: Mask
    """Lines that may hold several values."""


def read_list(
    given: Any, role: str, wanted: Mapping[str, str], hints: Hints, store: Store
) -> tuple[Iterator[Entries], SourceRecord]:
    """`wanted` gives each meaning, such as `user`, with the name of its column in the log."""
    known = vocabulary(wanted, [*wanted.values(), "id"])
    # A few names are too little to tell a code page by, so none is guessed.
    hints = replace(hints, known=known, is_list=True, code_page=hints.code_page or "utf-8")
    table = InputTable(role, [_as_table(given, [*wanted])], hints, store, may_be_empty=True)
    entries = (some for group in table.groups for some in _read(group, wanted, known))
    return entries, table.record([])


def spellings(ids: pa.Array, id_type: IdType) -> list[pa.Array]:
    """The engine's ids as people write them. Bytes may be written as text or in hexadecimal."""
    if not arrow.is_bytes(id_type.original):
        unsigned = id_type.original == pa.uint64()
        return [(ids.view(pa.uint64()) if unsigned else ids).cast(pa.string())]
    values = [(text or "").encode("latin-1") for text in ids.to_pylist()]
    return [arrow.from_texts(map(spell, values)) for spell in (_text_or_hex, bytes.hex)]


def _text_or_hex(value: bytes) -> str:
    text = value.rstrip(b"\0").decode(errors="surrogateescape")
    return text if text and text.isprintable() else value.hex()


def _as_table(given: Any, names: list[str]) -> Any:
    """A sequence of ids, or of pairs, becomes a table."""
    if isinstance(given, pa.Array | pa.ChunkedArray):
        return pa.table([given], names[:1])
    is_sequence = isinstance(given, Sequence | Set | Iterator) and not isinstance(given, str)
    if hasattr(given, "schema") or not (is_sequence or len(getattr(given, "shape", ())) == 1):
        return given
    rows = [one if isinstance(one, tuple | list) else (one,) for one in given if one is not None]
    if any(len(row) != len(names) for row in rows):
        raise InputError(f"Each entry of the list must be one {' and one '.join(names)}.")
    columns = [arrow.from_texts(_text(row[place]) for row in rows) for place in range(len(names))]
    if len(names) == 1 and rows and arrow.matches(columns[0], _FILE_NAME).all():
        raise InputError(
            f"The list of {names[0]}s holds names of files, where ids are expected. Give one file, "
            "folder or glob, without brackets. If these are ids, put them in a file or a table."
        )
    return pa.table(columns, names)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return _text_or_hex(value)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def _read(columns: Columns, wanted: Mapping[str, str], known: frozenset[str]) -> Iterator[Entries]:
    layout, names = columns.layout, list(columns.layout.names)
    are_lines = not layout.named and layout.format in ("text", "workbook")
    if len(names) > 1 or len(wanted) > 1:
        # A column called `id` beside others is not taken, since it may number the requests.
        found = [columns.find(wanted[one]) or columns.usual(one, "its header") for one in wanted]
        if None in found:
            header = ",".join(wanted)
            raise InputError(f"{columns.file} needs a header that names its columns: {header}.")
        names = list(filter(None, found))
    types = [IdType.shared_by([columns.require(name, "ids")], "") for name in names]
    for rows in columns.scan(*names, *layout.names[:2]):  # Two columns show a second header.
        lacks_id = len(layout.names) > 1 and any(rows[name].null_count for name in names)
        if rows.tally.skipped or lacks_id:
            raise InputError(f"{columns.file} has rows that are ragged or lack an id. Mend them.")
        cells = [
            spellings(kind.read(rows[name].drop_null(), columns.file)[0], kind)
            for name, kind in zip(names, types, strict=True)
        ]
        for place in range(max(map(len, cells))):
            ids = [spelled[min(place, len(spelled) - 1)] for spelled in cells]
            none = np.zeros(len(ids[0]), bool)
            entries = _lines(ids[0], known) if are_lines else Entries(ids, none | (place > 0), none)
            _refuse_spoiled(entries, columns.file)
            yield entries


def _lines(lines: pa.Array, known: frozenset[str]) -> Entries:
    """Each line is one id, which may be in double quotes and be followed by a comment."""
    odd = ~arrow.mask_of(pc.ascii_is_alnum(lines))
    bare = pc.replace_substring_regex(arrow.where(odd, lines), _COMMENT_OR_LAST_COMMA, "")
    unquoted = pc.replace_substring_regex(bare, f"^{_QUOTED}$", r"\1")
    ids = arrow.replaced(lines, odd, pc.replace_substring(unquoted, '""', '"'))
    words = arrow.replaced(ids, odd, pc.replace_substring_regex(unquoted, r"[^\pL\pN]", ""))
    is_header = arrow.among(pc.ascii_lower(words), known)
    # A spreadsheet saves a column of names without quotes, so under a header spaces are no sign.
    separators = r"\t,;|" if is_header.any() else r"\s,;|"
    crowded = np.zeros(len(lines), bool)
    crowded[odd] = arrow.matches(bare, f".*[{separators}].*") & ~arrow.matches(bare, _QUOTED)
    return Entries([ids], is_header | arrow.among(words, [""]), crowded)


def _refuse_spoiled(entries: Entries, file: str) -> None:
    for ids in entries.ids:
        odd = arrow.where(~arrow.mask_of(pc.ascii_is_alnum(ids)), ids)
        if arrow.matches(odd, f"{ROUNDED}|{SPREADSHEET_ERROR}").any():
            raise InputError(
                f"{file} has ids that a spreadsheet rounded or replaced with an error, such as "
                "1.23457E+12 or #NAME?. Export the list again with its ids as text."
            )
