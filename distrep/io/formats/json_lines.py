"""JSON Lines, and one JSON list of objects. Cells leave as text, since their types may drift."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats import text
from distrep.io.formats.frames import FramePart
from distrep.io.formats.headers import SAMPLE_ROWS, Hints, key_of
from distrep.io.formats.source import Chunk, Layout, Part, Request
from distrep.io.tally import EXAMPLES_PER_REASON, Example, Tally, masked

MAX_LIST_BYTES = 32 << 20
"""One list cannot be cut or streamed, and takes about ten times its size in memory."""
_DECODER = json.JSONDecoder()
_NESTED: dict[type, pa.DataType] = {
    dict: pa.map_(pa.string(), pa.string()),
    list: pa.list_(pa.string()),
}


@dataclass(frozen=True, kw_only=True)
class JsonLinesPart(text.TextPart):
    known: frozenset[str]

    def read(self, request: Request) -> Iterator[Chunk]:
        for block, _ in self.blocks(request):
            lines = list(filter(str.strip, block.decode().split("\n")))
            loaded = list(map(_loaded, lines))
            records = [record for record in loaded if record is not None]
            for key in set().union(*records).difference(self.layout.names):
                if key_of(key) in self.known:
                    remedy = f"Give --header {key} to make it a column."
                    raise InputError(f"The first lines of {self.name} lack {key!r}. {remedy}")
            bad = [line for line, record in zip(lines, loaded, strict=True) if record is None]
            shapes = (f"not a JSON object: {masked(one)}" for one in bad[:EXAMPLES_PER_REASON])
            examples = tuple(Example("ragged_row", self.name, shape) for shape in shapes)
            tally = Tally(len(bad), {"ragged_row": len(bad)}, examples)
            yield Chunk(_table(records, request.columns), tally)


def open_json(whole: text.TextPart, head: bytes, tail: bytes, hints: Hints) -> Part:
    """The columns are the keys at both ends of the file, since a log gains keys as it grows."""
    is_list = re.match(rb"(\xef\xbb\xbf)?\s*\[", head)
    data = whole.first_bytes(MAX_LIST_BYTES if is_list else 1 << 20)
    first = whole.as_utf8(data if is_list else data[: data.rfind(b"}") + 1]).decode()
    lines = [*first.split("\n")[:SAMPLE_ROWS], *tail.decode(errors="replace").split("\n")]
    records = _loaded(first, list) if is_list else list(filter(None, map(_loaded, lines)))
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError(
            f"{whole.name} begins {masked(head[:60].decode(errors='replace'))!r}, but is neither a "
            "JSON object on each line nor one complete list of objects under 32 MB. If it is all "
            "there, convert it to JSON Lines."
        )
    names = tuple(sorted(set(hints.header or ()).union(*records)))
    nested = {key: _NESTED.get(type(one[key])) for one in records[:20] for key in one if one[key]}
    layout = Layout("JSON" if is_list else "JSON Lines", names, tuple(map(nested.get, names)))
    if is_list:
        table = _table(records, names)
        return FramePart(
            name=whole.name, layout=layout, rows=len(table), file=whole.file, frame=table
        )
    return JsonLinesPart(**vars(replace(whole, layout=layout)), known=hints.known)


def _table(records: list[dict[str, Any]], names: Sequence[str]) -> pa.Table:
    return pa.table({name: _column([one.get(name) for one in records]) for name in names})


def _column(values: list[Any]) -> pa.Array:
    if set(map(type, values)) == {int} and max(max(values), -min(values)) < 2**63:
        return arrow.as_text(arrow.from_numpy(np.array(values)))  # Twice as fast.
    texts = arrow.from_texts(map(_as_text, values))
    return arrow.null_where(arrow.among(texts, [""]), texts)


def _loaded(line: str, kind: type = dict) -> Any:
    """`None` unless it is valid JSON of that kind. `json.loads` takes twice as long."""
    try:
        value, end = _DECODER.raw_decode(line := line.strip())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, kind) and end == len(line) else None


def _as_text(value: Any) -> str:
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return "" if value is None else json.dumps(value)
