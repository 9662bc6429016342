"""JSON Lines. Arrow parses a block whose values keep their types, and Python any other."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from distrep.errors import InputError
from distrep.io.formats.content import HEAD_BYTES, Content, as_utf8
from distrep.io.formats.delimited import masked
from distrep.io.formats.header import HABIT_ROWS, habits_of
from distrep.io.formats.lines import LinesPart, estimate_rows, whole_lines
from distrep.io.formats.memory import arrow_part
from distrep.io.formats.records import Quoting
from distrep.io.parts import Chunk, Layout, Part, Request
from distrep.io.tally import EXAMPLES_PER_REASON, Tally

MAX_LIST_BYTES = 32 << 20
_SAMPLED_LINES = 1000
_NUMBERS = (pa.int64(), pa.float64())
_PLAIN_FLOATS_END = 1e10
"""From here on Arrow spells a float with an exponent, and may have rounded what was an id."""


@dataclass(frozen=True, kw_only=True)
class JsonLinesPart(LinesPart):
    stored: dict[str, pa.DataType]
    """The types in the first lines. Cells leave as text, since a later line may differ."""

    def read(self, request: Request, rows: int) -> Iterator[Chunk]:
        for block in self.blocks(rows):
            table = self._parse_block(block, request)
            yield self._parse_lines(block, request) if table is None else Chunk(table)

    def _parse_block(self, block: bytes, request: Request) -> pa.Table | None:
        if re.match(rb"\s*null", block) or b"\nnull" in block:  # Arrow takes it for an object.
            return None
        stored = pa.schema([(name, self.stored[name]) for name in request.columns])
        try:
            table = arrow_json.read_json(
                pa.BufferReader(block),
                arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                arrow_json.ParseOptions(stored, unexpected_field_behavior="ignore"),
            )
        except pa.ArrowInvalid:
            return None
        numbers = {name for name, _ in request.numbers if self.stored[name] in _NUMBERS}
        for name in set(request.columns) - numbers:
            floats = self.stored[name] == pa.float64()
            if floats and (pc.max(pc.abs(table[name])).as_py() or 0) >= _PLAIN_FLOATS_END:
                return None
        kinds = [(f.name, f.type if f.name in numbers else pa.string()) for f in stored]
        return table.cast(pa.schema(kinds))

    def _parse_lines(self, block: bytes, request: Request) -> Chunk:
        lines = [line for line in block.split(b"\n") if line.strip()]
        parsed = [_object(line) for line in lines]
        records = [record for record in parsed if record is not None]
        bad = [line for line, record in zip(lines, parsed, strict=True) if record is None]
        examples = (
            f"not a JSON object: {masked(line.decode())}" for line in bad[:EXAMPLES_PER_REASON]
        )
        ragged = Tally.of_ragged(len(bad), self.name, examples)
        return Chunk(_table(records, request.columns), ragged)


def open_json(content: Content, head: bytes) -> Part | None:
    if head.lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(b"["):
        return _open_list(content)
    head, is_all = whole_lines(content, head)
    start = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
    lines = [line for line in as_utf8(head[start:]).split(b"\n")[:_SAMPLED_LINES] if line.strip()]
    records = [record for line in lines if (record := _object(line, exact=False)) is not None]
    if 2 * len(records) < len(lines):
        raise _not_lines(content)
    found: dict[str, set[type]] = {}
    for record in records + _last_records(content, head, is_all):
        for name, value in record.items():
            found.setdefault(name, set()).add(type(value))
    stored = {name: _stored_type(found[name] - {type(None)}) for name in sorted(found)}
    layout = Layout(
        "JSON Lines",
        tuple(stored),
        (pa.string(),) * len(stored),
        typed=False,
        habits=_habits(records, tuple(stored)),
        dialect=(("encoding", content.encoding),),
    )
    return JsonLinesPart(
        name=str(content),
        layout=layout,
        rows=estimate_rows(content, head, is_all),
        file=content.file,
        content=content,
        quoting=Quoting(),
        start=start,
        stored=stored,
    )


def _last_records(content: Content, head: bytes, is_all: bool) -> list[dict[str, Any]]:
    """Spark leaves out a key that is null, and a log gains keys as it grows."""
    if content.can_seek and not is_all:
        with content.open(max(content.file.size - HEAD_BYTES, 0)) as read:
            head = read(HEAD_BYTES)
    lines = as_utf8(head).split(b"\n")[1:][-_SAMPLED_LINES:]
    return [record for line in lines if (record := _object(line, exact=False)) is not None]


def _open_list(content: Content) -> Part | None:
    """One list of objects cannot be cut or streamed, so it is read whole."""
    data = content.head(MAX_LIST_BYTES + 1)
    try:
        text = "" if len(data) > MAX_LIST_BYTES else as_utf8(data).decode("utf-8-sig")
        records = json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        raise _not_lines(content) from None
    if not all(isinstance(record, dict) for record in records):
        raise _not_lines(content)
    names = tuple(dict.fromkeys(name for record in records for name in record))
    layout = Layout(
        "JSON", names, (pa.string(),) * len(names), typed=False, habits=_habits(records, names)
    )
    return replace(arrow_part(_table(records, names), str(content), layout), file=content.file)


def _habits(records: list[dict[str, Any]], names: tuple[str, ...]) -> tuple[tuple[int, str], ...]:
    first = records[:HABIT_ROWS]
    return habits_of([[_as_text(record.get(name)) or "" for name in names] for record in first])


def _not_lines(content: Content) -> InputError:
    return InputError(
        f"{content} is JSON, but neither one object on each line nor a valid list of objects under "
        f"{MAX_LIST_BYTES >> 20} MB. Convert it to JSON Lines, as with: jq -c '.[]'"
    )


def _table(records: list[dict[str, Any]], names: tuple[str, ...]) -> pa.Table:
    cells = ([_as_text(record.get(name)) for record in records] for name in names)
    return pa.Table.from_arrays([pa.array(texts, pa.string()) for texts in cells], list(names))


def _object(line: bytes, exact: bool = True) -> dict[str, Any] | None:
    try:
        value = json.loads(line.decode(), parse_int=str if exact else int)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _as_text(value: Any) -> str | None:
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return None if value is None else json.dumps(value)


def _stored_type(kinds: set[type]) -> pa.DataType:
    if kinds == {bool}:
        return pa.bool_()
    if kinds == {int}:
        return pa.int64()
    return pa.float64() if kinds and kinds <= {int, float} else pa.string()
