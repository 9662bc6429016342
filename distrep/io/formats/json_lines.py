"""JSON Lines. Arrow parses a block whose values keep their types, and Python any other."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.json import ParseOptions, ReadOptions, read_json

from distrep.errors import InputError
from distrep.io.formats import text
from distrep.io.formats.files import File
from distrep.io.formats.frames import FramePart
from distrep.io.formats.source import Chunk, Layout, Part, Request
from distrep.io.meanings.columns import Hints, key_of
from distrep.io.tally import EXAMPLES_PER_REASON, Example, Tally, masked

MAX_LIST_BYTES = 32 << 20
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


@dataclass(frozen=True, kw_only=True)
class JsonLinesPart(text.TextPart):
    stored: dict[str, pa.DataType]
    """The types in the first lines. Cells leave as text, since a later line may differ."""
    known: frozenset[str]

    def read(self, request: Request) -> Iterator[Chunk]:
        for block, _ in self.blocks(request):
            for key in _loaded(block[block.rfind(b"\n{") + 1 :]) or ():
                if key not in self.stored and key_of(key) in self.known:
                    remedy = f"Give --header {key} to make it a column."
                    raise InputError(f"The first lines of {self.name} lack {key!r}. {remedy}")
            if (table := self._parse(block, request)) is not None:
                yield Chunk(table)
                continue
            lines = [(line, _loaded(line)) for line in block.split(b"\n") if line.strip()]
            bad = [line for line, record in lines if record is None]
            shapes = (f"not a JSON object: {masked(b.decode())}" for b in bad[:EXAMPLES_PER_REASON])
            examples = tuple(Example("ragged_row", self.name, shape) for shape in shapes)
            table = _table([record for _, record in lines if record is not None], request.columns)
            yield Chunk(table, Tally(len(bad), {"ragged_row": len(bad)}, examples))

    def _parse(self, block: bytes, request: Request) -> pa.Table | None:
        schema = pa.schema([(name, self.stored[name]) for name in request.columns])
        options = ReadOptions(False, len(block) + 1), ParseOptions(schema, False, "ignore")
        with suppress(pa.ArrowInvalid):
            if not block.lstrip().startswith(b"null") and b"\nnull" not in block:
                table = read_json(pa.BufferReader(block), *options)
                floats = (table[f.name] for f in schema if f.type == pa.float64())
                # Arrow gives a large float an exponent, and may have rounded what was an id.
                if all((pc.max(pc.abs(cells)).as_py() or 0) < 1e10 for cells in floats):
                    return table.cast(pa.schema([(name, pa.string()) for name in schema.names]))
        return None


def open_json(file: File, head: bytes, tail: bytes, encoding: str, hints: Hints) -> Part:
    """The columns are the keys at both ends of the file, since a log gains keys as it grows."""
    is_list = re.match(rb"(\xef\xbb\xbf)?\s*\[", head)
    with file.open() as handle:
        size = MAX_LIST_BYTES if is_list else 1 << 20
        data = text.read_text(text.transcoded(handle, encoding), size, file.name)
    whole = data if len(data) < size else data[: data.rfind(b"}") + 1]
    data = text.as_utf8(whole, encoding, file.name)
    if is_list:  # One list cannot be cut or streamed, so it is read whole.
        records = _loaded(data, list)
    else:
        lines = [line for line in data.split(b"\n")[:2000] if line.strip()]
        records = [record for line in lines if (record := _loaded(line))]
        records = records if 2 * len(records) >= len(lines) else []
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError(
            f"{file} begins {masked(data[:60].decode(errors='replace'))!r}, but is neither a JSON "
            "object on each line nor one complete list of objects under 32 MB. If it is all "
            "there, convert it to JSON Lines."
        )
    last = [] if is_list else list(filter(None, map(_loaded, tail.split(b"\n"))))
    values = {k: v for record in records + last for k, v in record.items() if v is not None}
    values = dict.fromkeys(name for record in records for name in record) | values
    values |= {name: "" for name in hints.header or () if name not in values}
    names = tuple(values if is_list else sorted(values))
    types = tuple(map(_nested_type, map(values.get, names)))
    spelling = text.spelling_of([list(map(_as_text, one.values())) for one in records[:20]])
    layout = Layout("JSON" if is_list else "JSON Lines", names, types, spelling=spelling)
    if is_list:
        table = _table(records, names)
        return FramePart(name=str(file), layout=layout, rows=len(table), file=file, frame=table)
    floats = {k for record in records for k, v in record.items() if isinstance(v, float)}
    stored = {k: _TYPES.get(float if k in floats else type(values[k]), pa.string()) for k in names}
    return JsonLinesPart(
        name=file.name,
        layout=layout,
        rows=text.estimate_rows(file, head),
        file=file,
        encoding=encoding,
        stored=stored,
        known=hints.known,
    )


def _nested_type(value: Any) -> pa.DataType | None:
    if isinstance(value, dict):
        return pa.struct(dict.fromkeys(value, pa.string()))
    return pa.list_(pa.string()) if isinstance(value, list) else None


def _table(records: list[dict[str, Any]], names: Sequence[str]) -> pa.Table:
    cells = {name: [_as_text(record.get(name)) for record in records] for name in names}
    return pa.table({name: pa.array(texts, pa.string()) for name, texts in cells.items()})


def _loaded(data: bytes, kind: type = dict) -> Any:
    """`None` unless it is valid JSON of that kind."""
    with suppress(ValueError, RecursionError):
        return value if isinstance(value := json.loads(data.decode()), kind) else None
    return None


def _as_text(value: Any) -> str | None:
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return None if value is None else json.dumps(value)
