"""JSON Lines, and one JSON list of objects. Cells leave as text, since their types may drift.

Arrow's parser is not used: it refuses NaN, half a surrogate pair, and a key whose type changes.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats import text
from distrep.io.formats.frames import FramePart
from distrep.io.formats.headers import NULL_MARKERS, SAMPLE_ROWS, Hints, key_of
from distrep.io.formats.source import Chunk, Layout, Part, Request
from distrep.io.tally import EXAMPLES_PER_REASON, Example, Tally, masked

MAX_LIST_BYTES = 32 << 20
"""One list cannot be cut or streamed, and takes about ten times its size in memory."""
_BLOCK_BYTES = 1 << 20
"""Room for `SAMPLE_ROWS` short reviews. Parsed, it takes about ten times as much."""
_DECODER = json.JSONDecoder(parse_int=str.encode, parse_float=str.encode)
"""Numbers become the bytes that spell them, which is exact and saves writing them out again."""
_NESTED: dict[type, Any] = {dict: pa.map_(pa.string(), pa.string()), list: pa.list_(pa.string())}

Record = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class JsonPart(text.TextPart):
    known: frozenset[str]

    def read(self, request: Request) -> Iterator[Chunk]:
        for block, _ in self.blocks(request, _BLOCK_BYTES):
            records, bad = _parse(_lines(block))
            late, wants = set().union(*records).difference(self.layout.names), request.wants
            searched = records if late and wants else ()
            values = {key: one[key] for one in searched for key in late & one.keys() if one[key]}
            for key in late:
                if key_of(key) in self.known or (wants and wants(key, _as_text(values.get(key)))):
                    remedy = f"Give --header {key} to make it a column."
                    raise InputError(f"The first lines of {self.name} lack {key!r}. {remedy}")
            shapes = (f"not a JSON object: {masked(one)}" for one in bad[:EXAMPLES_PER_REASON])
            examples = tuple(Example("ragged_row", self.name, shape) for shape in shapes)
            table = pa.table({name: _column(records, name) for name in request.columns})
            yield Chunk(table, Tally(len(bad), {"ragged_row": len(bad)}, examples))


def open_json(whole: text.TextPart, head: bytes, tail: bytes, hints: Hints) -> Part:
    """The columns are the keys at both ends of the file, since a log gains keys as it grows."""
    if is_list := re.match(rb"(\xef\xbb\xbf)?\s*\[", head):
        records = _objects(whole.as_utf8(whole.first_bytes(MAX_LIST_BYTES)).decode())
    else:
        first = whole.first_bytes(_BLOCK_BYTES)
        ends = _lines(whole.as_utf8(first[: first.rfind(b"}") + 1]))[:SAMPLE_ROWS], _lines(tail)
        records = [record for lines in ends for record in _parse(lines)[0]]
    if not any(records):
        raise InputError(
            f"{whole.name} begins {masked(head[:60].decode(errors='replace'))!r}, but is neither a "
            "JSON object on each line nor one complete list of objects under 32 MB. If it is all "
            "there, convert it to JSON Lines."
        )
    names = tuple(sorted(set(hints.header or ()).union(*records)))
    nested = {key: _NESTED.get(type(one[key])) for one in records[:20] for key in one if one[key]}
    layout = Layout("JSON" if is_list else "JSON Lines", names, tuple(map(nested.get, names)))
    if is_list:
        table, file = pa.table({name: _column(records, name) for name in names}), whole.file
        return FramePart(name=whole.name, layout=layout, rows=len(table), file=file, frame=table)
    return JsonPart(**vars(replace(whole, layout=layout)), known=hints.known)


def _lines(data: bytes) -> list[str]:
    return list(filter(str.strip, data.decode(errors="replace").split("\n")))


def _parse(lines: list[str]) -> tuple[list[Record], list[str]]:
    """The objects, and the other lines. One call for many lines is three times as fast as one for
    each, so lines are parsed together, and halved until those at fault stand alone."""
    if len(records := _objects(f"[{','.join(lines)}]")) == len(lines):
        return records, []
    if len(lines) == 1:
        return [], lines
    first, second = _parse(lines[: len(lines) // 2]), _parse(lines[len(lines) // 2 :])
    return first[0] + second[0], first[1] + second[1]


def _objects(listed: str) -> list[Record]:
    """Empty unless the text is a valid list of objects."""
    try:
        values = _DECODER.decode(listed)
    except (ValueError, RecursionError):
        return []
    return values if set(map(type, values)) == {dict} else []


def _column(records: list[Record], name: str) -> pa.Array:
    values: list[Any] = [record.get(name) for record in records]
    kinds = set(map(type, values))
    if kinds == {bytes}:
        return arrow.from_utf8(values)
    texts = arrow.from_texts(map(str.strip, values if kinds == {str} else map(_as_text, values)))
    return arrow.null_where(arrow.among(texts, NULL_MARKERS), texts)


def _as_text(value: Any) -> str:
    if isinstance(value, str | bytes):
        return value if isinstance(value, str) else value.decode()
    return "" if value is None or value != value else json.dumps(value, default=json.loads)
